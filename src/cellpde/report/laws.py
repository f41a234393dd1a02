"""The figures of the laws: each condition's, and each well's with its counts."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellpde.analysis.record import Findings, Replicate
from cellpde.report.canvas import COLOURS, DENSITY, HEIGHT, INK, KEY, grid, key, line, row, styled
from cellpde.report.curves import Groups, draw_laws, kinds_of_line, panels_of
from cellpde.report.hues import hues
from cellpde.report.names import labels
from cellpde.report.roles import leading, present
from cellpde.report.text import left_out

COUNTS = ("time (h)", "cells")
EACH_WELL: dict[str, Any] = {"lw": 0.7, "alpha": 0.4}


@styled
def overview(result: Findings) -> Figure:
    """The pooled laws."""
    if not result.pooled[0].populations:
        return _of_conditions(result)
    return _of_populations(result) if len(result.pooled) == 1 else _of_both(result)


def _of_conditions(result: Findings) -> Figure:
    """With their wells behind, and how common each density is."""
    groups, rejected, kinds = Groups.of(result), left_out(result), panels_of(result.pooled[0].system)
    height, edges = max(HEIGHT, groups.height), _edges(result.replicates)
    figure, (*panels, histogram, last) = row(*kinds.values(), (DENSITY, "share of bins"), KEY, height=height)
    for wells, colour in zip(groups.wells, groups.colours):
        wells = [well for well in wells if well.name not in rejected]
        if groups.by_well or len(wells) > 1:
            _behind(dict(zip(kinds, panels)), wells, [colour], EACH_WELL | ({"alpha": 1} if groups.by_well else {}))
        if wells:
            counts = sum(np.histogram(well.maps.data[~np.isnan(well.maps.data)].clip(0), edges)[0] for well in wells)
            histogram.stairs(counts / np.sum(counts).clip(1), edges, color=colour)
    drawn = [(pooled, 0, colour) for pooled, colour in zip(result.pooled, [INK] if groups.by_well else groups.colours)]
    for axes, kind in zip(panels, kinds):
        draw_laws(axes, kind, drawn, min(0.15, 1 / len(drawn)))
    lines = kinds_of_line(result.pooled, curve="pooled" if len(result.replicates) > 1 else "learned")
    lines += [line("each well", **EACH_WELL)] * (len(result.replicates) > len(result.pooled) and not groups.by_well)
    key(last, groups.swatches + lines)
    return figure


def _of_populations(result: Findings) -> Figure:
    """Of one condition, with its wells behind. A well's G is that of its own mix, so it is not drawn."""
    [pooled], groups, kinds = result.pooled, Groups.of_populations(result), panels_of(result.pooled[0].system)
    figure, (*panels, last) = row(*kinds.values(), KEY)
    wells = [well for well in result.replicates if well.name in pooled.replicates and len(pooled.replicates) > 1]
    _behind({kind: axes for kind, axes in zip(kinds, panels) if kind != "G"}, wells, groups.colours, EACH_WELL)
    for axes, kind in zip(panels, kinds):
        draw_laws(axes, kind, [(pooled, k, ink) for k, ink in enumerate(groups.colours)], 0.18)
    key(last, groups.swatches + kinds_of_line([pooled]) + [line("each well", **EACH_WELL)] * bool(wells))
    return figure


def _of_both(result: Findings) -> Figure:
    """A row for each population, and a colour for each condition."""
    groups, kinds = Groups.of(result), panels_of(result.pooled[0].system)
    names = [name.replace("\n", " ") for name in labels(result.pooled[0].system.populations, 16)]
    titles = [own for name in names for own in (*((x, f"{name}: {y}") for x, y in kinds.values()), KEY)]
    figure, panels = grid(titles, len(kinds) + 1, height=max(0.85 * HEIGHT, groups.height / len(names)))
    for axes, (k, kind) in zip(panels, product(range(len(names)), [*kinds, ""])):
        drawn = [(pooled, k, colour) for pooled, colour in zip(result.pooled, groups.colours)]
        draw_laws(axes, kind, drawn, min(0.15, 1 / len(drawn))) if kind else axes.set_axis_off()
    key(panels[len(kinds)], groups.swatches + kinds_of_line(result.pooled))
    return figure


def _behind(panels: dict[str, Axes], wells: Sequence[Replicate], colours: Sequence[Any], style: dict) -> None:
    """The wells' own curves, in the panel of their kind and the colour of their population."""
    for well in wells:
        for label, law in leading(well).items():
            if label.kind in panels and not law.bound:
                panels[label.kind].plot(well.u[::8], law.mean[::8], color=colours[label.of], **style)


def _edges(wells: Sequence[Replicate]) -> np.ndarray:
    """About 20 bars, each of the same number of whole counts, so that counts leave no comb in them."""
    top, values = max(well.u_max for well in wells), np.unique(np.nan_to_num(wells[0].maps.data))
    step = np.median(np.diff(values)) if len(values) > 1 else top / 20
    width = step * np.ceil(top / 21 / step)
    return np.arange(-step / 2, top + width, width)


@styled
def laws(well: Replicate) -> Figure:
    if well.populations:
        return _of_mixed_well(well)
    figure, (*panels, counts) = row(*panels_of(well.system).values(), COUNTS)
    for axes, (kind, law), splits in zip(panels, well.laws.items(), well.networks.laws):
        if not law.bound:
            axes.plot(well.u[::8], splits[:, ::8].T, color=COLOURS[2], lw=0.4)
        draw_laws(axes, kind, [(well, 0, COLOURS[0])], 0.2)
    if not (well.D.bound and well.G.bound):
        lines = [*kinds_of_line([well], COLOURS[0]), line("each split", COLOURS[2], lw=0.4)]
        panels[bool(well.D.bound)].legend(handles=lines)
    hours, network, spread = 24 * well.t, well.counts.network, well.networks.counts.std(0)
    counts.plot(hours, well.counts.data, "ko", ms=3, label="data")
    counts.fill_between(hours, network - spread, network + spread, color=COLOURS[2], alpha=0.2, lw=0)
    counts.plot(hours, network, color=COLOURS[2], lw=0.8, label="density network")
    counts.plot(hours, well.counts.forward, color=COLOURS[0], label="solved with the curves")
    counts.plot(hours, well.counts.symbolic, "--", color=COLOURS[1], label="solved with the closed forms")
    counts.legend()
    return figure


def _of_mixed_well(well: Replicate) -> Figure:
    kinds, colours, hours, swatches = panels_of(well.system), hues(well.system.populations), 24 * well.t, []
    figure, (*panels, counts, last) = row(*kinds.values(), COUNTS, KEY)
    for axes, kind in zip(panels, kinds):
        draw_laws(axes, kind, [(well, k, colours[k].ink) for k in present(well)], 0.2)
    for k in present(well):
        own, (ink, _, marker) = well.parts[k].counts, colours[k]
        counts.plot(hours, own.data, marker, hours, own.forward, hours, own.symbolic, "--", c=ink, ms=3)
        swatches.append(line(labels(well.system.populations, 22)[k], ink, lw=3))
    counts.set_ylim(0)
    key(last, [*swatches, *kinds_of_line([well]), line("counted", marker="o", ms=3, ls="")])
    return figure
