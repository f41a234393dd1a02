"""From least squares in the splines to laws with bands: an average over priors, from nearly constant to freely bent.

Each prior is weighted by how well it explains the data, so a simple law gets a narrow band and a curved one is
followed. D is positive under all of them.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from cellpde.likelihood.basis import DIFFUSION, GROWTH, LAG, NODES, SENSING, SIZE, UNKNOWNS

# The arguments of `shape_root`, in units of the law's size. D's shape applies to its logarithm or to D itself.
DIFFUSION_SHAPES = [("log", 0.2, 0.08), ("log", 1.8, 0.12), ("log", 1.8, 0.6), ("line", 1.5, 0.08), ("line", 1.5, 0.4)]
GROWTH_SHAPES: list[tuple[float, ...]] = [
    (0.2, 0.03),  # constant
    (2.5, 0.03),  # straight
    (2.5, 0.03, 0.03),  # logarithmic
    (2.5, 0.3, 0.2),  # gently bent
    (2.5, 0.05, 0, 5.0),  # arched
    (2.5, 1.2),  # free
]
LEVEL_SPREAD, SENSING_SPREAD, KNEE = 2.0, 0.25, 0.1


class Quadratic(NamedTuple):
    """-2 log likelihood, as x·information·x - 2 pull·x."""

    information: np.ndarray
    pull: np.ndarray

    def __call__(self, x: np.ndarray) -> float:
        return float(x @ self.information @ x - 2 * self.pull @ x)

    def blurred(self, covariance: np.ndarray) -> "Quadratic":
        """The likelihood once x is itself known only to within `covariance`."""
        solved = np.linalg.solve(np.eye(len(covariance)) + self.information @ covariance, np.column_stack(self))
        return Quadratic((solved[:, :-1] + solved[:, :-1].T) / 2, solved[:, -1])

    def marginal(self, kept: slice, mean: np.ndarray, root: np.ndarray) -> "Quadratic":
        """The likelihood of x[kept] alone, where the rest of x is mean + root·z for standard normal z."""
        mean, root = mean.copy(), root.copy()
        mean[kept], root[kept] = 0, 0
        blurred = self.blurred(root @ root.T)
        return Quadratic(blurred.information[kept, kept], (blurred.pull - blurred.information @ mean)[kept])


@cache
def shape_root(slope: float, bending: float, offset: float = 0.0, arch: float = 0.0) -> np.ndarray:
    """(SIZE, SIZE - 1): turns standard normal numbers into a shape of mean zero.

    The arguments are the spreads of a slope, of smooth bends and of a parabola; an `offset` makes the slope one in
    log(u + offset).
    """
    warped = (np.sqrt(NODES + 0.03) + NODES) / 2
    covariance = bending**2 * np.exp(-((warped[:, None] - warped) ** 2) / (2 * 0.4**2))
    trend = np.log(NODES + offset) / np.log1p(1 / offset) if offset else NODES
    covariance += slope**2 * np.outer(trend, trend) + arch**2 * np.outer((NODES - 0.5) ** 2, (NODES - 0.5) ** 2)
    centring = np.eye(SIZE) - 1 / SIZE
    values, vectors = np.linalg.eigh(centring @ covariance @ centring)
    return (vectors * np.sqrt(np.abs(values)))[:, 1:]


@dataclass(frozen=True)
class Prior:
    """Maps standard normal numbers to the unknowns."""

    diffusivity: float  # the size of D, to a factor of e²
    pace: float  # the size of G
    diffusion: tuple[str, float, float] = DIFFUSION_SHAPES[2]
    growth: tuple[float, ...] = GROWTH_SHAPES[-1]
    lag: int | None = None

    def __call__(self, z: np.ndarray) -> np.ndarray:
        x = np.zeros_like(z)
        shape = z[..., 1:SIZE] @ shape_root(*self.diffusion[1:]).T
        shape = np.exp(shape) if self.diffusion[0] == "log" else KNEE * np.logaddexp(0, (1 + shape) / KNEE)
        x[..., DIFFUSION] = self.diffusivity * np.exp(LEVEL_SPREAD * z[..., :1]) * shape
        level, shape = z[..., GROWTH][..., :1], z[..., GROWTH][..., 1:] @ shape_root(*self.growth).T
        x[..., GROWTH] = self.pace * (3 * level + shape)
        if self.lag is not None:
            x[..., LAG.start + self.lag] = expit(1.5 * z[..., LAG.start])
        x[..., SENSING] = SENSING_SPREAD * z[..., SENSING]
        return x

    def tangent(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The straight-line map that agrees with this one at z: its value at zero, and its matrix."""
        x = self(z + 1e-6 * np.vstack([np.zeros(UNKNOWNS), np.eye(UNKNOWNS)]))
        matrix = (x[1:] - x[0]).T / 1e-6
        return x[0] - matrix @ z, matrix

    def fit(self, likelihood: Quadratic) -> "Peak":
        """Laplace's approximation, by Gauss-Newton steps."""
        z, identity = np.zeros(UNKNOWNS), np.eye(UNKNOWNS)
        cost = likelihood(self(z))
        for _ in range(25):
            offset, matrix = self.tangent(z)
            precision = matrix.T @ likelihood.information @ matrix + identity
            move = np.linalg.solve(precision, matrix.T @ (likelihood.pull - likelihood.information @ offset)) - z
            move /= max(1, np.abs(move[DIFFUSION]).max())
            for _ in range(8):
                if (gain := cost - likelihood(self(z + move)) - (z + move) @ (z + move)) > 0:
                    z, cost = z + move, cost - float(gain)
                    break
                move /= 3
            if gain < 0.01:
                break
        return Peak(
            self, z, precision, matrix @ np.linalg.solve(precision, matrix.T), cost + np.linalg.slogdet(precision)[1]
        )


class Peak(NamedTuple):
    prior: Prior
    z: np.ndarray
    precision: np.ndarray
    covariance: np.ndarray  # of the unknowns
    cost: float  # -2 log evidence

    @property
    def unknowns(self) -> np.ndarray:
        return self.prior(self.z)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        root = np.linalg.cholesky(self.precision)
        return self.prior(self.z + np.linalg.solve(root.T, rng.normal(size=(UNKNOWNS, count))).T)


def average_over_priors(likelihood: Quadratic, base: Prior, rng: np.random.Generator, count: int = 1000) -> np.ndarray:
    """Draws of the unknowns, (count, UNKNOWNS)."""
    priors = (Prior(base.diffusivity, base.pace, d, g, base.lag) for d, g in product(DIFFUSION_SHAPES, GROWTH_SHAPES))
    peaks = [prior.fit(likelihood) for prior in priors]
    shares = rng.multinomial(count, softmax([-peak.cost / 2 for peak in peaks]))
    return rng.permutation(np.concatenate([peak.draw(rng, share) for peak, share in zip(peaks, shares)]))
