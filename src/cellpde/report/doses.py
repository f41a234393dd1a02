"""The figure of the dose series."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellpde.analysis.record import UNITS, DoseResponse, Findings, GrowthInhibition
from cellpde.report.canvas import COLOURS, logarithmic, row, styled
from cellpde.report.names import labels

TITLES = ("D over the control's", f"G less the control's ({UNITS['G']})", "growth-rate inhibition GR")
NO_EFFECT = (1, 0, 1)


@styled
def dose_curves(result: Findings) -> Figure:
    """Each dose's effect with its 90% interval, and the Hill curve where there is a response."""
    unit = result.dose_response[0].unit
    figure, panels = row(*((f"dose ({labels([unit])[0]})" if unit else "dose", title) for title in TITLES))
    names = [own.condition for own in result.growth_inhibition]
    for k, (name, label, inhibition) in enumerate(zip(names, labels(names, 24), result.growth_inhibition)):
        responses = [own for own in result.dose_response if own.condition == name]
        colour = COLOURS[k % len(COLOURS)]
        for axes, found in zip(panels, responses):
            _draw(axes, found, colour)
        _draw(panels[-1], inhibition, colour)
        panels[-1].plot([], [], "o", ms=3, color=colour, label=f" {label}")
    for axes, level in zip(panels, NO_EFFECT):
        axes.axhline(level, color="0.8", lw=0.6, zorder=0)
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
