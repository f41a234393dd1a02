"""How the readers refuse input, and the sizes past which they do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cellpde.errors import CellpdeError

MIN_FRAMES = 3
LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 20_000_000,
    "pixels a frame": 300_000_000,
    "pixels": 100_000_000_000,
    "replicates": 10_000,
    "populations": 4,
    "frames": 10_000,
    "bins a frame": 1_000_000,
    "bins over all frames": 100_000_000,
}


class Refusal(Exception):
    """A cause and its remedy, not yet tied to a file."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Turn what goes wrong inside into one message that starts with the name of the source."""
    try:
        yield
    except Refusal as refusal:
        raise CellpdeError(f"{source}: {refusal}") from None
    except OSError as error:
        raise CellpdeError(f"{source}: cannot be read ({error.strerror or error}); check the path") from None


@contextmanager
def opening(kind: str) -> Iterator[None]:
    """Refuse a file that its library cannot open; these raise errors of many types for damaged files."""
    try:
        yield
    except Refusal, CellpdeError, MemoryError:
        raise
    except Exception as error:
        raise Refusal(f"cannot be read as {kind} ({str(error)[:200]}); export it again") from None


def check_limit(amount: float, what: str, remedy: str = "split the data into smaller parts") -> None:
    if amount > LIMITS[what]:
        raise Refusal(f"{amount:,.0f} {what} is past the limit of {LIMITS[what]:,}; {remedy}")


def check_frames(frames: int) -> None:
    check_limit(frames, "frames", "name the right time column with --columns t=HEADER, or keep fewer frames")


def too_short(name: str, frames: int) -> str:
    """Why a replicate cannot be fitted; empty if it can."""
    return (
        f"replicate {name!r} has {frames} frame{'s' * (frames != 1)}, and at least three frames are needed; "
        "add frames or remove it; if another column is the time, give --columns t=HEADER; "
        "if each file is a frame, give --name-pattern"
    ) * (frames < MIN_FRAMES)


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:80]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
