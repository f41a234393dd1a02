from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from cellpde import CellpdeError
from cellpde.config import Data
from cellpde.io.read import read_wells
from cellpde.io.store import load_well, save_well

EXPECTED = {"A01": "drug 0 uM", "A02": "drug 0.5 uM", "B01": "drug 10 uM", "B02": "other 2 uM"}
LIST = "Well,Condition,dose (uM)\nA1,drug,0\nA2,drug,0.5\nb01,drug,10\nB2,other,2\nC1,unused,1\n"
GRIDS = "condition;1;2\nA;drug;drug\nB;drug;other\n\ndose (uM)\n;1;2\nA;0;0,5\nB;10;2\n"


def cells(*labels):
    xy = np.random.default_rng(0).uniform(0, 300, (3, 30, 2))
    return pd.DataFrame(
        own | {"t (h)": t, "x (um)": x, "y (um)": y} for own in labels for t in range(3) for x, y in xy[t]
    )


def mapped(path):
    wells = read_wells(cells(*({"well": name} for name in EXPECTED)), Data(plate_map=path))
    return {well.name: well.condition for well in wells}


@pytest.mark.parametrize("text", [LIST, GRIDS], ids=["list", "grids"])
def test_a_map_gives_conditions_and_doses(text):
    Path("map.csv").write_text(text, "utf-8-sig")
    assert mapped("map.csv") == EXPECTED


def test_sheets_name_their_grids():
    book = Workbook()
    for title, rows in {"dose (uM)": [[0, 0.5], [10, 2]], "Treatment": [["drug", "drug"], ["drug", "other"]]}.items():
        sheet = book.create_sheet(title)
        for row in ([None, 1, 2], ["A", *rows[0]], ["B", *rows[1]]):
            sheet.append(row)
    book.save("map.xlsx")
    assert mapped("map.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LIST.replace("B2,", "B3,"), "no entry for 'B02'"),
        (LIST + "A1,x,0\n", "more than one"),
        ("a,b\n1,2", "not a plate"),
    ],
)
def test_a_map_that_does_not_fit_is_refused(text, words):
    Path("map.csv").write_text(text)
    with pytest.raises(CellpdeError, match=words):
        mapped("map.csv")


def test_sites_know_their_well_and_wells_their_plate():
    labels = [{"plate": plate, "well": "A1", "site": site} for plate in "PQ" for site in (1, 2)]
    wells = read_wells(cells(*labels), Data())
    assert [well.place for well in wells] == [("P", "A1")] * 2 + [("Q", "A1")] * 2
    save_well(wells[0], Path("well.npz"))
    assert load_well(Path("well.npz")).place == ("P", "A1")


def test_file_names_nest_too_and_a_map_among_the_files_is_not_data():
    Path("data").mkdir()
    for name in ("A1_s1", "A1_s2", "A2_s1"):
        cells({}).to_csv(f"data/{name}.csv", index=False)
    Path("data/map.csv").write_text(LIST)
    for options in (Data(name_pattern="{well}_s{site}.csv"), Data(plate_map="data/map.csv")):
        assert [well.place.well for well in read_wells("data", options)] == ["A1", "A1", "A2"]
