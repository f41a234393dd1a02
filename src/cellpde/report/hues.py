"""A colour for each population: that of its name if it has one, with magenta for red, as the colour-blind need."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Hue(NamedTuple):
    ink: str  # on white
    light: str  # on black, where two of them add up
    marker: str


HUES = {  # by the names that call for them; FUCCI's G1 is red, and the rest of its cycle green
    r"green|gfp|fitc|neon|clover|venus|^s\W?g2": Hue("#2e8b00", "#00ff00", "o"),
    r"(?<![a-z])red|dsred|nucred|rfp|cherry|tomato|scarlet|kate|magenta|^(g0\W?)?g1$": Hue("#b800b8", "#ff00ff", "s"),
    r"blue|cyan|[bc]fp|dapi|hoechst": Hue("#45b0e8", "#00d0ff", "^"),
    r"orange|yellow|yfp": Hue("#f0b000", "#ffc000", "v"),
}
UNMARKED = r"(neg|negative|[-−])$|^no[n\s_-]"  # cells without the marker that they are named for


def hues(names: Sequence[str]) -> list[Hue]:
    chosen: dict[str, Hue] = {}
    for pattern, hue in HUES.items():
        fitting = (name for name in names if re.search(pattern, name, re.I) and not re.search(UNMARKED, name, re.I))
        if name := next((name for name in fitting if name not in chosen), ""):
            chosen[name] = hue
    spare = (hue for hue in HUES.values() if hue not in chosen.values())
    return [chosen.get(name) or next(spare) for name in names]
