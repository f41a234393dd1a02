"""Density maps over time, as mosaics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.figure import Figure

from cellpde.analysis.record import Replicate
from cellpde.io.outline.record import Outline
from cellpde.io.well import Well
from cellpde.report.canvas import COLOURS, PANELS, WIDTH, grid, styled
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.roles import present

MARGIN, GAP, LINE = 0.9, 0.06, 0.2  # inches: beside a mosaic, between frames, and for text
COLUMNS = 6  # fewer frames than this make the mosaic narrower, and not the frames larger
ASPECTS = (0.3, 1.5)  # a frame's room is no flatter or taller than this
OUTLINE = "#ff7f0e"


class Mosaic:
    """Rows of frames. All are images on one set of axes, which draws far faster than a set for each."""

    def __init__(self, rows: int, columns: int, aspect: float, lines: int = 1) -> None:
        """`lines` of text fit above each row."""
        halves = columns > COLUMNS / 2  # on a narrow screen, between two frames
        columns += columns % 2 * halves
        self.width = (WIDTH - 2 * MARGIN) / max(columns, COLUMNS)
        self.room = (self.width - GAP) * np.array([1, np.clip(aspect, *ASPECTS)])
        self.above = lines * LINE
        size = 2 * MARGIN + columns * self.width, rows * (self.above + self.room[1]) + LINE / 2
        self.figure = Figure(size)
        self.figure.set_gid(f"{PANELS}{1 + halves}")
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
        self.axes.set_axis_off()

    def top(self, index: int) -> float:
        return index * (self.above + self.room[1]) + self.above

    def add(self, index: int, frames: np.ndarray, field: Outline, outline: Outline | None, **colours: Any) -> Any:
        """A row of frames `[x, y, frame]` or `[x, y, RGB, frame]` of the field, to scale, each with the outline."""
        scale, image, lines = min(self.room / field.size), None, []
        (width, height), paths = scale * np.array(field.size), outline.paths() if outline else []
        for column, frame in enumerate(np.moveaxis(frames, -1, 0)):
            left, bottom = MARGIN + column * self.width, self.top(index) + height
            if not np.isnan(frame).all():
                if frame.ndim == 3:  # a bin that was not seen is clear, and not as black as an empty one
                    frame = np.dstack([np.nan_to_num(frame), ~np.isnan(frame).any(-1)])
                extent = (left, left + width, bottom, bottom - height)
                image = self.axes.imshow(
                    frame.swapaxes(0, 1), origin="lower", extent=extent, aspect="auto", interpolation="none", **colours
                )
                for path in paths:
                    lines += [(path - field.low) * (scale, -scale) + (left, bottom), [[np.nan, np.nan]]]
        if lines:
            self.axes.plot(*np.vstack(lines).T, color=OUTLINE, lw=0.8, gid="outline")
        return image

    def name(self, index: int, name: str) -> None:
        self.axes.text(MARGIN - GAP, self.top(index), name, ha="right", va="top")

    def captions(self, index: int, captions: Sequence[str]) -> None:
        for column, caption in enumerate(captions):
            self.axes.text(MARGIN + column * self.width, self.top(index) - 0.04, caption, size=8)

    def scale_bar(self, index: int, field: Outline) -> None:
        """In the margin: the longest round length that fits there, and in a frame."""
        scale = min(self.room / field.size)
        most = min((MARGIN - 3 * GAP) / scale, field.size[0])
        decade = 10 ** np.floor(np.log10(most))
        length = decade * max(step for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9))
        right, y = MARGIN - 2 * GAP, self.top(index) + max(scale * field.size[1], 2 * LINE) - 0.02
        self.axes.plot([right - scale * length, right], [y, y], "k", lw=2, solid_capstyle="butt", gid="scale-bar")
        self.axes.text(right, y - 0.05, f"{length:g} mm" if length >= 1 else f"{1e3 * length:g} µm", ha="right", size=8)

    def key(self, image: Any, first: int, last: int, label: str = "cells/mm²") -> None:
        """The colours of these rows."""
        width, height = self.figure.get_size_inches()
        top, bottom = self.top(first), self.top(last) + self.room[1]
        place = (1 - 0.93 * MARGIN / width, 1 - bottom / height, 0.09 / width, (bottom - top) / height)
        self.figure.colorbar(image, self.figure.add_axes(place), label=label).ax.locator_params(nbins=4)


@styled
def maps(well: Replicate) -> Figure:
    """Data, fit, forecast and residual."""
    shown, data = well.maps.shown, well.maps.data[..., well.maps.shown]
    hours = [f"{24 * t:.3g} h" for t in well.t[shown]]
    if data.shape[1] == 1:
        return _profiles(well, hours)
    field = Outline.box(well.maps.origin, np.add(well.maps.origin, well.maps.size))
    if well.populations:
        return _in_colours(well, field, hours)
    mosaic, residual = Mosaic(4, len(shown), field.size[1] / field.size[0]), data - well.maps.fit
    mosaic.captions(0, hours)
    mosaic.scale_bar(0, field)
    unseen, top = np.isnan(data).all(-1, keepdims=True), np.nanquantile(data, 0.995)
    for index, frames in enumerate((data, well.maps.fit, well.maps.forecast)):
        image = mosaic.add(index, np.where(unseen, np.nan, frames), field, well.outline, vmin=0, vmax=top)
    mosaic.key(image, 0, 2)
    most = np.nanquantile(np.abs(residual), 0.995)
    mosaic.key(mosaic.add(3, residual, field, well.outline, cmap="RdBu_r", vmin=-most, vmax=most), 3, 3)
    for index, name in enumerate(("data", "fit", "forecast", "data − fit")):
        mosaic.name(index, name)
    return mosaic.figure


def _in_colours(well: Replicate, field: Outline, hours: list[str]) -> Figure:
    """Two populations are laid over each other, as in a microscope. More could not be told apart, so each has rows."""
    kept, shown, parts = list(present(well)), well.maps.shown, well.parts
    names, colours = labels(well.system.populations, 11), hues(well.system.populations)
    unseen = np.isnan(well.maps.data[..., shown]).all(-1, keepdims=True)
    layers = {
        "data": [part.maps.data[..., shown] for part in parts],
        "fit": [part.maps.fit for part in parts],
        "forecast": [part.maps.forecast for part in parts],
    }
    tops = [np.nanquantile(data, 0.995) or np.nanmax(data) or 1 for data in layers["data"]]
    if len(kept) <= 2:
        rows, keys = [(name, name, kept) for name in layers], range(len(kept))
        misses = {f"data − fit\n{names[k]}": layers["data"][k] - layers["fit"][k] for k in kept}
    else:
        rows = [(f"{name}\n{names[k]}", name, [k]) for k in kept for name in ("data", "fit")]
        keys, misses = range(0, len(rows), 2), {"data − fit\nall cells": well.maps.data[..., shown] - well.maps.fit}
    mosaic = Mosaic(len(rows) + len(misses), len(shown), field.size[1] / field.size[0])
    mosaic.captions(0, hours)
    mosaic.scale_bar(0, field)
    for index, (title, name, mixed) in enumerate(rows):
        levels = [np.where(unseen, np.nan, layers[name][k] / tops[k]).clip(0, 1)[:, :, None] for k in mixed]
        light = np.sum([own * np.array(to_rgb(colours[k].light))[:, None] for k, own in zip(mixed, levels)], 0)
        mosaic.add(index, light.clip(0, 1), field, well.outline)
        mosaic.name(index, title)
    for index, k in zip(keys, kept):
        scale = ScalarMappable(Normalize(0, tops[k]), LinearSegmentedColormap.from_list("", ["k", colours[k].light]))
        mosaic.key(scale, index, index, names[k] if "\n" not in names[k] else f"population {k + 1}")
    most = np.nanquantile(np.abs(list(misses.values())), 0.995)
    for index, (title, miss) in enumerate(misses.items(), len(rows)):
        image = mosaic.add(index, miss, field, well.outline, cmap="RdBu_r", vmin=-most, vmax=most)
        mosaic.name(index, title)
    mosaic.key(image, len(rows), index)
    return mosaic.figure


def _profiles(well: Replicate, hours: list[str]) -> Figure:
    """A row for each population."""
    names = [name.replace("\n", " ") + ": " for name in labels(well.system.populations, 12)] or [""]
    kept, along = list(present(well)) or [0], f"{'radius' if well.radial else 'x'} (mm)"
    titles = ("data, fit (line) and forecast (dashed), cells/mm²", "data − fit (cells/mm²)")
    figure, panels = grid([(along, names[k] + title) for k in kept for title in titles], 2)
    x = well.maps.centres(0)
    for own, profiles, residuals in zip((well.parts[k].maps for k in kept), panels[::2], panels[1::2]):
        curves = (frames[:, 0].T for frames in (own.data[..., own.shown], own.fit, own.forecast))
        for seen, fit, forecast, colour, label in zip(*curves, COLOURS, hours):
            profiles.plot(x, seen, ".", x, fit, "-", x, forecast, "--", color=colour, lw=1, ms=3)
            residuals.plot(x, seen - fit, color=colour, lw=1, label=label)
    panels[1].legend(ncols=4)
    return figure


def across(well: Replicate) -> tuple[int, str]:
    """The axis along which the first frame varies most, with its label."""
    frames = [np.ma.masked_invalid(part.maps.data[..., 0]) for part in well.parts]
    axis = int(np.argmax([sum(float(frame.mean(other).var()) for frame in frames) for other in (1, 0)]))
    return axis, f"{'radius' if well.radial else 'xy'[axis]} (mm)"


@styled
def preview(wells: Sequence[Well]) -> Figure:
    """What `inspect` understood: a few frames of the first few wells, with a row for each population."""
    wells = wells[: 8 // len(wells[0].parts)]
    names = labels([f"{well.name}  {well.condition}" for well in wells], 40)
    names = [f"{name.rstrip()}  {own}" for name in names for own in labels(wells[0].populations, 20) or [""]]
    wells = [part for well in wells for part in well.parts]
    mosaic = Mosaic(len(wells), COLUMNS, wells[0].size[1] / wells[0].size[0], lines=2)
    top = max(np.nanquantile(well.u, 0.995) for well in wells) or 1
    for index, (well, name) in enumerate(zip(wells, names)):
        shown = np.unique(np.linspace(0, len(well.t) - 1, COLUMNS).round().astype(int))
        counts = zip(well.t[shown], well.count(well.u)[shown])
        mosaic.axes.text(MARGIN, mosaic.top(index) - LINE, name.replace("\n", " "), weight="bold")
        mosaic.captions(index, [f"{24 * t:.3g} h, {cells:,.0f} cells" for t, cells in counts])
        mosaic.scale_bar(index, well.field)
        image = mosaic.add(index, well.u[..., shown], well.field, well.outline, vmin=0, vmax=top)
    mosaic.key(image, 0, min(len(wells) - 1, 2))
    return mosaic.figure
