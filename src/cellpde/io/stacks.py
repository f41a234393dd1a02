"""Image files as stacks of planes, which are read one at a time, and the calibration that they state."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from cellpde.io.refusal import Refusal, check_limit
from cellpde.io.units import PER_DAY, PER_MM, unit_named

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPageSeries

COLOUR = "this is a colour picture, and no label mask; save the labels themselves, as a 16-bit TIFF"
AXES = {"T": "frames", "Z": "slices", "C": "channels", "S": "channels"}


@dataclass(frozen=True)
class Stack:
    planes: Iterator[np.ndarray]
    count: int
    axis: str = "frames"  # what the file takes its planes for
    pixel: tuple[float, float] | None = None  # its width and height in µm
    interval: float | None = None  # in the unit below
    time_unit: str | None = None


def png_stacks(path: Path) -> Iterator[Stack]:
    with Image.open(path) as image:
        if len(image.getbands()) > 1:
            raise Refusal(COLOUR)
        yield Stack(iter([np.asarray(image)]), 1)


def tiff_stacks(path: Path) -> Iterator[Stack]:
    """One stack for each film in the file."""
    from tifffile import TiffFile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what is damaged is refused here, in one line
    with TiffFile(path) as file:
        file.filehandle.seek(file.pages.next_page_offset or 0)
        if any(file.filehandle.read(file.tiff.offsetsize)):  # the last page that can be read points to another
            raise Refusal("this file is cut short or damaged; copy or save it again")
        films = [[series] for series in file.series]
        if all(series.axes == "YX" for series in file.series):  # written a page at a time
            films = [list(file.series)]
        for index, film in enumerate(films):
            axes = dict(zip(film[0].axes, film[0].shape))
            if not film[0].axes.endswith("YX"):
                raise Refusal(COLOUR)
            check_limit(axes.pop("Y") * axes.pop("X"), "pixels a frame", "crop or bin the masks")
            if len(axes) > 1:
                held = " and ".join(f"{size} {AXES.get(axis, 'planes')}" for axis, size in axes.items())
                raise Refusal(f"this stack has {held}; save the labels alone, as one plane a frame")
            count = len(film) * math.prod(axes.values())
            if count < (stated := (file.imagej_metadata or {}).get("images", 0)):
                raise Refusal(f"only {count} of its {stated} planes can be read; copy or save it again")
            planes = (plane for series in film for plane in _planes(file, series))
            yield Stack(planes, count, AXES.get(next(iter(axes), "T"), "frames"), *_calibration(file, index))


def _planes(file: TiffFile, series: TiffPageSeries) -> Iterator[np.ndarray]:
    shape, kind = series.shape[-2:], series.dtype.newbyteorder(file.byteorder)  # type: ignore[arg-type]
    if (start := series.dataoffset) is not None:  # ImageJ's large files have one page, and the other planes follow it
        for offset in range(start, start + series.nbytes, math.prod(shape) * kind.itemsize):
            file.filehandle.seek(offset)
            yield file.filehandle.read_array(kind, math.prod(shape)).reshape(shape)
        return
    for page in series:
        if page is None:
            raise Refusal("some of its planes are missing; copy or save it again")
        yield from page.asarray().reshape(-1, *shape)


def _calibration(file: TiffFile, index: int) -> tuple[tuple[float, float] | None, float | None, str | None]:
    """The pixel's size in µm, the interval and its unit. A resolution in inches or cm is for print, and not this."""
    from tifffile import xml2dict

    if file.ome_metadata and "<!ENTITY" not in file.ome_metadata:
        images = xml2dict(file.ome_metadata)["OME"]["Image"]
        about: dict[str, Any] = (images[index] if isinstance(images, list) else images)["Pixels"]
        sides = [(about.get(f"PhysicalSize{axis}"), about.get(f"PhysicalSize{axis}Unit", "um")) for axis in "XY"]
        interval, time_unit = about.get("TimeIncrement"), about.get("TimeIncrementUnit", "s")
    elif about := file.imagej_metadata or {}:
        unit = str(about.get("unit", "")).replace("\\u00B5", "u").replace("\\u00b5", "u")
        sides = [(per_unit and 1 / per_unit, unit) for per_unit in file.pages.first.resolution]
        interval, time_unit = about.get("finterval"), about.get("tunit", "s")
    else:
        return None, None, None
    width, height = (
        float(side or 0) * PER_MM["um"] / PER_MM[name] if (name := unit_named(unit)) in ("nm", "um", "mm") else 0
        for side, unit in sides
    )
    pixel = (width, height or width) if 0 < width < math.inf else None
    timed = 0 < float(interval or 0) < math.inf and unit_named(time_unit) in PER_DAY
    return (pixel, float(interval or 0), unit_named(time_unit)) if timed else (pixel, None, None)
