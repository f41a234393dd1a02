"""Tables of positions: the same cells, however they are saved."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io import refusal
from cellpde.io.read import read_wells

ROWS = [(10.5, 20.25, 0), (1200.5, 900, 0), (30, 40, 1), (700.125, 500, 1), (5, 1000, 1), (1410, 1050, 3)]
UNITS = {"length_unit": "um", "time_unit": "h", "field": "1410x1050"}
INTERVAL = {"frame_interval": 60, "time_unit": "min", "field": "1410x1050"}
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def table(header="x,y,t", row="{x},{y},{t}", times=None):
    lines = [row.format(x=x, y=y, t=times[t] if times else t, i=i + 1) for i, (x, y, t) in enumerate(ROWS)]
    return "\n".join([header, *lines]) + "\n"


def assert_the_cells(wells, hours=(0, 1, 3)):
    (well,) = wells
    assert well.t * 24 == pytest.approx(hours)
    assert [len(xy) for xy in well.cells] == [2, 3, 1]
    assert np.vstack(well.cells) * 1e3 == pytest.approx(np.array(sorted(ROWS, key=lambda r: (r[2], r[0])))[:, :2])
    assert well.u.shape == (15, 11, 3)
    assert well.u[0, 0, 0] == pytest.approx(15 * 11 / (1.41 * 1.05))


@pytest.fixture
def read(tmp_path):
    def read(content, name="cells.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_wells(tmp_path / name, Data(**options))

    return read


@pytest.fixture
def refused(read):
    def refused(content, *words, name="cells.csv", **options):
        with pytest.raises(CellpdeError) as error:
            read(content, name, **options)
        assert all(word in str(error.value) for word in (name, *words)), error.value

    return refused


SAVED = {
    "plain": table(),
    "tabs": table().replace(",", "\t"),
    "spaces": table("# x y t", "  {x}   {y} {t} "),
    "decimal commas": table().replace(",", ";").replace(".", ","),
    "grouped thousands": table(row='"{x:,}","{y:,}",{t}'),
    "german thousands": table("x;y;t", "{x:,};{y:,};{t}").translate(str.maketrans(",.", ".,")),
    "padding": table(" X , Y , Time ", " {x} , {y} , {t} "),
    "title": "Plate 3, x and y of nuclei\nsep=,\n\n" + table(),
    "empty rows": table().replace("\n", "\n\n,,\n"),
    "days beside hours": table("x,y,t,day", "{x},{y},{t},0"),
    "old mac": table().replace("\n", "\r"),
    "windows": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": table().encode("utf-16"),
    "trailing commas": table(row="{x},{y},{t},,"),
    "short rows": table("x,y,t,note"),
    "pasted together": table().replace("\n30,", "\nx,y,t\n30,"),
    "summary rows": table("label,x,y,t", "c{i},{x},{y},{t}") + "Mean,500,500,1.5\nSD,9,9,1\n",
    "bounding boxes": table("x_min,x,y,t", "0,{x},{y},{t}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_change_nothing(read, way):
    assert_the_cells(read(SAVED[way], **UNITS))


@pytest.mark.parametrize(
    "content",
    [
        table("x (µm),y (µm),time_h"),
        table("x (µm),y (µm),time_h").encode("cp1252"),
        table("X [μm],Y [μm],Hours").encode("utf-16"),
        table("x,y,t\nmicron,micron,(h)"),
        table("x,y,t,Unit", "{x},{y},{t} h,um"),
        table("x in um,y in um,t (min)", times={0: 0, 1: 60, 3: 180}),
    ],
)
def test_a_stated_unit_needs_no_option(read, content):
    assert_the_cells(read(content, field="1410x1050"))


TRACKMATE = "LABEL,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME"
TRACKMATE_7 = table(
    f"{TRACKMATE}\nLabel,X,Y,Z,T,Frame\nLabel,X,Y,Z,T,Frame\n,(micron),(micron),(micron),(sec),",
    "ID{i},{x},{y},0.0,{t}.0,{t}",
)
EXPORTS = [
    ("TrackMate", TRACKMATE_7, {}),
    ("TrackMate", table(TRACKMATE, "ID{i},{x},{y},0,{t},{t}"), {"length_unit": "um"}),
    ("Imaris", table("\nPosition\n ===\nPosition X,Position Y,Unit,Collection,Time,", "{x},{y},um,Position,{t},"), {}),
    (
        "CellProfiler",
        table("ImageNumber,ObjectNumber,Location_Center_X,Location_Center_Y", "{t},{i},{x},{y}"),
        {"pixel_size": 1},
    ),
    ("Fiji Results", table(" ,Area,X,Y,Slice", "{i},50,{x},{y},{t}"), {"length_unit": "um"}),
    ("Manual Tracking", table("Track n°,Slice n°,X,Y", "{i},{t},{x},{y}").encode("cp1252"), {"pixel_size": 1}),
    ("MOSAIC", table("Trajectory\tFrame\tx\ty", "{i}\t{t}\t{x}\t{y}"), {"pixel_size": 1}),
    ("trackpy", table("y,x,mass,frame,particle", "{y},{x},9,{t},{i}"), {"pixel_size": 1}),
    ("QuPath", table("Image\tCentroid X µm\tCentroid Y µm\tTime index", "a.tif\t{x}\t{y}\t{t}"), {}),
]


@pytest.mark.parametrize(("tool", "content", "options"), EXPORTS, ids=[export[0] for export in EXPORTS])
def test_exports_of_trackers(read, tool, content, options):
    wells = read(content, **INTERVAL, **options)
    assert_the_cells(wells)
    assert tool in wells[0].remarks[0]


def test_trackmate_xml_states_units_and_field_and_hides_filtered_spots(read):
    spot = '<Spot POSITION_X="{x}" POSITION_Y="{y}" POSITION_T="{t}" FRAME="{t}" VISIBILITY="1"/>'
    xml = table('<TrackMate><Model spatialunits="µm" timeunits="hr">', spot)
    xml += spot.format(x=1, y=1, t=0).replace('VISIBILITY="1"', 'VISIBILITY="0"')
    xml += '</Model><ImageData width="705" height="525" pixelwidth="2" pixelheight="2"/></TrackMate>'
    assert_the_cells(read(xml, "session.xml"))


def test_a_row_number_is_no_corner_of_a_grid(read):
    text = "".join(f"{i},{t},{x},{y}\n" for i, (x, y, t) in enumerate(ROWS))
    assert_the_cells(read(text, columns="x=3,y=4,t=2", **UNITS))


def test_workbooks_parquet_and_dataframes(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["x", "y", "t"])
    frame.to_parquet(tmp_path / "cells.parquet")
    with pd.ExcelWriter(tmp_path / "cells.xlsx") as book:
        pd.DataFrame({"notes": ["seeded on Monday"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Cells", startrow=2)
    elapsed = frame.assign(t=pd.to_timedelta(frame.t, unit="h"))
    for source in (tmp_path / "cells.parquet", tmp_path / "cells.xlsx", frame, frame.set_index("t"), elapsed):
        assert_the_cells(read_wells(source, Data(**UNITS)))


def test_columns_by_header_or_number(read):
    assert_the_cells(read(table("Across,Down,When"), columns="x=across,y=Down,t=When", **UNITS))
    assert_the_cells(read(table("", "{t},{x},{y}"), columns="x=2,y=3,t=1", **UNITS))


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-31 23:00", "2024-04-01", "2024-04-01T02:00:00"),
        ("31.03.2024 23:00", "01.04.2024 00:00", "01.04.2024 02:00"),
        ("03/31/2024 11:00 PM", "04/01/2024 12:00 AM", "04/01/2024 02:00 AM"),
        ("11:30 AM", "12:30 PM", "2:30 PM"),
        ("23:00:00", "24:00:00", "26:00:00"),
        ("00d23h00m", "01d00h00m", "01d02h00m"),
    ],
)
def test_clock_times_count_from_the_first_frame(read, times):
    assert_the_cells(read(table(times=dict(zip((0, 1, 3), times))), length_unit="um", field="1410x1050"))


def test_dates_in_a_column_of_their_own(read):
    times = {0: "2024-03-01,09:00", 1: "2024-03-02,09:00", 3: "2024-03-02,12:00"}
    assert_the_cells(read(table("x,y,date,time", times=times), **UNITS), (0, 24, 27))


@pytest.mark.parametrize(
    ("times", "interval", "hours"),
    [
        ((24, 25.5, 31), None, (24, 25.5, 31)),
        ((1, 2, 5), 2, (2, 4, 10)),
        ((0, 599.8, 1801), 2, (0, 2, 6)),
        ((0, 10, 25), 2, (0, 2, 4)),
    ],
)
def test_times_and_the_frame_interval(read, times, interval, hours):
    assert_the_cells(read(table(times=dict(zip((0, 1, 3), times))), frame_interval=interval, **UNITS), hours)


def test_names_stay_as_typed_in_natural_order(read):
    names = ["01", "1", "<script>", "=1+1", "A2", "A10", "NA"]
    text = "replicate,x,y,t" + "".join(table("", name + ",{x},{y},{t}") for name in reversed(names))
    assert [(well.name, well.condition) for well in read(text, **UNITS)] == [(name, "") for name in names]


def test_a_label_under_two_conditions_or_sites_is_two_wells(read):
    text = "".join(table("", f"{label},{{x}},{{y}},{{t}}") for label in ("drug,1", "none,1"))
    wells = read("condition,replicate,x,y,t" + text, **UNITS)
    assert [(well.name, well.condition) for well in wells] == [("drug/1", "drug"), ("none/1", "none")]
    assert [well.name for well in read("site,well,x,y,t" + text, **UNITS)] == ["1/drug", "1/none"]


def test_field_is_inferred_from_stage_coordinates():
    frame = pd.DataFrame(ROWS, columns=["x", "y", "t"]) + np.array([-50_000, 80_000, 0])
    (well,) = read_wells(frame, Data(length_unit="um", time_unit="h"))
    assert well.origin == pytest.approx((-49.995, 80.02025))
    assert well.size == pytest.approx((1.405, 1.02975))
    assert well.count(well.u) == pytest.approx([2, 3, 1])
    assert "inferred" in well.remarks[1]


def test_bins(read):
    assert read(table(), **UNITS | {"field": "1500x1100"})[0].u.shape == (15, 11, 3)
    assert read(table(), bin_size=500, **UNITS)[0].u.shape == (3, 3, 3)
    assert read(table(), pixel_size=0.05, time_unit="h", field="1500x1100")[0].u.shape == (15, 11, 3)


def test_rows_without_a_position_are_left_out_with_a_remark(read):
    wells = read(table() + "nan,nan,2\n", **UNITS)
    assert_the_cells(wells)
    assert "line 8" in wells[0].remarks[1]


BOMB = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "bbbb"><!ENTITY c "&b;&b;">]><TrackMate>&c;</TrackMate>'
MISTAKES = [
    (table(), {"length_unit": None}, "--length-unit"),
    (table(), {"time_unit": None}, "--time-unit"),
    (table(), {"length_unit": "px"}, "--pixel-size"),
    (table(), {"pixel_size": 2}, "--length-unit px"),
    (table("x (mm),y (mm),t"), {}, "the file is in mm"),
    (table("x,y,time_min"), {}, "the file is in min"),
    (table("x,y,frame"), {}, "--frame-interval"),
    (TRACKMATE_7, {"time_unit": None}, "--frame-interval"),
    (TRACKMATE_7, {"time_unit": None, "frame_interval": 20}, "--time-unit"),
    (table(), {"field": "1000x1000"}, "outside the field"),
    (table(), {"field": "wide"}, "WIDTHxHEIGHT"),
    (table(), {"length_unit": "mm"}, "--bin-size"),
    (table(times={0: 0, 1: 1, 3: 1}), {}, "three frames"),
    (table("x,y,area"), {}, "--name-pattern"),
    (table("dx,dy,t"), {}, "no cell positions"),
    (table("x,y,t,x", "{x},{y},{t},1"), {}, "two columns"),
    (table(), {"columns": "x=Position"}, "'Position'"),
    (table(), {"columns": "colour=x"}, "--columns"),
    (table("", "{x},{y},{t}"), {}, "no header"),
    (table() + "\n1O,5,3\n", {}, "line 9 has '1O'"),
    (table() + "８,5,3\n", {}, "line 8"),
    (table("?,5,0"), {"columns": "x=1,y=2,t=3"}, "line 1"),
    (table() + "1,5\n", {}, "line 8 has no value for t"),
    (table() + "1,5,2,5,3\n", {}, "5 values for 3 columns"),
    (table(row="{x},{y},{t},A", header="x,y,t,well") + "1,1,1,\n", {}, "line 8 has no well"),
    ("x;y;t\n987;1;0\n1.234;2;1\n5;3;2\n", {}, "thousands"),
    ("x;y;t\n1,5;1;0\n2.5;2;1\n5;3;2\n", {}, "one decimal mark"),
    (table(times={0: "01/02/2024", 1: "02/02/2024", 3: "03/02/2024"}), {}, "day or the month"),
    (table(times={0: "23:00", 1: "00:00", 3: "02:00"}), {}, "midnight"),
    (table("x,y,time (mm:ss)", times={0: "00:00", 1: "01:00", 3: "02:00"}), {}, "h:mm:ss"),
    (table("x,y,t,note") + '1,1,3,"odd\n2,2,3,\n', {}, "never closed"),
    (table() + "#REF!,#REF!,#REF!\n", {}, "line 8 has '#REF!'"),
    (table("x,y,hour,day", "{x},{y},{t},1") + "1,1,0,2\n", {}, "several days"),
    ("", {}, "empty"),
    ("x,y,t\n", {}, "no cells"),
    (pickle.dumps(ROWS), {}, "pickle"),
    (b"II*\0\0\0", {}, "image"),
    (b"MATLAB 5.0 MAT-file", {}, ".mat"),
    (b"\x93NUMPY\1\0", {}, ".npy"),
    (b"\x89HDF\r\n", {}, "HDF5"),
    (table("x,y,t,r"), {"columns": "radius=r"}, "needs densities"),
    (b"PK\3\4broken", {}, "xlsx"),
    (b"PAR1broken", {}, "Parquet"),
    (BOMB, {}, "entities"),
]


@pytest.mark.parametrize(("content", "options", "cause"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_mistakes_get_a_message(refused, content, options, cause):
    refused(content, cause, **UNITS | options)


@pytest.mark.parametrize("what", ["bytes", "rows", "frames", "bins a frame", "bins over all frames"])
def test_limits(refused, monkeypatch, what):
    monkeypatch.setitem(refusal.LIMITS, what, 2)
    refused(table(), f"{what} is past the limit", **UNITS)


def test_a_missing_file(tmp_path):
    with pytest.raises(CellpdeError, match="nothing: there is no such file"):
        read_wells(tmp_path / "nothing", Data())


@quick
@given(st.lists(st.tuples(st.floats(0, 1410), st.floats(0, 1050)), min_size=3, max_size=30), st.integers(0, 99))
def test_every_cell_is_counted_once_in_any_order(points, seed):
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(t=np.arange(len(points)) % 3)
    (well,), (shuffled,) = (
        read_wells(rows, Data(**UNITS)) for rows in (frame, frame.sample(frac=1, random_state=seed))
    )
    assert well.digest() == shuffled.digest()
    assert well.count(well.u) == pytest.approx(np.bincount(frame.drop_duplicates().t))


@quick
@given(st.integers(0, 70), st.integers(0, 9), st.text('xyt,;\t "\n\r.:-#019eµ', max_size=6))
def test_damaged_text_is_read_or_refused(tmp_path_factory, start, length, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes((table()[:start] + junk + table()[start + length :]).encode())
    try:
        assert read_wells(path, Data(**UNITS))
    except CellpdeError as error:
        assert "damaged.csv" in str(error)
