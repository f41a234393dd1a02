from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

from cellpde.analysis.predict import ALL, predict
from cellpde.analysis.record import Draws
from cellpde.cli import main
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.physics.system import System


@pytest.fixture(scope="module")
def well(two_colours):
    return read_wells(two_colours, Settings().data)[0]


def constant(replicate, *values, **fields):
    """With laws that are these at every density, beyond doubt."""
    draws = Draws(u=[0, 5000], laws=np.multiply.outer(values, [[1, 1]]))
    return replicate.model_copy(update={"draws": draws, "rate_factor": 0 * replicate.t + 1} | fields)


def ends(prediction):
    return prediction.counts.groupby("population", sort=False)["cells"].agg(["first", "last"]).to_numpy().T


def test_each_population_grows_by_its_own_law(co_culture):
    first, last = ends(predict(constant(co_culture[0], 0.01, 1, 0.001, -0.5, 0, 0), 24))
    assert first[:2] == pytest.approx([part.counts.data[-1] for part in co_culture[0].parts], rel=1e-3)
    assert last == pytest.approx([*(each := first[:2] * np.exp([1, -0.5])), each.sum()], rel=1e-3)


def test_a_cell_cycle_fills_a_phase_that_starts_empty(co_culture, well):
    cycle = constant(co_culture[0], 0.01, 0.01, 3, 2, system=System(well.populations, ((0, 1, 1), (1, 0, 2))))
    prediction = predict(cycle, 24, start=replace(well, populations=("green",), layers=well.u[None]))
    first, last = ends(prediction)
    assert first[1] == 0 and last[:2] == pytest.approx(expm(np.array([[-3, 4], [3, -2]])) @ first[:2], rel=0.01)
    later = prediction.counts.query("population == 'red'").iloc[1:]
    assert (later["upper"] - later["lower"] > 2 * np.sqrt(later["cells"])).all()


def test_other_data_are_matched_by_name_and_never_merged(co_culture, result, well):
    known = constant(co_culture[0], 0.01, 1, 0.001, -0.5, 0, 0)
    own = ends(predict(known, 6, start=well))[0]
    assert ends(predict(known, 6, start=replace(well, populations=("Red", "GREEN"))))[0] == pytest.approx(
        own[[1, 0, 2]]
    )
    for laws, start, words in (
        (result[0], well, "the laws are of one population"),
        (known, well.parts[0], "not divided into populations"),
        (known, replace(well, populations=("blue", "red")), "'blue'"),
    ):
        with pytest.raises(CellpdeError, match=words):
            predict(laws, 6, start=start)


def test_the_command_gives_a_band_for_each_population_and_for_all(co_culture, one_well, capsys):
    co_culture.write(Path("fit/result.json"))
    start = ["--start", one_well, "--population", "red"]
    assert not main(["predict", "fit", "--condition", "all wells", *start, "--hours", "6", "--out", "counts.csv"])
    last = pd.read_csv("counts.csv").groupby("population").last()
    assert (
        last.loc["green", "upper"] == 0 and last.loc["red", "lower"] < last.loc[ALL, "cells"] < last.loc["red", "upper"]
    )
    assert capsys.readouterr().out.splitlines()[1].split() == ["green", "red", *ALL.split()]
