"""Fit the noise and the memory of living cells together, as differential dynamic microscopy would, at all lags."""

from typing import NamedTuple

import numpy as np

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.memory import Shells, root_of
from cellpde.likelihood.noise import Noise, Ripples
from cellpde.likelihood.tracks.record import Motion

# The figures that are fitted: log D, lasting, further turnover, jitter·k²max, crowding, τ/(τ + interval), and variety.
LOW, HIGH = np.array([[-3, 0, 0, 0, 0, 0, 0], [3, 1, 900, 10, 5, 0.95, 3]])
LASTING, BLUR, MEMORY = np.array([1]), np.array([3, 4]), np.array([5, 6])
VAGUE = np.array([1, 1, 30, 3, 3])  # standard deviations that only steady the search
USUAL_PERSISTENCE, USUAL_VARIETY = 2 / 24, 1.0  # half-normal priors: hours, and a factor of e, as cell lines have
PRESENT = 0.5  # the prior probability of each
# The fall in deviance that earns missed detections their place, and then jitter and crowding. Missed cells can pass for
# the fastest ones, and jitter for diffusion.
SIGNIFICANT = (6.0, 16.0)
POISSON_BELIEF = 30  # degrees of freedom for a scale near that of counted cells, which holds it to about 25%
GRID, STEP = 150, 0.02  # points along each axis of the posterior; the step along its ridge


class Memory(NamedTuple):
    noise: Noise
    other: Noise  # a small step away, along the ridge on which the frames cannot tell memory from a slower D
    step: float  # that step, in standard deviations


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
        self.interval = float(np.diff(frames.t).mean())

    def noise(self, x: np.ndarray, scale: float = 1.0) -> Noise:
        blur = {"jitter": x[3] / self.frames.k2.max(), "crowding": x[4], "pushing": self.frames.pushing}
        return Noise(
            scale, x[1], self.frames.births + x[2], persistence=self.interval * x[5] / (1 - x[5]), variety=x[6], **blur
        )

    def figures(self, noise: Noise) -> np.ndarray:
        held = noise.held(self.interval)
        jitter = noise.jitter * self.frames.k2.max()
        return np.clip(
            [0, noise.lasting, noise.turnover - self.frames.births, jitter, noise.crowding, held, noise.variety],
            LOW,
            HIGH,
        )

    def covariance(self, x: np.ndarray) -> np.ndarray:
        return self.shells.covariance(self.noise(x), np.exp(x[0]) * self.pace)

    def whitened(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The deviance, L⁻¹ for the covariance LLᵀ, the whitened sample covariance, and each shell's scale."""
        inverse = np.linalg.inv(root_of(self.covariance(x)))
        white = inverse @ self.sample @ inverse.mT
        freedom, squares = self.counts * (len(white[0]) - 1), self.counts * np.einsum("sii->s", white[:, 1:, 1:])
        scales = (squares + POISSON_BELIEF * self.frames.poisson) / (freedom + POISSON_BELIEF)
        logs = -2 * np.log(np.einsum("sii->si", inverse)[:, 1:]).sum(1)
        return float(self.counts @ logs + (freedom + POISSON_BELIEF) @ np.log(scales)), inverse, white, scales

    def scoring(self, x: np.ndarray, free: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The deviance; the score Σ n·tr(M·R)/2; and Fisher's information Σ n·tr(MᵢMⱼ)/2, where M = L⁻¹·∂C·L⁻ᵀ."""
        deviance, inverse, white, scales = self.whitened(x)
        base, later = self.covariance(x), np.diag(np.arange(len(white[0])) > 0) * 1.0
        M = np.zeros((len(x), *base.shape))
        for k in np.flatnonzero(free):
            nudge = 1e-4 if x[k] < HIGH[k] - 1e-4 else -1e-4
            M[k] = inverse @ (self.covariance(x + nudge * np.eye(len(x))[k]) - base) @ inverse.mT / nudge
        M[..., 0, 0] = 0
        traces, freedom = np.einsum("ksii->ks", M) * self.counts, self.counts * later.sum() + POISSON_BELIEF
        weighted = (M * self.counts[:, None, None] / 2).reshape(len(x), -1)
        information = weighted @ M.reshape(len(x), -1).T - (traces / freedom / 2) @ traces.T  # less the scales' part
        return deviance, weighted @ (white / scales[:, None, None] - later).ravel(), information

    def peak(self, x: np.ndarray, free: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> "Peak":
        """Fisher scoring under a normal prior, with figures held at a bound that they press on."""
        for _ in range(12):
            deviance, score, information = self.scoring(x, free)
            cost, pull = deviance + np.sum(((x - mean) / spread) ** 2), score - (x - mean) / spread**2
            moving = free & ~((x <= LOW) & (pull < 0)) & ~((x >= HIGH) & (pull > 0))
            move = np.zeros_like(x)
            move[moving] = np.linalg.solve((information + np.diag(spread**-2))[np.ix_(moving, moving)], pull[moving])
            if move @ pull < 0.2:
                break
            for share in 3.0 ** -np.arange(6):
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
    start = scatter.figures(noise)
    usual = USUAL_PERSISTENCE / (USUAL_PERSISTENCE + scatter.interval)
    mean, spread = np.append(start[:3], np.zeros(4)), np.append(VAGUE, [usual, USUAL_VARIETY])
    if motion:
        ends = np.array([[own.lower, own.value, own.upper] for own in (motion.persistence, motion.variety)])
        ends = np.array([ends[0] / (ends[0] + scatter.interval), np.log1p(ends[1])])
        mean[MEMORY], spread[MEMORY] = ends[:, 1], (ends[:, 2] - ends[:, 0]) / 3.29 + 0.01
    plain, free = start.copy(), np.ones(len(start), bool)
    plain[LASTING], plain[BLUR], free[LASTING], free[BLUR] = 1, 0, False, False
    peak = scatter.peak(plain, free, mean, spread)
    for extra, needed in zip((LASTING, BLUR), SIGNIFICANT):
        more, x = free.copy(), peak.x.copy()
        more[LASTING], more[extra], x[extra] = True, True, start[extra]
        if (other := scatter.peak(x, more, mean, spread)).cost < peak.cost - needed:
            free, peak = more, other
    draws, weights = _posterior(peak, mean, spread, 1.0 if motion else PRESENT)
    middle = np.quantile(draws[:, MEMORY], 0.5, 0, weights=weights, method="inverted_cdf")
    x = draws[np.abs(draws[:, MEMORY] - middle).sum(1).argmin()]
    ridge = (weights * (draws - x)[:, 0]) @ (draws - x)
    ridge /= np.sqrt(ridge[0]) + 1e-12
    step = -STEP if ((x + STEP * ridge)[MEMORY] < 0).all() else STEP
    x, other = (np.clip(own, LOW, HIGH) for own in (x, x + step * ridge))
    scale = np.average(scatter.whitened(x)[3], weights=scatter.counts + 1e-9)
    return Memory(scatter.noise(x, scale), scatter.noise(other, scale), step)


def _posterior(peak: Peak, mean: np.ndarray, spread: np.ndarray, present: float) -> tuple[np.ndarray, np.ndarray]:
    """A grid of persistence and variety, with the other figures at their best, and its weights.

    The likelihood is the quadratic at the peak. Each of the two is zero, or else `present` with a normal prior.
    """
    axes = [np.linspace(max(mean[k] - 4 * spread[k], 0), min(mean[k] + 4 * spread[k], HIGH[k]), GRID) for k in MEMORY]
    masses = [np.exp(-(((axis - mean[k]) / spread[k]) ** 2) / 2) for axis, k in zip(axes, MEMORY)]
    masses = [present * own / own.sum() + (1 - present) * np.eye(GRID)[0] for own in masses]
    rest = peak.moving.copy()
    rest[0], rest[MEMORY] = True, False
    precision = peak.information + np.diag(rest * spread**-2)
    pull = peak.score - rest * (peak.x - mean) / spread**2
    change = np.zeros((GRID**2, len(mean)))
    change[:, MEMORY] = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2) - peak.x[MEMORY]
    change[:, rest] = (pull - change @ precision)[:, rest] @ np.linalg.inv(precision[np.ix_(rest, rest)])
    cost = ((change @ precision - 2 * pull) * change).sum(1)
    weights = np.outer(*masses).ravel() * np.exp((cost.min() - cost) / 2)
    return peak.x + change, weights / weights.sum()
