"""Imports are the largest cost of a small fit. On Linux, one process does them while the driver does its own, and
every worker is a fork of it. Elsewhere a fork is not safe, and each worker starts afresh.
"""

import atexit
import multiprocessing.context
import os
import sys
from contextlib import suppress
from functools import cache
from multiprocessing.context import BaseContext
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellpde.config import Settings

ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "3e9"  # or importing torch passes for a leak
# glibc would hand each step's memory back to the system, and fault it in again in the next.
ENVIRONMENT |= {"MALLOC_TRIM_THRESHOLD_": "200000000", "MALLOC_MMAP_THRESHOLD_": "30000000"}
ENVIRONMENT["PYTHONSAFEPATH"] = "1"  # a user's files must not shadow a library
MODULES = ["cellpde.workflow.worker", "cellpde.workflow.steps"]
FOR_TRAINING = ["cellpde.estimate.learn", "pyoperon.sklearn"]


def warm_up(settings: Settings, training: bool = True) -> None:
    """Start the workers' imports. It is best called before the driver's own."""
    if not settings.compute.scheduler:
        MODULES.extend(name for name in FOR_TRAINING if training and name not in MODULES)
        context()


@cache
def context() -> BaseContext | None:
    """From which to start workers; None for loky's own."""
    if sys.platform != "linux":
        return None
    from multiprocessing import forkserver

    before = dict(os.environ)
    forkserver.set_forkserver_preload(MODULES)
    try:
        os.environ.update(ENVIRONMENT)
        forkserver.ensure_running()
    except OSError:  # the path of its socket is too long
        return None
    finally:
        for name in ENVIRONMENT:
            os.environ.pop(name)
        os.environ.update({name: before[name] for name in ENVIRONMENT.keys() & before})
    atexit.register(_stop, forkserver)
    return _Context()


def _stop(forkserver: Any) -> None:
    """After a refusal it may still be importing."""
    if not multiprocessing.active_children():
        with suppress(ProcessLookupError):
            os.kill(forkserver._forkserver._forkserver_pid, 9)


if sys.platform == "linux":

    class _Process(multiprocessing.context.ForkServerProcess):
        def start(self) -> None:
            """The user's script is hidden, or every worker would run it again."""
            script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script

    class _Context(multiprocessing.context.ForkServerContext):
        Process = _Process
