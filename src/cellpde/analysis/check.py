"""The check on the model: does reaction-diffusion describe this well at all?"""

from functools import lru_cache

import numpy as np

from cellpde.analysis.record import Check, rms
from cellpde.estimate.record import Estimate
from cellpde.io.well import Well
from cellpde.likelihood.frames import Frames, domain_of
from cellpde.likelihood.unknowns import SAMPLES
from cellpde.physics.domain import regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import FINE_STEPS, Diverged, durations, solve

WORSE, NEGLIGIBLE = 1.15, 0.01  # a forecast fails at this times the error of no change, plus this share of the density
COUNT_MISS, COUNT_CHANCE = 0.1, 2.0  # the RMS share by which counts may be missed, or so many times 1/√N
FEWEST = 0.05  # counts below this share of the largest are judged against that share
PATTERN_SHARE, PATTERN_SCORE = 0.25, 4.5  # of the one-step errors that recur, and how many standard errors that is
PATTERN_SIZE = 0.04  # of the mean density: a pattern smaller than this matters little
FROZEN = 0.25  # of the counting variance: so much can recur in cells that are packed or slow, and so hold their places
PATTERN_BINS, PATTERN_STEPS = 16, 40  # it is sought on at most so many bins a side, and intervals
_domain_of = lru_cache(1)(domain_of)  # a well takes a dozen solves


def solve_well(
    well: Well, laws: Curves, start: np.ndarray, intervals: np.ndarray, steps: int = FINE_STEPS
) -> np.ndarray:
    """A solve on the bins of `start`, handed back on the well's. It is NaN if it runs away."""
    try:
        solved = solve(laws, start, _domain_of(well, start.shape[-2:]), intervals, steps)
    except Diverged:
        return np.full((*start.shape[:-2], *well.u.shape[:2], len(intervals) + 1), np.nan)
    return np.moveaxis(regrid(np.moveaxis(solved, (-3, -2), (0, 1)), well.u.shape[:2]), (0, 1), (-3, -2))


def check_model(well: Well, estimate: Estimate, symbolic: np.ndarray) -> tuple[Check, np.ndarray]:
    """The check, and the forecast of the last frames. `symbolic` is the solve with the closed forms.

    Both are (populations, x, y, t).
    """
    frames, known = Frames.from_grid(well), well.frames_before_forecast
    fine, held = frames.for_solver(), np.array([part.u[..., known:] for part in well.parts])

    def forecast(laws: Curves, rate_factor: np.ndarray | None) -> np.ndarray:
        return solve_well(well, laws, fine.stacked[..., known - 1], durations(well.t, rate_factor)[known - 1 :])[
            ..., 1:
        ]

    def miss(field: np.ndarray) -> float:
        return rms(held - np.nan_to_num(field))

    if evidence := estimate.evidence:
        u = evidence.top * SAMPLES
        ours = forecast(
            evidence.curves(estimate.system, lambda law: law.without_forecast, u), evidence.early_rate_factor
        )
        fisher = miss(forecast(evidence.curves(estimate.system, lambda law: law.fisher_kpp, u), None))
    else:
        ours, fisher = forecast(estimate.curves, None), None
    error, still = miss(ours), miss(frames.stacked[..., known - 1 : known])
    misses = [_count_miss(well, well.parts[k], symbolic[k]) for k in frames.present]

    problems = list(evidence.departures if evidence else [])
    if error > WORSE * still + NEGLIGIBLE * rms(held):
        problems.append(f"it forecasts the last frames worse than no change does ({error:.3g} against {still:.3g})")
    if np.isnan(symbolic).any():
        problems.append("solved from the first frame, it runs away")
    elif too_far := [missed for missed, allowed in misses if missed > allowed]:
        problems.append(f"solved from the first frame, it misses the cell counts by {max(too_far):.0%}")
    if share := _recurring(well, estimate, fine):
        problems.append(
            f"{share:.0%} of its error recurs in the same places, as with flow, attraction or a fixed object"
        )
    errors = {"forecast": error, "no_change": still, "fisher_kpp": fisher, "count_error": max(misses)[0]}
    return Check.model_validate(errors | {"held_out": held.shape[-1], "problems": problems}), ours


def _count_miss(well: Well, part: Well, solved: np.ndarray) -> tuple[float, float]:
    """The RMS share by which one population's counts are missed, and the most that is allowed.

    A few cells among many are judged against the geometric mean of the two counts, as the likelihood weighs them.
    """
    seen, everyone = well.count(part.u), well.count(well.u)
    size = np.sqrt((seen * everyone).clip(0))
    missed = (well.count(np.nan_to_num(solved)) - seen) / np.maximum(size, FEWEST * everyone.max())
    return rms(missed), max(COUNT_MISS, COUNT_CHANCE * bool(well.cells) / np.sqrt(max(everyone.min(), 1)))


def _recurring(well: Well, estimate: Estimate, fine: Frames) -> float:
    """The share of the one-step errors that comes back two steps later; zero unless it is large and beyond chance.

    Errors one step apart share a frame and so its noise; those two apart share nothing if the model is right.
    """
    laws, intervals = estimate.curves, durations(well.t, estimate.rate_factor)[:PATTERN_STEPS]
    if len(intervals) < 3:
        return 0.0
    steps = [solve_well(well, laws, fine.stacked[..., k], dt[None], 1)[..., 1].sum(0) for k, dt in enumerate(intervals)]
    errors = well.u[..., 1 : len(steps) + 1] - np.nan_to_num(np.stack(steps, -1))
    errors = np.nan_to_num(errors - np.nanmean(errors, (0, 1)))
    errors = regrid(errors, np.minimum(errors.shape[:2], PATTERN_BINS).tolist())
    echo = errors[..., 2:] * errors[..., :-2]
    share = echo.mean() / (np.mean(errors**2) + 1e-300)
    counting = fine.mean.mean() * errors[..., 0].size / np.prod(well.size) if well.cells else 0
    large = share > PATTERN_SHARE and echo.mean() > max((PATTERN_SIZE * fine.mean.mean()) ** 2, FROZEN * counting)
    return float(min(share, 1)) if large and echo.sum() > PATTERN_SCORE * np.linalg.norm(echo) else 0.0
