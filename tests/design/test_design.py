import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import cellpde
from cellpde.cli import main
from cellpde.config import Evidence
from cellpde.design.assay import Assay
from cellpde.design.expectation import Expectation, wells_to_detect
from cellpde.design.field import Field
from cellpde.design.information import Course, Noise
from cellpde.estimate.bands import laws_likelihood
from cellpde.likelihood.linearise import linearise
from cellpde.likelihood.unknowns import SIZE
from cellpde.physics.laws import Curves
from cellpde.simulation.scenario import Scenario

U = np.linspace(0, 3600, 50)
FEW = {"seedings": ["same", "even"], "densities": [900], "hours": [12], "intervals": [2], "track_minutes": 60}
G_LEVEL = np.repeat([0, 1], SIZE)


def course(D, G, seeding="even", density=500, days=1):
    return Course.of(Field.seeded(seeding, density, (1.41, 1.05)), Curves(U, D + 0 * U, G + 0 * U), days)


def test_counts_of_dividing_cells_hold_the_information_of_a_yule_process():
    """Its rate r has the information (births)/r². The rim of the field, about a sixth of it, is left out."""
    seen = course(1e-2, 1.0).information(np.linspace(0, 1, 25)).frames
    assert 0.7 < G_LEVEL @ seen @ G_LEVEL / (500 * 1.41 * 1.05 * (np.e - 1)) < 1.1


def test_noisy_densities_hold_the_information_of_a_regression():
    """With G = 0 the mean density is a line in t, whose intercept is unknown. An even field says nothing of D."""
    t = np.linspace(0, 1, 6)
    seen = course(1e-2, 0.0).information(t, Noise(40.0, 0.0, np.full(2, 0.1))).frames
    assert G_LEVEL @ seen @ G_LEVEL == pytest.approx(500**2 * len(t) * t.var() * 1.41 * 1.05 / 40, rel=0.03)
    assert np.abs(seen[:SIZE, :SIZE]).max() * 1e-4 < 1e-3


def test_theory_expects_what_the_likelihood_of_simulated_cells_holds():
    scenario = Scenario("constant", seeding="scratch", density=700, frames=7, hours=12)
    real = laws_likelihood(linearise(scenario.simulate(), Evidence()))
    own = course(*scenario.laws(U), "scratch", 700, 0.5)
    expected = Expectation.of(own, own.information(np.linspace(0, 0.5, 7)), np.array([0.04, 0.015]))
    for level in (G_LEVEL, 1 - G_LEVEL):
        assert 1 / 1.5 < np.sqrt(level @ real.information @ level / (level @ expected.information @ level)) < 1.5


@pytest.mark.parametrize("effect", [0.5, 1, 3])
def test_the_wells_to_detect_an_effect_are_the_fewest_with_the_power(effect):
    def power(n):
        control, treated = np.random.default_rng(0).normal(size=(2, n, 5000))
        return np.mean(ttest_ind(control, treated + effect).pvalue < 0.05)

    n = wells_to_detect(effect)
    assert power(n) > 0.785 and power(n - 1) < 0.815
    assert (wells_to_detect(0), wells_to_detect(1e6)) == (None, 2)


def test_the_command_writes_the_designs_beside_the_one_that_was_done(fitted, capsys):
    words = [str(word) for name, own in FEW.items() for word in (f"--{name.replace('_', '-')}", *np.ravel(own))]
    assert main(["design", str(fitted / "out"), "--out", "next", *words, "--target", "0.3", "0.2"]) == 0
    table = pd.read_csv("next/designs.csv")
    assert table.query("current")[["seeding", "hours", "frames", "wells"]].to_numpy().tolist() == [["same", 24, 6, 2]]
    others = table.query("not current")
    assert len(others) == 2 * 2 * 5 and set(others["hours"]) == {12}
    for _, film in others.groupby(["seeding", "observed"]):
        assert film["wells"].is_monotonic_increasing and film["D_error"].iloc[-1] < film["D_error"].iloc[0]
    cheapest = table.query("D_error <= 0.3 and G_error <= 0.2").nsmallest(1, "cost").iloc[0]
    assert f"reaches the target: {cheapest['wells']} well" in capsys.readouterr().out
    assert "expected error of G" in Path("next/designs.svg").read_text("utf-8")
    assert main(["design", str(fitted / "out"), "--out", "next"]) == 2


def test_wells_that_vary_need_more_of_them(result):
    one = FEW | {"seedings": "even", "observed": "positions", "wells": 3, "target": (0.001, 0.001)}
    alike, varied = (result.design("drug & <b>", **one, variation=(share, share)) for share in (0, 0.5))
    for column in ("D_error", "G_error", "wells_for_D", "wells_for_G"):
        assert (varied.table[column] > alike.table[column]).all()
    assert varied.current["wells_for_D"] >= wells_to_detect(np.log(1.3) / 0.5)
    assert varied.cheapest is None and "No design" in str(varied)


def test_a_design_does_not_win_by_measuring_a_narrow_range(result):
    limits = FEW | {"seedings": "even", "observed": "tracks", "densities": (100, 900), "wells": 12, "hours": 6}
    sparse, dense = result.design(**limits).table[1:].sort_values("density")["D_error"]
    assert sparse > 1.5 * dense


def test_a_result_of_format_1_has_designs():
    with tarfile.open(Path(__file__).parents[1] / "stored/format_1.tar.xz") as archive:
        archive.extractall(filter="data")
    errors = cellpde.load("fit").design(**FEW, observed="positions").table[["D_error", "G_error"]]
    assert ((errors > 0.02) & (errors < 2)).all(axis=None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--condition placebo", "no condition 'placebo'"),
        ("--seedings spiral", "choose from same"),
        ("--hours nan", "hours must be from"),
        ("--wells 0", "wells must be a whole number"),
        ("--range 900 100", "lower density first"),
        ("--observed densities", "result is of positions"),
        ("--observed positions --hours 4 --intervals 3", "needs 3 frames"),
        ("--hours 6 12 24 48 --densities 1 2 3 4 5 6 7 8", "list fewer"),
    ],
)
def test_limits_that_cannot_be_met_get_one_message_and_leave_nothing(words, message, fitted, capsys):
    assert main(["design", str(fitted / "out"), "--out", "next", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_wide_bands_raise_the_errors_above_theory(result):
    def widened(well):
        middle = np.median(well.draws.laws, 1, keepdims=True)
        draws = well.draws.model_copy(update={"laws": middle + [[[1]], [[4]]] * (well.draws.laws - middle)})
        band = {end: well.G.mean + 4 * (getattr(well.G, end) - well.G.mean) for end in ("lower", "upper")}
        return well.model_copy(update={"draws": draws, "G": well.G.model_copy(update=band)})

    assert Assay([widened(result[0])]).inflation[1] > 2 * Assay([result[0]]).inflation[1]


@pytest.mark.parametrize("radial", [False, True])
def test_a_profile_of_densities_keeps_its_seeding_unless_cells_are_located(result, radial):
    well, maps = result[0], result[0].maps
    profile = {name: getattr(maps, name).mean(1, keepdims=True) for name in ("data", "fit")}
    counts = well.counts.model_copy(update={"data": well.counts.data + 0.5})
    well = well.model_copy(
        update={"maps": maps.model_copy(update=profile), "counts": counts, "radial": radial, "likelihood": None}
    )
    table = (
        result.model_copy(update={"replicates": [well]}).design(well.condition, **FEW, wells=1, variation=(0, 0)).table
    )
    assert table["observed"][0] == "densities" and (table["D_error"] > 0).all()
    assert table.groupby("observed")["seeding"].nunique().to_dict() == {"densities": 1, "positions": 2, "tracks": 2}


def test_the_splines_reach_as_far_as_a_fits_do():
    """The fit's is a quantile in the tail, which only a large field holds steady."""
    scenario = Scenario("constant", seeding="even", density=1700, frames=4, hours=12, size=(3, 3))
    expected = course(*scenario.laws(U), "even", 1700, 0.5).top
    assert expected == pytest.approx(linearise(scenario.simulate(), Evidence()).top, rel=0.06)
