"""The figures of tracks and of training, and all the figures by name."""

from collections.abc import Callable, Container
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from cellpde.analysis.record import UNITS, Findings, Replicate
from cellpde.binn.record import Ensemble
from cellpde.report.canvas import COLOURS, HEIGHT, KEY, key, line, logarithmic, row, styled
from cellpde.report.curves import Groups, panels_of
from cellpde.report.hues import hues
from cellpde.report.laws import laws, overview
from cellpde.report.maps import maps
from cellpde.report.names import labels
from cellpde.report.phase import phase
from cellpde.report.profiles import density
from cellpde.report.roles import present


@styled
def displacements(result: Findings) -> Figure:
    """The tracked cells' MSD with Fürth's curve, and the same as a diffusivity."""
    groups = Groups.of_populations(result) if result.pooled[0].populations else Groups.of(result)
    titles = ("lag (h)", "MSD (µm²)"), ("lag (h)", f"MSD / (4 × lag) ({UNITS['D']})")
    figure, (*panels, last) = row(*titles, KEY, height=max(HEIGHT, groups.height))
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
    key(last, [*groups.swatches, line("measured", marker="o", ms=3, ls=""), line("Fürth's curve", lw=0.8)])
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
    figure, panels = row(*(("epoch", title) for title in titles), *(panels_of(system)[kind] for kind in kinds))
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


SHARED_FIGURES: dict[str, Callable[[Findings], Figure]] = {"laws": overview, "phase": phase}
WELL_FIGURES: dict[str, Callable[[Replicate], Figure]] = {
    "laws": laws,
    "maps": maps,
    "density": density,
    "training": _training,
}
