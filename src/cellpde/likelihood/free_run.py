"""The fit of one solve from the first frame as it was seen: what a user who takes the equation away will do."""

import numpy as np

from cellpde.likelihood.basis import UNKNOWNS, Basis
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.surprises import Surprises, products_of, tiles_of
from cellpde.physics.solver import regrid


class FreeRun:
    MIN_ROUNDS = 3
    error = (0.04, 0.005)

    def __init__(self, frames: Frames, basis: Basis, counts_only: bool) -> None:
        self.frames, self.fine, self.basis, self.counts_only = frames, frames.for_solver(), basis, counts_only
        self.start = self.fine.u[..., 0].clip(0)
        self.misfits: list[float] = []  # RMS, one a round

    def surprises(self, unknowns: np.ndarray) -> Surprises:
        frames, products = self.frames, []
        start = np.pad(self.start.reshape(-1, 1), ((0, 0), (0, UNKNOWNS)))
        for frame, state in enumerate(Predictor(self.fine, self.basis, unknowns).run(start)):
            rows = -regrid(state.reshape(*self.fine.shape, -1), frames.shape)
            rows[..., 0] += frames.u[..., frame]
            rows = (rows * frames.seen[..., frame, None]).reshape(-1, 1 + UNKNOWNS)
            if self.counts_only:
                rows = rows.mean(0, keepdims=True) / frames.mean[frame]
            products.append(products_of(rows, [np.arange(1)] if self.counts_only else tiles_of(frames.shape)))
        count = len(frames.t) - 1 if self.counts_only else frames.seen[..., 1:].sum()
        self.last = Surprises(np.array(products[1:]), count, unknowns)
        self.misfits.append(np.sqrt(self.last.squares / count))
        return self.last

    def early(self, frames: int) -> Surprises:
        return self.last.first(max(frames - 1, 1))

    def adapt(self, move: np.ndarray) -> bool:
        return True
