"""Label masks, in which each cell's pixels hold its number, to a table of the cells' centres."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage

from cellpde.config import Data
from cellpde.io.refusal import Refusal, check_frames, check_limit, opening
from cellpde.io.stacks import Stack
from cellpde.io.table import Table

SEGMENT = "find the cells in it first, with Cellpose, StarDist or TrackMate, and give their labels or positions"
RAW = f"this is a raw image, and no label mask: its values do not each cover one cell; {SEGMENT}"
FEW_VALUES = 8  # with no more than these, a mask may be binary or of classes
SCATTERED = 3  # the variance of a label's pixels over its area: 0.16 for a disc, 1 for a cell twelve times as long


def read_masks(name: str, stacks: Iterator[Stack], options: Data, one_frame: bool) -> list[Table]:
    """A table for each film. `one_frame` says that the file's name gives its time."""
    with opening("an image"):
        tables = [_read_stack(name, stack, options, one_frame) for stack in stacks]
        if not tables:
            raise Refusal("this file holds no image; save it again")
    return tables if len(tables) == 1 else [replace(table, name=f"{name}/{i + 1}") for i, table in enumerate(tables)]


def centres(plane: np.ndarray) -> pd.DataFrame:
    """The `id`, `x` and `y` of each label, in pixels from the image's corner.

    The sums are over runs of equal pixels along the rows, which are far fewer than the pixels.
    """
    flat, width = plane.ravel(), plane.shape[1]
    begins = np.ones(len(flat), bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:])
    begins[::width] = True
    if np.count_nonzero(begins) > max(len(flat) / 2, 1000):
        raise Refusal(RAW)
    starts = np.flatnonzero(begins)
    lengths, cell = np.diff(starts, append=len(flat)), flat[starts] > 0
    labels, label = np.unique(flat[starts[cell]], return_inverse=True)
    if (labels % 1).any():
        raise Refusal(f"this is a raw image or a map of probabilities: its values are not whole numbers; {SEGMENT}")
    row, column = np.divmod(starts[cell], width)
    lengths = lengths[cell].astype(float)
    x, y, area = column + lengths / 2, row + 0.5, np.bincount(label, lengths)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(label, lengths * values) / area

    variance = mean(x**2 + lengths**2 / 12 + y**2) - mean(x) ** 2 - mean(y) ** 2
    _check_labels(plane, labels, variance > SCATTERED * area)
    return pd.DataFrame({"id": labels.astype(float), "x": mean(x), "y": mean(y)})


def _check_labels(plane: np.ndarray, labels: np.ndarray, scattered: np.ndarray) -> None:
    if 0 < len(labels) <= FEW_VALUES:
        patches = sum(ndimage.label(plane == value, np.ones((3, 3)))[1] for value in labels)
        if patches > 2 * len(labels):
            kind = "binary mask" if len(labels) == 1 else "map of classes"
            raise Refusal(f"this is a {kind}, whose cells share values; give each its own label, as a watershed does")
    elif scattered.sum() > len(labels) / 2:
        raise Refusal(RAW)
    elif scattered.sum() > max(2, len(labels) / 20):
        raise Refusal(
            f"{scattered.sum()} of its {len(labels)} values each cover places far apart, as in a raw image, or in "
            f"a mask with more cells than 8 bits can number; save labels with 16 bits or more, or {SEGMENT}"
        )


def _read_stack(name: str, stack: Stack, options: Data, one_frame: bool) -> Table:
    check_frames(stack.count)
    if one_frame and stack.count > 1:
        raise Refusal(
            f"it is one frame of a folder, yet has {stack.count} planes; project masks with depth onto one plane or, "
            "if each file is a film, give --name-pattern '{replicate}.tif'"
        )
    frames, shapes, cells = [], set(), 0
    for frame, plane in enumerate(stack.planes):
        check_limit(plane.size * stack.count, "pixels")
        frames.append(centres(plane).assign(frame=float(frame)))
        check_limit(cells := cells + len(frames[-1]), "rows")
        shapes.add(plane.shape)
    if len(shapes) > 1:
        raise Refusal("its planes differ in size; save the masks of one film alone")
    if not cells and not one_frame:
        raise Refusal("every pixel is background; save the labels again, or delete an empty channel")
    remarks = ["Read as label masks."]
    if stack.axis != "frames":
        remarks.append(f"The planes are saved as {stack.axis}, and were taken for frames.")
    if any(frame.empty for frame in frames):
        remarks.append("Left out masks without any cell, as gaps.")
    pixel = _pixel(stack, options)
    (height, width), (across, down) = shapes.pop(), pixel or (1, 1)
    rows = pd.concat(frames, ignore_index=True)
    rows = rows.assign(x=rows["x"] * across, y=rows["y"] * down)
    units = dict.fromkeys("xy", "um" if pixel else "px") | ({"t": stack.time_unit} if stack.time_unit else {})
    extent = (width * across, height * down)
    return Table(name, rows, units, tuple(remarks), {"id": "label"}, extent, interval=stack.interval)


def _pixel(stack: Stack, options: Data) -> tuple[float, float] | None:
    """The calibration that holds: the file's, unless the user asks for pixels."""
    if not stack.pixel or options.length_unit == "px":
        return None
    if options.pixel_size and not np.allclose(stack.pixel, options.pixel_size, rtol=0.01):
        raise Refusal(
            f"the file has pixels of {stack.pixel[0]:g} µm, yet --pixel-size is {options.pixel_size:g}; "
            "drop --pixel-size, or add --length-unit px to overrule the file"
        )
    return stack.pixel
