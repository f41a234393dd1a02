"""Simulated wells with known laws: living cells, independent snapshots and noisy grids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from cellpde.io.well import Well
from cellpde.simulation import camera, theory
from cellpde.simulation.continuum import evolve
from cellpde.simulation.dish import Dish
from cellpde.simulation.figures import LIVING, NOISES, SEEDINGS, Figures
from cellpde.simulation.laws import (
    CAPACITY,
    DENSITIES,
    DIFFUSION,
    GROWTH,
    capacity,
    densities,
    draw_cells,
    named_laws,
    seeded_density,
)
from cellpde.simulation.life import Life
from cellpde.simulation.tracker import NONE, Tracker

__all__ = ["CAPACITY", "DIFFUSION", "GROWTH", "NOISES", "SEEDINGS", "Scenario"]

BIN = 0.1  # mm at most, as the readers choose
PIXELS_A_BIN = 5  # along each axis, for the seeding and the solve
GRID_NOISE = 0.04  # of the capacity: the standard deviation in each bin of a noisy grid


@dataclass(frozen=True)
class Scenario(Figures):
    """An experiment to simulate; by default the size of the PC9 ones."""

    def laws(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true D and G, for long waves and long times, at the density `u` of detected cells."""
        if self._crowded_laws is None:
            return named_laws(self, u / self.detected)
        diffusion, growth = (np.interp(u / self.detected, DENSITIES, law) for law in self._crowded_laws)
        return diffusion, growth

    def treated(self, movement: float, growth: float) -> Self:
        """The same experiment with the true D and G multiplied by these."""
        scaled = {name: movement * getattr(self, name) for name in ("motility", "pushing", "adhesion")}
        return replace(self, **scaled, proliferation=growth * self.proliferation)

    def simulate(self, name: str = "simulated", condition: str = "") -> Well:
        rng, dish = np.random.default_rng(self.seed), Dish(self)
        t = np.linspace(0, self.hours / 24, self.frames)
        lag = self.lag_hours / 24
        intervals = np.diff(t + lag * np.exp(-t / lag) if lag else t)
        nx, ny = _bins(dish.extent.tolist())
        start = seeded_density(self, dish.extent, (PIXELS_A_BIN * nx, PIXELS_A_BIN * ny), rng)
        levels = densities(self)
        u = levels[::6] * self.detected
        truth = np.array([u, *self.laws(u)])

        if self.noise in LIVING:
            frames = [(xy - dish.margin, rows) for xy, rows in Life(self, dish, rng).frames(start, intervals)]
        else:
            density = evolve(start, dish.extent / start.shape, intervals, *self.laws(levels), levels)
            if self.noise == "grid":
                grid = density.reshape(nx, PIXELS_A_BIN, ny, PIXELS_A_BIN, -1).mean((1, 3))
                grid += rng.normal(0, GRID_NOISE * capacity(self), grid.shape)
                return Well(name, condition, t, grid, self.size, truth=truth)
            snapshots = (draw_cells(frame, dish.extent, rng) for frame in np.moveaxis(density, -1, 0))
            frames = [(xy, np.arange(len(xy))) for xy in snapshots]

        cells, tracks, parents = self._film(frames, rng)
        size = camera.stated_size(self)
        well = Well.from_cells(name, condition, t, cells, size, _bins(size))
        return replace(well, truth=truth, tracks=tracks, parents=parents)

    def _film(
        self, frames: list[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator
    ) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...] | None, dict[int, int] | None]:
        """The cells as they are found, with their tracks and parents if those are asked for."""
        tracker = Tracker(self, rng.spawn(1)[0])  # a stream of its own, so that tracking changes no position
        cells, tracks = [], []
        for frame, (xy, ancestor) in enumerate(frames):
            if self.jitter:
                xy = xy + rng.normal(0, self.jitter, xy.shape)
            in_view = camera.in_view(xy, self)
            found = in_view & camera.detected(len(xy), frame, self, rng)
            false = camera.false_cells(found.sum(), frame, self, rng)
            cells.append(np.vstack([xy[found], false]))
            if self.tracks:
                tracks.append(np.append(tracker.follow(xy, ancestor, in_view)[found], np.full(len(false), NONE)))
        return (tuple(cells), tuple(tracks), tracker.parents(tracks)) if self.tracks else (tuple(cells), None, None)

    @cached_property
    def _crowded_laws(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.lattice:
            return theory.lattice_laws(self)
        return theory.pair_force_laws(self) if self.pushing or self.adhesion else None


def _bins(size: Sequence[float]) -> tuple[int, int]:
    return ceil(size[0] / BIN - 1e-9), ceil(size[1] / BIN - 1e-9)
