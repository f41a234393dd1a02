"""Fürth's formula with an offset, MSD = 4D(t - τ(1 - exp(-t/τ))) + offset, fitted to the MSD's shape and scale.

The shape, ρ(s) = MSD(2s)/2MSD(s) - 1, depends only on τ and on the offset's share of the mean squared step. Their
posterior is computed on a grid; the mean squared step then gives D.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit

from cellpde.likelihood.tracks.record import furth

TAUS = 3e-3, 20  # the grid runs from this share of the shortest lag to this many times the longest
ODDS = 10  # and the log odds of the offset's share from minus to plus this
POINTS = 700, 200  # of the grid, which then resolves ρ to about the least departure
DEPARTURES = np.geomspace(0.005, 0.64, 15)  # of ρ from the formula, which no cell follows exactly; tried in turn
PLAUSIBLE = 0.1  # until χ² is no rarer than this
LOCALISATION = 0.002  # mm, a few pixels: the scale of the half-Cauchy prior on the error of a coordinate
RESOLVED = 6.6  # the rise in χ², at 1%, that shows τ or the offset to be above 0


@dataclass(frozen=True)
class FurthFit:
    diffusion: np.ndarray  # draws from the posterior
    persistence: np.ndarray
    offset: np.ndarray
    persistence_resolved: bool
    offset_resolved: bool
    misfit: float


def fit_furth(
    lags: np.ndarray, correlations: np.ndarray, square: np.ndarray, swapped: np.ndarray, rng: np.random.Generator
) -> FurthFit:
    """`correlations[lag]` and the mean `square` at the first lag hold the data's value, and then the bootstrap's.

    `swapped` holds draws of the share of links that lead to another cell.
    """
    tau = np.geomspace(TAUS[0] * lags[0], TAUS[1] * lags[-1], POINTS[0])[:, None]
    share = expit(np.linspace(-ODDS, ODDS, POINTS[1]))

    def shape(t: float) -> np.ndarray:
        return (1 - share) * furth(t, tau) / furth(lags[0], tau) + share

    formula = np.array([shape(2 * lag) / (2 * shape(lag)) - 1 for lag in lags])
    residuals = correlations[:, :1, None] - formula
    covariance = np.cov([np.log(square), *correlations])
    variances, axes = np.linalg.eigh(covariance[1:, 1:])
    squares, freedom = np.tensordot(axes.T, residuals, 1) ** 2, max(len(lags) - 1, 1)
    misfits = []
    for departure in DEPARTURES:
        chi2 = np.tensordot(1 / (variances + departure**2), squares, 1)
        misfits.append(chi2.min() / freedom)
        if chi2.min() <= chdtri(freedom, PLAUSIBLE):
            break
    rise = chi2 - chi2.min()

    # The prior of τ is flat below the first lag and flat in log τ above; each is times its grid's spacing.
    error = np.sqrt(share * square[0] / 4)
    prior = tau / (tau + lags[0]) * error * (1 - share) / (1 + (error / LOCALISATION) ** 2)
    posterior = prior * np.exp(-rise / 2)
    i, j = np.unravel_index(rng.choice(posterior.size, len(square), p=(posterior / posterior.sum()).ravel()), POINTS)

    # Split each residual into a departure from the formula, which carries into the MSD at long times, and sampling
    # error, which the mean square shares. Draws of both are conditioned on their sum by Matheron's rule.
    departures = rng.normal(0, departure, correlations.shape)
    unexplained = correlations - formula[:, i, j] - departures
    weights = axes / (variances + departure**2) @ axes.T @ unexplained
    departures += departure**2 * weights
    square = square * np.exp(-covariance[0, 1:] @ weights)
    long_times = np.exp((departures / (1 + formula[:, i, j])).sum(0))
    diffusion = long_times * square * (1 - share[j]) / (4 * furth(lags[0], tau[i, 0]))
    resolved = bool(rise[0].min() > RESOLVED), bool(rise[:, 0].min() > RESOLVED)
    # A swap ends a track's memory as a turn does: it shortens τ, and D = ⟨v²⟩τ/2 with it.
    restored = 1 + swapped * tau[i, 0] / lags[0]
    return FurthFit(diffusion * restored, tau[i, 0] * restored, square * share[j], *resolved, float(misfits[0]))
