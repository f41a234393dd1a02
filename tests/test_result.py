import inspect
import json
from pathlib import Path

import pytest
import sympy
from matplotlib.figure import Figure

import cellpde
from cellpde.analysis.predict import Prediction
from cellpde.config import Settings
from cellpde.design.designs import Designs
from cellpde.io.place import Place
from cellpde.records import Failure
from cellpde.report.figures import WELL_FIGURES
from cellpde.report.write import write_report
from cellpde.result import Result


@pytest.mark.parametrize("public", [cellpde, Result, Prediction, Designs])
def test_a_notebook_can_show_every_public_signature(public):
    functions = [own for own in vars(public).values() if inspect.isfunction(own)]
    assert all(inspect.signature(own).parameters for own in functions) and functions


def test_a_later_format_is_refused_by_name():
    Path("result.json").write_text('{"format": 99}')
    with pytest.raises(cellpde.CellpdeError, match="later cellpde"):
        cellpde.load(".")


def arrays(node, path=()):
    """The path of each array of numbers."""
    if isinstance(node, dict):
        yield from (found for key, value in node.items() for found in arrays(value, (*path, key)))
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        yield from arrays(node[0], (*path, 0))
    elif isinstance(node, list) and node and not isinstance(node[0], str) and path[0] != "settings":
        yield path


@pytest.fixture(scope="module")
def single(result):
    return result.model_copy(
        update={"replicates": result.replicates[:1], "pooled": result.pooled[:1]}
    ).model_dump_json()


def refusal(text, path, change):
    part = stored = json.loads(text)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = change(part[path[-1]])
    Path("result.json").write_text(json.dumps(stored))
    try:
        cellpde.load(".")
    except cellpde.CellpdeError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    "change", [lambda array: array[:-1], lambda _: None, lambda _: []], ids=["short", "null", "[]"]
)
def test_any_damaged_array_is_refused(single, change):
    paths = list(arrays(json.loads(single)))
    optional = (
        {"truth", "frequency", "densities"} if change([0]) is None else {"best_law_epochs"}
    )  # format 1 may lack these
    opened = {path[-1] for path in paths if "damaged" not in refusal(single, path, change)}
    assert len(paths) > 40 and opened <= optional


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["replicates"], [], "it has no replicates"),
        (["pooled"], [], "it has no pooled laws"),
        (["replicates", 0, "G", "mean"], [None] * 200, "G.mean lacks numbers"),
        (["replicates", 0, "G", "expression"], "9**9**9**9", "is not a closed form"),
        (["pooled", 0, "G", "expression"], "2*v", "G is not a function of u"),
    ],
)
def test_other_damage_is_named_in_one_line(single, path, value, message):
    [line] = refusal(single, path, lambda _: value).splitlines()
    assert message in line


def relabelled(result, conditions, failed=(), **settings):
    wells = [well.model_copy(update={"condition": name}) for well, name in zip(result.replicates, conditions)]
    outcomes = [Failure(name=well.name, reason="empty") if well.condition in failed else well for well in wells]
    return Result.of(wells, outcomes, Settings.build(settings), "cells.csv")


@pytest.mark.parametrize(("control", "settings"), [("drug 0", {}), ("plain", {"control": "plain"})])
def test_a_failed_control_is_not_replaced(result, control, settings):
    found = relabelled(result, [control, "drug 1", "DMSO" if settings else "drug 2"], [control], **settings)
    assert found.differences == [] and len(found.pooled) == 2
    assert f"every well of the control, {control!r}, failed" in str(found)


def test_without_a_clear_control_conditions_are_pooled_in_order_and_one_is_asked_for(result):
    lines = ["line 10", "line 12", "line 8"]
    found = relabelled(result, lines)
    assert [pooled.name for pooled in found.pooled] == ["line 8", "line 10", "line 12"] and found.differences == []
    assert "add control=NAME" in str(found)
    assert {own.control for own in relabelled(result, lines, control="line 12").differences} == {"line 12"}


def test_conditions_that_are_numbers_are_compared_with_the_lowest(result):
    assert {own.control for own in relabelled(result, ["10000", "12000", "8000"]).differences} == {"8000"}


def test_sites_of_one_well_are_pooled_but_not_compared(result):
    sites = [well.model_copy(update={"place": Place("", well.condition)}) for well in result.replicates]
    found = Result.of(sites, sites, Settings(), "cells.csv")
    assert [pooled.replication for pooled in found.pooled] == ["2 sites in 1 well"] * 2
    assert [own.p_value for own in found.differences] == [None, None]


def test_a_condition_predicts_with_its_own_law(result):
    pooled, well = result.pooled[0], result.pooled[0].replicates[0]
    idle = pooled.draws.model_copy(update={"laws": pooled.draws.laws * [[[1]], [[0]]]})
    still = result.model_copy(update={"pooled": [pooled.model_copy(update={"draws": idle})]})
    cells = still.predict(12, condition=pooled.name).counts["cells"]
    assert cells.iloc[-1] == pytest.approx(cells[0], rel=1e-3)
    own, joint = (result.predict(12, well, condition=name).counts["cells"].iloc[-1] for name in (None, pooled.name))
    assert joint == pytest.approx(own, rel=0.1)


def test_a_dose_series_on_a_plate_is_reported_and_stored(result):
    treated = [("drug 0 uM", "0 uM"), ("drug 100 nM", "100 nM"), ("drug 1 uM", "1 uM"), ("drug 10 uM", "10 uM")]
    wells = [
        well.model_copy(update={"name": name, "place": Place("", name), "condition": condition, "dose": dose})
        for column, (condition, dose) in enumerate(treated, 1)
        for name, well in zip((f"A{column}", f"B{column}"), result.replicates)
    ]
    outcomes = [*wells, Failure(name="C1", reason="empty")]
    failed = wells[0].model_copy(update={"name": "C1", "place": Place("", "C1")})
    found = Result.of([*wells, failed], outcomes, Settings.build({"hypothesis.G": "r*(1 - u/1800)"}), "cells.csv")
    assert [pooled.dose for pooled in found.pooled] == [0, 0.1, 1, 10]
    assert [(own.condition, own.law, own.responds) for own in found.dose_response] == [
        ("drug", law, False) for law in "DG"
    ]
    assert [(well.row, well.column) for well in found.plates[0].wells if well.failed] == [(2, 0)]
    write_report(found, [dict.fromkeys(WELL_FIGURES, "")] * len(wells), Path("out"))
    page = Path("out/report.html").read_text("utf-8")
    assert all(words in page for words in ("no response within", "plate_1.svg", "Your hypothesis", "Bonferroni"))
    assert cellpde.load("out").model_dump_json() == found.model_dump_json()


def test_saving_and_loading_change_nothing(result):
    result.save("copy")
    assert cellpde.load("copy").model_dump_json() == result.model_dump_json()


def test_a_law_is_sympy_latex_and_a_callable(result):
    law = result[0].G
    assert law(700) == pytest.approx(float(law.sympy.subs(sympy.Symbol("u"), 700)))
    assert "u" in law.latex
    with pytest.raises(cellpde.CellpdeError, match="several conditions"):
        _ = result.G


def test_tables_and_figures(result):
    assert len(result.table("equations")) == 2 * (4 + 2)
    assert list(result.table("differences")["law"]) == ["D", "G"]
    assert isinstance(result.figure("maps", "_b"), Figure)
    assert "<img" in result._repr_html_()
