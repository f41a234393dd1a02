"""From a well to its likelihood: choose the noise model that its frames call for, and linearise that."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cellpde import config
from cellpde.io.well import Well
from cellpde.likelihood.departures import departures
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.free_run import FreeRun
from cellpde.likelihood.gauss_newton import Linearised, NoiseModel, converge
from cellpde.likelihood.kalman import Kalman
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.noise_fit import first_look
from cellpde.likelihood.priors import Prior
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.trajectory import Trajectory
from cellpde.likelihood.unknowns import NODES, Layout, Splines
from cellpde.physics.solver import Diverged
from cellpde.physics.system import System

RESOLUTION, SENSING = 1.4, 1.25  # the filter's bins and its first sensing radius, in spacings between cells
TOP_SENSED, TOP_BINNED, TOP_LEAST = 0.998, 0.95, 0.05  # the laws reach these two quantiles, and this share of u_max
SLOWEST_PACE = 0.3  # G is looked for on at least the scale that changes the counts by this much over the film
BLIND_GUESS = 0.1  # bins² an interval: the first D where the frames show none
CROWDED, LEAST_RISE = 2, 0.1  # bins over which G's first guess takes crowding; a lesser rise over `top` shows no slope
MOST_FRAMES, FEWEST_FRAMES = 25, 13  # of living cells: closer frames add little on the long times that define D
STILL_RISING = 1.4  # the apparent D grows by this as the interval doubles, if that is about 1.5 persistence times
THINNING = 0.7  # the share of the frames that each step keeps
SELDOM = 0.3  # days: over such an interval, births hide that the cells are the same
ECHOES = 100  # waves that outlast an interval, for living cells to show plainly
MOSTLY = 0.5  # the share of lasting scatter from which cells are taken to be alive
TRAJECTORY_BINS = 25_000  # larger fields are filtered, which is cheaper
COUNT_TOLERANCE, COUNT_SCATTER = 0.035, 0.02  # the RMS miss that calls for reconciling, and the one that it aims at
CHANCE_TOLERANCE, CHANCE_SCATTER = 0.75, 0.3  # the same for few cells, in units of 1/√N
PUSHING = 0.05  # populations push each other if all their cells together are more even than chance by this much
REFINED = 0.99  # a free run replaces the filter if it lowers its own misfit to this share


@dataclass(frozen=True, eq=False)
class Likelihood:
    model: NoiseModel
    whole: Linearised
    early: Linearised  # of the frames before the forecast
    disputed: np.ndarray  # the unknowns of a noise model that this one overruled; else its own
    top: float  # the splines' highest density
    memory: bool  # whether any pattern carries from one frame to the next
    departures: list[str]  # how the cells are seen to break the equation
    ends: np.ndarray  # (2, populations, x, y): the first and last frames, on the solver's bins
    t: np.ndarray

    @property
    def layout(self) -> Layout:
        return self.whole.prior.layout

    @property
    def rate_factor(self) -> np.ndarray:
        return self.layout.rate_factor(self.t, self.whole.shapes.mean)


def linearise(
    well: Well, settings: config.Evidence, *motions: Motion | None, system: System | None = None
) -> Likelihood:
    """`motions` are what each population's tracks show. By default, no cell switches population."""
    grid = Frames.from_grid(well)
    cells = Frames.from_cells(well, RESOLUTION * cell_spacing(well)) if well.cells else None
    radius = (settings.sensing_radius or SENSING * cell_spacing(well)) if cells else 0.0
    frames = cells or grid
    sensed = np.quantile(frames.smooth(frames.u, radius), TOP_SENSED)
    top = float(max(sensed, np.nanquantile(well.u, TOP_BINNED), TOP_LEAST * well.u_max))

    same_cells = frames.shows_same_cells()
    memory = same_cells or frames.has_memory()
    frames, system = _spaced(frames) if cells and same_cells else frames, system or System(well.populations)
    laws = Splines(Layout(replace(system, pushing=bool(system.populations) and frames.pushing > PUSHING)), top)
    prior, guess = _first_guess(frames, grid, laws, memory)
    try_lag = settings.lag and len(well.t) > 3
    run = FreeRun(grid.at(frames.t), laws, counts_only=same_cells or bool(cells))

    def likelihood(model: NoiseModel, found: Linearised, overruled: Linearised | None = None) -> Likelihood:
        ends = (
            model.ends if isinstance(model, Trajectory) else np.moveaxis(run.fine.stacked[..., [0, -1]].clip(0), -1, 0)
        )
        known = int((model.frames.t < well.t[well.frames_before_forecast]).sum())
        early = replace(found, blocks=model.early(known).calibrated(found.prior))
        broken = departures(model) if isinstance(model, Kalman) and cells else []
        return Likelihood(model, found, early, (overruled or found).peak.unknowns, top, memory, broken, ends, well.t)

    if not (same_cells or (cells and memory and _may_be_alive(cells))) and grid.u[..., 0].size <= TRAJECTORY_BINS:
        trajectory = Trajectory(grid, laws, _noises(grid))
        found = converge(trajectory, guess, prior, try_lag, memory)
        if not memory or trajectory.autocorrelation < 0:
            return likelihood(trajectory, found)

    if not run.counts_only and run.fine.u.size < grid.u.size <= TRAJECTORY_BINS * len(well.t):
        frames = run.fine
    kalman = Kalman(frames, laws, _noises(frames), radius, motions)
    filtered = converge(kalman, guess, prior, try_lag, memory)
    with suppress(Diverged):
        if run.counts_only:
            return likelihood(kalman, _reconciled(filtered, run, try_lag), filtered)
        free = converge(run, filtered.peak.unknowns, filtered.prior, try_lag, memory)
        if run.misfits[-1] < REFINED * run.misfits[0]:
            return likelihood(run, free, filtered)
    return likelihood(kalman, filtered)


def _may_be_alive(cells: Frames) -> bool:
    """Whether the frames are far apart, and either cannot show that their cells differ or hint that they do not.

    One solve would take the lasting scatter of living cells for a slow D, and they are commoner than snapshots.
    """
    diffusivity, noise = first_look(cells)
    return np.diff(cells.t).mean() >= SELDOM and (cells.echoes(diffusivity) < ECHOES or noise.lasting > MOSTLY)


def _noises(frames: Frames) -> dict[int, Noise]:
    return {k: first_look(part)[1] for k, part in frames.present.items()}


def _first_guess(frames: Frames, grid: Frames, laws: Splines, memory: bool) -> tuple[Prior, np.ndarray]:
    """The prior, and simple laws: a constant D from how fast each population's modes forget, and G from the counts."""
    if memory:
        diffusivity = np.array([first_look(frames.present.get(k, frames))[0] for k in range(len(frames.parts))])
    else:
        diffusivity = np.full(len(frames.parts), BLIND_GUESS * grid.spacing.min() ** 2 / np.diff(grid.t).mean())
    rates = np.diff(np.log(frames.mean)) / np.diff(frames.t)
    pace = max(float(np.sqrt(np.mean(rates**2))), SLOWEST_PACE / np.ptp(grid.t))
    prior = Prior(tuple(np.minimum(diffusivity, grid.fastest_diffusion)), pace, laws.top, laws.layout)
    guess = prior(np.zeros(laws.layout.count))
    guess[laws.layout.of("G")] = rates.mean()
    if frames.of_cells:  # G falls as the rates do with crowding, by ridge regression; that saves about a round
        crowding = np.mean(frames.smooth(frames.u, CROWDED * frames.spacing.min()) ** 2, (0, 1)) / frames.mean
        crowding = (crowding[1:] + crowding[:-1]) / 2
        slope = np.mean((crowding - crowding.mean()) * rates) / (crowding.var() + (LEAST_RISE * laws.top) ** 2)
        growth = laws.layout.of("G")
        guess[growth] += np.resize(min(slope, 0) * (NODES * laws.top - crowding.mean()), growth.sum())
    return prior, guess


def _spaced(frames: Frames) -> Frames:
    """The frames, thinned until cells lose most of their heading in an interval.

    Memory is then a correction to the equation, and not most of what is seen.
    """
    chosen = frames.thinned(MOST_FRAMES)
    while len(chosen.t) > FEWEST_FRAMES:
        if first_look(frames.thinned(len(chosen.t) // 2 + 1))[0] < STILL_RISING * first_look(chosen)[0]:
            break
        chosen = frames.thinned(max(round(THINNING * len(chosen.t)), FEWEST_FRAMES))
    return chosen


def cell_spacing(well: Well) -> float:
    """The distance between neighbours as a typical cell finds it, from Lloyd's mean crowding Σn(n - 1)/Σn."""
    counts = well.u[~np.isnan(well.u)] * well.spacing.prod()
    return float(max((counts * (counts - 1)).sum() / counts.sum() / well.spacing.prod(), np.nanmean(well.u)) ** -0.5)


def _reconciled(filtered: Linearised, run: FreeRun, try_lag: bool) -> Linearised:
    """Laws that are right from frame to frame can still drift off over the whole series; then the counts weigh in."""
    found, chance = filtered, 1 / np.sqrt(run.frames.mean[0] * np.prod(run.frames.size))
    if run.misfit(filtered.peak.unknowns) < max(COUNT_TOLERANCE, CHANCE_TOLERANCE * chance):
        return filtered
    for _ in range(2):
        counts = run.blocks(found.peak.unknowns).moved(filtered.blocks.around)
        if run.misfits[-1] > run.misfits[0]:
            return filtered
        shared = counts.products / filtered.blocks.products.shape[1] / max(COUNT_SCATTER, CHANCE_SCATTER * chance) ** 2
        found = replace(filtered, blocks=replace(filtered.blocks, products=filtered.blocks.products + shared))
        if try_lag:
            found = found.likeliest_lag().lag_if_it_predicts()
    return found
