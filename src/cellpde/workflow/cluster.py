"""Dask's workers, watched so that a lost scheduler or an empty cluster ends the wait."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

from cellpde.errors import CellpdeError

PATIENCE = 10.0  # seconds for the scheduler to answer, and for a worker to join or restart
POLL = 1.0  # seconds between looks at the cluster while a call runs


class ClusterLost(CellpdeError, ConnectionError):
    """No fault of one well or trial."""


class Cluster:
    def __init__(self, address: str) -> None:
        self.name = f"compute.scheduler={address}"
        try:
            from distributed import Client

            logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)  # it logs a loss as tracebacks
            self.client = Client(address, timeout=PATIENCE, set_as_default=False)
        except ImportError:
            raise CellpdeError("compute.scheduler needs Dask; install cellpde[dask]") from None
        except OSError, ValueError:
            raise ClusterLost(f"{self.name}: no Dask scheduler answers there") from None

    def threads(self) -> int:
        """How many calls can run at once; at least one."""
        deadline = time.monotonic() + PATIENCE
        while self.client.status == "running":
            try:
                if count := sum(self.client.nthreads(callback_timeout=PATIENCE).values()):
                    return count
            except OSError, RuntimeError:
                break
            if time.monotonic() > deadline:
                raise ClusterLost(f"{self.name}: the scheduler has no workers; start some with `dask worker`")
            time.sleep(POLL / 10)
        raise ClusterLost(f"{self.name}: the scheduler was lost; start it again, and repeat the command")

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        from distributed import KilledWorker

        try:
            future = self.client.submit(function, *arguments, pure=False)
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(POLL)
                self.threads()
            return future.result()
        except KilledWorker:
            raise BrokenExecutor from None
        except ClusterLost:
            raise
        except Exception:
            self.threads()  # which names the cause, if it is the cluster
            raise

    def close(self) -> None:
        with suppress(OSError):
            self.client.close(POLL)
