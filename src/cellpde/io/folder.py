"""Folders: which files to read, and what their names say."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cellpde.config import Data
from cellpde.io.choices import parse_columns
from cellpde.io.clock import is_clock, read_clock
from cellpde.io.files import read_file
from cellpde.io.films import name_parts
from cellpde.io.labels import dose_name
from cellpde.io.layout import is_population
from cellpde.io.lineage import CHALLENGE, with_lineage
from cellpde.io.refusal import Refusal, check_limit, listing, naming, opening
from cellpde.io.stacks import tiff_stacks
from cellpde.io.table import CLOCK, IGNORED, LABELS, LINKS, UNUSED, Table, headed, natural

TABLES = {".csv", ".tsv", ".txt", ".xls", ".xlsx", ".parquet", ".xml", ".npz", ".pkl", ".pickle"}
MASKS = {".tif", ".tiff", ".png"}
UNREAD = {".npy", ".mat"}  # refused by name, if a folder holds nothing else
NAMED = (*LABELS, "population")
LINKS_APART = 2**44  # from one file's spot numbers to the next's: more than any has, and exact as a float
FIELDS = {"time": r"-?\d+(?:[.,p]\d+)?|\d+d\d+h\d+m", "frame": r"\d+", **dict.fromkeys(NAMED, "[^/]+?")}


def data_files(folder: Path, plate_map: Path | None) -> list[Path]:
    """The tables or, without any, the masks. Beside images that are named as masks, the others are taken to be raw."""
    paths = [path for path in _visible(folder, "*") if _is_data(path) and path.resolve() != plate_map]
    if not paths:
        raise Refusal(
            f"this folder holds no data files ({', '.join(sorted((TABLES | MASKS) - {'.pkl', '.pickle'}))}); "
            "give the folder that does, or reach into subfolders with --name-pattern '{replicate}/{time}.csv'"
        )
    tables, images, unread = ([own for own in paths if own.suffix.lower() in kind] for kind in (TABLES, MASKS, UNREAD))
    return tables or [path for path in images if re.search("(?i)mask|label|seg", path.stem)] or images or unread


def frames_pattern(paths: list[Path]) -> str | None:
    """The name pattern of masks that are one frame each, and whose names differ only in a frame number."""
    if len(paths) == 1 or paths[0].suffix.lower() not in MASKS or _is_film(paths[0]):
        return None
    parts = name_parts(pd.Index([path.name for path in paths]))
    varying = parts.columns[parts.nunique() > 1]
    if len(varying) == 1 and parts[varying[0]].str.isdecimal().all():
        before, after = "".join(parts.iloc[0, : varying[0]]), "".join(parts.iloc[0, varying[0] + 1 :])
        if parts[varying[0]].map(int).diff().eq(1).any():
            return f"{before}{{frame}}{after}"
        raise Refusal(
            f"the numbers in {listing((path.name for path in paths), 3)} may be times or frames; give --name-pattern "
            f"'{before}{{time}}{after}' with --time-unit, or '{before}{{frame}}{after}' with the time between "
            "frames 0 and 1 as --frame-interval"
        )
    raise Refusal(
        f"the names {listing((path.name for path in paths), 3)} differ in more than a frame number; "
        "say which part is which with --name-pattern, as in '{replicate}_t{frame}.tif'"
    )


def match_files(folder: Path, pattern: str) -> tuple[dict[Path, dict[str, str]], tuple[str, ...]]:
    """What the name of each matching file says, and a remark on the data files that do not match."""
    regex = _compile(pattern)
    names = {path: path.relative_to(folder).as_posix() for path in _visible(folder, "*" + "/*" * pattern.count("/"))}
    matches = {path: match.groupdict() for path, name in names.items() if (match := regex.fullmatch(name))}
    if not matches:
        held = listing(names.values(), 3) or "no files"
        raise Refusal(f"no file matches --name-pattern {pattern!r}; the folder holds {held}")
    for labels in (labels for labels in matches.values() if "dose" in labels):
        labels["dose"] = dose_name(labels["dose"])
    kinds = TABLES | {path.suffix.lower() for path in matches}
    others = [names[path] for path in names if path not in matches and _is_data(path) and path.suffix.lower() in kinds]
    return matches, (f"Left out files that do not match the name pattern: {listing(others, 3)}.",) if others else ()


def join_frames(name: str, files: dict[Path, dict[str, str]], options: Data) -> Table:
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
    folders: dict[Path, list[Table]] = {}
    rows = 0
    for path, stamp in stamps.to_dict("index").items():
        with naming(path):
            folders.setdefault(path.parent, []).append(table := _read_one_frame(path, stamp, options))
            _check_alike(table, next(iter(folders.values()))[0], stamps.index[0])
        check_limit(rows := rows + len(table.rows), "rows")
    table = _joined([with_lineage(_joined(tables), folder, options) for folder, tables in folders.items()])
    if table.rows.empty:
        raise Refusal("every pixel of these masks is background; save the labels again")
    return replace(table, name=name, units=table.units | ({"t": CLOCK} if clock else {}))


def by_well(files: dict[Path, dict[str, str]]) -> list[tuple[dict[str, str], dict[str, Path]]]:
    """What the names of each well's complete files say, and the files by population; by "" if they name none."""
    if "population" not in next(iter(files.values())):
        return [(labels, {"": path}) for path, labels in files.items()]
    wells: dict[tuple, dict[str, Path]] = {}
    for path, labels in files.items():
        paths = wells.setdefault(tuple(label for label in labels.items() if label[0] != "population"), {})
        if (other := paths.setdefault(labels["population"], path)) != path:
            raise Refusal(
                f"{listing([other.name, path.name])} are of one population in one well; "
                "tell them apart with {replicate} or {time} in --name-pattern"
            )
    return [(dict(labels), paths) for labels, paths in wells.items()]


def join_populations(name: str, paths: dict[str, Path], options: Data) -> Table:
    """One table from a complete file for each population."""
    tables: list[Table] = []
    for population, path in paths.items():
        with naming(path):
            table, *others = (with_lineage(table, path.parent, options) for table in read_file(path, options))
            if others or ("population" in table.rows and table.rows["population"].nunique() > 1):
                raise Refusal("its name gives one population of one film, yet it holds several; save each on its own")
            links = {role: table.rows[role] + LINKS_APART * len(tables) for role in LINKS if role in table.rows}
            tables.append(replace(table, rows=table.rows.assign(population=population, **links)))
            _check_alike(tables[-1], tables[0], next(iter(paths.values())))
    check_limit(sum(len(table.rows) for table in tables), "rows")
    return replace(_joined(tables), name=name)


def _joined(tables: list[Table]) -> Table:
    remarks = tuple(dict.fromkeys(remark for table in tables for remark in table.remarks))
    rows = pd.concat([table.rows for table in tables])
    unused = [UNUSED + header for header in headed(rows, UNUSED) if not is_population(header)]
    partial = [name for name in unused if not all(name in table.rows for table in tables)]
    return replace(tables[0], rows=rows.drop(columns=partial), remarks=remarks)


def _check_alike(table: Table, first: Table, path: Path) -> None:
    """`first` is from the `path`."""
    roles, expected = ({name for name in own.rows if not name.startswith((UNUSED, IGNORED))} for own in (table, first))
    if (roles, table.units, table.extent, table.origin) != (expected, first.units, first.extent, first.origin):
        kind = "size or units" if path.suffix.lower() in MASKS else "columns or units"
        raise Refusal(f"its {kind} differ from those of {path.name}; export them alike")


def _read_one_frame(path: Path, stamp: dict[str, object], options: Data) -> Table:
    table, *others = read_file(path, options, one_frame=True)
    if named := [role for role in ("t", "frame") if parse_columns(options.columns).get(role)]:
        if table.units.get("t") == CLOCK:
            raise Refusal(f"clock times are not read across files; drop {named[0]}= from --columns, to use its name")
        stamp = {role: value for role, value in stamp.items() if role not in ("t", "frame")}
    times = table.rows.filter(["t", "frame"]).drop(columns=named)
    if others or (not times.empty and times.nunique().min() > 1):
        raise Refusal("its name gives one time, yet it holds several; drop {time} and {frame} from --name-pattern")
    if several := [role for role in NAMED if role in stamp and role in table.rows and table.rows[role].nunique() > 1]:
        raise Refusal(f"its name gives one {several[0]}, yet it holds several; write * for it in --name-pattern")
    interval = table.interval if "t" not in stamp else None
    units = {role: unit for role, unit in table.units.items() if role != "t" or named or interval}
    return replace(table, rows=table.rows.drop(columns=times.columns).assign(**stamp), units=units, interval=interval)


def _is_film(path: Path) -> bool:
    """Whether a mask's planes are frames. The Cell Tracking Challenge's, if it has several, are depths."""
    if path.suffix.lower() == ".png" or re.fullmatch(r"(mask|man_track|man_seg|t)\d{3,4}", path.stem):
        return False
    with naming(path), opening("an image"):
        return next(tiff_stacks(path)).count > 1


def _visible(folder: Path, glob: str) -> list[Path]:
    """Files in natural order, without hidden ones and Excel's locks."""
    files = filter(Path.is_file, folder.glob(glob))
    paths = [path for path in files if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)]
    return sorted(paths, key=lambda path: natural(path.as_posix()))


def _is_data(path: Path) -> bool:
    aside = path.name in CHALLENGE or re.fullmatch(r"(?i)readme|licen[cs]e|notes|.*_cp_outlines", path.stem)
    return path.suffix.lower() in TABLES | MASKS | UNREAD and not aside


def _compile(pattern: str) -> re.Pattern[str]:
    regex, seen = "", set()
    for i, part in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        field = {"t": "time", "channel": "population"}.get(part, part)
        if i % 2 == 0:
            regex += "[^/]*?".join(map(re.escape, re.split(r"\*+", part)))
        elif field not in FIELDS:
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise Refusal(f"--name-pattern has {{{part}}}; it may hold {known} and *")
        else:
            regex += f"(?P={field})" if field in seen else f"(?P<{field}>{FIELDS[field]})"
            seen.add(field)
    return re.compile(regex, re.IGNORECASE)
