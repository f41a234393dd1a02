import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.physics import solver
from cellpde.physics.domain import Domain, regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import Diverged, durations

U = np.linspace(0, 4, 401)


def solve(start, spacing, intervals, u, D, G, steps=60):
    return solver.solve(
        Curves(u, D, G), start, Domain(start.shape, np.multiply(spacing, start.shape)), intervals, steps
    )


def centres(n, length=1.0):
    return (np.arange(n) + 0.5) * length / n


def cosine_error(n, steps):
    x, y = np.meshgrid(centres(n), centres(n, 2), indexing="ij")
    wave = np.cos(np.pi * x) * np.cos(np.pi * y)
    u = solve(2 + wave, (1 / n, 2 / n), np.array([1.0]), U, 0.05 + 0 * U, 0 * U, steps)[..., -1]
    return np.abs(u - 2 - wave * np.exp(-0.1 * np.pi**2)).max()


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(1, 9), st.floats(1e-4, 0.3))
def test_diffusion_conserves_cells_and_keeps_them_positive(seed, nx, ny, size):
    start = np.random.default_rng(seed).uniform(0, 3, (nx, ny))
    u = solve(start, (0.1, 0.07), np.array([0.3, 0.7]), U, size * (0.1 + U**2), 0 * U)
    assert u.sum((0, 1)) == pytest.approx(start.sum(), rel=1e-5)
    assert u.min() > -1e-9


def test_second_order_in_space():
    assert np.log2(cosine_error(16, 200) / cosine_error(32, 200)) == pytest.approx(2, abs=0.1)


def test_second_order_in_time_towards_the_logistic_curve():
    exact = 1 / (1 + 9 * np.exp(-3))
    ends = (solve(np.full((2, 1), 0.1), (1, 1), np.array([3.0]), U, 0 * U, 1 - U, steps) for steps in (60, 120))
    coarse, fine = (abs(u[0, 0, -1] - exact) for u in ends)
    assert fine < 1e-4
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.15)


def test_barenblatts_solution_of_the_porous_medium():
    def exact(t):  # of u_t = (u²)_xx
        return np.maximum(1 - centres(300, 8) ** 2 / (12 * t ** (2 / 3)), 0)[:, None] / t ** (1 / 3)

    u = solve(exact(1), (8 / 300, 1), np.array([2.0]), U, 2 * U, 0 * U)[..., -1]
    assert np.abs(u - exact(3)).mean() < 2e-4


def test_beyond_the_range_growth_never_rises():
    u = np.linspace(0, 1, 11)
    end = solve(np.full((2, 1), 5.0), (1, 1), np.array([1.0]), u, 0 * u, 0.5 * u)[0, 0, -1]
    assert end == pytest.approx(5 * np.exp(0.5), rel=1e-4)


def test_a_spreading_spot_in_polar_geometry():
    def exact(t):
        return np.exp(-(centres(200, 4)[:, None] ** 2) / (0.4 * t)) / t

    u = solver.solve(Curves(U, 0.1 + 0 * U, 0 * U), exact(1), Domain((200, 1), (4, 1), inner=0.0), np.array([2.0]))
    assert np.abs(u[..., -1] - exact(3)).max() < 2e-4


def test_no_cell_crosses_a_round_wall():
    x, y = np.meshgrid(centres(30), centres(30), indexing="ij")
    inside = np.hypot(x - 0.5, y - 0.5) < 0.4
    u = solver.solve(Curves(U, 1 + 0 * U, 0 * U), x * inside, Domain((30, 30), (1, 1), inside), np.array([1.0]))[
        ..., -1
    ]
    np.testing.assert_allclose(u, 0.5 * inside, atol=1e-3)


def test_the_spectral_laplacian_is_exact_on_the_shortest_wave():
    wave = np.outer(np.cos(7 * np.pi * centres(8)), np.cos(np.pi * centres(5, 2))).reshape(-1, 1)
    np.testing.assert_allclose(Domain((8, 5), (1, 2), spectral=True).laplacian(wave), -50 * np.pi**2 * wave, atol=1e-3)


def test_a_solve_that_runs_away_says_so():
    with pytest.raises(Diverged):
        solve(np.ones((2, 1)), (1, 1), np.array([10.0]), U, 0 * U, 5 + 0 * U)


def test_a_rate_factor_shortens_the_intervals():
    assert durations(np.array([0, 1, 3.0]), np.array([0, 1, 1.0])).tolist() == [0.5, 2]


@given(st.integers(1, 20), st.integers(1, 20))
def test_regridding_keeps_the_mean(nx, ny):
    u = np.random.default_rng(0).random((7, 5, 2))
    assert regrid(u, (nx, ny)).mean((0, 1)) == pytest.approx(u.mean((0, 1)))
