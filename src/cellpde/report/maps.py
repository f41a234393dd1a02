"""Density maps over time, as mosaics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cellpde.analysis.record import Replicate
from cellpde.io.well import Well
from cellpde.report.canvas import COLOURS, plain, row, styled

WIDTH, MARGIN, GAP = 11.0, 0.9, 0.06  # inches


class Mosaic:
    """Rows of frames. All are images on one set of axes, which draws far faster than a set for each."""

    def __init__(self, rows: int, columns: int, aspect: float) -> None:
        self.width = (WIDTH - 2 * MARGIN) / max(columns, 6)
        self.height = self.width * float(np.clip(aspect, 0.3, 1.5)) + 0.2
        self.figure = Figure((WIDTH, rows * self.height + 0.1))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(rows * self.height + 0.1, 0))
        self.axes.set_axis_off()

    def add(self, index: int, name: str, frames: np.ndarray, captions: Sequence[str], **colours: Any) -> Any:
        top, image = index * self.height + 0.2, None
        self.axes.text(MARGIN - GAP, top + self.height / 2 - 0.1, name, ha="right", va="center")
        for column, frame in enumerate(np.moveaxis(frames, -1, 0)):
            left = MARGIN + column * self.width
            if not np.isnan(frame).all():
                extent = (left, left + self.width - GAP, top + self.height - 0.2, top)
                image = self.axes.imshow(
                    frame.T, origin="lower", extent=extent, aspect="auto", interpolation="none", **colours
                )
            if captions:
                self.axes.text(left, top - 0.04, captions[column], size=8)
        return image

    def key(self, image: Any, bottom: float, height: float) -> None:
        self.figure.colorbar(
            image, self.figure.add_axes((1 - 0.88 * MARGIN / WIDTH, bottom, 0.008, height)), label="cells/mm²"
        )


@styled
def maps(well: Replicate) -> Figure:
    """Data, fit, forecast and residual."""
    shown, data = well.maps.shown, well.maps.data[..., well.maps.shown]
    hours = [f"{24 * t:.3g} h" for t in well.t[shown]]
    if data.shape[1] == 1:
        return _profiles(well, data[:, 0], hours)
    mosaic, residual = Mosaic(4, len(shown), well.maps.size[1] / well.maps.size[0]), data - well.maps.fit
    for index, (name, frames) in enumerate(
        {"data": data, "fit": well.maps.fit, "forecast": well.maps.forecast}.items()
    ):
        image = mosaic.add(index, name, frames, hours * (index == 0), vmin=0, vmax=np.nanquantile(data, 0.995))
    mosaic.key(image, 0.3, 0.64)
    most = np.nanquantile(np.abs(residual), 0.995)
    mosaic.key(mosaic.add(3, "data − fit", residual, [], cmap="RdBu_r", vmin=-most, vmax=most), 0.03, 0.19)
    return mosaic.figure


def _profiles(well: Replicate, data: np.ndarray, hours: list[str]) -> Figure:
    titles = ("data, fit (line) and forecast (dashed), cells/mm²", "data − fit (cells/mm²)")
    figure, (profiles, residuals) = row(*(("x (mm)", title) for title in titles))
    x = well.maps.origin[0] + well.maps.size[0] * (np.arange(len(data)) + 0.5) / len(data)
    for seen, fit, forecast, colour, label in zip(
        data.T, well.maps.fit[:, 0].T, well.maps.forecast[:, 0].T, COLOURS, hours
    ):
        profiles.plot(x, seen, ".", x, fit, "-", x, forecast, "--", color=colour, lw=1, ms=3)
        residuals.plot(x, seen - fit, color=colour, lw=1, label=label)
    residuals.legend(ncols=4)
    return figure


@styled
def preview(wells: Sequence[Well]) -> Figure:
    """What `inspect` understood: a few frames of the first few wells."""
    wells = wells[:8]
    mosaic = Mosaic(len(wells), 6, wells[0].size[1] / wells[0].size[0])
    top = max(np.nanquantile(well.u, 0.995) for well in wells) or 1
    for index, well in enumerate(wells):
        shown = np.unique(np.linspace(0, len(well.t) - 1, 6).round().astype(int))
        captions = [f"{24 * t:.3g} h, {cells:,.0f} cells" for t, cells in zip(well.t[shown], well.count(well.u)[shown])]
        image = mosaic.add(index, plain(well.name, 10), well.u[..., shown], captions, vmin=0, vmax=top)
    mosaic.key(image, 0.1, 0.75)
    return mosaic.figure
