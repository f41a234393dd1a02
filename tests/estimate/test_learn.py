from dataclasses import replace

import numpy as np
import pytest

from cellpde.analysis.record import rms
from cellpde.analysis.verdicts import verdicts
from cellpde.config import Settings
from cellpde.estimate import learn as learning
from cellpde.io.well import Well
from cellpde.physics.solver import Diverged
from cellpde.simulation.scenario import Scenario

WELL = Scenario("constant", seeding="scratch", frames=8, hours=28).simulate()
BRIEF = {"trainer.splits": 2, "trainer.max_epochs": 2}
FORMAT_1 = {"max_epochs": 20, "patience": 20, "improvement": 0, "steps_per_epoch": 20, "schedule": "one_cycle"}


def learn(well, settings=None):
    return learning.learn(well, Settings.build(settings or {}))[0][0]


def judged(well, settings=None):
    return (estimate := learn(well, settings)).u, verdicts(estimate, well)


@pytest.fixture(scope="module")
def usual():
    return learn(WELL)


@pytest.mark.parametrize(
    ("scenario", "within"),
    [
        (Scenario("constant", seeding="scratch"), 0.25),
        (Scenario("exponential", seeding="patches"), 0.25),
        (Scenario("constant", seeding="even"), 0.25),
        (Scenario("porous", seeding="disc", noise="missed"), 0.3),
        (Scenario("falling", seeding="disc", noise="grid"), 0.25),
    ],
)
def test_the_networks_recover_known_laws(scenario, within):
    errors = []
    for seed in range(3):  # one well in six or so is off by more, by chance
        u, found = judged(replace(scenario, seed=seed).simulate())
        assert all(verdict["identified"] for verdict in found)
        errors.append([rms(own["mean"] - truth) / rms(truth) for own, truth in zip(found, scenario.laws(u))])
    assert np.median(errors, 0).max() < within


@pytest.mark.parametrize("seed", range(2))
def test_snapshots_of_a_flat_field_give_growth_but_not_diffusion(seed):
    _, (D, G) = judged(Scenario(seeding="even", noise="snapshots", seed=seed).simulate())
    assert (D["identified"], G["identified"]) == (False, True)
    assert D["bound"] and "cellpde design" in D["advice"] and "scratch" not in D["advice"]


def test_the_laws_scale_with_the_units():
    well = Scenario(frames=6).simulate()
    cells = tuple(xy / 20 for xy in well.cells)
    small = replace(well, t=well.t / 50, u=well.u * 400, size=(1.41 / 20, 1.05 / 20), cells=cells)
    (_, (D, G)), (_, (small_D, small_G)) = judged(well), judged(small)
    assert rms(small_D["mean"] * 400 / 50 - D["mean"]) < 0.06 * rms(D["mean"])
    assert rms(small_G["mean"] / 50 - G["mean"]) < 0.06 * rms(G["mean"])


def test_a_lag_is_kept_only_where_there_is_one():
    plain, slow = (learn(Scenario(lag_hours=hours).simulate(), BRIEF).rate_factor for hours in (0, 8))
    assert (plain == 1).all()
    assert slow[0] < 0.5 < slow[-1] == 1


def test_the_reported_laws_are_the_networks_and_the_rule_stops_each_split(usual):
    D, G = verdicts(usual, WELL)
    np.testing.assert_allclose([D["mean"], G["mean"]], usual.networks.laws.mean(1), rtol=0.03)
    assert len(set(usual.networks.epochs)) > 1 and max(usual.networks.epochs) < Settings().trainer.max_epochs
    assert (usual.diagnostics.noise_model, usual.diagnostics.problems) == ("lasting scatter", [])


@pytest.mark.parametrize("change", [{"trainer.max_epochs": 1}, {"model.diffusion_width": 1}, {"model.depth": 1}])
def test_the_networks_settings_change_the_reported_law(usual, change):
    assert rms(learn(WELL, change).reported.D - usual.reported.D) > 0.002 * rms(usual.reported.D)


def test_a_biological_bound_holds_and_is_said_to_go_against_the_data(usual):
    bounded = learn(WELL, {"loss": {"bio": 100, "diffusion_bounds": [0, 0.004]}})
    assert bounded.reported.D.max() < 0.005 < 0.008 < usual.reported.D.min()
    assert not verdicts(bounded, WELL)[0]["identified"]


@pytest.mark.parametrize(
    "trainer", [{"max_epochs": 1}, {"learning_rate": 1e-5}, {"learning_rate": 30}, FORMAT_1 | {"learning_rate": 1e-4}]
)
def test_a_fit_that_diverged_or_did_not_converge_identifies_nothing(trainer):
    for verdict in judged(WELL, {"trainer": trainer})[1]:
        assert not verdict["identified"] and "The fit failed" in verdict["reason"] and verdict["bound"]


def test_the_first_releases_settings_still_give_the_laws(usual):
    _, (D, _) = judged(WELL, {"trainer": FORMAT_1, "loss.evidence": 0.3, "model.diffusion_width": 4})
    assert D["identified"] and rms(D["mean"] - usual.reported.D) < 0.15 * rms(usual.reported.D)


def test_the_density_network_follows_three_sparse_frames():
    full = Scenario(seeding="scratch", frames=3, hours=36, size=(1.44, 1.9)).simulate()
    sparse = Well.from_cells("sparse", "", full.t, tuple(xy[::4] for xy in full.cells), full.size, (15, 19))
    np.testing.assert_allclose(learn(sparse).networks.counts.mean(0), sparse.count(sparse.u), rtol=0.15)


def test_the_likelihood_can_be_skipped_and_its_failure_costs_the_paper_preset_nothing(monkeypatch):
    calls = []

    def diverge(*arguments):
        calls.append(arguments)
        raise Diverged

    for module in ("estimate.learn", "binn.datamodule"):
        monkeypatch.setattr(f"cellpde.{module}.linearise", diverge)
    assert learn(WELL, BRIEF | {"evidence.enabled": False}).evidence is None and not calls
    assert learn(WELL, BRIEF | {"preset": "paper"}).evidence is None and len(calls) == 1
