"""A Gaussian likelihood of a vector x, in information form."""

from typing import NamedTuple

import numpy as np


class Quadratic(NamedTuple):
    """-2 log likelihood, up to a constant: xᵀ·Λ·x - 2ηᵀ·x."""

    information: np.ndarray  # Λ
    vector: np.ndarray  # η, the information vector

    def __call__(self, x: np.ndarray) -> float:
        return float(x @ self.information @ x - 2 * self.vector @ x)

    def plus(self, other: Quadratic, share: float = 1.0) -> Quadratic:
        return Quadratic(self.information + share * other.information, self.vector + share * other.vector)

    def least_squares(self, sizes: np.ndarray) -> np.ndarray:
        """Rows [A, b] such that |A·x - b|² is this likelihood above its own minimum: AᵀA = Λ and Aᵀb = η.

        Directions in which a change of x by its natural `sizes` moves χ² by next to nothing are left out.
        """
        values, vectors = np.linalg.eigh(self.information * np.outer(sizes, sizes))
        known, root = values > 1e-4, np.sqrt(np.maximum(values, 1e-4))
        return known[:, None] * np.column_stack([(vectors * root).T / sizes, vectors.T @ (self.vector * sizes) / root])

    def blurred(self, covariance: np.ndarray) -> Quadratic:
        """The likelihood once x is itself known only to within the covariance C: Λ and η times (I + ΛC)⁻¹."""
        solved = np.linalg.solve(np.eye(len(covariance)) + self.information @ covariance, np.column_stack(self))
        return Quadratic((solved[:, :-1] + solved[:, :-1].T) / 2, solved[:, -1])

    def marginal(self, kept: slice, mean: np.ndarray, root: np.ndarray) -> Quadratic:
        """The likelihood of x[kept] alone, where the rest of x is mean + root·z for standard normal z."""
        mean, root = mean.copy(), root.copy()
        mean[kept], root[kept] = 0, 0
        blurred = self.blurred(root @ root.T)
        return Quadratic(blurred.information[kept, kept], (blurred.vector - blurred.information @ mean)[kept])
