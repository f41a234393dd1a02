"""Fit the noise by maximum likelihood, on the modes' linear dynamics."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Noise, Ripples

MAX_MODES = 1500  # an even sample of this many fixes the few figures of the noise well enough
QUIETEST = 1e-4  # the least noise, as a share of the mean density, so that exact data have a likelihood
SLOWEST_FADE = 0.01  # of the shortest wave in an interval; a smaller D cannot be seen
MOST_TURNOVER = 30.0  # bounds the search in √turnover, far beyond any film


class Deviance:
    """-2 log likelihood of the frames after the first: Σ log S + ν²/S, over innovations ν of variance S."""

    def __init__(self, frames: Frames, noise: Noise) -> None:
        by_wavenumber = np.argsort(frames.k2, axis=None)[1:]
        self.frames, self.kept = frames, by_wavenumber[:: -(-len(by_wavenumber) // MAX_MODES)]
        self.modes, self.k2 = self.sample(frames.modes), frames.k2.ravel()[self.kept]
        self.pattern = noise.pattern(frames).ravel()[self.kept]

    def sample(self, modes: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(modes.reshape(-1, modes.shape[-1])[self.kept].T)

    def __call__(self, noise: Noise, ripples: Ripples, forcing: np.ndarray) -> tuple[float, float]:
        """Its value with the scale at its best, and that scale. `forcing` is what the solver adds to the ripples."""
        state, squares, logs = np.zeros_like(self.k2), 1e-300, 0.0
        for frame, (gain, variance) in enumerate(noise.filter(ripples, self.pattern, self.k2, self.frames.mean)):
            innovation = self.modes[frame] - state
            if frame:
                squares += innovation @ (innovation / variance)
                logs += np.log(variance).sum()
            if frame < len(forcing):
                state = ripples.transition[frame] * (state + gain * innovation) + forcing[frame]
        scale = max(squares / forcing.size, (QUIETEST * self.frames.mean.mean()) ** 2)
        return logs + forcing.size * np.log(scale) + squares / scale, scale


def _minimise(cost: Callable[[np.ndarray], float], start: list[float], bounds: list) -> tuple[np.ndarray, float]:
    fit = minimize(cost, start, bounds=bounds, method="SLSQP", options={"ftol": 0.02, "maxiter": 30, "eps": 1e-5})
    return fit.x, fit.fun


@lru_cache(8)  # a well asks for it several times
def first_look(frames: Frames) -> tuple[float, Noise]:
    """A constant D and the noise, from how fast the modes forget. The search is in log D, lasting and √turnover."""
    rough = frames.k2 >= np.median(frames.k2)
    noise = Noise(scale=float(np.mean(frames.modes[rough] ** 2)) + (QUIETEST * frames.mean.mean()) ** 2)
    deviance = Deviance(frames, noise)
    spreading = np.diff(frames.t)[:, None, None] * deviance.k2
    growing, forcing = np.diff(np.log(frames.mean))[:, None, None], np.zeros_like(deviance.modes[1:])

    def trial(x: np.ndarray) -> tuple[float, float, Noise]:
        ripples = Ripples.of(np.exp(x[0]) * spreading, growing, np.exp(x[0]) * spreading, spreading[..., :1])
        value, scale = deviance(guess := Noise(1.0, x[1], x[2] ** 2), ripples, forcing)
        return value, np.exp(x[0]), replace(guess, scale=scale)

    low, high = np.log(SLOWEST_FADE / spreading.max()), np.log(1 / spreading.mean(0).min())
    starts = [[x, share, 0.4] for x in np.linspace(low, high, 7) for share in (0.1, 0.9)]
    start = min(starts, key=lambda x: trial(np.array(x))[0])
    best, _ = _minimise(lambda x: trial(x)[0], start, [(low, high), (0, 0.999), (0, MOST_TURNOVER)])
    return trial(best)[1:]


def refit_noise(frames: Frames, noise: Noise, ripples: Ripples, forcing: np.ndarray) -> Noise:
    """The likeliest noise of a grid, in lasting, √turnover and white. A bin hides position, as jitter does."""
    deviance = Deviance(frames, noise)
    ripples, forcing = Ripples(*(part[:, deviance.kept] for part in ripples)), forcing[:, deviance.kept]

    def guess(x: np.ndarray) -> Noise:
        return Noise(1.0, x[0], x[1] ** 2, white=x[2], jitter=frames.spacing.min() ** 2 / 12)

    start, bounds = [noise.lasting, max(noise.turnover**0.5, 0.05), noise.white], [(0, 1), (0, MOST_TURNOVER), (0, 1)]
    best = guess(_minimise(lambda x: deviance(guess(x), ripples, forcing)[0], start, bounds)[0])
    return replace(best, scale=deviance(best, ripples, forcing)[1])
