"""Predict a frame from an earlier one, with the prediction's derivative in every unknown.

The derivatives are finite differences: the solver takes a batch whose first member has the unknowns as they are, and
whose others each have one of them nudged. A new term or unknown therefore needs no derivative of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Ripples
from cellpde.likelihood.unknowns import Splines
from cellpde.physics.equation import Flux, Term
from cellpde.physics.laws import Table
from cellpde.physics.solver import durations, plan, step

NUDGE = 0.01  # of each unknown's natural size: in single precision, rounding and curvature then both cost under 1%
KINDS = 5  # quantiles of crowding that stand for all the cells of a frame
SLOWEST = 1e-3  # the least rate factor, so that time always passes


class Predictor:
    """A state is (populations, bins, 1 + unknowns + extra): the density, then its derivatives."""

    def __init__(
        self, frames: Frames, laws: Splines, unknowns: np.ndarray, radius: float = 0, lasting: float = 0, extra: int = 0
    ) -> None:
        """`radius` is the sensing radius, 0 for a smooth field, and `lasting` the share of cells that are seen again.

        `extra` further derivatives, in whatever changes the start by the top density, are carried along.
        """
        (layout, top), self.frames, self.lasting = laws, frames, lasting
        self.walking = np.ones((layout.system.count, 1))  # the cells' mean d in the last interval, with its derivatives
        self.structure = np.exp(-frames.pushing * (frames.mean[1:] + frames.mean[:-1]) / (2 * frames.mean.max()))
        sizes = np.ones(layout.count + extra)
        sizes[layout.laws] = layout.sizes(unknowns, 1 / np.ptp(frames.t), top)
        members = unknowns + np.eye(1 + len(sizes), layout.count, -1) * NUDGE * sizes[: layout.count]
        self.nudges = (NUDGE * sizes).astype(np.float32)
        self.terms = layout.curves(members, top).terms()
        self.intervals = durations(frames.t, np.maximum(layout.rate_factor(frames.t, members), SLOWEST)).T
        self.domain = replace(frames.domain, radii=radius * np.exp(members[:, layout.sensing]))

    def run(self, start: np.ndarray) -> Iterator[np.ndarray]:
        """The state at every frame, with no look at the data after `start`."""
        return accumulate(range(len(self.intervals)), self.advance, initial=start.astype(np.float32))

    def advance(self, state: np.ndarray, interval: int) -> np.ndarray:
        duration, structure, first = self.intervals[interval], self.structure[interval], state[..., :1]
        batch = np.dstack([first, first + state[..., 1:] * self.nudges])
        steps, stiffness = plan(self.terms, self.domain, duration[0])
        if sensing := self.domain.radii[0]:
            walking = self._walking(batch, structure)
            self.walking = np.hstack([walking[:, :1], (walking[:, 1:] - walking[:, :1]) / self.nudges])
        for k in range(steps):
            elapsed = duration * (k + 0.5) / steps
            terms = self._as_sensed(self.terms, walking * elapsed, structure) if sensing else self.terms
            batch = step(terms, self.domain, batch, duration / steps, stiffness)
        batch[..., 1:] -= batch[..., :1]
        batch[..., 1:] /= self.nudges
        return batch

    def ripples(self, population: int) -> Ripples:
        """How small ripples in a population fare among its typical cells of each interval."""
        fields = self.frames.stacked.reshape(len(self.frames.parts), -1, len(self.frames.t))
        between = np.moveaxis(fields[..., 1:] + fields[..., :-1], -1, 0) / 2
        crowding = np.stack([self._crowding(own, population) for own in between], 1)
        k2, radius = self.frames.k2.ravel(), self.domain.radii[0]
        return Ripples.under(self.terms, population, crowding, self.intervals[:, 0], k2, radius)

    def _crowding(self, densities: np.ndarray, population: int) -> np.ndarray:
        """(populations, KINDS): the densities that typical cells of one population sense."""
        sensed = np.maximum([self.domain.sense(own[:, None])[:, 0] for own in densities], 1e-9)
        sensed = sensed[:, np.argsort(sensed.sum(0))]
        total, own = sensed.sum(0), sensed[population]
        shares = (sensed / total) @ own / own.sum()
        return np.outer(shares, np.interp((np.arange(KINDS) + 0.5) / KINDS * own.sum(), np.cumsum(own), total))

    def _walking(self, batch: np.ndarray, structure: float) -> np.ndarray:
        """(populations, members): the walking coefficient d, averaged over the cells."""
        sensed, cells = self.domain.sense(batch.sum(0)), np.maximum(batch, 0) + 1e-9
        fluxes = [term for term in self.terms if type(term) is Flux]
        as_sensed = self._as_sensed(fluxes, np.zeros(len(batch)), structure)
        return np.array([(term.law(sensed) * cells[term.of]).sum(0) for term in as_sensed]) / cells.sum(1)

    def _as_sensed(self, terms: Sequence[Term], spreads: np.ndarray, structure: float) -> list[Term]:
        """The laws as functions of the mean field's ū, once each population has walked its d·t in `spreads`.

        A cell does not sense itself, so its own share λ²/2π(R² + 4dt) comes off ū. Nor are its neighbours' places
        known any longer: ū has the variance ū·(1/R² - λ²/(R² + 2dt))/4π. Each law is averaged over two positive
        points, ū(1 + r) and ū/(1 + r), with that mean and variance. R is the radius, and λ the lasting share.

        Cells that push keep their distance, which shrinks the share and the variance by the `structure` factor.
        """
        levels, R2, known = self.terms[0].law.levels, self.domain.radii**2, self.lasting**2
        own = [structure * known / (2 * np.pi * (R2 + 4 * spread)) for spread in spreads]
        u = np.maximum([levels[:, None] - share for share in own], 0)
        relative = np.array([1 / R2 - known / (R2 + 2 * spread) for spread in spreads])[:, None]
        relative = structure * relative / (4 * np.pi) / np.maximum(u, 1e-9 * levels[1])
        u, r = u.astype(np.float32), ((relative + np.sqrt(relative**2 + 4 * relative)) / 2).astype(np.float32)

        def averaged(law: Table, u: np.ndarray, r: np.ndarray) -> Table:
            return Table(levels, (law(u * (1 + r)) + (1 + r) * law(u / (1 + r))) / (2 + r), law.continued)

        return [replace(term, law=averaged(term.law, u[term.of], r[term.of])) for term in terms]
