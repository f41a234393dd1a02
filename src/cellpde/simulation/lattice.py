"""Cells on a square lattice, at most one to a site."""

from math import ceil

import numpy as np
from scipy.spatial import KDTree

from cellpde.io.well import whole_bins
from cellpde.simulation.cells import Cells
from cellpde.simulation.dish import Dish

HOP_CHANCE = 0.5  # at most, in one sweep; above 1 the walk would be too slow


class Lattice:
    """Whole sites fill the dish, so the spacing is rounded down a little."""

    def __init__(self, dish: Dish, spacing: float) -> None:
        self.shape = whole_bins(dish.extent, spacing).astype(int)
        self.spacing = dish.extent / self.shape
        self.centres = dish.pixel_centres(self.shape)
        self.open = dish.inside(self.centres)

    def seed(self, density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Fill each site with the chance that gives this density."""
        i, j = (((np.arange(n) + 0.5) * pixels / n).astype(int) for n, pixels in zip(self.shape, density.shape))
        return self.centres[self.open & (rng.random(self.open.shape) < density[np.ix_(i, j)] * self.spacing.prod())]

    def hop(self, cells: Cells, w: np.ndarray, dt: float, rng: np.random.Generator) -> None:
        """A sweep pairs the sites along an axis; a cell hops to its partner, if vacant, with the chance 2w·dt/a².

        No two cells can want the same site, so the density spreads exactly as that of free walkers would.
        """
        sites = self._sites(cells.xy) + 1
        vacant = np.pad(self._vacant(cells.xy), 1)
        chances = 2 * dt * w / self.spacing[:, None] ** 2
        sweeps = ceil(chances.max(initial=0) / HOP_CHANCE)
        for axis in (0, 1) * sweeps:
            willing = np.flatnonzero(rng.random(len(cells)) * sweeps < chances[axis])
            partner = sites[willing]
            partner[:, axis] += 2 * ((partner[:, axis] + rng.integers(2)) % 2) - 1
            free = vacant[*partner.T]
            vacant[*sites[willing[free]].T], vacant[*partner[free].T] = True, False
            sites[willing[free]] = partner[free]
        cells.xy = self.centres[*(sites - 1).T]

    def settle(self, cells: Cells, rng: np.random.Generator) -> Cells:
        """Move each daughter, who follows her mother's row, to the nearest vacant site; drop her if there is none."""
        waiting = 1 + np.flatnonzero((cells.xy[1:] == cells.xy[:-1]).all(1))
        while len(waiting) and len(vacancies := self.centres[self._vacant(cells.xy)]):
            tie_break = rng.uniform(-0.1, 0.1, (len(waiting), 2)) * self.spacing
            _, nearest = KDTree(vacancies, balanced_tree=False).query(cells.xy[waiting] + tie_break)
            taken, first = np.unique(nearest, return_index=True)
            cells.xy[waiting[first]] = vacancies[taken]
            waiting = np.delete(waiting, first)
        return cells.repeated(1 - np.bincount(waiting, minlength=len(cells)))

    def _sites(self, xy: np.ndarray) -> np.ndarray:
        return (xy / self.spacing).astype(int)

    def _vacant(self, xy: np.ndarray) -> np.ndarray:
        vacant = self.open.copy()
        vacant[*self._sites(xy).T] = False
        return vacant
