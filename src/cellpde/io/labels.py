"""Columns that name things: replicates, doses, tracks, and switches that are on or off."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from cellpde.io.numbers import MISSING, cast, is_missing, read_numbers
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import LABELS

_DOSE_UNIT = re.compile(r"(?<=[(\[])[^)\]]+|(?<=[_ ])(?:[pnuμm]?m|[pnuμm]?g[_/ ]?m?l|gy)$", re.IGNORECASE)
_PREFIXES = {"p": "p", "n": "n", "u": "u", "μ": "u", "m": "m"}


def read_labels(cells: pd.DataFrame, headers: dict[str, str], delimiter: str) -> dict[str, pd.Categorical]:
    """The LABELS and the population, but for columns left empty."""
    roles = [role for role in LABELS if role in cells and role != "dose"]
    labels = {role: _complete(role, cells[role]) for role in roles}
    if "population" in cells:
        labels["population"] = as_names(cells["population"])
    if "row" in cells and "column" in cells and "well" not in cells:
        labels["well"] = _wells(cells["row"], cells["column"])
    if "dose" in cells:
        labels["dose"] = _doses(cells, headers["dose"], delimiter)
    return {role: names for role, names in labels.items() if any(names.categories)}


def as_names(column: pd.Series) -> pd.Categorical:
    """Names as typed, but for spaces around them."""
    codes, unique = pd.factorize(column, use_na_sentinel=False)
    names = [_name(cell) for cell in unique]
    if all(re.fullmatch(r"\d+[.,]0", name) for name in names):  # whole numbers that were held as floats
        names = [name[:-2] for name in names]
    return renamed(codes, names)


def renamed(codes: np.ndarray, names: list[str]) -> pd.Categorical:
    """The name of each code, where several codes may share one."""
    merged, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(merged[codes], distinct)


def dose_name(text: str, unit: str = "") -> str:
    """One spelling of a dose, so that 1, 1.0 and 1,0 are the same."""
    if not (match := re.fullmatch(r"(\d+(?:[.,p]\d+)?(?:e[-+]?\d+)?)\s*(\D*)", text, re.IGNORECASE)):
        return "" if text.lower() in MISSING else text
    number = np.format_float_positional(float(re.sub("[,pP]", ".", match[1])), 10, fractional=False, trim="-")
    unit = re.sub(r"(?i)^([pnuµμm]) ?m$", lambda molar: _PREFIXES[molar[1].casefold()] + "M", match[2] or unit)
    return f"{number} {unit}".strip()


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
    folded = names.categories.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if len(twins := names.categories[folded.duplicated(keep=False)]):
        raise Refusal(f"the {role} names {listing(twins)} differ only in how they are typed; spell each one way")
    return names


def _wells(row: pd.Series, column: pd.Series) -> pd.Categorical:
    """Row 2 and column 3 of a plate are the well B03."""
    codes, pairs = pd.MultiIndex.from_arrays([as_names(row), as_names(column)]).factorize()
    letters = {str(number + 1): chr(ord("A") + number) for number in range(26)}
    return renamed(codes, [f"{letters.get(row, row + '-')}{column:0>2}" for row, column in pairs])


def _doses(cells: pd.DataFrame, header: str, delimiter: str) -> pd.Categorical:
    """Each with its unit. Values that differ from cell to cell are a measurement, and no dose."""
    doses = as_names(cells["dose"])
    if len(doses.categories) > max(len(doses) / 3, 2):
        return renamed(doses.codes, [""] * len(doses.categories))
    _, first, rows = np.unique(doses.codes, return_index=True, return_counts=True)
    written = pd.Series(doses.categories, cells.index[first], "string[pyarrow]")
    numbers = read_numbers({"dose": written.mask(written.str.contains("[mM]"), "")}, delimiter)[0]["dose"]
    if len(strays := written[(rows == 1) & ~np.isfinite(numbers)]) and len(doses) > 1:
        raise Refusal(f"line {strays.index[0]} alone has {strays.iloc[0][:80]!r} for the dose; correct it")
    names = [str(number) if np.isfinite(number) else text for number, text in zip(numbers, written)]
    for column in (as_names(cells[role]) for role in ("dose_unit", "unit") if role in cells):
        if column.categories.str.contains("M$|/").any():
            codes, pairs = pd.MultiIndex.from_arrays([doses.codes, column]).factorize()
            return renamed(codes, [dose_name(names[dose], unit) for dose, unit in pairs])
    match = _DOSE_UNIT.search(unicodedata.normalize("NFKC", header).strip())
    return renamed(doses.codes, [dose_name(name, match[0].replace("_", "/") if match else "") for name in names])
