"""Density maps over time, as mosaics."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cellpde.analysis.record import Maps, Replicate
from cellpde.io.outline.record import Outline
from cellpde.io.well import Well
from cellpde.report.canvas import PANELS, WIDTH, row, styled
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.profiles import profiles
from cellpde.report.roles import present

MARGIN, GAP, LINE = 0.9, 0.06, 0.2  # inches: beside a mosaic, between frames, and for text
BAR, TICK = 0.09, 0.05  # inches: the width of a key, and the length of its ticks
COLUMNS = 6  # fewer frames than this make the mosaic narrower, and not the frames larger
ASPECTS = (0.3, 1.5)  # a frame's room is no flatter or taller than this
OUTLINE = "#ff7f0e"
PIXELS = 100  # across a frame at least, so that the gap after it is a whole number of them to within 0.5%

Rows = list[tuple[str, np.ndarray]]  # each with its name


class Shades(NamedTuple):
    """Turns values into RGBA bytes. A bin that was not seen is clear, and not the colour of an empty one."""

    colours: Colormap
    low: float
    high: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.colours((values - self.low) / (self.high - self.low), bytes=True)


class Mosaic:
    """Rows of frames. Each row and each key is one image, all on one set of axes, since that draws far faster."""

    def __init__(self, rows: int, columns: int, field: Outline, lines: int = 1) -> None:
        """`lines` of text fit above each row."""
        halves = columns > COLUMNS / 2  # on a narrow screen, between two frames
        columns += columns % 2 * halves
        self.width = (WIDTH - 2 * MARGIN) / max(columns, COLUMNS)
        self.room = (self.width - GAP) * np.array([1, np.clip(field.size[1] / field.size[0], *ASPECTS)])
        self.above = lines * LINE
        size = 2 * MARGIN + columns * self.width, rows * (self.above + self.room[1]) + LINE / 2
        self.figure, [self.axes] = row(("", ""))
        self.figure.set(size_inches=size, gid=f"{PANELS}{1 + halves}")
        self.axes.set(position=(0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
        self.axes.set_axis_off()

    def top(self, index: int) -> float:
        return index * (self.above + self.room[1]) + self.above

    def add(self, index: int, colours: np.ndarray, field: Outline, outline: Outline | None, name: str = "") -> None:
        """A row of frames `[x, y, frame, RGBA]` of the field, to scale. Each that shows anything has the outline."""
        scale = min(self.room / field.size)
        (width, height), frames = scale * np.array(field.size), colours.shape[2]
        colours = colours.repeat(-(-PIXELS // len(colours)), 0)
        pitch = round(len(colours) * self.width / width)  # in pixels, from one frame to the next
        strip = np.pad(colours, [(0, pitch - len(colours)), (0, 0), (0, 0), (0, 0)]).transpose(1, 2, 0, 3)
        bottom = self.top(index) + height
        self._show(strip.reshape(len(strip), -1, 4), MARGIN, bottom, frames * self.width, height)
        self.axes.text(MARGIN - GAP, self.top(index), name, ha="right", va="top")
        lefts = MARGIN + self.width * np.flatnonzero(colours[..., 3].any((0, 1)))
        paths = [np.vstack([path - field.low, [np.nan] * 2]) for path in (outline.paths() if outline else [])]
        if lines := [path * (scale, -scale) + (left, bottom) for left in lefts for path in paths]:
            self.axes.plot(*np.vstack(lines).T, color=OUTLINE, lw=0.8, gid="outline")

    def captions(self, index: int, captions: Sequence[str], field: Outline) -> None:
        """And in the margin a scale bar: the longest round length that fits there, and in a frame."""
        for column, caption in enumerate(captions):
            self.axes.text(MARGIN + column * self.width, self.top(index) - 0.04, caption, size=8)
        scale = min(self.room / field.size)
        most = min((MARGIN - 3 * GAP) / scale, field.size[0])
        decade = 10 ** np.floor(np.log10(most))
        length = decade * max(step for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9))
        right, y = MARGIN - 2 * GAP, self.top(index) + max(scale * field.size[1], 2 * LINE) - 0.02
        self.axes.plot([right - scale * length, right], [y, y], "k", lw=2, solid_capstyle="butt", gid="scale-bar")
        self.axes.text(right, y - 0.05, f"{length:g} mm" if length >= 1 else f"{1e3 * length:g} µm", ha="right", size=8)

    def key(self, shades: Shades, first: int, last: int, label: str = "cells/mm²") -> None:
        """The colours of these rows."""
        left, top, bottom = self.axes.get_xlim()[1] - 0.93 * MARGIN, self.top(first), self.top(last) + self.room[1]
        self._show(shades(np.linspace(shades.low, shades.high, 256)[:, None]), left, bottom, BAR, bottom - top)
        right, ticks = left + BAR, MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(shades.low, shades.high)
        lines = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        for tick in (own for own in ticks if shades.low <= own <= shades.high):
            y = np.interp(tick, (shades.low, shades.high), (bottom, top))
            lines += [(np.nan, np.nan), (right, y), (right + TICK, y)]
            self.axes.text(right + 2 * TICK, y, f"{tick:g}".replace("-", "−"), va="center_baseline")
        self.axes.plot(*np.transpose(lines), "k", lw=0.8)
        self.axes.text(left + 0.8 * MARGIN, (top + bottom) / 2, label, rotation=90, ha="center", va="center")

    def _show(self, image: np.ndarray, left: float, bottom: float, width: float, height: float) -> None:
        extent = (left, left + width, bottom, bottom - height)
        self.axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="none")


@styled
def maps(well: Replicate) -> Figure:
    """Data, fit, forecast and residual."""
    hours = [f"{24 * t:.3g} h" for t in well.t[well.maps.shown]]
    if well.maps.data.shape[1] == 1:
        return profiles(well, hours)
    rows, keys, misses = _in_colours(well) if well.populations else _in_one_colour(well)
    field = Outline.box(well.maps.origin, np.add(well.maps.origin, well.maps.size))
    most = np.nanquantile(np.abs([miss for _, miss in misses]), 0.995) or 1
    signed = Shades(mpl.colormaps["RdBu_r"], -most, most)
    mosaic = Mosaic(len(rows) + len(misses), len(hours), field)
    mosaic.captions(0, hours, field)
    for index, (name, colours) in enumerate(rows + [(name, signed(miss)) for name, miss in misses]):
        mosaic.add(index, colours, field, well.outline, name)
    for key in [*keys, (signed, len(rows), index)]:
        mosaic.key(*key)
    return mosaic.figure


def _layers(maps: Maps) -> dict[str, np.ndarray]:
    """The shown frames, without the bins that were never seen."""
    data = maps.data[..., maps.shown]
    layers = {"data": data, "fit": maps.fit, "forecast": maps.forecast}
    return {name: np.where(np.isnan(data).all(-1, keepdims=True), np.nan, own) for name, own in layers.items()}


def _miss(well: Replicate) -> np.ndarray:
    return well.maps.data[..., well.maps.shown] - well.maps.fit


def _in_one_colour(well: Replicate) -> tuple[Rows, list[tuple], Rows]:
    """The rows of colours, the arguments of their keys, and the rows of residuals."""
    layers = _layers(well.maps)
    shades = Shades(mpl.colormaps["viridis"], 0, np.nanquantile(layers["data"], 0.995) or 1)
    return [(name, shades(own)) for name, own in layers.items()], [(shades, 0, 2)], [("data − fit", _miss(well))]


def _in_colours(well: Replicate) -> tuple[Rows, list[tuple], Rows]:
    """Two populations are laid over each other, as in a microscope. More could not be told apart, so each has rows."""
    kept, parts, names = list(present(well)), well.parts, labels(well.system.populations, 11)
    layers, shades = [_layers(part.maps) for part in parts], []
    for own, hue in zip(layers, hues(well.system.populations)):
        top = np.nanquantile(own["data"], 0.995) or np.nanmax(own["data"]) or 1
        shades.append(Shades(LinearSegmentedColormap.from_list("", ["k", hue.light]), 0, top))

    def light(layer: str, mixed: list[int]) -> np.ndarray:
        return np.sum([shades[k](layers[k][layer]) for k in mixed], 0).clip(0, 255).astype(np.uint8)

    if overlaid := len(kept) <= 2:
        rows = [(layer, light(layer, kept)) for layer in layers[0]]
        misses = [(f"data − fit\n{names[k]}", _miss(parts[k])) for k in kept]
    else:
        rows = [(f"{layer}\n{names[k]}", light(layer, [k])) for k in kept for layer in ("data", "fit")]
        misses = [("data − fit\nall cells", _miss(well))]
    keys = [
        (shades[k], index, index, f"population {k + 1}" if "\n" in names[k] else names[k])
        for k, index in zip(kept, count(0, 1 if overlaid else 2))
    ]
    return rows, keys, misses


@styled
def preview(wells: Sequence[Well]) -> Figure:
    """What `inspect` understood: a few frames of the first few wells, with a row for each population."""
    wells = wells[: 8 // len(wells[0].parts)]
    names = labels([f"{well.name}  {well.condition}" for well in wells], 40)
    names = [f"{name.rstrip()}  {own}" for name in names for own in labels(wells[0].populations, 20) or [""]]
    wells = [part for well in wells for part in well.parts]
    mosaic = Mosaic(len(wells), COLUMNS, wells[0].field, lines=2)
    shades = Shades(mpl.colormaps["viridis"], 0, max(np.nanquantile(well.u, 0.995) for well in wells) or 1)
    for index, (well, name) in enumerate(zip(wells, names)):
        shown = np.unique(np.linspace(0, len(well.t) - 1, COLUMNS).round().astype(int))
        counts = zip(well.t[shown], well.count(well.u)[shown])
        mosaic.axes.text(MARGIN, mosaic.top(index) - LINE, name.replace("\n", " "), weight="bold")
        mosaic.captions(index, [f"{24 * t:.3g} h, {cells:,.0f} cells" for t, cells in counts], well.field)
        mosaic.add(index, shades(well.u[..., shown]), well.field, well.outline)
    mosaic.key(shades, 0, min(len(wells) - 1, 2))
    return mosaic.figure
