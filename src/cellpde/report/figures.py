"""The figures of a result."""

import warnings
from collections.abc import Callable, Sequence
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellpde.analysis.record import UNITS, Findings, Laws, Replicate
from cellpde.binn.record import Ensemble
from cellpde.report.canvas import COLOURS, DENSITY, logarithmic, plain, row, styled
from cellpde.report.maps import maps
from cellpde.symbolic.expressions import evaluate

LAWS = [(DENSITY, f"diffusivity D ({UNITS['D']})"), (DENSITY, f"growth rate G ({UNITS['G']})")]

warnings.filterwarnings("ignore", "Glyph .* missing")  # text stays text in SVG, and the viewer has the glyph


def _bands(panels: Sequence[Axes], entry: Laws, colour: str, label: str) -> None:
    """A law that is only bounded gets its band and no line."""
    for axes, law in zip(panels, entry.laws.values()):
        u = entry.u[::3]
        axes.fill_between(u, law.lower[::3], law.upper[::3], color=colour, alpha=0.07 if law.bound else 0.2, lw=0)
        shown = np.full_like(u, np.nan) if law.bound else law.mean[::3]
        axes.plot(u, shown, color=colour, label=label + " (not identified)" * (not law.identified))


def _finish(panels: Sequence[Axes], entries: Sequence[Laws]) -> None:
    for axes, name in zip(panels, UNITS):
        true = [entry for entry in entries if entry.laws[name].truth is not None]
        for entry in true:
            axes.plot(
                entry.u,
                np.asarray(entry.laws[name].truth),
                "k:",
                label="true (simulated)" if entry is true[0] else None,
            )
        if len(entries) <= 10:
            axes.legend()
    known = [entry.D.upper.max() for entry in entries if not entry.D.bound]
    panels[0].set_ylim(0, 1.1 * max(known) if known else None)
    panels[1].axhline(0, color="0.8", lw=0.6, zorder=0)


def _edges(wells: Sequence[Replicate]) -> np.ndarray:
    """About 20 bars, each of the same number of whole counts, so that counts leave no comb in them."""
    top, values = max(well.u_max for well in wells), np.unique(np.nan_to_num(wells[0].maps.data))
    step = np.median(np.diff(values)) if len(values) > 1 else top / 20
    width = step * np.ceil(top / 21 / step)
    return np.arange(-step / 2, top + width, width)


@styled
def overview(result: Findings) -> Figure:
    """Each well's laws if they are few and of one condition; otherwise each condition's, with its wells behind."""
    figure, (*panels, histogram) = row(*LAWS, (DENSITY, "share of bins"))
    apart = len(result.pooled) == 1 and len(result.replicates) <= 6
    entries: Sequence[Laws] = result.replicates if apart else result.pooled
    edges = _edges(result.replicates)
    for entry, colour in zip(entries, cycle(COLOURS)):
        wells = [
            well for well in result.replicates if well is entry or (not apart and well.condition == entry.condition)
        ]
        _bands(panels, entry, colour, plain(entry.name))
        for well in () if apart else wells:
            for axes, law in zip(panels, well.laws.values()):
                axes.plot(
                    well.u[::8], np.nan * well.u[::8] if law.bound else law.mean[::8], color=colour, lw=0.4, alpha=0.3
                )
        counts = sum(np.histogram(well.maps.data[~np.isnan(well.maps.data)].clip(0), edges)[0] for well in wells)
        histogram.stairs(counts / max(np.sum(counts), 1), edges, color=colour)
    _finish(panels, entries)
    return figure


@styled
def laws(well: Replicate) -> Figure:
    figure, (*panels, counts) = row(*LAWS, ("time (h)", "cells"))
    _bands(panels, well, COLOURS[0], "learned")
    for axes, law, splits in zip(panels, well.laws.values(), well.networks.laws):
        if not law.bound:
            axes.plot(well.u[::8], splits[:, ::8].T, color=COLOURS[2], lw=0.4)[0].set_label("each split")
            axes.plot(well.u, evaluate(law.expression, well.u), "--", color=COLOURS[1], label="closed form")
    _finish(panels, [well])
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
    """The first frame, and the density network along its middle row."""
    figure, (frame, section) = row(("x (mm)", "first frame (cells/mm²)"), ("x (mm)", "middle row (cells/mm²)"))
    (left, bottom), (width, height), data = well.maps.origin, well.maps.size, well.maps.data
    image = frame.imshow(data[..., 0].T, origin="lower", extent=(left, left + width, bottom, bottom + height))
    figure.colorbar(image, ax=frame)
    networks = well.networks.section
    x, fine = (left + width * (np.arange(n) + 0.5) / n for n in (len(data), networks.shape[1]))
    for end, colour in zip((0, -1), COLOURS):
        section.plot(x, data[:, data.shape[1] // 2, end], "o", ms=3, color=colour, label=f"{24 * well.t[end]:.3g} h")
        section.fill_between(fine, networks[..., end].min(0), networks[..., end].max(0), color=colour, alpha=0.2, lw=0)
        section.plot(fine, networks[..., end].mean(0), color=colour)
    section.legend()
    return figure


@styled
def training(networks: Ensemble, u: np.ndarray, marks: dict[str, np.ndarray]) -> Figure:
    """Each split's validation losses, marked at the given epochs, and the first split's laws as they emerge."""
    history = networks.history
    second = 2 if np.nanmax(history.validation[..., 2]) > 0 else 1  # the term that trains the laws
    titles = ("density loss (validation)", f"{('PDE', 'likelihood')[second - 1]} loss (validation)")
    figure, panels = row(*(("epoch", title) for title in titles), *LAWS)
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
    shades = mpl.colormaps["viridis_r"](np.linspace(0, 1, len(history.law_epochs)))
    for axes, curves in zip(panels[2:], history.laws[:, :, 0].swapaxes(0, 1)):
        for epoch, curve, shade in zip(history.law_epochs, curves, shades):
            label = f"epoch {epoch + 1}" if epoch in (0, history.law_epochs[-1]) else ""
            axes.plot(np.linspace(u[0], u[-1], len(curve)), curve, color=shade, lw=0.8, label=label)
    if np.nanmax(history.laws[:, 0, 0]) > 100 * np.nanmin(history.laws[:, 0, 0]) > 0:
        logarithmic(panels[2], "y")
    panels[3].legend()
    return figure


WELL_FIGURES: dict[str, Callable[[Replicate], Figure]] = {
    "laws": laws,
    "maps": maps,
    "density": density,
    "training": lambda well: training(well.networks, well.u, {"weights kept": well.networks.kept_epochs}),
}
