"""From a film's information to what a fit of n such wells would give, by a linear stand-in for the fit."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import nctdtr, softmax, stdtrit

from cellpde.analysis.nesting import SMOOTH, VAGUE
from cellpde.design.information import Course, Information
from cellpde.likelihood.gauss_newton import model_error
from cellpde.likelihood.priors import D_SPREAD, DIFFUSION_SHAPES, G_SPREAD, GROWTH_SHAPES, Prior, shape_root
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import PROJECTION, SAMPLES, SINGLE, SIZE, splines
from cellpde.physics.laws import Curves

TRIALS = 60  # data sets for each course; every design gets the same random numbers, so they compare closely
LEAST = 0.02  # of D's mean: its coefficients stay above this, as a fit's do
POWER, LEVEL = 0.8, 0.05  # of a two-sided test; a fit's intervals of D and G hold 90% together
MOST_WELLS = 384


@dataclass(frozen=True, eq=False)
class Expectation:
    """Of a course whose laws are taken to be true."""

    course: Course
    information: np.ndarray  # of one well, with the model's own error
    error: np.ndarray  # the covariance of that error, as the fit allows for it
    share: float  # of D that it comes to

    @classmethod
    def of(cls, course: Course, seen: Information, shares: np.ndarray) -> Self:
        """`shares` are the model's errors in D and in G."""
        unknowns = np.pad(coefficients(course), (0, SINGLE.count - 2 * SIZE))
        error = model_error(unknowns, Prior((), course.pace), shares[None], True)[SINGLE.laws, SINGLE.laws]
        return cls(course, _blurred(seen.frames, error) + seen.tracked, error, shares[0])

    def errors(
        self, wells: Sequence[int], variation: np.ndarray, u: np.ndarray, truths: Curves, seed: int = 0
    ) -> np.ndarray:
        """(wells, 2, TRIALS): the relative errors of D and G at the densities `u`.

        The trials take turns among `truths`, which must be near enough to the course's laws to share their Λ.
        """
        normals = np.random.default_rng(seed).normal(size=(2 * SIZE + 1, TRIALS))
        turns, reach = np.arange(TRIALS) % len(truths.D), self.course.top * SAMPLES
        true = np.hstack([law[turns] @ PROJECTION.T for law in truths.at(reach).laws]).T
        D, G = np.split(np.array([self._estimates(count, variation, true, normals).T for count in wells]), 2, -1)
        basis = splines(SAMPLES).T
        found = Curves(reach, D.clip(0) @ basis, G @ basis).at(u)
        return relative_errors(found, Curves(truths.u, truths.D[turns], truths.G[turns]).at(u)).swapaxes(0, 1)

    def scatter(self, variation: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Between wells' estimates: the standard deviation of a factor on D, and of G's mean at `u` over its RMS.

        As in a comparison of conditions, the only prior is that the laws are smooth.
        """
        information, (level, _) = self._of_a_well(variation), self._levels
        size, none = (self._truth[:SIZE] + self._sizes[0]) / 2, np.zeros((SIZE, SIZE))
        of_D = block_diag(np.outer(size, size) * (VAGUE**2 + SMOOTH), none)
        of_G = block_diag(none, (VAGUE * self.course.pace) ** 2 * (1 + SMOOTH))
        mean = np.append(np.zeros(SIZE), splines(np.minimum(u / self.course.top, 1)).mean(0))
        growth = mean @ _blurred(of_D + of_G, information) @ mean  # (I + CΛ)⁻¹C is the posterior's covariance
        movement = 1 / max(level @ _blurred(information, of_G) @ level, 1e-300)
        return np.sqrt([movement, growth / (np.mean(self.course.laws.at(u).G ** 2) + 1e-300)])

    def _estimates(self, wells: int, variation: np.ndarray, true: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """(coefficients, TRIALS), each from data y = Ax + noise, where AᵀA = Λ.

        An estimate is the mean of the posteriors under the fit's priors, weighted by their marginal likelihoods. The
        model errs alike in all wells. The fit allows it any smooth error in D, but the one that it makes, from memory,
        is a factor at all densities. So the noise has the covariance I - A·(allowed - made)·Aᵀ.
        """
        information = _blurred(wells * self._of_a_well(variation), (1 - 1 / wells) * self.error)
        A, (means, priors) = _root(information * np.outer(self._sizes, self._sizes)) / self._sizes, self._priors
        spare = self.error[:SIZE, :SIZE] - np.outer(made := self.share * self._truth[:SIZE], made)
        noise = _root(np.eye(2 * SIZE) - A[:, :SIZE] @ spare @ A[:, :SIZE].T) @ normals[:-1]
        means = means[..., None] + D_SPREAD * self._levels[0][:, None] * normals[-1]  # the first guess at D is off
        residuals = A @ true + noise - A @ means
        covariances = A @ priors @ A.T + np.eye(2 * SIZE)
        solved = np.linalg.inv(covariances) @ residuals
        chances = softmax(-((residuals * solved).sum(1) + np.linalg.slogdet(covariances)[1][:, None]) / 2, 0)
        return ((means + priors @ A.T @ solved) * chances[:, None]).sum(0)

    def _of_a_well(self, variation: np.ndarray) -> np.ndarray:
        """Λ of the typical laws, from a well whose D and G are those times factors with these standard deviations."""
        return _blurred(self.information, self._levels.T * variation**2 @ self._levels)

    @cached_property
    def _truth(self) -> np.ndarray:
        return coefficients(self.course)

    @cached_property
    def _levels(self) -> np.ndarray:
        """Two rows: the coefficients of D alone, and of G alone."""
        return block_diag(*np.split(self._truth, 2))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.repeat([self._truth[:SIZE].mean(), self.course.pace], SIZE)

    @cached_property
    def _priors(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance for each pair of shapes. A prior on log D is linearised at the truth."""
        D, diffusion = self._truth[:SIZE], []
        for shape in DIFFUSION_SHAPES:
            scale = D if shape.logarithmic else np.full(SIZE, D.mean())
            root = np.column_stack([D_SPREAD * D, scale[:, None] * shape_root(shape)])
            diffusion.append((scale * (1 - np.log(scale) + np.log(scale).mean()), root @ root.T))
        growth = [self.course.pace**2 * (G_SPREAD**2 + root @ root.T) for root in map(shape_root, GROWTH_SHAPES)]
        means = np.zeros((len(diffusion) * len(growth), 2 * SIZE))
        covariances = np.zeros((*means.shape, 2 * SIZE))
        for k, ((mean, own), other) in enumerate(product(diffusion, growth)):
            means[k, :SIZE], covariances[k, :SIZE, :SIZE], covariances[k, SIZE:, SIZE:] = mean, own, other
        return means, covariances


def relative_errors(found: Curves, truths: Curves) -> np.ndarray:
    """RMS error over RMS truth, for D and for G."""
    pairs = zip(found.laws, truths.laws)
    return np.sqrt([((own - true) ** 2).mean(-1) / ((true**2).mean(-1) + 1e-300) for own, true in pairs])


def coefficients(course: Course) -> np.ndarray:
    _, D, G = course.laws.at(course.top * SAMPLES)
    return np.append((PROJECTION @ D).clip(LEAST * D.mean()), PROJECTION @ G)


def wells_to_detect(effect: float) -> int | None:
    """In each of two conditions, for Student's test of an effect in standard deviations between wells."""

    def suffice(n: int) -> bool:
        critical = stdtrit(2 * n - 2, 1 - LEVEL / 2)
        return not nctdtr(2 * n - 2, effect * np.sqrt(n / 2), critical) > 1 - POWER  # NaN is a chance too small to hold

    n = bisect_left(range(MOST_WELLS + 1), True, 2, key=suffice)
    return n if n <= MOST_WELLS else None


def _root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(values.clip(0))) @ vectors.T


def _blurred(information: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return Quadratic(information, np.zeros(len(information))).blurred(covariance).information
