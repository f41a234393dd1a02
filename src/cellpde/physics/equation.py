"""The equation, written once: a sum of terms, each a law of the sensed density ū, applied to the density ρ.

    ρ_t = Δ(d(ū)·ρ) + G(ū)·ρ,    d(u) = (1/u)∫₀ᵘ D

d is the coefficient of one cell's random walk. Where ū = ρ = u, this is u_t = ∇·(D(u)∇u) + G(u)u. The terms work on
any space and any arrays: the solver's bins, the filter's cosine modes, and the networks' collocation points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Field = Any  # a NumPy array or a tensor


class Space(Protocol):
    def laplacian(self, values: Field) -> Field: ...

    def sense(self, density: Field) -> Field: ...


@dataclass(frozen=True)
class Term:
    law: Any  # a function of ū

    def apply(self, space: Space, amount: Field) -> Field:
        """What the amount law(ū)·ρ adds to ρ_t. It must be linear in the amount."""
        raise NotImplementedError


class Flux(Term):
    """Cells move."""

    def apply(self, space: Space, amount: Field) -> Field:
        return space.laplacian(amount)


class Source(Term):
    """Cells are born or die."""

    def apply(self, space: Space, amount: Field) -> Field:
        return amount


def reaction_diffusion(walking: Callable[[Field], Field], growth: Callable[[Field], Field]) -> list[Term]:
    return [Flux(walking), Source(growth)]


def rate(terms: Sequence[Term], space: Space, density: Field) -> Field:
    """The right-hand side."""
    sensed = space.sense(density)
    first, *others = (term.apply(space, term.law(sensed) * density) for term in terms)
    return sum(others, first)
