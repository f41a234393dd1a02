"""What `inspect` says, and when it stays quiet."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cellpde.config import Data
from cellpde.io.inspection import describe, notes, summary
from cellpde.io.read import read_wells
from cellpde.io.well import Well
from cellpde.simulation.scenario import Scenario

SIZE = (1.41, 1.05)
T = np.arange(10) / 6


def culture(seed=0, step=0.02, shift=lambda frame: (0, 0), growth=0.12, spread=1.0, start=400):
    """Brownian cells that divide, seen through a stage that may move."""
    rng = np.random.default_rng(seed)
    xy = (0.5 + spread * rng.uniform(-0.5, 0.5, (start, 2))) * SIZE
    cells = []
    for frame in range(len(T)):
        cells.append((xy + shift(frame)) % SIZE)
        xy = np.vstack([xy, xy[rng.random(len(xy)) < growth]])
        xy = xy + rng.normal(0, step, xy.shape)
    return Well.from_cells("A1", "", T, tuple(cells), SIZE, (15, 11))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", [{}, {"step": 0.002}, {"step": 0.1}, {"growth": 0.6, "start": 30}, {"spread": 0.2}, {"start": 25}]
)
def test_motion_and_growth_raise_no_alarm(seed, kind):
    assert notes(culture(seed, **kind)) == []


def test_steady_drift_is_measured():
    (note,) = notes(culture(step=0.008, shift=lambda frame: (0.01 * frame, -0.005 * frame)))
    assert "drift" in note
    assert [int(part) for part in re.findall(r"-?\d+", note)] == pytest.approx([90, -45], abs=15)


def test_a_jolt_that_comes_back_is_found():
    (note,) = notes(culture(step=0.008, shift=lambda frame: (0.2 * (frame == 3), 0)))
    assert "at 12 h" in note


@pytest.mark.parametrize("frames", [slice(5, 6), slice(5, None), slice(None, 5)])
def test_a_sudden_jump_in_the_count(frames):
    well = culture()
    u = well.u.copy()
    u[..., frames] /= 2
    (note,) = notes(replace(well, u=u))
    assert re.search("jumps.* at 2[04] h", note)


def test_bins_that_go_unobserved_are_no_jump():
    well = culture()
    well.u[:10, :, 5] = np.nan
    assert notes(well) == []


@pytest.mark.parametrize(("depth", "noted"), [(3, False), (80, True)])
def test_real_depth(depth, noted):
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 3)) * (500, 500, depth), columns=list("xyz"))
    (well,) = read_wells(rows.assign(t=rows.index % 3), Data(length_unit="um", time_unit="h"))
    assert any("depth" in note for note in notes(well)) == noted


def test_summary_and_description():
    well = culture(growth=0).first(3)
    profile = Well("scratch", "drug", T[:3], np.full((4, 1, 3), 100.0), (2.0, 1.0), remarks=("Read as a table.",))
    first, second = json.loads(json.dumps(summary([well, profile])))["replicates"]
    shared = {"t": [0, 1 / 6, 1 / 3], "tracks": 0, "left_out": []}
    assert first.pop("populations") == second.pop("populations") == []
    assert first == shared | {"name": "A1", "condition": "", "cells": [400] * 3, "bins": [15, 11, 3], "notes": []}
    assert second == shared | {
        "name": "scratch",
        "condition": "drug",
        "cells": [200] * 3,
        "bins": [4, 3],
        "notes": ["Read as a table."],
    }
    rings = summary([replace(profile, radial=True)])["replicates"][0]
    assert rings["cells"] == pytest.approx([100 * np.pi * 2**2] * 3)
    text = describe([well, profile])
    assert all(part in text for part in ("15 x 11 bins", "4 h apart", "condition drug", "scratch: Read as a table."))


@pytest.mark.parametrize("figures", [{"seeding": "disc"}, {"seeding": "scratch"}, {"seeding": "even", "swirl": 0.3}])
def test_wandering_cells_fronts_and_a_swirl_are_no_drift_but_a_jolt_among_them_is(figures):
    well = Scenario(frames=19, hours=18, persistence_hours=1.0, **figures).simulate()
    assert notes(well) == []
    (note,) = notes(replace(well, cells=tuple(xy + np.array([0.05 * (k >= 3), 0]) for k, xy in enumerate(well.cells))))
    assert "drift" in note and int(re.findall(r"-?\d+", note)[0]) == pytest.approx(50, abs=12)
