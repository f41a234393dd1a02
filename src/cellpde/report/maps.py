"""Density maps over time, as mosaics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cellpde.analysis.record import Replicate
from cellpde.io.outline.record import Outline
from cellpde.io.well import Well
from cellpde.report.canvas import COLOURS, PANELS, WIDTH, row, styled
from cellpde.report.names import labels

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
        """A row of frames `[x, y, frame]` that fill the field, to scale, each with the outline."""
        scale, image, lines = min(self.room / field.size), None, []
        (width, height), paths = scale * np.array(field.size), outline.paths() if outline else []
        for column, frame in enumerate(np.moveaxis(frames, -1, 0)):
            left, bottom = MARGIN + column * self.width, self.top(index) + height
            if not np.isnan(frame).all():
                extent = (left, left + width, bottom, bottom - height)
                image = self.axes.imshow(
                    frame.T, origin="lower", extent=extent, aspect="auto", interpolation="none", **colours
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

    def key(self, image: Any, first: int, last: int) -> None:
        """The colours of these rows."""
        width, height = self.figure.get_size_inches()
        top, bottom = self.top(first), self.top(last) + self.room[1]
        place = (1 - 0.93 * MARGIN / width, 1 - bottom / height, 0.09 / width, (bottom - top) / height)
        self.figure.colorbar(image, self.figure.add_axes(place), label="cells/mm²").ax.locator_params(nbins=4)


@styled
def maps(well: Replicate) -> Figure:
    """Data, fit, forecast and residual."""
    shown, data = well.maps.shown, well.maps.data[..., well.maps.shown]
    hours = [f"{24 * t:.3g} h" for t in well.t[shown]]
    if data.shape[1] == 1:
        return _profiles(well, data[:, 0], hours)
    field = Outline.box(well.maps.origin, np.add(well.maps.origin, well.maps.size))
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


def _profiles(well: Replicate, data: np.ndarray, hours: list[str]) -> Figure:
    titles = ("data, fit (line) and forecast (dashed), cells/mm²", "data − fit (cells/mm²)")
    figure, (profiles, residuals) = row(*((f"{'radius' if well.radial else 'x'} (mm)", title) for title in titles))
    x = well.maps.centres(0)
    for seen, fit, forecast, colour, label in zip(
        data.T, well.maps.fit[:, 0].T, well.maps.forecast[:, 0].T, COLOURS, hours
    ):
        profiles.plot(x, seen, ".", x, fit, "-", x, forecast, "--", color=colour, lw=1, ms=3)
        residuals.plot(x, seen - fit, color=colour, lw=1, label=label)
    residuals.legend(ncols=4)
    return figure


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
