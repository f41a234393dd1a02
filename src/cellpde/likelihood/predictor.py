"""Predict the next frame from the present one, with the prediction's derivative in every unknown.

Cells walk with coefficient d(ū) and grow at rate G(ū), where ū is the density that each senses, itself left out:

    ρ_t = Δ(d(ū)ρ) + G(ū)ρ

For a smooth field ū = ρ, and this is the equation itself. The state is (bins, 1 + unknowns): ρ, then its derivatives.
"""

from collections.abc import Callable, Iterator
from itertools import accumulate
from math import ceil

import numpy as np
from scipy import sparse
from scipy.fft import dct, idct

from cellpde.errors import CellpdeError
from cellpde.likelihood.basis import DIFFUSION, GROWTH, LAG, SENSING, SIZE, Basis, lag_shapes, rate_factor
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Dynamics
from cellpde.physics.solver import durations, laplacian, spectral_radius, step

LEVELS = 400  # rows of the table of the laws
REAL = np.float32


class Diverged(CellpdeError):
    """The solve blew up with these unknowns."""


class Predictor:
    def __init__(
        self, frames: Frames, basis: Basis, unknowns: np.ndarray, radius: float = 0, lasting: float = 0
    ) -> None:
        """`radius` is the sensing radius, 0 for a smooth field; `lasting` the share of cells that are seen again."""
        self.frames, self.basis, self.unknowns, self.lasting = frames, basis, unknowns, lasting
        self.radius = radius * np.exp(unknowns[SENSING])
        self.levels = np.linspace(0, 2 * basis.top, LEVELS)
        self.intervals = durations(frames.t, np.maximum(rate_factor(frames.t, unknowns), 1e-3))
        self.lags = np.stack([durations(frames.t, -shape) for shape in lag_shapes(frames.t).T], 1)
        self.laplacian = laplacian(frames.shape, frames.spacing, 4 if frames.of_cells else 2).astype(REAL)
        self.fastest_mode = spectral_radius(self.laplacian)
        self.kernels = _gaussian(frames, self.radius) if radius else []
        self.walk = basis.walking(self.levels) @ unknowns[DIFFUSION]
        rising = unknowns[GROWTH][-1] > unknowns[GROWTH][-2]  # continued, such a G would blow up in a finite time
        self.growth_splines = basis.diffusion if rising else basis.growth
        self.growth = self.growth_splines(self.levels) @ unknowns[GROWTH]

    def sense(self, state: np.ndarray) -> np.ndarray:
        for kernel in self.kernels:
            state = kernel @ state
        return state

    def crowding(self, rho: np.ndarray) -> np.ndarray:
        """The densities that a few typical cells sense."""
        sensed = np.sort(np.maximum(self.sense(rho), 0))
        return np.interp((np.arange(5) + 0.5) / 5 * sensed.sum(), np.cumsum(sensed), sensed)

    def run(self, start: np.ndarray) -> Iterator[np.ndarray]:
        """The state at every frame, with no look at the data after `start`."""
        return accumulate(range(len(self.intervals)), self.advance, initial=start.astype(REAL))

    def advance(self, state: np.ndarray, interval: int) -> np.ndarray:
        duration = self.intervals[interval]
        walk = float(np.interp(self.crowding(state[:, 0]), self.levels, self.walk).mean())
        reach = self.levels <= self.basis.top
        spreading = max(self.unknowns[DIFFUSION].max(), self.walk.max())
        pace = float(np.abs(self.growth[reach]).max())
        stiffness = self.fastest_mode * spreading * (1.3 if self.radius else 1.05) + max(3 * pace, -2 * self.growth[-1])
        steps = min(ceil(max(5 * pace * duration, np.sqrt(stiffness * duration))), 30 if pace * duration > 1 else 6)
        for k in range(steps):
            rate = self._rate(interval, walk * duration * (k + 0.5) / steps)
            with np.errstate(over="ignore", invalid="ignore"):
                state = step(rate, state, float(duration / steps), stiffness)
        if not np.abs(state).max() < 1e15:
            raise Diverged("no law within reach of the solver fits these frames; look at them with `cellpde inspect`")
        return state

    def _rate(self, interval: int, spread: float) -> Callable[[np.ndarray], np.ndarray]:
        """The right-hand side once cells have walked for d·t = `spread` since they were seen."""
        table, own = self._table(spread), 0.0
        if self.radius:
            own = self.lasting**2 / (2 * np.pi * (self.radius**2 + 4 * spread))
        width, lag = float(self.levels[1]), (self.lags[interval] / self.intervals[interval]).astype(REAL)
        radius2, own_slope = float(self.radius**2), float(2 * own * self.radius**2 / (self.radius**2 + 4 * spread))
        own = float(own)

        def rate(state: np.ndarray) -> np.ndarray:
            rho, sensed = state[:, :1], self.sense(state)
            position = (sensed[:, 0] - own) / width
            row = np.clip(position, 0, LEVELS - 2).astype(np.intp)
            laws = table[row]
            beyond = np.clip(position - row.astype(REAL), 0, 1) * width
            if self.radius:  # a wider kernel is a narrower one left to diffuse
                sensed[:, 1 + SENSING] += radius2 * (self.laplacian @ sensed[:, 0]) + own_slope
            values, slopes = laws[:, 0:4:2] + beyond[:, None] * laws[:, 1:4:2], rho * laws[:, 1:4:2]
            if self.radius:
                moving, change = (values[:, k, None] * state + slopes[:, k, None] * sensed for k in (0, 1))
            else:
                moving, change = ((values + slopes)[:, k, None] * state for k in (0, 1))
            moving[:, 0], change[:, 0] = (rho * values).T
            moving[:, 1 : 1 + SIZE] += rho * laws[:, 4 : 4 + SIZE]
            change[:, 1 + SIZE : 1 + 2 * SIZE] += rho * laws[:, 4 + SIZE :]
            change += self.laplacian @ moving
            change[:, 1 + LAG.start : 1 + LAG.stop] += change[:, :1] * lag
            return change

        return rate

    def _table(self, spread: float) -> np.ndarray:
        """d, d', G, G' and the splines of d and G, each averaged over what is not yet known of ū."""
        u, ratio = self.levels, np.zeros(LEVELS)
        if self.radius:
            unknown = (1 / self.radius**2 - self.lasting**2 / (self.radius**2 + 2 * spread)) / (4 * np.pi)
            relative = unknown / np.maximum(u, u[1] / 10)
            ratio = (relative + np.sqrt(relative**2 + 4 * relative)) / 2
        share = 1 / (2 + ratio[:, None])  # two points with the mean and variance of ū, both positive
        walking, growing = (
            share * splines(u * (1 + ratio)) + (1 - share) * splines(u / (1 + ratio))
            for splines in (self.basis.walking, self.growth_splines)
        )
        walk, growth = walking @ self.unknowns[DIFFUSION], growing @ self.unknowns[GROWTH]
        slopes = [np.diff(law, append=law[-1]) / u[1] for law in (walk, growth)]
        return np.column_stack([walk, slopes[0], growth, slopes[1], walking, growing]).astype(REAL)

    def dynamics(self) -> Dynamics:
        """How small ripples fare among the typical cells of each frame."""
        k2 = self.frames.k2.ravel()
        felt = np.exp(-k2 * self.radius**2 / 2)
        fields = self.frames.u.reshape(len(k2), -1)
        u = np.stack([self.crowding(field) for field in (fields[:, 1:] + fields[:, :-1]).T / 2])
        dt = self.intervals[:, None, None]

        def at(law: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            value, slope = (np.interp(u, self.levels, f)[..., None] for f in (law, np.gradient(law, self.levels)))
            return dt * value, dt * (value + u[..., None] * slope * felt)

        walking, spreading = at(self.walk)
        events, growing = at(self.growth)
        events = np.abs(events) + 0.3 * np.abs(events).mean() + 1e-9
        return Dynamics.of(k2 * spreading, k2 * walking, np.minimum(growing, 3), events)


def _gaussian(frames: Frames, radius: float) -> list[sparse.csr_array]:
    """The Gaussian kernel along each axis, with mirrors at the walls and the right variance on any grid."""
    matrices = []
    for n, side in zip(frames.shape, frames.size):
        transfer = np.exp(-((np.pi * np.arange(n) / side * radius) ** 2) / 2)
        dense = idct(transfer[:, None] * dct(np.eye(n), axis=0, norm="ortho"), axis=0, norm="ortho")
        dense[np.abs(dense) < 2e-3] = 0
        matrices.append(sparse.csr_array(dense / dense.sum(1, keepdims=True)))
    nx, ny = frames.shape
    along_x, along_y = sparse.kron(matrices[0], sparse.eye_array(ny)), sparse.kron(sparse.eye_array(nx), matrices[1])
    return [along_x.tocsr().astype(REAL), along_y.tocsr().astype(REAL)]
