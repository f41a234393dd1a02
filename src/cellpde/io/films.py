"""Tell apart the films of one table by the columns that tools write for an image, a position or a series."""

import re
from dataclasses import replace

import pandas as pd

from cellpde.io.formats import FILM_HEADERS
from cellpde.io.labels import as_names, renamed
from cellpde.io.layout import bare_name
from cellpde.io.table import IGNORED, TIMING, UNUSED, Table, divides, headed

_FIJI_LABEL = re.compile(r":.*|(?<=\.)(tiff?|nd2|czi|lif|lsm|avi|png|jpe?g)$", re.IGNORECASE)  # film.tif:slice


def with_films(table: Table, waived: bool) -> Table:
    """The table with a `film` label, if such a column divides the replicates that its other labels give."""
    rows, remarks = table.rows, table.remarks
    known = {header: bare_name(header) for header in headed(rows, UNUSED)}
    for name, header in [(name, header) for name in FILM_HEADERS for header in known if known[header] == name]:
        films = _films(rows, as_names(rows[UNUSED + header]), name == "label")
        if films is None or (name in ("position", "pos") and not films.categories.str.contains(r"\d").all()):
            continue  # a position such as "edge" classes cells
        if not divides(rows, films):
            continue
        if waived:
            rows = rows.rename(columns={UNUSED + header: IGNORED + header})
            continue
        if "film" in rows:
            codes, pairs = pd.MultiIndex.from_arrays([rows["film"], films]).factorize()
            films = renamed(codes, ["/".join(pair) for pair in pairs])
        rows = rows.assign(film=films)
        remarks += (f"Films were told apart by the column {header!r}.",)
    return replace(table, rows=rows, remarks=remarks)


def name_parts(names: pd.Index) -> pd.DataFrame:
    """A row for each name, cut into its runs of digits and what lies between them."""
    return pd.DataFrame([re.split(r"(\d+)", name) for name in names]).fillna("")


def _films(rows: pd.DataFrame, names: pd.Categorical, label: bool) -> pd.Categorical | None:
    """The film of each row, or None if these names are of something else."""
    if label:
        if not all(map(_FIJI_LABEL.search, names.categories)):
            return None
        names = renamed(names.codes, [name.partition(":")[0] for name in names.categories])
    time = rows[next(role for role in TIMING if role in rows)].to_numpy()
    blocks = pd.DataFrame({"name": names.codes, "time": time}).value_counts().reset_index()
    if blocks["name"].value_counts().median() < 2:  # an image a frame: leave out the part of its name that counts them
        parts = name_parts(names.categories)
        steady = parts.iloc[blocks["name"]].groupby(blocks["time"].to_numpy()).nunique().max() == 1
        lasting = parts.loc[:, ~steady | (parts.nunique() == 1)].sum(axis="columns")
        names = renamed(names.codes, list(map(str, lasting)))
        blocks = pd.DataFrame({"name": names.codes, "time": time}).value_counts().reset_index()
    filled = blocks["count"].median() >= 2 and blocks["name"].value_counts().median() >= 2
    return names if filled and "" not in names.categories else None
