import json
from pathlib import Path

import pytest
import sympy
from matplotlib.figure import Figure

import cellpde
from cellpde.config import Settings
from cellpde.records import Failure
from cellpde.result import Result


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
    optional = {"truth", "frequency"} if change([0]) is None else {"best_law_epochs"}  # format 1 may lack these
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
    seedings = ["10000", "12000", "8000"]
    found = relabelled(result, seedings)
    assert [pooled.name for pooled in found.pooled] == ["8000", "10000", "12000"] and found.differences == []
    assert "add control=NAME" in str(found)
    assert {own.control for own in relabelled(result, seedings, control="12000").differences} == {"12000"}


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
