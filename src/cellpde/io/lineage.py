"""Lineages that are kept in a file beside the tracks."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.config import Data
from cellpde.io.choices import parse_columns
from cellpde.io.refusal import check_limit, naming, opening
from cellpde.io.table import TIMING, Table

GRAPH = "graph.json"  # btrack's and napari's: the parents of each track
CHALLENGE = ("man_track.txt", "res_track.txt")  # the Cell Tracking Challenge's: label, first frame, last frame, parent


def with_lineage(table: Table, folder: Path, options: Data) -> Table:
    """The table with a `parent` column, if its folder has a lineage that fits its tracks."""
    rows, chosen = table.rows, parse_columns(options.columns)
    path = next((folder / name for name in (GRAPH, *CHALLENGE) if (folder / name).is_file()), None)
    role = next((role for role in ("track", "id") if role in rows), None)
    time = next((role for role in TIMING if role in rows), None)
    if not (path and role and time) or "parent" in rows or "" in (chosen.get("track"), chosen.get("parent")):
        return table
    parents = _read(path)
    starts = rows[time].groupby(rows[role].to_numpy()).min()
    later = starts.reindex(parents.index).to_numpy() > starts.reindex(parents).to_numpy()
    if later.sum() < 0.9 * parents.index.isin(starts.index).sum() or (len(parents) and not later.any()):
        return replace(table, remarks=(*table.remarks, f"Left out {path.name}, which does not fit these tracks."))
    rows = rows.assign(parent=rows[role].map(parents)).rename(columns={role: "track"})
    return replace(table, rows=rows, remarks=(*table.remarks, f"The lineage is from {path.name}."))


def _read(path: Path) -> pd.Series:
    """The parent of each track that has just one."""
    with naming(path), opening("a lineage, which --columns parent= would leave out"):
        check_limit(path.stat().st_size, "bytes")
        if path.name == GRAPH:
            graph = {track: np.ravel(parents) for track, parents in json.loads(path.read_bytes()).items()}
            pairs = {float(track): float(parents[0]) for track, parents in graph.items() if len(parents) == 1}
        else:
            lines = np.array(path.read_text("utf-8-sig").split(), float).reshape(-1, 4)
            pairs = {track: parent for track, _, _, parent in lines if parent}
    return pd.Series({track: parent for track, parent in pairs.items() if track != parent}, dtype=float)
