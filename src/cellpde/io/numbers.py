"""Numbers as people write them: decimal commas, grouped thousands, a unit after each."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from cellpde.io.refusal import Refusal
from cellpde.io.units import unit_named

MISSING = ["", "na", "nan", "n/a", "#n/a", "none", "null", "-", "–", "—"]
SAMPLE = 50_000  # cells of a column that decide its decimal mark; all are then held to it
_SPELLING = {  # by decimal mark: with thousands grouped by the other mark, or plain
    point: rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{point}]\d*)?"
    rf"|(?:\d+[{point}]?\d*|[{point}]\d+)(?:[eE][-+]?\d+)?)"
    for point, group in (".,", ",.")
}


def read_numbers(columns: dict[str, pd.Series], delimiter: str) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Each column as floats (NaN where a cell is no number), and the units written after its numbers."""
    numbers, spelled = {}, {}
    units: dict[str, str] = {}
    for role, column in columns.items():
        if pd.api.types.is_numeric_dtype(column):
            numbers[role] = column.to_numpy(float, na_value=np.nan)
            continue
        try:
            numbers[role] = cast(column.mask(column == ""))
        except pa.ArrowInvalid:
            spelled[role], unit = _tidy(column)
            units |= {role: unit} if unit else {}
    if delimiter == ";" or any(column.str.contains(",", regex=False).any() for column in spelled.values()):
        texts = {role: column for role, column in columns.items() if not pd.api.types.is_numeric_dtype(column)}
        spelled = texts | spelled
        point = _decimal_point([column.iloc[:: len(column) // SAMPLE + 1] for column in spelled.values()], delimiter)
    else:
        point = "."
    for role, column in spelled.items():
        column = column.where(_fits(column, _SPELLING[point])).str.replace(".,".strip(point), "", regex=False)
        numbers[role] = cast(column.str.replace(",", ".", regex=False))
    return {role: numbers[role] for role in columns}, units


def is_missing(cells: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.isna().to_numpy()
    return cells.str.strip().str.lower().isin(MISSING).to_numpy()


def _fits(column: pd.Series, pattern: str) -> np.ndarray:
    return compute.match_substring_regex(pa.array(column), f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def cast(column: pd.Series) -> np.ndarray:
    return pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _tidy(column: pd.Series) -> tuple[pd.Series, str | None]:
    """The cells without padding, spaces between thousands, or the unit that follows the first of them."""
    if not column.str.contains(r"[^-+.,0-9eE]").any():
        return column, None
    column = column.str.strip(" \t\xa0\"'=").str.replace("−", "-", regex=False)
    column = column.str.replace("(\\d)[ \xa0\u202f\u2009'’](\\d{3})", r"\1\2", regex=True)
    suffix = re.fullmatch(r".*\d\s*(\D+)", column.iloc[0])
    if suffix and (unit := unit_named(suffix[1])):
        return column.str.removesuffix(suffix[1]).str.strip(), unit
    return column, None


def _decimal_point(columns: list[pd.Series], delimiter: str) -> str:
    """The decimal mark that the numbers show; where they read well both ways, it is not guessed."""
    proof: dict[str, pd.Series] = {}
    doubtful = []
    for column in columns:
        fits = {point: _fits(column, spelling) for point, spelling in _SPELLING.items()}
        for point, other in (".,", ",."):
            if (only := fits[point] & ~fits[other]).any():
                proof[point] = column[only].head(1)
        if not proof and (either := _fits(column, ".*[.,].*") & fits["."] & fits[","]).any():
            doubtful.append((column, column[either].head(1)))
    if len(proof) == 2:
        raise Refusal(f"{_quote(proof['.'])} but {_quote(proof[','])}; use one decimal mark throughout")
    if proof:
        return next(iter(proof))
    for column, cell in doubtful:
        if "," in cell.iloc[0]:  # semicolons go with decimal commas, unless 987 stands beside 1,234
            unclear = delimiter != ";" or any(_fits(column, r"-?\d{3}"))
        else:
            unclear = delimiter == ";" and any(_fits(column, r"-?\d+"))
        if unclear:
            raise Refusal(
                f"{_quote(cell)}, whose mark may be a decimal or group thousands; "
                "save the table with decimal points, commas between the columns, and no grouping"
            )
    return "," if any("," in cell.iloc[0] for _, cell in doubtful) else "."


def _quote(cell: pd.Series) -> str:
    return f"line {cell.index[0]} has {cell.iloc[0]!r}"
