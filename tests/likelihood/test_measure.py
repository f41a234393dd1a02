from dataclasses import replace

import numpy as np
import pytest

from cellpde.analysis.verdicts import rms, verdicts
from cellpde.config import Evidence
from cellpde.likelihood.basis import DIFFUSION, GROWTH, UNKNOWNS, Basis
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.measure import measure
from cellpde.likelihood.predictor import Predictor
from cellpde.physics.solver import solve
from cellpde.simulation.scenario import Scenario


def judged(well):
    u = np.linspace(*np.nanquantile(well.u, [0.05, 0.95]).clip(0), 50)
    return u, verdicts(measure(well, Evidence(), 0), u, well)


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
def test_known_laws_are_recovered(scenario, within):
    u, found = judged(scenario.simulate())
    for verdict, truth in zip(found, scenario.laws(u)):
        assert verdict["identified"]
        assert rms(verdict["mean"] - truth) < within * rms(truth)


@pytest.mark.parametrize("seed", range(3))
def test_snapshots_of_a_flat_field_give_growth_but_not_diffusion(seed):
    _, (D, G) = judged(Scenario(seeding="even", noise="snapshots", seed=seed).simulate())
    assert (D["identified"], G["identified"]) == (False, True)
    assert D["bound"] and D["advice"]


def test_the_laws_scale_with_the_units():
    well = Scenario(frames=6).simulate()
    cells = tuple(xy / 20 for xy in well.cells)
    small = replace(well, t=well.t / 50, u=well.u * 400, size=(1.41 / 20, 1.05 / 20), cells=cells)
    (_, (D, G)), (_, (small_D, small_G)) = judged(well), judged(small)
    assert rms(small_D["mean"] * 400 / 50 - D["mean"]) < 0.03 * rms(D["mean"])
    assert rms(small_G["mean"] / 50 - G["mean"]) < 0.03 * rms(G["mean"])


def test_a_lag_is_kept_only_where_there_is_one():
    plain, slow = (measure(Scenario(lag_hours=hours).simulate(), Evidence(), 0).rate_factor for hours in (0, 8))
    assert (plain == 1).all()
    assert slow[0] < 0.5 < slow[-1] == 1


def test_the_predictor_agrees_with_the_solver_and_with_finite_differences():
    frames = Frames.from_grid(Scenario(noise="grid", frames=3, hours=12).simulate())
    basis, unknowns, start = Basis(1800), np.zeros(UNKNOWNS), frames.u[..., 0].clip(50)
    unknowns[DIFFUSION], unknowns[GROWTH] = np.linspace(0.005, 0.02, 7), np.linspace(1.4, 0, 7)
    *_, state = Predictor(frames, basis, unknowns).run(np.pad(start.reshape(-1, 1), ((0, 0), (0, UNKNOWNS))))

    def solved(x, u=np.linspace(0, 1800, 400)):  # noqa: B008
        laws = basis.diffusion(u) @ x[DIFFUSION], basis.growth(u) @ x[GROWTH]
        return solve(start, frames.spacing, np.diff(frames.t), u, *laws)[..., -1].ravel()

    assert rms(state[:, 0] - solved(unknowns)) < 0.005 * rms(state[:, 0])
    for index in (2, 10):
        slope = (solved(unknowns + 1e-5 * np.eye(UNKNOWNS)[index]) - solved(unknowns)) / 1e-5
        assert rms(state[:, 1 + index] - slope) < 0.05 * rms(slope)
