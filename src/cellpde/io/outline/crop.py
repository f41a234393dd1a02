"""A well cut down to its outline."""

from dataclasses import replace

import numpy as np

from cellpde.io.outline.record import Outline
from cellpde.io.positions import BIN
from cellpde.io.well import Well, bin_cells

MOSTLY = 0.5  # a bin of cells that is less open than this is not observed
WHOLLY = 0.95  # the same for a given grid, whose partly open bins may or may not be diluted
SAMPLES, STRIDE = 233, 144  # a Fibonacci lattice in each bin, which measures a strip to 0.5%


def cropped(well: Well, outline: Outline) -> Well:
    """The well on the outline's rectangle, without its strays; the density is over each bin's open area.

    A well that was given as a grid keeps its bins.
    """
    if well.cells is None:
        return replace(well, u=np.where(_open_share(well, outline)[..., None] >= WHOLLY, well.u, np.nan))
    kept = [outline.observed(xy + well.origin) for xy in well.cells]
    same_field = np.allclose([outline.low, outline.size], [well.origin, well.size], rtol=0, atol=1e-9)
    if same_field and outline.is_rectangle and all(map(np.all, kept)):
        return well

    shift = np.subtract(outline.low, well.origin)
    cells = tuple((xy[keep] - shift).clip(0, outline.size) for xy, keep in zip(well.cells, kept))
    u = bin_cells(cells, outline.size, _shape(well, outline))
    well = replace(well, u=u, size=outline.size, origin=outline.low, cells=cells)
    if well.tracks is not None:
        tracks = tuple(numbers[keep] for numbers, keep in zip(well.tracks, kept))
        left = set(np.unique(np.concatenate(tracks)).tolist())
        parents = well.parents and {track: mother for track, mother in well.parents.items() if track in left}
        well = replace(well, tracks=tracks, parents=parents)
    share = _open_share(well, outline)
    return replace(well, u=u / np.where(share >= MOSTLY, share, np.nan)[..., None])


def _shape(well: Well, outline: Outline) -> tuple[int, int]:
    """The fewest whole bins no larger than before. Default bins stay so, so that a stray row changes none."""
    default = np.array_equal(np.ceil(np.divide(well.size, BIN) - 1e-9), well.u.shape[:2])
    nx, ny = np.ceil(np.divide(outline.size, BIN if default else well.spacing) - 1e-9)
    return int(nx), int(ny)


def _open_share(well: Well, outline: Outline) -> np.ndarray:
    """Of each bin, the share in which a cell can be and would be seen."""
    offsets = ((np.outer(np.arange(SAMPLES), [1, STRIDE]) % SAMPLES + 0.5) / SAMPLES - 0.5) * well.spacing
    columns = np.stack(np.meshgrid(*well.centres, indexing="ij"), -1)
    return np.array([outline.observed(column[:, None] + offsets).mean(1) for column in columns])
