"""Simulated wells with known laws: living cells, independent snapshots and noisy grids."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter

from cellpde.errors import CellpdeError
from cellpde.io.well import Well
from cellpde.physics.domain import regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import solve

Law = Callable[[np.ndarray], np.ndarray]
CAPACITY = 1800.0  # cells/mm²; the laws below are written in U = u / CAPACITY

DIFFUSION: dict[str, Law] = {
    "constant": lambda U: 0.012 + 0 * U,
    "porous": lambda U: 0.001 + 0.03 * U,
    "exponential": lambda U: 0.002 * np.exp(2.5 * U),
    "falling": lambda U: 0.004 + 0.016 * np.exp(-2.5 * U),
    "saturating": lambda U: 0.003 + 0.02 * U / (U + 0.3),
}
GROWTH: dict[str, Law] = {
    "logistic": lambda U: 1.4 * (1 - U),
    "gompertz": lambda U: -0.7 * np.log((U + 0.05) / 1.05),
    "allee": lambda U: 3.2 * (1 - U) * (U + 0.1),
    "dying": lambda U: -0.3 - 0.3 * U,
    "richards": lambda U: 1.1 * (1 - U**2),
}
SEEDINGS = ("scratch", "disc", "patches", "even")
NOISES = ("living", "missed", "snapshots", "grid")
PIXEL = 0.01  # mm


@dataclass(frozen=True)
class Scenario:
    """An experiment to simulate; by default the size of the PC9 ones."""

    diffusion: str = "porous"
    growth: str = "logistic"
    seeding: str = "patches"
    noise: str = "living"
    frames: int = 12
    hours: float = 44.0
    size: tuple[float, float] = (1.41, 1.05)
    sensing_radius: float = 0.04
    motility: float = 1.0  # multiplies D
    proliferation: float = 1.0  # multiplies G
    lag_hours: float = 0.0  # the right-hand side rises from nothing over about this long
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in {"diffusion": DIFFUSION, "growth": GROWTH, "seeding": SEEDINGS, "noise": NOISES}.items():
            if getattr(self, name) not in choices:
                raise CellpdeError(f"there is no {name} {getattr(self, name)!r}; choose from {', '.join(choices)}")
        limits = {
            "frames": (3, 1000),
            "hours": (0.1, 1000),
            "size": (0.3, 20),
            "motility": (0, 20),
            "proliferation": (0, 20),
        }
        for name, (low, high) in limits.items():
            if not low <= np.min(getattr(self, name)) <= np.max(getattr(self, name)) <= high:
                raise CellpdeError(f"a simulation's {name} must be from {low} to {high}")

    @property
    def detected(self) -> float:
        return 0.9 if self.noise == "missed" else 1.0

    def laws(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true D and G at the density `u` of detected cells."""
        U = u / self.detected / CAPACITY
        return self.motility * DIFFUSION[self.diffusion](U), self.proliferation * GROWTH[self.growth](U)

    def simulate(self, name: str = "simulated", condition: str = "") -> Well:
        rng = np.random.default_rng(self.seed)
        t = np.linspace(0, self.hours / 24, self.frames)
        lag = self.lag_hours / 24
        intervals = np.diff(t + lag * np.exp(-t / lag) if lag else t)
        bins = (ceil(self.size[0] / 0.1 - 1e-9), ceil(self.size[1] / 0.1 - 1e-9))
        start = self._seeding(rng, (5 * bins[0], 5 * bins[1]))
        u = np.linspace(0, 2 * CAPACITY, 721)
        diffusion, growth = self.laws(u * self.detected)
        truth = np.array([u * self.detected, diffusion, growth])[:, ::6]

        if self.noise in ("living", "missed"):
            lives = self._live(rng, self._draw(rng, start), intervals, u, diffusion, growth)
            cells = tuple(xy[rng.random(len(xy)) < self.detected] for xy in lives)
        else:
            density = solve(Curves(u, diffusion, growth), start, self.size, intervals)
            if self.noise == "grid":
                grid = regrid(density, bins)
                grid += rng.normal(0, 0.04 * CAPACITY, grid.shape)
                return Well(name, condition, t, grid, self.size, truth=truth)
            cells = tuple(self._draw(rng, frame) for frame in np.moveaxis(density, -1, 0))
        return replace(Well.from_cells(name, condition, t, cells, self.size, bins), truth=truth)

    def _seeding(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        x, y = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in shape), indexing="ij")
        waves = gaussian_filter(rng.normal(size=shape), 6)
        patterns: dict[str, Callable[[], np.ndarray]] = {
            "scratch": lambda: 0.2 * (1 + np.tanh((np.abs(x) - 0.17) / 0.02)),
            "disc": lambda: 0.35 * (1 + np.tanh((0.3 - np.hypot(x * self.size[0] / self.size[1], y)) / 0.03)),
            "patches": lambda: 0.03 + 0.25 * (1 + np.tanh(1.5 * (waves - waves.mean()) / waves.std() - 0.7)),
            "even": lambda: np.full(shape, 0.2),
        }
        return CAPACITY * patterns[self.seeding]() * (2 if self.growth == "dying" else 1)

    def _draw(self, rng: np.random.Generator, density: np.ndarray) -> np.ndarray:
        spacing = np.divide(self.size, density.shape)
        counts = rng.poisson(np.maximum(density, 0) * spacing.prod())
        corners = np.repeat(np.indices(density.shape).reshape(2, -1).T, counts.ravel(), axis=0)
        return (corners + rng.random(corners.shape)) * spacing

    def _live(
        self,
        rng: np.random.Generator,
        xy: np.ndarray,
        intervals: np.ndarray,
        u: np.ndarray,
        diffusion: np.ndarray,
        growth: np.ndarray,
    ) -> list[np.ndarray]:
        """Each cell senses ū around it, walks with coefficient (1/ū)∫D, and divides or dies at rate G(ū)."""
        size = np.array(self.size)
        shape = np.round(size / PIXEL).astype(int)
        walk = np.concatenate([diffusion[:1], cumulative_trapezoid(diffusion, u) / u[1:]])
        frames = [xy]
        for duration in intervals:
            steps = ceil(duration / 0.005)
            dt = duration / steps
            for _ in range(steps):
                pixel = np.ravel_multi_index((xy / size * shape).astype(int).T, shape, mode="clip")
                density = np.bincount(pixel, minlength=shape.prod()).reshape(shape) * (shape / size).prod()
                sensed = gaussian_filter(density, self.sensing_radius * shape / size).ravel()[pixel]
                sensed -= 1 / (2 * np.pi * self.sensing_radius**2)
                xy = xy + rng.normal(size=xy.shape) * np.sqrt(2 * dt * np.interp(sensed, u, walk))[:, None]
                xy = size - np.abs(size - np.abs(xy))
                change = np.expm1(dt * np.interp(sensed, u, growth))
                xy = np.repeat(xy, 1 + np.sign(change).astype(int) * (rng.random(len(xy)) < np.abs(change)), axis=0)
            frames.append(xy)
        return frames
