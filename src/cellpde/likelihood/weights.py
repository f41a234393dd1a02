"""From the filter's innovations to blocks: whiten them by mode, and then weight them by place.

The noise model says what a mode's variance should be. What it gets wrong in bands of wavenumber, and how the variance
grows with the local density, are fitted here to the innovations themselves. So are shifts of the stage.
"""

import numpy as np

from cellpde.likelihood.blocks import products_of, tiles_of
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.rim import within_rim
from cellpde.likelihood.shifts import response_to_shift

BANDS, BAND_WARP = 6, 0.35  # bands in (k²)^WARP, in which the innovations' variance is fitted apart
BAND_PRIOR, LEAST_BAND = 60, 0.3  # innovations' worth of belief that a band is as the noise model says; its floor
BLUR = 1.5  # bins over which the predicted density is smoothed, to give the local variance
EVEN = 0.01  # a variance of the relative density below which its effect on the noise cannot be measured
FIRST_FLOOR, LEAST_FLOOR = 0.3, 0.1  # the variance where there are no cells, over that at the mean density


class Weights:
    def __init__(self, frames: Frames) -> None:
        self.frames, self.tiles = frames, tiles_of(frames.shape)
        self.bands, self.floor = np.ones(frames.shape), FIRST_FLOOR
        self.counted = frames.seen  # less the rim of the field
        self.power, self.level, self.white, self.variances = np.zeros((4, *frames.u.shape))
        self.shifts = np.zeros((len(frames.t) - 1, len(self.tiles), 3, 3))  # blocks of [ν, -∂ν/∂x, -∂ν/∂y], in bins

    def blocks(self, frame: int, predicted: np.ndarray, innovation: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """One frame's, from its innovation and that one's derivatives, as modes."""
        frames = self.frames
        level = frames.smooth(predicted, BLUR * frames.spacing.min()).clip(0) / frames.mean[frame]
        columns = np.dstack([innovation, to_modes(response_to_shift(predicted))])
        self.variances[..., frame] = variance * self.bands / frames.trust
        white = to_field(columns / np.sqrt(self.variances[..., frame, None]).astype(np.float32))
        self.level[..., frame], self.white[..., frame] = level, white[..., 0]
        self.power[..., frame] = innovation[..., 0] ** 2 / variance
        rows = white * (self.counted[..., frame] * self._by_place(level))[..., None]
        products = products_of(rows.reshape(-1, rows.shape[-1]), self.tiles)
        self.shifts[frame - 1] = products[:, [0, -2, -1]][..., [0, -2, -1]]
        return products[:, :-2, :-2]

    def leave_out_rim(self, spreading: np.ndarray) -> None:
        """If cells cross it. `spreading` is k²·D·dt, by interval and mode."""
        frames = self.frames
        variances = self.variances / (frames.poisson * frames.mean / frames.mean.mean())
        white, level = self.white * self._by_place(self.level) * frames.seen, self.level * frames.seen
        spreading = spreading.T.reshape(*frames.shape, -1)
        kept = within_rim(frames, white[..., 1:], level[..., 1:], variances[..., 1:], spreading)
        self.counted = frames.seen & kept[..., None]

    def _by_place(self, level: np.ndarray) -> np.ndarray:
        return (self.floor + (1 - self.floor) * level) ** -0.5

    def refit(self) -> None:
        """The floor, by regressing the squares on the local density; and the bands, as a broken line in k."""
        frames = self.frames
        level, squares = (own[..., 1:][frames.seen[..., 1:]] for own in (self.level, self.white**2))
        slope = np.mean((level - level.mean()) * squares) / (level.var() + EVEN)
        self.floor = float(np.clip(1 - slope / (squares.mean() + 1e-300), LEAST_FLOOR, 1))

        position = (frames.k2 / frames.k2.max()) ** BAND_WARP * (BANDS - 1)
        near = np.maximum(1 - np.abs(position[..., None] - np.arange(BANDS)), 0)
        power, prior = self.power[..., 1:].mean(-1), BAND_PRIOR / (len(frames.t) - 1)
        bands = (np.tensordot(power / (power.mean() + 1e-300), near) + prior) / (near.sum((0, 1)) + prior)
        self.bands = near @ np.maximum(bands, LEAST_BAND)
