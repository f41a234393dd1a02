"""The noise model for cells that are seen again: a Kalman filter predicts each frame from those before it."""

import numpy as np

from cellpde.likelihood.blocks import NOTHING, Blocks
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.memory import Shells
from cellpde.likelihood.memory_fit import Memory, Scatter, fit_memory
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.noise_fit import refit_noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.shifts import believable, shifted
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.unknowns import NARROWING, UNKNOWNS
from cellpde.likelihood.weights import Weights
from cellpde.physics.solver import Diverged

CELL_ERROR, GRID_ERROR = (0.04, 0.015), (0.15, 0.05)  # what the mean field costs D and G; bins hide more than points
# The errors in D that the terms for memory leave at fronts and among growing cells, as found on the simulations for
# tuning: for each unit of τ/(τ + interval), of variety and of pushing.
DISTRUST = np.array([0.35, 0.3, 0.15])
TRACK_ERROR = 0.08  # in log d: tracks leave out the cells near an edge, and pushing this weak cannot be seen
PUSHED = 3.0  # more for each unit of pushing, when d exceeds a cell's own D and so tracks count for little
RIM = 0.5  # of an interval's RMS step: most cells that cross the edge of the field come from this near it
UNSTABLE = 30.0  # a mean square of whitened innovations beyond which the filter has run away


class Kalman:
    name = "lasting scatter"
    least_rounds = 3  # the noise and the weights must settle too

    def __init__(self, frames: Frames, top: float, noise: Noise, radius: float, motion: Motion | None) -> None:
        self.frames, self.top, self.noise, self.radius, self.motion = frames, top, noise, radius, motion
        self.memory: Memory | None = None
        self.weights, self.shifts = Weights(frames), np.zeros((len(frames.t) - 1, 2))  # of the stage, in bins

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
        self.solved, self.observed, self.filtered = np.zeros((3, *frames.u.shape))
        products, walks = [], []
        for frame, (gain, variance) in enumerate(steps):
            variance = noise.scale * variance.reshape(frames.shape)
            if frame:
                state = predictor.advance(state.reshape(-1, 1 + UNKNOWNS), frame - 1).reshape(state.shape)
                state = shifted(state, self.shifts[frame - 1])
                self.solved[..., frame] = state[..., 0]
                walks.append(predictor.walking)
            if frame and memory:
                if self.shifts[frame - 1].any():
                    past[:frame] = [to_modes(shifted(to_field(own), self.shifts[frame - 1])) for own in past[:frame]]
                state += to_field(memory.added(past[:frame], predictor.walking[1:] / predictor.walking[0]))
                variance = variance * memory.variances[frame][memory.shell]
            used = frames.seen[..., frame] | frames.closed | (frame == 0)  # beyond a wall is the filling
            self.observed[..., frame] = np.where(used, frames.u[..., frame], state[..., 0])
            innovation = -state
            innovation[..., 0] += frames.u[..., frame]
            innovation = to_modes(innovation * used[..., None])
            if frame:
                products.append(self.weights.blocks(frame, state[..., 0], innovation, variance))
            past[frame : frame + 1] = innovation
            state += to_field(gain.reshape(*frames.shape, 1).astype(np.float32) * innovation)
            self.filtered[..., frame] = state[..., 0]
        count = self.weights.counted[..., 1:].sum() * frames.trust.mean()
        tracked = self._tracked(self.motion, np.array(walks), predictor.intervals[:, 0]) if self.motion else NOTHING
        blocks = Blocks(np.array(products), count, unknowns, tracked)
        if memory and not blocks.squares < UNSTABLE * count:
            raise Diverged
        leftover, self.shift_variances = self.weights.leftover_shifts()
        self.last, self.measured = blocks, self.shifts + leftover
        return blocks

    def _tracked(self, motion: Motion, walks: np.ndarray, lived: np.ndarray) -> Quadratic:
        """Tracks measure the mean of d over cells and time, unless the cells push each other.

        `walks` has each interval's mean d with its derivatives, and `lived` its length after any lag.
        """
        cells = self.frames.mean[1:] + self.frames.mean[:-1]
        walking = (cells * lived) @ walks / (cells @ np.diff(self.frames.t))
        error = np.linalg.norm([motion.covariance[0, 0] ** 0.5, TRACK_ERROR, PUSHED * self.frames.pushing])
        slopes = walking[1:] / walking[0] / error
        target = slopes @ self.unknowns + np.log(motion.diffusion.value / walking[0]) / error
        return Quadratic(np.outer(slopes, slopes), slopes * target)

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
            step = np.sqrt(2 * np.mean(self.ripples.spreading[:, 1]) / self.frames.k2[0, 1])
            self.weights.leave_out_rim(RIM * step)
            self.shifts = believable(self.measured, self.shift_variances, np.diff(self.frames.t))
        else:
            self.noise = refit_noise(self.frames, self.noise, self.ripples, forcing)
        self.weights.refit()
        return True
