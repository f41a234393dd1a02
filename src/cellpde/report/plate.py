"""A plate as a heat map."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cellpde.analysis.record import UNITS, Plate
from cellpde.report.canvas import COLOURS, row, styled
from cellpde.report.text import number

HEIGHT = 3.8  # inches


@styled
def heat_map(plate: Plate, growth: bool = True) -> Figure:
    """Each well's D and G at one density. A cross is a failed well, a ring one without a figure there."""
    titles = (
        f"{law} at {number(plate.density)} cells/mm² ({unit})" for law, unit in UNITS.items() if growth or law == "D"
    )
    figure, panels = row(*(("", title) for title in titles), height=HEIGHT)
    for axes, law in zip(panels, UNITS):
        values = np.full((plate.rows, plate.columns), np.nan)
        for well in plate.wells:
            values[well.row, well.column] = well.values.get(law, np.nan)
            if law not in well.values:
                axes.plot(well.column, well.row, "x" if well.failed else "o", color="0.3", mfc="none")
        edges = (np.arange(count + 1) - 0.5 for count in (plate.columns, plate.rows))
        mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(values), edgecolors="white", lw=0.5)
        if np.isfinite(values).any():
            figure.colorbar(mesh, ax=axes, pad=0.03)
        if law in plate.edge_effects:
            axes.add_patch(Rectangle((0.5, 0.5), plate.columns - 2, plate.rows - 2, fill=False, ec=COLOURS[1], lw=2.5))
            axes.set_xlabel("edge effect: the wells outside the line differ", color=COLOURS[1])
        axes.set_xticks(range(plate.columns), [str(k + 1) for k in range(plate.columns)])
        axes.set_yticks(range(plate.rows), [chr(ord("A") + k) for k in range(plate.rows)])
        axes.invert_yaxis()
    return figure
