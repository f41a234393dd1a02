"""Several simulated populations against equations that are solved here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from cellpde.cli import main
from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.simulated_files import write_simulated
from cellpde.simulation.scenario import Crowding, Population, Scenario, Switch

PLAIN = Population("a"), Population("b")
SMALL = Scenario(size=(0.5, 0.4), hours=6, frames=3)
EVEN = Scenario("constant", seeding="even", density=900, frames=3, hours=24, size=(0.3, 0.3))
RIVALS = {
    "populations": (Population("b", 3, proliferation=0.5, room=0.8), Population("a", motility=2)),
    "crowding": (Crowding("a", "b", 0.4), Crowding("b", "a", 2)),
}
CYCLE = {
    "populations": (Population("G1", proliferation=0), Population("S", 0, proliferation=0)),
    "switches": (Switch("G1", "S", 40), Switch("S", "G1", 30, cells=2)),
}


def densities(well):
    return np.array([part.u.mean((0, 1)) for part in well.parts])


@pytest.mark.parametrize("figures", [{"size": (2, 2)}, {"noise": "grid", "size": (1, 1)}])
def test_mixed_counts_follow_lotka_and_volterra(figures):
    def rate(_, u):
        return u * [1.4 * (1 - (u[0] + 0.4 * u[1]) / 1800), 0.7 * (1 - (u[1] + 2 * u[0]) / 1440)]

    found = densities(replace(EVEN, motility=0.5, **RIVALS, **figures).simulate())
    assert found[:, 0] == pytest.approx([225, 675], rel=0.07)
    assert found[:, -1] == pytest.approx(solve_ivp(rate, (0, 1), found[:, 0], rtol=1e-8).y[:, -1], rel=0.05)


@pytest.mark.parametrize("noise", ["living", "snapshots"])
def test_a_fast_cycle_follows_its_matrix_exponential(noise):
    found = densities(replace(EVEN, **CYCLE, noise=noise, size=(3, 3), density=500, hours=3).simulate())
    assert found[1, 0] == 0
    assert found[:, -1] == pytest.approx(expm(np.array([[-40, 60], [40, -30]]) / 8) @ found[:, 0], rel=0.04)


def test_each_population_walks_by_its_own_law_at_the_total_density():
    populations = Population("a", 1, "porous"), Population("b", 3, motility=0.1)
    figures = {"proliferation": 0, "size": (3, 3), "hours": 0.5, "tracks": True, "sensing_radius": 0.1}
    well = replace(EVEN, populations=populations, **figures).simulate()
    steps = [np.mean((part.cells[-1] - part.cells[0]) ** 2) / (2 * well.t[-1]) for part in well.parts]
    assert steps == pytest.approx([0.001 + 0.03 * 900 / 1800 / 2, 0.0012], rel=0.07)


@pytest.mark.parametrize(
    "figures",
    [
        {"persistence_hours": 1, "pushing": 1e-5, "window": 0.1, "variety": 0.5},
        {"lattice": 0.02, "stages": 3, "noise": "missed", "stray": 0.1},
    ],
)
def test_colours_change_nothing_else_and_are_inherited(figures):
    one, two = (replace(SMALL, tracks=True, populations=own, **figures).simulate() for own in ((), PLAIN))
    assert replace(two, populations=(), kinds=None).digest() == one.digest()
    assert np.array_equal(two.truth[:5], one.truth[[0, 1, 2, 1, 2]]) and not two.truth[5:].any()
    a, b = ({*np.concatenate(part.tracks), *part.parents.values()} - {-1} for part in two.parts)
    assert two.parents and a and b and not a & b


def test_segregated_populations_keep_their_shares_and_their_places():
    scenario = Scenario(populations=(*PLAIN, Population("c")), segregated=True, size=(3, 3), hours=0.1, frames=3)
    first = np.array([part.u[..., 0] for part in scenario.mixed(1, 0, 3).simulate().parts])
    assert first.sum((1, 2)) / first.sum() == pytest.approx([0.25, 0, 0.75], abs=0.03)
    assert first.max(0).sum() / first.sum() > 0.88


def test_the_truth_is_in_the_density_of_detected_cells():
    scenario = replace(SMALL, **RIVALS, switches=(Switch("b", "a", 2, stall=1000),), noise="missed")
    u, *rows = scenario.truth
    U, zero = u / 0.9 / 1800, 0 * u
    a, b = [2 * (0.001 + 0.03 * U), 1.4 * (1 - U)], [0.001 + 0.03 * U, 0.7 * (1 - U / 0.8)]
    crowding = [zero + 1.4 * 0.6 / 1620, zero - 0.7 / 1296]
    assert np.array(rows) == pytest.approx(np.array([*a, *b, *crowding, zero, 2 * (1 - u / 900).clip(0)]), abs=1e-9)


@pytest.mark.parametrize("figures", [{"tracks": True}, {"noise": "grid"}])
def test_populations_and_their_truth_survive_the_file(figures, tmp_path):
    well = replace(SMALL, **RIVALS, **figures, switches=(Switch("a", "b", 3, 2),)).simulate()
    write_simulated([well], path := tmp_path / "cells.csv")
    (again,), (merged,) = (read_wells(path, Data(outline="rectangle", columns=own)) for own in (None, "population="))
    assert again.census() == pytest.approx(well.census(), rel=1e-4)
    assert again.truth == pytest.approx(well.truth, rel=1e-4) and merged.truth is None


def test_the_command_writes_a_series_of_ratios(tmp_path, capsys):
    command = (
        f"simulate --out {tmp_path / 'cells.csv'} --hours 1 --frames 3 --population red,room=0.8 --population green"
    )
    assert not main([*command.split(), "--ratios", "1:9,1:0"])
    alone, mixed = read_wells(tmp_path / "cells.csv", Data(outline="rectangle"))
    assert (alone.name, mixed.name, alone.populations) == ("well_1to0_1", "well_1to9_1", ("green", "red"))
    assert [own.census()[3, 0] / own.census()[1, 0] for own in (alone, mixed)] == pytest.approx([1, 0.1], abs=0.04)
    for wrong, cause in (("--ratios 1:2:3", "a number for each"), ("--switch red,green", "write OF,TO,RATE")):
        assert main([*command.split(), "--overwrite", *wrong.split()]) and cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({"populations": PLAIN[:1]}, "2 to 4 populations"),
        ({"populations": (*PLAIN, Population("A"))}, "another name"),
        ({"populations": (*PLAIN, Population("c", growth="fast"))}, "no growth 'fast'"),
        ({"populations": PLAIN, "crowding": (Crowding("a", "c", 1),)}, "between two of its populations"),
        ({"segregated": True}, "needs populations"),
        (CYCLE, "outgrow"),
        (CYCLE | {"noise": "grid"}, "outgrow"),
    ],
)
def test_what_cannot_be_simulated_is_refused(figures, cause):
    with pytest.raises(CellpdeError, match=cause):
        replace(SMALL, **figures).simulate()
