"""Least squares on one solve from the first frame as it was seen: what a user who takes the equation away will do."""

from collections.abc import Iterable

import numpy as np

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.unknowns import Splines
from cellpde.physics.domain import regrid
from cellpde.physics.solver import durations, solve

ERROR = (0.04, 0.005)  # what the solver's bins cost D and G


class FreeRun:
    name = "lasting errors on a grid"
    least_rounds = 3

    def __init__(self, frames: Frames, laws: Splines, counts_only: bool) -> None:
        self.frames, self.fine, self.laws, self.counts_only = frames, frames.for_solver(), laws, counts_only
        self.error = np.tile(ERROR, (len(frames.parts), 1))
        self.start = self.fine.stacked[..., 0].clip(0).reshape(len(frames.parts), -1, 1)
        self.misfits: list[float] = []  # RMS, one a round

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        start = np.pad(self.start, ((0, 0), (0, 0), (0, len(unknowns))))
        self.last = self._compared(Predictor(self.fine, self.laws, unknowns).run(start), unknowns)
        self.misfits.append(np.sqrt(self.last.squares / self.last.count))
        return self.last

    def misfit(self, unknowns: np.ndarray) -> float:
        """The RMS alone, which needs no derivatives."""
        layout, top = self.laws
        intervals = durations(self.frames.t, layout.rate_factor(self.frames.t, unknowns))
        solved = solve(layout.curves(unknowns, top), self.start, self.fine.domain, intervals, steps=1)
        blocks = self._compared(np.moveaxis(solved, -1, 0), unknowns)
        return np.sqrt(blocks.squares / blocks.count)

    def _compared(self, states: Iterable[np.ndarray], unknowns: np.ndarray) -> Blocks:
        frames = self.frames
        products = [
            sum(self._products(part, frame, state[k]) for k, part in frames.present.items())
            for frame, state in enumerate(states)
        ]
        count = len(frames.present) * (len(frames.t) - 1 if self.counts_only else frames.seen[..., 1:].sum())
        return Blocks(np.array(products[1:]), count, unknowns)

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
