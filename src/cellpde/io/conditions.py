"""Which condition the others are compared with."""

import re
from collections.abc import Sequence

from cellpde.errors import CellpdeError

CONTROL = re.compile(r"(?i)(?<![a-z])(control|ctrl|ctl|untreated|vehicle|dmso|wt|wild.?type|mock|none)(?![a-z])")


def choose_control(conditions: Sequence[str], named: str | None) -> str:
    if named is not None and named not in conditions:
        raise CellpdeError(f"control={named}: there is no such condition; the data have {sorted(set(conditions))}")
    return next(filter(CONTROL.search, conditions), conditions[0]) if named is None else named
