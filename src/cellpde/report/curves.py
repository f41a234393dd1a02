"""How laws are drawn, and what the colours stand for."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cellpde.analysis.record import UNITS, Findings, Law, Laws, Replicate
from cellpde.physics.system import System
from cellpde.report.canvas import COLOURS, DENSITY, INK, empty, line, logarithmic
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.roles import has_curve, leading
from cellpde.report.text import left_out
from cellpde.symbolic.expressions import evaluate

TITLES = {
    "D": f"diffusivity D ({UNITS['D']})",
    "G": f"growth rate G ({UNITS['G']})",
    "S": f"rate of switching S ({UNITS['G']})",
}
APART = 8  # populations' diffusivities that differ by this factor get a logarithmic axis
NAMED_WELLS = 6  # of a single condition get a colour each
NAMED_CONDITIONS = 32  # at most; more colours cannot be told apart
LINE, KINDS = 0.17, 8  # inches for a line of a key, and how many are kept for the kinds of line and the margins


class Groups(NamedTuple):
    """The wells of each colour in a figure of all wells."""

    names: list[str]
    colours: Sequence[Any]
    wells: list[list[Replicate]]
    by_well: bool = False

    @classmethod
    def of(cls, result: Findings) -> Self:
        """Each well, if they are few and of one condition; otherwise each condition."""
        if by_well := len(result.pooled) == 1 and 1 < len(result.replicates) <= NAMED_WELLS:
            wells = [[well] for well in result.replicates]
            names = [well.name + " (left out)" * (well.name in left_out(result)) for well in result.replicates]
        else:
            wells = [[well for well in result.replicates if well.condition == own.condition] for own in result.pooled]
            names = [pooled.name for pooled in result.pooled]
        many = mpl.colormaps["turbo"](np.linspace(0.05, 0.95, len(names))).tolist()
        colours = many if len(names) > len(COLOURS) else COLOURS
        return cls(labels(names, 32) if len(names) <= NAMED_CONDITIONS else [], colours, wells, by_well)

    @classmethod
    def of_populations(cls, result: Findings) -> Self:
        names, parts = result.pooled[0].system.populations, zip(*(well.parts for well in result.replicates))
        return cls(labels(names, 28), [hue.ink for hue in hues(names)], list(map(list, parts)))

    @property
    def height(self) -> float:
        """Of their key, in inches."""
        return LINE * (KINDS + sum(1 + name.count("\n") for name in self.names))

    @property
    def swatches(self) -> list[Line2D]:
        return [line(name, colour, lw=3) for name, colour in zip(self.names, self.colours)]


def panels_of(system: System) -> dict[str, tuple[str, str]]:
    """The kinds of law that are drawn, with the labels of their axes."""
    kinds = "D" + "G" * (not system.is_cell_cycle) + "S" * bool(system.switches)
    return {kind: ("total " * bool(system.populations) + DENSITY, TITLES[kind]) for kind in kinds}


def draw_laws(axes: Axes, kind: str, drawn: Sequence[tuple[Laws, int, Any]], shade: float) -> None:
    """The laws of one kind, of a population in each entry and in a colour."""
    laws: list[Law] = []
    for entry, population, colour in drawn:
        own = {label: law for label, law in leading(entry).items() if label[:2] == (kind, population)}
        for label, law in own.items():
            _band(axes, entry, law, colour, shade, positive=kind != "G")
            if len(own) > 1 and not law.bound:
                target = f"to {labels(label.names, 14)[1]}"
                axes.text(entry.u[-1], law.mean[-1], target, ha="right", va="bottom", size=8)
        laws += own.values()
    if not (known := [law for law in laws if has_curve(law)]):
        empty(axes, "not identified" if laws else "none")
    sizes = [law.mean.mean() for law in known] or [1]
    tops = [curve.max() for law in known for curve in (law.upper, law.truth) if curve is not None]
    if kind == "G":
        axes.axhline(0, color="0.8", lw=0.6, zorder=0)
    elif kind == "D" and drawn[0][0].populations and max(sizes) > APART * min(sizes):
        logarithmic(axes, "y", between=True)
        axes.set_ylim(max(min(law.lower.min() for law in known), min(sizes) / 10) / 1.2, 1.2 * max(tops))
    else:
        axes.set_ylim(0, 1.1 * max(tops) if known else None)


def _band(axes: Axes, entry: Laws, law: Law, colour: Any, shade: float, positive: bool) -> None:
    """The curve, its closed form for the mix that was filmed, and any truth. A bounded law gets only its band."""
    u, alpha = entry.u[::3], shade if has_curve(law) else shade / 3
    axes.fill_between(u, law.lower[::3], law.upper[::3], color=colour, alpha=alpha, lw=0)
    if has_curve(law):
        axes.plot(u, law.mean[::3], color=colour, lw=1.8, zorder=3)
    if not law.bound:
        closed = evaluate(law.expression, *([own.share[::3] * u for own in entry.populations] or [u]))
        axes.plot(u, closed.clip(0) if positive else closed, "--", color=colour, lw=1.1, zorder=3)
    if law.truth is not None:
        axes.plot(entry.u, law.truth, "k:")


def kinds_of_line(entries: Sequence[Laws], colour: str = INK, curve: str = "learned") -> list[Line2D]:
    truth = any(law.truth is not None for entry in entries for law in leading(entry).values())
    return [
        line(f"{curve}, with its band", colour, lw=1.8),
        line("closed form", colour, lw=1.1, ls="--"),
        *[line("true (simulated)", "k", ls=":")] * truth,
    ]
