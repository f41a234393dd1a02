"""What the colours stand for in a figure of all wells, and the panel that says so."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellpde.analysis.record import Findings
from cellpde.report.canvas import COLOURS, HEIGHT, row
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.text import left_out

NAMED_WELLS = 6  # of a single condition get a colour each
NAMED_CONDITIONS = 32  # at most; more colours cannot be told apart
LINE, KINDS = 0.17, 6  # inches for a line of the key, and how many are kept for the kinds of line


class Groups:
    """Each well, if they are few and of one condition; otherwise each condition. Or else each population."""

    def __init__(self, result: Findings, by_population: bool = False) -> None:
        self.by_well = len(result.pooled) == 1 and 1 < len(result.replicates) <= NAMED_WELLS
        if self.by_well:
            self.wells = [[well] for well in result.replicates]
            names = [well.name + " (left out)" * (well.name in left_out(result)) for well in result.replicates]
        else:
            self.wells = [[w for w in result.replicates if w.condition == own.condition] for own in result.pooled]
            names = [pooled.name for pooled in result.pooled]
        self.names = labels(names, 32) if len(names) <= NAMED_CONDITIONS else []
        many = mpl.colormaps["turbo"](np.linspace(0.05, 0.95, len(names))).tolist()
        self.colours: list = many if len(names) > len(COLOURS) else list(COLOURS)
        if by_population and (populations := result.pooled[0].system.populations):
            self.wells = [list(parts) for parts in zip(*(well.parts for well in result.replicates))]
            self.names, self.colours = labels(populations, 32), [hue.ink for hue in hues(populations)]

    def row(self, *labels: tuple[str, str]) -> tuple[Figure, list[Axes]]:
        """A row with a last, empty panel that is tall enough for the key."""
        lines = KINDS + sum(1 + name.count("\n") for name in self.names)
        figure, (*panels, last) = row(*labels, ("", ""), height=max(HEIGHT, LINE * lines))
        last.remove()
        return figure, panels

    def key(self, figure: Figure, kinds: Sequence[Line2D]) -> None:
        named = [Line2D([], [], color=colour, lw=3) for colour in self.colours[: len(self.names)]]
        words = [*self.names, *(str(kind.get_label()) for kind in kinds)]
        place = (len(figure.axes) / (len(figure.axes) + 1), 1)
        # Matplotlib hides a label that starts with an underscore.
        figure.legend([*named, *kinds], [f" {text}" for text in words], loc="upper left", bbox_to_anchor=place)
