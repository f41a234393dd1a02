"""Least squares on one solve from the first frame as it was seen: what a user who takes the equation away will do."""

import numpy as np

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.unknowns import Splines
from cellpde.physics.domain import regrid

ERROR = (0.04, 0.005)  # what the solver's bins cost D and G


class FreeRun:
    name = "lasting errors on a grid"
    least_rounds = 3

    def __init__(self, frames: Frames, laws: Splines, counts_only: bool) -> None:
        self.frames, self.fine, self.laws, self.counts_only = frames, frames.for_solver(), laws, counts_only
        self.error = np.tile(ERROR, (len(frames.parts), 1))
        self.misfits: list[float] = []  # RMS, one a round

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames = self.frames
        start = np.pad(self.fine.stacked[..., :1].clip(0), ((0, 0), (0, 0), (0, 0), (0, len(unknowns))))
        states = Predictor(self.fine, self.laws, unknowns).run(start.reshape(len(start), -1, 1 + len(unknowns)))
        products = [
            sum(self._products(part, frame, state[k]) for k, part in frames.present.items())
            for frame, state in enumerate(states)
        ]
        count = len(frames.present) * (len(frames.t) - 1 if self.counts_only else frames.seen[..., 1:].sum())
        self.last = Blocks(np.array(products[1:]), count, unknowns)
        self.misfits.append(np.sqrt(self.last.squares / count))
        return self.last

    def _products(self, part: Frames, frame: int, state: np.ndarray) -> np.ndarray:
        """One population's. Its counts are missed in proportion to the geometric mean of them and of all the cells."""
        rows = -regrid(state.reshape(*self.fine.shape, -1), part.shape)
        rows[..., 0] += part.u[..., frame]
        rows = (rows * part.seen[..., frame, None]).reshape(-1, state.shape[-1])
        if not self.counts_only:
            return products_of(rows, tiles_of(part.shape))
        size = np.sqrt(part.mean[frame] * self.frames.mean[frame])
        return products_of(rows.mean(0, keepdims=True) / size, [np.arange(1)])

    def early(self, frames: int) -> Blocks:
        return self.last.up_to(frames)

    def adapt(self, move: np.ndarray) -> bool:
        return True
