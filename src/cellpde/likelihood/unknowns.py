"""The likelihood's unknowns as one vector: spline coefficients of D and G, a lag, sensing and memory."""

import numpy as np
from scipy.interpolate import BSpline

from cellpde.physics.laws import Curves

INNER_KNOTS = np.array([0.12, 0.3, 0.6])  # shares of the top density; closer at low density, where laws bend most
LAG_LENGTHS = np.array([0.08, 0.16, 0.28])  # shares of the experiment; a longer lag cannot be told from crowding
SIZE = len(INNER_KNOTS) + 4

DIFFUSION = slice(0, SIZE)
GROWTH = slice(SIZE, 2 * SIZE)
LAWS = slice(0, 2 * SIZE)
LAG = slice(2 * SIZE, 2 * SIZE + len(LAG_LENGTHS))
SENSING = LAG.stop  # the log of the radius over its first guess
MEMORY = SENSING + 1  # what the frames leave open of persistence and variety, in standard deviations
NARROWING = MEMORY + 1  # how much more slowly than the equation says short waves fade among pushing cells, likewise
UNKNOWNS = NARROWING + 1

KNOTS = np.concatenate([np.zeros(4), INNER_KNOTS, np.ones(4)])
NODES = np.convolve(KNOTS[1:-1], np.ones(3) / 3, "valid")  # a straight line's coefficients are its values here
splines = BSpline(KNOTS, np.eye(SIZE), 3)  # of u / top, as (densities, SIZE)

SAMPLES = np.linspace(0, 1, 48) ** 1.3  # where a curve is sampled to find its coefficients; spaced like the knots
PROJECTION = np.linalg.pinv(splines(SAMPLES))  # from those samples to the coefficients, by least squares


def curves(unknowns: np.ndarray, top: float, shares: np.ndarray = np.linspace(0, 1, 200)) -> Curves:  # noqa: B008
    """The laws of unknowns (..., UNKNOWNS), at these shares of the top density."""
    basis = splines(shares).T
    return Curves(top * shares, unknowns[..., DIFFUSION] @ basis, unknowns[..., GROWTH] @ basis)


def rate_factor(t: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
    """T(t) = 1 - Σ depth·shape(t), where a shape is exp(-(t/length)²), rescaled to fall from 1 to 0 over the frames."""
    shapes = np.exp(-(((t - t[0]) / (t[-1] - t[0]) / LAG_LENGTHS[:, None]) ** 2))
    return 1 - unknowns[..., LAG] @ ((shapes - shapes[:, -1:]) / (1 - shapes[:, -1:]))
