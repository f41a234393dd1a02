"""The simulator's own solve of ∂u_i/∂t = Δ(Φ_i(u)·u_i/u) + G_i·u_i + switches, with Φ' = D, for snapshots and grids."""

from math import ceil

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import correlate1d

from cellpde.simulation.mixture import Mixture

STABILITY = 0.4  # of 1/(D·Σ1/h²); explicit steps are stable up to 0.5
GROWTH_A_STEP = 0.02  # at most; Heun's error is about its square


def evolve(start: np.ndarray, spacing: np.ndarray, intervals: np.ndarray, laws: Mixture) -> np.ndarray:
    """The densities `[i, x, y, t]` at the start and after each interval: five points, mirrored walls, Heun's steps."""
    kirchhoff = cumulative_trapezoid(laws.diffusion, laws.u, initial=0)

    def rate(each: np.ndarray) -> np.ndarray:
        u = each.sum(0)
        phi = laws.at(kirchhoff, u) * np.divide(each, u, out=np.zeros_like(each), where=u > 0)
        spreading = sum(correlate1d(phi, [1, -2, 1], axis) / h**2 for axis, h in enumerate(spacing, 1))
        change = spreading + laws.at(laws.growth, u) * each
        if laws.crowding.any():
            change += (laws.at(laws.crowding, u) * each).sum(1) * each
        if laws.switching.any():
            flows = laws.at(laws.switching, u) * each[:, None]
            change += np.einsum("ij,ijxy->jxy", laws.heirs, flows) - flows.sum(1)
        return change

    seeded, exchange = start.sum(0).max(), (np.abs(laws.crowding) * laws.u + laws.switching).sum(1)
    reached = ((laws.growth > 0) | (exchange > 0)).any(0) | (laws.u <= seeded)
    spread = laws.diffusion[:, reached].max() * (spacing**-2).sum()
    pace = max(spread / STABILITY, (np.abs(laws.growth) + exchange).max() / GROWTH_A_STEP)
    frames = [start]
    for duration in intervals:
        each, steps = frames[-1], ceil(duration * pace)
        for _ in range(steps):
            euler = each + duration / steps * rate(each)
            each = (each + euler + duration / steps * rate(euler)) / 2
            laws.check_within(each.sum(0).max(), seeded)
        frames.append(each)
    return np.stack(frames, -1)
