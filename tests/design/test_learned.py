import numpy as np
import pytest

from cellpde import CellpdeError
from cellpde.analysis.verdicts import informs
from cellpde.cli import main
from cellpde.config import Data
from cellpde.io.read import read_wells
from cellpde.simulation.scenario import Scenario


def test_simulate_takes_the_laws_of_a_condition(fitted, result):
    words = ["--laws", str(fitted / "out"), "--condition", "drug & <b>", "--wells", "1", "--hours", "2"]
    assert main(["simulate", "--out", "new.csv", *words]) == 0
    (u, *laws), pooled = read_wells("new.csv", Data())[0].truth, result.pooled[1]
    for truth, law in zip(laws, pooled.laws.values()):
        assert np.interp(pooled.u, u, truth) == pytest.approx(law.mean, abs=0.02 * np.abs(law.mean).max())


@pytest.mark.parametrize("noise", ["living", "grid"])
def test_cells_obey_a_table_beyond_the_named_laws_densities(noise):
    table = (0, 16_000), (0.002, 0.002), (2, -2)
    plan = {"seeding": "even", "density": 4000, "frames": 3, "hours": 12, "size": (0.7, 0.7), "noise": noise}
    means = Scenario(table=table, **plan).simulate().u.mean((0, 1))
    assert means == pytest.approx(8000 / (1 + np.exp(-2 * np.array([0, 0.25, 0.5]))), rel=0.05)


def test_a_table_takes_no_forces():
    with pytest.raises(CellpdeError, match="both table and pushing"):
        Scenario(table=((0, 1), (1, 1), (0, 0)), pushing=1e-5)


def test_advice_that_earlier_versions_stored_is_read_alike(result):
    earlier = {
        "Take more frames of a larger field, with steep edges to the cells as at a scratch or a disc.": True,
        "Image a larger field, or follow the well for longer, from sparse to confluent.": True,
        "Take frames more often, or image a larger field.": False,
    }
    law = result[0].D.model_copy(update={"bound": "below 1"})
    assert {advice: informs(law.model_copy(update={"advice": advice})) for advice in earlier} == earlier


def test_a_result_of_several_populations_is_refused(co_culture):
    with pytest.raises(CellpdeError, match="has several populations"):
        co_culture.design()
