"""What the train stage hands on. No torch, so that later stages start quickly."""

import numpy as np

from cellpde.likelihood.record import Evidence
from cellpde.model.architecture import Architecture
from cellpde.records import Array, Record

TERMS = ("data", "pde", "evidence", "bio")


class History(Record):
    """NaN once a split has stopped."""

    training: Array  # (epochs, splits, terms)
    validation: Array
    seconds: Array  # (epochs, splits): the stack's time so far, shared among the splits that were running
    law_epochs: list[int]
    laws: Array  # (law epochs, 2, splits, densities): D and G at evenly spaced supported densities


class Ensemble(Record):
    """One well's networks, one for each split."""

    architecture: Architecture
    weights: Array  # (splits, weights)
    history: History
    epochs: list[int]  # each split's, until it stopped
    best_epochs: list[int]  # those whose weights were kept
    laws: Array  # (2, splits, densities): the networks' D and G over the supported range
    counts: Array  # (splits, frames): the density network's
    section: Array  # (splits, x, 2): the density network along the middle row, at the first and last frames

    @property
    def validation_loss(self) -> np.ndarray:
        """Each split's data and PDE loss, with the residual taken a day as in the paper."""
        terms = self.history.validation[self.best_epochs, np.arange(len(self.best_epochs))]
        return terms[:, 0] + terms[:, 1] / self.architecture.time_scale**2

    @property
    def seconds(self) -> np.ndarray:
        return self.history.seconds[np.subtract(self.epochs, 1), np.arange(len(self.epochs))]


class Trained(Ensemble):
    u: Array  # evenly spaced over the supported range
    frequency: Array  # (splits, densities): how common each density is in the split's training data
    first_frame: Array  # (splits, x, y): the density network's, on the solver's bins
    last_frame: Array
    evidence: Evidence | None

    @property
    def ensemble(self) -> np.ndarray:
        """(2, densities): D and G averaged over the splits, each weighted by its training density."""
        return np.average(self.laws, 1, np.broadcast_to(self.frequency + 1e-9, self.laws.shape))

    @property
    def curves(self) -> np.ndarray:
        """(2, densities): the best estimate of D and G, which is the evidence stage's if it ran."""
        return np.median(self.evidence.curves(self.u), 1) if self.evidence else self.ensemble

    @property
    def rate_factor(self) -> np.ndarray:
        return self.evidence.rate_factor if self.evidence else np.ones(self.counts.shape[1])
