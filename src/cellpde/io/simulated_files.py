"""Simulated wells on disk: a table like any user's, and beside it the true laws."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.io.well import Well
from cellpde.records import Array, Record, rounded

APART = 1e-3  # µm between cells that share a spot, as newborn sisters do; equal rows would be read as one cell


class Truth(Record):
    sha256: str  # of the table, so that other data saved under its name do not inherit these laws
    laws: dict[str, Array]  # for each well, its `truth`


def write_simulated(wells: Sequence[Well], path: Path) -> None:
    table = pd.concat(map(_rows, wells))
    path.parent.mkdir(parents=True, exist_ok=True)
    table.drop(columns=[] if any(well.condition for well in wells) else "condition").to_csv(path, index=False)
    laws = {well.name: rounded(well.truth, 5) for well in wells if well.truth is not None}
    Truth(sha256=_digest(path), laws=laws).write(truth_path(path))


def with_truth(wells: list[Well], path: Path) -> list[Well]:
    if not truth_path(path).is_file() or (truth := Truth.read(truth_path(path))).sha256 != _digest(path):
        return wells
    return [replace(well, truth=truth.laws.get(well.name)) for well in wells]


def with_fitting_truth(well: Well) -> Well:
    """Without the laws of populations that were merged, or that no well holds."""
    populations = len(well.populations) or 1
    return well if well.truth is None or len(well.truth) == 1 + 2 * populations**2 else replace(well, truth=None)


def truth_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.truth.json")


def _rows(well: Well) -> pd.DataFrame:
    if well.cells:
        (x, y), t = np.concatenate(well.cells).T, np.repeat(well.t, [len(xy) for xy in well.cells])
        x, y = (1e3 * x).round(1), (1e3 * y).round(1)
        own = {"population": np.take(well.populations, np.concatenate(well.kinds))} if well.kinds else {}
        earlier = pd.Series(x).groupby([t, x, y]).cumcount().to_numpy()
        x += APART * earlier * np.where(x < 500 * well.size[0], 1, -1)  # towards the middle, so none leaves the field
    elif well.populations:
        return pd.concat(_rows(part).assign(population=name) for name, part in zip(well.populations, well.parts))
    else:
        x, y, t = (axis.ravel() for axis in np.meshgrid(*(1e3 * c for c in well.centres), well.t, indexing="ij"))
        own = {"density (cells/mm2)": well.u.ravel().round(2)}
    columns = {"x (um)": x.round(6), "y (um)": y.round(6), "t (h)": (24 * t).round(6)}
    return pd.DataFrame({"condition": well.condition, "replicate": well.name} | columns | own | _track_columns(well))


def _track_columns(well: Well) -> dict[str, pd.Series]:
    """Empty where a cell has no track, or a track no parent."""
    if well.tracks is None:
        return {}
    track = pd.Series(np.concatenate(well.tracks), dtype="Int64")
    return {"track_id": track.mask(track < 0), "parent_id": track.map(well.parents or {}).astype("Int64")}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
