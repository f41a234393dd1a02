from pathlib import Path

import pytest
import sympy
from matplotlib.figure import Figure

import cellpde


def test_a_later_format_is_refused_by_name():
    Path("result.json").write_text('{"format": 99}')
    with pytest.raises(cellpde.CellpdeError, match="later cellpde"):
        cellpde.load(".")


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
