"""Run jobs on the local cores or on Dask's workers.

A job is a generator that lives in the driver: it yields calls, and is sent each call's value. Only calls and values
travel, so workers need no shared disk.
"""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from cellpde import config
from cellpde.errors import CellpdeError
from cellpde.timing import SECONDS

WORKER_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
WORKER_ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "3e9"  # or importing torch passes for a leak
# glibc would hand each step's memory back to the system, and fault it in again in the next.
WORKER_ENVIRONMENT |= {"MALLOC_TRIM_THRESHOLD_": "200000000", "MALLOC_MMAP_THRESHOLD_": "30000000"}
Key = TypeVar("Key")
Value = TypeVar("Value")


class Call(NamedTuple):
    kind: str  # for the progress bar and the timings
    function: str  # "module:name" within cellpde, so that the driver need not import it
    arguments: tuple


Job = Generator[Call, Any, Value]


class Pool:
    def __init__(self, executor: Any, workers: int, bar: tqdm) -> None:
        self.executor, self.workers, self.bar = executor, workers, bar

    def run(self, jobs: Iterable[tuple[Key, Job[Value]]], ahead: int = 2) -> Iterator[tuple[Key, Value | Exception]]:
        """Each job's value, or what it raised, as it ends. At most `ahead` jobs a worker are begun at a time."""
        for outcome in self._outcomes(jobs, ahead):
            self.bar.update()
            yield outcome

    def _outcomes(self, jobs: Iterable[tuple[Key, Job[Value]]], ahead: int) -> Iterator[tuple[Key, Value | Exception]]:
        waiting = iter(jobs)
        running: dict[Future, tuple[Key, Job[Value], Call, bool]] = {}

        def submit(key: Key, job: Job[Value], call: Call, retried: bool = False) -> None:
            running[self.executor().submit(_execute, call)] = key, job, call, retried

        def resume(key: Key, job: Job[Value], value: Any = None) -> Iterator[tuple[Key, Value | Exception]]:
            try:
                call = job.send(value)
            except StopIteration as stop:
                yield key, stop.value
            except Exception as error:
                yield key, error
            else:
                submit(key, job, call)

        while True:
            while len(running) < ahead * self.workers and (begun := list(islice(waiting, 1))):
                yield from resume(*begun[0])
            if not running:
                return
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                key, job, call, retried = running.pop(future)
                error = future.exception()
                if isinstance(error, BrokenExecutor) and not retried:  # another job may have brought the pool down
                    submit(key, job, call, True)
                elif isinstance(error, BrokenExecutor):
                    yield (
                        key,
                        CellpdeError(f"a worker died during {call.kind}; lower compute.workers if memory is short"),
                    )
                elif isinstance(error, Exception):
                    yield key, error
                else:
                    value, seconds = future.result()
                    for kind, spent in seconds.items():
                        SECONDS[kind] += spent
                    yield from resume(key, job, value)
            if sys.stderr.isatty():
                self.bar.set_postfix_str(", ".join(sorted({call.kind for _, _, call, _ in running.values()})))


@contextmanager
def open_pool(compute: config.Compute, jobs: int, progress: bool = True) -> Iterator[Pool]:
    """Workers for this many jobs, and a progress bar."""
    with ExitStack() as stack:
        if compute.scheduler:
            client = stack.enter_context(_dask_client(compute.scheduler))
            workers, remote = (
                compute.workers or max(1, sum(client.nthreads().values())),
                client.get_executor(pure=False),
            )
        else:
            workers, remote = max(1, min(compute.workers or loky.cpu_count(), jobs)), None

        def executor() -> Any:  # loky's is kept for the next fit, and replaced if it broke
            return remote or loky.get_reusable_executor(
                workers, timeout=300, initializer=_begin, env=WORKER_ENVIRONMENT
            )

        layout = "{bar:30}| {n}/{total} done, {elapsed}{postfix}"
        bar = stack.enter_context(tqdm(total=jobs, disable=not progress, leave=False, bar_format=layout))
        try:
            yield Pool(executor, workers, bar)
        except BaseException:
            if not remote:
                executor().shutdown(kill_workers=True)
            raise


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise CellpdeError("compute.scheduler needs Dask; install cellpde[dask]") from None
    except (OSError, ValueError):
        raise CellpdeError(f"compute.scheduler={address}: no Dask scheduler answers there") from None


def _begin() -> None:
    """A local worker leaves Ctrl-C to the driver, and does not outlive it."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    atexit.register(os._exit, 0)  # taking torch apart would keep the driver waiting for a second
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


def _execute(call: Call) -> tuple[Any, dict[str, float]]:
    start, (module, name) = time.perf_counter(), f"cellpde.{call.function}".split(":")
    new = module not in sys.modules
    gc.disable()  # collecting during a large import, or over what it made, only costs time
    try:
        function = getattr(import_module(module), name)
    finally:
        gc.enable()
    if new:
        gc.freeze()
        threadpool_limits(1)
    ready = time.perf_counter()
    return function(*call.arguments), {"start-up": ready - start, call.kind: time.perf_counter() - ready}
