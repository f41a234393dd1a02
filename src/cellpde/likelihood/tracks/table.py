"""A well's tracks as one table, in order of track and then of frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cellpde.io.outline.record import Outline
from cellpde.io.well import Well

SAME_LAG = 0.1  # pairs of frames whose intervals differ by under this share count as one lag


@dataclass(frozen=True)
class Tracks:
    t: np.ndarray  # of each frame
    mother: np.ndarray  # of each track, or -1
    track: np.ndarray  # the rest have a row for each sighting; tracks are numbered from 0
    frame: np.ndarray
    xy: np.ndarray
    clearance: np.ndarray  # from the edge of what is observed
    density: np.ndarray  # of the other cells in the same bin

    @classmethod
    def of(cls, well: Well, outline: Outline) -> Self:
        """Rows are left out that have no track, or share it with another cell of their frame."""
        assert well.cells is not None and well.tracks is not None
        number, xy = np.concatenate(well.tracks).astype(int), np.concatenate(well.cells)
        frame = np.repeat(np.arange(len(well.t)), [len(cells) for cells in well.cells])
        order = np.argsort(number, kind="stable")
        twice = np.append((np.diff(number[order]) == 0) & (np.diff(frame[order]) == 0), False)[: len(order)]
        order = order[(number[order] >= 0) & ~twice & ~np.roll(twice, 1)]
        number, frame, xy = number[order], frame[order], xy[order]

        starts = np.diff(number, prepend=-1) > 0
        index, parents = {own: k for k, own in enumerate(number[starts].tolist())}, well.parents or {}
        mother = np.array([index.get(parents.get(own, -1), -1) for own in index], int)
        mother[mother == np.arange(len(mother))] = -1  # some trackers make a founder its own parent
        i, j = (xy / well.spacing).astype(int).clip(0, np.subtract(well.u.shape[:2], 1)).T
        density = np.maximum(well.u[i, j, frame] - 1 / well.spacing.prod(), 0)
        return cls(well.t, mother, starts.cumsum() - 1, frame, xy, outline.clearance(xy + well.origin), density)

    @cached_property
    def links(self) -> np.ndarray:
        """The rows that the next row continues, perhaps after a gap."""
        return np.flatnonzero(np.diff(self.track) == 0)

    @cached_property
    def lineage(self) -> np.ndarray:
        """A number for each track, shared by its kin."""
        born = np.flatnonzero(self.mother >= 0)
        kinship = coo_array((np.ones(len(born)), (born, self.mother[born])), shape=(len(self.mother),) * 2)
        return connected_components(kinship, directed=False)[1]

    def after(self, rows: np.ndarray, lag: float) -> np.ndarray:
        """The row of the same track `lag` after each row (before it, if negative), or -1."""
        partner = np.abs(self.t - (self.t + lag)[:, None]).argmin(1)
        usable = np.abs(self.t[partner] - self.t - lag) <= SAME_LAG * abs(lag)
        wanted = self.track[rows] * len(self.t) + partner[self.frame[rows]]
        found = np.searchsorted(self._keys, wanted).clip(max=len(self._keys) - 1)
        return np.where((self._keys[found] == wanted) & usable[self.frame[rows]], found, -1)

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.track * len(self.t) + self.frame
