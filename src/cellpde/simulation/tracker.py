"""Tracks and lineages of simulated cells, with a real tracker's faults."""

import numpy as np
from scipy.spatial import KDTree

from cellpde.io.well import NO_TRACK
from cellpde.simulation.figures import Figures


class Tracker:
    """A track ends when its cell divides, dies or leaves the view. A cell that is merely missed keeps its track."""

    def __init__(self, figures: Figures, rng: np.random.Generator) -> None:
        self.figures, self.rng = figures, rng
        self.numbers: np.ndarray | None = None  # of all cells in the last frame, seen or not
        self.mothers: list[int] = []  # of each track so far

    def follow(self, xy: np.ndarray, ancestor: np.ndarray, in_view: np.ndarray) -> np.ndarray:
        """The track of each cell in the next frame."""
        carried = np.where(in_view, NO_TRACK if self.numbers is None else self.numbers[ancestor], NO_TRACK)
        self._swap_neighbours(carried, xy)
        heirs = np.bincount(carried - NO_TRACK)[carried - NO_TRACK]
        born = (carried != NO_TRACK) & (heirs > 1)
        broken = self.rng.random(len(xy)) < self.figures.track_breaks
        new = in_view & ((carried == NO_TRACK) | born | broken)
        self.numbers = carried.copy()
        self.numbers[new] = len(self.mothers) + np.arange(new.sum())
        self.mothers += np.where(born & ~broken, carried, NO_TRACK)[new].tolist()
        return np.where(self.rng.random(len(xy)) < self.figures.track_gaps, NO_TRACK, self.numbers)

    def parents(self, tracks: list[np.ndarray]) -> dict[int, int]:
        """The mother of each track, where both are among `tracks`."""
        seen = set(np.unique(np.concatenate(tracks)).tolist()) - {NO_TRACK}
        return {track: mother for track, mother in enumerate(self.mothers) if track in seen and mother in seen}

    def _swap_neighbours(self, carried: np.ndarray, xy: np.ndarray) -> None:
        linked = np.flatnonzero(carried != NO_TRACK)
        confused = linked[self.rng.random(len(linked)) < self.figures.wrong_links / 2]  # a swap spoils two links
        if len(confused) and len(linked) > 1:
            _, nearest = KDTree(xy[linked], balanced_tree=False).query(xy[confused], [2])
            for pair in np.column_stack([confused, linked[nearest[:, 0]]]):
                carried[pair] = carried[pair[::-1]]
