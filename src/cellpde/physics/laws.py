"""The laws as numbers: the curves that every stage passes on, and the tables in which the solver looks them up."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid

from cellpde.physics.equation import Term
from cellpde.physics.system import ONE, System

ROWS = 200  # of a table; interpolation between so many is exact to about 4e-4 for the laws of cells
REACH = 2.0  # a table goes this far beyond the densest that it is meant for, since a solve can overshoot


class Table:
    """A law that is linear between evenly spaced densities from zero, for a batch of members.

    The members must be near the first, for all use its row. That is quick, and keeps their differences smooth.
    """

    def __init__(self, levels: np.ndarray, values: np.ndarray, continued: bool = False) -> None:
        """`values` is (levels, members). Outside them the law is level, unless it is `continued` on a falling slope."""
        self.levels, self.values, self.continued = levels, values, continued
        self.spacing, (self.slopes, self.intercepts) = (
            float(levels[1]),
            np.zeros((2, len(values) + 1, values.shape[1]), np.float32),
        )
        self.slopes[1:-1] = (values[1:] - values[:-1]) / self.spacing
        self.slopes[-1] = np.minimum(self.slopes[-2], 0) * continued
        self.intercepts[0], self.intercepts[1:] = values[0], values - self.slopes[1:] * levels[:, None]

    def __call__(self, u: np.ndarray) -> np.ndarray:
        """At densities (n, members)."""
        row = (u[:, 0] / self.spacing + 1).astype(np.intp)
        values = self.slopes.take(row, 0, mode="clip") * u
        values += self.intercepts.take(row, 0, mode="clip")
        return values

    def first(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first member's value and slope, at densities of any shape."""
        values = self.values[:, 0]
        return np.interp(u, self.levels, values), np.interp(u, self.levels, np.gradient(values, self.spacing))


def walking_coefficient(u: np.ndarray, D: np.ndarray) -> np.ndarray:
    """d(u) = (1/u)∫₀ᵘ D, along the last axis, at densities that rise from zero."""
    return np.concatenate([D[..., :1], cumulative_trapezoid(D, u) / u[1:]], -1)


class Curves:
    """A system's laws at the rising densities `u`: for one population, D and G. Each is (densities,), or (members,
    densities).
    """

    def __init__(self, u: np.ndarray, *laws: np.ndarray, system: System = ONE) -> None:
        self.u, self.laws, self.system = u, laws, system

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.u, *self.laws))

    def __getitem__(self, name: str) -> np.ndarray:
        return dict(zip(self.system.roles, self.laws))[name]

    @property
    def D(self) -> np.ndarray:
        return self["D"]

    @property
    def G(self) -> np.ndarray:
        return self["G"]

    @property
    def median(self) -> Self:
        """Over the members."""
        return type(self)(self.u, *np.median(self.laws, 1), system=self.system)

    def of(self, population: int, shares: np.ndarray) -> Self:
        """One population's D and G, where the cells are mixed in these `shares`, (populations, densities)."""
        diffusion = self[self.system.name("D", population)]
        growth = np.zeros_like(diffusion)
        for role, law in zip(self.system.roles.values(), self.laws):
            if role.of == population and role.kind in "GC":
                growth = growth + (law * shares[role.other] * self.u if role.kind == "C" else law)
        return type(self)(self.u, diffusion, growth)

    def at(self, u: np.ndarray) -> Self:
        """At other densities. Beyond its own, G follows its end slopes, but never rises; other laws keep their ends."""
        piece = np.clip(np.searchsorted(self.u, u) - 1, 0, len(self.u) - 2)
        along, laws = (u - self.u[piece]) / np.diff(self.u)[piece], []
        for role, law in zip(self.system.roles.values(), self.laws):
            rise = np.diff(law)[..., piece]
            beyond = np.minimum(along, 0) * rise + np.maximum(along - 1, 0) * np.minimum(rise, 0)
            laws.append(law[..., piece] + along.clip(0, 1) * rise + (role.kind == "G") * beyond)
        return type(self)(u, *laws, system=self.system)

    def terms(self, densest: float = 0.0) -> list[Term]:
        """The equation with these laws, for fields up to their own range or to `densest`."""
        (levels, *laws), tables, pressures = self.at(np.linspace(0, REACH * max(self.u[-1], densest), ROWS)), [], []
        for role, law in zip(self.system.roles.values(), laws):
            values = np.atleast_2d(law).T
            if role.kind == "D" and self.system.pushing:
                slopes = (values[1:] + values[:-1] - 2 * values[0]) / (levels[1:] + levels[:-1])[:, None]
                pressures.append(Table(levels, np.vstack([0 * values[0], levels[1] * slopes.cumsum(0)])))
                values = values[0] + 0 * values
            elif role.kind == "D":
                values = walking_coefficient(levels, values.T).T
            tables.append(Table(levels, values, continued=role.kind == "G"))
        return self.system.terms(tables, pressures)
