"""How much of each bin lies within an outline."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from cellpde.io.outline.record import Outline

MOSTLY = 0.5  # a bin of cells that is less open than this is too small to give a density
SAMPLES, STRIDE = 233, 144  # a Fibonacci lattice in each bin, which measures a strip to 0.5%


def open_share(outline: Outline, centres: list[np.ndarray], spacing: np.ndarray) -> np.ndarray:
    """Of each bin, the share in which a cell can be and would be seen."""
    offsets = ((np.outer(np.arange(SAMPLES), [1, STRIDE]) % SAMPLES + 0.5) / SAMPLES - 0.5) * spacing
    columns = np.stack(np.meshgrid(*centres, indexing="ij"), -1)
    return np.array([outline.observed(column[:, None] + offsets).mean(1) for column in columns])


def without_slivers(amount: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The amount `[x, y, ...]`, with that of each bin that is mostly closed moved to the nearest that is not."""
    moved = np.zeros_like(amount)
    np.add.at(moved, tuple(distance_transform_edt(share < MOSTLY, return_distances=False, return_indices=True)), amount)
    return moved
