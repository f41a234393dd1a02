"""Simulated cells against theory."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import exp1

from cellpde.simulation.continuum import evolve
from cellpde.simulation.dish import Dish
from cellpde.simulation.laws import DENSITIES
from cellpde.simulation.life import Life
from cellpde.simulation.mixture import Mixture
from cellpde.simulation.scenario import Scenario

STILL = Scenario("constant", seeding="even", proliferation=0)
D = 0.012


def live(scenario, density, intervals):
    life = Life(scenario, Dish(scenario), *[np.random.default_rng(seed) for seed in (scenario.seed, 0)])
    return [frame[:2] for frame in life.frames(np.reshape(density, (-1, 1)), np.ones((1, 1, 1)), np.array(intervals))]


def solve(start, spacing, days, diffusion, growth):
    laws = Mixture.with_laws(STILL, DENSITIES, [(diffusion, growth, DENSITIES)])
    return evolve(start[None], spacing, days, laws)[0]


@pytest.mark.parametrize("tumbling", [False, True])
@pytest.mark.parametrize("hours", [0.05, 1.5])
def test_persistent_cells_follow_furths_formula(hours, tumbling):
    scenario = replace(STILL, size=(2, 2), motility=0.1, persistence_hours=hours, tumbling=tumbling)
    t, tau = np.array([0, 1 / 288, 1 / 24, 1 / 6]), hours / 24
    first, *later = (xy for xy, _ in live(scenario, 2000, np.diff(t)))
    msd = [((xy - first) ** 2).sum(1).mean() for xy in later]
    assert msd == pytest.approx(0.4 * D * (t + tau * np.expm1(-t / tau))[1:], rel=0.05)


def test_varied_cells_have_the_true_mean_and_a_long_tail():
    (first, _), (second, _) = live(replace(STILL, size=(3, 3), variety=0.7), 3000, [0.01])
    squares = ((second - first) ** 2).sum(1)
    assert squares.mean() == pytest.approx(4 * D * 0.01, rel=0.03)
    assert (squares**2).mean() / squares.mean() ** 2 == pytest.approx(2 * np.exp(0.7**2), rel=0.1)


@pytest.mark.parametrize(
    "figures", [{"pushing": 1e-5, "motility": 1 / 3}, {"lattice": 0.02, "diffusion": "porous"}], ids=str
)
def test_a_long_wave_decays_as_the_truth_says(figures):
    scenario, wave = replace(STILL, size=(0.5, 6), **figures), np.cos(np.pi * (np.arange(25) + 0.5) / 25)
    start = 1000 * (1 + 0.9 * wave)
    first, last = (np.cos(np.pi * xy[:, 0] / 0.5).mean() for xy, _ in live(scenario, start, [1.0]))
    solved = solve(start[:, None], np.array([0.02, 6]), np.ones(1), *scenario.laws(DENSITIES))[:, 0]
    amplitude = wave @ solved / solved.sum(0)
    assert np.log(last / first) == pytest.approx(np.log(amplitude[1] / amplitude[0]), rel=0.15)


def test_pushing_has_the_second_virial_slope_and_tends_to_the_mean_field():
    own, integral = 0.004, 1e-5
    height = integral / (2 * np.pi * 0.02**2) / own
    virial = integral * (exp1(height) + np.log(height) + np.euler_gamma) / height
    u = np.array([10, 3000])
    dilute, dense = (replace(STILL, motility=own / D, pushing=integral).laws(u)[0] - own) / u
    assert dilute == pytest.approx(virial, rel=0.03)
    assert 0.95 * integral < dense < integral


def test_adhesion_lowers_d_until_cells_clump():
    sticky = replace(STILL, adhesion=1e-5)
    assert sticky.laws(np.array([200, 2000]))[0] == pytest.approx([D - 200e-5, 0], rel=0.03)
    crowding = [Dish(sticky).sensed(xy).mean() for xy, _ in live(replace(sticky, adhesion=2e-5), 1000, [0.6])]
    assert crowding[1] > 1.2 * crowding[0]


@pytest.mark.parametrize(
    "figures",
    [{}, {"stages": 10}, {"stages": 4, "turnover": 0.5}, {"turnover": 1.0}, {"lattice": 0.022}, {"pushing": 1e-5}],
    ids=str,
)
def test_cells_multiply_at_the_true_rate(figures):
    scenario = replace(STILL, proliferation=1, size=(2, 2), **figures)
    first, last = (len(xy) / 4 for xy, _ in live(scenario, 600, [0.5]))
    solved = solve(np.full((1, 1), first), np.ones(2), np.array([0.5]), *scenario.laws(DENSITIES))
    assert np.log(last / first) == pytest.approx(np.log(solved[0, 0, 1] / first), rel=0.1)


def test_staged_cells_do_not_divide_twice_in_quick_succession():
    def most_heirs(stages):
        *_, (_, ancestor) = live(replace(STILL, proliferation=1, stages=stages), 400, [0.25])
        return np.bincount(ancestor).max()

    assert most_heirs(30) == 2 < most_heirs(1)


def test_a_drift_carries_cells_and_keeps_the_window_full():
    scenario = replace(STILL, size=(1, 1), hours=12, window=0.2, drift=(0.6, 0), motility=0.1)
    (first, _), (last, _) = live(scenario, 1000, [0.5])
    seen = (np.abs(last - Dish(scenario).extent / 2) < 0.5).all(1)
    assert (last - first)[seen].mean(0) == pytest.approx([0.3, 0], abs=0.01)
    assert seen.sum() == pytest.approx(1000, rel=0.1)


def test_a_swirl_turns_cells_about_the_centre_at_its_top_speed():
    (first, _), (last, _) = live(replace(STILL, size=(1, 1), swirl=0.3, motility=0), 1000, [0.01])
    assert np.linalg.norm(last - 0.5, axis=1) == pytest.approx(np.linalg.norm(first - 0.5, axis=1))
    assert np.linalg.norm(last - first, axis=1).max() == pytest.approx(0.003, rel=0.01)


def test_a_round_wall_neither_gathers_nor_repels_cells():
    scenario = replace(STILL, diffusion="porous", size=(2, 2), round_well=2, persistence_hours=1)
    *_, (xy, _) = live(scenario, 2000, [0.3])
    r = np.linalg.norm(xy - 1, axis=1)
    assert r.max() <= 1 and np.mean(r > 0.95) == pytest.approx(1 - 0.95**2, rel=0.1)


def test_the_solve_damps_a_wave_at_the_exact_rate():
    wave = np.cos(np.pi * (np.arange(50) + 0.5) / 50)[:, None]
    laws = np.full_like(DENSITIES, D), np.full_like(DENSITIES, 0.5)
    last = solve(500 + 100 * wave, np.array([0.02, 1]), np.ones(1), *laws)[..., 1]
    assert last == pytest.approx(np.exp(0.5) * (500 + 100 * np.exp(-D * np.pi**2) * wave), rel=1e-4)
