"""Columns of cells to a table of checked values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from cellpde.io.clock import is_clock, read_clock
from cellpde.io.formats import FILM_HEADERS
from cellpde.io.labels import read_identities, read_labels, switched
from cellpde.io.layout import TWIN, Layout, bare_name
from cellpde.io.numbers import is_missing, read_numbers
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import CLOCK, IDENTITIES, IGNORED, LABELS, MEASURES, TIMING, UNUSED, Table
from cellpde.io.units import LENGTHS, unit_named

HEAD_LINES = 200  # the header is looked for this far down
NO_ROWS = "there are no cells under the header; export it again, or delete it (a missing frame is read as a gap)"
LEFT_OUT = {  # by role: whether it is on or off for these, and what they are
    "visible": (False, "spots that TrackMate's filters hide"),
    "excluded": (True, "rows of cells that are marked as excluded"),
    "dead": (True, "rows of cells that are marked as dead"),
}
OBJECTS_AN_IMAGE = 2**24  # at most, so that an image's number and an object's make one


def read_rows(name: str, layout: Layout, cells: pd.DataFrame, delimiter: str = "") -> Table:
    """`cells` has a column of text or of numbers for each of the layout's, and line numbers as its index."""
    cells, units = _below_headings(cells)
    measures = {role: cells[role] for role in MEASURES if role in cells}
    if "date" in cells and not set(TIMING) & set(cells):
        measures["t"] = cells["date"]
    values = {}
    if (clock := _clock_cells(measures.get("t"), cells.get("date"))) is not None:
        values["t"], units["t"] = read_clock(clock), CLOCK
    numbers, suffixes = read_numbers({role: measures[role] for role in measures if role not in values}, delimiter)
    rows = pd.DataFrame(values | numbers, cells.index)
    keep, remarks = _usable(rows, measures)
    for role, (on, what) in LEFT_OUT.items():
        if role in cells and (marked := switched(cells[role], on) & keep).any():
            keep = keep & ~marked
            remarks.append(f"Left out {marked.sum()} {what}.")
    if not keep.all():
        rows, cells = rows[keep], cells[keep]
    if clock is not None and re.fullmatch(r"\d+:\d\d", first := clock.iloc[0].strip()):
        remarks.append(f"Times such as {first} were read as hours and minutes.")
    if rows.empty:
        raise Refusal(" ".join(remarks) + " No others remain" if remarks else NO_ROWS)
    _check_twins(layout, cells)
    others = {name: pd.Categorical(cells[name]) for name in cells if name.startswith((UNUSED, IGNORED))}
    labels = read_labels(cells, layout.headers, delimiter)
    rows = pd.DataFrame(dict(rows.items()) | labels | _identities(rows, cells) | others)
    if clock is None and "t" in rows and "date" in cells:
        _check_one_day_each(rows, cells["date"])
    units = layout.units | _unit_column(cells.get("unit"), "dose" in rows) | units | suffixes
    return Table(name, rows, units, (f"Read as {layout.name}.", *remarks), layout.headers, radial=layout.radial)


def without_measurements(layout: Layout, first_rows: Iterable[Sequence[str]]) -> Layout:
    """The layout without the unused columns that hardly repeat a value in the first rows, and so label nothing."""
    sample = list(first_rows) if any(name.startswith(UNUSED) for name in layout.columns) else []

    def wanted(name: str, column: int) -> bool:
        if not name.startswith(UNUSED) or bare_name(name.removeprefix(UNUSED)) in FILM_HEADERS:
            return True
        return len(sample) < HEAD_LINES / 4 or len({row[column] for row in sample}) < 0.9 * len(sample)

    return replace(layout, columns={name: column for name, column in layout.columns.items() if wanted(name, column)})


def _identities(rows: pd.DataFrame, cells: pd.DataFrame) -> dict[str, np.ndarray]:
    """The IDENTITIES, and the LINKS where CellProfiler gives each object's predecessor."""
    found = {role: read_identities(cells[role]) for role in IDENTITIES if role in cells}
    if {"image", "object", "parent_image", "parent_object"} <= set(cells):
        image, number = (read_identities(cells[role]) for role in ("parent_image", "parent_object"))
        if image.dtype == number.dtype == found["object"].dtype == float:
            found["spot"] = rows["image"].to_numpy() * OBJECTS_AN_IMAGE + found["object"]
            found["previous"] = image * OBJECTS_AN_IMAGE + number
    return found


def _check_twins(layout: Layout, cells: pd.DataFrame) -> None:
    for role in (name.removeprefix(TWIN) for name in cells if name.startswith(TWIN)):
        if not pd.Series(read_identities(cells[role])).equals(pd.Series(read_identities(cells[TWIN + role]))):
            first, second = (layout.columns[name] + 1 for name in (role, TWIN + role))
            raise Refusal(
                f"two columns are headed {layout.headers[role]!r}, and differ; rename one, "
                f"or leave it out by its number, with --columns ignore={first} or --columns ignore={second}"
            )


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
        if len(wrong := suspects[~is_missing(suspects)]):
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
    remark = f"Left out {unplaced.sum()} rows without a position, from line {rows.index[unplaced][0]}."
    return keep & ~unplaced, [remark]


def _unit_column(column: pd.Series | None, dosed: bool) -> dict[str, str]:
    written = [] if column is None else [cell for cell in column.unique() if not (dosed and str(cell).endswith("M"))]
    lengths = {unit for cell in written if (unit := unit_named(str(cell))) and unit in LENGTHS}
    if len(lengths) > 1:
        raise Refusal(f"the unit column mixes {listing(sorted(lengths))}; convert the positions to one unit")
    return {axis: unit for unit in lengths for axis in "xy"}
