"""Simulated wells with known laws: living cells, independent snapshots and noisy grids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from cellpde.errors import CellpdeError
from cellpde.io.well import Well
from cellpde.simulation import camera, theory
from cellpde.simulation.cells import Frame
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
from cellpde.simulation.mixture import Mixture, kinds_at, seeded_shares
from cellpde.simulation.populations import Crowding, Population, Switch
from cellpde.simulation.tracker import NONE, Tracker

__all__ = ["CAPACITY", "DIFFUSION", "GROWTH", "NOISES", "SEEDINGS", "Crowding", "Population", "Scenario", "Switch"]

BIN = 0.1  # mm at most, as the readers choose
PIXELS_A_BIN = 5  # along each axis, for the seeding and the solve
GRID_NOISE = 0.04  # of the capacity: the standard deviation in each bin of a noisy grid


@dataclass(frozen=True)
class Scenario(Figures):
    """An experiment to simulate; by default the size of the PC9 ones."""

    def laws(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true D and G, for long waves and long times, at the density `u` of detected cells."""
        diffusion, growth, _ = self._felt(u)
        return diffusion, growth

    @property
    def truth(self) -> np.ndarray:
        """The `Mixture.rows` of the true laws; for one population, u, D and G."""
        u = densities(self) * self.detected
        return Mixture.with_laws(self, u, [own._felt(u) for own in self.each_alone()]).rows()[:, ::6]

    def mixed(self, *shares: float) -> Self:
        """The same experiment with its populations, in order of name, seeded in these shares."""
        if len(shares) != len(self.populations):
            raise CellpdeError(f"a simulation of {len(self.populations)} populations takes as many shares in a ratio")
        return replace(self, populations=tuple(replace(own, share=s) for own, s in zip(self.populations, shares)))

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
        colours = np.random.default_rng([self.seed, 1])
        shares, truth = seeded_shares(self, start, colours), self.truth

        if self.noise in LIVING:
            lives = Life(self, dish, rng, colours).frames(start, shares, intervals)
            frames = [frame._replace(xy=frame.xy - dish.margin) for frame in lives]
        else:
            each = evolve(shares * start, dish.extent / start.shape, intervals, Mixture.of(self))
            if self.noise == "grid":
                grids = np.array([own.reshape(nx, PIXELS_A_BIN, ny, PIXELS_A_BIN, -1).mean((1, 3)) for own in each])
                grids += rng.normal(0, GRID_NOISE * capacity(self), grids.shape)
                well = Well(name, condition, t, grids.sum(0), self.size, truth=truth)
                return replace(well, populations=self.names, layers=grids) if self.names else well
            frames = []
            for now in np.moveaxis(each, -1, 0):
                xy = draw_cells(now.sum(0), dish.extent, rng)
                frames.append(Frame(xy, np.arange(len(xy)), kinds_at(xy, now, dish.extent, colours)))
        return replace(self._film(name, condition, t, frames, rng), truth=truth)

    def _film(self, name: str, condition: str, t: np.ndarray, frames: list[Frame], rng: np.random.Generator) -> Well:
        """The cells as they are found, with their tracks and parents if those are asked for."""
        tracker = Tracker(self, rng.spawn(1)[0])  # a stream of its own, so that tracking changes no position
        cells, kinds, tracks = [], [], []
        for frame, (xy, ancestor, kind) in enumerate(frames):
            if self.jitter:
                xy = xy + rng.normal(0, self.jitter, xy.shape)
            in_view = camera.in_view(xy, self)
            found = in_view & camera.detected(len(xy), frame, self, rng)
            false = camera.false_cells(found.sum(), frame, self, rng)
            cells.append(np.vstack([xy[found], false]))
            kinds.append(np.resize(kind[found], len(cells[-1])))  # false cells take the true ones' colours
            if self.tracks:
                tracks.append(np.append(tracker.follow(xy, ancestor, in_view)[found], np.full(len(false), NONE)))
        size = camera.stated_size(self)
        well = Well.from_cells(name, condition, t, tuple(cells), size, _bins(size))
        well = replace(well, populations=self.names, kinds=tuple(kinds)) if self.names else well
        return replace(well, tracks=tuple(tracks), parents=tracker.parents(tracks)) if self.tracks else well

    def _felt(self, u: np.ndarray) -> tuple[np.ndarray, ...]:
        """D, G and the density that a cell senses, at the density `u` of detected cells."""
        u = u / self.detected
        if self._crowded_laws is None:
            return *named_laws(self, u), u
        diffusion, sensed = self._crowded_laws
        return tuple(np.interp(u, DENSITIES, law) for law in (diffusion, named_laws(self, sensed)[1], sensed))

    @cached_property
    def _crowded_laws(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.lattice:
            return theory.lattice_laws(self)
        return theory.pair_force_laws(self) if self.pushing or self.adhesion else None


def _bins(size: Sequence[float]) -> tuple[int, int]:
    return ceil(size[0] / BIN - 1e-9), ceil(size[1] / BIN - 1e-9)
