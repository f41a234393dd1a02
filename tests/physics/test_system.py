import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from cellpde.config import Populations
from cellpde.errors import CellpdeError
from cellpde.physics.domain import Domain
from cellpde.physics.laws import Curves
from cellpde.physics.solver import solve
from cellpde.physics.system import System

U, ONE_BIN, RIVALS = np.linspace(0, 4000, 100), Domain((1, 1), (1, 1)), System(("green", "red"))


def curves(system, *laws):
    return Curves(U, *(law + 0 * U for law in laws), system=system)


def test_well_mixed_rivals_follow_lotka_and_volterra():
    def change(t, u):
        return u * [1.4 * (1 - (u[0] + 0.5 * u[1]) / 1800), 0.9 * (1 - (u[1] + 1.5 * u[0]) / 1500)]

    laws = curves(RIVALS, 0.01, 1.4 * (1 - U / 1800), 0.01, 0.9 * (1 - U / 1500), 0.5 * 1.4 / 1800, -0.5 * 0.9 / 1500)
    solved = solve(laws, np.array([100.0, 400]).reshape(2, 1, 1), ONE_BIN, np.array([4.0]))
    assert solved[:, 0, 0, -1] == pytest.approx(solve_ivp(change, (0, 4), [100, 400], rtol=1e-8).y[:, -1], rel=2e-3)


def test_a_cell_cycle_follows_its_matrix_exponential():
    cycle = System.of(("G1", "S/G2/M"), Populations())
    solved = solve(curves(cycle, 0.01, 0.01, 4, 3), np.array([50.0, 10]).reshape(2, 1, 1), ONE_BIN, np.array([1.5]))
    assert solved[:, 0, 0, -1] == pytest.approx(expm(1.5 * np.array([[-4, 6], [4, -3]])) @ [50, 10], rel=2e-3)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_colouring_one_population_changes_nothing(seed, count):
    parts, domain = 400 * np.random.default_rng(seed).random((count, 6, 5)), Domain((6, 5), (0.6, 0.5))
    D, G, system = 0.002 + 1e-5 * U, 1.2 * (1 - U / 1800), System(tuple("abcd"[:count]))
    coloured = solve(curves(system, *[D, G] * count, *[0] * (count * (count - 1))), parts, domain, np.array([0.5]))
    np.testing.assert_allclose(
        coloured.sum(0), solve(Curves(U, D, G), parts.sum(0), domain, np.array([0.5])), rtol=1e-4
    )


@pytest.mark.parametrize(("pushing", "of_colours"), [(False, 0.009), (True, 0.004)])
def test_a_wave_of_all_cells_fades_at_d_and_one_of_colours_at_a_cells_own(pushing, of_colours):
    """At 1000 cells/mm², D = 0.014; its mean from zero is 0.009, and D(0) = 0.004."""
    wave, D = np.cos(np.pi * (np.arange(40) + 0.5) / 40)[:, None], 0.004 + 1e-5 * U
    laws = curves(System(("a", "b"), pushing=pushing), D, 0, D, 0, 0, 0)
    for sign, expected in ((1, 0.014), (-1, of_colours)):
        start = 500 + 5 * np.array([wave, sign * wave])
        left = solve(laws, start, Domain((40, 1), (1, 1)), np.array([5.0]))[0, ..., -1]
        assert -np.log((left * wave).mean() / 2.5) / (5 * np.pi**2) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("names", "given", "switches"),
    [
        (("A", "b"), {"switch": "a:B, b->A"}, ((0, 1, 1), (1, 0, 1))),
        (("green", "red"), {"switch": "red:green", "divide": "green:red"}, ((0, 1, 2), (1, 0, 1))),
        (("G0/G1", "G2-M", "S phase"), {}, ((0, 2, 1), (1, 0, 2), (2, 1, 1))),
        (("G1", "SG2M"), {"switch": ""}, ()),
        (("G1", "G2"), {}, ()),
    ],
)
def test_switches_are_declared_or_named(names, given, switches):
    assert System.of(names, Populations(**given)).switches == switches


@pytest.mark.parametrize("text", ["a", "a:c", "a:a", "a:b,a:b", "a:b:a"])
def test_a_switch_that_cannot_be_is_refused(text):
    with pytest.raises(CellpdeError, match=r"populations\.switch.*the populations are a, b"):
        System.of(("a", "b"), Populations(switch=text))
