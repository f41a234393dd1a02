"""The scatter in the frames, and so how far each is to be believed: a scalar Kalman filter for each cosine mode.

The same cells are there in the next frame, so their scatter lasts, and fades only as they move. Missed detections,
fresh samples and camera noise do not last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter

from cellpde.likelihood.frames import MODE_FAMILIES, Frames
from cellpde.physics.equation import Flux, Term

ERASED = 30.0  # the decay after which nothing is left, so that no exponential underflows
FASTEST_GROWTH = 3.0  # the log of a ripple's growth in one interval, beyond which it is no longer small
HIDDEN_TURNOVER = 0.3  # births and deaths that cancel, as a share of the mean net rate
PEAK_POWER = 16.0  # over the noise: a mode of four standard deviations is the seeding's by itself
BAND_SCORE, BAND_CLIP = 3.5, 30.0  # standard errors that show seeding in neighbouring modes; no mode counts for more


class Modes(NamedTuple):
    """The space of cosine modes, as the equation's terms see it."""

    k2: np.ndarray
    radius: float

    def laplacian(self, values: np.ndarray) -> np.ndarray:
        return -self.k2 * values

    def sense(self, density: np.ndarray) -> np.ndarray:
        return np.exp(-self.k2 * self.radius**2 / 2) * density


class Ripples(NamedTuple):
    """The equation linearised about the frames: each mode's transition and process noise, as (intervals, modes)."""

    transition: np.ndarray  # the share of a ripple that is left after an interval
    walks: np.ndarray  # variance added by random walks, for unit lasting scatter
    births: np.ndarray  # variance added by births and deaths, for unit turnover
    spreading: np.ndarray  # k²·D·dt, the part of a ripple's decay that is due to movement

    @classmethod
    def under(
        cls, terms: Sequence[Term], population: int, crowding: np.ndarray, dt: np.ndarray, k2: np.ndarray, radius: float
    ) -> Self:
        """A term acts on a ripple in a population of density u by law + u·law'·kernel.

        `crowding` is (populations, intervals, kinds). What other populations' ripples do is left to the solver.
        """
        space, u = Modes(k2, radius), crowding[..., None]
        spreading, walking, growing, events = np.zeros((4, 1, 1, 1))
        for term in (term for term in terms if term.of == population):
            value, slope = (dt[:, None, None] * term.per_cell(part, u) for part in term.law.first(u.sum(0)))
            gain = term.yields[population] * term.apply(space, term.response(value, space.sense(u[population] * slope)))
            if isinstance(term, Flux):
                spreading, walking = spreading - gain, walking - term.apply(space, term.response(value, 0))
            else:
                growing, events = growing + gain, events + np.abs(value)
        events = events + HIDDEN_TURNOVER * events.mean() + 1e-9
        return cls.of(spreading, np.minimum(growing, FASTEST_GROWTH), walking, events)

    @classmethod
    def of(cls, spreading: np.ndarray, growing: np.ndarray, walking: np.ndarray, events: np.ndarray) -> Self:
        """From k²·D·dt, a ripple's growth, k²·d·dt and |G|·dt, as (intervals, kinds, modes).

        A mode is an Ornstein-Uhlenbeck process: after a decay a, exp(-a) is left, and (1 - exp(-2a))/2a of new noise.
        """
        decay = np.where(np.abs(spreading - growing) < 1e-6, 1e-6, np.minimum(spreading, ERASED) - growing)
        left, survival = np.exp(-decay), -np.expm1(-2 * decay) / (2 * decay)
        walks = (2 * walking * survival).mean(1) + left.var(1)
        spread = -np.log(np.exp(-np.minimum(spreading, ERASED)).mean(1)) + 1e-9
        return cls(left.mean(1), walks, (events * survival).mean(1) / events.mean(), spread)

    def faster(self, pace: np.ndarray | float) -> Self:
        """With D multiplied by `pace`."""
        renewed = np.expm1(-2 * pace * self.spreading) / np.expm1(-2 * self.spreading)
        transition = self.transition * np.exp((1 - pace) * self.spreading)
        return type(self)(transition, self.walks * renewed, self.births * renewed / pace, pace * self.spreading)


@dataclass(frozen=True)
class Noise:
    """Variances of a mode, in units of `scale` at the well's mean density."""

    scale: float = 1.0
    lasting: float = 0.0  # the share of the scatter that the next frame inherits
    turnover: float = 0.0  # what births, deaths and anything unmodelled add in an interval
    white: float = 0.0  # the share of the passing scatter that does not grow with density
    jitter: float = 0.0  # the variance of errors in position, mm²
    crowding: float = 0.0  # how fast the lasting share falls as the well fills: packed cells jostle, and are miscounted
    persistence: float = 0.0  # days for which a cell keeps its heading
    steadiness: float = 0.0  # 0 where velocities are Gaussian; about a half where cells run at one speed
    variety: float = 0.0  # the variance of log D among cells
    pushing: float = (
        0.0  # the log of d over a cell's own D, in the fullest frame; pushing cells are more even than chance
    )
    clinging: float = 0.0  # the log of the scatter over what the rest explains; cells that adhere are less even

    def held(self, interval: float) -> float:
        """τ/(τ + interval): about the share of an interval's spreading that persistence holds back."""
        return self.persistence / (self.persistence + interval)

    def variances(self, ripples: Ripples, k2: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first frame's lasting variance, each interval's process noise Q, and each frame's passing variance R."""
        level = (mean / mean.mean())[:, None]
        lasting = self.lasting * np.exp(-self.crowding * (level - level.min()) - k2 * self.jitter)
        process = (
            (
                lasting[:-1] * ripples.walks * np.exp(-self.pushing * level[1:] / level.max())
                + self.turnover * ripples.births
            )
            * (level[1:] + level[:-1])
            / 2
        )
        return lasting[0] * level[0], process, (1 - lasting) * (self.white + (1 - self.white) * level) + 1e-9

    def filter(
        self, ripples: Ripples, pattern: np.ndarray, k2: np.ndarray, mean: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each frame's Kalman gain K = P/(P + R) and innovation variance P + R, by mode. Then P ← F²·K·R + Q."""
        variance, process, passing = self.variances(ripples, k2, mean)
        variance = variance + pattern
        for frame, noise in enumerate(passing):
            gain = variance / (variance + noise)
            yield gain, variance + noise
            if frame < len(process):
                variance = ripples.transition[frame] ** 2 * gain * noise + process[frame]

    def pattern(self, frames: Frames) -> np.ndarray:
        """The power of the seeding in each mode of the first frame, where it stands clear of the noise."""
        white = self.white * (1 - self.lasting)
        scatter = white + (1 - white) * frames.mean[0] / frames.mean.mean()
        power = frames.modes[..., 0] ** 2 / (self.scale * scatter)
        pattern = np.zeros_like(power)
        for part in MODE_FAMILIES:
            if power[part].size:
                window = np.minimum(power[part].shape, 3 if min(power[part].shape) > 1 else 5)
                local = uniform_filter(np.minimum(power[part], BAND_CLIP), window)
                pattern[part] = np.where(local > 1 + BAND_SCORE * np.sqrt(2 / window.prod()), local - 1, 0)
        pattern = np.where(power > PEAK_POWER, power, pattern)
        pattern[0, 0] = 1e6  # nothing is assumed of the mean density
        return pattern * scatter
