"""The statistics of displacements, each with draws from a bootstrap over lineages.

The MSD is built from the mean squared step and the correlation ρ(s) of successive displacements over a lag s:
MSD(2s) = 2·MSD(s)·(1 + ρ(s)). Tracks that last long are those of crowded cells, which seldom divide and may be
faster or slower than the rest. That biases a plain MSD at long lags, and looks like persistence; it leaves ρ alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import hyp2f1

from cellpde.likelihood.tracks.table import Tracks

DRAWS = 1000  # give the ends of a 90% interval to 4% of its half-width
GROUPS = 300  # lineages are dealt into at most so many, which the bootstrap resamples
FEWEST_GROUPS, FEWEST_PAIRS = 8, 40  # for a mean whose bootstrap can be trusted
CLEAR = 3  # standard deviations of a displacement from any edge, which then shortens the mean square by under 1%
CLEAR_SHARE = 0.1  # of the cells at least count as clear, the furthest from the edges
SHAKING = 2  # the stage shakes if the frames' mean steps scatter by this many times their sampling variance
PERIODS, PERIOD_STEPS = 5, 200  # of the film at most, and about the fewest steps in each
CLASSES, CLASS_PAIRS = 8, 200  # of density at most, and the fewest pairs in each, within which variety is measured


@dataclass(frozen=True)
class Pairs:
    """Successive displacements over one lag, as x + iy."""

    lag: float
    middle: np.ndarray  # the row at which they meet
    before: np.ndarray
    after: np.ndarray


class Displacements:
    """A statistic is an array whose first entry is from the data as they are, and the rest from the bootstrap."""

    def __init__(self, tracks: Tracks, wrong: np.ndarray, rng: np.random.Generator) -> None:
        self.tracks = tracks
        cut = np.zeros(len(tracks.track), int)
        cut[tracks.links[wrong] + 1] = 1
        self.cuts = cut.cumsum()  # two rows of a track with the same count have no wrong link between them
        units = tracks.lineage if tracks.lineage.max() >= 2 * FEWEST_GROUPS else np.arange(len(tracks.mother))
        groups = min(units.max() + 1, GROUPS)
        self.group = (units % groups)[tracks.track]
        self.weights = np.vstack([np.ones(groups), rng.exponential(size=(DRAWS, groups))])  # Rubin's bootstrap
        self.z = tracks.xy @ [1, 1j]

        spans = tracks.t[tracks.frame[tracks.links + 1]] - tracks.t[tracks.frame[tracks.links]]
        self.interval = float(np.quantile(spans, 0.25, method="lower"))  # the usual one, whatever the gaps
        start, end = self._joined(tracks.links, self.interval)
        self.step_size = np.sqrt(np.mean(np.abs(self.z[end] - self.z[start]) ** 2) / 2) if len(start) else 0.0
        self.margin = min(CLEAR * self.step_size, float(np.quantile(tracks.clearance, 1 - CLEAR_SHARE)))
        clear = tracks.clearance[start] >= self.margin
        self.start, self.end = start[clear], end[clear]

    def suffice(self, rows: np.ndarray) -> bool:
        return bool(len(rows) >= FEWEST_PAIRS and np.count_nonzero(np.bincount(self.group[rows])) >= FEWEST_GROUPS)

    def remove_drift(self) -> tuple[np.ndarray, np.ndarray]:
        """Take the common motion out of the positions; give its mean velocity and that one's standard error."""
        t, frame = self.tracks.t, self.tracks.frame[self.start]
        velocities = (self.z[self.end] - self.z[self.start]) / (t[self.tracks.frame[self.end]] - t[frame])
        mean = np.array([self._mean(self.start, part) for part in (velocities.real, velocities.imag)])
        velocity, error = complex(*mean[:, 0]), mean.std(1)

        counts = np.bincount(frame, minlength=len(t) - 1)
        excess = velocities - velocity
        each = np.array([1, 1j]) @ [np.bincount(frame, part, len(counts)) for part in (excess.real, excess.imag)]
        each /= np.maximum(counts, 1)
        scatter = np.mean((counts * np.abs(each) ** 2)[counts > 0])
        shaking = scatter > SHAKING * np.mean(np.abs(excess - each[frame]) ** 2) and np.median(counts) >= FEWEST_GROUPS
        if shaking:
            error = np.maximum(error, np.sqrt(scatter / 2 / counts.sum()))
        path = np.cumsum((velocity + shaking * each) * np.diff(t))
        self.z = self.z - np.append(0, path)[self.tracks.frame]
        return mean[:, 0], error

    def mean_square_step(self) -> np.ndarray:
        return self._mean(self.start, np.abs(self.z[self.end] - self.z[self.start]) ** 2)

    def by_period(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of periods with like numbers of steps, and the mean squared step in each."""
        t, frame = self.tracks.t, self.tracks.frame[self.start]
        count = np.clip(len(frame) // PERIOD_STEPS, 1, PERIODS)
        firsts = np.unique(np.quantile(frame, np.arange(count) / count, method="lower"))
        period, squares = np.searchsorted(firsts, frame, "right"), np.abs(self.z[self.end] - self.z[self.start]) ** 2
        means = [self._mean(self.start[period == k], squares[period == k]) for k in np.unique(period)]
        return np.append(t[firsts], t[self.tracks.frame[self.end].max()]), np.array(means)

    def pairs(self, lag: float, margin: float) -> Pairs:
        """Those that meet at least `margin` from the edges; at long lags, every quarter of a lag is enough."""
        tracks, stride = self.tracks, max(round(lag / self.interval / 4), 1)
        middle, _ = self._joined(np.flatnonzero((tracks.clearance >= margin) & (tracks.frame % stride == 0)), -lag)
        middle, last = self._joined(middle, lag)
        return Pairs(lag, middle, self.z[middle] - self.z[tracks.after(middle, -lag)], self.z[last] - self.z[middle])

    def correlation(self, pairs: Pairs) -> np.ndarray:
        """ρ = 2⟨a·b⟩ / ⟨a² + b²⟩."""
        a, b = pairs.before, pairs.after
        return 2 * self._mean(pairs.middle, (a * b.conj()).real) / self._mean(pairs.middle, abs(a) ** 2 + abs(b) ** 2)

    def variety(self, pairs: Pairs) -> np.ndarray:
        """CV² of a log-normal D, from how alike in length a cell's successive displacements are.

        Gaussian displacements with the correlation ρ have ⟨|a||b|⟩ / ⟨|a|⟩⟨|b|⟩ = (1 + CV²)^¼ ₂F₁(-½, -½; 1; ρ²).
        Lengths are taken relative to their mean at the same density, so that a law D(u) is not counted as variety.
        """
        density = np.nan_to_num(self.tracks.density[pairs.middle])
        count = np.clip(len(density) // CLASS_PAIRS, 1, CLASSES)
        kind = np.searchsorted(np.quantile(density, np.arange(1, count) / count), density)
        a, b = (_relative(np.abs(part), kind) for part in (pairs.before, pairs.after))
        likeness = self._mean(pairs.middle, a * b) / self._mean(pairs.middle, a) / self._mean(pairs.middle, b)
        return (likeness / hyp2f1(-0.5, -0.5, 1, self.correlation(pairs) ** 2)) ** 4 - 1

    def _joined(self, rows: np.ndarray, lag: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose cell is seen `lag` later with no wrong link between, and those later rows."""
        later = self.tracks.after(rows, lag)
        joined = (later >= 0) & (self.cuts[later] == self.cuts[rows])
        return rows[joined], later[joined]

    def _mean(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        sums = [np.bincount(self.group[rows], weights, self.weights.shape[1]) for weights in (values, None)]
        return self.weights @ sums[0] / (self.weights @ sums[1])


def _relative(values: np.ndarray, kind: np.ndarray) -> np.ndarray:
    means = np.bincount(kind, values)[kind] / np.bincount(kind)[kind]
    return np.divide(values, means, out=np.ones_like(values), where=means > 0)
