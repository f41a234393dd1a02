"""What every kind of file is read into before units and bins are applied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

MEASURES = ("x", "y", "z", "t", "frame", "image", "density")  # an image number counts through all the films
TIMING = ("frame", "t", "image")  # the measures that can put rows in order of time, the surest first
LABELS = ("condition", "dose", "replicate", "well", "site", "plate", "film")
TREATMENT = ("condition", "dose")
# A `track` lasts, an `object` number restarts in each frame, and an `id` may do either
IDENTITIES = ("track", "parent", "id", "object")
NUMBERS = ("track", "id", "object")  # the identities that are of the row's own cell
LINKS = ("spot", "previous")  # a number for each row, and that of the row which it follows
UNUSED, IGNORED = "unused:", "ignored:"  # before the header of a column without a role, and of one that the user waived
CLOCK = "clock"  # the unit of times that were written as dates or h:mm:ss, and are held in seconds
MOLAR = {"pM": 1e-6, "nM": 1e-3, "mM": 1e3}  # in µM


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # of the replicate, where the rows name none
    rows: pd.DataFrame  # a column for each role: floats for MEASURES, text for LABELS, either for IDENTITIES
    units: dict[str, str]  # by role, where the file states one
    remarks: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict)  # by role
    extent: tuple[float, float] | None = None  # of the field, where the file states it, in the unit of x
    origin: tuple[float, float] = (0.0, 0.0)  # of that field
    interval: float | None = None  # between frames, where the file states it, in the unit of t
    radial: bool = False  # x is the distance from a centre
    populations: tuple[str, ...] = ()  # the sorted names in its `population` column, if a well may hold several


def headed(rows: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    """The UNUSED or the IGNORED columns, by header."""
    return {name.removeprefix(prefix): rows[name] for name in rows if name.startswith(prefix)}


def by_replicate(rows: pd.DataFrame) -> DataFrameGroupBy:
    return rows.groupby([role for role in LABELS if role in rows] or np.zeros(len(rows)), observed=True)


def divides(rows: pd.DataFrame, names: pd.Categorical, roles: Sequence[str] = LABELS) -> bool:
    """Whether rows that agree in these roles differ in their names."""
    labels = rows.filter(roles).assign(whole=np.int8(0))
    return len(labels.assign(new=names).drop_duplicates()) > len(labels.drop_duplicates())


def copies_remark(copies: np.ndarray) -> str:
    return f"Duplicate rows were counted once, which left out {copies.sum()}."


def natural(name: str) -> tuple[list[tuple[str, float]], str]:
    """A sort key that puts A2 before A10, 0.25 before 0.5, and 100 nM before 1 µM."""
    parts = re.findall(r"([^0-9]*)([0-9]+(?:\.[0-9]+)?|$)(?: ?([pnuµμm]M)\b)?", name)
    return [(text.casefold(), float(number or -1) * MOLAR.get(unit, 1)) for text, number, unit in parts], name
