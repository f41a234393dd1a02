"""Which experiments are compared, and what is asked of them. The command line is built from this module."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from cellpde.errors import CellpdeError
from cellpde.simulation.figures import SEEDINGS

AS_DONE = "same"  # the seeding of the experiment that was done
DENSITIES, POSITIONS, TRACKS = OBSERVED = "densities", "positions", "tracks"


def limit(default: Any, about: str, allowed: tuple, count: int | str | None = "+") -> Any:
    """`allowed` has the names to choose from, or the least and the greatest number. `count` is argparse's `nargs`."""
    return field(default=default, metadata={"about": about, "allowed": allowed, "count": count})


@dataclass(frozen=True)
class Limits:
    """What is left empty is chosen from the result."""

    seedings: tuple[str, ...] = limit((AS_DONE, *SEEDINGS), "patterns at the start", (AS_DONE, *SEEDINGS))
    densities: tuple[float, ...] = limit((), "cells/mm² where the seeding is densest", (1.0, 20_000.0))
    hours: tuple[float, ...] = limit((), "lengths of the film", (0.1, 1000.0))
    intervals: tuple[float, ...] = limit((), "hours between frames", (0.01, 500.0))
    observed: tuple[str, ...] = limit((), "what is taken from the images", OBSERVED)
    track_minutes: float | None = limit(None, "between the frames of a tracked film", (0.1, 1440.0), None)
    wells: tuple[int, ...] = limit((), "numbers of wells, with one field each", (1, 384))
    range: tuple[float, ...] = limit((), "the densities between which errors are judged", (0.0, 50_000.0), 2)
    target: tuple[float, ...] = limit((), "the errors of D and G to reach", (0.001, 100.0), 2)
    effect: float = limit(0.3, "the change in a law to detect, as a share of it", (0.001, 100.0), None)
    variation: tuple[float, ...] = limit((), "of D and G between wells, as shares of them", (0.0, 2.0), 2)
    costs: tuple[float, ...] = limit((1, 0.02, 0.05), "of a well, an image and an hour", (0.0, 1e9), 3)

    def __post_init__(self) -> None:
        for own in fields(self):
            if (value := getattr(self, own.name)) is not own.default:
                _, allowed, count = own.metadata.values()
                object.__setattr__(self, own.name, _checked(own.name, value, allowed, count))
        if self.range and self.range[0] >= self.range[1]:
            raise CellpdeError("a design's range takes the lower density first")


def _checked(name: str, value: Any, allowed: tuple, count: int | str | None) -> Any:
    values = tuple(value) if hasattr(value, "__iter__") and not isinstance(value, str) else (value,)
    if count != "+" and len(values) != (count or 1):
        raise CellpdeError(f"a design's {name} takes {count or 1} number{'s' * bool(count)}")
    for own in values:
        if isinstance(allowed[0], str) and own not in allowed:
            raise CellpdeError(f"a design's {name} cannot be {own!r}; choose from {', '.join(allowed)}")
        if not isinstance(allowed[0], str) and (
            not isinstance(own, Real) or not allowed[0] <= own <= allowed[1] or type(allowed[0])(own) != own
        ):
            kind = "a whole number " * isinstance(allowed[0], int)
            raise CellpdeError(f"a design's {name} must be {kind}from {allowed[0]:g} to {allowed[1]:g}")
    values = tuple(map(type(allowed[0]), values))
    return values if count else values[0]
