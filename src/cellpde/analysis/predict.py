"""Solve a learned equation forward, with a band on the counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cellpde.analysis.record import QUANTILES, Z90, Pooled, Replicate
from cellpde.errors import CellpdeError
from cellpde.io.populations import MERGE, spellings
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
NO_CELLS = 1e-100  # stands for a count of none, and has a logarithm
ALL = "all cells"


@dataclass(frozen=True, eq=False)
class Prediction:
    counts: pd.DataFrame  # t in days, and the cells with their 90% band; by `population`, and for ALL, if several
    u: np.ndarray  # [x, y, t], cells/mm²
    notes: list[str]
    populations: dict[str, np.ndarray]  # the same as `u` for each, if there are several


def under(pooled: Pooled, well: Replicate) -> Replicate:
    """The well with a condition's laws in place of its own."""
    if not pooled.draws:
        raise CellpdeError("this result is from an earlier cellpde; fit the data again to predict with a condition")
    populations = [
        laws.model_copy(update={"counts": own.counts, "maps": own.maps})
        for laws, own in zip(pooled.populations, well.populations)
    ]
    laws = {"u": pooled.u, "D": pooled.D, "G": pooled.G, "draws": pooled.draws, "populations": populations}
    return well.model_copy(update=laws | {"system": pooled.system})


def _own_well(replicate: Replicate) -> Well:
    maps, names = replicate.maps, replicate.system.populations
    well = Well(replicate.name, replicate.condition, replicate.t, maps.data, maps.size, maps.origin)
    layers = np.array([part.maps.data for part in replicate.parts]) if names else None
    return replace(well, outline=replicate.outline, radial=replicate.radial, populations=names, layers=layers)


def _matched(well: Well, names: tuple[str, ...]) -> Well:
    """Other data with the populations that the laws are for, in their order. It may lack some."""
    if not names and well.populations:
        raise CellpdeError(
            f"{well.name} holds {', '.join(well.populations)}, but the laws are of one population; {MERGE}"
        )
    if not names:
        return well
    spelled, known = spellings([*names, *well.populations]), f"the laws are of {', '.join(names)}"
    if not well.populations:
        raise CellpdeError(f"{well.name} is not divided into populations, and {known}; --population names its cells")
    if strangers := [name for name in well.populations if spelled[name] not in names]:
        raise CellpdeError(f"{well.name} holds the population {strangers[0]!r}, but {known}")
    own = {spelled[name]: part.u for name, part in zip(well.populations, well.parts)}
    return replace(well, populations=names, kinds=None, layers=np.array([own.get(name, 0 * well.u) for name in names]))


def predict(replicate: Replicate, hours: float, frame: int = -1, start: Well | None = None) -> Prediction:
    """From a frame of the replicate itself, or of another well, to which the replicate's lag does not apply."""
    span, system, names = float(np.ptp(replicate.t)), replicate.system, replicate.system.populations
    well = _matched(start, names) if start else _own_well(replicate)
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

    groups = np.vstack([np.eye(system.count)[: len(names)], np.ones(system.count)])  # each population, then all

    def run(laws: np.ndarray, scales: np.ndarray = groups[-1]) -> np.ndarray:
        first = scales[:, None, None] * fine.stacked[..., 0]
        return solve(Curves(replicate.draws.u, *laws, system=system), first, fine.domain, intervals, STEPS)

    def count(u: np.ndarray) -> np.ndarray:
        """(groups, times)."""
        return np.maximum(groups @ [np.tensordot(areas, regrid(own, areas.shape)) for own in u], NO_CELLS)

    def counted(laws: np.ndarray) -> np.ndarray:
        """A draw that runs away counts as the widest band allows."""
        try:
            return count(run(laws))
        except Diverged:
            return np.full((len(groups), TIMES), np.inf)

    draws = replicate.draws.laws
    try:
        cells = count(u := run(middle := np.median(draws, 1)))
    except Diverged:
        raise CellpdeError(f"{well.name}: its laws grow without limit over {hours:g} h; predict less far") from None
    solved = np.log([counted(laws) for laws in draws.swapaxes(0, 1)[:SOLVES]] / cells).clip(-WIDEST, WIDEST)
    # A cell born by chance counts later by as much as the solve remembers an extra cell.
    more = np.array([count(run(middle, 1 + 0.01 * group))[k] for k, group in enumerate(groups)])
    memory = np.maximum((more - cells) / (0.01 * cells[:, :1]), 1e-9)
    chance = memory**2 * np.cumsum(np.abs(np.diff(cells, prepend=cells[:, :1])) / memory**2, 1) / cells**2
    for k in {k for switch in system.switches for k in switch[:2]}:
        # Cells that have switched since the start are a binomial sample of all the cells, whose own chance they share.
        stayed = np.minimum(memory[k] * cells[k, 0] / cells[k], 1)
        chance[k] = np.maximum(chance[k], chance[-1] + (1 - stayed**2) * (1 / cells[k] - 1 / cells[-1]))
    misfit = replicate.check.count_error**2 * np.minimum(MISFIT_GROWTH * (t - t[0]) / span, 1)
    spread = np.sqrt(solved.var(0) + np.minimum(chance, 4) + misfit)
    bands = np.where(cells > NO_CELLS, cells * np.exp(np.multiply.outer([0, -Z90, Z90], spread)), 0)
    counts = pd.DataFrame({"t": np.tile(t, len(groups))} | dict(zip(("cells", "lower", "upper"), bands.reshape(3, -1))))
    if names:
        counts.insert(0, "population", np.repeat([*names, ALL], TIMES))

    notes = [*_doubts(replicate, bands[0].any(1)), *replicate.warnings]
    if np.abs(solved).max() >= WIDEST:
        notes.append("Some laws that the data allow run away or die out, so the band is only a rough guide.")
    if (reached := np.quantile(u.sum(0)[..., -1], QUANTILES[-1])) > BEYOND * max(
        replicate.draws.u[-1], replicate.u[-1]
    ):
        notes.append(f"The density reaches {reached:.0f} cells/mm², beyond the data, so the band may be too narrow.")
    return Prediction(counts, u.sum(0), notes, dict(zip(names, u)))


def _doubts(replicate: Replicate, present: np.ndarray) -> Iterator[str]:
    """The laws that the solve uses and that are not identified."""
    laws, names = {} if replicate.populations else replicate.laws, replicate.system.populations
    for own in (own for own, there in zip(replicate.populations, present) if there):
        laws[f"D of {own.name}"] = own.D
        if own.alone:
            laws[f"G of {own.name}"] = own.G if present[: len(names)].sum() > 1 else own.alone
        laws |= {f"Switching from {own.name} to {each.to}": each.rate for each in own.switching}
    return (f"{name} is not identified. {law.reason}" for name, law in laws.items() if not law.identified)
