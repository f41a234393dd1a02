"""A plate map: each well's condition and dose, as a list or as plate-shaped grids, in CSV or Excel."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellpde.io.files import decode, sheets_as_text
from cellpde.io.formats import COMMON
from cellpde.io.labels import dose_name
from cellpde.io.place import Place, position, well_name
from cellpde.io.refusal import Refusal, check_limit, listing, naming
from cellpde.io.well import Well

Rows = list[list[str]]
Entry = tuple[str, str, str, str]  # the plate, the well, a role and its value
LAYOUT = "give the columns well, condition and perhaps dose (uM), or grids with rows A, B, … and columns 1, 2, …"


def with_plate_map(wells: list[Well], path: Path) -> list[Well]:
    """The wells with the map's conditions and doses. Each must be on it."""
    with naming(path):
        treatments: dict[tuple[str, str], dict[str, Any]] = {}  # the condition and dose, by plate and well
        for plate, name, role, value in _entries(path):
            if value and treatments.setdefault((plate, well_name(name)), {}).setdefault(role, value) != value:
                raise Refusal(f"it gives well {name!r} more than one {role}; for several plates, add a column plate")
        if not treatments:
            raise Refusal(f"it is not a plate map; {LAYOUT}")
        keys = [next((key for key in _keys(well) if key in treatments), None) for well in wells]
        if missing := [well.name for well, key in zip(wells, keys) if not key]:
            raise Refusal(f"it has no entry for {listing(missing)}; add them, or leave them out of the data")
    placed = zip(wells, filter(None, keys))
    return [replace(well, **treatments[key], place=Place(well.place.repeat, key[1])) for well, key in placed]


def _keys(well: Well) -> list[tuple[str, str]]:
    """What the map may call it: its label, its name, or the one word of that which is a position such as B07."""
    words = [word for word in re.split(r"[\W_]+", well.name) if position(word)]
    names = filter(None, [well.place.well, well.name, *(words if len(words) == 1 else [])])
    return [(plate, well_name(name)) for name in names for plate in (well.place.repeat.split("/")[0], "")]


def _entries(path: Path) -> Iterator[Entry]:
    check_limit(path.stat().st_size, "bytes")
    content = path.read_bytes()
    sheets = sheets_as_text(path) if content.startswith(b"PK\3\4") else {"": decode(content)}
    for title, text in sheets.items():
        lines = text.lstrip("\ufeff").splitlines()
        header = next((line for line in lines if re.search("[\t;,]", line)), "")  # which has no decimal commas
        try:
            cells = csv.reader(lines, delimiter=max("\t;,", key=header.count))
            rows = [[cell.strip() for cell in row] for row in cells]
        except csv.Error:
            raise Refusal(f"it is not a plate map; {LAYOUT}") from None
        yield from list(_grids(rows, title)) or _list(rows)


def _role(header: str) -> tuple[str, str]:
    """What a header such as "dose (uM)" holds, and its unit."""
    match = re.fullmatch(r"(.*?)(?:\s*[(\[](.*)[)\]]|[ _]([pnuµμm]M))?", header, re.DOTALL)
    assert match
    word = re.sub(r"[\W_]", "", match[1]).casefold()
    roles = [role for role in ("well", "plate", "condition", "dose", "dose_unit") if word in COMMON[role].split()]
    return roles[0] if roles else "condition" * (word == "drug"), match[2] or match[3] or ""


def _list(rows: Rows) -> Iterator[Entry]:
    for start, header in enumerate(rows):
        roles = [_role(cell) for cell in header]
        if "well" in (units := dict(roles)):
            for row in rows[start + 1 :]:
                cells = {role: cell for (role, _), cell in reversed(list(zip(roles, row)))}
                plate, well, unit = cells.get("plate", ""), cells.get("well"), cells.get("dose_unit", "")
                if well:
                    yield plate, well, "condition", cells.get("condition", "")
                    yield plate, well, "dose", dose_name(cells.get("dose", ""), unit or units.get("dose", ""))
            return


def _grids(rows: Rows, sheet: str) -> Iterator[Entry]:
    """A grid is named by its corner, the line above it or its sheet; else it holds conditions."""
    for top, header in enumerate(rows[:-1]):
        numbers = {k: int(cell) for k, cell in enumerate(header) if re.fullmatch(r"[0-9]{1,2}", cell)}
        if len(numbers) < 2 or (left := min(numbers) - 1) < 0 or _letter(header, left):
            continue
        above = next(filter(None, rows[top - 1]), "") if top else ""
        named = (found for found in map(_role, (header[left], above, sheet)) if found[0] in ("condition", "dose"))
        role, unit = next(named, ("condition", ""))
        for row in rows[top + 1 :]:
            if not (letter := _letter(row, left)):
                break
            for k in sorted(numbers.keys() & range(len(row))):
                yield "", f"{letter}{numbers[k]}", role, dose_name(row[k], unit) if role == "dose" else row[k]


def _letter(row: list[str], column: int) -> str:
    return row[column] if column < len(row) and re.fullmatch("[A-Pa-p]", row[column]) else ""
