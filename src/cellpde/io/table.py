"""What every kind of file is read into before units and bins are applied."""

import re
from dataclasses import dataclass

import pandas as pd

MEASURES = ("x", "y", "z", "t", "frame", "density")
LABELS = ("condition", "replicate", "well", "site", "plate")
CLOCK = "clock"  # the unit of times that were written as dates or h:mm:ss, and are held in seconds


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # of the replicate, where the rows name none
    rows: pd.DataFrame  # a column for each role: floats for MEASURES, text for LABELS
    units: dict[str, str]  # by role, where the file states one
    remarks: tuple[str, ...] = ()
    field: tuple[float, float] | None = None  # where the file states it, in the unit of x


def natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key that puts A2 before A10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if i % 2 else (0, part) for i, part in enumerate(parts)], name
