"""What all figures share. Layouts are fixed and ticks few, since measuring text takes most of Matplotlib's time."""

import io
import pickle
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#666666")
INK = "#222222"  # of what belongs to no one well or condition
DENSITY = "density u (cells/mm²)"
KEY = ("", "")  # the labels of a key's panel
PANELS = "panels-"  # a figure's id is this and the number of equal slices that it may be folded into
WIDTH, HEIGHT = 11.0, 3.1  # inches, of a row
MARGIN = 0.62  # inches, left of a panel's axes
POINTS = 72  # in an inch; SVG's unit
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

warnings.filterwarnings("ignore", "Glyph .* missing")  # text stays text in SVG, and the viewer has the glyph


def row(*labels: tuple[str, str], width: float = WIDTH, height: float = HEIGHT) -> tuple[Figure, list[Axes]]:
    """Panels side by side, each with its labels for x and y."""
    return grid(labels, len(labels), width, height)


def grid(
    labels: Sequence[tuple[str, str]], columns: int, width: float = WIDTH, height: float = HEIGHT
) -> tuple[Figure, list[Axes]]:
    """Rows of panels, each row of this height."""
    figure = pickle.loads(_blank(len(labels), columns, width, height, repr(dict.values(mpl.rcParams))))
    for axes, (x, y) in zip(figure.axes, labels):
        axes.set_xlabel(x)
        axes.set_title(y, loc="left")
    return figure, figure.axes


@lru_cache(32)
def _blank(panels: int, columns: int, width: float, height: float, style: str) -> bytes:
    """Pickled, since axes and their ticks are copied faster than they are made. `style` only keys the cache."""
    rows = -(-panels // columns)
    figure = Figure((width, rows * height))
    figure.set_gid(f"{PANELS}{columns}")
    share, left, right, bottom, top = 1 / columns, MARGIN / width, 0.18 / width, 0.5 / height, 1 - 0.28 / height
    for k in range(panels):
        x, y = k % columns * share + left, (rows - 1 - k // columns + bottom) / rows
        axes = figure.add_axes((x, y, share - left - right, (top - bottom) / rows))
        for axis, place in ((axes.xaxis, (0.5, -0.28 / height / (top - bottom))), (axes.yaxis, (-0.2, 0.5))):
            axis.set_label_coords(*place)
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axis.get_major_ticks(5)
    return pickle.dumps(figure)


def empty(axes: Axes, why: str = "not identified") -> None:
    axes.text(0.5, 0.5, why, color="0.4", ha="center", transform=axes.transAxes)


def line(label: str, colour: Any = INK, **style: Any) -> Line2D:
    """For a key."""
    return Line2D([], [], color=colour, label=label, **style)


def key(axes: Axes, entries: Sequence[Artist]) -> None:
    """In a panel of its own. Matplotlib hides a label that starts with an underscore."""
    axes.set_axis_off()
    edge = -MARGIN * axes.figure.dpi / axes.bbox.width
    axes.legend(entries, [f" {own.get_label()}" for own in entries], loc="upper left", bbox_to_anchor=(edge, 1))


def logarithmic(axes: Axes, which: str, between: bool = False) -> None:
    """With `between`, an axis of under two decades has ticks at 2 and 5 too."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    if between and axis.get_data_interval()[1] < 100 * axis.get_minpos():
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_minor_locator(NullLocator())


class _Renderer(RendererSVG):
    """Matplotlib measures text afresh for each figure, though the wells' figures share nearly all of theirs."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return _measured(s, prop.copy(), ismath)


_measured = lru_cache(4096)(text_to_path.get_text_width_height_descent)


@styled
def svg(figure: Figure) -> str:
    """It uses the figure up."""
    text, (width, height), dpi = io.StringIO(), figure.get_size_inches(), figure.dpi
    unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    vector = _Renderer(POINTS * width, POINTS * height, text, image_dpi=dpi, metadata=unsigned)
    figure.set_dpi(POINTS)
    figure.draw(cast(RendererSVG, MixedModeRenderer(figure, width, height, dpi, vector)))
    vector.finalize()
    return text.getvalue()
