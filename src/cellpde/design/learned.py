"""What a result knows of one condition's laws, at any density."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cellpde.analysis.record import Findings, Pooled, Replicate
from cellpde.errors import CellpdeError
from cellpde.physics.laws import REACH, Curves

DENSITIES = 121  # at which the laws are tabulated
SLOWEST = 1e-9  # mm²/day: stands for a D of zero


@dataclass(frozen=True, eq=False)
class Learned:
    pooled: Pooled
    wells: list[Replicate]  # that were pooled

    @classmethod
    def of(cls, result: Findings, condition: str | None = None) -> Self:
        """Of the named condition, else of the control, else of the first."""
        named = {own.name: own for own in result.pooled}
        if condition is None:
            condition = next((own.control for own in result.differences if own.control in named), next(iter(named)))
        if condition not in named:
            raise CellpdeError(f"there is no condition {condition!r}; choose from {', '.join(named)}")
        pooled = named[condition]
        if getattr(pooled, "populations", None):
            raise CellpdeError("this result has several populations; fit them as one, with --columns population=")
        return cls(pooled, [well for well in result.replicates if well.name in pooled.replicates])

    @property
    def warnings(self) -> list[str]:
        laws = self.pooled.laws.items()
        return [f"{name} is not identified. {law.reason}" for name, law in laws if not law.identified]

    @property
    def draws(self) -> Curves:
        """Laws that a further well might have, whose median is the reported curve.

        They reach to twice the densest that was seen. Growth stops there, so that no culture grows without limit.
        """
        pooled, stored = self.pooled, [self.pooled.draws] if self.pooled.draws else [own.draws for own in self.wells]
        u = np.linspace(0, REACH * max(pooled.u[-1], *(own.u[-1] for own in stored)), DENSITIES)
        D, G = np.concatenate([Curves(own.u, *own.laws).at(u).laws for own in stored], 1)
        D = D.clip(SLOWEST)
        _, middle_D, middle_G = Curves(u, np.median(D, 0), np.median(G, 0)).at(pooled.u)
        D *= np.interp(u, pooled.u, pooled.D.mean.clip(SLOWEST) / middle_D)
        G += np.interp(u, pooled.u, pooled.G.mean - middle_G)
        G[:, -1] = np.minimum(G[:, -1], 0)
        return Curves(u, D, G)

    @property
    def laws(self) -> Curves:
        u, D, G = self.draws
        return Curves(u, np.median(D, 0), np.median(G, 0))
