"""The outline of a well: found from its positions, or as the user gives it."""

from os.path import expanduser
from pathlib import Path

import numpy as np
from PIL import Image

from cellpde.errors import CellpdeError
from cellpde.io.outline import straight
from cellpde.io.outline.circular import round_edge
from cellpde.io.outline.edges import FEWEST, LAYER, Sightings
from cellpde.io.outline.record import Circle, Mask, Outline
from cellpde.io.well import Well

MASK_PIXELS = 1024  # along a side at most, which keeps the record small
OUTSIDE_MASK = 0.2  # of the rows at most; more, and the image is likely inverted, flipped or another well's


def find_outline(well: Well, given: str | Path | None = None) -> Outline:
    """Where cells can be. `given` is None to find it, "rectangle", "circle" or the path of an image.

    A wall is a sharp edge, along an axis or a circle, that stays put while the cells beside it move. Any other edge
    is a front, and cuts nothing. Nothing is found in a well that was given as a grid.
    """
    field = well.field
    if given == "rectangle":
        return field
    if given and well.is_profile:
        raise CellpdeError(f"--outline {given}: a profile has no outline; leave the option out")
    seen = Sightings.of(well)
    if given and given != "circle":
        outline = _from_image(Path(expanduser(given)), field)
    elif seen.judged.sum() > FEWEST:
        outline = _from_cells(seen, field, is_round=bool(given))
    else:
        outline = _within(field, _centred_circle(seen, field)) if given else field

    strays = int((~outline.observed(seen.xy)).sum())
    if outline.mask and strays > OUTSIDE_MASK * len(seen.xy):
        raise CellpdeError(
            f"--outline {given}: {strays / len(seen.xy):.0%} of the cells of {well.name} lie on its zero pixels; "
            "the image must cover the field, be non-zero where cells can be, and have the least y in its first row"
        )
    trimmed = tuple(np.subtract(field.size, outline.size).tolist())
    return outline.model_copy(update={"trimmed": trimmed, "strays": strays})


def _from_cells(seen: Sightings, field: Outline, is_round: bool) -> Outline:
    spread = straight.off_lattice(seen)
    low = [side + straight.margin(spread, axis, side, 1) for axis, side in enumerate(field.low)]
    high = [side - straight.margin(spread, axis, side, -1) for axis, side in enumerate(field.high)]
    outline = Outline.box(low, high) if np.less(low, high).all() else field
    found = round_edge(seen, outline)
    if found and (found[1].is_sharp() if is_round else found[1].is_wall()):
        outline = _within(outline, found[0])
    elif is_round:
        outline = _within(outline, _centred_circle(seen, outline))
    strips = [one for axis in (0, 1) for one in straight.strips(spread, axis, outline.low[axis], outline.high[axis])]
    return outline.model_copy(update={"strips": tuple(strips)})


def _within(box: Outline, circle: Circle) -> Outline:
    """The part of the rectangle that is inside the circle."""
    centre = np.array(circle.centre)
    off_box = centre - centre.clip(box.low, box.high)
    reach = np.sqrt(circle.radius**2 - off_box[::-1] ** 2)
    return Outline.box(np.maximum(box.low, centre - reach), np.minimum(box.high, centre + reach), circle=circle)


def _centred_circle(seen: Sightings, box: Outline) -> Circle:
    """Where no wall shows: the circle inscribed in the rectangle, widened to hold all cells but strays."""
    centre = np.add(box.low, box.high) / 2
    distance = np.hypot(*(seen.xy - centre).T)
    reach = np.sort(distance[seen.judged])[: seen.judged.sum() - seen.strays].max(initial=0) + LAYER
    return Circle(centre=tuple(centre), radius=distance[distance <= reach].max(initial=min(box.size) / 2))


def _from_image(path: Path, field: Outline) -> Outline:
    """The first row of the image is at the least y, as in the images that positions come from."""
    try:
        with Image.open(path) as image:
            if len(image.getbands()) > 1:
                colours = np.asarray(image.convert("RGBA"))
                pixels = colours[..., :3].any(-1).T & (colours[..., 3] > 0).T
            else:
                pixels = np.asarray(image).T != 0
    except (OSError, Image.DecompressionBombError) as error:
        raise CellpdeError(f"--outline takes rectangle, circle or an image; cannot read {path}: {error}") from error
    kept = (((np.arange(m := min(n, MASK_PIXELS)) + 0.5) * n / m).astype(int) for n in pixels.shape)
    pixels = pixels[np.ix_(*kept)]
    if not pixels.any():
        raise CellpdeError(f"--outline {path}: every pixel is zero; it must be non-zero where cells can be")
    where = np.argwhere(pixels)
    first, last = where.min(0), where.max(0) + 1
    low, high = (field.low + corner / pixels.shape * field.size for corner in (first, last))
    pixels = pixels[first[0] : last[0], first[1] : last[1]]
    return Outline.box(low, high, mask=None if pixels.all() else Mask.of(pixels))
