"""The noise model for cells that are seen again: a Kalman filter predicts each frame from those before it."""

import numpy as np

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.noise_fit import refit_noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.shifts import believable, response_to_shift, shifted
from cellpde.likelihood.unknowns import UNKNOWNS

CELL_ERROR, GRID_ERROR = (0.04, 0.015), (0.15, 0.05)  # what the mean field costs D and G; bins hide more than points
BANDS, BAND_WARP = 6, 0.35  # bands in (k²)^WARP, in which the innovations' variance is fitted apart
BAND_PRIOR, LEAST_BAND = 60, 0.3  # innovations' worth of belief that a band is as the noise model says; its floor
WEIGHT_BLUR = 1.5  # bins over which the predicted density is smoothed, to give the local variance
FIRST_FLOOR, LEAST_FLOOR = 0.3, 0.1  # the variance where there are no cells, over that at the mean density


class Kalman:
    """Innovations are whitened by mode, and then weighted by place, since counting noise grows with density."""

    name = "lasting scatter"
    least_rounds = 3  # the noise and the weights must settle too

    def __init__(self, frames: Frames, top: float, noise: Noise, radius: float) -> None:
        self.frames, self.top, self.noise, self.radius = frames, top, noise, radius
        self.error = CELL_ERROR if frames.of_cells else GRID_ERROR
        self.bands, self.floor = np.ones(frames.shape), FIRST_FLOOR
        self.shifts, self.measured, self.shift_variances = np.zeros((3, len(frames.t) - 1, 2))  # of the stage, in bins

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, noise, tiles = self.frames, self.noise, tiles_of(self.frames.shape)
        predictor = Predictor(frames, self.top, unknowns, self.radius, noise.lasting)
        self.ripples = predictor.ripples()
        steps = noise.filter(self.ripples, noise.pattern(frames).ravel(), frames.k2.ravel(), frames.mean)
        state = np.zeros((*frames.shape, 1 + UNKNOWNS), np.float32)
        self.predicted, self.filtered, self.power = np.zeros((3, *frames.u.shape))
        products, sizes = [], []
        for frame, (gain, variance) in enumerate(steps):
            if frame:
                state = predictor.advance(state.reshape(-1, 1 + UNKNOWNS), frame - 1).reshape(state.shape)
                state = shifted(state, self.shifts[frame - 1])
            seen = frames.seen[..., frame] | (frame == 0)
            innovation = -state
            innovation[..., 0] += frames.u[..., frame]
            innovation = to_modes(innovation * seen[..., None])
            if frame:
                variance = noise.scale * variance.reshape(frames.shape)
                spread = np.sqrt(variance * self.bands)[..., None].astype(np.float32)
                level = frames.smooth(state[..., 0], WEIGHT_BLUR * frames.spacing.min()).clip(0) / frames.mean[frame]
                white, weight = to_field(innovation / spread), seen / np.sqrt(self.floor + (1 - self.floor) * level)
                products.append(products_of((white * weight[..., None]).reshape(-1, 1 + UNKNOWNS), tiles))
                sizes.append((level[seen], white[seen, 0] ** 2))
                slopes = to_field(to_modes(response_to_shift(state[..., 0])) / spread) * weight[..., None]
                self._measure_shift(frame - 1, slopes, white[..., 0] * weight)
                self.power[..., frame] = innovation[..., 0] ** 2 / variance
            self.predicted[..., frame] = state[..., 0]
            state += to_field(gain.reshape(*frames.shape, 1).astype(np.float32) * innovation)
            self.filtered[..., frame] = state[..., 0]
        self.level, self.squares = map(np.concatenate, zip(*sizes))
        self.last = Blocks(np.array(products), len(self.level), unknowns)
        return self.last

    def early(self, frames: int) -> Blocks:
        return self.last.up_to(frames)

    def adapt(self, move: np.ndarray) -> bool:
        """Refit the noise, the stage's shifts and the weights to the last innovations."""
        self.noise = refit_noise(
            self.frames, self.noise, self.ripples, to_modes(self.filtered), to_modes(self.predicted)
        )
        if self.frames.of_cells:
            self.shifts = believable(self.measured, self.shift_variances + 1e-9)
        slope = np.mean((self.level - self.level.mean()) * self.squares) / (self.level.var() + 0.01)
        self.floor = float(np.clip(1 - slope / (self.squares.mean() + 1e-300), LEAST_FLOOR, 1))

        position = (self.frames.k2 / self.frames.k2.max()) ** BAND_WARP * (BANDS - 1)
        near = np.maximum(1 - np.abs(position[..., None] - np.arange(BANDS)), 0)
        power, prior = self.power[..., 1:].mean(-1), BAND_PRIOR / (len(self.frames.t) - 1)
        bands = (np.tensordot(power / (power.mean() + 1e-300), near) + prior) / (near.sum((0, 1)) + prior)
        self.bands = near @ np.maximum(bands, LEAST_BAND)
        return True

    def _measure_shift(self, interval: int, slopes: np.ndarray, residual: np.ndarray) -> None:
        """Least squares of the innovations on their derivative in the shift."""
        information = (slopes**2).sum((0, 1)) + 1e-9
        self.shift_variances[interval] = np.mean(residual**2) / information
        self.measured[interval] = self.shifts[interval] + np.tensordot(residual, slopes) / information
