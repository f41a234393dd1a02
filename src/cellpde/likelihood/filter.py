"""One population's Kalman filter: its noise and memory, and what each frame does to the prediction of it."""

import numpy as np

from cellpde.likelihood.blocks import NOTHING
from cellpde.likelihood.frames import Frames, to_field, to_modes
from cellpde.likelihood.memory import Shells
from cellpde.likelihood.memory_fit import Memory, Scatter, fit_memory
from cellpde.likelihood.noise import Noise, Ripples
from cellpde.likelihood.noise_fit import refit_noise
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.shifts import shifted
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.weights import Weights

CELL_ERROR, GRID_ERROR = (0.04, 0.015), (0.15, 0.05)  # what the mean field costs D and G; bins hide more than points
# The errors in D that the terms for memory and forces leave at fronts and among growing cells, as found on the
# simulations for tuning: for each unit of τ/(τ + interval), of variety and of pushing. Clinging has no term, and counts
# in full: D at long waves falls as the scatter there rises, and that is two or three times the excess that is measured.
DISTRUST = np.array([0.35, 0.3, 0.15, 2.5])
MADE_UP = 0.15  # the error in G for each unit of those, since growth makes up for a wrong flux
TRACK_ERROR = 0.08  # in log d: tracks leave out the cells near an edge, and pushing this weak cannot be seen
PUSHED = 3.0  # more for each unit of pushing or clinging, when d is not a cell's own D and so tracks count for little


class Filter:
    """A pass is `begin`, and then `update` for each frame. `adapt` refits the noise to the last pass."""

    def __init__(self, frames: Frames, noise: Noise, motion: Motion | None, own: np.ndarray) -> None:
        """`own` are the positions of its two unknowns for memory."""
        self.frames, self.noise, self.motion, self.own = frames, noise, motion, own
        self.memory: Memory | None = None
        self.weights = Weights(frames)

    @property
    def error(self) -> tuple[float, float]:
        """The terms for memory and pushing are those of an even field, and are trusted only in part."""
        if not self.frames.of_cells:
            return GRID_ERROR
        noise, interval = self.noise, np.diff(self.frames.t).mean()
        doubt = np.linalg.norm(DISTRUST * [noise.held(interval), noise.variety, min(noise.pushing, 1), noise.clinging])
        return float(np.hypot(CELL_ERROR[0], doubt)), float(np.hypot(CELL_ERROR[1], MADE_UP * doubt))

    @property
    def count(self) -> float:
        """The degrees of freedom."""
        return self.weights.counted[..., 1:].sum() * self.frames.trust.mean()

    def begin(self, ripples: Ripples, unknowns: np.ndarray) -> None:
        frames, noise, self.ripples, self.unknowns = self.frames, self.noise, ripples, unknowns
        self.steps = noise.filter(ripples, noise.pattern(frames).ravel(), frames.k2.ravel(), frames.mean)
        self.correction = self.memory and Shells(frames, ripples).correction(*self.memory, unknowns, self.own)
        self.past = np.zeros((len(frames.t) * bool(self.memory), *frames.shape, 1 + len(unknowns)), np.float32)
        self.solved, self.observed, self.filtered = np.zeros((3, *frames.u.shape))
        self.products: list[np.ndarray] = []
        self.walks: list[np.ndarray] = []

    def update(self, frame: int, state: np.ndarray, shift: np.ndarray, walking: np.ndarray) -> np.ndarray:
        """The solver's prediction (x, y, 1 + unknowns), corrected by the frame. `walking` is the interval's mean d."""
        frames, past, memory, (gain, variance) = self.frames, self.past, self.correction, next(self.steps)
        state, variance = shifted(state, shift), self.noise.scale * variance.reshape(frames.shape)
        self.solved[..., frame] = state[..., 0]
        if frame and memory:
            if shift.any():
                past[:frame] = [to_modes(shifted(to_field(own), shift)) for own in past[:frame]]
            state += to_field(memory.added(past[:frame], walking[1:] / walking[0]))
            variance = variance * memory.variances[frame][memory.shell]
        used = frames.seen[..., frame] | frames.closed | (frame == 0)  # beyond a wall is the filling
        self.observed[..., frame] = np.where(used, frames.u[..., frame], state[..., 0])
        innovation = -state
        innovation[..., 0] += frames.u[..., frame]
        innovation = to_modes(innovation * used[..., None])
        if frame:
            self.products.append(self.weights.blocks(frame, state[..., 0], innovation, variance))
            self.walks.append(walking)
        past[frame : frame + 1] = innovation
        state += to_field(gain.reshape(*frames.shape, 1).astype(np.float32) * innovation)
        self.filtered[..., frame] = state[..., 0]
        return state

    def tracked(self, lived: np.ndarray) -> Quadratic:
        """Tracks measure the cells' mean d in each period of the film, unless the cells push or hold each other.

        As the well fills, that follows d along its densities. `lived` is each interval's length after any lag.
        """
        if not (motion := self.motion) or not (course := motion.course):
            return NOTHING
        t, mean = self.frames.t, self.frames.mean
        cells = np.diff(np.clip(course.edges[:, None], t[:-1], t[1:]), axis=0) * (mean[1:] + mean[:-1])
        walking = (cells * lived / np.diff(t)) @ self.walks / cells.sum(1, keepdims=True)
        forces = (PUSHED * (self.frames.pushing + self.noise.clinging)) ** 2
        covariance = motion.covariance[0, 0] + TRACK_ERROR**2 + forces + np.diag(course.error**2 + forces)
        slopes = walking[:, 1:] / walking[:, :1]
        target = slopes @ self.unknowns + np.log(motion.diffusion.value / walking[:, 0]) + course.change
        weighted = np.linalg.solve(covariance, slopes).T
        return Quadratic(weighted @ slopes, weighted @ target)

    def adapt(self) -> None:
        fields = (self.solved, self.observed, self.filtered)
        solved, observed, filtered = (to_modes(field).reshape(-1, field.shape[-1]).T for field in fields)
        forcing = solved[1:] - self.ripples.transition * filtered[:-1]  # what the solver adds to the linear dynamics
        if self.frames.of_cells:
            scatter = Scatter(self.frames, self.noise, self.ripples, observed, forcing, self.unknowns[self.own[1]])
            self.memory = fit_memory(scatter, self.noise, self.motion)
            self.noise = self.memory.noise
            self.weights.leave_out_rim(self.ripples.spreading)
        else:
            self.noise = refit_noise(self.frames, self.noise, self.ripples, forcing)
        self.weights.refit()
