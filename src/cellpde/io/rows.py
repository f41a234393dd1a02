"""Columns of cells to a table of checked values."""

import re
import unicodedata
from itertools import islice

import numpy as np
import pandas as pd

from cellpde.io.clock import is_clock, read_clock
from cellpde.io.delimited import HEAD_LINES
from cellpde.io.formats import Layout
from cellpde.io.numbers import is_missing, read_numbers
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import CLOCK, LABELS, MEASURES, Table
from cellpde.io.units import LENGTHS, unit_named

NO_ROWS = "there are no cells under the header; export it again, or delete it (a missing frame is read as a gap)"


def read_rows(name: str, layout: Layout, cells: pd.DataFrame, delimiter: str = "") -> Table:
    """`cells` has a column of text or of numbers for each role, and line numbers as its index."""
    cells, units = _below_headings(cells)
    measures = {role: cells[role] for role in MEASURES if role in cells}
    if "t" not in cells and "frame" not in cells and "date" in cells:
        measures["t"] = cells["date"]
    values = {}
    if (clock := _clock_cells(measures.get("t"), cells.get("date"))) is not None:
        values["t"], units["t"] = read_clock(clock), CLOCK
    numbers, suffixes = read_numbers({role: measures[role] for role in measures if role not in values}, delimiter)
    rows = pd.DataFrame(values | numbers, cells.index)
    keep, remarks = _usable(rows, measures)
    if not keep.all():
        rows, cells = rows[keep], cells[keep]
    if clock is not None and re.fullmatch(r"\d+:\d\d", first := clock.iloc[0].strip()):
        remarks.append(f"Times such as {first} were read as hours and minutes.")
    if rows.empty:
        raise Refusal(NO_ROWS)
    labels = {role: column for role in LABELS if role in cells and (column := _labels(role, cells[role])) is not None}
    rows = rows.assign(**labels)
    if clock is None and "t" in rows and "date" in cells:
        _check_one_day_each(rows, cells["date"])
    units = layout.units | _unit_column(cells.get("unit")) | units | suffixes
    return Table(name, rows, units, (f"Read as {layout.name}.", *remarks))


def _below_headings(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows from the first with a number in it, and the units that rows above it give."""
    roles = [role for role in MEASURES if role in cells]
    units: dict[str, str] = {}
    for start, row in enumerate(islice(zip(*(cells[role] for role in roles)), HEAD_LINES)):
        if any(not isinstance(cell, str) or re.match(r"\W*\d", cell) for cell in row):
            return cells.iloc[start:], units
        units |= {role: unit for role, cell in zip(roles, row) if (unit := unit_named(cell)) and role != "frame"}
    raise Refusal(NO_ROWS)


def _clock_cells(times: pd.Series | None, dates: pd.Series | None) -> pd.Series | None:
    """The times, if they are written as a clock shows them; with their dates, if those have a column."""
    if times is None or not is_clock(first := str(times.iloc[0])):
        return None
    if dates is not None and re.match(r"\s*\d+:", first) and dates.nunique() > 1:
        return dates.astype(str).str.removesuffix(" 00:00:00") + " " + times
    return times


def _check_one_day_each(rows: pd.DataFrame, dates: pd.Series) -> None:
    frames = rows.filter([*LABELS, "t"])
    if len(frames.assign(date=dates).drop_duplicates()) > len(frames.drop_duplicates()):
        raise Refusal(
            "the same time occurs on several days; give the whole elapsed time in one column, "
            "tell experiments apart with --columns replicate=HEADER, or ignore the days with --columns date="
        )


def _usable(rows: pd.DataFrame, cells: dict[str, pd.Series]) -> tuple[np.ndarray, list[str]]:
    """Which rows hold an observation. Rows without any number are notes or repeated headers; a stray word is not."""
    unread = {role: ~np.isfinite(rows[role].to_numpy()) for role in rows}
    keep = ~np.logical_and.reduce(list(unread.values()))
    if not keep.all():  # but a row of spreadsheet errors was an observation
        keep[~keep] = cells["x"][~keep].astype(str).str.fullmatch(r"#[A-Z/0]+[!?]")
    unplaced = np.zeros(len(rows), bool)
    for role in (role for role in MEASURES if role in rows and role != "z"):
        suspects = cells[role][unread[role] & keep & ~unplaced]
        if suspects.empty:
            continue
        wrong = suspects[~is_missing(suspects)]
        if len(wrong):
            raise Refusal(
                f"line {wrong.index[0]} has {str(wrong.iloc[0])[:80]!r} for {role}, which is not a number; "
                f"correct it, or choose another column with --columns {role}=HEADER"
            )
        if role in "xy" and "density" not in rows:
            unplaced |= unread[role] & keep
        elif role != "density":
            raise Refusal(
                f"line {suspects.index[0]} has no value for {role}; "
                f"fill it in, or choose another column with --columns {role}=HEADER"
            )
    if not unplaced.any():
        return keep, []
    return keep & ~unplaced, [
        f"Left out {unplaced.sum()} rows without a position, from line {rows.index[unplaced][0]}."
    ]


def _labels(role: str, column: pd.Series) -> pd.Categorical | None:
    """Names as typed, but for spaces around them; None for a column left empty."""
    codes, unique = pd.factorize(column, use_na_sentinel=False)
    names = np.array([_label(cell) for cell in unique], object)
    if not any(names):
        return None
    if not all(names):
        line = column.index[(names == "")[codes].argmax()]
        raise Refusal(f"line {line} has no {role}; fill it in on every row, or ignore them with --columns {role}=")
    merged, distinct = pd.factorize(names)
    if len(twins := distinct[pd.Index(distinct).str.casefold().duplicated(keep=False)]):
        raise Refusal(f"the {role} names {listing(twins)} differ only in letter case; spell each one way")
    return pd.Categorical.from_codes(merged[codes], distinct)


def _label(cell: object) -> str:
    if pd.isna(cell):
        return ""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unicodedata.normalize("NFC", re.sub(r'^ +"(.*)"$', r"\1", text).strip())


def _unit_column(column: pd.Series | None) -> dict[str, str]:
    written = [] if column is None else column.unique()
    lengths = {unit for cell in written if (unit := unit_named(str(cell))) and unit in LENGTHS}
    if len(lengths) > 1:
        raise Refusal(f"the unit column mixes {listing(sorted(lengths))}; convert the positions to one unit")
    return {axis: unit for unit in lengths for axis in "xy"}
