"""Fit the noise and the memory of living cells together, as differential dynamic microscopy would, at all lags."""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.memory import STEP, Shells, root_of
from cellpde.likelihood.noise import Noise, Ripples
from cellpde.likelihood.tracks.record import Motion

# The figures that are fitted, and their bounds: log D, further turnover, steadiness, jitter·k²max, crowding, the
# share of cells that are missed, τ/(τ + interval), and variety.
LOW, HIGH = np.array([[-3, 0, 0, 0, 0, 0, 0, 0], [3, 900, 1, 10, 5, 1, 0.95, 3]])
STEADINESS, BLUR, DOUBTFUL, HELD, MEMORY = 2, slice(3, 5), slice(5, 8), 6, slice(6, 8)
VAGUE = np.array([1, 30, 0.5, 3, 3])  # standard deviations of the first five, which only steady the search
# Half-normal priors on the last three: what a segmenter misses; hours, and a factor of e, as cell lines have.
USUAL_MISSED, USUAL_PERSISTENCE, USUAL_VARIETY = 0.2, 2 / 24, 1.0
PRESENT = 0.5  # the prior probability of each
TRACKED_LEAST = 0.01  # added to the standard deviations that tracks give, which may be zero
BLURRED = 16.0  # the fall in deviance that earns jitter and crowding their place, since jitter can pass for diffusion
RUNNING = 0.2  # with τ/(τ + interval) below this, the frames do not show how steady a cell's speed is
POISSON_BELIEF = 30  # degrees of freedom for a scale near that of counted cells, which holds it to about 25%
MOST_STEPS, CONVERGED, NUDGE = 12, 0.2, 1e-4  # of Fisher scoring: the deviance left to gain, and the derivatives' step
SHORTER_STEPS = 3.0 ** -np.arange(6)  # are tried in turn until the deviance falls
GRID, REACH = 26, 4.0  # points along each axis of the posterior, and standard deviations either side of its peak
LONGER_WAVES = 0.25  # of the largest k²: forces between neighbours show below this


class Memory(NamedTuple):
    noise: Noise
    other: Noise  # a STEP away, along the ridge on which the frames cannot tell these figures from another D


class Scatter:
    """The Gaussian likelihood of each shell's later frames given its first, with a scale of its own.

    Modes that hold the seeding are left out, and so is what the solver adds to the others' linear dynamics.
    """

    def __init__(
        self, frames: Frames, noise: Noise, ripples: Ripples, seen: np.ndarray, forcing: np.ndarray, narrowing: float
    ) -> None:
        self.shells, self.frames, forced = Shells(frames, ripples), frames, [0 * seen[0]]
        for transition, added in zip(ripples.transition, forcing):
            forced.append(transition * forced[-1] + added)
        members = self.shells.members * (noise.pattern(frames).ravel() == 0)[:, None]
        scatter, counts = seen - forced, members.sum(0)
        self.sample = (
            np.array([(scatter * own) @ scatter.T for own in members.T]) / np.maximum(counts, 1)[:, None, None]
        )
        self.sample[counts == 0] = np.eye(len(frames.t))
        self.counts = frames.trust.ravel() @ members * frames.occupancy
        self.pace = self.shells.narrowed(noise, narrowing)
        self.interval, self.known = float(np.diff(frames.t).mean()), dict[bytes, np.ndarray]()

    def noise(self, x: np.ndarray, scale: float = 1.0) -> Noise:
        _, turnover, steadiness, jitter, crowding, missed, held, variety = x
        return Noise(
            scale=scale,
            lasting=1 - missed,
            turnover=self.frames.births + turnover,
            jitter=jitter / self.frames.k2.max(),
            crowding=crowding,
            persistence=self.interval * held / (1 - held),
            steadiness=steadiness,
            variety=variety,
            pushing=self.frames.pushing,
        )

    def figures(self, noise: Noise) -> np.ndarray:
        first = 0, noise.turnover - self.frames.births, noise.steadiness, noise.jitter * self.frames.k2.max()
        return np.clip([*first, noise.crowding, 1 - noise.lasting, noise.held(self.interval), noise.variety], LOW, HIGH)

    def covariance(self, x: np.ndarray) -> np.ndarray:
        if (key := x.tobytes()) not in self.known:  # the search comes back to the points that it accepts
            self.known[key] = self.shells.covariance(self.noise(x), np.exp(x[0]) * self.pace)
        return self.known[key]

    def whitened(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The deviance, L⁻¹ for the covariance LLᵀ, the whitened sample covariance, and each shell's scale."""
        inverse = np.linalg.inv(root_of(self.covariance(x)))
        white = inverse @ self.sample @ inverse.mT
        freedom, squares = self.counts * (len(white[0]) - 1), self.counts * np.einsum("sii->s", white[:, 1:, 1:])
        scales = (squares + POISSON_BELIEF * self.frames.poisson) / (freedom + POISSON_BELIEF)
        logs = -2 * np.log(np.einsum("sii->si", inverse)[:, 1:]).sum(1)
        return float(self.counts @ logs + (freedom + POISSON_BELIEF) @ np.log(scales)), inverse, white, scales

    def excess(self, scales: np.ndarray) -> float:
        """The log of the longer waves' scale over that of counted cells, less two standard errors."""
        counts = self.counts * (self.shells.k2 < LONGER_WAVES * self.frames.k2.max()) + 1e-9
        error = 2 * np.sqrt(2 / counts.sum() / (len(self.frames.t) - 1))
        return max(float(np.log(np.average(scales, weights=counts) / self.frames.poisson) - error), 0)

    def scoring(self, x: np.ndarray, free: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The deviance; the score Σ n·tr(M·R)/2; and Fisher's information Σ n·tr(MᵢMⱼ)/2, where M = L⁻¹·∂C·L⁻ᵀ."""
        deviance, inverse, white, scales = self.whitened(x)
        base, later = self.covariance(x), np.diag(np.arange(len(white[0])) > 0) * 1.0
        M = np.zeros((len(x), *base.shape))
        for k in np.flatnonzero(free):
            nudge = NUDGE if x[k] < HIGH[k] - NUDGE else -NUDGE
            M[k] = inverse @ (self.covariance(x + nudge * np.eye(len(x))[k]) - base) @ inverse.mT / nudge
        M[..., 0, 0] = 0
        traces, freedom = np.einsum("ksii->ks", M) * self.counts, self.counts * later.sum() + POISSON_BELIEF
        weighted = (M * self.counts[:, None, None] / 2).reshape(len(x), -1)
        information = weighted @ M.reshape(len(x), -1).T - (traces / freedom / 2) @ traces.T  # less the scales' part
        return deviance, weighted @ (white / scales[:, None, None] - later).ravel(), information

    def peak(self, x: np.ndarray, free: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> Peak:
        """Fisher scoring under a normal prior, with figures held at a bound that they press on."""
        for _ in range(MOST_STEPS):
            free = np.where(np.arange(len(x)) == STEADINESS, x[HELD] > RUNNING, free)
            deviance, score, information = self.scoring(x, free)
            cost, pull = deviance + np.sum(((x - mean) / spread) ** 2), score - (x - mean) / spread**2
            moving = free & ~((x <= LOW) & (pull < 0)) & ~((x >= HIGH) & (pull > 0))
            move = np.zeros_like(x)
            move[moving] = np.linalg.solve((information + np.diag(spread**-2))[np.ix_(moving, moving)], pull[moving])
            if move @ pull < CONVERGED:
                break
            for share in SHORTER_STEPS:
                trial = np.clip(x + share * move, LOW, HIGH)
                if self.whitened(trial)[0] + np.sum(((trial - mean) / spread) ** 2) < cost:
                    break
            else:
                break
            x = trial
        return Peak(x, cost, score, information, moving)


class Peak(NamedTuple):
    x: np.ndarray
    cost: float
    score: np.ndarray
    information: np.ndarray
    moving: np.ndarray  # which figures are off their bounds


def fit_memory(scatter: Scatter, noise: Noise, motion: Motion | None) -> Memory:
    """The posterior median. Tracks, where there are any, give the prior on persistence and variety."""
    start, interval = scatter.figures(noise), scatter.interval
    missed = USUAL_MISSED if scatter.frames.shows_same_cells() else 1.0  # the frames may be of different cells
    spread = np.append(VAGUE, [missed, USUAL_PERSISTENCE / (USUAL_PERSISTENCE + interval), USUAL_VARIETY])
    mean, present = np.zeros_like(start), np.full(len(start), PRESENT)
    mean[:2] = start[:2]
    if motion:
        tau, cv2 = (np.array([own.lower, own.value, own.upper]) for own in (motion.persistence, motion.variety))
        lower, mean[MEMORY], upper = np.transpose([tau / (tau + interval), np.log1p(cv2)])
        spread[MEMORY], present[MEMORY] = (upper - lower) / (2 * ndtri(0.95)) + TRACKED_LEAST, 1
    sharp, free = start.copy(), np.ones(len(start), bool)
    sharp[BLUR], free[BLUR] = 0, False
    peak = scatter.peak(sharp, free, mean, spread)
    blurred = peak.x.copy()
    blurred[BLUR], free[BLUR] = start[BLUR], True
    if (other := scatter.peak(blurred, free, mean, spread)).cost < peak.cost - BLURRED:
        peak = other

    draws, weights = _posterior(peak, mean, spread, present)
    middle = np.quantile(draws[:, DOUBTFUL], 0.5, 0, weights=weights, method="inverted_cdf")
    x = draws[np.abs(draws[:, DOUBTFUL] - middle).sum(1).argmin()]
    ridge = (weights * (draws - x)[:, 0]) @ (draws - x)
    step = STEP * ridge / (np.sqrt(ridge[0]) + 1e-12)
    x = np.clip(x, LOW - np.minimum(step, 0), HIGH - np.maximum(step, 0))
    scales = scatter.whitened(x)[3]
    scale = np.average(scales, weights=scatter.counts + 1e-9)
    noise = replace(scatter.noise(x, scale), clinging=scatter.excess(scales))
    return Memory(noise, scatter.noise(np.clip(x + step, LOW, HIGH), scale))


def _posterior(peak: Peak, mean: np.ndarray, spread: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid of the doubtful figures, with the others at their best, and its weights.

    The likelihood is the quadratic at the peak. Each doubtful figure is zero, or else `present` with a normal prior.
    """
    doubtful, rest = np.arange(len(mean))[DOUBTFUL], peak.moving.copy()
    rest[0], rest[DOUBTFUL] = True, False
    precision = peak.information + np.diag(rest * spread**-2)
    pull = peak.score - rest * (peak.x - mean) / spread**2
    varied = np.append(doubtful, np.flatnonzero(rest))
    errors = np.diag(np.linalg.inv((peak.information + np.diag(spread**-2))[np.ix_(varied, varied)])) ** 0.5
    axes, masses = [], []
    for k, error in zip(doubtful, errors):
        edges = np.linspace(max(peak.x[k] - REACH * error, 0), min(peak.x[k] + REACH * error, HIGH[k]), GRID)
        slab = np.diff(ndtr((edges - mean[k]) / spread[k])) / ndtr(mean[k] / spread[k])
        axes.append(np.append(0, (edges[1:] + edges[:-1]) / 2))
        masses.append(np.append(1 - present[k], present[k] * slab) + 1e-300)
    change = np.zeros((GRID ** len(axes), len(mean)))
    change[:, DOUBTFUL] = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(len(change), -1) - peak.x[DOUBTFUL]
    change[:, rest] = (pull - change @ precision)[:, rest] @ np.linalg.inv(precision[np.ix_(rest, rest)])
    cost = ((change @ precision - 2 * pull) * change).sum(1)
    return peak.x + change, softmax(reduce(np.add.outer, np.log(masses)).ravel() - cost / 2)
