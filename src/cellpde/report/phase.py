"""The phase portrait of each pair of populations: where well-mixed cells would go, and where the wells went."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.optimize import approx_fprime, root

from cellpde.analysis.record import Findings, Pooled, Replicate
from cellpde.analysis.verdicts import NOTHING
from cellpde.errors import CellpdeError
from cellpde.physics.equation import rate
from cellpde.physics.laws import Curves
from cellpde.report.canvas import KEY, WIDTH, empty, grid, key, line, styled
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.roles import leading

Flow = Callable[[np.ndarray], np.ndarray]  # from a pair's densities (2, ...) to their rates of change
DRAWN = 10  # draws of the laws whose nullclines show the doubt
PANELS = 8  # in one figure of a report at most, which with the key is a page
ARROWS, POINTS = 13, 60  # along each axis: of the flow, and of the grid for nullclines
BEYOND = "0.93"  # the shade of densities above the supported range


class WellMixed:
    """The space in which nothing varies."""

    def laplacian(self, values: np.ndarray) -> np.ndarray:
        return np.zeros_like(values)

    def sense(self, density: np.ndarray) -> np.ndarray:
        return density


def flow_of(laws: Curves, pair: Sequence[int]) -> Flow:
    """With no cells of any other population."""
    terms = laws.terms()

    def flow(densities: np.ndarray) -> np.ndarray:
        every = np.zeros((laws.system.count, densities[0].size, 1))
        every[list(pair)] = np.nan_to_num(densities).reshape(2, -1, 1)  # a search for a root can lose its way
        return np.array(rate(terms, WellMixed(), every))[list(pair)].reshape(densities.shape)

    return flow


def equilibria(flow: Flow, top: float) -> dict[tuple[float, ...], bool]:
    """The resting points with both densities from 0 to `top`, and whether each is stable."""
    found: dict[tuple[float, ...], bool] = {}
    for start in product(top * np.array([0, 0.2, 0.45, 0.8]), repeat=2):
        point = root(flow, start).x.clip(0)
        new = all(np.abs(point - other).max() > 0.01 * top for other in found)
        if new and point.max() <= top and np.abs(flow(point)).max() < 1e-5 * top:
            found[tuple(point)] = bool(np.linalg.eigvals(approx_fprime(point, flow, 1e-3 * top)).real.max() < 0)
    return found


def pages(result: Findings) -> list[list[Pooled]]:
    """The conditions of each figure."""
    count = result.pooled[0].system.count
    step = max(PANELS // (count * (count - 1) // 2), 1) if count > 1 else 0
    return [result.pooled[k : k + step] for k in range(0, len(result.pooled), step)] if step else []


@styled
def phase(result: Findings, conditions: Sequence[Pooled] = ()) -> Figure:
    """A panel for each pair in each of these conditions, or in all."""
    if not (names := result.pooled[0].system.populations):
        raise CellpdeError("a phase portrait needs two populations, and this result has one")
    short, asked = labels(names, 22), list(product(conditions or result.pooled, combinations(range(len(names)), 2)))
    along = [name.replace("\n", " ") + " (cells/mm²)" for name in short]
    axes_labels = [(along[i], along[j]) for _, (i, j) in asked] + [KEY]
    columns = min(len(axes_labels), 3 if len(asked) % 3 else 4)  # so that the key is not alone in a row
    side = WIDTH / max(columns, 3)
    figure, (*panels, last) = grid(axes_labels, columns, side * columns, side)
    titles = dict(zip((own.name for own in result.pooled), labels([own.name for own in result.pooled], 24)))
    for axes, (pooled, pair) in zip(panels, asked):
        _portrait(axes, pooled, pair, [well for well in result.replicates if well.name in pooled.replicates])
        if len(result.pooled) > 1:
            axes.text(0.97, 0.97, titles[pooled.name], ha="right", va="top", weight="bold", transform=axes.transAxes)
    entries = [line(f"{name} is steady", hue.ink, lw=2) for hue, name in zip(hues(names), short)] + [
        line("the same, not identified", "0.5", lw=1.5, ls="--"),
        line("by other laws that fit", "0.5", lw=0.5),
        line("stable equilibrium", "k", marker="o", ms=8, ls=""),
        line("unstable equilibrium", "k", marker="o", ms=8, mfc="w", ls=""),
        line("a well, to its last frame", "k", marker="D", ms=3, lw=1),
    ]
    key(last, [*entries, Patch(color=BEYOND, label="beyond most of the data")])
    return figure


def _portrait(axes: Axes, pooled: Pooled, pair: tuple[int, int], wells: Sequence[Replicate]) -> None:
    assert pooled.draws
    top, system = pooled.draws.u[-1], pooled.system
    axes.fill_between([0, pooled.u[-1], top], [pooled.u[-1], 0, 0], top, color=BEYOND, lw=0, zorder=0)
    for well in wells:
        axes.plot(*mean_densities(well)[list(pair)], "k-D", lw=1, ms=3, markevery=[-1], clip_on=False, gid="well")
    axes.set(xlim=(0, top), ylim=(0, top))
    laws = [law for label, law in leading(pooled).items() if label.of in pair and label.kind != "D"]
    lacking = set(pair) - {label.of for label in leading(pooled)}
    if lacking or any(law.bound == NOTHING for law in laws):
        empty(axes)
        return
    middle = flow_of(Curves(pooled.draws.u, *pooled.draws.laws, system=system).median, pair)
    coarse = np.array(np.meshgrid(*[top * (np.arange(ARROWS) + 0.5) / ARROWS] * 2))
    heading = middle(coarse) / (np.hypot(*middle(coarse)) + 1e-300)
    axes.quiver(*coarse, *heading, color="0.65", angles="xy", pivot="mid", scale=24, width=0.004, headwidth=4)
    fine = np.array(np.meshgrid(*[top * np.linspace(1e-4, 1, POINTS)] * 2))
    draws = (flow_of(Curves(pooled.draws.u, *own, system=system), pair) for own in pooled.draws.laws.swapaxes(0, 1))
    doubted = {label.of for label, law in leading(pooled).items() if label.kind != "D" and not law.identified}
    for flow in [*islice(draws, DRAWN), middle]:
        for k, per_cell in zip(pair, flow(fine) / fine):
            bold = {"linewidths": 1.5, "linestyles": "--"} if k in doubted else {"linewidths": 2}
            style = bold if flow is middle else {"linewidths": 0.5, "alpha": 0.4}
            if per_cell.min() < 0 < per_cell.max():
                axes.contour(*fine, per_cell, [0], colors=hues(system.populations)[k].ink, **style)
    if _is_settled(pooled, pair) and not doubted & set(pair):
        for point, stable in equilibria(middle, top).items():
            axes.plot(*point, "ko", ms=8, mfc="k" if stable else "w", clip_on=False, zorder=5, gid="equilibrium")


def _is_settled(pooled: Pooled, pair: tuple[int, int]) -> bool:
    """Unless the answers leave the pair's outcome open."""
    names = {pooled.system.populations[k] for k in pair}
    return all(own.differs for own in pooled.answers if own.question == "outcome" and set(own.populations) == names)


def mean_densities(well: Replicate) -> np.ndarray:
    """(populations, frames), over the area that was seen."""
    areas = well.maps.centres(0)[:, None, None] if well.radial else 1.0
    seen = areas * ~np.isnan(well.maps.data)
    return np.array([(np.nan_to_num(part.maps.data) * seen).sum((0, 1)) / seen.sum((0, 1)) for part in well.parts])
