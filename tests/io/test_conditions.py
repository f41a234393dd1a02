"""Doses, and the choice of the control."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.errors import CellpdeError
from cellpde.io.conditions import choose_control
from cellpde.io.table import natural


@pytest.mark.parametrize(
    "names",
    [
        ("WT vehicle", "WT drug"),
        ("untreated", "drug in DMSO"),
        ("dose 0", "dose 10", "dose 0.5"),
        ("0 uM", "10 uM"),
        ("PC9 0 nM", "PC9 100 nM"),
        ("dose_0p0", "dose_0p1"),
        ("DMSO 0 %", "DMSO 1 %"),
        ("DMSO 0.1%", "drug 1", "drug 10"),
        ("HeLa_ctrl", "HeLa_taxol"),
        ("negative control", "positive control"),
        ("WT", "WT + drug"),
        ("wild-type", "KO"),
        ("siCtrl", "siRac1"),
        ("no drug", "drug"),
        ("alone",),
        ("",),
    ],
)
def test_a_clear_control_in_any_order(names):
    assert choose_control(names * 2, None) == choose_control(names[::-1], None) == names[0]


@pytest.mark.parametrize(
    "names",
    [
        ("a", "b"),
        ("line 8", "line 10"),
        ("DMSO", "untreated", "drug"),
        ("drug in DMSO", "other drug"),
        ("A 0", "B 0", "A 1"),
        ("positive control", "drug"),
        ("", "drug"),
    ],
)
def test_an_unclear_control_is_asked_for(names):
    with pytest.raises(CellpdeError, match="add control=NAME"):
        choose_control(names, None)
    assert choose_control(names, names[1]) == names[1]
    with pytest.raises(CellpdeError, match="no such condition"):
        choose_control(names, "placebo")


@pytest.mark.parametrize(("header", "unit"), [("dose (uM)", " uM"), ("Concentration", ""), ("conc_nM", " nM")])
def test_each_dose_is_a_condition(film, load, header, unit):
    doses = ["10", "0.5", "0", "2", "0.25", "2.0"]
    rows = pd.concat(film(i).assign(well=f"A{i}", treatment="drug", **{header: dose}) for i, dose in enumerate(doses))
    conditions = [well.condition for well in load(rows)]
    assert conditions == [f"drug {dose}{unit}" for dose in (0, 0.25, 0.5, 2, 2, 10)]
    assert choose_control(conditions, None) == f"drug 0{unit}"


def test_doses_in_separate_files_and_in_names(film, load, tmp_path):
    for dose in (10, 2):
        film().assign(treatment="drug", dose=dose).to_csv(f"A1_{dose}.csv", index=False)
    for pattern in (None, "{well}_{dose}.csv"):
        assert [well.condition for well in load(tmp_path, name_pattern=pattern)] == ["drug 2", "drug 10"]


def test_a_unit_column_of_doses_is_no_length(film, load):
    rows = pd.concat(film().assign(dose=dose, unit=unit) for dose, unit in [(1, "uM"), (1, "nM"), (100, "nM")])
    wells = load(rows, field="600x600")
    assert [(well.condition, well.size[0]) for well in wells] == [("1 nM", 0.6), ("100 nM", 0.6), ("1 uM", 0.6)]


def test_a_concentration_in_each_cell_is_no_dose(film, load):
    assert [well.condition for well in load(film().assign(concentration=range(36)))] == [""]


@given(st.lists(st.integers(0, 10**6).map(lambda n: n / 1000), unique=True))
def test_names_sort_as_their_numbers(doses):
    assert sorted((f"drug {dose}" for dose in doses), key=natural) == [f"drug {dose}" for dose in sorted(doses)]


@pytest.mark.parametrize("spelling", [("0.5", "1,250.0"), ("0,5", "1.250,0"), ("0,5", "1 250"), ("0.5nM", "1250 NM")])
def test_doses_however_they_are_spelled(film, load, spelling):
    rows = pd.concat(film().assign(**{"Dose [NM]": dose}) for dose in spelling)
    assert [well.condition for well in load(rows)] == ["0.5 nM", "1250 nM"]


@pytest.mark.parametrize("stray", ["", "#REF!", "about 5"])
def test_one_row_with_a_stray_dose(film, load, stray):
    with pytest.raises(CellpdeError, match="line 2 alone"):
        load(film().assign(dose=[stray] + ["5"] * 35))
