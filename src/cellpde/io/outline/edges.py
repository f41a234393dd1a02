"""Where cells end along one line or circle, and whether that edge is a wall or a front.

Everything here works on depths: each cell's distance inward from a trial line or circle.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from cellpde.io.well import Well

FRAMES = 16  # at most, evenly spaced, are judged: close frames repeat the same cells and are no more evidence
RESOLUTION = 0.003  # mm, a fifth of a nucleus: about how well a centre is found, so a thinner margin is none
FEW = 5  # stray rows, besides one speck in every frame
STRAY_SHARE = 0.02  # of the rows at most
EMPTY = 7  # a gap that should hold this many cells is not empty by chance: e⁻⁷ is 0.1%
OUTERMOST = 20  # cells, which give the density at an edge to about 20% and their mean time rank to 0.065
LAYER = 0.06  # mm, a few cells deep, beside an edge; deeper where that holds under FEWEST cells
FEWEST = 60
RIM = 0.25  # the outer share of the layer's depth, which holds as much of its cells at a wall
SHARP = 0.12  # of the layer's cells at least are in the rim; a front's tail leaves it under 0.07
BEYOND = 0.15  # of the rim's count at most lie just outside, as a real wall is a little blurred
STRETCH, TOUCHING = 15, 0.85  # of the stretches of so many cells along the edge, this share reach the rim
STEADY = 0.22  # the outermost cells' mean time rank is within this of 1/2; a moving front's is 0.8 or more
PLACE, PLACES = 0.015, 20  # mm, about a nucleus; a rim has cells in so many places, where a tail has a few leaders
NEIGHBOUR, MIXED = 4, 0.5  # see `Edge.has_moving_cells`


@dataclass(frozen=True)
class Sightings:
    """The cells of a film on the data's own axes, one row for each in each frame."""

    xy: np.ndarray
    frame: np.ndarray
    judged: np.ndarray  # whether the row's frame is among the FRAMES
    strays: int  # how many judged rows may lie beyond a wall

    @classmethod
    def of(cls, well: Well) -> Self:
        cells = well.cells or (np.empty((0, 2)),)
        frame = np.repeat(np.arange(len(cells)), [len(xy) for xy in cells])
        chosen = np.unique(np.linspace(0, len(cells) - 1, FRAMES).round())
        judged = np.isin(frame, chosen)
        strays = min(FEW + len(chosen), int(STRAY_SHARE * judged.sum()))
        return cls(np.concatenate(cells) + well.origin, frame, judged, strays)


@dataclass(frozen=True)
class Edge:
    """The cells' edge, with the layer of judged cells beside it."""

    depth: float  # of the edge itself
    expected: float  # how many places with cells the gap from the trial line would hold, were it like the rim
    beyond: int  # places with cells within a layer's depth outside
    start: np.ndarray  # all cells of the first frame that has any number of them
    xy: np.ndarray  # the rest are the layer's cells, the outermost first
    frame: np.ndarray
    in_rim: np.ndarray
    along: np.ndarray

    @classmethod
    def find(
        cls, seen: Sightings, depth: np.ndarray, along: np.ndarray, among: np.ndarray | bool = True
    ) -> Self | None:
        """The edge of the rows `among`, or None if they are too few. `along` orders the rows along the edge."""
        rows = np.flatnonzero(seen.judged & among)
        if len(rows) <= seen.strays + FEWEST:
            return None
        reach = np.partition(depth[rows], seen.strays + FEWEST)[seen.strays + FEWEST] + LAYER
        rows = rows[depth[rows] <= reach]
        rows = rows[np.argsort(depth[rows])]
        d = depth[rows]

        # Leave out as strays the outer rows that each stand for a gap which is not empty by chance.
        inner = d[seen.strays :]
        width = max(RIM * LAYER, inner[OUTERMOST] - inner[0])
        rate = np.searchsorted(inner, inner[0] + width, "right") / width
        first = int(np.argmax(rate * d[: seen.strays + 1] - EMPTY * np.arange(seen.strays + 1)))
        edge = depth[among & (depth >= d[first] - EMPTY / rate)].min()  # the other frames' cells are inside too

        layer = max(LAYER, d[first + FEWEST] - d[first])
        last = np.searchsorted(d, d[first] + layer, "right")
        beyond = places(seen.xy[rows[:first][d[:first] > edge - layer]])
        rows, in_rim = rows[first:last], d[first:last] <= d[first] + RIM * layer
        expected = edge * places(seen.xy[rows[in_rim]]) / (RIM * layer)
        start = seen.xy[seen.frame == np.argmax(np.bincount(seen.frame) > NEIGHBOUR)]
        return cls(float(edge), expected, beyond, start, seen.xy[rows], seen.frame[rows], in_rim, along[rows])

    def is_wall(self) -> bool:
        return self.is_sharp() and self.is_even() and self.stays_put() and self.has_moving_cells()

    def is_sharp(self) -> bool:
        """Cells are dense up to the edge, and absent beyond."""
        dense = places(self.xy[self.in_rim]) >= PLACES and self.in_rim.mean() >= SHARP
        return bool(dense and self.beyond <= BEYOND * self.in_rim.sum())

    def is_even(self) -> bool:
        """The cells follow the line or circle all along, and do not just touch it here and there."""
        stretches = np.array_split(self.in_rim[np.argsort(self.along)], len(self.along) // STRETCH)
        return bool(np.mean([stretch.any() for stretch in stretches]) >= TOUCHING)

    def stays_put(self) -> bool:
        """The outermost cells come no later, and no earlier, in the film than the others of the layer.

        They are the outer half of the rim. The OUTERMOST alone would fail by chance at one wall in 1,400.
        """
        counts = np.bincount(self.frame)
        rank = (counts.cumsum() - counts / 2) / counts.sum()
        outermost = self.frame[: max(OUTERMOST, self.in_rim.sum() // 2)]
        return bool(abs(rank[outermost].mean() - 0.5) <= STEADY)

    def has_moving_cells(self) -> bool:
        """The layer's late cells are not where the film's first cells were.

        From a late cell, let r₁ and rₖ be the distances to the nearest and k-th nearest cells at the start.
        The mean of r₁²/rₖ² is 0 if nothing has moved, and 1/k once the cells are mixed, at any density.
        """
        late = self.xy[self.frame >= np.median(self.frame)]
        nearest, kth = KDTree(self.start).query(late, [1, NEIGHBOUR])[0].T
        return bool(np.mean((nearest / kth) ** 2) * NEIGHBOUR >= MIXED)


def places(xy: np.ndarray) -> int:
    """How many distinct places the rows are in; a speck or a resting cell counts once."""
    return len(np.unique(xy // PLACE, axis=0))
