"""Folders of frames, and of complete files."""

import pytest

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells

TABLE = "x,y,t\n1,2,0\n3,4,2\n5,6,4\n"


@pytest.fixture
def read(tmp_path):
    def read(files, pattern=None, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        units = {"length_unit": "um", "time_unit": "h", "field": "500x400"}
        return read_wells(tmp_path, Data(name_pattern=pattern, **units, **options))

    return read


def frames(name, times=(4, 8, 24)):
    return {name.format(time): "".join(f"10.5,{y}\n" for y in range(time)) for time in times}


def test_frames_without_headers_keep_their_times_and_gaps(read):
    files = frames("PC3_rep_10_{}h.csv") | frames("PC3_rep_2_{}h.csv") | {"layout.csv": "?", "._PC3_x_4h.csv": "?"}
    wells = read(files, "PC3_{replicate}_{time}h.csv")
    assert [well.name for well in wells] == ["rep_2", "rep_10"]
    assert wells[0].t.tolist() == [4 / 24, 8 / 24, 1.0]
    assert [len(xy) for xy in wells[0].cells] == [4, 8, 24]
    assert "layout.csv" in wells[0].remarks[-1]


def test_conditions_in_subfolders_and_frame_numbers(read):
    files = frames("drug/01_{}.csv", (1, 2, 4)) | frames("none/01_{}.csv", (1, 2, 3))
    wells = read(files, "{condition}/{replicate}_{frame}.csv", frame_interval=6)
    assert [(well.name, well.condition) for well in wells] == [("drug/01", "drug"), ("none/01", "none")]
    assert wells[0].t.tolist() == [0.25, 0.5, 1.0]


def test_complete_files_are_named_by_their_stems(read):
    wells = read({"B2.csv": TABLE, "A1.tsv": TABLE.replace(",", "\t"), ".gitignore": "*", "README.txt": "Mine."})
    assert [well.name for well in wells] == ["A1", "B2"]


def test_complete_files_are_named_by_a_pattern(read):
    wells = read({"drug_A1.csv": TABLE, "none_A2.csv": TABLE}, "{condition}_{replicate}.csv")
    assert [(well.name, well.condition) for well in wells] == [("A1", "drug"), ("A2", "none")]


def test_one_label_in_two_files_is_two_wells(read):
    table = "replicate," + TABLE.strip().replace("\n", "\nA1,")
    assert [well.name for well in read({"may.csv": table, "june.csv": table})] == ["june/A1", "may/A1"]


@pytest.mark.parametrize(
    ("files", "pattern", "message"),
    [
        (frames("{}.csv") | {"12.csv": ""}, "{time}.csv", "12.csv: the file is empty.*gap"),
        (frames("{}.csv") | {"12.csv": "x,y\n"}, "{time}.csv", "12.csv: there are no cells"),
        (frames("{}.csv") | {"04.csv": "1,2\n"}, "{time}.csv", "'04.csv', '4.csv'"),
        (frames("{}.csv") | {"12.csv": "x_mm,y_mm\n1,2\n"}, "{time}.csv", "12.csv: its columns or units differ"),
        (frames("{}.csv") | {"12.csv": TABLE}, "{time}.csv", "12.csv: its name gives one time"),
        (frames("{}.csv"), "t{time}.csv", "no file matches.*'4.csv'"),
        (frames("{}.csv"), "{hour}.csv", "{hour}"),
        (frames("{}.csv"), None, "--name-pattern"),
        ({}, None, "no data files"),
    ],
)
def test_mistakes_get_a_message(read, files, pattern, message):
    with pytest.raises(CellpdeError, match=message):
        read(files, pattern)
