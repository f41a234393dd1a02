"""Predict a frame from an earlier one, with the prediction's derivative in every unknown.

The derivatives are finite differences: the solver takes a batch whose first member has the unknowns as they are, and
whose others each have one of them nudged. A new term or unknown therefore needs no derivative of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Ripples
from cellpde.likelihood.unknowns import DIFFUSION, GROWTH, SENSING, UNKNOWNS, curves, rate_factor
from cellpde.physics.equation import Flux, Term
from cellpde.physics.laws import Table
from cellpde.physics.solver import durations, plan, step

NUDGE = 0.01  # of each unknown's natural size: in single precision, rounding and curvature then both cost under 1%
KINDS = 5  # quantiles of crowding that stand for all the cells of a frame
SLOWEST = 1e-3  # the least rate factor, so that time always passes


class Predictor:
    """A state is (bins, 1 + UNKNOWNS + extra): the density, then its derivatives."""

    def __init__(
        self, frames: Frames, top: float, unknowns: np.ndarray, radius: float = 0, lasting: float = 0, extra: int = 0
    ) -> None:
        """`radius` is the sensing radius, 0 for a smooth field, and `lasting` the share of cells that are seen again.

        `extra` further derivatives, in whatever changes the start by a density of `top`, are carried along.
        """
        self.frames, self.lasting = frames, lasting
        self.walking = np.ones(1)  # the cells' mean d in the last interval, with its derivatives
        sizes = np.ones(UNKNOWNS + extra)
        sizes[DIFFUSION], sizes[GROWTH] = unknowns[DIFFUSION].mean(), 1 / np.ptp(frames.t)
        members = unknowns + np.eye(1 + len(sizes), UNKNOWNS, -1) * NUDGE * sizes[:UNKNOWNS]
        self.nudges = (NUDGE * sizes).astype(np.float32)
        self.terms = curves(members, top).terms()
        self.intervals = durations(frames.t, np.maximum(rate_factor(frames.t, members), SLOWEST)).T
        self.domain = replace(frames.domain, radii=radius * np.exp(members[:, SENSING]))

    def run(self, start: np.ndarray) -> Iterator[np.ndarray]:
        """The state at every frame, with no look at the data after `start`."""
        return accumulate(range(len(self.intervals)), self.advance, initial=start.astype(np.float32))

    def advance(self, state: np.ndarray, interval: int) -> np.ndarray:
        duration, batch = self.intervals[interval], np.hstack([state[:, :1], state[:, :1] + state[:, 1:] * self.nudges])
        steps, stiffness = plan(self.terms, self.domain, duration[0])
        if sensing := self.domain.radii[0]:
            walking = self._walking(batch)
            self.walking = np.append(walking[0], (walking[1:] - walking[0]) / self.nudges)
        for k in range(steps):
            terms = self._as_sensed(walking * duration * (k + 0.5) / steps) if sensing else self.terms
            batch = step(terms, self.domain, batch, duration / steps, stiffness)
        batch[:, 1:] -= batch[:, :1]
        batch[:, 1:] /= self.nudges
        return batch

    def ripples(self) -> Ripples:
        """How small ripples fare among the typical cells of each interval."""
        fields = self.frames.u.reshape(-1, len(self.frames.t))
        crowding = np.stack([self._crowding(field[:, None]) for field in (fields[:, 1:] + fields[:, :-1]).T / 2])
        return Ripples.under(self.terms, crowding, self.intervals[:, 0], self.frames.k2.ravel(), self.domain.radii[0])

    def _crowding(self, density: np.ndarray) -> np.ndarray:
        """The densities that KINDS typical cells sense."""
        sensed = np.sort(np.maximum(self.domain.sense(density)[:, 0], 0))
        return np.interp((np.arange(KINDS) + 0.5) / KINDS * sensed.sum(), np.cumsum(sensed), sensed)

    def _walking(self, batch: np.ndarray) -> np.ndarray:
        """Each member's walking coefficient d, averaged over its cells."""
        sensed, cells = self.domain.sense(batch), np.maximum(batch, 0) + 1e-9
        return sum(
            (term.law(sensed) * cells).sum(0) for term in self._as_sensed(0) if isinstance(term, Flux)
        ) / cells.sum(0)

    def _as_sensed(self, spread: np.ndarray | float) -> list[Term]:
        """The laws as functions of the mean field's ū, once cells have walked for d·t = `spread` since they were seen.

        A cell does not sense itself, so its own share λ²/2π(R² + 4dt) comes off ū. Nor are its neighbours' places
        known any longer: ū has the variance ū·(1/R² - λ²/(R² + 2dt))/4π. Each law is averaged over two positive
        points, ū(1 + r) and ū/(1 + r), with that mean and variance. R is the radius, and λ the lasting share.
        """
        levels, R2, known = self.terms[0].law.levels, self.domain.radii**2, self.lasting**2
        u = np.maximum(levels[:, None] - known / (2 * np.pi * (R2 + 4 * spread)), 0)
        relative = (1 / R2 - known / (R2 + 2 * spread)) / (4 * np.pi) / np.maximum(u, 1e-9 * levels[1])
        r = (relative + np.sqrt(relative**2 + 4 * relative)) / 2

        def averaged(law: Table) -> Table:
            return Table(levels, (law(u * (1 + r)) + (1 + r) * law(u / (1 + r))) / (2 + r), law.continued)

        return [replace(term, law=averaged(term.law)) for term in self.terms]
