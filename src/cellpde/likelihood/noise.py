"""What kind of scatter the frames hold, and so how far each is to be believed: a Kalman filter for each mode.

The same cells are there in the next frame, so their scatter lasts and fades only as they move. Missed detections,
fresh samples and camera noise do not last. The shares of the two are fitted by maximum likelihood.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.optimize import minimize

from cellpde.likelihood.frames import MODE_FAMILIES, Frames

MAX_MODES = 1500  # the likelihood takes an even sample of this many
SIGNIFICANT = 16.0  # the fall in -2 log likelihood that earns a term its place


class Dynamics(NamedTuple):
    """The equation linearised about the frames. Arrays are (intervals, modes)."""

    carry: np.ndarray  # the share of a ripple that is left after an interval
    stirring: np.ndarray  # variance added by random walks, for unit lasting scatter
    exposure: np.ndarray  # variance added by births and deaths, for unit turnover

    @classmethod
    def of(cls, spreading: np.ndarray, walking: np.ndarray, growing: np.ndarray, events: np.ndarray) -> Self:
        """From k²·D·dt, k²·d·dt, the ripples' growth and the cells' births and deaths, as
        (intervals, kinds of cell, modes)."""
        decay = spreading - growing
        decay = np.where(np.abs(decay) < 1e-6, 1e-6, decay)
        survival = -np.expm1(-2 * decay) / (2 * decay)
        carry = np.exp(-decay)
        return cls(
            carry.mean(1), (2 * walking * survival).mean(1) + carry.var(1), (events * survival).mean(1) / events.mean()
        )


@dataclass(frozen=True)
class Noise:
    """Variances of a mode, in units of `scale` at the well's mean density."""

    scale: float = 1.0
    lasting: float = 0.0  # the share of the scatter that the next frame inherits
    turnover: float = 0.0  # what births, deaths and anything unmodelled add in an interval
    white: float = 0.0  # the share of the passing scatter that does not grow with density
    jitter: float = 0.0  # the variance of errors in position, mm²
    crowding: float = 0.0  # how fast the lasting share falls as the well fills: packed cells jostle, and are miscounted

    def filter(
        self, dynamics: Dynamics, pattern: np.ndarray, k2: np.ndarray, mean: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each frame, the gain of each mode and the variance of its surprise."""
        level = mean / mean.mean()
        blur = -np.expm1(-k2 * self.jitter)
        shares = (self.lasting * np.exp(-self.crowding * (level - level.min())))[:, None] * (1 - blur)
        variance = shares[0] * level[0] + pattern
        for frame, (now, lasting) in enumerate(zip(level, shares)):
            passing = (1 - lasting) * (self.white + (1 - self.white) * now) + 1e-9
            gain = variance / (variance + passing)
            yield gain, variance + passing
            if frame < len(dynamics.carry):
                added = lasting * dynamics.stirring[frame] + self.turnover * dynamics.exposure[frame]
                variance = dynamics.carry[frame] ** 2 * gain * passing + added * (now + level[frame + 1]) / 2


def pattern_of(frames: Frames, noise: Noise) -> np.ndarray:
    """The power of the seeding in each mode of the first frame, where it stands clear of the noise."""
    white = noise.white * (1 - noise.lasting)
    scatter = white + (1 - white) * frames.mean[0] / frames.mean.mean()
    power = frames.modes[..., 0] ** 2 / (noise.scale * scatter)
    pattern = np.zeros_like(power)
    for part in MODE_FAMILIES:
        if power[part].size:
            window = np.minimum(power[part].shape, 3 if min(power[part].shape) > 1 else 5)
            local = uniform_filter(np.minimum(power[part], 30), window)
            pattern[part] = np.where(local > 1 + 3.5 * np.sqrt(2 / window.prod()), local - 1, 0)
    pattern = np.where(power > 16, power, pattern)
    pattern[0, 0] = 1e6
    return pattern * scatter


class Likelihood:
    """-2 log likelihood of the frames after the first, given what the solver adds to the linear dynamics."""

    def __init__(self, frames: Frames, noise: Noise) -> None:
        by_wavenumber = np.argsort(frames.k2, axis=None)[1:]
        self.kept = by_wavenumber[:: -(-len(by_wavenumber) // MAX_MODES)]
        self.modes, self.k2 = self.sample(frames.modes), frames.k2.ravel()[self.kept]
        self.pattern = pattern_of(frames, noise).ravel()[self.kept]
        self.frames = frames

    def sample(self, modes: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(modes.reshape(-1, modes.shape[-1])[self.kept].T)

    def __call__(self, noise: Noise, dynamics: Dynamics, forcing: np.ndarray) -> tuple[float, float]:
        """The value with the scale at its best, and that scale."""
        state, squares, logs = np.zeros_like(self.k2), 1e-300, 0.0
        for frame, (gain, variance) in enumerate(noise.filter(dynamics, self.pattern, self.k2, self.frames.mean)):
            surprise = self.modes[frame] - state
            if frame:
                squares += surprise @ (surprise / variance)
                logs += np.log(variance).sum()
            if frame < len(forcing):
                state = dynamics.carry[frame] * (state + gain * surprise) + forcing[frame]
        scale = max(squares / forcing.size, (1e-4 * self.frames.mean.mean()) ** 2)
        return logs + forcing.size * np.log(scale) + squares / scale, scale


def _minimise(cost: Callable[[np.ndarray], float], start: list[float], bounds: list) -> tuple[np.ndarray, float]:
    fit = minimize(cost, start, bounds=bounds, method="SLSQP", options={"ftol": 0.02, "maxiter": 30, "eps": 1e-5})
    return fit.x, fit.fun


def first_look(frames: Frames) -> tuple[float, Noise]:
    """A constant D and the noise, from how fast the modes forget."""
    rough = frames.k2 >= np.median(frames.k2)
    noise = Noise(scale=float(np.mean(frames.modes[rough] ** 2)) + (1e-4 * frames.mean.mean()) ** 2)
    likelihood = Likelihood(frames, noise)
    spreading = np.diff(frames.t)[:, None, None] * likelihood.k2
    growing = np.diff(np.log(frames.mean))[:, None, None]
    forcing = np.zeros_like(likelihood.modes[1:])

    def trial(x: np.ndarray) -> tuple[float, float, Noise]:
        dynamics = Dynamics.of(np.exp(x[0]) * spreading, np.exp(x[0]) * spreading, growing, spreading[..., :1])
        value, scale = likelihood(guess := Noise(1.0, x[1], x[2] ** 2), dynamics, forcing)
        return value, np.exp(x[0]), replace(guess, scale=scale)

    low, high = np.log(0.01 / spreading.max()), np.log(1 / spreading.mean(0).min())
    starts = [[x, share, 0.4] for x in np.linspace(low, high, 7) for share in (0.1, 0.9)]
    start = min(starts, key=lambda x: trial(np.array(x))[0])
    best, _ = _minimise(lambda x: trial(x)[0], start, [(low, high), (0, 0.999), (0, 10)])
    return trial(best)[1:]


def refit_noise(frames: Frames, noise: Noise, dynamics: Dynamics, believed: np.ndarray, predicted: np.ndarray) -> Noise:
    """The likeliest noise, given the modes believed at each frame and those that the solver predicted from them."""
    likelihood = Likelihood(frames, noise)
    dynamics = Dynamics(*(part[:, likelihood.kept] for part in dynamics))
    forcing = likelihood.sample(predicted)[1:] - dynamics.carry * likelihood.sample(believed)[:-1]
    finest = likelihood.k2.max()

    def guess(x: np.ndarray) -> Noise:
        if frames.of_cells:
            return Noise(1.0, x[0], x[1] ** 2, jitter=x[2] / finest, crowding=x[3])
        return Noise(1.0, x[0], x[1] ** 2, white=x[2], jitter=frames.spacing.min() ** 2 / 12)  # a bin hides position

    def fit(*extras: tuple[float, float]) -> tuple[np.ndarray, float]:
        """Each extra term has its start and its upper bound."""
        start, most = zip((noise.lasting, 1), (max(noise.turnover**0.5, 0.05), 30), *extras)
        return _minimise(lambda x: likelihood(guess(x), dynamics, forcing)[0], list(start), [(0, top) for top in most])

    if frames.of_cells:
        plain, blurred = fit((0, 0), (0, 0)), fit((noise.jitter * finest, 10), (noise.crowding, 5))
        best = (blurred if blurred[1] < plain[1] - SIGNIFICANT else plain)[0]
    else:
        best = fit((noise.white, 1))[0]
    return replace(guess(best), scale=likelihood(guess(best), dynamics, forcing)[1])
