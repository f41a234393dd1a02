"""Each design's expected errors against its cost."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellpde.design.limits import AS_DONE, OBSERVED
from cellpde.report.canvas import COLOURS, logarithmic, row, styled
from cellpde.simulation.figures import SEEDINGS

SHADES, MARKERS = dict(zip((AS_DONE, *SEEDINGS), COLOURS)), dict(zip(OBSERVED, "so^"))


@styled
def picture(table: pd.DataFrame, chosen: dict[str, pd.Series], target: tuple[float, float]) -> Figure:
    figure, (*panels, key) = row(*(("cost", f"expected error of {law}") for law in "DG"), ("", ""), height=4.0)
    for axes, law, aim in zip(panels, ("D_error", "G_error"), target):
        for (seeding, observed), own in table.groupby(["seeding", "observed"]):
            axes.plot(own["cost"], own[law], MARKERS[observed], color=SHADES[seeding], ms=3, mew=0, alpha=0.55)
        axes.margins(0.08)
        axes.axhline(aim, color="black", linestyle="--", linewidth=0.8)
        for number, own in enumerate(chosen.values(), 1):
            same = [str(k) for k, other in enumerate(chosen.values(), 1) if other.name == own.name]
            if same[0] == str(number):
                axes.plot(own["cost"], own[law], "o", ms=7, mfc="none", color="black")
                box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
                axes.annotate(
                    ", ".join(same),
                    (own["cost"], own[law]),
                    (-7, -11),
                    textcoords="offset points",
                    ha="right",
                    weight="bold",
                    bbox=box,
                )
        logarithmic(axes, "y", between=True)
        if table["cost"].min() > 0:
            logarithmic(axes, "x", between=True)
    entries = {
        f"{k}  {name}": Line2D([], [], marker="o", ls="", mfc="none", color="black") for k, name in enumerate(chosen, 1)
    }
    entries["target"] = Line2D([], [], color="black", linestyle="--", linewidth=0.8)
    for name in table["seeding"].unique():
        entries["seeded as before" if name == AS_DONE else name] = Line2D([], [], color=SHADES[name], linewidth=5)
    entries |= {name: Line2D([], [], marker=MARKERS[name], ls="", color="grey") for name in table["observed"].unique()}
    key.set_axis_off()
    key.legend(entries.values(), entries, loc="upper left")
    return figure
