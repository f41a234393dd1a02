"""Trained networks as plain data. No torch, so that a result opens without it."""

import numpy as np

from cellpde.physics.system import ONE, System
from cellpde.records import Array, Record

TERMS = ("data", "pde", "evidence", "bio", "smooth")


class Architecture(Record):
    """With the weights, all that is needed to rebuild the networks."""

    widths: tuple[int, int, int]  # of the density and diffusion networks, and of those for rates
    depth: int = 3  # hidden layers
    activation: str = "silu"
    u_max: float  # the networks work in U = u / u_max
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the inputs are (x, y, t) - centre, times scale
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    diffusion_scale: float = 1.0
    growth_scale: float = 2.0
    growth_offset: float = 0.0
    law_scales: dict[str, tuple[float, float]] = {}  # a law's own factor and offset, in place of those three
    system: System = ONE
    top: float | None = None  # if given, each law is a straight line plus its network, on densities from 0 to here
    radial: bool = False  # x is the distance from a centre
    time_scale: float = 1.0  # days; the PDE residual is the change in U over this long


class History(Record):
    """NaN once a split has stopped."""

    training: Array  # (epochs, splits, terms)
    validation: Array
    seconds: Array  # (epochs, splits): the stack's time so far, shared among the splits that were running
    law_epochs: list[int]
    laws: Array  # (law epochs, laws, splits, densities), at evenly spaced supported densities


class Ensemble(Record):
    """One well's networks, one for each split."""

    architecture: Architecture
    weights: Array  # (splits, weights)
    history: History
    epochs: list[int]  # each split's, until it stopped
    best_epochs: list[int]  # those whose density network was kept
    best_law_epochs: list[int] = []  # the same for the laws
    laws: Array  # (laws, splits, densities): the networks', over the supported range
    frequency: Array | None = None  # (splits, densities): how common each density is in its training data
    counts: Array  # (splits, frames): the density network's
    counts_by_population: Array | None = None  # (populations, frames): their mean over splits
    section: Array  # (splits, x, 2): the density network along the middle row, at the first and last frames

    @property
    def validation_loss(self) -> np.ndarray:
        """Each split's data and PDE loss, with the residual taken a day as in the paper."""
        terms = self.history.validation[self.best_epochs, np.arange(len(self.best_epochs))]
        return terms[:, 0] + terms[:, 1] / self.architecture.time_scale**2

    @property
    def kept_epochs(self) -> np.ndarray:
        return np.array([self.best_epochs, self.best_law_epochs or self.best_epochs])

    @property
    def seconds(self) -> np.ndarray:
        return self.history.seconds[np.subtract(self.epochs, 1), np.arange(len(self.epochs))]


def over_splits(laws: np.ndarray, u: np.ndarray, supported: np.ndarray, frequency: np.ndarray | None) -> np.ndarray:
    """The ensemble: laws (·, splits, n) at `u`, averaged with each split weighted by its training density there."""
    if frequency is None:  # format 1 stored none
        return laws.mean(1)
    weights = np.array([np.interp(u, supported, own) for own in frequency]) + 1e-9
    return (laws * weights).sum(1) / weights.sum(0)
