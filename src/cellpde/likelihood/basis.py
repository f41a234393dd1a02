"""The unknowns as one vector: spline coefficients of D and of G, the depth of a lag, and the sensing radius."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

INNER_KNOTS = np.array([0.12, 0.3, 0.6])  # closer at low density, where laws bend most
SIZE = len(INNER_KNOTS) + 4
LAG_LENGTHS = np.array([0.08, 0.16, 0.28])  # shares of the experiment's length

DIFFUSION = slice(0, SIZE)
GROWTH = slice(SIZE, 2 * SIZE)
LAG = slice(2 * SIZE, 2 * SIZE + len(LAG_LENGTHS))
SENSING = LAG.stop  # the log of the radius over its first guess
UNKNOWNS = SENSING + 1

KNOTS = np.concatenate([np.zeros(4), INNER_KNOTS, np.ones(4)])
NODES = np.convolve(KNOTS[1:-1], np.ones(3) / 3, "valid")  # a straight line's coefficients are its values here
_SPLINES = BSpline(KNOTS, np.eye(SIZE), 3)
_INTEGRALS = _SPLINES.antiderivative()


@dataclass(frozen=True)
class Basis:
    """Cubic splines on densities from 0 to `top`. Each method gives (densities, SIZE)."""

    top: float

    def diffusion(self, u: np.ndarray) -> np.ndarray:
        """D, held at its end value beyond `top`."""
        return _SPLINES(np.clip(u / self.top, 0, 1))

    def walking(self, u: np.ndarray) -> np.ndarray:
        """d = (1/u)∫D, the coefficient of one cell's random walk."""
        s = np.maximum(u / self.top, 1e-9)[:, None]
        return (_INTEGRALS(np.minimum(s[:, 0], 1)) + np.maximum(s - 1, 0) * _SPLINES(1.0)) / s

    def growth(self, u: np.ndarray) -> np.ndarray:
        """G, continued along its end slope beyond `top`."""
        return self.diffusion(u) + np.maximum(u / self.top - 1, 0)[:, None] * _SPLINES(1.0, 1)


def lag_shapes(t: np.ndarray) -> np.ndarray:
    """(frames, lags): each falls from 1 at the first frame to 0 at the last. The rate factor is 1 - depth × shape."""
    shapes = np.exp(-(((t - t[0])[:, None] / (t[-1] - t[0]) / LAG_LENGTHS) ** 2))
    return (shapes - shapes[-1]) / (1 - shapes[-1])


def rate_factor(t: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
    return 1 - lag_shapes(t) @ unknowns[LAG]
