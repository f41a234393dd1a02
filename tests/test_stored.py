"""What earlier releases stored opens whole. Each file in stored/ is of a simulated well, as its release wrote it."""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import cellpde
from cellpde.cli import main
from cellpde.config import Tracking
from cellpde.tracking.store import connect

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def format_1():
    """A fit, a study and their MLflow store; and what each model predicted then."""
    with tarfile.open(STORED / "format_1.tar.xz") as archive:
        archive.extractall(filter="data")


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_a_result_of_format_1_loses_nothing_and_can_be_used(format_1):
    result = cellpde.load("fit")
    assert holds(json.loads(result.model_dump_json()), json.loads(Path("fit/result.json").read_text()))
    result.save("again")
    assert result.predict(4).counts["cells"].is_monotonic_increasing
    assert main(["track", "fit"]) == 0


def test_runs_and_models_of_format_1_predict_as_they_did(format_1):
    client, experiment = connect(Tracking())
    runs = {run.info.run_id: run for run in client.search_runs([experiment])}
    assert len(runs) == 4 + 4
    for run, before in json.loads(Path("predictions.json").read_text()).items():
        model = mlflow.pyfunc.load_model(f"{runs[run].info.artifact_uri}/model")
        laws, density = (model.predict(pd.DataFrame([at])) for at in ({"u": 300.0}, {"x": 0.3, "y": 0.2, "t": 0.4}))
        assert [*laws.iloc[0], density["u"][0]] == pytest.approx(before, rel=1e-4)


def test_a_study_of_format_1_keeps_its_trials_and_goes_on(format_1, quick, capsys):
    before = pd.read_csv("study/trials.csv")
    assert main(["sweep", "cells.csv", "--out", "study", "--trials", "4", *(f"{k}={v}" for k, v in quick.items())]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("study/trials.csv")[before.columns][:3], before)
    assert "Best: trial 3" in capsys.readouterr().out  # the earlier ones scored other laws
