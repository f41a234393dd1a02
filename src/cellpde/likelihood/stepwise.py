"""The fit for cells that are seen again: a Kalman filter predicts each frame from those before it."""

import numpy as np

from cellpde.likelihood.basis import UNKNOWNS, Basis
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.noise import Noise, pattern_of, refit_noise
from cellpde.likelihood.predictor import REAL, Predictor
from cellpde.likelihood.stage import believable, response_to_shift, shifted
from cellpde.likelihood.surprises import Surprises, products_of, tiles_of

BANDS = 6  # bands of wavenumber in which the size of the surprises is checked


class Stepwise:
    MIN_ROUNDS = 3

    def __init__(self, frames: Frames, basis: Basis, noise: Noise, radius: float) -> None:
        self.frames, self.basis, self.noise, self.radius = frames, basis, noise, radius
        self.error = (0.04, 0.015) if frames.of_cells else (0.15, 0.05)
        self.bands = np.ones(frames.shape)  # each mode's variance over what the noise model says
        self.shifts, self.measured, self.shift_variances = np.zeros((3, len(frames.t) - 1, 2))  # of the stage, in bins
        self.floor = 0.3  # the variance where there are no cells, over that at the mean density

    def surprises(self, unknowns: np.ndarray) -> Surprises:
        frames, noise, tiles = self.frames, self.noise, tiles_of(self.frames.shape)
        predictor = Predictor(frames, self.basis, unknowns, self.radius, noise.lasting)
        self.dynamics = predictor.dynamics()
        steps = noise.filter(self.dynamics, pattern_of(frames, noise).ravel(), frames.k2.ravel(), frames.mean)
        state = np.zeros((*frames.shape, 1 + UNKNOWNS), REAL)
        self.predicted, self.believed, self.power = np.zeros((3, *frames.u.shape))
        products, sizes = [], []
        for frame, (gain, variance) in enumerate(steps):
            if frame:
                state = predictor.advance(state.reshape(-1, 1 + UNKNOWNS), frame - 1).reshape(state.shape)
                state = shifted(state, self.shifts[frame - 1])
            seen = frames.seen[..., frame] | (frame == 0)
            surprise = -state
            surprise[..., 0] += frames.u[..., frame]
            surprise = to_modes(surprise * seen[..., None])
            if frame:
                variance = noise.scale * variance.reshape(frames.shape)
                level = frames.smooth(state[..., 0], 1.5 * frames.spacing.min()).clip(0) / frames.mean[frame]
                even = to_field(surprise / np.sqrt(variance * self.bands)[..., None].astype(REAL))
                weight = seen / np.sqrt(self.floor + (1 - self.floor) * level)
                products.append(products_of((even * weight[..., None]).reshape(-1, 1 + UNKNOWNS), tiles))
                sizes.append((level[seen], even[seen, 0] ** 2))
                slopes = to_field(
                    to_modes(response_to_shift(state[..., 0])) / np.sqrt(variance * self.bands)[..., None]
                )
                slopes, residual = slopes * weight[..., None], even[..., 0] * weight
                information = (slopes**2).sum((0, 1)) + 1e-9
                self.shift_variances[frame - 1] = np.mean(residual**2) / information
                self.measured[frame - 1] = self.shifts[frame - 1] + np.tensordot(residual, slopes) / information
                self.power[..., frame] = surprise[..., 0] ** 2 / variance
            self.predicted[..., frame] = state[..., 0]
            state += to_field(gain.reshape(*frames.shape, 1).astype(REAL) * surprise)
            self.believed[..., frame] = state[..., 0]
        self.level, self.squares = map(np.concatenate, zip(*sizes))
        self.last = Surprises(np.array(products), len(self.level), unknowns)
        return self.last

    def early(self, frames: int) -> Surprises:
        return self.last.first(max(frames - 1, 1))

    def adapt(self, move: np.ndarray) -> bool:
        """Refit the noise, the stage's shifts and the weights to the last surprises."""
        believed, predicted = to_modes(self.believed), to_modes(self.predicted)
        self.noise = refit_noise(self.frames, self.noise, self.dynamics, believed, predicted)
        if self.frames.of_cells:
            self.shifts = believable(self.measured, self.shift_variances + 1e-9)
        slope = np.mean((self.level - self.level.mean()) * self.squares) / (self.level.var() + 0.01)
        self.floor = float(np.clip(1 - slope / (self.squares.mean() + 1e-300), 0.1, 1))

        position = (self.frames.k2 / self.frames.k2.max()) ** 0.35 * (BANDS - 1)
        near = np.maximum(1 - np.abs(position[..., None] - np.arange(BANDS)), 0)
        power = self.power[..., 1:].mean(-1)
        doubt = 60 / (len(self.frames.t) - 1)  # bands with few modes are drawn towards the mean
        bands = (np.tensordot(power / (power.mean() + 1e-300), near) + doubt) / (near.sum((0, 1)) + doubt)
        self.bands = near @ np.maximum(bands, 0.3)
        return True
