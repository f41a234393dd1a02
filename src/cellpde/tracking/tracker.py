"""Logging in the background, so that it neither slows a run nor can cost its result."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from cellpde.config import Settings
from cellpde.database import cause
from cellpde.provenance import combined_hash
from cellpde.timing import timed
from cellpde.tracking.runs import Runs
from cellpde.tracking.store import named_uri


class Tracker:
    """Calls the methods of `Runs`, in order, on one thread."""

    def __init__(self, begin: Callable[[], Runs] | None) -> None:
        self.thread = ThreadPoolExecutor(1)
        self.runs = self.thread.submit(timed("tracking")(begin)) if begin else None
        self.error: Exception | None = None

    def log(self, method: Callable[..., None], *arguments: Any) -> None:
        if self.runs:
            self.thread.submit(self._call, self.runs, method, arguments)

    def _call(self, runs: Future[Runs], method: Callable[..., None], arguments: tuple) -> None:
        try:
            if not self.error or method is Runs.end:
                with timed("tracking"):
                    method(runs.result(), *arguments)
        except Exception as error:
            self.error = self.error or error


@contextmanager
def tracking(
    settings: Settings, name: str, digests: Sequence[str], out: Path | None, study: str = "", spent: float = 0
) -> Iterator[Tracker]:
    """A run for the whole command, over wells with these digests. A `study`, by its id, resumes its earlier run.

    Work that was done before the command, `spent` seconds of it, counts towards the run's duration.
    """
    begin = partial(Runs, settings, name, combined_hash(digests), out, study, time.time() - spent)
    tracker, status = Tracker(begin if settings.tracking.enabled else None), "KILLED"
    try:
        yield tracker
        status = "FINISHED"
    except Exception:
        status = "FAILED"
        raise
    finally:
        tracker.log(Runs.end, status)
        tracker.thread.shutdown()
        if tracker.error:
            print(
                f"Warning: MLflow could not record this run ({cause(tracker.error, named_uri(settings.tracking))}). "
                "The results are unaffected, and `cellpde track FOLDER` records a fit later.",
                file=sys.stderr,
            )
