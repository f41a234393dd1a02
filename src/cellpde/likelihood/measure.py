"""Measure D and G: fit the well in the way that its noise calls for, and say how far the laws could be off."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from cellpde import config
from cellpde.io.well import Well
from cellpde.likelihood.basis import DIFFUSION, GROWTH, UNKNOWNS, Basis, rate_factor
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.free_run import FreeRun
from cellpde.likelihood.noise import first_look
from cellpde.likelihood.posterior import Prior, average_over_priors
from cellpde.likelihood.predictor import Diverged
from cellpde.likelihood.record import Evidence, LawEvidence
from cellpde.likelihood.rounds import Fit, Solution, converge
from cellpde.likelihood.stepwise import Stepwise
from cellpde.likelihood.trajectory import Trajectory

RESOLUTION, SENSING = 1.4, 1.25  # the stepwise fit's bins and its first sensing radius, in spacings between cells
TRAJECTORY_BINS = 25_000  # larger fields are fitted stepwise
WIDENING = 1.15  # on the intervals from living cells, whose 90% bands otherwise cover about 84% in simulations
COUNT_TOLERANCE, COUNT_SCATTER = 0.035, 0.02  # the RMS miss that calls for reconciling, and the one that it aims at


def measure(well: Well, settings: config.Evidence, seed: int) -> Evidence:
    grid = Frames.from_grid(well)
    cells = Frames.from_cells(well, RESOLUTION * cell_spacing(well)) if well.cells else None
    radius = (settings.sensing_radius or SENSING * cell_spacing(well)) if cells else 0.0
    frames = cells or grid
    top = max(np.quantile(frames.smooth(frames.u, radius), 0.998), np.nanquantile(well.u, 0.95), 0.05 * well.u_max)
    basis = Basis(float(top))

    same_cells = frames.shows_same_cells()
    memory = same_cells or frames.has_memory()
    diffusivity, noise = first_look(frames)
    if not memory:
        diffusivity = 0.1 * well.spacing.min() ** 2 / np.diff(well.t).mean()
    rates = np.diff(np.log(frames.mean)) / np.diff(well.t)
    prior = Prior(
        min(diffusivity, grid.fastest_diffusion), max(float(np.sqrt(np.mean(rates**2))), 0.3 / np.ptp(well.t))
    )
    guess = np.zeros(UNKNOWNS)
    guess[DIFFUSION], guess[GROWTH] = prior.diffusivity, rates.mean()
    try_lag = settings.lag and len(well.t) > 3

    def evidence(fit: Fit, solution: Solution, start: np.ndarray, before: Solution | None = None) -> Evidence:
        return _evidence(well, basis, fit, solution, before or solution, start, memory, seed)

    if not same_cells and grid.u[..., 0].size <= TRAJECTORY_BINS:
        trajectory = Trajectory(grid, basis, first_look(grid)[1] if cells else noise)
        solution = converge(trajectory, guess, prior, try_lag, memory)
        if not memory or trajectory.persistence < 0:
            return evidence(trajectory, solution, trajectory.start)

    run = FreeRun(grid, basis, counts_only=same_cells or bool(cells))
    if not run.counts_only and run.fine.u.size < grid.u.size <= TRAJECTORY_BINS * len(well.t):
        frames, noise = run.fine, first_look(run.fine)[1]
    stepwise = Stepwise(frames, basis, noise, radius)
    stepped = converge(stepwise, guess, prior, try_lag, memory)
    with suppress(Diverged):
        if run.counts_only:
            return evidence(stepwise, _reconciled(stepped, run, try_lag), run.start, stepped)
        free = converge(run, stepped.unknowns, stepped.prior, try_lag, memory)
        if run.misfits[-1] < 0.99 * run.misfits[0]:
            return evidence(run, free, run.start, stepped)
    return evidence(stepwise, stepped, run.start)


def cell_spacing(well: Well) -> float:
    """The distance between neighbours, as a typical cell finds it."""
    counts = well.u * well.spacing.prod()
    return float(max((counts * (counts - 1)).sum() / counts.sum() / well.spacing.prod(), well.u.mean()) ** -0.5)


def _reconciled(stepped: Solution, run: FreeRun, try_lag: bool) -> Solution:
    """Laws that are right from frame to frame can still drift off over the whole series; then the counts weigh in."""
    solution, chance = stepped, 1 / np.sqrt(run.frames.mean[0] * np.prod(run.frames.size))
    for _ in range(2):
        counts = run.surprises(solution.unknowns).moved(stepped.surprises.around)
        if run.misfits[0] < max(COUNT_TOLERANCE, 0.75 * chance) or run.misfits[-1] > run.misfits[0]:
            return stepped
        products = stepped.surprises.products.copy()
        frame = np.arange(len(products))
        products[frame, frame % products.shape[1]] += counts.products[:, 0] / max(COUNT_SCATTER, 0.3 * chance) ** 2
        solution = replace(stepped, surprises=replace(stepped.surprises, products=products))
        if try_lag:
            solution = solution.likeliest_lag().lag_if_it_predicts()
    return solution


def _evidence(
    well: Well, basis: Basis, fit: Fit, solution: Solution, before: Solution, start: np.ndarray, memory: bool, seed: int
) -> Evidence:
    """Where the solution had to leave the one `before` it, the two disagree, and the bands widen by that."""
    rng = np.random.default_rng(seed)
    likelihood, prior = solution.likelihood, solution.prior
    draws = average_over_priors(likelihood, prior, rng)
    middle, wider = np.median(draws, 0), WIDENING if fit.frames.of_cells else 1.0
    draws[:, GROWTH] += (wider - 1) * (draws - middle)[:, GROWTH]
    draws[:, DIFFUSION] *= (draws[:, DIFFUSION] / np.maximum(middle[DIFFUSION], 1e-300)) ** (wider - 1)
    here, there = solution.unknowns, before.unknowns
    doubt = 0.6 * (here - there)
    sway = rng.normal(size=(len(draws), 1))
    draws[:, GROWTH] += sway * doubt[GROWTH]
    draws[:, DIFFUSION] *= (here / np.maximum(there, 1e-300))[DIFFUSION].clip(0.25, 4) ** (0.6 * sway)

    def law(part: slice) -> LawEvidence:
        alone = likelihood.marginal(part, *prior.tangent(prior.fit(likelihood).z))
        information, pull = (term / wider**2 for term in alone)
        return LawEvidence(draws=draws[:, part], information=information, pull=pull, doubt=doubt[part])

    early = fit.early(well.frames_before_forecast).calibrated(prior).likelihood().blurred(solution.error)
    fisher = replace(prior, diffusion=("log", 1e-3, 1e-3), growth=(2.5, 1e-3), lag=None)
    return Evidence(
        method=type(fit).__name__,
        top=basis.top,
        memory=memory,
        fastest_diffusion=fit.frames.fastest_diffusion,
        diffusion=law(DIFFUSION),
        growth=law(GROWTH),
        rate_factor=rate_factor(well.t, draws.mean(0)),
        start=start,
        early=np.median(average_over_priors(early, prior, rng), 0),
        fisher=fisher.fit(early).unknowns,
    )
