"""Cell positions to wells: the field, its bins, and the cells of each frame."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cellpde.config import Data
from cellpde.io.refusal import Refusal, check_frames, check_limit
from cellpde.io.replicates import replicates
from cellpde.io.table import Table
from cellpde.io.times import frame_times
from cellpde.io.units import per_mm
from cellpde.io.well import Well

BIN = 0.1  # mm
FEWEST_BINS, SMALL_FIELD_BINS = 4, 15  # along the longer side
OVERHANG = 0.001  # of the field: centres found to a fraction of a pixel may lie just outside it
DEPTH = 0.02  # mm of spread in z that is more than a layer of cells
FEWER_BINS = "check --length-unit and --field, or give a larger --bin-size"


def wells_from_positions(table: Table, options: Data) -> list[Well]:
    scale = per_mm(table.units, options)
    origin, extent, inferred = _field(table, options, scale)
    size = extent / scale
    shape = _shape(size, options.bin_size and options.bin_size / scale)
    wells: list[Well] = []
    bins = 0
    for name, condition, rows in replicates(table):
        t, frame = frame_times(rows, table.units.get("t"), options)
        check_frames(len(t))
        check_limit(bins := bins + shape[0] * shape[1] * len(t), "bins over all frames", FEWER_BINS)
        cells = _by_frame(np.clip(rows[["x", "y"]].to_numpy() - origin, 0, extent) / scale, frame)
        well = Well.from_cells(name, condition, t, cells, _pair(size), shape, _pair(origin / scale))
        noticed = (*table.remarks, *inferred, *_depth(rows, scale), *_oddities(cells, size, bool(inferred)))
        wells.append(replace(well, remarks=noticed))
    return wells


def _field(table: Table, options: Data, scale: float) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The lower corner and the size of the field in the file's unit, and a remark if they were inferred."""
    low, high = (np.array([end(table.rows[axis].to_numpy()) for axis in "xy"]) for end in (np.min, np.max))
    span = f"x runs from {low[0]:g} to {high[0]:g} and y from {low[1]:g} to {high[1]:g}"
    if options.field is None and table.field is None:
        if (high == low).any():
            raise Refusal(f"the cells cover no area ({span}); check --columns, or give --field WIDTHxHEIGHT")
        width, height = (high - low) / scale
        remark = (
            f"The field was inferred from the extent of the cells, {width:.3g} x {height:.3g} mm; "
            "give --field if the image is larger."
        )
        return low, high - low, [remark]
    extent = np.array(table.field) if options.field is None else _parse_field(options.field)
    slack = extent * OVERHANG * (5 if options.field is None else 1)
    if (low < -slack).any() or (high > extent + slack).any():
        raise Refusal(
            f"cells lie outside the field of {extent[0]:g}x{extent[1]:g}: {span}; "
            "correct --field (in the file's unit, from the origin), or leave it out for stage coordinates"
        )
    return np.zeros(2), extent, []


def _parse_field(text: str) -> np.ndarray:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*[xX×*]\s*(\d*\.?\d+)\s*", text)
    if not match or not (extent := np.array(match.groups(), float)).all():
        raise Refusal(f"cannot read --field {text!r}; write WIDTHxHEIGHT in the file's unit, as in 1410x1050")
    return extent


def _shape(size: np.ndarray, bin_size: float | None) -> tuple[int, int]:
    """The fewest whole bins that are no larger than asked."""

    def fill(width: float) -> np.ndarray:
        return np.ceil(size / width * (1 - 1e-9))

    counts = fill(bin_size or BIN)
    if not bin_size and counts.max() < FEWEST_BINS:
        counts = fill(size.max() / SMALL_FIELD_BINS)
    check_limit(counts.prod(), "bins a frame", f"the field is {size[0]:g} x {size[1]:g} mm; {FEWER_BINS}")
    if counts.max() < 2:
        raise Refusal("one bin would cover the whole field; give a smaller --bin-size, in the file's unit")
    return int(counts[0]), int(counts[1])


def _by_frame(xy: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, ...]:
    """The cells of each frame, sorted by x and then y (as complex numbers sort), so that row order is lost."""
    points = np.ascontiguousarray(xy).view(complex)[np.argsort(frame.astype(np.uint16), kind="stable"), 0]
    return tuple(
        np.sort(part).view(float).reshape(-1, 2) for part in np.split(points, np.bincount(frame).cumsum()[:-1])
    )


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


def _pair(values: np.ndarray) -> tuple[float, float]:
    return float(values[0]), float(values[1])
