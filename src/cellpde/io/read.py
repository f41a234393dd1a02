"""Any supported input to wells."""

from collections import Counter
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import Any

import pandas as pd

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.choices import parse_columns
from cellpde.io.conditions import dosed, with_doses
from cellpde.io.files import read_file, read_frame
from cellpde.io.films import with_films
from cellpde.io.folder import by_well, data_files, frames_pattern, join_frames, join_populations, match_files
from cellpde.io.grids import well_from_npz, wells_from_densities
from cellpde.io.images import with_counted_images
from cellpde.io.lineage import with_lineage
from cellpde.io.mixtures import alike, without_ratios
from cellpde.io.place import UNNAMED, Place
from cellpde.io.plate_map import with_plate_map
from cellpde.io.populations import with_populations
from cellpde.io.positions import wells_from_positions
from cellpde.io.refusal import Refusal, listing, naming, too_short
from cellpde.io.screening import screened
from cellpde.io.simulated_files import with_fitting_truth, with_truth
from cellpde.io.table import IDENTITIES, LABELS, LINKS, TREATMENT, Table, natural
from cellpde.io.times import check_timed
from cellpde.io.well import Well


def read_wells(source: str | Path | pd.DataFrame, options: Data) -> list[Well]:
    """The replicates in a file, a folder or a DataFrame, in mm, days and cells/mm², each `screened`.

    They come in natural order of name; a dose series comes by condition first.
    """
    if not isinstance(source, str | Path | pd.DataFrame):
        raise CellpdeError(f"cannot read a {type(source).__name__}; give a path or a pandas DataFrame")
    with naming("the DataFrame" if isinstance(source, pd.DataFrame) else source):
        if isinstance(source, pd.DataFrame):
            wells = _wells(read_frame("data", source, parse_columns(options.columns)), options)
        elif (path := Path(expanduser(source))).is_dir():
            wells = _read_folder(path, options)
        elif path.is_file():
            wells = _read_file({"": path}, {}, options)
        else:
            raise Refusal("there is no such file or folder; check the path")
        if 2 * len(short := [well for well in wells if too_short(well.name, len(well.t))]) >= len(wells):
            raise Refusal(too_short(short[0].name, len(short[0].t)))  # a few among many only fail on their own
        if repeated := _repeated(wells):
            raise Refusal(f"several replicates would be named {listing(repeated)}; rename them, or their files")
        named = bool(parse_columns(options.columns).get("population")) or "{population}" in (options.name_pattern or "")
        wells = [with_fitting_truth(well) for well in alike(wells, named)]
    if options.plate_map:
        wells = with_plate_map(wells, Path(expanduser(options.plate_map)))
    wells = [screened(well, options.outline) for well in wells]
    return with_doses(sorted(without_ratios(wells), key=lambda well: natural(well.name)))


def _wells(table: Table, options: Data) -> list[Well]:
    check_timed(table.rows)
    chosen, rows = parse_columns(options.columns), table.rows
    if "density" in rows:
        return wells_from_densities(with_populations(table, chosen), options)
    if table.interval:
        rows = rows.assign(t=rows["frame"] * table.interval)
    if chosen.get("track") == "":
        rows = rows.drop(columns=[*IDENTITIES, *LINKS], errors="ignore")
    table = with_counted_images(with_films(replace(table, rows=rows), chosen.get("film") == ""), chosen)
    wells = wells_from_positions(with_populations(table, chosen), options)
    return [replace(well, parents=None) for well in wells] if chosen.get("parent") == "" else wells


def _read_file(paths: dict[str, Path], labels: dict[str, str], options: Data) -> list[Well]:
    """The wells in one complete file, or in one for each population, as `by_well` gives them.

    `labels` are what its name says, and fill in what its rows do not.
    """
    path, stem = next(iter(paths.values())), _stem(paths)
    name = "/".join(labels[role] for role in LABELS if role in labels and role not in TREATMENT)
    with naming(path):
        if path.suffix.lower() == ".npz":
            parts = [(stem, [well_from_npz(stem, paths, options)])]
        elif "" not in paths:
            parts = [(stem, _wells(join_populations(stem, paths, options), options))]
        else:
            tables = [with_lineage(table, path.parent, options) for table in read_file(path, options)]
            parts = [(table.name, _wells(table, options)) for table in tables]
    wells = with_truth(_qualified(parts), path)
    if name:
        wells = [replace(well, name=name if len(wells) == 1 else f"{name}/{well.name}") for well in wells]
    treatment: dict[str, Any] = {role: labels[role] for role in TREATMENT if role in labels}
    return [replace(well, **treatment, place=_placed(well, labels, len(wells))) for well in wells]


def _stem(paths: dict[str, Path]) -> str:
    """The name of a file, less that of its population."""
    population, path = next(iter(paths.items()))
    return path.stem.replace(population, "").strip(" _-.") or path.resolve().parent.name if population else path.stem


def _placed(well: Well, labels: dict[str, str], in_file: int) -> Place:
    """A file that its name calls a well holds that well's sites; one that it calls a replicate may hold wells."""
    inner = well.place.well or (well.name if in_file > 1 else "")
    named = Place.of({"site" if inner == UNNAMED else "well": inner} | labels)
    return Place(named.repeat or well.place.repeat, named.well)


def _read_folder(folder: Path, options: Data) -> list[Well]:
    plate_map = Path(expanduser(options.plate_map)).resolve() if options.plate_map else None
    paths = [] if options.name_pattern else data_files(folder, plate_map)
    if not (pattern := options.name_pattern or frames_pattern(paths)):
        return _qualified([(path.stem, _read_file({"": path}, {}, options)) for path in paths])
    files, remarks = match_files(folder, pattern)
    if {"time", "frame"} & next(iter(files.values())).keys():
        wells = _wells(join_frames(folder.resolve().name, files, options), options)
    else:
        parts = [
            (dosed(own.get("condition", ""), own.get("dose", "")) or _stem(paths), _read_file(paths, own, options))
            for own, paths in by_well(files)
        ]
        wells = _qualified(parts)
    return [replace(well, remarks=well.remarks + remarks) for well in wells]


def _qualified(parts: list[tuple[str, list[Well]]]) -> list[Well]:
    """The wells of several files or sheets, named after these too if their own names clash."""
    wells = [well for _, part in parts for well in part]
    if len(parts) == 1 or not _repeated(wells):
        return wells
    return [replace(well, name=f"{prefix}/{well.name}") for prefix, part in parts for well in part]


def _repeated(wells: list[Well]) -> list[str]:
    return [name for name, count in Counter(well.name for well in wells).items() if count > 1]
