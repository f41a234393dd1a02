"""The noise model for cells that are seen again: a Kalman filter predicts each frame from those before it."""

from dataclasses import replace

import numpy as np

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.memory import Shells
from cellpde.likelihood.memory_fit import Memory, Scatter, fit_memory
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.noise_fit import refit_noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.shifts import believable, response_to_shift, shifted
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.unknowns import NARROWING, UNKNOWNS
from cellpde.physics.solver import Diverged

CELL_ERROR, GRID_ERROR = (0.04, 0.015), (0.15, 0.05)  # what the mean field costs D and G; bins hide more than points
BANDS, BAND_WARP = 6, 0.35  # bands in (k²)^WARP, in which the innovations' variance is fitted apart
BAND_PRIOR, LEAST_BAND = 60, 0.3  # innovations' worth of belief that a band is as the noise model says; its floor
# The errors in D that these terms leave at fronts and among growing cells, as found on the simulations for tuning: for
# each unit of τ/(τ + interval), of variety and of pushing.
DISTRUST = np.array([0.35, 0.3, 0.15])
TRACK_ERROR = 0.08  # in log d: tracks leave out the cells near an edge, and pushing this weak cannot be seen
PUSHED = (
    3.0  # more for each unit of pushing, by which d exceeds a cell's own D: so much that tracks then count for little
)
UNSTABLE = 30.0  # a mean square of whitened innovations beyond which the filter has run away
WEIGHT_BLUR = 1.5  # bins over which the predicted density is smoothed, to give the local variance
FIRST_FLOOR, LEAST_FLOOR = 0.3, 0.1  # the variance where there are no cells, over that at the mean density


class Kalman:
    """Innovations are whitened by mode, and then weighted by place, since counting noise grows with density."""

    name = "lasting scatter"
    least_rounds = 3  # the noise and the weights must settle too

    def __init__(self, frames: Frames, top: float, noise: Noise, radius: float, motion: Motion | None) -> None:
        self.frames, self.top, self.noise, self.radius, self.motion = frames, top, noise, radius, motion
        self.memory: Memory | None = None
        self.bands, self.floor = np.ones(frames.shape), FIRST_FLOOR
        self.shifts, self.measured, self.shift_variances = np.zeros((3, len(frames.t) - 1, 2))  # of the stage, in bins

    @property
    def error(self) -> tuple[float, float]:
        """The terms for memory and pushing are those of an even field, and are trusted only in part."""
        if not self.frames.of_cells:
            return GRID_ERROR
        noise, interval = self.noise, np.diff(self.frames.t).mean()
        sizes = noise.held(interval), noise.variety, min(noise.pushing, 1)
        return float(np.linalg.norm([CELL_ERROR[0], *DISTRUST * sizes])), CELL_ERROR[1]

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, noise, self.unknowns = self.frames, self.noise, unknowns
        predictor = Predictor(frames, self.top, unknowns, self.radius, noise.lasting)
        self.ripples = predictor.ripples()
        steps = noise.filter(self.ripples, noise.pattern(frames).ravel(), frames.k2.ravel(), frames.mean)
        memory = self.memory and Shells(frames, self.ripples).correction(*self.memory, unknowns)
        state = np.zeros((*frames.shape, 1 + UNKNOWNS), np.float32)
        past = np.zeros((len(frames.t) * bool(memory), *state.shape), np.float32)
        self.solved, self.observed, self.filtered, self.power, self.level, self.white = np.zeros((6, *frames.u.shape))
        self.flow, products = np.zeros((len(tiles_of(frames.shape)), 3, 3)), []
        walks: list[np.ndarray] = []
        for frame, (gain, variance) in enumerate(steps):
            variance = noise.scale * variance.reshape(frames.shape)
            if frame:
                state = predictor.advance(state.reshape(-1, 1 + UNKNOWNS), frame - 1).reshape(state.shape)
                state = shifted(state, self.shifts[frame - 1])
                self.solved[..., frame] = state[..., 0]
                walks += [predictor.walking * np.append(1, predictor.log_walking)] if self.motion else []
            if frame and memory:
                if self.shifts[frame - 1].any():
                    past[:frame] = [to_modes(shifted(to_field(own), self.shifts[frame - 1])) for own in past[:frame]]
                state += to_field(memory.added(past[:frame], predictor.log_walking))
                variance = variance * memory.variances[frame][memory.shell]
            used = frames.seen[..., frame] | frames.closed | (frame == 0)  # beyond a wall is the filling
            self.observed[..., frame] = np.where(used, frames.u[..., frame], state[..., 0])
            innovation = -state
            innovation[..., 0] += frames.u[..., frame]
            innovation = to_modes(innovation * used[..., None])
            if frame:
                products.append(self._whitened(frame, state[..., 0], innovation, variance))
            past[frame : frame + 1] = innovation
            state += to_field(gain.reshape(*frames.shape, 1).astype(np.float32) * innovation)
            self.filtered[..., frame] = state[..., 0]
        self.last = Blocks(np.array(products), frames.seen[..., 1:].sum() * frames.trust.mean(), unknowns)
        if self.motion:
            cells = np.diff(frames.t) * (frames.mean[1:] + frames.mean[:-1])
            lived = predictor.intervals[:, :1] / np.diff(frames.t)[:, None]
            self.last = replace(
                self.last, tracked=self._own_diffusion(self.motion, np.average(walks * lived, 0, cells))
            )
        if memory and not self.last.squares < UNSTABLE * self.last.count:
            raise Diverged
        return self.last

    def _own_diffusion(self, motion: Motion, walking: np.ndarray) -> Quadratic:
        """Tracks measure the cells' mean d, given here with its derivatives, unless the cells push each other."""
        error = np.linalg.norm([motion.covariance[0, 0] ** 0.5, TRACK_ERROR, PUSHED * self.frames.pushing])
        slopes = walking[1:] / walking[0] / error
        target = slopes @ self.unknowns + np.log(motion.diffusion.value / walking[0]) / error
        return Quadratic(np.outer(slopes, slopes), slopes * target)

    def _whitened(self, frame: int, predicted: np.ndarray, innovation: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """One frame's blocks. Its innovations are also regressed on a shift of the prediction, tile by tile."""
        frames, tiles = self.frames, tiles_of(self.frames.shape)
        level = frames.smooth(predicted, WEIGHT_BLUR * frames.spacing.min()).clip(0) / frames.mean[frame]
        columns = np.dstack([innovation, to_modes(response_to_shift(predicted))])
        white = to_field(columns / np.sqrt(variance * self.bands / frames.trust)[..., None].astype(np.float32))
        self.level[..., frame], self.white[..., frame] = level, white[..., 0]
        self.power[..., frame] = innovation[..., 0] ** 2 / variance
        rows = white * (frames.seen[..., frame] / np.sqrt(self.floor + (1 - self.floor) * level))[..., None]
        products = products_of(rows.reshape(-1, rows.shape[-1]), tiles)
        shifts = products[:, [0, -2, -1]][..., [0, -2, -1]]
        whole, self.flow = shifts.sum(0), self.flow + shifts
        information = np.diag(whole)[1:] + 1e-9
        self.shift_variances[frame - 1] = whole[0, 0] / level.size / information + 1e-9
        self.measured[frame - 1] = self.shifts[frame - 1] + np.clip(whole[0, 1:] / information, -1, 1)
        return products[:, :-2, :-2]

    def early(self, frames: int) -> Blocks:
        return self.last.up_to(frames)

    def adapt(self, move: np.ndarray) -> bool:
        """Refit the noise, the stage's shifts and the weights to the last innovations."""
        fields = (self.solved, self.observed, self.filtered)
        solved, observed, filtered = (to_modes(field).reshape(-1, field.shape[-1]).T for field in fields)
        forcing = solved[1:] - self.ripples.transition * filtered[:-1]  # what the solver adds to the linear dynamics
        if self.frames.of_cells:
            scatter = Scatter(self.frames, self.noise, self.ripples, observed, forcing, self.unknowns[NARROWING])
            self.memory = fit_memory(scatter, self.noise, self.motion)
            self.noise = self.memory.noise
            self.shifts = believable(self.measured, self.shift_variances, np.diff(self.frames.t))
        else:
            self.noise = refit_noise(self.frames, self.noise, self.ripples, forcing)
        level, squares = (own[..., 1:][self.frames.seen[..., 1:]] for own in (self.level, self.white**2))
        slope = np.mean((level - level.mean()) * squares) / (level.var() + 0.01)
        self.floor = float(np.clip(1 - slope / (squares.mean() + 1e-300), LEAST_FLOOR, 1))

        position = (self.frames.k2 / self.frames.k2.max()) ** BAND_WARP * (BANDS - 1)
        near = np.maximum(1 - np.abs(position[..., None] - np.arange(BANDS)), 0)
        power, prior = self.power[..., 1:].mean(-1), BAND_PRIOR / (len(self.frames.t) - 1)
        bands = (np.tensordot(power / (power.mean() + 1e-300), near) + prior) / (near.sum((0, 1)) + prior)
        self.bands = near @ np.maximum(bands, LEAST_BAND)
        return True
