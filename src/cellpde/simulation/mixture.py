"""The laws of all of a well's populations as tables, and where each is seeded. One population is the simplest case."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

from cellpde.errors import CellpdeError
from cellpde.simulation.figures import Figures
from cellpde.simulation.laws import PATCH, densities, named_laws


@dataclass(frozen=True, eq=False)
class Mixture:
    """Population i grows at G_i = g_i(u) + Σ C_ij(u)·u_j, and switches to j at S_ij(u); u counts all cells."""

    u: np.ndarray
    diffusion: np.ndarray  # [i, u], of each population alone
    growth: np.ndarray  # [i, u], likewise
    crowding: np.ndarray  # [i, j, u]
    switching: np.ndarray  # [i, j, u]
    heirs: np.ndarray  # [i, j]: the cells that a switch leaves

    @classmethod
    def of(cls, figures: Figures) -> Self:
        """The laws that cells obey, in the density that they sense."""
        u = densities(figures)
        return cls.with_laws(figures, u, [(*named_laws(own, u), u) for own in figures.each_alone()])

    @classmethod
    def with_laws(cls, figures: Figures, u: np.ndarray, laws: list[tuple[np.ndarray, ...]]) -> Self:
        """From each population's D, g and sensed density at `u`.

        A cell of j weighs a_ij, so G_i is g_i(u + Σ(a_ij - 1)u_j) to first order: C_ij = (a_ij - 1)g_i'. For a logistic
        g_i that is exact, and Lotka and Volterra's competition.
        """
        diffusion, growth, sensed = np.swapaxes(laws, 0, 1)
        index = {name: k for k, name in enumerate(figures.names)}
        crowding, switching = np.zeros((2, len(laws), len(laws), len(u)))
        heirs = np.ones((len(laws), len(laws)), int)
        for pair in figures.crowding:
            i, j = index[pair.of], index[pair.by]
            crowding[i, j] = (pair.weight - 1) * np.gradient(growth[i], u, edge_order=2)
        for switch in figures.switches:
            i, j = index[switch.of], index[switch.to]
            switching[i, j] = figures.proliferation * switch.rate * np.maximum(1 - sensed[i] / switch.stall, 0)
            heirs[i, j] = switch.cells
        return cls(u, diffusion, growth, crowding, switching, heirs)

    def rows(self) -> np.ndarray:
        """u; D and g of each population; then each C_ij, and each S_ij, for i ≠ j in rising order of i and then j."""
        pairs = ~np.eye(len(self.growth), dtype=bool)
        own = np.stack([self.diffusion, self.growth], 1).reshape(-1, len(self.u))
        return np.vstack([self.u, own, self.crowding[pairs], self.switching[pairs]])

    def at(self, laws: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The tables `laws[..., u]` at these densities."""
        values = [np.interp(u, self.u, law) for law in laws.reshape(-1, len(self.u))]
        return np.reshape(values, laws.shape[:-1] + u.shape)

    def check_within(self, density: float, seeded: float) -> None:
        """Cells that hardly crowd each other, or divide as they switch, may grow without bound."""
        if (self.crowding.any() or self.switching.any()) and density > max(self.u[-1], 2 * seeded):
            raise CellpdeError(
                f"the simulated cells outgrow {self.u[-1]:,.0f} cells/mm², where their laws end; "
                "give them more crowding, less room, a lower stall or fewer hours"
            )


def seeded_shares(figures: Figures, density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The share `[i, x, y]` of each population. Segregated ones each take a range of a smooth random landscape."""
    shares = np.array([own.share for own in figures.populations] or [1.0])
    shares = shares / shares.sum()
    if not figures.segregated:
        return shares[:, None, None] * np.ones(density.shape)
    order = gaussian_filter(rng.normal(size=density.shape), PATCH).argsort(None)
    lower = density.ravel()[order].cumsum() - density.ravel()[order] / 2
    owner = np.searchsorted(shares.cumsum() * density.sum(), lower)[order.argsort()]
    return 1.0 * (owner.reshape(density.shape) == np.arange(len(shares))[:, None, None])


def draw_kinds(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each cell a population, with chances in proportion to `weights[i, cell]`."""
    below = weights.cumsum(0)
    return (below[:-1] <= rng.random(weights.shape[1]) * below[-1]).sum(0)


def kinds_at(xy: np.ndarray, weights: np.ndarray, extent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same for cells at `xy`, from `weights[i, x, y]` on pixels that fill the extent."""
    shape = np.array(weights.shape[1:])
    return draw_kinds(weights[:, *np.minimum(xy / extent * shape, shape - 1).astype(int).T], rng)
