"""The equation, written once: a sum of terms, each a law of the sensed density ū, applied to the density ρ.

    ρ_t = Δ(d(ū)·ρ) + G(ū)·ρ,    d(u) = (1/u)∫₀ᵘ D

d is the coefficient of one cell's random walk. Where ū = ρ = u, this is u_t = ∇·(D(u)∇u) + G(u)u. With several
populations ū is their total, each has these two terms, and `Crowding` and `Switch` couple them. Where their cells push,
each walks with D(0) and drifts down the pressure φ = ∫(D - D(0))/u du; for one population that is the same equation.
The terms work on any space and arrays: the solver's bins, the filter's modes, and the networks' collocation points.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Protocol

Field = Any  # a NumPy array or a tensor


class Space(Protocol):
    def laplacian(self, values: Field) -> Field: ...

    def sense(self, density: Field) -> Field: ...


@dataclass(frozen=True)
class Term:
    law: Any  # a function of ū
    of: int = 0  # the population whose density it applies to

    def per_cell(self, value: Field, sensed: Field) -> Field:
        """From the law's value, and each population's sensed density."""
        return value

    def apply(self, space: Space, amount: Field) -> Field:
        """What the amount per_cell·ρ adds to ρ_t. It must be linear in the amount."""
        return amount

    def change(self, space: Space, value: Field, sensed: Field, density: Field) -> Field:
        return self.apply(space, self.per_cell(value, sensed) * density)

    def response(self, value: Field, pull: Field) -> Field:
        """The amount for a small ripple of unit size, where `pull` is ρ times what the ripple does to the law."""
        return value + pull

    @property
    def yields(self) -> dict[int, int]:
        """How many times each population gains that."""
        return {self.of: 1}


class Flux(Term):
    """Cells move."""

    def apply(self, space: Space, amount: Field) -> Field:
        return space.laplacian(amount)


class Drift(Flux):
    """Cells are pushed down a pressure φ(ū): ∇·(ρ∇φ) = (Δ(ρφ) + ρΔφ - φΔρ)/2. The level of φ has no effect."""

    def change(self, space: Space, value: Field, sensed: Field, density: Field) -> Field:
        both, of_pressure, of_density = map(space.laplacian, (value * density, value, density))
        return (both + density * of_pressure - value * of_density) / 2

    def response(self, value: Field, pull: Field) -> Field:
        return pull


class Source(Term):
    """Cells are born or die."""


@dataclass(frozen=True)
class Crowding(Source):
    """C(ū)·ūⱼ: how growth changes where some neighbours are of population j, and not of the cell's own."""

    by: int = 0

    def per_cell(self, value: Field, sensed: Field) -> Field:
        return value * sensed[self.by]


@dataclass(frozen=True)
class Switch(Source):
    """A cell becomes one or two of another population."""

    to: int = 0
    offspring: int = 1

    @property
    def yields(self) -> dict[int, int]:
        return {self.of: -1, self.to: self.offspring}


def rate(terms: Sequence[Term], space: Space, densities: Field) -> list[Field]:
    """The right-hand side for each population, from the density of each."""
    sensed = [space.sense(density) for density in densities]
    total, changes = reduce(add, sensed), [list[Field]() for _ in sensed]
    for term in terms:
        change = term.change(space, term.law(total), sensed, densities[term.of])
        for population, times in term.yields.items():
            changes[population].append(change if times == 1 else times * change)
    return [reduce(add, own) for own in changes]
