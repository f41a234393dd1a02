"""Where a field of view lies in the experiment: sites nest in wells, and wells in plates or repeats."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

UNNAMED = "unnamed"  # the well of sites that name none


class Place(NamedTuple):
    repeat: str = ""  # a plate, or an independent repeat
    well: str = ""  # empty where the field is a well of its own

    @classmethod
    def of(cls, labels: Mapping[str, str]) -> Self:
        """A replicate is a well, unless wells are named too. Sites without a well are taken to share one."""
        plate, replicate, well, site = (str(labels.get(role, "")) for role in ("plate", "replicate", "well", "site"))
        if well:
            return cls("/".join(filter(None, (plate, replicate))), well)
        return cls(plate, replicate or (UNNAMED if site else ""))


def position(name: str) -> tuple[int, int] | None:
    """The row and column, from 0, of a well named like B7 or B07 on a plate of up to 384."""
    match = re.fullmatch(r"([A-Pa-p])0?([1-9]|1[0-9]|2[0-4])", name)
    return (ord(match[1].upper()) - ord("A"), int(match[2]) - 1) if match else None


def well_name(name: str) -> str:
    """One spelling of a position; other names stay as they are."""
    return f"{chr(ord('A') + spot[0])}{spot[1] + 1}" if (spot := position(name)) else name
