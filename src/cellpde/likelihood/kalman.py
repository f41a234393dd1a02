"""The noise model for cells that are seen again: a Kalman filter predicts each frame from those before it."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from cellpde.likelihood.blocks import NOTHING, Blocks
from cellpde.likelihood.filter import Filter
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.shifts import believable, leftover
from cellpde.likelihood.tracks.record import Motion
from cellpde.likelihood.unknowns import Splines
from cellpde.physics.solver import Diverged

LEAST_SHIFT = 0.03  # bins: a very large field shows smaller shifts, which cost time and change nothing
UNSTABLE = 30.0  # a mean square of whitened innovations beyond which the filter has run away


class Kalman:
    """One solve carries all the populations to the next frame, where each has its own filter."""

    name = "lasting scatter"
    least_rounds = 3  # the noise and the weights must settle too

    def __init__(
        self, frames: Frames, laws: Splines, noises: dict[int, Noise], radius: float, motions: Sequence[Motion | None]
    ) -> None:
        self.frames, self.laws, self.radius = frames, laws, radius
        self.filters = {
            k: Filter(part, noises[k], motions[k] if motions else None, laws.layout.memory.start + 2 * k + np.arange(2))
            for k, part in frames.present.items()
        }
        self.shifts = np.zeros((len(frames.t) - 1, 2))  # of the stage, in bins

    @property
    def error(self) -> np.ndarray:
        errors = np.zeros((len(self.frames.parts), 2))
        errors[list(self.filters)] = [own.error for own in self.filters.values()]
        return errors[:, [0, 1, 0]]  # switching shows in how ripples fade, as movement does

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, filters = self.frames, self.filters.values()
        lasting = np.average([own.noise.lasting for own in filters], 0, [own.frames.mean.sum() for own in filters])
        predictor = Predictor(frames, self.laws, unknowns, self.radius, float(lasting))
        for k, own in self.filters.items():
            own.begin(predictor.ripples(k), unknowns)
        state = np.zeros((len(frames.parts), *frames.shape, 1 + len(unknowns)), np.float32)
        for frame, shift in enumerate([np.zeros(2), *self.shifts]):
            if frame:
                state = predictor.advance(state.reshape(len(state), -1, state.shape[-1]), frame - 1).reshape(
                    state.shape
                )
            for k, own in self.filters.items():
                state[k] = own.update(frame, state[k], shift, predictor.walking[k])
        tracked = reduce(Quadratic.plus, (own.tracked(predictor.intervals[:, 0]) for own in filters), NOTHING)
        products, count = np.sum([own.products for own in filters], 0), sum(own.count for own in filters)
        blocks = Blocks(products, count, unknowns, tracked)
        if any(own.memory for own in filters) and not blocks.squares < UNSTABLE * count:
            raise Diverged
        self.last, self.flow = blocks, np.sum([own.weights.shifts for own in filters], 0)
        unexplained, self.shift_variances = leftover(self.flow, len(filters) * frames.k2.size)
        self.measured = self.shifts + unexplained
        return blocks

    def early(self, frames: int) -> Blocks:
        return self.last.up_to(frames)

    def adapt(self, move: np.ndarray) -> bool:
        """Refit the noise, the weights and the stage's shifts to the last innovations."""
        for own in self.filters.values():
            own.adapt()
        if self.frames.of_cells:
            shifts = believable(self.measured, self.shift_variances, np.diff(self.frames.t))
            self.shifts = shifts * (np.abs(shifts).max() > LEAST_SHIFT)
        return True
