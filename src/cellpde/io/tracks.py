"""Track numbers and a lineage, from the numbers or the links that a tracker wrote.

A track here is one cell: where a tracker lets daughters keep their mother's number, each gets a number of its own.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from cellpde.io.table import IDENTITIES, LINKS, NUMBERS
from cellpde.io.well import NO_TRACK

NONE = -1  # in place of a row, where there is none before
FEW_CLASSES = 5  # as many values, each on many cells of a frame, class cells and do not number them
FAR = 0.25  # of the cells' spread: a step that most pairs of strangers exceed, and hardly any cell takes
FAR_STEPS = 0.05  # the share of them that wrong links may explain
FAR_STEPS_IF_COUNTED = 0.002  # the same, where each frame's numbers run without a gap, as a segmenter's do
LONGEST_GAP = 3  # frames after which a lost cell is not expected back


def numbered(rows: pd.DataFrame, frame: np.ndarray, merged: list[pd.Series]) -> pd.DataFrame:
    """The rows with each identity as a number or NaN, made distinct between parts that are merged on purpose."""
    role = "track" if "track" in rows else "id"
    found = {name: rows[name] for name in (*IDENTITIES, *LINKS) if name in rows}
    for names in ([role, "parent"], ["object"], ["id"]):
        names = [name for name in names if name in found]
        if names and not pd.api.types.is_numeric_dtype(found[names[0]]):
            codes = pd.factorize(pd.concat([found[name] for name in names]).astype(str), sort=True)[0] + 1
            parts = np.split(codes, len(names))
            found |= {name: pd.Series(part, rows.index).where(found[name].notna()) for name, part in zip(names, parts)}
    found = {name: pd.to_numeric(column, "coerce").where(lambda n: n >= 0) for name, column in found.items()}
    found = {name: column for name, column in found.items() if name in ("parent", *LINKS) or _numbers(column, frame)}
    found = {name: column for name, column in found.items() if column.notna().any()}
    identities = [name for name in NUMBERS if name in found]
    if merged and any(_shared(found[name].to_numpy(), frame).any() for name in identities):
        part = pd.MultiIndex.from_arrays([pd.factorize(column)[0] for column in merged]).factorize()[0]
        stride = 1 + np.nanmax([column.max() for column in found.values()])
        if not all(_shared(found[name].to_numpy() + part * stride, frame).mean() > 0.1 for name in identities):
            found = {name: column + part * stride for name, column in found.items()}
    return rows.drop(columns=[*IDENTITIES, *LINKS], errors="ignore").assign(**found)


def follow(rows: pd.DataFrame, frame: np.ndarray, header: str) -> tuple[np.ndarray | None, dict[int, int], list[str]]:
    """Each row's track, each track's parent, and remarks. The rows are `numbered`, and sorted by frame."""
    if "previous" in rows and rows["spot"].is_unique:
        return *_branches(pd.Index(rows["spot"]).get_indexer(rows["previous"]), frame), []
    if "track" not in rows and "id" not in rows:
        return None, {}, []
    numbers, xy = rows["track" if "track" in rows else "id"].to_numpy(float), rows[["x", "y"]].to_numpy()
    previous = _previous(numbers, frame)
    if (previous == NONE).all():
        return None, {}, []
    if "track" not in rows and "parent" not in rows and not _last(rows, previous, xy, frame):
        return None, {}, [f"The {header!r} numbers do not stay with their cells, so they were not read as tracks."]
    if (shared := _shared(numbers, frame)).any():
        for lineage in pd.Series(numbers).groupby(np.where(np.isin(numbers, numbers[shared]), numbers, np.nan)):
            _link_by_distance(lineage[1].index.to_numpy(), xy, frame, previous)
        return *_branches(previous, frame), ["Cells that share a track's number were told apart by their distances."]
    tracks = pd.factorize(numbers, sort=True)[0] if np.nanmax(numbers % 1) or np.nanmax(numbers) > 2**53 else numbers
    stated = "parent" in rows and tracks is numbers
    parents = _stated_parents(numbers, rows["parent"].to_numpy(), frame) if stated else {}
    return np.nan_to_num(tracks, nan=NO_TRACK).astype(np.int64), parents, []


def _numbers(column: pd.Series, frame: np.ndarray) -> bool:
    """Whether a column numbers cells, and is not empty or a class of them."""
    if (values := column.nunique()) > FEW_CLASSES:
        return True
    return values > 0 and column.groupby([column.to_numpy(), frame]).size().mean() <= 2


def _shared(numbers: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return pd.DataFrame({"number": numbers, "frame": frame}).duplicated().to_numpy() & ~np.isnan(numbers)


def _previous(numbers: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """For each row, the last one with its number in an earlier frame."""
    order = np.argsort(numbers, kind="stable")
    follows = (np.diff(numbers[order]) == 0) & (np.diff(frame[order]) > 0)
    previous = np.full(len(numbers), NONE)
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


def _last(rows: pd.DataFrame, previous: np.ndarray, xy: np.ndarray, frame: np.ndarray) -> bool:
    """Whether a number stays with its cell, and is not given out anew in each frame."""
    linked = previous != NONE
    spread = np.ptp(np.quantile(xy, [0.05, 0.95], axis=0), axis=0)
    far = (np.abs(xy[linked] - xy[previous[linked]]) > FAR * spread.max()).any(1).mean()
    frames = rows["id"].groupby(frame)
    if "population" in rows:  # each may have been numbered on its own, and moved past the others
        first = rows["id"].groupby(kinds := rows["population"].cat.codes.to_numpy()).transform("min")
        frames = (rows["id"] - first + 1).groupby([frame, kinds])
    counted = (frames.max() <= frames.count()).all()
    return bool(far <= (FAR_STEPS_IF_COUNTED if counted else FAR_STEPS))


def _link_by_distance(lineage: np.ndarray, xy: np.ndarray, frame: np.ndarray, previous: np.ndarray) -> None:
    """Set `previous` for the rows of one lineage: the closest pairing of frames, then the nearest cell for the rest."""
    from scipy.optimize import linear_sum_assignment

    ends, *later = np.split(lineage, np.flatnonzero(np.diff(frame[lineage])) + 1)
    previous[ends] = NONE
    for cells in later:
        distances = cdist(xy[cells], xy[ends], "sqeuclidean")
        previous[cells] = ends[distances.argmin(1)]
        paired, partners = linear_sum_assignment(distances)
        previous[cells[paired]] = ends[partners]
        lost = ends[~np.isin(ends, previous[cells]) & (frame[cells[0]] - frame[ends] < LONGEST_GAP)]
        ends = np.concatenate([lost, cells])


def _branches(previous: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray | None, dict[int, int]]:
    """Tracks that run from one division to the next, and their parents, from the row that each row follows."""
    previous = np.where(frame[previous] < frame, previous, NONE)
    if not (linked := previous != NONE).any():
        return None, {}
    followers = np.bincount(previous[linked], minlength=len(previous))
    born = linked & (followers[previous] > 1)
    first = np.where(linked & ~born, previous, np.arange(len(previous)))
    while (first != (earlier := first[first])).any():  # each pass looks twice as far back
        first = earlier
    tracked = linked | (followers > 0)
    tracks = np.full(len(previous), NO_TRACK)
    tracks[tracked] = np.unique(first[tracked], return_inverse=True)[1]
    return tracks, dict(zip(tracks[born].tolist(), tracks[previous[born]].tolist()))


def _stated_parents(numbers: np.ndarray, parents: np.ndarray, frame: np.ndarray) -> dict[int, int]:
    """Of the parents stated where tracks start, those that are earlier tracks. Tools write 0, -1 or itself for none."""
    starts = pd.DataFrame({"parent": parents, "frame": frame}).groupby(numbers).first()
    founders = starts[(starts["frame"] == 0) & (starts.index != 0)]
    real = starts["parent"].map(starts["frame"]) < starts["frame"]
    real &= (starts["parent"] != 0) | (founders["parent"] != 0).all()
    return {int(track): int(parent) for track, parent in starts["parent"][real].items()}
