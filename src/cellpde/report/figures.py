"""The figures of a result."""

import warnings
from collections.abc import Callable, Container, Sequence
from itertools import cycle, product
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellpde.analysis.record import UNITS, Findings, Laws, Replicate
from cellpde.binn.record import Ensemble
from cellpde.errors import CellpdeError
from cellpde.report import mixtures
from cellpde.report.canvas import COLOURS, DENSITY, WIDTH, empty, logarithmic, row, styled
from cellpde.report.curves import POOLED, TITLES, band, kinds_of_line
from cellpde.report.groups import Groups
from cellpde.report.hues import hues
from cellpde.report.maps import across, maps
from cellpde.report.names import labels
from cellpde.report.phase import phase
from cellpde.report.roles import present
from cellpde.report.text import left_out

LAWS = [(DENSITY, TITLES[name]) for name in UNITS]

warnings.filterwarnings("ignore", "Glyph .* missing")  # text stays text in SVG, and the viewer has the glyph


def _bands(panels: Sequence[Axes], entry: Laws, colour: Any, shade: float = 0.2) -> None:
    for axes, law in zip(panels, entry.laws.values()):
        band(axes, entry.u, law, colour, shade)


def _finish(panels: Sequence[Axes], entries: Sequence[Laws], colour: str) -> list[Line2D]:
    """Draw the truth, if it is known, and give the key to the kinds of line."""
    for axes, name in zip(panels, UNITS):
        for entry in entries:
            if (truth := entry.laws[name].truth) is not None:
                axes.plot(entry.u, truth, "k:")
        if all(entry.laws[name].bound for entry in entries):
            empty(axes)
    known = [entry.D.upper.max() for entry in entries if not entry.D.bound]
    known += [entry.D.truth.max() for entry in entries if entry.D.truth is not None and known]
    panels[0].set_ylim(0, 1.1 * max(known) if known else None)
    panels[1].axhline(0, color="0.8", lw=0.6, zorder=0)
    return kinds_of_line(colour, any(entry.D.truth is not None for entry in entries))


def _edges(wells: Sequence[Replicate]) -> np.ndarray:
    """About 20 bars, each of the same number of whole counts, so that counts leave no comb in them."""
    top, values = max(well.u_max for well in wells), np.unique(np.nan_to_num(wells[0].maps.data))
    step = np.median(np.diff(values)) if len(values) > 1 else top / 20
    width = step * np.ceil(top / 21 / step)
    return np.arange(-step / 2, top + width, width)


@styled
def overview(result: Findings) -> Figure:
    """Each condition's pooled laws, with its wells behind."""
    if result.pooled[0].populations:
        return mixtures.overview(result)
    groups, rejected = Groups(result), left_out(result)
    figure, (*panels, histogram) = groups.row(*LAWS, (DENSITY, "share of bins"))
    edges = _edges(result.replicates)
    for wells, colour in zip(groups.wells, groups.colours):
        wells = [well for well in wells if well.name not in rejected]
        for well in wells if len(wells) > 1 or groups.by_well else ():
            for axes, law in zip(panels, well.laws.values()):
                if not law.bound:
                    axes.plot(well.u[::8], law.mean[::8], color=colour, lw=0.7, alpha=1 if groups.by_well else 0.4)
        if wells:
            counts = sum(np.histogram(well.maps.data[~np.isnan(well.maps.data)].clip(0), edges)[0] for well in wells)
            histogram.stairs(counts / max(np.sum(counts), 1), edges, color=colour)
    for pooled, colour in zip(result.pooled, [POOLED] if groups.by_well else groups.colours):
        _bands(panels, pooled, colour, min(0.15, 1 / len(result.pooled)))
    key = _finish(panels, result.pooled, POOLED)
    if len(result.replicates) > 1:
        key[0].set_label("pooled, with its band")
    if len(result.replicates) > len(result.pooled) and not groups.by_well:
        key.append(Line2D([], [], color=POOLED, lw=0.7, alpha=0.4, label="each well"))
    groups.key(figure, key)
    return figure


@styled
def displacements(result: Findings) -> Figure:
    """The tracked cells' MSD with Fürth's curve, and the same as a diffusivity."""
    groups = Groups(result, by_population=True)
    figure, panels = groups.row(("lag (h)", "MSD (µm²)"), ("lag (h)", f"MSD / (4 × lag) ({UNITS['D']})"))
    for wells, colour in zip(groups.wells, groups.colours):
        for found in (well.motion for well in wells if well.motion):
            lags, t = found.lags, np.geomspace(found.lags[0], found.lags[-1], 24)
            for axes, measured, fitted in zip(panels, (1e6, 1 / (4 * lags)), (1e6, 1 / (4 * t))):
                bars = measured * (found.msd + np.outer([-1, 1, np.nan], found.msd_error))
                axes.plot(24 * lags, measured * found.msd, "o", 24 * t, fitted * found.curve(t), c=colour, ms=3, lw=0.8)
                axes.plot(24 * lags.repeat(3), bars.T.ravel(), color=colour, lw=0.8)
    for axes, which in ((panels[0], "x"), (panels[0], "y"), (panels[1], "x")):
        logarithmic(axes, which, between=True)
    panels[1].set_ylim(0)
    measured_key = Line2D([], [], color=POOLED, marker="o", ms=3, ls="", label="measured")
    groups.key(figure, [measured_key, Line2D([], [], color=POOLED, lw=0.8, label="Fürth's curve")])
    return figure


@styled
def laws(well: Replicate) -> Figure:
    if well.populations:
        return mixtures.laws(well)
    figure, (*panels, counts) = row(*LAWS, ("time (h)", "cells"))
    _bands(panels, well, COLOURS[0])
    for axes, law, splits in zip(panels, well.laws.values(), well.networks.laws):
        if not law.bound:
            axes.plot(well.u[::8], splits[:, ::8].T, color=COLOURS[2], lw=0.4)
    key = [*_finish(panels, [well], COLOURS[0]), Line2D([], [], color=COLOURS[2], lw=0.4, label="each split")]
    if not (well.D.bound and well.G.bound):
        panels[bool(well.D.bound)].legend(handles=key)
    hours, spread = 24 * well.t, well.networks.counts.std(0)
    counts.plot(hours, well.counts.data, "ko", ms=3, label="data")
    counts.fill_between(
        hours, well.counts.network - spread, well.counts.network + spread, color=COLOURS[2], alpha=0.2, lw=0
    )
    counts.plot(hours, well.counts.network, color=COLOURS[2], lw=0.8, label="density network")
    counts.plot(hours, well.counts.forward, color=COLOURS[0], label="solved with the curves")
    counts.plot(hours, well.counts.symbolic, "--", color=COLOURS[1], label="solved with the closed forms")
    counts.legend()
    return figure


@styled
def density(well: Replicate) -> Figure:
    """The mean profile across the first frame's pattern; and, if that runs along x, the density network's."""
    if well.populations:
        return mixtures.density(well)
    data, shown, (axis, along) = well.maps.data, well.maps.shown, across(well)
    flat = data.shape[1] == 1
    titles = [f"{'data' if flat else 'mean over ' + 'yx'[axis]} and the fit (cells/mm²)"]
    titles += [f"{'data' if flat else 'middle row'} and the density network (cells/mm²)"] * (axis == 0)
    figure, (profile, *sections) = row(*((along, title) for title in titles), width=WIDTH / 2 * len(titles))
    x = well.maps.centres(axis)
    for k, colour in {0: COLOURS[0], len(shown) // 2: COLOURS[2], len(shown) - 1: COLOURS[1]}.items():
        seen = np.ma.masked_invalid(data[..., shown[k]])
        profile.plot(x, seen.mean(1 - axis), "o", ms=3, color=colour, label=f"{24 * well.t[shown[k]]:.3g} h")
        profile.plot(x, np.ma.array(well.maps.fit[..., k], mask=seen.mask).mean(1 - axis), color=colour)
    profile.set_ylim(min(profile.dataLim.y0, 0), 1.15 * profile.get_ylim()[1])
    profile.legend(ncols=3, loc="upper center", borderaxespad=0, handletextpad=0)
    networks = well.networks.section
    fine = well.maps.origin[0] + well.maps.size[0] * (np.arange(networks.shape[1]) + 0.5) / networks.shape[1]
    for section, (end, colour) in product(sections, zip((0, -1), COLOURS)):
        section.plot(x, data[:, data.shape[1] // 2, end], "o", ms=3, color=colour)
        section.fill_between(fine, networks[..., end].min(0), networks[..., end].max(0), color=colour, alpha=0.2, lw=0)
        section.plot(fine, networks[..., end].mean(0), color=colour)
    return figure


@styled
def training(networks: Ensemble, u: np.ndarray, marks: dict[str, np.ndarray], absent: Container[int] = ()) -> Figure:
    """Each split's validation losses, marked at the given epochs, and the first split's laws as they emerge.

    The `absent` populations have no cells in the well.
    """
    history, system = networks.history, networks.architecture.system
    kinds = "DS" if system.is_cell_cycle else "DG"
    second = 2 if np.nanmax(history.validation[..., 2]) > 0 else 1  # the term that trains the laws
    titles = ("density loss (validation)", f"{('PDE', 'likelihood')[second - 1]} loss (validation)")
    along = mixtures.TOTAL if system.populations else DENSITY
    figure, panels = row(*(("epoch", title) for title in titles), *((along, TITLES[kind]) for kind in kinds))
    epochs = np.unique(np.geomspace(1, len(history.validation), 150).round().astype(int))
    for part, axes, losses in zip((0, 1), panels, np.moveaxis(history.validation[..., [0, second]], -1, 0)):
        axes.plot(epochs, losses[epochs - 1], color="0.6", lw=0.6)
        for (label, marked), colour, marker in zip(marks.items(), COLOURS, cycle("os^")):
            kept = losses[marked[part], range(marked.shape[1])]
            axes.plot(marked[part] + 1, kept, marker, color=colour, mfc="none", label=label)
        if np.nanmax(losses) > 20 * np.nanmin(losses) > 0:
            logarithmic(axes, "y")
        if epochs[-1] > 100:
            logarithmic(axes, "x")
    panels[0].legend()
    progress = np.linspace(0, 1, len(history.law_epochs))
    for role, curves in zip(system.roles.values(), history.laws[:, :, 0].swapaxes(0, 1)):
        if role.kind not in kinds or role.of in absent:
            continue
        axes, shades = panels[2 + kinds.index(role.kind)], mpl.colormaps["viridis_r"](progress)
        named = {epoch: f"epoch {epoch + 1}" for epoch in (0, history.law_epochs[-1])}
        if system.populations:  # each in its hue, which deepens as the epochs pass
            shades = to_rgba_array([hues(system.populations)[role.of].ink] * len(progress), 0.15 + 0.85 * progress**2)
            named = {history.law_epochs[-1]: f" {labels(system.populations, 20)[role.of]}"}
        for epoch, curve, shade in zip(history.law_epochs, curves, shades):
            axes.plot(np.linspace(u[0], u[-1], len(curve)), curve, color=shade, lw=0.8, label=named.get(epoch, ""))
    if np.nanmax(history.laws[:, 0, 0]) > 100 * np.nanmin(history.laws[:, 0, 0]) > 0:
        logarithmic(panels[2], "y")
    panels[3].legend()
    return figure


def _training(well: Replicate) -> Figure:
    absent = set(range(len(well.populations))) - present(well).keys()
    return training(well.networks, well.u, {"weights kept": well.networks.kept_epochs}, absent)


def portraits(result: Findings) -> Figure:
    if not result.pooled[0].populations:
        raise CellpdeError("a phase portrait needs two populations, and this result has one")
    return phase(result)


SHARED_FIGURES: dict[str, Callable[[Findings], Figure]] = {"laws": overview, "phase": portraits}
WELL_FIGURES: dict[str, Callable[[Replicate], Figure]] = {
    "laws": laws,
    "maps": maps,
    "density": density,
    "training": _training,
}
