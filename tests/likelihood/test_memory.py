"""What real cells do below the equation's scale, against simulations that know nothing of the filter."""

import numpy as np
import pytest

from cellpde.analysis.record import rms
from cellpde.config import Evidence
from cellpde.io.screening import screened
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.linearise import linearise
from cellpde.likelihood.memory import Shells
from cellpde.likelihood.noise import Noise, Ripples
from cellpde.likelihood.tracks.motion import motion_of
from cellpde.likelihood.unknowns import SINGLE
from cellpde.simulation.scenario import Scenario

CLOSE = {"persistence_hours": 1.5, "frames": 97, "hours": 24}


def fitted(scenario):
    well = screened(scenario.simulate())
    likelihood, u = linearise(well, Evidence(), motion_of(well)), np.linspace(*np.nanquantile(well.u, [0.05, 0.95]), 50)
    draws = SINGLE.curves(likelihood.whole.shapes.draw(np.random.default_rng(0), 500), likelihood.top).at(u).D
    return likelihood, np.quantile(draws, [0.05, 0.5, 0.95], 0), scenario.laws(u)[0]


@pytest.mark.parametrize(("tau", "variety"), [(0.06, 0.0), (0.0, 1.0), (0.03, 0.5)])
def test_the_covariance_is_the_scattering_function_of_walkers(tau, variety):
    frames, rng, D = Frames.from_cells(Scenario(frames=4, hours=6).simulate(), 0.06), np.random.default_rng(0), 0.01
    spreading = D * np.diff(frames.t)[:, None, None] * frames.k2.ravel()
    shells = Shells(frames, Ripples.of(spreading, 0 * spreading, spreading, 1 + 0 * spreading))
    covariance = shells.covariance(Noise(lasting=1, persistence=tau, variety=variety))

    own, dt, tau = D * rng.lognormal(-variety / 2, variety**0.5, 20_000), frames.t[-1] / 250, tau or 1e-9
    x, velocity, kept = 0, rng.normal(0, np.sqrt(own / tau)), np.exp(-dt / tau)
    for _ in range(250):  # Langevin's equation, or a plain random walk
        velocity = kept * velocity + rng.normal(0, np.sqrt((1 - kept**2) * own / tau))
        x = x + (velocity * dt if kept else rng.normal(0, np.sqrt(2 * own * dt)))
    left = np.cos(np.outer(np.sqrt(shells.k2), x)).mean(1)
    np.testing.assert_allclose(covariance[:, 0, -1] / covariance[:, 0, 0], left, atol=0.025)


def test_no_wave_grows_where_cells_only_spread_however_fast():
    frames = Frames.from_cells(Scenario(frames=20, hours=76).simulate(), 0.03)
    spreading = 0.02 * np.diff(frames.t)[:, None, None] * frames.k2.ravel()
    shells = Shells(frames, Ripples.of(spreading, 0 * spreading, spreading, 1 + 0 * spreading))
    covariance = shells.covariance(Noise(lasting=1, persistence=0.2, steadiness=0.5))
    assert (np.abs(covariance[:, 0, 1:]) < covariance[:, :1, 0]).all()


@pytest.mark.parametrize(
    "traits",
    [
        CLOSE,
        CLOSE | {"tracks": True},
        {"persistence_hours": 1.5},
        {"variety": 1.0, "tracks": True},
        {"pushing": 1e-5, "motility": 1 / 3},
        {"lattice": 0.02},
        {"round_well": 1.05},
        {"tile_gap": 0.19},
        {"oversize": 0.06},
    ],
    ids=str,
)
def test_the_equations_diffusion_is_found(traits):
    """The median of three wells; benchmarks/worlds.py has more."""
    errors, covered = [], []
    for seed in range(3):
        likelihood, (lower, middle, upper), truth = fitted(Scenario("constant", seed=seed, **traits))
        assert likelihood.whole.settled and not likelihood.departures
        errors.append(rms(middle - truth) / rms(truth))
        covered.append(np.mean((lower < truth) & (truth < upper)))
    assert np.median(errors) < 1 / 3 and np.median(covered) > 0.7


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        ({"adhesion": 1.5e-5}, "adhesion"),
        ({"swirl": 0.3, "seeding": "scratch"}, "circles"),
        ({"drift": (0.15, 0), "window": 0.3}, "flow at"),
        ({"persistence_hours": 3, "frames": 25, "hours": 6}, "keeps changing"),
    ],
    ids=str,
)
def test_what_breaks_the_equation_is_named(traits, words):
    assert words in " ".join(fitted(Scenario("constant", **traits))[0].departures)


def test_cells_that_run_at_one_speed_get_their_persistence_time():
    """Gaussian velocities alone would explain their short waves by twice the time, and a D half as large again."""
    likelihood, (_, middle, _), truth = fitted(Scenario("constant", seeding="even", tumbling=True, **CLOSE))
    noise = likelihood.model.filters[0].noise
    assert noise.steadiness > 0.2 and 24 * noise.persistence == pytest.approx(1.5, rel=0.35)
    assert middle.mean() == pytest.approx(truth.mean(), rel=0.25)


@pytest.mark.parametrize("window", [0.0, 0.3])
def test_the_rim_counts_only_if_it_is_a_wall(window):
    likelihood = fitted(Scenario("constant", seeding="even", window=window))[0]
    assert likelihood.model.filters[0].weights.counted.all() == (not window)


def test_weak_adhesion_widens_the_band():
    free, clinging = (fitted(Scenario("constant", seeding="even", adhesion=own))[0].model for own in (0, 5e-6))
    assert clinging.error[0, 0] > 3 * free.error[0, 0]


def test_living_cells_that_are_seldom_filmed_are_not_taken_for_snapshots():
    likelihood, (_, middle, _), truth = fitted(Scenario("falling", "gompertz", "disc", frames=5, hours=48))
    assert not likelihood.model.frames.shows_same_cells()
    assert middle.mean() == pytest.approx(truth.mean(), rel=0.3)


def test_a_solve_through_snapshots_starts_on_their_count():
    likelihood = fitted(Scenario(seeding="scratch", noise="snapshots"))[0]
    assert likelihood.model.name == "independent noise"
    assert likelihood.ends[0].mean() == pytest.approx(likelihood.model.frames.mean[0], rel=0.005)


def test_tracks_follow_a_cells_own_d_as_the_well_fills():
    """With D = a + bu a cell walks with a + bu/2, however unlike the cells are."""
    scenario = Scenario("porous", seeding="even", tracks=True, variety=0.7)
    well = scenario.simulate()
    course = motion_of(well).course
    density = np.interp((course.edges[1:] + course.edges[:-1]) / 2, well.t, well.u.mean((0, 1)))
    true = np.log(scenario.laws(density / 2)[0])
    assert np.ptp(true) > 0.5
    np.testing.assert_allclose(course.change - course.change.mean(), true - true.mean(), atol=0.12)


@pytest.mark.parametrize(("noise", "same"), [("snapshots", False), ("living", True)])
def test_a_small_colony_of_fresh_cells_is_not_taken_for_the_same_cells(noise, same):
    wells = (Scenario("porous", "logistic", "disc", noise, 5, 16, seed=seed).simulate() for seed in range(12))
    assert {Frames.from_cells(well, 0.05).shows_same_cells() for well in wells} == {same}
