"""A well cut down to its outline."""

from dataclasses import replace

import numpy as np

from cellpde.errors import CellpdeError
from cellpde.io.outline.areas import MOSTLY, open_share, without_slivers
from cellpde.io.outline.record import ROUNDING, Outline
from cellpde.io.positions import BIN
from cellpde.io.well import Well, bin_cells

WHOLLY = 0.95  # a given grid's bin that is less open than this may or may not be diluted, and is not observed


def cropped(well: Well, outline: Outline) -> Well:
    """The well on the outline's rectangle, without its strays; the density is over each bin's open area.

    A bin that is mostly closed is not observed, and its cells count in the nearest that is. A grid keeps its bins.
    """
    same_field = np.allclose([outline.low, outline.size], [well.origin, well.size], rtol=0, atol=ROUNDING)
    kept = [outline.observed(xy + well.origin) for xy in well.cells or ()]
    if same_field and outline.is_rectangle and all(map(np.all, kept)):
        return well
    if well.cells is None:
        observed = _some(open_share(outline, well.centres, well.spacing) >= WHOLLY, well)
        return replace(well, u=np.where(observed[..., None], well.u, np.nan), outline=outline)

    size, shape = (well.size, well.u.shape[:2]) if same_field else (outline.size, _shape(well, outline))
    shift = np.subtract(outline.low, well.origin)
    cells = tuple((xy[keep] - shift).clip(0, size) for xy, keep in zip(well.cells, kept))
    well = replace(well, u=bin_cells(cells, size, shape), size=size, origin=outline.low, cells=cells, outline=outline)
    well = well.with_tracks(well.tracks and tuple(numbers[keep] for numbers, keep in zip(well.tracks, kept)))
    if outline.is_rectangle:
        return well
    share = open_share(outline, well.centres, well.spacing)
    opened = np.where(_some(share >= MOSTLY, well), without_slivers(share, share), np.nan)
    return replace(well, u=without_slivers(well.u, share) / opened[..., None])


def _some(observed: np.ndarray, well: Well) -> np.ndarray:
    if not observed.any():
        raise CellpdeError(f"the outline leaves no bin of {well.name} open; check --outline, or use smaller bins")
    return observed


def _shape(well: Well, outline: Outline) -> tuple[int, int]:
    """The fewest whole bins no larger than before. Default bins stay so, so that a stray row changes none."""
    default = np.array_equal(np.ceil(np.divide(well.size, BIN) - 1e-9), well.u.shape[:2])
    nx, ny = np.ceil(np.divide(outline.size, BIN if default else well.spacing) - 1e-9)
    return int(nx), int(ny)
