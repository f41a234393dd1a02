"""Run functions on the local cores or on Dask's workers. Only arguments and values travel, so no disk is shared."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import loky
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from cellpde import config
from cellpde.errors import NO_MEMORY, CellpdeError
from cellpde.timing import SECONDS
from cellpde.workflow import server
from cellpde.workflow.cluster import Cluster


class Pool:
    def __init__(self, run: Callable[..., Any], workers: int, bar: tqdm) -> None:
        self.run, self.bar, self.threads = run, bar, ThreadPoolExecutor(workers)
        self.open = True

    def call[**Arguments, Value](
        self, function: Callable[Arguments, Value], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Value:
        """Run it on a worker, and wait. It gets a second try, since another call may have brought the workers down."""
        for _ in range(2):
            with suppress(BrokenExecutor):
                if self.open:
                    value, seconds = self.run(_timed_call, function, arguments, named)
                    SECONDS.update(seconds)
                    return value
        raise CellpdeError("a worker died; lower compute.workers if memory is short")

    def each[Item, Value](
        self, job: Callable[[Item], Value], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Value | Exception]]:
        """Each job's value, or what it raised, as it ends. Jobs run here, one for each worker, and use `call`.

        An OSError, such as a full disk or a lost cluster, would meet the other jobs too, so it ends them all.
        """
        futures = {self.threads.submit(job, item): item for item in items}
        for future in as_completed(futures):
            self.bar.update()
            if isinstance(error := future.exception(), OSError):
                raise error
            yield futures.pop(future), error if isinstance(error, Exception) else future.result()


@contextmanager
def open_pool(compute: config.Compute, jobs: int, progress: bool = True) -> Iterator[Pool]:
    """Workers for this many jobs, and a progress bar."""

    def local() -> Any:  # loky's executor is kept for the next fit, and replaced if it broke
        return loky.get_reusable_executor(workers, context, 300, initializer=_begin, env=server.ENVIRONMENT)

    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(compute.scheduler))) if compute.scheduler else None
        threads = cluster.threads() if cluster else loky.cpu_count()
        context = None if cluster else server.context()
        # With a few more jobs than cores, a core would idle at the end. Forks are cheap, so the jobs share instead.
        crowded = context and threads < jobs < 2 * threads
        workers = max(1, min(compute.workers or (jobs if crowded else threads), jobs))
        layout = "{bar:30}| {n}/{total} done, {elapsed}"
        bar = stack.enter_context(tqdm(total=jobs, disable=not progress, leave=False, bar_format=layout))
        pool = Pool(cluster.run if cluster else lambda *call: local().submit(*call).result(), workers, bar)
        try:
            yield pool
        except BaseException:
            pool.open = False
            pool.threads.shutdown(wait=False, cancel_futures=True)
            if not cluster:
                local().shutdown(kill_workers=True)
            raise


def _begin() -> None:
    from cellpde.workflow.worker import end_with_the_driver

    end_with_the_driver()
    threadpool_limits(1)


def _timed_call[Value](function: Callable[..., Value], arguments: tuple, named: dict) -> tuple[Value, dict[str, float]]:
    before = SECONDS.copy()
    try:
        return function(*arguments, **named), dict(SECONDS - before)
    except (MemoryError, RuntimeError) as error:  # torch raises the second
        if isinstance(error, MemoryError) or re.search("allocate memory|(out of|not enough) memory", str(error)):
            raise CellpdeError(NO_MEMORY) from None
        raise
