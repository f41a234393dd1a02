"""Walls and gaps that are parallel to an axis."""

from dataclasses import replace

import numpy as np

from cellpde.io.outline.edges import EMPTY, LAYER, OUTERMOST, Edge, Sightings
from cellpde.io.outline.record import Strip
from cellpde.io.outline.strays import past_strays

THIN = 0.03  # mm, about a cell: an empty margin this thin is trimmed whether or not cells move beside it
ON_SIDE = 1e-6  # mm; a row this near a side is the one that the field was inferred from
SLICE = 0.005  # mm, in which cells are counted to look for gaps
SPARSE = 0.05  # of the mean count at most, in a slice of a gap
SITES = (0.004, 0.05)  # mm; the spacings of a lattice of positions that would show as gaps
REGULAR = 0.5  # positions are on a lattice if a wave of its spacing has this amplitude, of at most 1


def off_lattice(seen: Sightings) -> Sightings:
    """Spread positions that lie on a lattice over their sites, so that the space between sites is not a gap."""
    spacing = np.array([_lattice_spacing(x) for x in seen.xy[seen.judged].T])
    if not spacing.any():
        return seen
    return replace(seen, xy=seen.xy + np.random.default_rng(0).uniform(-0.5, 0.5, seen.xy.shape) * spacing)


def margin(seen: Sightings, axis: int, side: float, inward: int) -> float:
    """How far inside one side of the field cells can first be."""
    depth = inward * (seen.xy[:, axis] - side)
    edge = Edge.find(seen, depth, seen.xy[:, 1 - axis])
    if edge and edge.expected > EMPTY:
        # Cells in the margin are strays only beside a sharp edge; beside any other they are a front's leaders.
        is_thin = edge.depth <= THIN and (not edge.beyond or edge.is_sharp())
        if is_thin or edge.is_wall():
            return edge.depth
    return _past_strays(depth)


def strips(seen: Sightings, axis: int, low: float, high: float) -> list[Strip]:
    """The empty strips between `low` and `high` that have a wall on both sides."""
    x, along = seen.xy[:, axis], seen.xy[:, 1 - axis]
    counts, cuts = np.histogram(x[seen.judged], int((high - low) / SLICE) + 1, (low, high))
    sparse = counts <= SPARSE * counts.mean()
    starts, ends = np.flatnonzero(np.diff(sparse, prepend=False, append=False)).reshape(-1, 2).T
    found: list[Strip] = []
    for start, end in zip(starts, ends):
        middle = (cuts[start] + cuts[end]) / 2
        if (end - start) * counts.mean() < OUTERMOST or (found and middle < found[-1].high):
            continue
        before, after = (Edge.find(seen, depth, along, depth > 0) for depth in (middle - x, x - middle))
        if before and after and min(before.expected, after.expected) > EMPTY and before.is_wall() and after.is_wall():
            found.append(Strip(axis=axis, low=middle - before.depth, high=middle + after.depth))
    return found


def _past_strays(depth: np.ndarray) -> float:
    """The depth of the other cells, where a few rows far beyond a front have stretched an inferred field; else 0."""
    if depth.min() > ON_SIDE:
        return 0.0
    first = past_strays(np.sort(depth))
    return first if first > LAYER else 0.0


def _lattice_spacing(x: np.ndarray) -> float:
    """The longest strong period in the histogram of the central mm or so of the positions, or 0."""
    step, slices, padded = SITES[0] / 4, 1024, 8192
    counts = np.histogram(x, slices, np.median(x) + step * slices * np.array([-0.5, 0.5]))[0]
    frequency = np.fft.rfftfreq(padded, step)
    amplitude = np.abs(np.fft.rfft(counts, padded))
    strong = (amplitude > REGULAR * counts.sum()) & (frequency >= 1 / SITES[1]) & (frequency <= 1 / SITES[0])
    return 1 / frequency[strong.argmax()] if strong.any() else 0.0
