"""Small made-up files in the layouts of real tools."""

from pathlib import Path

import pytest

from cellpde.errors import CellpdeError
from cellpde.io.conditions import choose_control

CASES = Path(__file__).parent / "cases"
STATED = {"pixel_size": None, "frame_interval": None, "time_unit": None}
MICRONS = {"pixel_size": None, "length_unit": "um"}
GROWING, HALF_HOURLY = [10, 12, 14], [0, 0.5, 1]


@pytest.mark.parametrize(
    ("name", "options", "wells", "counts", "hours"),
    [
        ("acdc_positions.csv", STATED | {"pixel_size": 1}, ["Position_1", "Position_2"], GROWING, HALF_HOURLY),
        ("harmony.txt", {"pixel_size": None}, ["B02", "B03"], GROWING, HALF_HOURLY),
        ("merged_spots.csv", MICRONS | {"frame_interval": None}, ["m1", "m2"], GROWING, HALF_HOURLY),
        ("doses.csv", STATED, ["drug 1/1", "drug 10/1"], GROWING, [0, 12, 24]),
        ("cp_series.csv", {}, ["0", "1"], GROWING, HALF_HOURLY),
        ("cp_wells_interleaved.csv", {}, ["A01", "A02"], GROWING, HALF_HOURLY),
        ("trackmate_hidden.csv", STATED, ["trackmate_hidden"], [10] * 3, HALF_HOURLY),
        ("trackpy_filtered.csv", {}, ["trackpy_filtered"], [20] * 6, [0, 0.5, 1, 1.5, 2, 2.5]),
        ("extra_sheet.xlsx", MICRONS, ["extra_sheet"], GROWING, HALF_HOURLY),
    ],
)
def test_wells_counts_and_times(load, name, options, wells, counts, hours):
    found = load(CASES / name, **options)
    assert [well.name for well in found] == wells
    for well in found:
        assert [len(xy) for xy in well.cells] == counts
        assert well.t * 24 == pytest.approx(hours)
        assert not well.radial


def test_harmony_gives_microns_and_conditions(load):
    wells = load(CASES / "harmony.txt", pixel_size=None)
    assert [(well.condition, well.dose) for well in wells] == [("DMSO", "0"), ("DrugA", "10")]
    assert choose_control([well.condition for well in wells], None) == "DMSO"
    assert wells[0].size == pytest.approx((0.6, 0.6), abs=0.03)


def test_the_field_is_the_region_of_detection(load):
    (well,) = load(CASES / "trackmate_roi.xml", **STATED)
    assert (*well.size, *well.origin) == pytest.approx((0.6, 0.4, 0.3, 0.2))
    assert [307.1, 380.2] in (well.cells[0] * 1e3).round(1).tolist()


def test_a_wide_profile_is_never_read_as_cells(load):
    options = STATED | MICRONS | {"time_unit": "h"}
    (well,) = load(CASES / "wide_profile.csv", **options)
    assert (well.u.shape, well.t.tolist()) == ((8, 1, 3), [0, 0.5, 1])
    assert well.u[0, 0] == pytest.approx([1075, 1290, 1505])
    with pytest.raises(CellpdeError, match="grid of densities"):
        load(CASES / "wide_profile.csv", columns="x=1,y=2,t=3", **options)


@pytest.mark.parametrize("options", [STATED, {}])
def test_time_opened_as_z(load, options):
    with pytest.raises(CellpdeError, match="opened as Z"):
        load(CASES / "z_as_time.csv", **options)


@pytest.mark.parametrize("columns", [None, "x=radius", "radius=1"])
def test_a_radial_profile(load, columns):
    (well,) = load(CASES / "radial.csv", columns=columns, **STATED)
    assert (well.radial, well.u.shape, well.u[0, 0, 0]) == (True, (30, 1, 9), 1001.4)
    assert (well.origin[0], well.size[0]) == pytest.approx((0, 1.5))
