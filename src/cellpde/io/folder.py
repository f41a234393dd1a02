"""Folders: which files to read, and what their names say."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cellpde.io.clock import is_clock, read_clock
from cellpde.io.files import read_file
from cellpde.io.refusal import Refusal, check_limit, listing, naming
from cellpde.io.table import CLOCK, LABELS, Table, natural

SUFFIXES = {".csv", ".tsv", ".txt", ".xls", ".xlsx", ".parquet", ".xml", ".npz", ".pkl", ".pickle"}
FIELDS = {"time": r"-?\d+(?:[.,p]\d+)?|\d+d\d+h\d+m", "frame": r"\d+", **dict.fromkeys(LABELS, "[^/]+?")}


def data_files(folder: Path) -> list[Path]:
    paths = [path for path in _visible(folder, "*") if _is_data(path)]
    if not paths:
        raise Refusal(
            f"this folder holds no data files ({', '.join(sorted(SUFFIXES - {'.pkl', '.pickle'}))}); "
            "give the folder that does, or reach into subfolders with --name-pattern '{replicate}/{time}.csv'"
        )
    return paths


def match_files(folder: Path, pattern: str) -> tuple[dict[Path, dict[str, str]], tuple[str, ...]]:
    """What the name of each matching file says, and a remark on the data files that do not match."""
    regex = _compile(pattern)
    names = {path: path.relative_to(folder).as_posix() for path in _visible(folder, "*" + "/*" * pattern.count("/"))}
    matches = {path: match.groupdict() for path, name in names.items() if (match := regex.fullmatch(name))}
    if not matches:
        held = listing(names.values(), 3) or "no files"
        raise Refusal(f"no file matches --name-pattern {pattern!r}; the folder holds {held}")
    others = [name for path, name in names.items() if path not in matches and _is_data(path)]
    return matches, (f"Left out files that do not match the name pattern: {listing(others, 3)}.",) if others else ()


def join_frames(name: str, files: dict[Path, dict[str, str]], chosen: dict[str, str]) -> Table:
    """One table from files whose names give their time or frame."""
    stamps = pd.DataFrame(files.values(), list(files)).rename(columns={"time": "t"})
    clock = "t" in stamps and is_clock(stamps["t"].iloc[0])
    for role in stamps.columns.intersection(["t", "frame"]):
        text = stamps[role].str.replace("[,pP]", ".", regex=True)
        stamps[role] = read_clock(text) if clock and role == "t" else pd.to_numeric(text, "coerce").astype(float)
    if len(clashes := stamps.index[stamps.duplicated(keep=False) | stamps.isna().any(axis="columns")]):
        raise Refusal(
            f"the names {listing((path.name for path in clashes), 2)} do not give each frame a time of its own; "
            "rename them, or tell them apart with {replicate} in --name-pattern"
        )
    tables: list[Table] = []
    rows = 0
    for path, stamp in stamps.to_dict("index").items():
        with naming(path):
            tables.append(_read_one_frame(path, stamp, chosen))
            if (tables[-1].units, set(tables[-1].rows)) != (tables[0].units, set(tables[0].rows)):
                raise Refusal(f"its columns or units differ from those of {stamps.index[0].name}; export them alike")
        check_limit(rows := rows + len(tables[-1].rows), "rows")
    remarks = tuple(dict.fromkeys(remark for table in tables for remark in table.remarks))
    units = tables[0].units | ({"t": CLOCK} if clock else {})
    return Table(name, pd.concat([table.rows for table in tables]), units, remarks, tables[0].field)


def _read_one_frame(path: Path, stamp: dict[str, object], chosen: dict[str, str]) -> Table:
    table, *others = read_file(path, chosen)
    times = table.rows.filter(["t", "frame"])
    if others or (not times.empty and times.nunique().min() > 1):
        raise Refusal("its name gives one time, yet it holds several; drop {time} and {frame} from --name-pattern")
    if several := [role for role in LABELS if role in stamp and role in table.rows and table.rows[role].nunique() > 1]:
        raise Refusal(f"its name gives one {several[0]}, yet it holds several; write * for it in --name-pattern")
    units = {role: unit for role, unit in table.units.items() if role not in ("t", "frame")}
    return replace(table, rows=table.rows.drop(columns=times.columns).assign(**stamp), units=units)


def _visible(folder: Path, glob: str) -> list[Path]:
    """Files in natural order, without hidden ones and Excel's locks."""
    paths = [
        path
        for path in folder.glob(glob)
        if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    return sorted(paths, key=lambda path: natural(path.as_posix()))


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.stem.lower() not in ("readme", "license", "licence", "notes")


def _compile(pattern: str) -> re.Pattern[str]:
    regex, seen = "", set()
    for i, part in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        field = {"t": "time"}.get(part, part)
        if i % 2 == 0:
            regex += "[^/]*?".join(map(re.escape, re.split(r"\*+", part)))
        elif field not in FIELDS:
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise Refusal(f"--name-pattern has {{{part}}}; it may hold {known} and *")
        else:
            regex += f"(?P={field})" if field in seen else f"(?P<{field}>{FIELDS[field]})"
            seen.add(field)
    return re.compile(regex, re.IGNORECASE)
