"""The Hill curve, effect = maximal · dʰ / (EC50ʰ + dʰ), fitted to correlated effects."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

SLOPES = np.geomspace(0.5, 4, 31)  # the prior on h, even in its logarithm: the range seen in cells
BEYOND = 30.0  # EC50 is sought to this factor beyond the doses, so that an unreached plateau shows as such
MIDPOINTS, DRAWS = 600, 4000
WIDEST = 10.0  # the prior's standard deviation of the maximal effect, over the largest effect seen


class Hill(NamedTuple):
    """Draws from the posterior."""

    ec50: np.ndarray
    slope: np.ndarray
    maximal: np.ndarray

    @classmethod
    def fit(cls, doses: np.ndarray, effects: np.ndarray, covariance: np.ndarray, floor: float = -np.inf) -> Self:
        """On a grid of EC50 and h, with the maximal effect integrated out; it may not lie below `floor`.

        Where the best curve misses by more than the covariance allows, that is scaled up by χ² a degree of freedom.
        """
        midpoints = np.geomspace(doses.min() / BEYOND, doses.max() * BEYOND, MIDPOINTS)
        ec50, slope = (grid.ravel() for grid in np.meshgrid(midpoints, SLOPES))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        shapes, seen = cls(ec50, slope, np.ones_like(ec50))(doses) @ whitening.T, whitening @ effects
        precision = (shapes**2).sum(1) + 1 / (WIDEST**2 * np.max(effects**2 + np.diag(covariance)))
        best = np.maximum(shapes @ seen / precision, floor)
        χ2 = ((seen - best[:, None] * shapes) ** 2).sum(1)
        scale = max(1, χ2.min() / max(len(doses) - len(cls._fields), 1))
        rng = np.random.default_rng(0)
        drawn = rng.choice(len(ec50), DRAWS, p=softmax(-χ2 / scale / 2 - np.log(precision) / 2))
        maximal = best[drawn] + rng.normal(size=DRAWS) * np.sqrt(scale / precision[drawn])
        within = (midpoints[1] / midpoints[0]) ** rng.uniform(-0.5, 0.5, DRAWS)  # each point stands for its cell
        return cls(ec50[drawn] * within, slope[drawn], np.maximum(maximal, floor))

    def __call__(self, doses: np.ndarray) -> np.ndarray:
        """(draws, doses)."""
        return self.maximal[:, None] * expit(self.slope[:, None] * np.log(doses / self.ec50[:, None]))

    def dose_for(self, effect: float) -> np.ndarray:
        """Infinite for a curve that never reaches it."""
        excess = self.maximal / effect - 1
        return np.where(excess > 0, self.ec50 * np.maximum(excess, 1e-12) ** (-1 / self.slope), np.inf)
