"""A well's density along one axis."""

from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellpde.analysis.record import Maps, Replicate
from cellpde.report.canvas import COLOURS, WIDTH, grid, row, styled
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.roles import present


@styled
def density(well: Replicate) -> Figure:
    """The mean profile across the first frame's pattern; and, if that runs along x, the density network's."""
    if well.populations:
        return _of_populations(well)
    data, shown, axis = well.maps.data, well.maps.shown, _across(well)
    flat = data.shape[1] == 1
    titles = [f"{'data' if flat else 'mean over ' + 'yx'[axis]} and the fit (cells/mm²)"]
    titles += [f"{'data' if flat else 'middle row'} and the density network (cells/mm²)"] * (axis == 0)
    figure, (mean, *sections) = row(*((_along(well, axis), own) for own in titles), width=WIDTH / 2 * len(titles))
    for k, colour in {0: COLOURS[0], len(shown) // 2: COLOURS[2], len(shown) - 1: COLOURS[1]}.items():
        _mean(mean, well.maps, k, axis, "o", colour, f"{24 * well.t[shown[k]]:.3g} h")
    mean.set_ylim(min(mean.dataLim.y0, 0), 1.15 * mean.get_ylim()[1])
    mean.legend(ncols=3, loc="upper center", borderaxespad=0, handletextpad=0)
    networks = well.networks.section
    fine = well.maps.origin[0] + well.maps.size[0] * (np.arange(networks.shape[1]) + 0.5) / networks.shape[1]
    for section, (end, colour) in product(sections, zip((0, -1), COLOURS)):
        section.plot(well.maps.centres(0), data[:, data.shape[1] // 2, end], "o", ms=3, color=colour)
        section.fill_between(fine, networks[..., end].min(0), networks[..., end].max(0), color=colour, alpha=0.2, lw=0)
        section.plot(fine, networks[..., end].mean(0), color=colour)
    return figure


def _of_populations(well: Replicate) -> Figure:
    """Early, midway and late."""
    shown, axis = well.maps.shown, _across(well)
    frames = sorted({0, len(shown) // 2, len(shown) - 1})
    titles = [(_along(well, axis), f"at {24 * well.t[shown[k]]:.3g} h (cells/mm²)") for k in frames]
    figure, panels = row(*titles, width=WIDTH / 3 * len(frames))
    names, colours = labels(well.system.populations, 22), hues(well.system.populations)
    for (axes, frame), k in product(zip(panels, frames), present(well)):
        _mean(axes, well.parts[k].maps, frame, axis, colours[k].marker, colours[k].ink, f" {names[k]}")
    top = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(min(axes.dataLim.y0, 0), top)
    panels[0].legend(handletextpad=0)
    return figure


def profiles(well: Replicate, hours: list[str]) -> Figure:
    """In place of the maps of a well that has one axis. A row for each population."""
    names = [name.replace("\n", " ") + ": " for name in labels(well.system.populations, 12)] or [""]
    kept, x = list(present(well)) or [0], well.maps.centres(0)
    titles = ("data, fit (line) and forecast (dashed), cells/mm²", "data − fit (cells/mm²)")
    figure, panels = grid([(_along(well, 0), names[k] + title) for k in kept for title in titles], 2)
    for own, values, residuals in zip((well.parts[k].maps for k in kept), panels[::2], panels[1::2]):
        curves = (frames[:, 0].T for frames in (own.data[..., own.shown], own.fit, own.forecast))
        for seen, fit, forecast, colour, label in zip(*curves, COLOURS, hours):
            values.plot(x, seen, ".", x, fit, "-", x, forecast, "--", color=colour, lw=1, ms=3)
            residuals.plot(x, seen - fit, color=colour, lw=1, label=label)
    panels[1].legend(ncols=4)
    return figure


def _mean(axes: Axes, maps: Maps, frame: int, axis: int, marker: str, colour: str, label: str) -> None:
    """The data and the fit in one of the shown frames, over the bins that were seen."""
    x, seen = maps.centres(axis), np.ma.masked_invalid(maps.data[..., maps.shown[frame]])
    axes.plot(x, seen.mean(1 - axis), marker, ms=3, color=colour, label=label)
    axes.plot(x, np.ma.array(maps.fit[..., frame], mask=seen.mask).mean(1 - axis), color=colour)


def _across(well: Replicate) -> int:
    """The axis along which the first frame varies most."""
    frames = [np.ma.masked_invalid(part.maps.data[..., 0]) for part in well.parts]
    return int(np.argmax([sum(float(frame.mean(other).var()) for frame in frames) for other in (1, 0)]))


def _along(well: Replicate, axis: int) -> str:
    return f"{'radius' if well.radial else 'xy'[axis]} (mm)"
