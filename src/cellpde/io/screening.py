"""A well without what is not cells: bad frames, stray rows, and the space that no cell can enter."""

from dataclasses import replace

import numpy as np

from cellpde.io.bad_frames import LEFT_OUT, bad_frames
from cellpde.io.mixtures import incomplete_frames
from cellpde.io.outline.crop import cropped
from cellpde.io.outline.edges import RESOLUTION
from cellpde.io.outline.find import find_outline
from cellpde.io.refusal import listing
from cellpde.io.well import Well


def screened(well: Well, outline_option: str | None = None) -> Well:
    """The well's good frames within its outline, with a remark on whatever that leaves out.

    `outline_option` is None to find the outline, "rectangle", "circle" or the path of an image.
    """
    well = replace(well, as_read=well.census())
    return _within_outline(_without_bad_frames(_with_every_population(well)), outline_option)


def _with_every_population(well: Well) -> Well:
    if not (gaps := incomplete_frames(well)):
        return well
    numbers = ", ".join(str(frame + 1) for frame in list(gaps)[:10]) + " and more" * (len(gaps) > 10)
    remark = f"Left out the frames without {listing(sorted(set(gaps.values())))}: {numbers}; check that channel there."
    return _without(well, list(gaps), remark)


def _without_bad_frames(well: Well) -> Well:
    if not (bad := bad_frames(well)):
        return well
    counts, numbers = well.count(well.u), np.searchsorted(well.census()[0], well.t) + 1
    named = ", ".join(f"{numbers[k]} ({24 * well.t[k]:.4g} h, {counts[k]:,.0f} cells)" for k in bad)
    remark = (
        f"{LEFT_OUT}{'s' * (len(bad) > 1)} {named}, whose count does not fit the frames around it; "
        "check the focus and the detection there."
    )
    return _without(well, bad, remark)


def _without(well: Well, frames: list[int], remark: str) -> Well:
    return replace(well.only(np.delete(np.arange(len(well.t)), frames).tolist()), remarks=(*well.remarks, remark))


def _within_outline(well: Well, option: str | None) -> Well:
    if well.is_profile and option in (None, "rectangle"):
        return well
    rows = sum(map(len, well.cells or ()))
    if well.cells:  # rows beyond the field go first, so that they cannot sway the search
        well = cropped(well, well.field)
    outline = find_outline(well, option)
    margins = np.subtract([outline.low, outline.high], [well.field.low, well.field.high])
    if np.abs(margins).max() <= RESOLUTION and not outline.circle and not outline.mask:
        outline = well.field.model_copy(update={"strips": outline.strips})
    well = cropped(well, outline)
    outline = outline.model_copy(update={"strays": rows - sum(map(len, well.cells or ()))})
    unusual = outline.strays or any(outline.trimmed) or not outline.is_rectangle
    return replace(well, outline=outline, remarks=well.remarks + (outline.describe(),) * bool(unusual))
