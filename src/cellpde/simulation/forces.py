"""Pair forces: pushing and adhesion, as a sum of Gaussian potentials."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from cellpde.simulation.figures import Figures

CUTOFF = 3.5  # σ; the force is 1% of its peak there, and the theory cuts it off alike


@dataclass(frozen=True)
class Potential:
    """V(r) = Σ A/(2πσ²) exp(-r²/2σ²), in mm²/day: a cell moves with the velocity -∇V."""

    terms: tuple[tuple[float, float], ...]  # the integral A and the range σ of each

    @classmethod
    def of(cls, figures: Figures) -> Self:
        terms = (figures.pushing, figures.pushing_range), (-figures.adhesion, figures.adhesion_range)
        return cls(tuple(term for term in terms if term[0]))

    @property
    def reach(self) -> float:
        return CUTOFF * max(sigma for _, sigma in self.terms)

    def energy(self, r: np.ndarray) -> np.ndarray:
        """V(r), shifted to end at 0 at the reach."""
        squared, last = np.minimum(r, self.reach) ** 2, self.reach**2
        heights = ((A / (2 * np.pi * s**2), -2 * s**2) for A, s in self.terms)
        return np.sum([height * (np.exp(squared / scale) - np.exp(last / scale)) for height, scale in heights], axis=0)

    def force_over_distance(self, squared: np.ndarray) -> np.ndarray:
        """-V'(r)/r at r² = `squared`, within the reach."""
        return np.sum([A / (2 * np.pi * s**4) * np.exp(squared / (-2 * s**2)) for A, s in self.terms], axis=0)

    def forces(self, xy: np.ndarray) -> np.ndarray:
        total = np.zeros_like(xy)
        if self.terms:
            i, j = KDTree(xy, balanced_tree=False).query_pairs(self.reach, output_type="ndarray").T.copy()
            dx, dy = (axis[i] - axis[j] for axis in xy.T.copy())
            strength = self.force_over_distance(dx * dx + dy * dy)
            for axis, part in enumerate((strength * dx, strength * dy)):
                total[:, axis] = np.bincount(i, part, len(xy)) - np.bincount(j, part, len(xy))
        return total
