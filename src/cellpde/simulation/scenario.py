"""Simulated wells with known laws: living cells, independent snapshots and noisy grids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cellpde.errors import CellpdeError
from cellpde.io.well import Well, whole_bins
from cellpde.simulation import camera, theory
from cellpde.simulation.cells import Frame
from cellpde.simulation.continuum import evolve
from cellpde.simulation.dish import Dish
from cellpde.simulation.figures import LIVING, NOISES, SEEDINGS, Figures
from cellpde.simulation.laws import DIFFUSION, GROWTH, capacity, densities, draw_cells, named_laws, seeded_density
from cellpde.simulation.life import Life
from cellpde.simulation.mixture import Mixture, kinds_at, seeded_shares
from cellpde.simulation.populations import Crowding, Population, Switch

__all__ = ["DIFFUSION", "GROWTH", "NOISES", "SEEDINGS", "Crowding", "Population", "Scenario", "Switch"]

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
        nx, ny = map(int, whole_bins(dish.extent))
        start = seeded_density(self, dish.extent, (PIXELS_A_BIN * nx, PIXELS_A_BIN * ny), rng)
        colours = np.random.default_rng([self.seed, 1])
        shares, truth = seeded_shares(self, start, colours), self.truth

        if self.noise in LIVING:
            lives = Life(self, dish, rng, colours).frames(start, shares, intervals)
            well = camera.film(self, t, [frame._replace(xy=frame.xy - dish.margin) for frame in lives], rng)
        else:
            each = evolve(shares * start, dish.extent / start.shape, intervals, Mixture.of(self))
            if self.noise == "grid":
                grids = np.array([own.reshape(nx, PIXELS_A_BIN, ny, PIXELS_A_BIN, -1).mean((1, 3)) for own in each])
                grids += rng.normal(0, GRID_NOISE * capacity(self), grids.shape)
                well = Well("", "", t, grids.sum(0), self.size, layers=grids if self.names else None)
            else:
                frames = []
                for now in np.moveaxis(each, -1, 0):
                    xy = draw_cells(now.sum(0), dish.extent, rng)
                    frames.append(Frame(xy, np.arange(len(xy)), kinds_at(xy, now, dish.extent, colours)))
                well = camera.film(self, t, frames, rng)
        return replace(well, name=name, condition=condition, populations=self.names, truth=truth)

    def _felt(self, u: np.ndarray) -> tuple[np.ndarray, ...]:
        """D, G and the density that a cell senses, at the density `u` of detected cells."""
        u = u / self.detected
        if self._crowded_laws is None:
            return *named_laws(self, u), u
        diffusion, sensed = self._crowded_laws
        return tuple(np.interp(u, densities(self), law) for law in (diffusion, named_laws(self, sensed)[1], sensed))

    @cached_property
    def _crowded_laws(self) -> tuple[np.ndarray, np.ndarray] | None:
        if self.lattice:
            return theory.lattice_laws(self)
        return theory.pair_force_laws(self) if self.pushing or self.adhesion else None
