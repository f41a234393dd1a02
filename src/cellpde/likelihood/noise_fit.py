"""Fit the noise by maximum likelihood, on the modes' linear dynamics."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Noise, Ripples

MAX_MODES = 1500  # an even sample of this many fixes the few figures of the noise well enough
SIGNIFICANT = 16.0  # the fall in deviance that earns jitter and crowding their place; they can pass for diffusion
QUIETEST = 1e-4  # the least noise, as a share of the mean density, so that exact data have a likelihood
SLOWEST_FADE = 0.01  # of the shortest wave in an interval; a smaller D cannot be seen
MOST = {"turnover": 30.0, "jitter": 10.0, "crowding": 5.0}  # bounds of the search, far beyond any film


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


def first_look(frames: Frames) -> tuple[float, Noise]:
    """A constant D and the noise, from how fast the modes forget. The search is in log D, lasting and √turnover."""
    rough = frames.k2 >= np.median(frames.k2)
    noise = Noise(scale=float(np.mean(frames.modes[rough] ** 2)) + (QUIETEST * frames.mean.mean()) ** 2)
    deviance = Deviance(frames, noise)
    spreading = np.diff(frames.t)[:, None, None] * deviance.k2
    growing, forcing = np.diff(np.log(frames.mean))[:, None, None], np.zeros_like(deviance.modes[1:])

    def trial(x: np.ndarray) -> tuple[float, float, Noise]:
        ripples = Ripples.of(np.exp(x[0]) * spreading - growing, np.exp(x[0]) * spreading, spreading[..., :1])
        value, scale = deviance(guess := Noise(1.0, x[1], x[2] ** 2), ripples, forcing)
        return value, np.exp(x[0]), replace(guess, scale=scale)

    low, high = np.log(SLOWEST_FADE / spreading.max()), np.log(1 / spreading.mean(0).min())
    starts = [[x, share, 0.4] for x in np.linspace(low, high, 7) for share in (0.1, 0.9)]
    start = min(starts, key=lambda x: trial(np.array(x))[0])
    best, _ = _minimise(lambda x: trial(x)[0], start, [(low, high), (0, 0.999), (0, MOST["turnover"])])
    return trial(best)[1:]


def refit_noise(frames: Frames, noise: Noise, ripples: Ripples, filtered: np.ndarray, predicted: np.ndarray) -> Noise:
    """The likeliest noise, given the modes as filtered at each frame and as the solver predicted them from those."""
    deviance = Deviance(frames, noise)
    ripples = Ripples(*(part[:, deviance.kept] for part in ripples))
    forcing = deviance.sample(predicted)[1:] - ripples.transition * deviance.sample(filtered)[:-1]
    finest = deviance.k2.max()

    def guess(x: np.ndarray) -> Noise:
        if frames.of_cells:
            return Noise(1.0, x[0], x[1] ** 2, jitter=x[2] / finest, crowding=x[3])
        return Noise(1.0, x[0], x[1] ** 2, white=x[2], jitter=frames.spacing.min() ** 2 / 12)  # a bin hides position

    def fit(*extras: tuple[float, float]) -> tuple[np.ndarray, float]:
        """Each extra term has its start and its upper bound."""
        start, most = zip((noise.lasting, 1), (max(noise.turnover**0.5, 0.05), MOST["turnover"]), *extras)
        return _minimise(lambda x: deviance(guess(x), ripples, forcing)[0], list(start), [(0, top) for top in most])

    if frames.of_cells:
        plain = fit((0, 0), (0, 0))
        blurred = fit((noise.jitter * finest, MOST["jitter"]), (noise.crowding, MOST["crowding"]))
        best = (blurred if blurred[1] < plain[1] - SIGNIFICANT else plain)[0]
    else:
        best = fit((noise.white, 1))[0]
    return replace(guess(best), scale=deviance(guess(best), ripples, forcing)[1])
