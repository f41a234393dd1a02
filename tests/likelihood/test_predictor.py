import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.analysis.record import rms
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.free_run import FreeRun
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import DIFFUSION, GROWTH, SINGLE, Layout, Splines
from cellpde.physics.solver import solve
from cellpde.physics.system import System
from cellpde.simulation.scenario import Population, Scenario

WELL = Scenario(seeding="disc", frames=3, hours=8).simulate()
LAWS = np.zeros(SINGLE.count)
LAWS[DIFFUSION], LAWS[GROWTH] = np.linspace(0.005, 0.02, 7), np.linspace(1.4, 0, 7)


def predicted(frames, unknowns, *sensing):
    start = np.pad(frames.u[..., 0].reshape(-1, 1), ((0, 0), (0, SINGLE.count)))
    return list(Predictor(frames, Splines(SINGLE, 1800), unknowns, *sensing).run(start[None]))[-1][0]


def test_without_sensing_the_prediction_is_the_forward_solve():
    frames = Frames.from_grid(WELL)
    solved = solve(SINGLE.curves(LAWS, 1800), frames.u[..., 0], frames.domain, np.diff(frames.t))[..., -1]
    assert rms(predicted(frames, LAWS)[:, 0] - solved.ravel()) < 0.005 * rms(solved)


def test_a_free_run_misses_the_counts_alike_with_and_without_its_derivatives():
    run, unknowns = FreeRun(Frames.from_grid(WELL), Splines(SINGLE, 1800), counts_only=True), LAWS.copy()
    unknowns[SINGLE.lag] = 0.2
    run.blocks(unknowns)
    assert run.misfit(unknowns) == pytest.approx(run.misfits[0], rel=1e-3)


@pytest.mark.parametrize("index", range(SINGLE.memory.start))
def test_every_sensitivity_matches_central_differences_with_sensing_on(index):
    frames, unknowns, change = Frames.from_cells(WELL, 0.045), LAWS.copy(), np.zeros(SINGLE.count)
    unknowns[SINGLE.lag], change[index] = 0.1, 2e-4 if index < DIFFUSION.stop else 0.02
    above, below = (predicted(frames, unknowns + sign * change, 0.04, 0.9)[:, 0] for sign in (1, -1))
    slope = (above - below) / (2 * change[index])
    assert rms(predicted(frames, unknowns, 0.04, 0.9)[:, 1 + index] - slope) < 0.03 * rms(slope)


@pytest.mark.parametrize("name", ["D2", "G1", "C12", "C21", "S12"])
def test_the_sensitivities_of_two_populations_match_too(name):
    well = Scenario(frames=3, hours=8, size=(0.6, 0.5), populations=(Population("a"), Population("b"))).simulate()
    frames, layout = Frames.from_cells(well, 0.045), Layout(System(well.populations, ((0, 1, 2),)))
    unknowns = np.pad(np.concatenate([LAWS[:14], LAWS[:14], np.repeat([2e-4, -3e-4, 0.5], 7)]), (0, 8))
    start = np.pad(frames.stacked[..., 0].reshape(2, -1, 1), ((0, 0), (0, 0), (0, layout.count)))
    change = 0.02 * np.eye(layout.count)[index := layout.parts[name].start + 2] * unknowns
    above, below, middle = (
        list(Predictor(frames, Splines(layout, 1800), unknowns + sign * change, 0.04, 0.9).run(start))[-1]
        for sign in (1, -1, 0)
    )
    slope = (above - below)[..., 0] / (2 * change[index])
    assert rms(middle[..., 1 + index] - slope) < 0.03 * rms(slope)


@given(st.integers(0, 1000), st.integers(1, 8))
def test_a_likelihood_as_least_squares_is_its_excess_over_its_minimum(seed, rows):
    rng, sizes = np.random.default_rng(seed), np.geomspace(1e-3, 1, 4)
    design, target, x = 10 * rng.normal(size=(rows, 4)) / sizes, rng.normal(size=rows), rng.normal(size=4) * sizes
    likelihood = Quadratic(design.T @ design, design.T @ target)
    least = likelihood(np.linalg.lstsq(design, target)[0])
    assert np.sum((likelihood.least_squares(sizes) @ [*x, -1]) ** 2) == pytest.approx(likelihood(x) - least, rel=1e-6)
