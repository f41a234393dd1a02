"""What every noise model gives: the likelihood in blocks, one for each frame and each tile of the field.

A block is the matrix of products of [ν, ∂ν/∂x] over its bins, where ν are whitened innovations and x the unknowns. To
first order, its χ² at other unknowns is then a quadratic form.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cellpde.likelihood.priors import Prior
from cellpde.likelihood.quadratic import Quadratic

TILES = 24  # enough to estimate the scatter between them, and each wide enough to be independent of the next
NOTHING = Quadratic(np.zeros(()), np.zeros(()))
NARROWEST = 3  # bins across a tile


def tiles_of(shape: tuple[int, ...]) -> list[np.ndarray]:
    """The flat indices of each tile."""
    nx, ny = shape
    across = int(np.clip(round(np.sqrt(TILES * ny / nx)), 1, max(1, ny // NARROWEST)))
    along = int(np.clip(TILES // across, 2, max(2, nx // NARROWEST)))
    tile = (np.arange(nx)[:, None] * along // nx * across + np.arange(ny) * across // ny).ravel()
    return [np.flatnonzero(tile == index) for index in range(along * across)]


def products_of(rows: np.ndarray, tiles: list[np.ndarray]) -> np.ndarray:
    """One frame's blocks, from a row [ν, ∂ν/∂x] for each bin."""
    return np.array([(part := rows[tile].astype(float)).T @ part for tile in tiles])


@dataclass(frozen=True, eq=False)
class Blocks:
    products: np.ndarray  # (frames, tiles, 1 + unknowns, 1 + unknowns)
    count: float  # the degrees of freedom
    around: np.ndarray  # the unknowns at which they were taken
    tracked: Quadratic = NOTHING  # what tracks add, which no error of the frames' model touches

    def total(self, mask: np.ndarray | bool = True) -> Quadratic:
        """The likelihood of the blocks in a mask (frames, tiles)."""
        total = self.products[np.broadcast_to(mask, self.products.shape[:2])].sum(0)
        return Quadratic(total[1:, 1:], total[1:, 1:] @ self.around - total[0, 1:])

    @property
    def squares(self) -> float:
        return float(self.products[..., 0, 0].sum())

    def up_to(self, frames: int) -> Self:
        """Those of so many frames, the first of which has none."""
        rows = max(frames - 1, 1)
        return replace(self, products=self.products[:rows], count=self.count * rows / len(self.products))

    def moved(self, around: np.ndarray) -> Self:
        """What they would be, to first order, at other unknowns."""
        change = np.eye(1 + len(around))
        change[1:, 0] = around - self.around
        return replace(self, products=change.T @ self.products @ change, around=around)

    def scaled(self) -> Self:
        """Scaled to a mean square of one."""
        return replace(self, products=self.products * self.count / max(self.squares, 1e-9 * self.count))

    def calibrated(self, prior: Prior) -> Self:
        """Scaled so that the likelihood claims no more than the scatter between bins, frames and tiles allows.

        The last is a cluster-robust (sandwich) correction: the information Λ is divided by tr(C·V)/tr(C·Λ), where V is
        the covariance of the score, estimated over tiles, and C the posterior's covariance.
        """
        products, peak = self.scaled().products, prior.fit(self.scaled().total())
        fitted = np.concatenate([[1], peak.unknowns - self.around])
        products *= self.count / max(fitted @ products.sum((0, 1)) @ fitted, 1e-3 * self.count)
        for name, role in prior.layout.system.roles.items():
            if role.kind in "GS":
                products = _allow_for_frames(products, fitted, prior.layout.parts[name])

        scores = (products.sum(0) @ fitted)[:, 1:]
        seen = np.trace(peak.covariance @ np.cov(scores.T)) * len(scores)
        expected = np.trace(peak.covariance @ products.sum((0, 1))[1:, 1:])
        return replace(self, products=products / max(1.0, seen / max(expected, 1e-300)))


def _allow_for_frames(products: np.ndarray, fitted: np.ndarray, law: slice) -> np.ndarray:
    """Allow for noise that strikes a whole frame at once, such as a change of focus or cells dividing in step.

    Each frame has a z-score for more of a rate at every density. If their variance, less one standard error, is φ > 1,
    the part of each column along that direction is shrunk by √φ, as a random effect of the frame would shrink it.
    """
    everywhere = np.zeros(len(fitted))
    everywhere[1:][law] = 1  # the splines sum to one
    along = products.sum(1) @ everywhere
    information = np.maximum(along @ everywhere, 1e-300)
    z2, frames = (along @ fitted) ** 2 / information, len(products)
    inflation = max(1.0, (z2.sum() + 1) / (frames - 0.5) - frames**-0.5)
    projection = everywhere[:, None] * (along / information[:, None])[:, None, :]
    change = np.eye(len(fitted)) - (1 - inflation**-0.5) * projection
    return change.transpose(0, 2, 1)[:, None] @ products @ change[:, None]
