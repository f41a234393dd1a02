"""The simulator's own solve of u_t = ΔΦ(u) + G(u)u, with Φ' = D, for snapshots and grids."""

from math import ceil

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import correlate1d

from cellpde.simulation.laws import DENSITIES

STABILITY = 0.4  # of 1/(D·Σ1/h²); explicit steps are stable up to 0.5
GROWTH_A_STEP = 0.02  # at most; Heun's error is about its square


def evolve(
    start: np.ndarray,
    spacing: np.ndarray,
    intervals: np.ndarray,
    diffusion: np.ndarray,
    growth: np.ndarray,
    levels: np.ndarray = DENSITIES,
) -> np.ndarray:
    """The density `[x, y, t]` at the start and after each interval: five points, mirrored walls, Heun's steps."""
    kirchhoff = cumulative_trapezoid(diffusion, levels, initial=0)

    def rate(u: np.ndarray) -> np.ndarray:
        phi = np.interp(u, levels, kirchhoff)
        spreading = sum(correlate1d(phi, [1, -2, 1], axis) / h**2 for axis, h in enumerate(spacing))
        return spreading + np.interp(u, levels, growth) * u

    reached = (growth > 0) | (levels <= start.max())
    pace = max(diffusion[reached].max() * (spacing**-2).sum() / STABILITY, np.abs(growth).max() / GROWTH_A_STEP)
    frames = [start]
    for duration in intervals:
        u, steps = frames[-1], ceil(duration * pace)
        for _ in range(steps):
            euler = u + duration / steps * rate(u)
            u = (u + euler + duration / steps * rate(euler)) / 2
        frames.append(u)
    return np.stack(frames, -1)
