"""How a law is drawn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cellpde.analysis.record import UNITS, Law
from cellpde.report.roles import has_curve
from cellpde.symbolic.expressions import evaluate

TITLES = {
    "D": f"diffusivity D ({UNITS['D']})",
    "G": f"growth rate G ({UNITS['G']})",
    "S": f"rate of switching S ({UNITS['G']})",
}
POOLED = "#222222"


def band(
    axes: Axes, u: np.ndarray, law: Law, colour: Any, shade: float, shares: Any = (1,), positive: bool = False
) -> None:
    """The curve and its closed form, for cells mixed in these `shares`. A bounded law gets its band and no line."""
    alpha = shade if has_curve(law) else shade / 3
    axes.fill_between(u[::3], law.lower[::3], law.upper[::3], color=colour, alpha=alpha, lw=0)
    if has_curve(law):
        axes.plot(u[::3], law.mean[::3], color=colour, lw=1.8, zorder=3)
    if not law.bound:
        closed = evaluate(law.expression, *((share * u)[::3] for share in shares))
        axes.plot(u[::3], closed.clip(0) if positive else closed, "--", color=colour, lw=1.1, zorder=3)


def kinds_of_line(colour: str, truth: bool) -> list[Line2D]:
    return [
        Line2D([], [], color=colour, lw=1.8, label="learned, with its band"),
        Line2D([], [], color=colour, lw=1.1, ls="--", label="closed form"),
        *[Line2D([], [], color="k", ls=":", label="true (simulated)")] * truth,
    ]
