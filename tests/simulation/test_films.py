"""What is recorded of simulated cells, and the command that writes it."""

import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.cli import main
from cellpde.errors import CellpdeError
from cellpde.simulation.figures import DIFFUSIONS, GROWTHS
from cellpde.simulation.scenario import DIFFUSION, GROWTH, Scenario

SMALL = Scenario("constant", seeding="even", frames=4, hours=3, size=(0.8, 0.6))
WRITE = ["simulate", "--out", "cells.csv", "--wells", "1", "--frames", "3", "--hours", "8", "--size", "0.5", "0.4"]
ANY_WORLD = st.fixed_dictionaries(
    {"seed": st.integers(0, 99), "noise": st.sampled_from(["living", "missed"])},
    optional={
        "persistence_hours": st.floats(0.01, 5),
        "pushing": st.floats(0, 2e-5),
        "variety": st.floats(0, 2),
        "stages": st.integers(1, 20),
        "window": st.floats(0, 0.2),
        "round_well": st.floats(0.3, 1),
        "swirl": st.floats(-1, 1),
        "border": st.floats(0, 0.05),
        "tile_gap": st.floats(0, 0.3),
        "stray": st.floats(0, 1),
        "bad_frame": st.integers(1, 4),
        "jitter": st.floats(0, 0.005),
        "wrong_links": st.floats(0, 0.5),
        "track_gaps": st.floats(0, 0.5),
    },
)


def test_a_seed_keeps_its_cells():
    cells = Scenario("constant", "allee", "scratch", frames=4, hours=12, seed=1).simulate().cells[-1]
    assert (len(cells), cells.sum()) == (1123, pytest.approx(1398.1815854384395))


def test_the_simulator_imports_nothing_of_the_estimator():
    code = "import sys, cellpde.simulation.scenario; print(*(m for m in sys.modules if m.startswith('cellpde.')))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in loaded} == {"errors", "records", "io", "simulation"}


def test_every_law_can_be_chosen():
    assert (tuple(DIFFUSION), tuple(GROWTH)) == (DIFFUSIONS, GROWTHS)


@given(ANY_WORLD)
def test_any_world_gives_a_consistent_well(figures):
    well = replace(SMALL, tracks=True, **figures).simulate()
    assert np.isfinite(well.truth).all()
    assert well.count(well.u) == pytest.approx([len(xy) for xy in well.cells])
    for xy, tracks in zip(well.cells, well.tracks, strict=True):
        assert ((xy >= 0) & (xy <= well.size)).all() and len(xy) == len(tracks)
        assert len(set(tracks[tracks >= 0])) == (tracks >= 0).sum()
    assert all(mother < track for track, mother in well.parents.items())


def test_a_lattice_holds_one_cell_to_a_site():
    well = replace(SMALL, growth="dying", seeding="disc", lattice=0.023, turnover=3, round_well=0.6).simulate()
    assert all(len(np.unique(xy, axis=0)) == len(xy) for xy in well.cells)


def test_empty_edges_and_bad_frames_are_where_they_were_put():
    plain = SMALL.simulate()
    well = replace(SMALL, oversize=0.06, border=0.015, tile_gap=0.1).simulate()
    xy = np.vstack(well.cells)
    assert well.size == pytest.approx((0.848, 0.636))
    assert (np.abs(xy - [0.4, 0.3]) <= [0.385, 0.285]).all() and np.abs(xy[:, 0] - 0.4).min() >= 0.05
    assert (np.vstack(replace(SMALL, stray=0.1).simulate().cells)[:, 0] > 0.8).sum() == 1
    for share in (0.5, 2):
        bad = replace(SMALL, bad_frame=2, bad_count=share).simulate()
        assert bad.count(bad.u) / plain.count(plain.u) == pytest.approx([1, share, 1, 1], rel=0.2)


def test_a_trackers_faults_have_their_shares_and_move_no_cell():
    still = replace(SMALL, size=(2, 2), motility=0, proliferation=0, tracks=True)
    true = still.simulate()
    for fault in ("track_gaps", "track_breaks", "wrong_links"):
        well = replace(still, **{fault: 0.1}).simulate()
        spoilt = well.tracks[1] < 0 if fault == "track_gaps" else well.tracks[1] != well.tracks[0]
        assert spoilt.mean() == pytest.approx(0.1, abs=0.025)
        assert np.array_equal(well.cells[-1], true.cells[-1])


def test_a_track_never_returns_after_leaving_or_dividing():
    well = replace(SMALL, frames=12, hours=12, window=0.2, tracks=True).simulate()
    rows = pd.DataFrame({"track": np.concatenate(well.tracks), "frame": np.repeat(range(12), [*map(len, well.tracks)])})
    spans = rows.groupby("track")["frame"].agg(["min", "max", "count"])
    assert (spans["max"] - spans["min"] + 1 == spans["count"]).all()
    assert well.parents and all(spans["min"][k] == spans["max"][mother] + 1 for k, mother in well.parents.items())


def test_a_drug_scales_the_truth_of_pushing_cells_too():
    control, u = replace(SMALL, pushing=1e-5), np.array([300.0, 1500.0])
    assert np.divide(control.treated(0.5, 2).laws(u), control.laws(u)) == pytest.approx(np.outer([0.5, 2], [1, 1]))


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"lattice": 0.02, "persistence_hours": 1}, "only hop"),
        ({"drift": (0.1, 0)}, "needs window"),
        ({"tumbling": True}, "needs persistence_hours"),
        ({"noise": "snapshots", "tracks": True}, "living or missed"),
        ({"variety": float("nan")}, "from 0 to 2"),
        ({"bad_frame": 13}, "no bad_frame 13"),
    ],
)
def test_impossible_worlds_are_refused(figures, message):
    with pytest.raises(CellpdeError, match=message):
        Scenario(**figures)


def test_the_command_writes_tracks_and_parents():
    assert main([*WRITE, "--tracks", "--track-gaps", "0.1", "--window", "0.1", "--drift", "0.1", "0"]) == 0
    table = pd.read_csv("cells.csv")
    assert table["track_id"].isna().any() and table["parent_id"].notna().any()
    assert set(table["parent_id"].dropna()) < set(table["track_id"])


def test_a_truth_file_is_replaced_only_on_request(capsys):
    Path("cells.truth.json").write_text("mine")
    assert main(WRITE) == 2 and "--overwrite" in capsys.readouterr().err
    assert Path("cells.truth.json").read_text() == "mine" and not Path("cells.csv").exists()
    assert main([*WRITE, "--overwrite"]) == 0


def test_the_held_out_plan_shares_no_seed_with_tuning():
    worlds = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/worlds_plan.py"))
    plan = worlds["plan"]
    seeds = [one.seed for part in worlds["PARTS"] for world in worlds["WORLDS"] for one in plan(part, world, 12, True)]
    assert len(set(seeds)) == len(seeds)
    assert plan("tuning", "combined", 9)[:3] == plan("tuning", "combined", 3)
