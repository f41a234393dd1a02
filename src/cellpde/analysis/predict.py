"""Solve a learned equation forward, with a band on the counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cellpde.analysis.record import QUANTILES, Z90, Pooled, Replicate
from cellpde.errors import CellpdeError
from cellpde.io.well import Well
from cellpde.likelihood.frames import Frames
from cellpde.physics.domain import regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import Diverged, durations, solve

SOLVES, TIMES, STEPS = 24, 13, 24  # draws of the laws, times in the table, and each solve's least steps
LONGEST = 50  # the horizon is at most this many times the experiment
MISFIT_GROWTH = 3  # the fit's own miss of the counts builds up over this fraction of the experiment, inverted
WIDEST = np.log(100)  # a draw counts for at most this factor off the middle one, so that the band stays finite
BEYOND = 1.1  # a density this many times the data's calls for a warning


@dataclass(frozen=True, eq=False)
class Prediction:
    counts: pd.DataFrame  # t in days, and the cells with their 90% band
    u: np.ndarray  # [x, y, t], cells/mm²
    notes: list[str]


def under(pooled: Pooled, well: Replicate) -> Replicate:
    """The well with a condition's laws in place of its own."""
    if not pooled.draws:
        raise CellpdeError("this result is from an earlier cellpde; fit the data again to predict with a condition")
    return well.model_copy(update={"u": pooled.u, "D": pooled.D, "G": pooled.G, "draws": pooled.draws})


def predict(replicate: Replicate, hours: float, frame: int = -1, start: Well | None = None) -> Prediction:
    """From a frame of the replicate itself, or of another well, to which the replicate's lag does not apply."""
    span, maps = float(np.ptp(replicate.t)), replicate.maps
    own = Well(replicate.name, replicate.condition, replicate.t, maps.data, maps.size, maps.origin)
    well = start or replace(own, outline=replicate.outline, radial=replicate.radial)
    if not -len(well.t) <= frame < len(well.t):
        raise CellpdeError(f"there is no frame {frame}: {well.name} has frames 0 to {len(well.t) - 1}")
    if not 0 < hours <= LONGEST * span * 24:
        raise CellpdeError(
            f"hours must be above 0 and at most {LONGEST * span * 24:.4g}, {LONGEST} experiments' length"
        )
    fine = Frames.from_grid(well.only([frame])).for_solver()
    areas = np.where(np.isnan(well.u[..., frame]), 0, well.areas)
    if not start and replicate.outline:  # the maps do not say how open each bin is
        areas *= replicate.counts.data[frame] / max(well.count(well.u)[frame], 1e-300)
    t = well.t[frame] + np.linspace(0, hours / 24, TIMES)
    intervals = durations(t, None if start else np.interp(t, replicate.t, replicate.rate_factor))

    def run(laws: np.ndarray, scale: float = 1.0) -> np.ndarray:
        return solve(Curves(replicate.draws.u, *laws), scale * fine.u[..., 0], fine.domain, intervals, STEPS)

    def count(u: np.ndarray) -> np.ndarray:
        return np.maximum(np.tensordot(areas, regrid(u, areas.shape)), 1e-300)

    def counted(laws: np.ndarray) -> np.ndarray:
        """A draw that runs away counts as the widest band allows."""
        try:
            return count(run(laws))
        except Diverged:
            return np.full(TIMES, np.inf)

    draws = replicate.draws.laws
    try:
        cells = count(u := run(middle := np.median(draws, 1)))
    except Diverged:
        raise CellpdeError(f"{well.name}: its laws grow without limit over {hours:g} h; predict less far") from None
    solved = np.log([counted(laws) for laws in draws.swapaxes(0, 1)[:SOLVES]] / cells).clip(-WIDEST, WIDEST)
    # A cell born by chance counts later by as much as the solve remembers an extra cell.
    memory = np.maximum((count(run(middle, 1.01)) - cells) / (0.01 * cells[0]), 1e-9)
    chance = memory**2 * np.cumsum(np.abs(np.diff(cells, prepend=cells[0])) / memory**2)
    misfit = replicate.check.count_error**2 * np.minimum(MISFIT_GROWTH * (t - t[0]) / span, 1)
    spread = np.sqrt(solved.var(0) + np.minimum(chance / cells**2, 4) + misfit)
    lower, upper = cells * np.exp(np.outer([-Z90, Z90], spread))

    notes = [f"{name} is not identified. {law.reason}" for name, law in replicate.laws.items() if not law.identified]
    notes += replicate.warnings
    if np.abs(solved).max() >= WIDEST:
        notes.append("Some laws that the data allow run away or die out, so the band is only a rough guide.")
    if (reached := np.quantile(u[..., -1], QUANTILES[-1])) > BEYOND * max(replicate.draws.u[-1], replicate.u[-1]):
        notes.append(f"The density reaches {reached:.0f} cells/mm², beyond the data, so the band may be too narrow.")
    return Prediction(pd.DataFrame({"t": t, "cells": cells, "lower": lower, "upper": upper}), u, notes)
