"""Users' names, fit for a figure or a file."""

import re
import textwrap
from collections.abc import Sequence

LINES = 3  # of a label at most


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]


def labels(names: Sequence[str], width: int = 36) -> list[str]:
    """Each name whole, on lines of this width. A longer one loses its middle, and is numbered if two then agree."""

    def label(name: str) -> str:
        lines = textwrap.wrap("".join(sign if sign.isprintable() else "?" for sign in name), width)
        return "\n".join(lines if len(lines) <= LINES else [f"{lines[0]}…", *lines[1 - LINES :]])

    short = [label(name) for name in names]
    return [f"{text} [{k}]" if short.count(text) > 1 else text for k, text in enumerate(short, 1)]
