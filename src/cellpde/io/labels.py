"""Columns that name things: replicates, doses, tracks, and switches that are on or off."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from cellpde.io.numbers import MISSING, cast, is_missing
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import LABELS

_DOSE_UNIT = re.compile(r"(?<=[(\[])[^)\]]+|(?<=[_ ])(?:[pnuµμm]?m|[pnuµμm]?g[_/ ]?m?l|gy)$", re.IGNORECASE)


def read_labels(cells: pd.DataFrame, headers: dict[str, str]) -> dict[str, pd.Categorical]:
    """The LABELS and the population, but for columns left empty."""
    roles = [role for role in (*LABELS, "population") if role in cells and role != "dose"]
    labels = {role: _complete(role, cells[role]) for role in roles}
    if "row" in cells and "column" in cells and "well" not in cells:
        labels["well"] = _wells(cells["row"], cells["column"])
    if "dose" in cells:
        labels["dose"] = _doses(cells, headers["dose"])
    return {role: names for role, names in labels.items() if any(names.categories)}


def as_names(column: pd.Series) -> pd.Categorical:
    """Names as typed, but for spaces around them."""
    codes, unique = pd.factorize(column, use_na_sentinel=False)
    return renamed(codes, [_name(cell) for cell in unique])


def renamed(codes: np.ndarray, names: list[str]) -> pd.Categorical:
    """The name of each code, where several codes may share one."""
    merged, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(merged[codes], distinct)


def dose_name(text: str, unit: str = "") -> str:
    """One spelling of a dose, so that 1, 1.0 and 1,0 are the same."""
    if not (match := re.fullmatch(r"(\d+(?:[.,p]\d+)?(?:e[-+]?\d+)?)\s*(\D*)", text, re.IGNORECASE)):
        return "" if text.lower() in MISSING else text
    digits = match[1].replace(",", "") if re.fullmatch(r"[1-9]\d*,000", match[1]) else re.sub("[,pP]", ".", match[1])
    number = np.format_float_positional(float(digits), 10, fractional=False, trim="-")
    return f"{number} {match[2] or unit}".strip()


def read_identities(column: pd.Series) -> np.ndarray:
    """The numbers of tracks or objects as floats, or their names as text; missing where a row has none."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    column = column.str.strip(" \t\xa0\"'=")
    column = column.mask(is_missing(column))
    grouped = column.str.fullmatch("[1-9]\\d{0,2}([.,' ’\xa0\u202f]\\d{3})+", na=False)
    try:
        return cast(column.mask(grouped, column[grouped].str.replace(r"\D", "", regex=True)).str.replace(",", "."))
    except pa.ArrowInvalid:
        return column.to_numpy(object, na_value=None)


def switched(column: pd.Series, on: bool) -> np.ndarray:
    """Where a column of ones and zeros, or of True and False, is on, or is off. An empty cell is neither."""
    names = as_names(column)
    spelling = r"1([.,]0*)?|true|yes|wahr|vrai" if on else r"0([.,]0*)?|false|no|falsch|faux"
    return np.array([bool(re.fullmatch(spelling, name, re.IGNORECASE)) for name in names.categories])[names.codes]


def _name(cell: object) -> str:
    if pd.isna(cell):
        return ""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unicodedata.normalize("NFC", re.sub(r'^ +"(.*)"$', r"\1", text).strip())


def _complete(role: str, column: pd.Series) -> pd.Categorical:
    names = as_names(column)
    if len(names.categories) > 1 and "" in names.categories:
        line = column.index[(names == "").argmax()]
        raise Refusal(f"line {line} has no {role}; fill it in on every row, or ignore them with --columns {role}=")
    if len(twins := names.categories[names.categories.str.casefold().duplicated(keep=False)]):
        raise Refusal(f"the {role} names {listing(twins)} differ only in letter case; spell each one way")
    return names


def _wells(row: pd.Series, column: pd.Series) -> pd.Categorical:
    """Row 2 and column 3 of a plate are the well B03."""
    codes, pairs = pd.MultiIndex.from_arrays([as_names(row), as_names(column)]).factorize()
    letters = {str(number + 1): chr(ord("A") + number) for number in range(26)}
    return renamed(codes, [f"{letters.get(row, row + '-')}{column:0>2}" for row, column in pairs])


def _doses(cells: pd.DataFrame, header: str) -> pd.Categorical:
    """Each with its unit. Values that differ from cell to cell are a measurement, and no dose."""
    doses = as_names(cells["dose"])
    if len(doses.categories) > max(len(doses) / 3, 2):
        return renamed(doses.codes, [""] * len(doses.categories))
    if (role := next((role for role in ("dose_unit", "unit") if role in cells), None)) and (
        units := as_names(cells[role])
    ).categories.str.contains("M$|/").any():
        codes, pairs = pd.MultiIndex.from_arrays([doses, units]).factorize()
        return renamed(codes, [dose_name(dose, unit) for dose, unit in pairs])
    unit = match[0].replace("_", "/") if (match := _DOSE_UNIT.search(header.strip())) else ""
    return renamed(doses.codes, [dose_name(dose, unit) for dose in doses.categories])
