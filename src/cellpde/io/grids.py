"""Densities on a grid to wells, from a long table or an .npz."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.config import Data
from cellpde.io.choices import parse_columns, splitting
from cellpde.io.files import check_unnamed, check_unpacked_size
from cellpde.io.labels import as_names
from cellpde.io.populations import check_few, kinds_of, spellings
from cellpde.io.refusal import Refusal, check_frames, check_limit, listing, naming, opening, too_short
from cellpde.io.replicates import replicates
from cellpde.io.table import IGNORED, UNUSED, Table, copies_remark, headed
from cellpde.io.times import frame_times
from cellpde.io.units import PER_MM, per_mm
from cellpde.io.well import Well

NPZ_LAYOUT = (
    "an .npz holds x (or radius), t and u[x, t], or x, y, t and u[x, y, t]; "
    "beside names in population, u has one more axis, its first"
)
COARSER = "save the densities on a coarser grid"
NOT_A_GRID = "if the rows are cells and not bins, give --columns density="


def wells_from_densities(table: Table, options: Data) -> list[Well]:
    scale = per_mm(table.units, options)
    density_scale = PER_MM.get(table.units.get("density", ""), scale)
    wells = []
    for name, condition, dose, place, rows in replicates(table):
        copies = rows.duplicated().to_numpy()
        remarks = table.remarks + (copies_remark(copies),) * bool(copies.any())
        rows = _all_populations(rows[~copies], table.headers.get("population", "").strip())
        t, frame = frame_times(rows, table.units.get("t"), options)
        axes = [_Axis(role, rows[role].to_numpy(), scale) for role in _extended(rows)]
        populations, kinds = kinds_of(rows, table)
        places = [kinds, *(axis.index for axis in axes), frame]
        layers = _blank(len(populations) or 1, axes, len(t))
        _check_once_each(rows, np.ravel_multi_index(places, layers.shape))
        layers[tuple(places)] = rows["density"].to_numpy() * density_scale**2
        layers[np.bincount(kinds, minlength=len(layers)) == 0] = 0  # a population that the well does not hold
        well = _well(name, t, populations, layers, axes, options)
        well = replace(well, condition=condition, dose=dose, place=place, remarks=remarks + well.remarks)
        wells.append(_radial(well) if table.radial else well)
    return wells


def _all_populations(rows: pd.DataFrame, header: str) -> pd.DataFrame:
    """The sum of the populations' densities, if the user merges them; not observed where one of them is not."""
    if IGNORED + header not in rows:
        return rows
    place = list(rows.filter(["x", "y", "t", "frame"]))
    if rows.duplicated([*place, IGNORED + header]).any():
        return rows
    densities = rows.groupby(place)["density"]
    whole = densities.transform("count") == rows[IGNORED + header].nunique()
    return rows.assign(density=densities.transform("sum").where(whole).to_numpy()).drop_duplicates(place)


def _check_once_each(rows: pd.DataFrame, place: np.ndarray) -> None:
    if not (repeated := pd.Index(place).duplicated()).any():
        return
    few = {header: column for header, column in headed(rows, UNUSED).items() if column.nunique() < len(rows) / 4}
    labels = (header for header in few if not pd.MultiIndex.from_arrays([place, few[header]]).has_duplicates)
    raise Refusal(
        f"line {rows.index[repeated][0]} gives a second density for one place and time; "
        f"tell replicates apart with {splitting(next(labels, 'HEADER'), rows)}; {NOT_A_GRID}"
    )


def _radial(well: Well) -> Well:
    """The profile as one of rings. A bin that straddles the centre is no ring of the same width, and is left out."""
    (inner, _), (step, _), remarks = well.origin, well.spacing, (*well.remarks, "The profile is radial.")
    if inner < -0.55 * step:
        raise Refusal("a radius is negative; if these are positions along a line, head their column x")
    if inner > -0.05 * step:
        return replace(well, origin=(max(inner, 0.0), 0.0), remarks=remarks, radial=True)
    size, origin = (float(well.size[0] - step), 1.0), (float(inner + step), 0.0)
    remarks += ("Left out the value at the very centre; the rings start half a step from it.",)
    layers = None if well.layers is None else well.layers[:, 1:]
    return replace(well, u=well.u[1:], layers=layers, size=size, origin=origin, remarks=remarks, radial=True)


def well_from_npz(name: str, paths: dict[str, Path], options: Data) -> Well:
    """From one file, whose key is empty, or from one for each population."""
    check_unnamed("an .npz", chosen := parse_columns(options.columns))
    arrays, radial = _load_each(paths)
    values, roles = arrays.pop("u"), [role for role in ("population", *"xyt") if role in arrays]
    if values.shape != (expected := tuple(arrays[role].size for role in roles)):
        raise Refusal(f"u has the shape {values.shape}, but {', '.join(roles)} call for {expected}; {NPZ_LAYOUT}")
    populations = tuple(as_names(pd.Series(arrays.pop("population", np.empty(0)).ravel())))
    if "" in populations or len(set(spellings(populations).values())) < len(populations):
        raise Refusal(f"the populations are named {listing(populations)}; give each a name of its own")
    if populations and chosen.get("population") == "":
        populations, values = (), values.sum(0)
    check_few(populations)
    for role in arrays:
        if not np.isfinite(arrays[role]).all() or not values.size:
            raise Refusal(f"{role} is empty or has values that are not finite; {NPZ_LAYOUT}")
    scale = per_mm({}, options)
    t, frame = frame_times(pd.DataFrame({"t": arrays["t"].ravel()}), None, options)
    roles = [*_extended(arrays), "t"]
    axes = [_Axis(role, arrays[role].ravel(), scale) for role in roles[:-1]]
    places = [*(axis.index for axis in axes), frame]
    for role, index in zip(roles, places):
        if len(np.unique(index)) < len(index):
            raise Refusal(f"{role} repeats a value; give each one once")
    layers = _blank(len(populations) or 1, axes, len(t))
    layers[np.ix_(np.arange(len(layers)), *places)] = values.reshape([-1, *map(len, places)]) * scale**2
    well = _well(name, t, populations, layers, axes, options)
    well = replace(well, remarks=("Read as a grid of densities.", *well.remarks))
    return _radial(well) if radial else well


def _extended(grid: pd.DataFrame | dict[str, np.ndarray]) -> str:
    """The axes of space: a profile has no y, or only one value of it."""
    return "xy" if "y" in grid and np.ptp(np.asarray(grid["y"])) > 0 else "x"


class _Axis:
    """Equal bins around the given centres, in mm. A few centres may be absent, and all may be rounded."""

    def __init__(self, role: str, positions: np.ndarray, scale: float) -> None:
        centres, place = np.unique(positions, return_inverse=True)
        gaps = np.diff(centres)
        if not len(gaps):
            raise Refusal(f"{role} has a single value; a grid needs several, so check --columns {role}=HEADER")
        steps = np.append(0, np.round(gaps / np.quantile(gaps, 0.5, method="lower")).cumsum())
        spacing = np.ptp(centres) / steps[-1]
        if np.abs(centres - centres[0] - steps * spacing).max() > 0.05 * spacing or steps[-1] >= 1.4 * len(steps):
            raise Refusal(
                f"the positions in {role} are unevenly spaced, from {gaps.min():g} to {gaps.max():g} apart; "
                f"put the densities on an even grid; {NOT_A_GRID}"
            )
        self.index, self.bins = steps.astype(int)[place], int(steps[-1]) + 1
        self.size, self.start = float(self.bins * spacing / scale), float((centres[0] - spacing / 2) / scale)


def _blank(layers: int, axes: list[_Axis], frames: int) -> np.ndarray:
    check_frames(frames)
    shape = [axis.bins for axis in axes]
    check_limit(np.prod(shape, dtype=float), "bins a frame", COARSER)
    check_limit(np.prod(shape, dtype=float) * frames, "bins over all frames", COARSER)
    return np.full((layers, *shape, frames), np.nan)


def _well(
    name: str, t: np.ndarray, populations: tuple[str, ...], layers: np.ndarray, axes: list[_Axis], options: Data
) -> Well:
    layers = layers.reshape(*layers.shape[:2], -1, len(t))
    u = layers.sum(0)
    seen = ~np.isnan(u).all((0, 1))
    remarks = []
    if partial := np.count_nonzero(np.isnan(u) & ~np.isnan(layers).all(0)):
        remarks.append(f"Left out {partial} places and times that lack the density of a population; write 0 for none.")
    if not seen.any():
        lacking = f"no place and time of {name!r} has a density for each of {listing(populations)}; check these names"
        raise Refusal(lacking if partial else too_short(name, 0))
    lowest, highest = np.nanmin(layers), np.nanmax(u)
    if not 0 < highest < np.inf or lowest < -highest / 2:
        raise Refusal(
            f"the densities of {name!r} run from {lowest:g} to {highest:g} cells/mm²; they must be finite and, "
            "noise aside, positive; write NaN or nothing where a bin was not observed"
        )
    if options.bin_size or options.field:
        remarks.append("A grid keeps its own bins, so --bin-size and --field were not used.")
    (width, left), (height, bottom), *_ = [*((axis.size, axis.start) for axis in axes), (1.0, 0.0)]
    well = Well(name, "", t[seen], u[..., seen], (width, height), (left, bottom), remarks=tuple(remarks))
    return replace(well, populations=populations, layers=layers[..., seen]) if populations else well


def _load_each(paths: dict[str, Path]) -> tuple[dict[str, np.ndarray], bool]:
    """As `_load`, with the populations of several files stacked."""
    loaded = []
    for path in paths.values():
        with naming(path):
            loaded.append(_load(path))
    first, radial = loaded[0]
    if "" in paths:
        return first, radial
    for arrays, own in loaded:
        same = all(np.array_equal(arrays.get(role, ()), first.get(role, ())) for role in "xyt")
        if not same or own != radial or arrays["u"].shape != first["u"].shape or "population" in arrays:
            raise Refusal(f"{listing(path.name for path in paths.values())} must each hold one population, on one grid")
    return first | {"population": np.array(list(paths)), "u": np.stack([arrays["u"] for arrays, _ in loaded])}, radial


def _load(path: Path) -> tuple[dict[str, np.ndarray], bool]:
    """The arrays by role, and whether x is a radius."""
    with opening("an .npz of plain numbers; pickled objects are never opened"):
        check_unpacked_size(path)
        with np.load(path, allow_pickle=False) as file:
            keys = {key.lower(): key for key in file}
            if radial := not {"x", "y"} & set(keys) and bool({"radius", "r"} & set(keys)):
                keys["x"] = keys.get("radius") or keys["r"]
            if not {"x", "t", "u"} <= set(keys):
                raise Refusal(f"it holds {listing(file) or 'nothing'}; {NPZ_LAYOUT}")
            arrays = {role: file[keys[role]] for role in "xytu" if role in keys}
            named = keys.get("population") or keys.get("populations")
            names = {"population": file[named].astype(str)} if named and arrays["u"].ndim == len(arrays) else {}
        check_limit(arrays["u"].size, "bins over all frames", COARSER)
        for role, array in arrays.items():
            if array.dtype.kind not in "iuf":
                raise Refusal(f"{role} holds {array.dtype}; save it as real numbers")
    return {role: array.astype(float) for role, array in arrays.items()} | names, radial
