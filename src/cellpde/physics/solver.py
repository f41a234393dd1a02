"""The forward solve of u_t = ∇·(D(u)∇u) + G(u)u with no flux through the walls.

With Φ' = D the equation is u_t = ΔΦ(u) + G(u)u. Finite volumes conserve cells; Runge-Kutta-Chebyshev steps keep
stiff diffusion explicit. Both are of second order.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from math import ceil

import numpy as np
from scipy import sparse

Law = Callable[[np.ndarray], np.ndarray]

DAMPING = 4.0  # far above the usual 2/13, so that the ripples of single cells die out within a few steps


def laplacian(shape: Sequence[int], spacing: Sequence[float] | np.ndarray, order: int = 2) -> sparse.csr_array:
    """The no-flux Laplacian on a flattened grid. Order 4 is more exact on smooth fields but can dip below zero."""
    axes = []
    for n, h in zip(shape, spacing):
        difference = sparse.eye_array(n, format="csr")[1:] - sparse.eye_array(n, format="csr")[:-1]
        second = -difference.T @ difference
        axes.append((second if order == 2 else second - second @ second / 12) / h**2)
    return sparse.kronsum(axes[1], axes[0], format="csr")


def spectral_radius(operator: sparse.csr_array) -> float:
    return float(abs(operator).sum(1).max())


def step(rate: Callable[[np.ndarray], np.ndarray], y: np.ndarray, dt: float, stiffness: float) -> np.ndarray:
    """One step of y' = rate(y), stable for decay rates up to `stiffness`."""
    _, first, stages = next(scheme for scheme in map(_chebyshev, count(2)) if scheme[0] >= dt * stiffness)
    push = dt * rate(y)
    older, old = y, y + first * push
    for mu, nu, slope, start in stages:
        new = rate(old)
        new *= slope * dt
        new += (1 - mu - nu) * y + mu * old + nu * older + start * push
        older, old = old, new
    return old


@cache
def _chebyshev(stages: int) -> tuple[float, float, list[tuple[float, ...]]]:
    """The second-order Runge-Kutta-Chebyshev scheme: how stiff a step it bears, and its coefficients."""
    w0 = 1 + DAMPING / stages**2
    value, slope, curve = [1.0, w0], [0.0, 1.0], [0.0, 0.0]
    for _ in range(stages - 1):
        curve.append(4 * slope[-1] + 2 * w0 * curve[-1] - curve[-2])
        slope.append(2 * value[-1] + 2 * w0 * slope[-1] - slope[-2])
        value.append(2 * w0 * value[-1] - value[-2])
    w1 = slope[-1] / curve[-1]
    b = [curve[max(j, 2)] / slope[max(j, 2)] ** 2 for j in range(stages + 1)]
    rows: list[tuple[float, ...]] = []
    for j in range(2, stages + 1):
        ratio = 2 * b[j] / b[j - 1]
        rows.append((ratio * w0, -b[j] / b[j - 2], ratio * w1, (b[j - 1] * value[j - 1] - 1) * ratio * w1))
    return (w0 + 0.95) / w1, b[1] * w1, rows


def durations(t: np.ndarray, rate_factor: np.ndarray | None = None) -> np.ndarray:
    """Each interval's length as the cells live it; the rate factor is linear between frames."""
    return np.diff(t) * (1 if rate_factor is None else (rate_factor[1:] + rate_factor[:-1]) / 2)


def solve(
    start: np.ndarray,
    spacing: Sequence[float] | np.ndarray,
    intervals: np.ndarray,
    u: np.ndarray,
    diffusion: np.ndarray,
    growth: np.ndarray,
    steps: int = 60,
) -> np.ndarray:
    """The density `[x, y, t]` at the start and after each interval, for laws tabulated at evenly spaced `u`.

    Beyond `u`, D keeps its end values and G follows its end slopes, though it never rises with further crowding.
    """
    low, width = u[0], u[1] - u[0]
    potential = width * np.concatenate([[0], np.cumsum(diffusion[1:] + diffusion[:-1]) / 2])
    potential_slope = np.concatenate([diffusion[:1] * width, np.diff(potential), diffusion[-1:] * width])
    rise = np.diff(growth)
    growth_slope = np.concatenate([rise[:1], rise, np.minimum(rise[-1:], 0)])
    operator = laplacian(start.shape, spacing)

    def rate(y: np.ndarray) -> np.ndarray:
        position = (y - low) / width
        piece = np.clip(position + 1, 0, len(u)).astype(np.intp)
        node = np.maximum(piece - 1, 0)
        position -= node
        flow = operator @ (potential[node] + position * potential_slope[piece])
        return flow + (growth[node] + position * growth_slope[piece]) * y

    pace = float(np.abs(growth).max())
    crowding = -growth_slope[-1] / width * 2 * max(start.max(), u[-1])
    stiffness = spectral_radius(operator) * diffusion.max() + pace + crowding
    frames = [np.maximum(start, 0).ravel()]
    for duration in intervals:
        y, pieces = frames[-1], ceil(duration * max(steps / max(intervals.sum(), 1e-300), steps * pace / 10))
        for _ in range(pieces):
            y = step(rate, y, duration / pieces, stiffness)
        frames.append(y)
    return np.stack(frames, -1).reshape(*start.shape, -1)


def regrid(u: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The same cells on other equal bins over the same field; further axes are kept."""
    for axis, new in enumerate(shape):
        if new != (old := u.shape[axis]):
            edges, own = np.linspace(0, old, new + 1)[:, None], np.arange(old)
            overlap = sparse.csr_array(np.maximum(np.minimum(edges[1:], own + 1) - np.maximum(edges[:-1], own), 0))
            rows = np.moveaxis(u, axis, 0)
            u = np.moveaxis((overlap @ rows.reshape(old, -1)).reshape(new, *rows.shape[1:]), 0, axis) * new / old
    return u
