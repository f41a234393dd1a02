"""Delimited text to columns of text, wherever its header is and whatever separates its cells."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from cellpde.io.layout import Layout, NoPositions, recognise, unrecognised
from cellpde.io.refusal import Refusal, check_limit, listing, opening
from cellpde.io.rows import HEAD_LINES, without_measurements
from cellpde.io.units import words
from cellpde.io.wide import is_wide, lengthen, values_in

TEXT = pd.StringDtype("pyarrow")
DELIMITERS = "\t;,| "
SUMMARIES = {"total", "totals", "sum", "mean", "average", "median", "sd", "min", "max"}
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|$)")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


def read_delimited(text: str, chosen: dict[str, str]) -> tuple[Layout, pd.DataFrame, str]:
    """The layout, a column of text for each of its roles (indexed by line number), and the delimiter."""
    check_limit(text.count("\n"), "rows")
    head = list(islice(_LINE.finditer(text), HEAD_LINES))
    lines = [line[1] for line in head]

    def below(skipped: int, delimiter: str, width: int, keep: Iterable[int]) -> pd.DataFrame:
        body = text[head[skipped - 1].end() if skipped else 0 :]
        if delimiter == " ":
            body = re.sub(r"(?m)^ +| +(?= |\r?$)", "", body)
        return _without_summary(_split(body, delimiter, width, sorted({0, 1, *keep}), skipped + 1))

    if wide := _find_wide(lines):
        top, delimiter, skipped = wide
        if any(chosen.values()):
            raise Refusal("this is a grid of densities, whose first row holds values and no headers; drop --columns")
        return *lengthen(top, below(skipped, delimiter, len(top), range(len(top)))), delimiter
    layout, delimiter, skipped, width = _find_header(lines, chosen)
    sample = (cells for line in lines[skipped:] if len(cells := _cells(line, delimiter)) >= width)
    layout = without_measurements(layout, sample)
    cells = below(skipped, delimiter, width, layout.columns.values())
    return layout, pd.DataFrame({role: cells[column] for role, column in layout.columns.items()}), delimiter


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].lstrip("#\ufeff").strip(" ")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _find_wide(lines: Sequence[str]) -> tuple[list[str], str, int] | None:
    """The first row of a grid of densities, the delimiter, and how many lines come before the other rows."""
    for number, line in enumerate(lines):
        for delimiter in (delimiter for delimiter in DELIMITERS if delimiter in line.strip(" ")):
            top = _cells(line.rstrip(delimiter), delimiter)
            if not len(values_in(top[1:])) or len(top) < 3:
                continue
            above = (_cells(row, delimiter) for row in lines[:number])
            if any(sum(map(bool, row)) >= len(top) - 1 for row in above):
                return None  # a row of a table that has a header
            side = [row[0] for text in lines[number + 1 :] if len(values_in((row := _cells(text, delimiter))[:1]))]
            return (top, delimiter, number + 1) if is_wide(top, side) else None
    return None


def _find_header(lines: Sequence[str], chosen: dict[str, str]) -> tuple[Layout, str, int, int]:
    """The layout, the delimiter, how many lines come before the data, and how many columns there are."""
    widest: list[str] = []
    numeric = []
    for number, line in enumerate(lines):
        splits = {delimiter: _cells(line, delimiter) for delimiter in DELIMITERS if delimiter in line.strip(" ")}
        for delimiter, cells in splits.items():
            filled = [cell for cell in cells if cell.strip()]
            numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
            if numbers == len(filled) > 1:
                numeric.append((number, delimiter, cells))
                break
            if 2 * numbers >= len(filled):
                continue
            # Spaces separate cells only if rows of that width follow: a title may mention x and y
            spaced = delimiter == " "
            if spaced and not any(_is_row(_cells(row, " "), len(cells)) for row in lines[number + 1 : number + 3]):
                continue
            if layout := recognise(cells, chosen):
                return layout, delimiter, number + 1, len(cells)
            if not (spaced or numeric) and len(cells) > len(widest):
                widest = cells
        if len(numeric) > 2:
            break
    if numeric and len(widest) < len(numeric[0][2]):
        number, delimiter, cells = numeric[0]
        while number and _is_row(_cells(lines[number - 1], delimiter), len(cells)):
            number -= 1  # a row with a gap or a typo is no title
        return _headerless(cells, chosen), delimiter, number, len(cells)
    if not any(map(str.strip, lines)):
        raise NoPositions("the file is empty; export it again, or delete it (a missing frame is read as a gap)")
    raise unrecognised(widest or [next(filter(str.strip, lines))], chosen)


def _is_row(cells: list[str], width: int) -> bool:
    return len(cells) == width and any(map(_NUMBER.fullmatch, cells))


def _headerless(cells: list[str], chosen: dict[str, str]) -> Layout:
    pair = [bool(cell.strip()) for cell in cells] == [True, True] + [False] * (len(cells) - 2)
    if layout := recognise(["x", "y"] if pair and not chosen else [""] * len(cells), chosen):
        return layout
    raise NoPositions(
        f"there is no header above {listing(cells)}; if each row is a cell, add one, or number the columns, as in "
        "--columns x=1,y=2,t=3; if that row holds the times of a profile, write x in its first cell"
    )


def _split(body: str, delimiter: str, width: int, keep: list[int], first_line: int) -> pd.DataFrame:
    """The columns to keep. Arrow takes the rows of the header's width, and the others are fitted to it."""
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1 + first_line] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    with opening("a table"):
        even = arrow_csv.read_csv(
            io.BytesIO((body or "\n").encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), include_columns=[names[i] for i in keep]
            ),
        ).to_pandas(types_mapper=lambda _: TEXT)
        rows = len(even) + len(ragged)
        if body.count('"') % 2 and rows <= body.rstrip().count("\n"):
            raise Refusal("a quotation mark is never closed, and hides the rows after it; remove it")
        even.columns = keep
        even.index = pd.RangeIndex(first_line, first_line + rows).difference(list(ragged))
        if not ragged:
            return even
        fitted = np.array([_fit(line, text, delimiter, width) for line, text in ragged.items()], object)
    return pd.concat([even, pd.DataFrame(fitted[:, keep], list(ragged), keep, TEXT)]).sort_index()


def _fit(line: int, text: str, delimiter: str, width: int) -> list[str]:
    cells = [] if text.startswith("#") else next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    if any(map(str.strip, cells[width:])) and any(map(_NUMBER.fullmatch, cells)):
        raise Refusal(
            f"line {line} has {len(cells)} values for {width} columns ({text[:80]!r}); "
            "give every column a header, and save decimal commas with semicolons between the columns"
        )
    return (cells + [""] * width)[:width]


def _without_summary(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop rows such as the Mean, SD, Min and Max that Fiji puts under a table, but no replicate of that name."""
    tail = cells.iloc[-8:, :2]
    summaries = [
        line
        for line, *first in tail.itertuples()
        for column, cell in enumerate(first)
        if " ".join(words(cell)) in SUMMARIES and (cells[column] == cell).sum() == 1
    ]
    return cells.drop(summaries) if summaries else cells
