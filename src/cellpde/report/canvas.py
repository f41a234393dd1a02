"""What all figures share. Layouts are fixed and ticks few, since measuring text takes most of Matplotlib's time."""

import io
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#666666")
DENSITY = "density u (cells/mm²)"
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a name is text, whatever it holds
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "svg.fonttype": "none",
    "svg.hashsalt": "cellpde",
}
styled = mpl.rc_context(STYLE)


def row(*labels: tuple[str, str]) -> tuple[Figure, list[Axes]]:
    """Panels side by side, each with its labels for x and y."""
    figure = Figure((11, 3.1))
    width = 1 / len(labels)
    panels = [figure.add_axes((k * width + 0.062, 0.16, width - 0.075, 0.75)) for k in range(len(labels))]
    for axes, (x, y) in zip(panels, labels):
        axes.set_xlabel(x)
        axes.set_title(y, loc="left")
        axes.xaxis.set_label_coords(0.5, -0.12)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, panels


def logarithmic(axes: Axes, which: str) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def plain(name: str, most: int = 28) -> str:
    """A user's name, fit for a legend."""
    text = "".join(sign if sign.isprintable() else "?" for sign in name)
    return f"…{text[1 - most :]}" if len(text) > most else f" {text}"  # Matplotlib hides labels that start with _


@styled
def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()
