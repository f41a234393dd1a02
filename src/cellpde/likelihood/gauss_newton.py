"""Find where to linearise a noise model's likelihood, by Gauss-Newton rounds, and whether the cells start slowly."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from cellpde.likelihood.blocks import Blocks
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.priors import BEND_LENGTH, Peak, Prior, Shapes
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import LAG_LENGTHS, NODES
from cellpde.physics.solver import Diverged

MAX_ROUNDS = 12  # most wells take three to six
SETTLED = 0.75  # the χ² a law of a move that is within the laws' own uncertainty
FAR = 11.85  # the χ² a law beyond which laws are not those of the data: for two, the 95th percentile
ORDINARY = 2000  # modes of living cells: in a larger field the model's own error sets how closely the laws can settle
GROWTH_STEP, DIFFUSION_STEP = 3.0, 4.0  # the trust region: G moves by so many paces, and D grows by such a factor
LINEAR = 3.0  # standard deviations over which the terms for memory are taken to be linear
LAG_FOLDS, LAG_GAIN = 4, 8.0  # a lag must lower the held-out χ² by this much, since it can pass for an Allee effect
LAG_ERROR = 0.05  # in its depth, since a true lag has none of the three shapes
EDGE, EDGE_ERRORS = 0.08, (3.0, 6.0)  # below this share of the top density, at the edge of the cells, errors are larger
UNSEEN = 1e3  # the error in D, as a factor, where no pattern lasts and so any D that a fit finds is an artefact


class NoiseModel(Protocol):
    name: str
    least_rounds: int
    frames: Frames

    @property
    def error(self) -> np.ndarray:
        """What its approximations may do to each population's D, G and last to S, as shares of their sizes."""

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        """Solve with these unknowns, and compare with the frames."""

    def early(self, frames: int) -> Blocks:
        """The last blocks, as they would be with only this many frames."""

    def adapt(self, move: np.ndarray) -> bool:
        """Refit whatever else the model holds, as the unknowns move. False if it does not suit the data."""


@dataclass(frozen=True, eq=False)
class Linearised:
    blocks: Blocks  # calibrated
    error: np.ndarray  # the covariance of what more data would not mend
    prior: Prior
    settled: bool = True  # whether the rounds converged

    @cached_property
    def total(self) -> Quadratic:
        return self.blocks.total().blurred(self.error).plus(self.blocks.tracked)

    @cached_property
    def peak(self) -> Peak:
        return self.prior.fit(self.total)

    @cached_property
    def shapes(self) -> Shapes:
        return self.prior.every_shape(self.total)

    def part(self, mask: np.ndarray) -> Quadratic:
        """The likelihood of some blocks. It bears its share of the error, so that the parts add up to the whole."""
        return (
            self.blocks.total(mask).blurred(self.error / max(mask.mean(), 1e-9)).plus(self.blocks.tracked, mask.mean())
        )

    def with_lag(self, lag: int | None) -> Self:
        return replace(self, prior=replace(self.prior, lag=lag))

    def likeliest_lag(self) -> Self:
        return min(map(self.with_lag, [None, *range(len(LAG_LENGTHS))]), key=lambda own: own.peak.cost)

    def lag_if_it_predicts(self) -> Self:
        """Itself, if its lag wins a cross-validation over tiles; else the same without a lag."""
        gain, plain, tiles = 0.0, self.with_lag(None), np.arange(self.blocks.products.shape[1])
        for fold in range(LAG_FOLDS * (self.prior.lag is not None)):
            held, rest = self.part(mask := tiles % LAG_FOLDS == fold), self.part(~mask)
            gain += held(plain.prior.fit(rest).unknowns) - held(self.prior.fit(rest).unknowns)
        return self if gain > LAG_GAIN else plain


def converge(model: NoiseModel, unknowns: np.ndarray, prior: Prior, try_lag: bool, shows_diffusion: bool) -> Linearised:
    """Rounds until the laws move by less than their uncertainty. A move that turns back or runs away is halved."""
    move, layout = np.zeros_like(unknowns), prior.layout
    memory, positive = layout.memory, [part for part in layout.parts.values() if prior.positive[part.start]]
    largeness = max(1, model.frames.of_cells * model.frames.k2.size / ORDINARY)
    for done in range(1, MAX_ROUNDS + 1):
        try:
            raw = model.blocks(unknowns + move)
        except Diverged:
            if done == 1:
                raise
            move /= 2
            continue
        unknowns = raw.around
        error = model_error(unknowns, prior, model.error, shows_diffusion)
        if weigh_lag := try_lag and done >= model.least_rounds - 1:
            prior = Linearised(raw.scaled(), error, prior).likeliest_lag().prior
        found = Linearised(raw.calibrated(prior), error, prior)
        found = found.lag_if_it_predicts() if weigh_lag else found
        prior, last, move = found.prior, move, found.peak.unknowns - unknowns
        move[memory] = np.clip(found.peak.unknowns[memory], -LINEAR, LINEAR) - unknowns[memory]
        seen = move if shows_diffusion else move * ~layout.of("D")
        remaining = seen @ found.total.information @ seen / largeness
        if done == MAX_ROUNDS or (done >= model.least_rounds and remaining < SETTLED * len(layout.parts)):
            break
        if done >= model.least_rounds and move @ found.total.information @ last < 0:
            move /= 2
        rates = move * (layout.of("G") + prior.top * layout.of("C"))
        move /= max(1, np.abs(rates).max() / (GROWTH_STEP * prior.pace))
        fastest = np.where(layout.of("D"), model.frames.fastest_diffusion, np.inf)
        for part in positive:
            ceiling = np.minimum(fastest[part], DIFFUSION_STEP * unknowns[part].max())
            move[part] = np.minimum(move[part], ceiling - unknowns[part])
        if not model.adapt(move):
            break
    return replace(found, settled=remaining < FAR * len(layout.parts))


def model_error(unknowns: np.ndarray, prior: Prior, errors: np.ndarray, shows_diffusion: bool) -> np.ndarray:
    """The covariance of a model's own error: smooth in density, and larger at the cells' edge. C's is in G's."""
    covariance, layout = np.zeros((len(unknowns), len(unknowns))), prior.layout
    near = np.exp(-((NODES[:, None] - NODES) ** 2) / (2 * BEND_LENGTH**2))
    edge = np.outer(np.exp(-NODES / EDGE), np.exp(-NODES / EDGE))
    for role, part in zip(layout.system.roles.values(), layout.parts.values()):
        if role.kind != "C":
            which, own = int(role.kind != "D"), unknowns[part]
            share = errors[role.of, {"D": 0, "G": 1, "S": -1}[role.kind]] if which or shows_diffusion else UNSEEN
            size = share * ((own + own.mean()) / 2 if role.positive else prior.pace)
            covariance[part, part] = (near + EDGE_ERRORS[which] ** 2 * edge) * np.outer(size, size)
    covariance[layout.lag, layout.lag] = np.eye(len(LAG_LENGTHS)) * LAG_ERROR**2
    return covariance
