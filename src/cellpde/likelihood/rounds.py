"""Gauss-Newton rounds for any of the fits, with the choice of a lag."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cellpde.likelihood.basis import DIFFUSION, GROWTH, LAG, LAG_LENGTHS, NODES, UNKNOWNS
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.posterior import Prior, Quadratic
from cellpde.likelihood.predictor import Diverged
from cellpde.likelihood.surprises import Surprises

MAX_ROUNDS = 12
LAG_FOLDS, LAG_GAIN = 4, 8.0  # a lag must lower the held-out χ² by this much


class Fit(Protocol):
    MIN_ROUNDS: int
    error: tuple[float, float]  # what its approximations may do to D and to G, as shares of their sizes
    frames: Frames

    def surprises(self, unknowns: np.ndarray) -> Surprises:
        """Solve with these unknowns, and compare with the frames."""

    def early(self, frames: int) -> Surprises:
        """The last surprises, as they would be with only this many frames."""

    def adapt(self, move: np.ndarray) -> bool:
        """Refit whatever else the fit holds, as the unknowns move. False if it does not suit the data."""


@dataclass(frozen=True, eq=False)
class Solution:
    surprises: Surprises  # calibrated
    error: np.ndarray  # the covariance of what more data would not mend
    prior: Prior

    @property
    def likelihood(self) -> Quadratic:
        return self.surprises.likelihood().blurred(self.error)

    @property
    def unknowns(self) -> np.ndarray:
        return self.prior.fit(self.likelihood).unknowns

    def with_lag(self, lag: int | None) -> "Solution":
        return replace(self, prior=replace(self.prior, lag=lag))

    def likeliest_lag(self) -> "Solution":
        likelihood = self.likelihood
        lags = map(self.with_lag, [None, *range(len(LAG_LENGTHS))])
        return min(lags, key=lambda solution: solution.prior.fit(likelihood).cost)

    def lag_if_it_predicts(self) -> "Solution":
        """This solution if its lag predicts held-out parts of the field better than none; else that without one."""
        whole, gain, plain = self.surprises.likelihood(), 0.0, self.with_lag(None)
        for fold in range(LAG_FOLDS * (self.prior.lag is not None)):
            held = self.surprises.likelihood(slice(fold, None, LAG_FOLDS))
            rest = Quadratic(whole.information - held.information, whole.pull - held.pull).blurred(self.error)
            held = held.blurred(LAG_FOLDS * self.error)
            gain += held(plain.prior.fit(rest).unknowns) - held(self.prior.fit(rest).unknowns)
        return self if gain > LAG_GAIN else plain


def converge(fit: Fit, unknowns: np.ndarray, prior: Prior, try_lag: bool, shows_diffusion: bool = True) -> Solution:
    """Rounds until the laws move by less than their uncertainty."""
    ceiling = fit.frames.fastest_diffusion
    for done in range(1, MAX_ROUNDS + 1):
        try:
            raw = fit.surprises(unknowns)
        except Diverged:
            if done == 1:
                raise
            break
        error = _model_error(unknowns, prior.pace, fit.error[0] if shows_diffusion else 1e3, fit.error[1])
        if weigh_lag := try_lag and done >= fit.MIN_ROUNDS - 1:
            prior = Solution(raw.scaled(), error, prior).likeliest_lag().prior
        solution = Solution(raw.calibrated(prior), error, prior)
        if weigh_lag:
            solution = solution.lag_if_it_predicts()
        prior, move = solution.prior, solution.unknowns - unknowns
        if done == MAX_ROUNDS or (done >= fit.MIN_ROUNDS and move @ solution.likelihood.information @ move < 1.5):
            break
        move /= max(1, np.abs(move[GROWTH]).max() / (3 * prior.pace))
        move[DIFFUSION] = np.minimum(move[DIFFUSION], min(ceiling, 4 * unknowns[DIFFUSION].max()) - unknowns[DIFFUSION])
        if not fit.adapt(move):
            break
        unknowns = unknowns + move
    return solution


def _model_error(unknowns: np.ndarray, pace: float, in_diffusion: float, in_growth: float) -> np.ndarray:
    covariance = np.zeros((UNKNOWNS, UNKNOWNS))
    near = np.exp(-((NODES[:, None] - NODES) ** 2) / (2 * 0.4**2))
    edge = np.outer(front := np.exp(-NODES / 0.08), front)  # the edge of the cells is the least resolved
    size = in_diffusion * (unknowns[DIFFUSION] + unknowns[DIFFUSION].mean()) / 2
    covariance[DIFFUSION, DIFFUSION] = (near + 9 * edge) * np.outer(size, size)
    covariance[GROWTH, GROWTH] = (near + 36 * edge) * (in_growth * pace) ** 2
    covariance[LAG, LAG] = np.eye(len(LAG_LENGTHS)) * 0.05**2
    return covariance
