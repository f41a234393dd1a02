"""A table's rows, split by replicate."""

from collections.abc import Iterator

import pandas as pd

from cellpde.io.refusal import check_limit
from cellpde.io.table import LABELS, Table


def replicates(table: Table) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The name, condition and rows of each. A name takes in further labels only where they tell replicates apart."""
    roles = [role for role in LABELS if role in table.rows]
    if not roles:
        yield table.name, "", table.rows
        return
    groups = table.rows.groupby(roles, observed=True, sort=False)
    check_limit(groups.ngroups, "replicates", "name the right column with --columns replicate=HEADER")
    labels = groups.size().index.to_frame(index=False)
    needed: list[str] = []
    for role in sorted(roles, key=lambda role: role == "condition"):
        if not needed or len(labels.drop_duplicates([*needed, role])) > len(labels.drop_duplicates(needed)):
            needed.append(role)
    for key, rows in groups:
        label = dict(zip(roles, key))
        parts = [label[role] for role in ("condition", "plate", "replicate", "well", "site") if role in needed]
        name = table.name if roles == ["condition"] and len(labels) == 1 else "/".join(parts)
        yield name, label.get("condition", ""), rows
