"""A profile laid out as a grid: a row for each position and a column for each time, or the other way round."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cellpde.io.formats import COMMON
from cellpde.io.layout import Layout, is_radius
from cellpde.io.refusal import Refusal
from cellpde.io.units import LENGTHS, TIMES, split_header, unit_named

_VALUE = re.compile(r"\s*(?:[tx] ?=? ?)?(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?\s*([^\W\d]*))\s*", re.IGNORECASE)
_PLACES = ("position", "pos", "distance", *COMMON["x"].split(), *COMMON["radius"].split())


def is_wide(top: Sequence[str], side: Sequence[str]) -> bool:
    """Whether rising values follow the corner, both along the first row and down the first column."""
    across, down = values_in(top[1:]), values_in(side)
    if not (len(across) >= 3 and len(down) >= 3 and (np.diff(across) > 0).all() and (np.diff(down) > 0).all()):
        return False
    if len(corner := values_in(top[:1])):  # a zero may fill the corner, but may also start a column of row numbers
        return corner[0] == 0 and np.ptp(np.diff(down)) < 0.05 * np.diff(down).min() and list(down[:2]) != [1, 2]
    return not top[0].strip() or split_header(top[0])[0] in (*_PLACES, *COMMON["t"].split())


def lengthen(top: Sequence[str], body: pd.DataFrame) -> tuple[Layout, pd.DataFrame]:
    """The same densities with a row for each. `body` has a column for each cell of the first row, `top`."""
    corner, unit = split_header(top[0])
    body = body[body[0].str.strip() != ""]
    down, across = "tx" if corner in COMMON["t"].split() else "xt"
    if down == "x" and corner not in _PLACES and len(top) - 1 > len(body):
        raise Refusal(
            "this is a grid of numbers whose first row may hold times or positions; "
            "write x or t in its first cell, to say what the first column holds"
        )
    heads = [_VALUE.sub(r"\1", cell) for cell in top]
    cells = pd.concat(pd.DataFrame({down: body[0], across: heads[i], "density": body[i]}) for i in range(1, len(top)))
    unit = unit or unit_named(top[0])
    units = {down: unit} if unit and unit in (LENGTHS if down == "x" else TIMES) else {}
    name = f"a profile, with the {'times' if across == 't' else 'positions'} in the first row"
    return Layout(name, {}, units, radial=is_radius(top[0])), cells.astype(body[0].dtype)


def values_in(cells: Sequence[str]) -> np.ndarray:
    """The numbers in these cells, or none unless each is one."""
    matches = [match for cell in cells if (match := _VALUE.fullmatch(cell)) and (not match[2] or unit_named(match[2]))]
    numbers = [float(match[1].removesuffix(match[2]).replace(",", ".")) for match in matches]
    return np.array(numbers if len(numbers) == len(cells) else [])
