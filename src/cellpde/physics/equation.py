"""The equation, written once: a sum of terms, each a law of the sensed density ū, applied to the density ρ.

    ρ_t = Δ(d(ū)·ρ) + G(ū)·ρ,    d(u) = (1/u)∫₀ᵘ D

d is the coefficient of one cell's random walk. Where ū = ρ = u, this is u_t = ∇·(D(u)∇u) + G(u)u. With several
populations ū is their total, each has these two terms, and `Crowding` and `Switch` couple them. The terms work on any
space and any arrays: the solver's bins, the filter's cosine modes, and the networks' collocation points.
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

    @property
    def yields(self) -> dict[int, int]:
        """How many times each population gains that."""
        return {self.of: 1}


class Flux(Term):
    """Cells move."""

    def apply(self, space: Space, amount: Field) -> Field:
        return space.laplacian(amount)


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
        change = term.apply(space, term.per_cell(term.law(total), sensed) * densities[term.of])
        for population, times in term.yields.items():
            changes[population].append(change if times == 1 else times * change)
    return [reduce(add, own) for own in changes]
