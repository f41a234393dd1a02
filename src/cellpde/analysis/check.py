"""The check on the model: does reaction-diffusion describe this well at all?"""

import numpy as np

from cellpde.analysis.record import Check
from cellpde.analysis.verdicts import rms
from cellpde.io.well import Well
from cellpde.likelihood.basis import DIFFUSION, GROWTH, Basis, rate_factor
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.record import Evidence
from cellpde.physics.solver import durations, regrid, solve

COUNT_MISS = 0.1  # RMS, relative
PATTERN_SHARE, PATTERN_SCORE = 0.25, 4.5  # of the one-step errors that recur, and how many standard errors that is
PATTERN_SIZE = 0.04  # of the mean density: a pattern smaller than this matters little


def solve_well(well: Well, start: np.ndarray, intervals: np.ndarray, u: np.ndarray, laws: np.ndarray) -> np.ndarray:
    """A solve on the bins of `start`, handed back on the well's. `laws` holds D and G at the densities `u`."""
    return regrid(solve(start, np.divide(well.size, start.shape), intervals, u, *laws), well.u.shape[:2])


def check_model(well: Well, evidence: Evidence, counts: np.ndarray) -> tuple[Check, np.ndarray]:
    """The check, and the forecast of the held-out frames. `counts` are those of the closed forms."""
    frames, known = Frames.from_grid(well), well.frames_before_forecast
    fine, basis, u = frames.for_solver(), Basis(evidence.top), np.linspace(0, evidence.top, 100)

    def forecast(unknowns: np.ndarray) -> np.ndarray:
        laws = np.array([basis.diffusion(u) @ unknowns[DIFFUSION], basis.growth(u) @ unknowns[GROWTH]])
        intervals = durations(well.t, rate_factor(well.t, unknowns))[known - 1 :]
        return solve_well(well, fine.u[..., known - 1], intervals, u, laws)[..., 1:]

    ours, held = forecast(evidence.early), well.u[..., known:]
    error, still, fisher = (rms(held - f) for f in (ours, frames.u[..., known - 1 : known], forecast(evidence.fisher)))
    seen = well.count(well.u)
    count_error = rms((counts - seen) / np.maximum(seen, 0.05 * seen.max()))
    chance = 1 / np.sqrt(max(seen.min(), 1)) if well.cells else 0

    problems = []
    if error > 1.15 * still + 0.01 * rms(held):
        problems.append(f"it forecasts the last frames worse than no change does ({error:.3g} against {still:.3g})")
    if count_error > max(COUNT_MISS, 2 * chance):
        problems.append(f"solved from the first frame, it misses the cell counts by {count_error:.0%}")
    if share := _recurring(well, evidence, fine, u):
        problems.append(
            f"{share:.0%} of its error recurs in the same places, as with flow, attraction or a fixed object"
        )
    check = Check(
        held_out=held.shape[-1],
        forecast=error,
        no_change=still,
        fisher_kpp=fisher,
        count_error=count_error,
        problems=problems,
    )
    return check, ours


def _recurring(well: Well, evidence: Evidence, fine: Frames, u: np.ndarray) -> float:
    """The share of the one-step errors that comes back two steps later; zero unless it is large and beyond chance.

    Errors one step apart share a frame and so its noise; those two apart share nothing if the model is right.
    """
    (D, G), intervals = np.median(evidence.curves(u), 1), durations(well.t, evidence.rate_factor)[:40]
    if len(intervals) < 3:
        return 0.0
    steps = [solve(fine.u[..., k], fine.spacing, intervals[k : k + 1], u, D, G, 4) for k in range(len(intervals))]
    errors = well.u[..., 1 : len(steps) + 1] - regrid(np.stack([step[..., 1] for step in steps], -1), well.u.shape[:2])
    errors = np.nan_to_num(errors - np.nanmean(errors, (0, 1)))
    errors = regrid(errors, np.minimum(errors.shape[:2], 16).tolist())
    echo = errors[..., 2:] * errors[..., :-2]
    share = echo.mean() / (np.mean(errors**2) + 1e-300)
    large = share > PATTERN_SHARE and echo.mean() > (PATTERN_SIZE * fine.mean.mean()) ** 2
    return float(min(share, 1)) if large and echo.sum() > PATTERN_SCORE * np.linalg.norm(echo) else 0.0
