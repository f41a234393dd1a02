"""Living cells: each senses the density ū around it, walks with w(ū), and divides or dies at the rate G(ū)."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from cellpde.simulation import walks
from cellpde.simulation.cells import Cells
from cellpde.simulation.dish import Dish
from cellpde.simulation.figures import Figures
from cellpde.simulation.forces import Potential
from cellpde.simulation.lattice import Lattice
from cellpde.simulation.laws import capacity, densities, draw_cells, named_laws, walk_coefficient

STEP = 0.005  # days at most; a cell then walks less than half its sensing radius
STRIDE = 0.5  # of a force's range at most, in one step, so that cells feel the force as they pass


class Life:
    def __init__(self, figures: Figures, dish: Dish, rng: np.random.Generator) -> None:
        self.figures, self.dish, self.rng = figures, dish, rng
        self.u, self.capacity = densities(figures), capacity(figures)
        self.walk, self.growth = walk_coefficient(figures), named_laws(figures, self.u)[1]
        self.potential = Potential.of(figures)
        self.lattice = Lattice(dish, figures.lattice) if figures.lattice else None

    def frames(self, density: np.ndarray, intervals: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The cells at the start and after each interval, and each one's row in the frame before."""
        cells, longest = self._founders(density), self._longest_step()
        yield cells.xy, cells.ancestor
        for duration in intervals:
            cells.ancestor = np.arange(len(cells))
            steps = ceil(duration / longest)
            for _ in range(steps):
                cells = self._step(cells, duration / steps)
            yield cells.xy, cells.ancestor

    def _longest_step(self) -> float:
        """Neither the walk nor the forces of a confluent well may carry a cell across a force's range."""
        w = self.walk[self.u <= self.capacity].max()
        strides = ((STRIDE * s) ** 2 / max(2 * w, abs(A) * self.capacity) for A, s in self.potential.terms)
        return min([STEP, *strides])

    def _founders(self, density: np.ndarray) -> Cells:
        figures, rng = self.figures, self.rng
        xy = self.lattice.seed(density, rng) if self.lattice else draw_cells(density, self.dish.extent, rng)
        xy = xy[self.dish.inside(xy)]
        cells = Cells(xy, np.zeros_like(xy), np.ones(len(xy)), np.zeros(len(xy), int), np.arange(len(xy)))
        if figures.variety and len(cells):
            cells.motility = rng.lognormal(0, figures.variety, len(cells))
            cells.motility /= cells.motility.mean()  # so that the truth is this well's own mean
        if figures.stages > 1:
            steady = 2 ** (-np.arange(figures.stages) / figures.stages)
            cells.stage = rng.choice(figures.stages, len(cells), p=steady / steady.sum())
        if figures.persistence_hours:
            w = cells.motility * np.interp(self.dish.sensed(xy), self.u, self.walk)
            cells.velocity = walks.steady_velocities(w, figures, rng)
        return cells

    def _step(self, cells: Cells, dt: float) -> Cells:
        sensed = self.dish.sensed(cells.xy)
        w = cells.motility * np.interp(sensed, self.u, self.walk)
        if self.lattice:
            self.lattice.hop(cells, w, dt, self.rng)
        else:
            walks.step(cells, w, self.potential.forces(cells.xy), dt, self.figures, self.rng)
            self.dish.carry(cells, dt)
            self.dish.reflect(cells)
        cells = cells.repeated(self._offspring(cells, np.interp(sensed, self.u, self.growth), dt))
        return self.lattice.settle(cells, self.rng) if self.lattice else cells

    def _offspring(self, cells: Cells, growth: np.ndarray, dt: float) -> np.ndarray:
        """0 for a cell that dies, 2 for one that divides, else 1; the mean is exp(G·dt)."""
        stages, chance = self.figures.stages, self.rng.random(len(cells))
        division, death = (np.maximum(sign * growth, 0) + self.figures.turnover for sign in (1, -1))
        dying = -np.expm1(-dt * death)
        if stages == 1:
            divides = chance < dying + (1 - dying) * np.expm1(dt * division)
        else:  # k stages, each left at the rate λ, multiply the cells at the rate λ(2^(1/k) - 1)
            advanced = cells.stage + self.rng.poisson(dt * division / (2 ** (1 / stages) - 1))
            divides, cells.stage = advanced >= stages, advanced % stages
        return np.where(chance < dying, 0, 1 + divides)
