"""The figure of the dose series."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellpde.analysis.record import UNITS, DoseResponse, Findings, GrowthInhibition
from cellpde.report.canvas import COLOURS, logarithmic, row, styled
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.text import responses

TITLES = {"D": "D over the control's", "G": f"G less the control's ({UNITS['G']})", "GR": "growth-rate inhibition GR"}
NO_EFFECT = {"D": 1, "G": 0, "GR": 1}


@styled
def dose_curves(result: Findings) -> Figure:
    """Each dose's effect with its 90% interval, and the Hill curve where there is a response."""
    unit, laws = result.dose_response[0].unit, [*dict.fromkeys(own.law for own in result.dose_response), "GR"]
    figure, panels = row(*((f"dose ({labels([unit])[0]})" if unit else "dose", TITLES[law]) for law in laws))
    series, populations = result.growth_inhibition, result.pooled[0].system.populations
    names = labels([", ".join(filter(None, [own.condition, own.population])) for own in series], 24)
    colours = [hue.ink for hue in hues(populations)] if len(series) == len(populations) else COLOURS
    for inhibition, label, colour in zip(series, names, cycle(colours)):
        for axes, found in zip(panels, responses(result, inhibition)):
            _draw(axes, found, colour)
        _draw(panels[-1], inhibition, colour)
        panels[-1].plot([], [], "o", ms=3, color=colour, label=f" {label}")
    for axes, law in zip(panels, laws):
        axes.axhline(NO_EFFECT[law], color="0.8", lw=0.6, zorder=0)
        if axes.containers:
            logarithmic(axes, "x")
    panels[0].set_ylim(0)
    panels[-1].legend()
    return figure


def _draw(axes: Axes, found: DoseResponse | GrowthInhibition, colour: str) -> None:
    if points := found.points:
        axes.errorbar(points.doses, points.mean, points.upper - points.mean, fmt="o", ms=3, lw=0.8, color=colour)
    if curve := found.curve:
        axes.fill_between(curve.doses, curve.lower, curve.upper, color=colour, alpha=0.15, lw=0)
        axes.plot(curve.doses, curve.mean, color=colour)
