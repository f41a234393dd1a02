"""A well cut down to its outline."""

from dataclasses import replace

import numpy as np

from cellpde.errors import CellpdeError
from cellpde.io.outline.record import ROUNDING, Outline
from cellpde.io.well import BIN, Well, whole_bins

WHOLLY = 0.95  # a given grid's bin that is less open than this may or may not be diluted, and is not observed


def cropped(well: Well, outline: Outline) -> Well:
    """The well on the outline's rectangle, without its strays. A grid keeps its bins."""
    same_field = np.allclose([outline.low, outline.size], [well.origin, well.size], rtol=0, atol=ROUNDING)
    kept = [outline.observed(xy + well.origin) for xy in well.cells or ()]
    if same_field and outline.is_rectangle and all(map(np.all, kept)):
        return well
    if well.cells is None:
        observed = _some(outline.open_share(well.centres, well.spacing) >= WHOLLY, well)
        return replace(well, u=np.where(observed[..., None], well.u, np.nan), outline=outline)

    size, shape = (well.size, well.u.shape[:2]) if same_field else (outline.size, _shape(well, outline))
    shift = np.subtract(outline.low, well.origin)
    well = well.with_cells(kept)
    cells = tuple((xy - shift).clip(0, size) for xy in well.cells or ())
    well = replace(well, size=size, origin=outline.low, cells=cells, outline=outline).rebinned(shape)
    _some(~np.isnan(well.u), well)
    return well


def _some(observed: np.ndarray, well: Well) -> np.ndarray:
    if not observed.any():
        raise CellpdeError(f"the outline leaves no bin of {well.name} open; check --outline, or use smaller bins")
    return observed


def _shape(well: Well, outline: Outline) -> tuple[int, int]:
    """The fewest whole bins no larger than before. Default bins stay so, so that a stray row changes none."""
    default = np.array_equal(whole_bins(well.size), well.u.shape[:2])
    nx, ny = whole_bins(outline.size, BIN if default else well.spacing)
    return int(nx), int(ny)
