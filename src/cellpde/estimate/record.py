"""The one estimate that goes down the line, to the closed forms, the checks and the result."""

from collections.abc import Callable

import numpy as np

from cellpde.binn.record import Ensemble, over_splits
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.unknowns import Layout
from cellpde.physics.laws import Curves
from cellpde.physics.system import System
from cellpde.records import Array, Record


class Diagnostics(Record):
    noise_model: str = ""  # the likelihood's; empty where the laws do not rest on it
    problems: list[str] = []  # how the fit diverged or fell short; with any, nothing is identified
    notes: list[str] = []


class LawEvidence(Record):
    """What the likelihood says of one law, in its spline coefficients."""

    draws: Array  # from the posterior
    information: Array  # with everything else integrated out
    without_forecast: Array  # the likeliest law without the last frames
    fisher_kpp: Array  # the same for a constant D and a linear G


class WellLikelihood(Record):
    """All that one field says of the laws, before any prior on them: a Gaussian in their spline coefficients."""

    top: float  # the splines' highest density
    information: Array  # Λ, with the lag and the other unknowns integrated out
    vector: Array  # η
    error: Array  # the covariance of the estimator's own error, which Λ and η include
    likeliest: Array  # the coefficients, from this field alone
    pace: float  # the size of G


class Evidence(Record):
    top: float  # the splines' highest density
    memory: bool  # whether any pattern carries from one frame to the next
    fastest_diffusion: float  # the largest D that this field and interval could show
    departures: list[str]  # how the cells are seen to break the equation
    early_rate_factor: Array  # without the last frames
    laws: dict[str, LawEvidence]
    likelihood: WellLikelihood  # for the joint fit

    def curves(self, system: System, which: Callable[[LawEvidence], np.ndarray], u: np.ndarray) -> Curves:
        """From one field of each law's evidence."""
        return Layout(system).curves(np.concatenate(list(map(which, self.laws.values())), -1), self.top, u)


class Estimate(Record):
    u: Array  # evenly spaced over the supported range
    networks: Ensemble
    reach: Array  # the densities over which the laws were learned
    splits: Array  # (laws, splits, reach)
    rate_factor: Array
    starts: Array  # (n, populations, x, y) on the solver's bins: the first frame, or each split's density network's
    ends: Array  # the same for the last frame
    evidence: Evidence | None  # under the paper's protocol it is only a cross-check
    motions: list[Motion | None]  # of each population's single cells, where there are tracks
    diagnostics: Diagnostics

    @property
    def system(self) -> System:
        return self.networks.architecture.system

    @property
    def by_likelihood(self) -> bool:
        return bool(self.diagnostics.noise_model)

    @property
    def reported(self) -> Curves:
        """The ensemble's laws over the supported range."""
        return self._ensemble(self.networks.laws, self.u)

    @property
    def curves(self) -> Curves:
        """The same over their whole reach."""
        return self._ensemble(self.splits, self.reach)

    def _ensemble(self, laws: np.ndarray, u: np.ndarray) -> Curves:
        return Curves(u, *over_splits(laws, u, self.u, self.networks.frequency), system=self.system)
