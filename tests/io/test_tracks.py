"""Tracks and lineages, as each tracker writes them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.store import load_well, save_well
from cellpde.io.well import Well

# Cell 1 divides into 3 and 4 after frame 1, and cell 2 is missed in frame 2
FAMILY = pd.DataFrame(
    [
        (0, 1, 0, 100, 100, -1),
        (0, 2, 0, 400, 300, -1),
        (1, 1, 0, 102, 101, 0),
        (1, 2, 0, 403, 300, 1),
        (2, 3, 1, 95, 102, 2),
        (2, 4, 1, 110, 99, 2),
        (3, 4, 1, 114, 98, 5),
        (3, 3, 1, 92, 104, 4),
        (3, 2, 0, 401, 305, 3),
    ],
    columns=["frame", "cell", "mother", "x", "y", "before"],
)
PATHS = {(100, 102): None, (400, 403, 401): None, (95, 92): (100, 102), (110, 114): (100, 102)}
PLACES = FAMILY[["frame", "x", "y"]]


def family(well):
    """Each track as its values of x, and its parent's."""
    x, tracks = (np.concatenate(well.cells)[:, 0] + well.origin[0]) * 1e3, np.concatenate(well.tracks)
    paths = {track: tuple(x[tracks == track].round().astype(int).tolist()) for track in set(tracks.tolist()) - {-1}}
    return {path: paths.get((well.parents or {}).get(track)) for track, path in paths.items()}


@pytest.mark.parametrize(
    "names",
    [
        {"cell": "track_id"},
        {"cell": "particle"},
        {"cell": "ID"},
        {"cell": "Track n°", "frame": "Slice n°"},
        {"cell": "Trajectory"},
        {"cell": "TrackID", "frame": "Time", "x": "Position X", "y": "Position Y", "before": "Collection"},
    ],
)
def test_track_numbers(load, names):
    (well,) = load(FAMILY.drop(columns="mother").rename(columns=names))
    assert family(well) == dict.fromkeys(PATHS)
    assert (well.tracks[0].tolist(), well.parents) == ([1, 2], None)


@pytest.mark.parametrize(
    "rows",
    [
        PLACES.assign(track_id=FAMILY.cell, parent_id=FAMILY.mother),
        PLACES.assign(track_id=FAMILY.cell - 1, parent=FAMILY.mother - 1),
        PLACES.assign(ID=FAMILY.cell, parent=FAMILY.mother.where(FAMILY.mother > 0, FAMILY.cell)),
        PLACES.assign(track="c" + FAMILY.cell.astype(str), parent=FAMILY.mother.map({1: "c1"})),
        PLACES.rename(columns={"frame": "frame_i"}).assign(
            Cell_ID=FAMILY.cell, relative_ID=FAMILY.cell.map({1: 3, 2: -1, 3: 1, 4: 1})
        ),
        PLACES.set_axis(["POSITION_T", "POSITION_X", "POSITION_Y"], axis=1).assign(
            ID=range(9), TRACK_ID=FAMILY.cell.replace({3: 1, 4: 1}), RADIUS=5
        ),
        PLACES.set_axis(["ImageNumber", "Location_Center_X", "Location_Center_Y"], axis=1).assign(
            ImageNumber=FAMILY.frame + 1,
            ObjectNumber=[1, 2, 1, 2, 1, 2, 1, 2, 3],
            TrackObjects_Label_50=FAMILY.cell.replace({3: 1, 4: 1}),
            TrackObjects_ParentImageNumber_50=[0, 0, 1, 1, 2, 2, 3, 3, 2],
            TrackObjects_ParentObjectNumber_50=[0, 0, 1, 2, 1, 1, 2, 1, 2],
        ),
    ],
    ids=["parent_id", "from zero", "btrack", "names", "Cell-ACDC", "TrackMate", "CellProfiler"],
)
def test_lineages_in_a_table(load, rows):
    (well,) = load(rows)
    assert (family(well), well.radial) == (PATHS, False)
    assert load(rows[::-1])[0].digest() == well.digest()
    assert load(rows, columns="parent=")[0].parents is None
    assert load(rows, columns="track=")[0].digest() == replace(well, tracks=None, parents=None).digest()


def test_a_graph_beside_the_tracks(load):
    rows = PLACES.assign(ID=FAMILY.cell.astype(float))
    Path("graph.json").write_text(json.dumps({"3": [1], "4": [1]}))
    assert family(load(rows)[0]) == PATHS
    Path("graph.json").write_text(json.dumps({"1": [4]}))
    (well,) = load(rows)
    assert (well.parents, well.remarks[1]) == (None, "Left out graph.json, which does not fit these tracks.")
    Path("graph.json").write_text("[1")
    with pytest.raises(CellpdeError, match=r"graph.json: .*parent="):
        load(rows)
    assert load(rows, columns="parent=")[0].tracks


def session(edges, shown=(0,)):
    spots = "".join(
        f'<Spot ID="{row.Index}" POSITION_X="{row.x}" POSITION_Y="{row.y}" FRAME="{row.frame}"/>'
        for row in FAMILY.itertuples()
    )
    links = "".join(f'<Edge SPOT_SOURCE_ID="{source}" SPOT_TARGET_ID="{target}"/>' for source, target in edges)
    kept = "".join(f'<TrackID TRACK_ID="{track}"/>' for track in shown)
    Path("film.xml").write_text(
        f'<TrackMate>{spots}<Track TRACK_ID="0">{links}</Track><FilteredTracks>{kept}</FilteredTracks></TrackMate>'
    )
    return "film.xml"


def test_trackmate_edges_splits_merges_and_filters(load):
    edges = [(before, row) for row, before in enumerate(FAMILY.before) if before >= 0]
    assert family(load(session(edges))[0]) == PATHS
    assert family(load(session([edge[::-1] for edge in edges]))[0]) == PATHS
    assert family(load(session([(0, 2), (1, 3), (2, 4), (3, 4), (4, 7)]))[0]).keys() == {
        (100, 102),
        (400, 403),
        (95, 92),
    }
    assert load(session(edges, shown=()))[0].tracks is None


def test_trackmate_tracks_exported_alone(load):
    particles = (
        "".join(f'<detection t="{row.frame}" x="{row.x}" y="{row.y}"/>' for row in rows.itertuples())
        for _, rows in FAMILY.groupby("cell")
    )
    Path("film.xml").write_text(f"<Tracks>{''.join(f'<particle>{spots}</particle>' for spots in particles)}</Tracks>")
    assert family(load("film.xml")[0]) == dict.fromkeys(PATHS)


def test_cells_without_a_track(load):
    (well,) = load(PLACES.assign(track_id=FAMILY.cell.map({1: "7", 2: "None", 3: "", 4: "-1"})))
    assert [tracks.tolist() for tracks in well.tracks] == [[7, -1], [7, -1], [-1, -1], [-1, -1, -1]]


@pytest.mark.parametrize("header", ["label", "id", "ObjectID"])
def test_numbers_that_restart_are_no_tracks(film, load, header):
    rows = film(counts=range(100, 110)).drop(columns="cell")
    assert load(rows.assign(**{header: rows.groupby("frame").y.rank("first")}))[0].tracks is None


@given(st.integers(0, 99))
def test_tracks_follow_their_cells_in_any_order_of_rows(film, seed):
    rows = film(seed).rename(columns={"cell": "track"}).sample(frac=1, random_state=seed)
    (well,) = read_wells(rows, Data(pixel_size=1, frame_interval=1, time_unit="h", field="600x600"))
    stated = rows.set_index(["frame", "track"])
    for frame, (xy, tracks) in enumerate(zip(well.cells, well.tracks)):
        assert xy * 1e3 == pytest.approx(stated.loc[frame].loc[tracks].to_numpy())


def test_the_store_the_digest_and_first_carry_the_new_roles(load):
    (well,) = load(PLACES.assign(track=FAMILY.cell, parent=FAMILY.mother, dose=2))
    kinds = [well, replace(well, parents=None), replace(well, parents=None, tracks=None), replace(well, radial=True)]
    assert len({kind.digest() for kind in kinds}) == 4
    for kind in kinds:
        save_well(kind, Path("well.npz"))
        again = load_well(Path("well.npz"))
        assert (again.digest(), again.parents, again.radial, again.dose) == (
            kind.digest(),
            kind.parents,
            kind.radial,
            "2",
        )
    assert (family(well.first(2)), well.first(2).parents) == ({(100, 102): None, (400, 403): None}, {})
    assert well.first(3).parents == {3: 1, 4: 1}


def test_the_digest_of_a_plain_well_is_the_one_that_stored_studies_hold():
    cells = (np.array([[0.25, 0.5]]),) * 3
    assert Well.from_cells("A1", "", np.arange(3.0), cells, (1.0, 1.0), (2, 2)).digest()[:16] == "f8f7827ed32740e1"
