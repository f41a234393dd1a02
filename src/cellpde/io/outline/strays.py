"""Rows far beyond all the other cells of a well, which must not stretch a field that is inferred."""

import numpy as np

from cellpde.io.outline.edges import EMPTY, FEW, LAYER, OUTERMOST, PLACE, RESOLUTION, STRAY_SHARE

ROWS = 5000  # the outermost on a side, among which its outermost places are sought
CERTAIN = 30  # beside a wall, chance leaves a gap of this many spacings on one side in 10⁸
DEEP, SHARP = 200, 0.2  # of the depth of so many cells, the OUTERMOST fill 0.1 at a wall, and 0.4 in a tail


def far_rows(xy: np.ndarray) -> np.ndarray:
    """Whether each row is a stray. A speck that is found in every frame counts as one."""
    far = np.zeros(len(xy), bool)
    for axis, inward in ((0, 1), (0, -1), (1, 1), (1, -1)):
        depth = inward * xy[:, axis]
        rows = np.argpartition(depth, ROWS)[:ROWS] if len(xy) > ROWS else np.arange(len(xy))
        rows = rows[np.argsort(depth[rows])]
        outermost = np.sort(np.unique((xy[rows] // PLACE) @ [1, 1j], return_index=True)[1])
        beyond = depth < past_strays(depth[rows[outermost]])
        far |= beyond & (beyond.mean() <= STRAY_SHARE)
    return far


def past_strays(depth: np.ndarray) -> float:
    """Of rising depths, the first that is no stray's.

    In a tail that falls off over the length λ, k times the gap after the k-th outermost cell averages λ.
    """
    first = 0
    while first < FEW and len(depth) > first + FEW + OUTERMOST:
        gaps = np.diff(depth[first : first + FEW + OUTERMOST + 1])
        scaled = np.arange(1, len(gaps) + 1) * gaps
        wide = (scaled > EMPTY * scaled[FEW:].mean()) & (gaps > LAYER)
        if len(inner := depth[first + FEW :]) > DEEP and gaps[FEW:].sum() < SHARP * (inner[DEEP] - inner[0]):
            wide |= gaps > max(CERTAIN * gaps[FEW:].mean(), RESOLUTION)
        if not wide[: FEW - first].any():
            break
        first += int(wide.argmax()) + 1
    return float(depth[first])
