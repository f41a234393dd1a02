"""What both fits hand on: the surprises and their derivatives, reduced to products by frame and by tile."""

from dataclasses import dataclass, replace

import numpy as np

from cellpde.likelihood.basis import GROWTH, UNKNOWNS
from cellpde.likelihood.posterior import Prior, Quadratic

TILES = 24  # parts of the field whose surprises are taken as independent


def tiles_of(shape: tuple[int, ...]) -> list[np.ndarray]:
    """The flat indices of each tile."""
    nx, ny = shape
    across = int(np.clip(round(np.sqrt(TILES * ny / nx)), 1, max(1, ny // 3)))
    along = int(np.clip(TILES // across, 2, max(2, nx // 3)))
    tile = (np.arange(nx)[:, None] * along // nx * across + np.arange(ny) * across // ny).ravel()
    return [np.flatnonzero(tile == index) for index in range(along * across)]


def products_of(rows: np.ndarray, tiles: list[np.ndarray]) -> np.ndarray:
    """Each tile's products of one frame's rows: a surprise of unit variance, then its derivative in each unknown."""
    return np.array([(part := rows[tile].astype(float)).T @ part for tile in tiles])


@dataclass(frozen=True, eq=False)
class Surprises:
    products: np.ndarray  # (frames, tiles, 1 + UNKNOWNS, 1 + UNKNOWNS)
    count: float  # the degrees of freedom
    around: np.ndarray  # the unknowns at which they were taken

    def likelihood(self, tiles: slice = slice(None)) -> Quadratic:
        total = self.products[:, tiles].sum((0, 1))
        return Quadratic(total[1:, 1:], total[1:, 1:] @ self.around - total[0, 1:])

    @property
    def squares(self) -> float:
        return float(self.products[..., 0, 0].sum())

    def first(self, rows: int) -> "Surprises":
        return replace(self, products=self.products[:rows], count=self.count * rows / len(self.products))

    def moved(self, around: np.ndarray) -> "Surprises":
        """What they would be, to first order, at other unknowns."""
        change = np.eye(1 + UNKNOWNS)
        change[1:, 0] = around - self.around
        return Surprises(change.T @ self.products @ change, self.count, around)

    def scaled(self) -> "Surprises":
        """Scaled to a mean square of one."""
        return replace(self, products=self.products * self.count / max(self.squares, 1e-9 * self.count))

    def calibrated(self, prior: Prior) -> "Surprises":
        """Scaled so that the likelihood claims no more than the scatter between bins, frames and tiles allows."""
        products, peak = self.scaled().products, prior.fit(self.scaled().likelihood())
        fitted = np.concatenate([[1], peak.unknowns - self.around])
        products *= self.count / max(fitted @ products.sum((0, 1)) @ fitted, 1e-3 * self.count)
        products = _discount_counts(products, fitted)

        scores = (products.sum(0) @ fitted)[:, 1:]
        seen = np.trace(peak.covariance @ np.cov(scores.T)) * len(scores)
        expected = np.trace(peak.covariance @ products.sum((0, 1))[1:, 1:])
        return Surprises(products / max(1.0, seen / max(expected, 1e-300)), self.count, self.around)


def _discount_counts(products: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Allow for noise that strikes a whole frame at once, such as a change of focus or cells dividing in step."""
    everywhere = np.zeros(1 + UNKNOWNS)
    everywhere[1:][GROWTH] = 1  # the splines sum to one, so this is growth at every density
    along = products.sum(1) @ everywhere
    size = np.maximum(along @ everywhere, 1e-300)
    inflation = max(1.0, (((along @ fitted) ** 2 / size).sum() + 1) / (len(size) - 0.5) - np.sqrt(1 / len(size)))
    change = np.eye(1 + UNKNOWNS) - (1 - inflation**-0.5) * everywhere[:, None] * (along / size[:, None])[:, None, :]
    return change.transpose(0, 2, 1)[:, None] @ products @ change[:, None]
