"""What is left out on reading, and what is left alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cellpde.config import Data, Settings
from cellpde.errors import CellpdeError
from cellpde.io.bad_frames import bad_frames
from cellpde.io.inspection import summary
from cellpde.io.read import read_wells
from cellpde.io.screening import screened
from cellpde.io.store import load_well, save_well
from cellpde.io.well import Well
from cellpde.simulation.scenario import Scenario

FILM = Scenario("constant", frames=8, hours=16)
UNITS = {"length_unit": "mm", "time_unit": "day"}


def table(well, name):
    (x, y), t = np.vstack(well.cells).T, np.repeat(well.t, [len(xy) for xy in well.cells])
    return pd.DataFrame({"replicate": name, "x": x, "y": y, "t": t})


def counted(counts, hours=4):
    return Well("grid", "", np.arange(len(counts)) * hours / 24, np.ones((2, 2, 1)) * counts, (1.0, 1.0))


@pytest.fixture(scope="module")
def plate():
    return pd.concat([table(replace(FILM, seeding=name).simulate(), name) for name in ("disc", "even")])


@pytest.mark.parametrize("figures", [{}, {"seeding": "disc"}, {"stages": 20}, {"border": 0.002}])
def test_an_ordinary_well_is_left_as_it_is(figures):
    well = replace(FILM, **figures).simulate()
    after = screened(well)
    assert (after.digest(), after.remarks, after.outline) == (well.digest(), (), well.field)


@pytest.mark.parametrize("figures", [{"round_well": 1.0}, {"tile_gap": 0.19}, {"border": 0.015}])
def test_an_outline_keeps_every_cell_and_is_stored(figures, tmp_path):
    well = screened(replace(FILM, seeding="even", **figures).simulate())
    assert well.count(well.u) == pytest.approx([len(xy) for xy in well.cells]) and len(well.remarks) == 1
    opened = well.outline.observed(well.origin + np.random.default_rng(0).random((100_000, 2)) * well.size).mean()
    assert well.count(np.ones(well.u.shape)) == pytest.approx(opened * np.prod(well.size), rel=0.01)
    save_well(well, tmp_path / "well.npz")
    loaded = load_well(tmp_path / "well.npz")
    assert (loaded.outline, loaded.digest(), summary([loaded])) == (well.outline, well.digest(), summary([well]))
    assert (replace(well, outline=None).digest() == well.digest()) == well.outline.is_rectangle


def test_the_papers_preset_keeps_the_whole_field():
    well = replace(FILM, border=0.015).simulate()
    assert screened(well, Settings.build({"preset": "paper"}).data.outline).digest() == well.digest()


@pytest.mark.parametrize("field", [None, "1.41x1.05"])
@pytest.mark.parametrize(("x", "y"), [(1.44, 0.5), (1.55, 0.5), (-900, 2000)])
def test_a_stray_row_moves_nothing_in_any_well(plate, field, x, y):
    stray = pd.DataFrame({"replicate": ["even"], "x": x, "y": y, "t": 0.0})
    plain, wells = (read_wells(rows, Data(field=field, **UNITS)) for rows in (plate, pd.concat([plate, stray])))
    assert [well.digest() for well in wells] == [well.digest() for well in plain]
    assert "1 stray row" in wells[1].remarks[-1] and wells[0].remarks == plain[0].remarks


def test_a_field_that_is_too_small_is_still_refused(plate):
    with pytest.raises(CellpdeError, match="outside the field"):
        read_wells(plate, Data(field="1.39x1.05", **UNITS))


@pytest.mark.parametrize("factor", [0, 0.6, 1.7])
@pytest.mark.parametrize("frames", [[0], [1], [5], [10], [11], [0, 4, 8], [3, 5]])
def test_isolated_bad_frames_are_found(frames, factor):
    counts = 2000 / (1 + 3 * np.exp(-np.arange(12) / 5))
    counts[frames] *= factor
    assert bad_frames(counted(counts)) == frames


@pytest.mark.parametrize(
    ("counts", "hours"),
    [
        ([500, 550, 600, 330, 360, 400, 440], 4),  # a lasting jump
        ([500, 550, 1200, 1320, 1450, 1600], 4),
        ([280, 300, 640, 980, 1500], 12),  # a lag
        ([500, 900, 1600, 1650], 24),  # confluence
        ([20, 22, 13, 25, 27, 30], 4),  # chance
        ([500, 100, 600], 4),  # none to spare
    ],
)
def test_what_is_no_bad_frame(counts, hours):
    assert bad_frames(counted(np.array(counts), hours)) == []


def test_a_bad_frame_goes_with_its_tracks_and_is_still_inspected():
    read = replace(FILM, bad_frame=4, bad_count=0.5, tracks=True).simulate()
    well = screened(read)
    assert np.array_equal(well.t, np.delete(read.t, 3)) and "bad frame 4 (6.857 h" in well.remarks[0]
    assert list(map(len, well.tracks)) == list(map(len, well.cells))
    (said,) = summary([well])["replicates"]
    assert (said["cells"], said["left_out"]) == (list(map(len, read.cells)), [read.t[3]])
