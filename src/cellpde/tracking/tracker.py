"""Logging in the background, so that it neither slows a run nor can cost its result."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cellpde.config import Settings
from cellpde.provenance import combined_hash
from cellpde.timing import timed


class Tracker:
    """Hands each call to `Runs`, in order, on one thread."""

    def __init__(self, enabled: bool) -> None:
        self.enabled, self.thread = enabled, ThreadPoolExecutor(1)
        self.runs: Any = None
        self.error: Exception | None = None

    def log(self, method: str, *arguments: Any) -> None:
        if self.enabled:
            self.thread.submit(self._call, method, arguments)

    def _call(self, method: str, arguments: tuple) -> None:
        if self.error and not (self.runs and method == "end"):
            return
        try:
            with timed("tracking"):
                from cellpde.tracking.runs import Runs

                if method == "begin":
                    self.runs = Runs(*arguments)
                else:
                    getattr(self.runs, method)(*arguments)
        except Exception as error:
            self.error = self.error or error


@contextmanager
def tracking(
    settings: Settings, name: str, digests: Sequence[str], out: Path | None, study: str = ""
) -> Iterator[Tracker]:
    """A run for the whole command, over wells with these digests. A `study`, by its id, resumes its earlier run."""
    tracker, status = Tracker(settings.tracking.enabled), "KILLED"
    tracker.log("begin", settings, name, combined_hash(digests), out, study)
    try:
        yield tracker
        status = "FINISHED"
    except Exception:
        status = "FAILED"
        raise
    finally:
        tracker.log("end", status)
        tracker.thread.shutdown()
        if tracker.error:
            cause = type(tracker.error).__name__  # its text can hold the server's password
            print(
                f"Warning: MLflow could not record this run ({cause}); check that the tracking server is up. "
                "The results are unaffected, and `cellpde track FOLDER` records a fit later.",
                file=sys.stderr,
            )
