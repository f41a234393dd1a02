"""What a result knows of one condition's laws, at any density."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cellpde.analysis.nesting import MIDDLE, RESHAPING, nested
from cellpde.analysis.pooling import site_of
from cellpde.analysis.record import QUANTILES, Findings, Pooled, Replicate
from cellpde.errors import CellpdeError
from cellpde.physics.laws import REACH, Curves

DENSITIES = 121  # at which the laws are tabulated
STRATA = 5  # groups of draws, each of which is solved for once
SLOWEST = 1e-9  # mm²/day: stands for a D of zero


@dataclass(frozen=True, eq=False)
class Learned:
    pooled: Pooled | Replicate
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
        if pooled.populations:
            raise CellpdeError(
                "this result has several populations; to use its laws, fit them as one with --columns population="
            )
        return cls(pooled, [well for well in result.replicates if well.name in pooled.replicates])

    @property
    def warnings(self) -> list[str]:
        laws = self.pooled.laws.items()
        return [f"{name} is not identified. {law.reason}" for name, law in laws if not law.identified]

    @cached_property
    def draws(self) -> Curves:
        """Laws that the data allow, with the reported curve as their median and the reported band's width.

        They reach to twice the densest that was seen. Growth stops there, so that no culture grows without limit.
        """
        pooled, stored = self.pooled, [self.pooled.draws] if self.pooled.draws else [own.draws for own in self.wells]
        u = np.linspace(0, REACH * max(pooled.u[-1], *(own.u[-1] for own in stored)), DENSITIES)
        D, G = np.concatenate([Curves(own.u, *own.laws).at(u).laws for own in stored], 1)
        D = D.clip(SLOWEST)
        middle, seen = Curves(u, D, G).median, Curves(u, D, G).at(pooled.u)
        # A condition's stored draws are of a further well, so they are wider than the typical well's band.
        widths = np.ptp(np.quantile(seen.laws, QUANTILES, 1), axis=0).mean(1) + 1e-300
        narrower = np.minimum([np.mean(law.upper - law.lower) for law in pooled.laws.values()] / widths, 1)
        D = middle.D * (D / middle.D) ** narrower[0]
        D *= np.interp(u, pooled.u, pooled.D.mean.clip(SLOWEST) / seen.median.D)
        G = middle.G + (G - middle.G) * narrower[1] + np.interp(u, pooled.u, pooled.G.mean - seen.median.G)
        G[:, -1] = np.minimum(G[:, -1], 0)
        return Curves(u, D, G)

    @property
    def laws(self) -> Curves:
        return self.draws.median

    def strata(self, u: np.ndarray, fastest: float) -> list[Curves]:
        """The draws in equal groups by the size of D over the densities `u`, with no D above the `fastest`."""
        draws = self.draws
        groups = np.array_split(np.argsort(draws.at(u).D.mean(1)), min(STRATA, len(draws.D)))
        return [Curves(draws.u, draws.D[group].clip(max=fastest), draws.G[group]) for group in groups]


def variation_of(result: Findings) -> np.ndarray | None:
    """The standard deviations of D and G between fields, as shares of them. None if no condition has two."""
    groups = [Learned.of(result, own.name).wells for own in result.pooled]
    if max(map(len, groups)) == 1:
        return None
    conditions = nested([[site_of(well) for well in group] for group in groups])
    spreads = np.median([own.spreads[MIDDLE] for own in conditions], 0)
    return np.linalg.norm(np.linalg.norm(spreads, axis=0).reshape(2, 2) * [1, RESHAPING], axis=1)
