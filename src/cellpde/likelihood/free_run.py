"""Least squares on one solve from the first frame as it was seen: what a user who takes the equation away will do."""

import numpy as np

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.unknowns import UNKNOWNS
from cellpde.physics.domain import regrid


class FreeRun:
    name = "lasting errors on a grid"
    least_rounds = 3
    error = (0.04, 0.005)  # what the solver's bins cost D and G

    def __init__(self, frames: Frames, top: float, counts_only: bool) -> None:
        self.frames, self.fine, self.top, self.counts_only = frames, frames.for_solver(), top, counts_only
        self.misfits: list[float] = []  # RMS, one a round

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, products = self.frames, []
        start = np.pad(self.fine.u[..., 0].clip(0).reshape(-1, 1), ((0, 0), (0, UNKNOWNS)))
        for frame, state in enumerate(Predictor(self.fine, self.top, unknowns).run(start)):
            rows = -regrid(state.reshape(*self.fine.shape, -1), frames.shape)
            rows[..., 0] += frames.u[..., frame]
            rows = (rows * frames.seen[..., frame, None]).reshape(-1, 1 + UNKNOWNS)
            if self.counts_only:
                rows = rows.mean(0, keepdims=True) / frames.mean[frame]
            products.append(products_of(rows, [np.arange(1)] if self.counts_only else tiles_of(frames.shape)))
        count = len(frames.t) - 1 if self.counts_only else frames.seen[..., 1:].sum()
        self.last = Blocks(np.array(products[1:]), count, unknowns)
        self.misfits.append(np.sqrt(self.last.squares / count))
        return self.last

    def early(self, frames: int) -> Blocks:
        return self.last.up_to(frames)

    def adapt(self, move: np.ndarray) -> bool:
        return True
