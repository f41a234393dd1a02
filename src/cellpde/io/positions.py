"""Cell positions to wells: the field, its bins, and the cells of each frame."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cellpde.config import Data
from cellpde.io.merging import Film
from cellpde.io.outline.strays import far_rows
from cellpde.io.populations import kinds_of
from cellpde.io.refusal import Refusal, check_frames, check_limit
from cellpde.io.replicates import replicates
from cellpde.io.table import IDENTITIES, NUMBERS, Table, by_replicate, copies_remark
from cellpde.io.times import frame_times
from cellpde.io.tracks import follow, numbered
from cellpde.io.units import per_mm
from cellpde.io.well import BIN, Well, whole_bins

FEWEST_BINS, SMALL_FIELD_BINS = 4, 15  # along the longer side
OVERHANG = 0.001  # of the field: centres found to a fraction of a pixel may lie just outside it
STATED_OVERHANG = 0.005  # the same for a field that the file states, whose origin may be a pixel's centre
APART = 0.6  # if no replicate spans this share of the area that all of them do, they lie apart on the stage
DEPTH = 0.02  # mm of spread in z that is more than a layer of cells
FEWER_BINS = "check --length-unit and --field, or give a larger --bin-size"
# In the file's unit: the lower corner, unless replicates lie apart on the stage; the size; a remark if it was inferred
Field = tuple[np.ndarray | None, np.ndarray, list[str]]


def wells_from_positions(table: Table, options: Data) -> list[Well]:
    scale = per_mm(table.units, options)
    overhang = STATED_OVERHANG if options.field is None and table.extent is not None else OVERHANG
    corner, extent, inferred = _field(table, options.field, scale, overhang)
    size = extent / scale
    shape = _shape(size, options.bin_size and options.bin_size / scale)
    wells: list[Well] = []
    bins = 0
    for name, condition, dose, place, rows in replicates(table):
        _check_time_is_not_z(rows)
        t, frame = frame_times(rows, table.units.get("t"), options)
        check_frames(len(t))
        check_limit(bins := bins + shape[0] * shape[1] * len(t), "bins over all frames", FEWER_BINS)
        rows, frame, cleaned = _one_film(Film(rows, frame, table.headers))
        tracks, parents, followed = follow(rows, frame, table.headers.get("id", ""))
        xy = rows[["x", "y"]].to_numpy()
        origin = _bounds(rows[~far_rows(xy / scale)]).mean(0) - extent / 2 if corner is None else corner
        ends = np.bincount(frame).cumsum()[:-1]
        cells = tuple(np.split(_onto_field(xy - origin, extent, overhang) / scale, ends))
        well = Well.from_cells(name, condition, t, cells, tuple(size.tolist()), shape, tuple((origin / scale).tolist()))
        if tracks is not None:
            well = replace(well, tracks=tuple(np.split(tracks, ends)), parents=parents or None)
        populations, kinds = kinds_of(rows, table)
        if populations:
            well = replace(well, populations=populations, kinds=tuple(np.split(kinds, ends)))
        noticed = (*inferred, *cleaned, *followed, *_depth(rows, scale), *_oddities(cells, size, bool(inferred)))
        wells.append(replace(well, remarks=table.remarks + noticed, dose=dose, place=place))
    return wells


def _one_film(film: Film) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The rows of a single film, each once, in an order that does not depend on the file's; their frames; remarks."""
    merged, remarks = film.check_columns()
    rows = numbered(film.rows, film.frame, merged)
    order = _order(rows, film.frame)
    rows, frame = rows.iloc[order], film.frame[order]
    if (copies := _copies(rows, frame)).any():
        remarks.append(copies_remark(copies))
        rows, frame = rows[~copies], frame[~copies]
    elif not merged and not film.is_mixed:
        remarks += film.restarts()
    for role in rows.columns.intersection(NUMBERS):
        Film(rows, frame, film.headers).check_numbers(role)
    return rows, frame, remarks


def _order(rows: pd.DataFrame, frame: np.ndarray) -> np.ndarray:
    """By frame, then by x and y (as complex numbers sort), then by number or population."""
    numbers = [rows[role].to_numpy() for role in ("track", "id") if role in rows]
    numbers += [rows["population"].cat.codes.to_numpy()] if "population" in rows else []
    order = np.argsort(numbers[0]) if numbers else np.arange(len(rows))
    order = order[np.argsort(frame[order].astype(np.uint16), kind="stable")]
    points = rows["x"].to_numpy() + 1j * rows["y"].to_numpy()
    parts = np.split(order, np.bincount(frame).cumsum()[:-1])
    return np.concatenate([part[np.argsort(points[part], kind="stable")] for part in parts])


def _copies(rows: pd.DataFrame, frame: np.ndarray) -> np.ndarray:
    """Which of the sorted rows have the frame, the position and the numbers of an earlier one."""
    same = (np.diff(rows["x"]) == 0) & (np.diff(rows["y"]) == 0) & (np.diff(frame) == 0)
    copies = np.append(same, False) | np.append(False, same)
    keys = rows[copies].filter(["x", "y", "z", "population", *IDENTITIES])
    copies[copies] = keys.assign(frame=frame[copies]).duplicated()
    return copies


def _check_time_is_not_z(rows: pd.DataFrame) -> None:
    if "z" in rows and rows.filter(["t", "frame"]).nunique().max() == 1 and (depths := rows["z"].nunique()) > 2:
        raise Refusal(
            f"all the cells have one time but {depths} values of Z, so the film's time seems to have been opened as Z; "
            "swap slices and frames (in Fiji, under Image > Properties), and detect the cells again"
        )


def _field(table: Table, given: str | None, scale: float, overhang: float) -> Field:
    """The field that the user gives, the file states or the cells fill. Stray rows may lie outside."""
    if given is not None:
        origin, extent = np.zeros(2), _parse_field(given)
    elif table.extent is not None:
        origin, extent = np.array(table.origin), np.array(table.extent)
    else:
        return _inferred_field(_without_strays(table.rows, scale), scale)

    def overflows(rows: pd.DataFrame) -> bool:
        return bool((np.abs(_bounds(rows) - origin - extent / 2) > extent * (0.5 + overhang)).any())

    if overflows(table.rows) and overflows(_without_strays(table.rows, scale)):
        raise Refusal(
            f"cells lie outside the field of {extent[0]:g}x{extent[1]:g}: {_span(table.rows)}; "
            "correct --field (in the file's unit, from the origin), or leave it out for stage coordinates"
        )
    return origin, extent, []


def _inferred_field(rows: pd.DataFrame, scale: float) -> Field:
    low, high = _bounds(rows)
    if (high == low).any():
        raise Refusal(f"the cells cover no area ({_span(rows)}); check --columns, or give --field WIDTHxHEIGHT")
    places = by_replicate(rows)[["x", "y"]]
    widest = (places.max() - places.min()).max().to_numpy()
    apart = 0 < widest.prod() < APART * (high - low).prod()
    width, height = (extent := widest if apart else high - low) / scale
    remark = (
        f"The field was inferred from the extent of the cells, {width:.3g} x {height:.3g} mm; "
        "give --field if the image is larger."
    )
    return None if apart else low, extent, [remark]


def _without_strays(rows: pd.DataFrame, scale: float) -> pd.DataFrame:
    xy, far = rows[["x", "y"]].to_numpy() / scale, np.zeros(len(rows), bool)
    for own in by_replicate(rows).indices.values():
        far[own] = far_rows(xy[own])
    return rows[~far] if far.any() else rows


def _bounds(rows: pd.DataFrame) -> np.ndarray:
    return np.array([[end(rows[axis].to_numpy()) for axis in "xy"] for end in (np.min, np.max)])


def _span(rows: pd.DataFrame) -> str:
    low, high = _bounds(rows)
    return f"x runs from {low[0]:g} to {high[0]:g} and y from {low[1]:g} to {high[1]:g}"


def _onto_field(xy: np.ndarray, extent: np.ndarray, overhang: float) -> np.ndarray:
    """Positions just outside the field are moved onto its edge. Strays stay outside, for screening to leave out."""
    near = xy.clip(0, extent)
    return np.where(np.abs(xy - near) <= overhang * extent, near, xy)


def _parse_field(text: str) -> np.ndarray:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*[xX×*]\s*(\d*\.?\d+)\s*", text)
    if not match or not (extent := np.array(match.groups(), float)).all():
        raise Refusal(f"cannot read --field {text!r}; write WIDTHxHEIGHT in the file's unit, as in 1410x1050")
    return extent


def _shape(size: np.ndarray, bin_size: float | None) -> tuple[int, int]:
    counts = whole_bins(size, bin_size or BIN)
    if not bin_size and counts.max() < FEWEST_BINS:
        counts = whole_bins(size, size.max() / SMALL_FIELD_BINS)
    check_limit(counts.prod(), "bins a frame", f"the field is {size[0]:g} x {size[1]:g} mm; {FEWER_BINS}")
    if counts.max() < 2:
        raise Refusal("one bin would cover the whole field; give a smaller --bin-size, in the file's unit")
    return int(counts[0]), int(counts[1])


def _depth(rows: pd.DataFrame, scale: float) -> list[str]:
    z = rows["z"].to_numpy() if "z" in rows else np.empty(0)
    z = z[np.isfinite(z)]
    if not len(z) or (spread := np.ptp(np.quantile(z, [0.01, 0.99])) / scale) < DEPTH:
        return []
    return [f"The cells have real depth: Z spreads over {spread * 1e3:.0f} µm, and they are projected onto one plane."]


def _oddities(cells: tuple[np.ndarray, ...], size: np.ndarray, inferred: bool) -> list[str]:
    if all(np.array_equal(cells[0], xy) for xy in cells[1:]):
        return ["The positions are the same in every frame; if they are bins, give --columns density=HEADER."]
    if inferred and np.ptp(np.vstack(cells), axis=0).prod() < size.prod() / 4:
        return [
            "The cells cover only a part of the inferred field; if each replicate has its own place on the stage, "
            "save each as a file of its own and read the folder."
        ]
    return []
