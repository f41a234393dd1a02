"""The motion of single cells, in mm and days."""

from typing import Self

import numpy as np

from cellpde.records import Array, Record


class Interval(Record):
    """A median and its 90% interval."""

    value: float
    lower: float
    upper: float

    @classmethod
    def of(cls, draws: np.ndarray, resolved: bool = True) -> Self:
        """The interval of what is not `resolved` from 0 starts at 0, so that only its upper end informs."""
        lower, value, upper = np.quantile(draws, [0.05, 0.5, 0.95])
        return cls(value=value, lower=lower if resolved else 0, upper=upper)


class Course(Record):
    """How the cells' own D changes over the film, as the well fills or empties."""

    edges: Array  # of the periods
    change: Array  # the log of each one's mean squared step over the film's
    error: Array  # one standard error


class Motion(Record):
    """Of the tracked cells that are clear of the edges.

    `diffusion` is a cell's own D. The equation's D is larger where cells push or block each other, and where
    they move faster in a crowd.
    """

    tracks: int
    steps: int  # from one frame to the next, that were counted
    cut_links: float  # the share of links that were taken for wrong
    density: float  # of the other cells around those steps, on average

    lags: Array
    msd: Array  # about the common drift
    msd_error: Array  # one standard error

    diffusion: Interval  # the mean over cells, at long times
    persistence: Interval  # its lower end is 0 where the frames cannot resolve it
    offset: Interval  # of the MSD: 4σ² for an error σ in each coordinate
    variety: Interval  # the squared coefficient of variation of D among cells at like densities
    covariance: Array  # of log(diffusion), persistence, offset and variety
    misfit: float  # reduced χ² of Fürth's formula; well above 1, D follows the long lags and has a wider interval
    course: Course | None = None

    velocity: tuple[float, float]
    velocity_error: tuple[float, float]  # one standard error

    division: Interval | None  # a day, where lineages are known
    death: Interval | None

    def curve(self, t: np.ndarray) -> np.ndarray:
        """The fitted MSD."""
        return 4 * self.diffusion.value * furth(t, self.persistence.value) + self.offset.value


def furth(t: np.ndarray | float, tau: np.ndarray | float) -> np.ndarray:
    """Fürth's MSD over 4D: t - τ(1 - exp(-t/τ))."""
    return t + tau * np.expm1(-t / tau)
