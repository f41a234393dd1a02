"""Units as files spell them, and their sizes."""

import re
import unicodedata

from cellpde.config import Data
from cellpde.io.refusal import Refusal

PER_MM = {"nm": 1e6, "um": 1e3, "mm": 1.0, "cm": 0.1, "inch": 1 / 25.4}
PER_DAY = {"ms": 86_400_000, "s": 86_400, "min": 1440, "h": 24, "day": 1}
LENGTHS, TIMES = (*PER_MM, "px"), (*PER_DAY, "frame")
SPELLINGS = {
    "nm": "nm|nanomet(er|re)s?",
    "um": "[uμ]m|microns?|micromet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "inch": "inch(es)?",
    "px": "px|pix|pixels?",
    "ms": "ms|msec|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "day": "d|days?",
    "frame": "frames?",
}
_UNIT = re.compile("|".join(f"(?P<{unit}>{spelling})" for unit, spelling in SPELLINGS.items()))


def words(text: str) -> list[str]:
    """Lower-case words, without punctuation."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def unit_named(text: str) -> str | None:
    """The unit in "(micron)" or "Hours"; for a density such as "cells/mm²", its length unit."""
    match = _UNIT.fullmatch(re.sub(r"^(?:cells? |1 )?(?:per )?(\w+?) ?2$", r"\1", " ".join(words(text))))
    return match.lastgroup if match else None


def split_header(header: str) -> tuple[str, str | None]:
    """A header's name, reduced to letters and digits, and its unit: "Position X [µm]" gives ("positionx", "um")."""
    parts = words(re.sub(r"(?i)\bh+:mm?(:ss?)?\b", "", header))
    for cut in range(max(1, len(parts) - 4), len(parts)):
        if unit := unit_named(" ".join(parts[cut:])):
            return "".join(parts[: cut - (cut > 1 and parts[cut - 1] == "in")]), unit
    return "".join(words(re.sub(r"(?<=\w)\s*[(\[].*", "", header))), None


def per_mm(units: dict[str, str], options: Data) -> float:
    """How many of the file's lengths make a millimetre."""
    stated = {units[axis] for axis in "xy" if axis in units}
    if len(stated) > 1:
        raise Refusal(f"x is in {units['x']} but y in {units['y']}; choose a matching pair with --columns x=…,y=…")
    unit = agreed(next(iter(stated), None), options.length_unit, "--length-unit")
    if unit == "px" or (unit is None and options.pixel_size):
        if not options.pixel_size:
            raise Refusal("positions are in pixels; give the size of a pixel in µm with --pixel-size")
        return PER_MM["um"] / options.pixel_size
    if unit not in PER_MM:
        raise Refusal("the unit of length is not stated; give --length-unit um or mm, or --pixel-size for pixels")
    if options.pixel_size and not stated:
        raise Refusal(f"--pixel-size is for pixels, yet --length-unit is {unit}; drop it, or give --length-unit px")
    return PER_MM[unit]


def per_day(stated: str | None, given: str | None) -> float:
    """How many of the file's times make a day."""
    unit = agreed(stated, given, "--time-unit")
    if unit not in PER_DAY:
        raise Refusal("the unit of time is not stated; give --time-unit s, min, h or day")
    return PER_DAY[unit]


def agreed(stated: str | None, given: str | None, option: str) -> str | None:
    if stated and given and stated != given:
        remedy = {"px": " and give --pixel-size"}.get(stated, ", or correct the unit in the file")
        raise Refusal(f"the file is in {stated}, yet {option} is {given}; drop {option}{remedy}")
    return stated or given
