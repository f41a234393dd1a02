"""Seconds spent on each kind of work, summed over processes and threads."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

SECONDS: Any = Counter()


@contextmanager
def timed(kind: str) -> Iterator[None]:
    start = perf_counter()
    try:
        yield
    finally:
        SECONDS[kind] += perf_counter() - start
