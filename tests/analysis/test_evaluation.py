from dataclasses import replace

import numpy as np
import pytest
import sympy

from cellpde import CellpdeError
from cellpde.analysis.predict import predict
from cellpde.config import Settings
from cellpde.io.well import Well
from cellpde.simulation.scenario import Scenario
from cellpde.symbolic.expressions import evaluator, parse
from cellpde.workflow.steps import analyse

SETTINGS = Settings.build({"symbolic": {"searches": 1, "iterations": 2}})
CONSTANT = Scenario("constant", seeding="scratch", frames=16, hours=60, seed=1)


def learn(well):
    return analyse(well, SETTINGS)[0]


@pytest.fixture(scope="module")
def whole():
    return CONSTANT.simulate()


@pytest.fixture(scope="module")
def well(whole):
    return learn(whole.first(12))


def test_known_forms_are_named_and_their_constants_are_right(well):
    assert (well.D.form, well.G.form) == ("constant", "logistic")
    found = {constant.name: constant for constant in well.D.constants + well.G.constants}
    for name, truth in {
        "diffusivity": 0.012,
        "rate": 1.4,
        "carrying capacity": 1800,
        "uncrowded doubling time": 0.495,
    }.items():
        assert found[name].lower < found[name].value < found[name].upper
        assert found[name].value == pytest.approx(truth, rel=0.15)
    assert len(well.D.candidates) > 1


def test_the_forecast_beats_no_change_and_the_counts_follow_the_data(well):
    assert well.check.forecast < well.check.no_change
    assert well.check.problems == []
    np.testing.assert_allclose(well.counts.symbolic, well.counts.data, rtol=0.08)


def test_an_unidentified_law_has_a_bound_and_no_equation():
    law = learn(Scenario(seeding="even", noise="snapshots").simulate()).D
    assert str(law) == law.bound != ""
    with pytest.raises(CellpdeError, match="not identified"):
        law(1000)


def test_flow_is_said_not_to_be_reaction_diffusion():
    still = Scenario("constant", seeding="disc", noise="grid", motility=0.2, proliferation=0.2).simulate()
    moving = np.stack([np.roll(frame, k // 2 - 3, 0) for k, frame in enumerate(np.moveaxis(still.u, -1, 0))], -1)
    well = learn(replace(still, u=moving))
    assert well.check.problems
    assert not (well.D.identified or well.G.identified)


@pytest.mark.parametrize(
    "frames",
    [
        lambda cells: [cells[0]] * 5,
        lambda cells: [xy[:: 2 if k == 4 else 1] for k, xy in enumerate(cells[:8])],
        lambda cells: [xy[: 1 + 900 // 4**k] for k, xy in enumerate(cells[:8])],
        lambda cells: [xy[:1] for xy in cells[:3]],
    ],
    ids=["fixed cells", "a frame out of focus", "all but one die", "one cell"],
)
def test_extreme_wells_get_finite_answers(whole, frames):
    cells = tuple(frames(whole.cells))
    well = learn(Well.from_cells("extreme", "", whole.t[: len(cells)], cells, whole.size, (15, 11)))
    assert all(np.isfinite(values).all() for values in (well.D.upper, well.G.lower, well.counts.symbolic))


def test_a_prediction_covers_the_counts_that_came(well, whole):
    counts = predict(well, 16).counts.iloc[3::3]
    np.testing.assert_allclose(counts["t"], whole.t[12:])
    came = whole.count(whole.u)[12:]
    assert ((counts["lower"] < came) & (came < counts["upper"])).all()
    assert (counts["upper"] < 1.25 * counts["lower"]).all()


def test_the_first_doubling_time_is_that_of_the_counts(well):
    first, counts = well.G.constants[0], well.counts.data
    assert first.name.startswith("doubling time at")
    assert first.value == pytest.approx(np.ptp(well.t) / np.log2(counts[-1] / counts[0]), rel=0.1)


def test_the_printed_lag_is_the_rate_factor():
    slow = learn(replace(CONSTANT, lag_hours=12).simulate())
    printed = evaluator(parse(slow.lag), sympy.Symbol("t"))(slow.t)
    assert slow.rate_factor[0] < 0.7
    np.testing.assert_allclose(printed, slow.rate_factor, atol=0.01)
