"""The --columns option: what it says, and how a message suggests adding to it."""

import re
from collections.abc import Container

from cellpde.io.refusal import Refusal
from cellpde.io.table import LABELS

ROLES = ("x", "y", "z", "radius", "t", "frame", "date", "density", *LABELS, "population", "track", "parent")
SWITCHES = ("unit", "visible", "excluded", "dead")  # roles that are seldom named but to turn them off


def parse_columns(text: str | None) -> dict[str, str]:
    """Headers by role; empty for a role that is turned off. Under "ignore" are all its headers, between commas."""
    chosen: dict[str, str] = {}
    for pair in filter(str.strip, (text or "").split(",")):
        role, equals, header = (part.strip() for part in pair.partition("="))
        role = {"time": "t", "channel": "population"}.get(role.lower(), role.lower())
        if role == "ignore" and header:
            chosen[role] = f"{chosen[role]},{header}" if role in chosen else header
        elif not equals or role not in ROLES + SWITCHES or role in chosen:
            raise Refusal(
                f"cannot read {pair!r} in --columns; write ignore=HEADER, "
                f"or ROLE=HEADER once a role, from {', '.join(ROLES)}"
            )
        else:
            chosen[role] = header
    return chosen


def option(role: str, header: str) -> str:
    """The option that gives a column this role, as it is typed in a shell."""
    pair = f"{role}={re.sub(r'[,$`]', ' ', header).replace(chr(34), ' ')}"
    return f"--columns {pair}" if re.fullmatch(r"[\w=.-]+", pair) else f'--columns "{pair}"'


def splitting(header: str, taken: Container[str]) -> str:
    """The option that makes each value of a column a well, without taking a role from another column."""
    return option(next((role for role in ("replicate", "site", "plate", "well") if role not in taken), "film"), header)
