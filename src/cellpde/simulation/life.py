"""Living cells: each senses the density ū around it, walks with w(ū), and divides or dies at the rate G(ū).

With several populations ū counts them all, each has its own laws, and a cell may switch.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from cellpde.simulation import walks
from cellpde.simulation.cells import Cells, Frame
from cellpde.simulation.dish import Dish
from cellpde.simulation.figures import Figures
from cellpde.simulation.forces import Potential
from cellpde.simulation.lattice import Lattice
from cellpde.simulation.laws import capacity, draw_cells, walk_coefficient
from cellpde.simulation.mixture import Mixture, draw_kinds, kinds_at

STEP = 0.005  # days at most; a cell then walks less than half its sensing radius
STRIDE = 0.5  # of a force's range at most, in one step, so that cells feel the force as they pass


class Life:
    def __init__(self, figures: Figures, dish: Dish, rng: np.random.Generator, colours: np.random.Generator) -> None:
        """`colours` draws the populations, so that those with the same laws live exactly as one would."""
        self.figures, self.dish, self.rng, self.colours = figures, dish, rng, colours
        self.laws, self.capacity = Mixture.of(figures), capacity(figures)
        self.walk = np.array([walk_coefficient(own) for own in figures.each_alone()])
        self.potential = Potential.of(figures)
        self.lattice = Lattice(dish, figures.lattice) if figures.lattice else None

    def frames(self, density: np.ndarray, shares: np.ndarray, intervals: np.ndarray) -> Iterator[Frame]:
        """The cells at the start and after each interval."""
        cells, longest = self._founders(density, shares), self._longest_step()
        yield Frame(cells.xy, cells.ancestor, cells.kind)
        for duration in intervals:
            cells.ancestor = np.arange(len(cells))
            steps = ceil(duration / longest)
            for _ in range(steps):
                cells = self._step(cells, duration / steps)
                self.laws.check_within(len(cells) / self.dish.extent.prod(), density.max())
            yield Frame(cells.xy, cells.ancestor, cells.kind)

    def _longest_step(self) -> float:
        """Neither the walk nor the forces of a confluent well may carry a cell across a force's range."""
        w = self.walk[:, self.laws.u <= self.capacity].max()
        strides = ((STRIDE * s) ** 2 / max(2 * w, abs(A) * self.capacity) for A, s in self.potential.terms)
        return min([STEP, *strides])

    def _founders(self, density: np.ndarray, shares: np.ndarray) -> Cells:
        figures, rng = self.figures, self.rng
        xy = self.lattice.seed(density, rng) if self.lattice else draw_cells(density, self.dish.extent, rng)
        xy = xy[self.dish.inside(xy)]
        kind = kinds_at(xy, shares, self.dish.extent, self.colours)
        cells = Cells(xy, np.zeros_like(xy), np.ones(len(xy)), np.zeros(len(xy), int), kind, np.arange(len(xy)))
        if figures.variety and len(cells):
            cells.motility = rng.lognormal(0, figures.variety, len(cells))
            cells.motility /= cells.motility.mean()  # so that the truth is this well's own mean
        if figures.stages > 1:
            steady = 2 ** (-np.arange(figures.stages) / figures.stages)
            cells.stage = rng.choice(figures.stages, len(cells), p=steady / steady.sum())
        if figures.persistence_hours:
            w = cells.motility * self._own(self.walk, cells, self.dish.sensed(xy))
            cells.velocity = walks.steady_velocities(w, figures, rng)
        return cells

    def _step(self, cells: Cells, dt: float) -> Cells:
        sensed = self.dish.sensed(cells.xy)
        w, growth = cells.motility * self._own(self.walk, cells, sensed), self._growth(cells, sensed)
        if self.lattice:
            self.lattice.hop(cells, w, dt, self.rng)
        else:
            walks.step(cells, w, self.potential.forces(cells.xy), dt, self.figures, self.rng)
            self.dish.carry(cells, dt)
            self.dish.reflect(cells)
        cells = cells.repeated(copies := self._offspring(cells, growth, dt))
        if self.figures.switches:
            cells = self._switched(cells, sensed.repeat(copies), dt)
        return self.lattice.settle(cells, self.rng) if self.lattice else cells

    def _own(self, laws: np.ndarray, cells: Cells, sensed: np.ndarray) -> np.ndarray:
        """For each cell, its population's law among `laws[i, u]`."""
        return np.choose(cells.kind, self.laws.at(laws, sensed))

    def _growth(self, cells: Cells, sensed: np.ndarray) -> np.ndarray:
        growth = self._own(self.laws.growth, cells, sensed)
        for j in np.flatnonzero(self.laws.crowding.any((0, 2))):
            growth += self._own(self.laws.crowding[:, j], cells, sensed) * self.dish.sensed(cells.xy, cells.kind == j)
        return growth

    def _switched(self, cells: Cells, sensed: np.ndarray, dt: float) -> Cells:
        """Each cell waits an exponential time for its next switch, so that a step may hold several."""
        rates, rows = self.laws.at(self.laws.switching, sensed), np.arange(len(cells))
        left = np.full(len(cells), dt)
        while True:
            own = rates[cells.kind, :, rows].T
            with np.errstate(divide="ignore"):
                left = left - self.colours.exponential(size=len(cells)) / own.sum(0)
            if not (due := left > 0).any():
                return cells
            kind = np.where(due, draw_kinds(own, self.colours), cells.kind)
            copies, cells.kind = self.laws.heirs[cells.kind, kind], kind
            cells, rows, left = cells.repeated(copies), rows.repeat(copies), left.repeat(copies)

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
