"""D and G as numbers: the curves that every stage passes on, and the tables in which the solver looks them up."""

from typing import NamedTuple, Self

import numpy as np
from scipy.integrate import cumulative_trapezoid

from cellpde.physics.equation import Term, reaction_diffusion

ROWS = 400  # of a table; interpolation between so many is exact to about 1e-4 for the laws of cells
REACH = 2.0  # a table goes this far beyond the densest that it is meant for, since a solve can overshoot


class Table:
    """A law that is linear between evenly spaced densities from zero, for a batch of members.

    The members must be near the first, for all use its row. That is quick, and keeps their differences smooth.
    """

    def __init__(self, levels: np.ndarray, values: np.ndarray, continued: bool = False) -> None:
        """`values` is (levels, members). Outside them the law is level, unless it is `continued` on a falling slope."""
        self.levels, self.values, self.continued = levels, values, continued
        slopes = np.diff(values, axis=0) / levels[1]
        slopes = np.vstack([0 * slopes[0], slopes, np.minimum(slopes[-1], 0) * continued])
        self.slopes = slopes.astype(np.float32)
        self.intercepts = np.vstack([values[0], values - slopes[1:] * levels[:, None]]).astype(np.float32)

    def __call__(self, u: np.ndarray) -> np.ndarray:
        """At densities (n, members)."""
        row = np.clip(u[:, 0] / self.levels[1] + 1, 0, len(self.levels)).astype(np.intp)
        values = self.slopes.take(row, 0, mode="clip") * u
        values += self.intercepts.take(row, 0, mode="clip")
        return values

    def first(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first member's value and slope, at densities of any shape."""
        values = self.values[:, 0]
        return np.interp(u, self.levels, values), np.interp(u, self.levels, np.gradient(values, self.levels))


class Curves(NamedTuple):
    """D and G at the rising densities `u`. Each is (densities,), or (members, densities)."""

    u: np.ndarray
    D: np.ndarray
    G: np.ndarray

    def at(self, u: np.ndarray) -> Self:
        """At other densities. Beyond its own, D keeps its end values; G follows its end slopes, but never rises."""
        piece = np.clip(np.searchsorted(self.u, u) - 1, 0, len(self.u) - 2)
        along = (u - self.u[piece]) / np.diff(self.u)[piece]
        D = self.D[..., piece] + along.clip(0, 1) * np.diff(self.D)[..., piece]
        rise = np.diff(self.G)[..., piece]
        G = self.G[..., piece] + np.minimum(along, 1) * rise + np.maximum(along - 1, 0) * np.minimum(rise, 0)
        return type(self)(u, D, G)

    def terms(self, densest: float = 0.0) -> list[Term]:
        """The equation with these laws, for fields up to their own range or to `densest`."""
        levels, D, G = self.at(np.linspace(0, REACH * max(self.u[-1], densest), ROWS))
        D, G = np.atleast_2d(D).T, np.atleast_2d(G).T
        walking = np.vstack([D[0], cumulative_trapezoid(D, levels, axis=0) / levels[1:, None]])
        return reaction_diffusion(Table(levels, walking), Table(levels, G, continued=True))
