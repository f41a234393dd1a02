"""What tracks give, against known walks and lineages."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellpde.io.well import Well
from cellpde.likelihood.tracks import Motion, motion_of
from cellpde.simulation.scenario import Scenario

D = 0.012
CLOSE = Scenario("constant", seeding="even", frames=49, hours=12, tracks=True)
COARSE = replace(CLOSE, frames=12, hours=44)


def motion(scenario, **figures):
    return motion_of(replace(scenario, **figures).simulate())


def holds(estimate, truth):
    """Within twice the 90% interval, so that no seed fails by chance."""
    return 2 * estimate.lower - estimate.value <= truth <= 2 * estimate.upper - estimate.value


def walkers(seed, cells=300, t=None, diffusion=0.001):
    """Brownian cells in a field of 2 mm, far from its edges."""
    rng, t = np.random.default_rng(seed), np.arange(20) / 96 if t is None else t
    steps = rng.normal(size=(len(t), cells, 2)) * np.sqrt(2 * diffusion * np.diff(t, prepend=t[0]))[:, None, None]
    xy = rng.uniform(0.5, 1.5, (cells, 2)) + steps.cumsum(0)
    well = Well.from_cells("walkers", "", t, tuple(xy), (2.0, 2.0), (20, 20))
    return replace(well, tracks=(np.arange(cells),) * len(t))


@pytest.mark.parametrize(
    "figures",
    [{}, {"tumbling": True}, {"window": 0.2, "track_gaps": 0.1, "track_breaks": 0.03, "wrong_links": 0.03}],
    ids=str,
)
def test_persistent_cells_give_their_long_time_d(figures):
    found = motion(CLOSE, persistence_hours=1, jitter=0.001, **figures)
    assert found.diffusion.value == pytest.approx(D, rel=0.1) and holds(found.diffusion, D)
    assert found.persistence.value == pytest.approx(1 / 24, rel=0.1) and found.persistence.lower > 0
    assert found.offset.value == pytest.approx(4e-6, rel=0.3)
    assert found.curve(found.lags) == pytest.approx(found.msd, rel=0.15)
    assert found.variety.value < 0.1


def test_coarse_frames_bound_the_persistence_of_cells_that_leave():
    found = motion(COARSE, window=0.3)
    assert found.diffusion.value == pytest.approx(D, rel=0.06)
    assert found.persistence.lower == 0 and found.persistence.upper < 1 / 24


def test_a_law_of_density_is_neither_persistence_nor_variety():
    found = motion(COARSE, diffusion="porous", seeding="patches", frames=45)
    assert found.persistence.lower == 0 and found.variety.value < 0.08


def test_varied_cells_give_their_mean_and_spread():
    found = motion(CLOSE, variety=0.7, size=(2, 2), proliferation=0)
    assert found.diffusion.value == pytest.approx(D, rel=0.08)
    assert found.variety.value == pytest.approx(np.expm1(0.7**2), rel=0.2)
    assert Motion.model_validate_json(found.model_dump_json()).covariance == pytest.approx(found.covariance)
    assert found.covariance[0, 3] > 0


def test_a_drift_is_measured_and_is_no_persistence():
    found = motion(CLOSE, window=0.2, drift=(0.3, -0.1))
    assert found.velocity == pytest.approx((0.3, -0.1), abs=3.5 * max(found.velocity_error))
    assert max(found.velocity_error) < 0.02 and found.persistence.lower == 0
    assert found.diffusion.value == pytest.approx(D, rel=0.06)


def test_a_shaking_stage_and_links_to_far_cells_change_nothing():
    well, rng = walkers(0), np.random.default_rng(1)
    numbers, tracks = np.arange(300), []
    for _ in well.t:
        mixed = rng.choice(300, 10, replace=False)
        numbers[mixed] = numbers[mixed[::-1]]
        tracks.append(numbers.copy())
    found = motion_of(replace(well, cells=tuple(xy + rng.normal(0, 0.02, 2) for xy in well.cells), tracks=tracks))
    assert found.diffusion.value == pytest.approx(motion_of(well).diffusion.value, rel=0.05)
    assert found.cut_links == pytest.approx(10 / 300, rel=0.1)
    assert np.abs(found.velocity).max() < 2 * min(found.velocity_error)


def test_uneven_frames_are_paired_by_their_times():
    t = np.delete(np.arange(40), [3, 4, 11, 20, 21, 22, 30]) / 96
    assert motion_of(walkers(0, t=t)).diffusion.value == pytest.approx(0.001, rel=0.06)


def test_the_interval_of_d_covers():
    intervals = [motion_of(walkers(seed, 100)).diffusion for seed in range(30)]
    assert sum(one.lower <= 0.001 <= one.upper for one in intervals) >= 22
    assert all(one.upper / one.lower < 1.5 for one in intervals)


@pytest.mark.parametrize(
    "figures", [{}, {"frames": 5}, {"frames": 45, "track_gaps": 0.1, "track_breaks": 0.05}], ids=str
)
def test_division_and_death_are_told_apart(figures):
    found = motion(COARSE, proliferation=0, turnover=0.6, size=(2, 2), window=0.3, **figures)
    for rate in (found.division, found.death):
        assert rate.value == pytest.approx(0.6, rel=0.15) and holds(rate, 0.6)


def test_broken_tracks_and_leaving_cells_are_no_deaths():
    found = motion(CLOSE, window=0.2, track_breaks=0.05, track_gaps=0.05)
    assert found.death.value < 0.15 and holds(found.death, 0) and found.division.lower > 0.8


def test_no_tracks_no_lineages_and_no_movement():
    well = walkers(0)
    assert motion_of(well).division is None
    assert motion_of(replace(well, tracks=None)) is None
    assert motion_of(walkers(0, diffusion=0)) is None


@settings(max_examples=40)
@given(st.integers(0, 60), st.integers(2, 8), st.floats(0, 1), st.sampled_from([0, 1e-4, 0.02]), st.integers(0, 99))
def test_any_labels_give_nothing_or_ordered_finite_intervals(cells, frames, spoilt, pixel, seed):
    well, rng = walkers(seed, cells, np.arange(frames) / 96), np.random.default_rng(seed)
    tracks = tuple(np.where(rng.random(cells) < spoilt**3, rng.integers(-1, 70, cells), own) for own in well.tracks)
    cells = tuple(np.round(xy / pixel) * pixel if pixel else xy for xy in well.cells)
    found = motion_of(replace(well, cells=cells, tracks=tracks, parents=dict(rng.integers(0, 70, (9, 2)).tolist())))
    for one in (found and (found.diffusion, found.persistence, found.offset, found.variety, found.death)) or ():
        assert one is None or 0 <= one.lower <= one.value <= one.upper < np.inf


@settings(max_examples=5)
@given(st.integers(0, 99))
def test_the_order_of_rows_does_not_matter(seed):
    well, order = walkers(seed, 60), np.random.default_rng(seed).permutation(60)
    shuffled = replace(well, cells=tuple(xy[order] for xy in well.cells), tracks=tuple(k[order] for k in well.tracks))
    assert motion_of(shuffled).diffusion == motion_of(well).diffusion
