"""The joint fit, on likelihoods that are written down, so that the right answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from cellpde import CellpdeError
from cellpde.analysis import contrasts
from cellpde.analysis.differences import Arm, compare
from cellpde.analysis.doses import Series, growth_inhibition, response
from cellpde.analysis.hypothesis import hypotheses_of, put_to_test
from cellpde.analysis.joint import Joint
from cellpde.analysis.layout import edge_effect
from cellpde.analysis.nesting import Site, nested
from cellpde.analysis.record import PlateWell
from cellpde.config import Settings
from cellpde.estimate.record import WellLikelihood
from cellpde.io.place import Place
from cellpde.likelihood.unknowns import NODES, SIZE

DOSES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10])


def site(movement=1.0, growth=1.0, noise=0.02, top=1500.0, place=("", ""), error=0.0):
    """Each coefficient of D = 0.004 + 1e-5·u and G = 1.2(1 - u/1800), times these factors, is measured once."""
    u = NODES * top
    laws = np.concatenate([movement * (0.004 + 1e-5 * u), growth * 1.2 * (1 - u / 1800)])
    shared = np.kron(np.diag([0, error**2]), np.ones((SIZE, SIZE)))
    information = np.linalg.inv(np.diag((noise * np.repeat([0.01, 1], SIZE)) ** 2) + shared)
    own = WellLikelihood(
        top=top, information=information, vector=information @ laws, error=shared, likeliest=laws, pace=1
    )
    return Site(str(id(own)), Place(*place), own, (0.0, 0.9 * top))


def arms(*groups):
    return [Arm(str(k), condition) for k, condition in enumerate(contrasts.comparable(groups))]


def width(sites, law=2):
    return np.ptp(np.quantile(Joint(nested([sites])[0]).at(np.array([700.0])).laws[law - 1], [0.05, 0.95]))


def test_precise_wells_compare_as_in_a_t_test():
    treated, control = [0.55, 0.7, 0.62, 0.81, 0.66, 0.6], [0.95, 1.1, 1.02, 0.88, 1.0, 1.07]
    conditions = nested([[site(movement=f, noise=0.002) for f in group] for group in (treated, control)])
    expected = stats.ttest_ind(np.log(treated), np.log(control)).confidence_interval(0.9)
    found = contrasts.movement(*conditions).quantile([0.05, 0.95])
    assert found.mean() == pytest.approx(np.mean(expected), abs=0.01)
    assert np.ptp(found) == pytest.approx(np.ptp(expected), rel=0.15)


def test_wells_that_vary_severalfold_still_give_a_finite_ratio():
    treated, control = nested([[site(movement=r * f) for f in (0.4, 1, 2.5)] for r in (0.5, 1)])
    lower, ratio, upper = np.exp(contrasts.movement(treated, control).quantile([0.05, 0.5, 0.95]))
    assert ratio == pytest.approx(0.5, rel=0.05) and 0.1 < lower < 0.3 and 1 < upper < 2.5  # a t-test: 0.1 to 2.5


def test_many_weak_wells_make_a_firm_law_but_keep_the_error_that_they_share():
    assert width([site(noise=0.3) for _ in range(32)]) < 0.4 * width([site(noise=0.3) for _ in range(2)])
    assert width([site(error=0.1) for _ in range(32)]) == pytest.approx(2 * 1.645 * 0.1, rel=0.15)


def test_the_error_that_all_wells_share_cancels_in_a_difference_but_one_conditions_own_does_not():
    def half_width(*errors):
        growth = compare([arms(*([site(error=error) for _ in range(6)] for error in errors))], ["G"])[0]
        return (growth.upper - growth.lower) / 2

    assert half_width(0.03, 0.03) == pytest.approx(half_width(0, 0), rel=0.01)
    assert half_width(0.2, 0) == pytest.approx(1.645 * 0.2, rel=0.1)


def test_wells_that_contradict_each_other_widen_their_own_condition_however_many_others_agree():
    growths, steady = np.array([0.6, 1.2, 2.4]), [[site() for _ in range(3)] for _ in range(6)]
    mixed, control, other, *_ = arms([site(growth=g) for g in growths], *steady)
    means = growths * 1.2 * (1 - 675 / 1800)
    wide, narrow = (compare([(arm, control)], ["G"])[0] for arm in (mixed, other))
    assert (wide.upper - wide.lower) / 2 > 1.645 * stats.sem(means) and not wide.differs
    assert narrow.upper - narrow.lower < 0.1


def test_sites_do_not_count_as_wells_nor_wells_as_repeats():
    growths = [0.8, 1.0, 1.25] * 6
    flat = width([site(growth=g) for g in growths])
    assert width([site(growth=g, place=("", str(g))) for g in growths]) > 2 * flat
    assert width([site(growth=g, place=(str(g), "")) for g in growths]) > 2 * flat


def test_a_condition_that_stays_sparser_has_the_same_movement():
    sparse, dense = arms([site(growth=0.0, top=700) for _ in range(3)], [site() for _ in range(3)])
    movement, growth = compare([(sparse, dense)])
    assert movement.estimate == pytest.approx(1, abs=0.01) and not movement.differs
    assert growth.estimate == pytest.approx(-1.2 * (1 - 315 / 1800), rel=0.01) and growth.differs


@pytest.mark.parametrize("ratio", [0.6, 0.8, 0.85, 0.9, 1])
def test_the_word_the_interval_and_the_p_value_agree_and_more_comparisons_ask_more(ratio):
    pair = arms(*([site(movement=r * f) for f in (0.93, 1, 1.07)] for r in (ratio, 1)))
    alone, among = compare([pair])[0], compare([pair] * 5)[0]
    for found in (alone, among):
        assert found.differs == (found.upper < 1) == (found.p_value < 0.1) == found.statement.startswith("Slower")
    assert among.lower < alone.lower < ratio < alone.upper < among.upper


def test_wells_without_growth_get_no_shape_and_no_capacity():
    law = Joint(nested([[site(growth=g) for g in (-0.01, 0.012)]])[0]).closed_forms(1500).laws["G"].chosen
    assert (law.name, [own.name for own in law.constants]) == ("constant", ["rate"])


def test_a_constants_interval_is_no_narrower_than_the_band():
    joint = Joint(nested([[site(movement=f, noise=0.3) for f in (0.9, 1, 1.1)]])[0])
    at_zero = {own.name: own for own in joint.closed_forms(1500).laws["D"].chosen.constants}["D at zero density"]
    lower, upper = np.quantile(joint.at(np.zeros(1)).D, [0.06, 0.94])
    assert 0 <= at_zero.lower <= lower < 0.004 < upper <= at_zero.upper


def series(ec50):
    control, *dosed = arms(*([site(movement=1 - 0.8 * d / (d + ec50)) for _ in range(2)] for d in (0, *DOSES)))
    return Series("drug", "uM", DOSES, dosed, control), compare([(arm, control) for arm in dosed])


def test_a_hill_curve_is_recovered_in_the_law_that_responds_if_the_doses_bracket_it():
    own, differences = series(0.3)
    movement, growth = (response(own, law, differences) for law in "DG")
    assert (movement.ec50.value, movement.maximal.value) == pytest.approx((0.3, 0.2), rel=0.08)
    assert not growth.identified and "no response within these doses" in growth.statement
    own, differences = series(30)
    weak = response(own, "D", differences)
    assert weak.responds and weak.ec50 is None and "add higher doses" in weak.statement


def test_gr50_is_the_dose_at_which_gr_is_a_half():
    gr = 1 - 1.2 * DOSES / (DOSES + 0.3)
    rates = [k + np.array([-0.005, 0, 0.005]) for k in 0.8 * np.log2(1 + np.append(1, gr))]
    found = growth_inhibition(Series("drug", "uM", DOSES, [], None), rates)
    assert (found.gr50.value, found.gr_max.value) == pytest.approx((0.3 * 0.5 / 0.7, gr[-1]), rel=0.03)


def test_a_hypothesis_is_fitted_and_a_wrong_one_is_ruled_out():
    joint, law = Joint(nested([[site() for _ in range(4)]])[0]), SimpleNamespace(identified=True)
    free = put_to_test("r*(1 - u/K)", "G", joint, law)
    assert {own.name: own.value for own in free.constants} == pytest.approx({"r": 1.2, "K": 1800}, rel=0.01)
    assert not free.rejected and not put_to_test("0.004 + u/10^5", "D", joint, law).rejected
    assert put_to_test("r*(1 - u/1300)", "G", joint, law).rejected
    assert put_to_test("a*b*(1 - u/1800)", "G", joint, law).constants[0].upper is None


@pytest.mark.parametrize("text", ["__import__('os').getcwd()", "u.real", "1/0", "a+b+c+d+e", "", "9^9^9^9", "U"])
def test_a_hypothesis_that_is_not_a_form_is_refused(text):
    with pytest.raises(CellpdeError, match=r"hypothesis\.G"):
        hypotheses_of(Settings.build({"hypothesis.G": text}))


def test_an_edge_effect_is_told_from_a_treatment_that_lies_at_the_edge():
    def wells(condition):
        return [
            PlateWell(row=0, column=k, edge=k < 6, condition=condition(k), failed=False, values={"G": g})
            for k, g in enumerate(1 - 0.3 * (np.arange(12) < 6) + 0.02 * np.cos(np.arange(12) * 2))
        ]

    assert "by -0.3 1/day" in edge_effect(wells(lambda k: str(k % 2)), "G", 2)
    assert edge_effect(wells(lambda k: str(k < 6)), "G", 2) == ""
