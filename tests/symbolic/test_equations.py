import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde import CellpdeError
from cellpde.config import Settings, Symbolic
from cellpde.symbolic import expressions
from cellpde.symbolic.engines import Search, check_engine, evolve
from cellpde.symbolic.find import search
from cellpde.symbolic.forms import forms_of
from cellpde.symbolic.record import Candidate
from cellpde.symbolic.vote import by_frequency, by_vote

U, EVEN = np.linspace(0, 0.65, 200), np.ones(200)
TABLE_II = [
    1.110e-3 * np.exp(6.339 * U) + 3.384e-4,
    1.503 - U - 1.029 * U**1.5,
    2.699e-4 * np.exp(6.126 * U) - 1.016e-4,
    1.484 - 1.983 * U,
    0.1527 * U**2 * np.exp(U) + 0.004755,
    1.130 - 0.9744 * U,
]
CODE = ["__import__('os').system('true')", "u.real", "[1]", "exp(u, 2)", ""]
HUGE = ["9**9**9**9", "(3*u)**99999999999", "exp(exp(exp(99)))", "exp(99999999999*log(3))", "1e300*1e300*u"]


def recovered(curves, **settings):
    fronts = search(U, np.array(curves), EVEN, Settings.build({"preset": "paper"}, settings))
    return [by_vote(own, U, curve, EVEN, 2000, True).chosen for own, curve in zip(fronts, curves)]


def error(found, curve):
    return np.linalg.norm(expressions.evaluate(found.expression, 2000 * U) - curve) / np.linalg.norm(curve)


@pytest.mark.parametrize("curve", TABLE_II, ids=["D1", "G1", "D2", "G2", "D3", "G3"])
def test_table_ii_is_recovered_from_its_own_curves(curve):
    assert error(*recovered([curve]), curve) < 0.01


@pytest.mark.pysr
def test_the_real_pysr_recovers_growth():
    options = {"engine": "pysr", "python": os.environ.get("CELLPDE_PYSR_PYTHON"), "searches": 2}
    curved, straight = recovered(TABLE_II[1:4:2], symbolic=options)
    assert error(curved, TABLE_II[1]) < 0.01
    assert error(straight, TABLE_II[3]) < 1e-4


@pytest.mark.parametrize("python", [None, sys.executable])
def test_the_search_imports_the_pysr_that_the_check_found(python, monkeypatch, tmp_path):
    Path("pysr.py").write_text("raise ImportError('the one on the path')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    check_engine(Symbolic(engine="pysr", python=python))
    with pytest.raises(CellpdeError, match="the one on the path"):
        recovered(TABLE_II[:1], symbolic={"engine": "pysr", "python": python})


def test_operon_goes_on_beyond_a_million_evaluations():
    model = evolve(Search(U, np.sin(40 * U), EVEN, 0), Symbolic(iterations=700))
    stats = model.stats_
    assert stats["generations"] == 700 and stats["residual_evaluations"] + stats["jacobian_evaluations"] > 1.05e6


@pytest.mark.parametrize(
    "texts",
    [
        ("2 - 3*U", "(U - 0.5) * 4", "1 + U + U", "(2*U*U + U) / U"),
        ("1 + exp(2*U)", "exp(U + 1.5) * exp(U) - 3", "0.5 * (exp(-U) + 2)"),
        ("U * sqrt(2*U) + 1", "2 - sqrt(U*U*U)"),
    ],
)
def test_equal_forms_written_differently_share_a_template(texts):
    forms = list(forms_of(texts, 1.0, 20))
    assert len(forms) == len(texts)
    assert len({form.template for form in forms}) == 1


@given(
    *[st.floats(0.1, 3)] * 3,
    st.sampled_from(["{}*exp({}*U+{})", "{}/({}+U)+{}", "log({}*U+{})*{}", "sqrt({}*U+{})-{}*U"]),
)
def test_a_template_with_its_constants_is_the_expression(a, b, c, pattern):
    text = pattern.format(a, b, c)
    [form] = forms_of([text], 1.0, 30)
    direct = eval(text, {"U": U, "exp": np.exp, "log": np.log, "sqrt": np.sqrt})
    np.testing.assert_allclose(form(U), direct, rtol=1e-6, atol=2e-5)


def test_the_most_frequent_template_wins_then_the_simpler_then_the_best():
    def winner(*finals):
        return by_frequency([Candidate(expression="", template=t, size=len(t), error=e) for t, e in finals])[0]

    assert winner(("a", 0.0), ("long", 0.3), ("long", 0.2)).error == 0.2
    assert winner(("long", 0.0), ("a", 0.5)).template == "a"


@pytest.mark.parametrize(("text", "curve"), [("1/(U - 0.301)", 1 / (U - 0.301)), ("U - 0.1", U - 0.1)])
def test_a_pole_or_a_negative_diffusivity_is_never_selected(text, curve):
    raised = np.abs(curve.mean()) + curve - curve.mean()
    assert by_vote([list(forms_of([text], 1.0, 20))], U, raised, EVEN, 1, True).chosen.template == "C0"


@pytest.mark.parametrize("text", CODE + HUGE)
def test_code_and_numbers_beyond_a_float_are_refused_at_once(text):
    with pytest.raises(CellpdeError, match="not a closed form"):
        expressions.parse(text)


def test_written_forms():
    assert expressions.pretty("1.41234*(1 - (u/1798.3)**2)") == "1.41·(1 - (u/1798)^2)"
    assert expressions.latex("1.41234*(1 - u/1798.3)") == r"1.41 \left(1 - \frac{u}{1798}\right)"
    assert expressions.evaluate("1.4*(1 - u/1800)", 0) == 1.4 and r"\left(" in expressions.latex("1.4*(1 - u/1800)")


def test_a_rate_can_stall_and_a_law_can_take_each_populations_density():
    assert expressions.evaluate("4*Max(0, 1 - u/2000)", np.array([1000, 3000])).tolist() == [2, 0]
    assert expressions.evaluate("1 - (u1 + 0.5*u2)/1000 + u/1e4", 200, 400) == pytest.approx(0.66)
