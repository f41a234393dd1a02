from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cellpde.analysis.joint import Joint
from cellpde.analysis.nesting import Site, nested, of_population
from cellpde.analysis.populations import Judged, laws_of
from cellpde.analysis.record import rms
from cellpde.analysis.rivals import answers
from cellpde.analysis.verdicts import band_of, of_diffusion, of_growth
from cellpde.config import Data, Evidence, Settings
from cellpde.errors import CellpdeError
from cellpde.estimate.record import WellLikelihood
from cellpde.io.place import Place
from cellpde.io.read import read_wells
from cellpde.likelihood.linearise import linearise
from cellpde.likelihood.unknowns import NODES, PROJECTION, SAMPLES, SIZE, Layout, splines
from cellpde.physics.system import System
from cellpde.result import Result
from cellpde.simulation.scenario import Population, Scenario
from cellpde.workflow.preflight import preflight
from cellpde.workflow.steps import analyse

LAYOUT, TOP = Layout(System(("green", "red"))), 2200.0
U, RATIOS = np.linspace(0, 1900, 60), (0.1, 0.3, 0.7, 0.9)


def site(green, weights, slower=1.0):
    """With this share of green, each D is measured, and each G at that mix alone. `weights` are α₁₂ and α₂₁."""
    u, one = NODES * TOP, np.ones(SIZE)
    logistic, crowding = 1.2 * (1 - u / 1800), (1.2 / 1800 * (1 - own) * one for own in weights)
    laws = np.concatenate([0.01 * one, logistic, 0.01 / slower * one, logistic, *crowding])
    measured = np.kron(
        [[1e3, 0, 0, 0, 0, 0], [0, 30, 0, 0, 0, 0], [0, 0, 1e3 * slower, 0, 0, 0], [0, 0, 0, 30, 0, 0]], np.eye(SIZE)
    )
    measured += np.kron(
        [[0] * 6, [0, 0, 0, 0, 30 * (1 - green), 0], [0] * 6, [0, 0, 0, 0, 0, 30 * green]],
        PROJECTION * TOP * SAMPLES @ splines(SAMPLES),
    )
    information = measured.T @ measured
    own = WellLikelihood(
        top=TOP, information=information, vector=information @ laws, error=0 * information, likeliest=laws, pace=0.7
    )
    return Site(f"{green} {id(own)}", Place(), own, (U[0], U[-1]))


def concluded(weights, slower=1.0, ratios=RATIOS):
    joint = Joint(nested([[site(green, weights, slower) for green in ratios]], LAYOUT)[0])
    draws, mixes = joint.at(U), [np.array([green, 1 - green]) for green in ratios]
    judged = Judged(draws.median, draws, joint.closed_forms(TOP), None, np.mean(mixes, 0)[:, None] + 0 * U, 900, 2)
    each = [draws.of(k, judged.shares) for k in (0, 1)]
    pairs = [(of_diffusion(band_of(own.D), U), of_growth(band_of(own.G), judged.width(own.G), 2)) for own in each]
    populations = laws_of(judged, pairs, mixes)["populations"]
    return populations, answers(joint, U, populations, mixes)


@pytest.mark.parametrize(
    ("weights", "outcome"),
    [
        ((0.5, 0.6), "green and red coexist"),
        ((1.5, 0.5), "red takes over"),
        ((1.6, 1.5), "whichever starts well ahead"),
    ],
)
def test_wells_at_several_ratios_give_the_competition_and_its_outcome(weights, outcome):
    (green, red), (movement, _, *crowding, end) = concluded(weights, slower=4)
    assert (green.G.form, red.G.form) == ("Lotka-Volterra",) * 2
    assert green.G(300, 900) == pytest.approx(1.2 * (1 - (300 + weights[0] * 900) / 1800), abs=0.02)
    assert red.G(300, 900) == pytest.approx(1.2 * (1 - (900 + weights[1] * 300) / 1800), abs=0.02)
    assert (movement.populations, movement.differs, movement.lower < 4 < movement.upper) == (
        ("green", "red"),
        True,
        True,
    )
    assert all(own.differs and own.lower < weight < own.upper for own, weight in zip(crowding, weights))
    assert end.differs and outcome in end.statement
    with pytest.raises(CellpdeError, match="each population's density"):
        green.G(1200)


def test_one_population_in_two_colours_shows_nothing():
    populations, said = concluded((1, 1))
    assert [own.G.form for own in populations] == ["shared logistic"] * 2
    assert not any(own.differs for own in said)


def test_one_ratio_gives_no_carrying_capacity_and_names_the_ratios_that_would():
    (green, _), said = concluded((0.4, 0.4), ratios=(0.5, 0.5, 0.5))
    assert not green.G.identified and "only at the mix" in green.G.bound
    assert "carrying capacity" not in [own.name for own in green.G.constants]
    assert "1:9 and 9:1 (green to red)" in green.G.advice
    assert not any(own.differs for own in said[2:])


def test_a_site_says_of_one_population_what_was_measured_at_its_mix():
    own = of_population(site(0.3, (0.5, 1.5)), LAYOUT, 0, np.array([0.3, 0.7])).likelihood
    u = NODES * TOP
    expected = np.concatenate([0.01 + 0 * u, 1.2 * (1 - (0.3 + 0.5 * 0.7) * u / 1800)])
    np.testing.assert_allclose(own.likeliest, expected, atol=1e-6)
    np.testing.assert_allclose(own.information @ expected, own.vector, rtol=0.01, atol=0.5)
    assert np.ones(SIZE) @ own.information[SIZE:, SIZE:] @ np.ones(SIZE) == pytest.approx(SIZE * 30**2, rel=0.05)


def test_cells_of_two_colours_get_their_own_laws_and_the_mixture_gets_none(co_culture):
    [pooled] = co_culture.pooled
    for own in pooled.populations:
        assert np.mean((own.D.lower < own.D.truth) & (own.D.truth < own.D.upper)) > 0.8
        assert rms(own.G.mean - own.G.truth) < 0.25 * rms(own.G.truth)
    assert pooled.answers[0].statement.startswith("green moves faster than red")
    assert not any(law.identified for own in (pooled, *co_culture.replicates) for law in own.laws.values())


def test_conditions_are_compared_population_by_population(co_culture):
    wells = [
        well.model_copy(update={"condition": own, "name": own + well.name})
        for own in ("control", "drug")
        for well in co_culture.replicates
    ]
    differences = Result.of(wells, wells, Settings(), "").differences
    assert [(own.population, own.law) for own in differences] == [(p, law) for p in ("green", "red") for law in "DG"]
    assert [differences[k].estimate for k in (0, 1, 3)] == pytest.approx([1, 0, 0], abs=0.02)


def test_a_monoculture_says_nothing_of_the_absent_cells(quick):
    both = Scenario("constant", frames=4, hours=24, size=(0.7, 0.5), populations=(Population("a"), Population("b")))
    well = both.simulate()
    well = replace(well, kinds=tuple(0 * kinds for kinds in well.kinds), truth=None)
    alone = analyse(well, Settings.build(quick))[0]
    present, absent = alone.populations
    for wells in ([alone], [alone, alone.model_copy(update={"name": "again"})]):
        [pooled] = Result.of(wells, wells, Settings(), "").pooled
        assert all(own.statement.startswith("Cannot say") for own in pooled.answers)
    assert 0.5 < present.D.mean.mean() / both.treated(1, 1).each_alone()[0].laws(np.ones(1))[0][0] < 2
    assert not (absent.D.identified or absent.G.identified or present.crowding[0].law.identified)


@pytest.mark.parametrize(
    ("labels", "conditions"),
    [(("1:3", "3:1"), {""}), (("DMSO 75:25", "DMSO 25:75"), {"DMSO"}), (("1:100", "1:1000"), {"1:100", "1:1000"})],
)
def test_conditions_that_name_the_seeding_are_one(two_colours, labels, conditions):
    table = pd.read_csv(two_colours, comment="#")
    table["condition"] = table["replicate"].map(dict(zip(("well_1", "well_2"), labels)))
    assert {well.condition for well in read_wells(table, Data(field="900x700"))} == conditions


@pytest.mark.parametrize("given", [{"preset": "paper"}, {"hypothesis.G": "r"}])
def test_what_is_for_one_population_is_refused(given):
    with pytest.raises(CellpdeError, match="one population"):
        preflight([SimpleNamespace(populations=("a", "b"))], Settings.build(given))


def test_populations_that_push_get_the_d_of_the_crowd_and_are_not_said_to_clump():
    pair = (Population("a"), Population("b"))
    well = Scenario("constant", seeding="patches", populations=pair, pushing=5e-6, motility=1 / 3, seed=2).simulate()
    found = linearise(well, Evidence())
    laws = found.layout.curves(found.whole.shapes.mean, found.top, np.array([1200.0]))
    assert found.layout.system.pushing and not found.departures
    assert [laws["D1"][0], laws["D2"][0]] == pytest.approx([np.interp(1200, *well.truth[:2])] * 2, rel=0.25)
