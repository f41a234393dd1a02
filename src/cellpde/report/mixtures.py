"""The figures of several populations' laws, counts and profiles."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellpde.analysis.record import Findings, Law, Laws, Replicate
from cellpde.physics.system import System
from cellpde.report.canvas import DENSITY, HEIGHT, WIDTH, empty, grid, logarithmic, row, styled
from cellpde.report.curves import POOLED, TITLES, band, kinds_of_line
from cellpde.report.groups import KINDS, LINE, Groups
from cellpde.report.hues import hues
from cellpde.report.maps import across
from cellpde.report.names import labels
from cellpde.report.roles import has_curve, leading, present
from cellpde.report.text import left_out

TOTAL = DENSITY.replace("density", "total density")
APART = 8  # diffusivities that differ by this factor get a logarithmic axis


def _kinds(system: System) -> list[str]:
    return ["D"] + ["G"] * (not system.is_cell_cycle) + ["S"] * bool(system.switches)


def _draw(axes: Axes, kind: str, drawn: Sequence[tuple[Laws, int, Any]], shade: float) -> None:
    """The laws of one kind, of a population in each entry and in a colour."""
    laws: list[Law] = []
    for entry, population, colour in drawn:
        own = {label: law for label, law in leading(entry).items() if label[:2] == (kind, population)}
        for label, law in own.items():
            band(axes, entry.u, law, colour, shade, np.array([each.share for each in entry.populations]), kind != "G")
            if law.truth is not None:
                axes.plot(entry.u, law.truth, "k:")
            if len(own) > 1 and not law.bound:
                axes.text(
                    entry.u[-1], law.mean[-1], f"to {labels(label.names, 14)[1]}", ha="right", va="bottom", size=8
                )
        laws += own.values()
    known = [law for law in laws if has_curve(law)]
    if not known:
        empty(axes, "not identified" if laws else "none")
    sizes = [law.mean.mean() for law in known] or [1]
    tops = [curve.max() for law in known for curve in (law.upper, law.truth) if curve is not None]
    if kind == "G":
        axes.axhline(0, color="0.8", lw=0.6, zorder=0)
    elif kind == "D" and max(sizes) > APART * min(sizes):
        logarithmic(axes, "y", between=True)
        axes.set_ylim(max(min(law.lower.min() for law in known), min(sizes) / 10) / 1.2, 1.2 * max(tops))
    else:
        axes.set_ylim(0, 1.1 * max(tops) if known else None)


def _key(axes: Axes, names: Sequence[str], colours: Sequence[Any], kinds: Sequence[Line2D]) -> None:
    """In an empty panel. Matplotlib hides a label that starts with an underscore."""
    named = [Line2D([], [], color=colour, lw=3) for colour in colours[: len(names)]]
    words = [f" {text}" for text in (*names, *(kind.get_label() for kind in kinds))]
    axes.set_axis_off()
    axes.legend([*named, *kinds], words, loc="upper left", bbox_to_anchor=(-0.2, 1.08))


def _lines(entry: Laws) -> list[Line2D]:
    return kinds_of_line(POOLED, any(law.truth is not None for law in leading(entry).values()))


@styled
def overview(result: Findings) -> Figure:
    """The pooled laws: in a colour for each population; or, with several conditions, in a row for each."""
    first, groups = result.pooled[0], Groups(result)
    names, kinds, key = first.system.populations, _kinds(first.system), _lines(first)
    if len(result.pooled) > 1:
        short = [name.replace("\n", " ") for name in labels(names, 16)]
        titles = [(TOTAL, f"{name}: {TITLES[kind]}") if kind else ("", "") for name in short for kind in [*kinds, ""]]
        lines = KINDS + sum(1 + name.count("\n") for name in groups.names)
        figure, panels = grid(titles, len(kinds) + 1, height=max(0.85 * HEIGHT, LINE * lines / len(names)))
        for axes, (k, kind) in zip(panels, product(range(len(names)), [*kinds, ""])):
            drawn = [(pooled, k, colour) for pooled, colour in zip(result.pooled, groups.colours)]
            _draw(axes, kind, drawn, min(0.15, 1 / len(drawn))) if kind else axes.set_axis_off()
        _key(panels[len(kinds)], groups.names, groups.colours, key)
        return figure
    figure, (*panels, last) = row(*((TOTAL, TITLES[kind]) for kind in kinds), ("", ""))
    inks = [hue.ink for hue in hues(names)]
    wells = [well for well in result.replicates if well.name not in left_out(result) and len(first.replicates) > 1]
    for axes, kind in zip(panels, kinds):
        for well in wells:
            for label, law in leading(well).items():
                if label.kind == kind != "G" and not law.bound:  # a well's G is that of its own mix
                    axes.plot(well.u[::8], law.mean[::8], color=inks[label.of], lw=0.7, alpha=0.4)
        _draw(axes, kind, [(first, k, ink) for k, ink in enumerate(inks)], 0.18)
    key += [Line2D([], [], color=POOLED, lw=0.7, alpha=0.4, label="each well")] * bool(wells)
    _key(last, labels(names, 28), inks, key)
    return figure


@styled
def laws(well: Replicate) -> Figure:
    names, kinds = well.system.populations, _kinds(well.system)
    figure, (*panels, counts, last) = row(*((TOTAL, TITLES[kind]) for kind in kinds), ("time (h)", "cells"), ("", ""))
    colours, parts = hues(names), well.parts
    for axes, kind in zip(panels, kinds):
        _draw(axes, kind, [(well, k, colours[k].ink) for k in present(well)], 0.2)
    for k in present(well):
        own, (ink, _, marker) = parts[k].counts, colours[k]
        counts.plot(
            24 * well.t, own.data, marker, 24 * well.t, own.forward, 24 * well.t, own.symbolic, "--", c=ink, ms=3
        )
    counts.set_ylim(0)
    key = [*_lines(well), Line2D([], [], color=POOLED, marker="o", ms=3, ls="", label="counted")]
    _key(last, labels([names[k] for k in present(well)], 22), [colours[k].ink for k in present(well)], key)
    return figure


@styled
def density(well: Replicate) -> Figure:
    """Each population's mean profile across the first frame's pattern, early, midway and late."""
    shown, (axis, along), parts = well.maps.shown, across(well), well.parts
    frames, x = sorted({0, len(shown) // 2, len(shown) - 1}), well.maps.centres(axis)
    titles = [(along, f"at {24 * well.t[shown[k]]:.3g} h (cells/mm²)") for k in frames]
    figure, panels = row(*titles, width=WIDTH / 3 * len(frames))
    names, colours = labels(well.system.populations, 22), hues(well.system.populations)
    for (axes, frame), k in product(zip(panels, frames), present(well)):
        seen, (ink, _, marker) = np.ma.masked_invalid(parts[k].maps.data[..., shown[frame]]), colours[k]
        axes.plot(x, seen.mean(1 - axis), marker, ms=3, color=ink, label=f" {names[k]}")
        axes.plot(x, np.ma.array(parts[k].maps.fit[..., frame], mask=seen.mask).mean(1 - axis), color=ink)
    top = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(min(axes.dataLim.y0, 0), top)
    panels[0].legend(handletextpad=0)
    return figure
