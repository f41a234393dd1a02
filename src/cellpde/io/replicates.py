"""A table's rows, split by replicate."""

from collections.abc import Iterator

import pandas as pd

from cellpde.io.conditions import dosed
from cellpde.io.place import Place
from cellpde.io.refusal import check_limit
from cellpde.io.table import LABELS, TREATMENT, Table


def replicates(table: Table) -> Iterator[tuple[str, str, str, Place, pd.DataFrame]]:
    """The name, condition, dose, place and rows of each. A name takes in only the labels that tell them apart."""
    roles = [role for role in LABELS if role in table.rows]
    if not roles:
        yield table.name, "", "", Place(), table.rows
        return
    groups = table.rows.groupby(roles, observed=True, sort=False)
    check_limit(groups.ngroups, "replicates", "name the right column with --columns replicate=HEADER")
    labels = groups.size().index.to_frame(index=False)
    needed: list[str] = []
    for role in sorted(roles, key=lambda role: role in TREATMENT):
        if not needed or len(labels.drop_duplicates([*needed, role])) > len(labels.drop_duplicates(needed)):
            needed.append(role)
    for key, rows in groups:
        label = dict(zip(roles, key))
        condition, dose = (label.get(role, "") for role in TREATMENT)
        treatment = dosed(condition, dose) if "dose" in needed else condition * ("condition" in needed)
        parts = [treatment, *(label[role] for role in ("plate", "replicate", "well", "site", "film") if role in needed)]
        name = "" if set(roles) <= set(TREATMENT) and len(labels) == 1 else "/".join(filter(None, parts))
        yield name or table.name, condition, dose, Place.of(label), rows
