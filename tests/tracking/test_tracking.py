import json
import shutil
import urllib.request
from contextlib import suppress
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import cellpde
from cellpde.config import Settings, Tracking
from cellpde.tracking.runs import Runs
from cellpde.tracking.store import connect


@pytest.fixture
def runs(fitted):
    """The runs by name, in a copy of the store, whose artifacts must be its own."""
    shutil.copytree(fitted / "mlruns", "mlruns")
    client, experiment = connect(Tracking())
    return {run.info.run_name: run for run in client.search_runs([experiment])}


def artifact(run, name):
    return Path(run.info.artifact_uri.removeprefix("file://"), name)


def test_the_experiment_each_replicate_and_each_split_have_a_run(runs, result):
    root, well, split = runs["cells.csv"], runs["_b"], runs["_b split 1"]
    assert len(runs) == 1 + 4 + 8 and {run.info.status for run in runs.values()} == {"FINISHED"}
    assert [run.data.tags["mlflow.parentRunId"] for run in (well, split)] == [root.info.run_id, well.info.run_id]
    assert root.data.tags["data_hash"] == result.provenance["data_hash"]
    assert split.data.params["trainer.patience"] == "2"
    assert well.data.tags["G"] == str(result["_b"].G)
    assert sum(json.loads(artifact(well, "equations/G.json").read_text())["template_counts"].values()) > 1
    client, _ = connect(Tracking())
    curve = [point.value for point in client.get_metric_history(split.info.run_id, "validation/pde")]
    np.testing.assert_allclose(curve, result["_b"].networks.history.validation[: len(curve), 1, 1])
    assert len(curve) == split.data.metrics["epochs"]
    assert {"training/data", "D/middle_density", "G/low_density"} <= split.data.metrics.keys()


def test_a_moved_store_keeps_its_artifacts(runs, tmp_path):
    report = artifact(runs["cells.csv"], "report.html")
    assert report.is_relative_to(tmp_path) and report.is_file()


def test_a_replicates_model_returns_the_reported_curves(runs, result):
    well, model = result["_b"], mlflow.pyfunc.load_model(str(artifact(runs["_b"], "model")))
    np.testing.assert_allclose(model.predict(pd.DataFrame({"u": well.u})).T, [well.D.mean, well.G.mean], 1e-4, 1e-6)


def test_models_load_back(runs, result):
    well, model = result["_b"], mlflow.pyfunc.load_model(str(artifact(runs["_b split 1"], "model")))
    np.testing.assert_allclose(
        model.predict(pd.DataFrame({"u": well.u})).T, well.networks.laws[:, 1], rtol=1e-3, atol=1e-5
    )
    assert model.predict(pd.DataFrame({"x": [0.4], "y": [0.3], "t": [0.5]}))["u"][0] > 0


def test_a_run_that_was_killed_outright_is_marked_when_the_command_is_repeated(runs):
    first, _ = (Runs(Settings(), "cells", "", Path("out"), "") for _ in range(2))
    assert first.client.get_run(first.root).info.status == "KILLED"


def test_a_server_that_is_down_costs_no_result(plate, quick, port, capsys):
    cells = pd.read_csv(plate).query("replicate == '_b'")
    cellpde.fit(cells, "out", tracking={"uri": f"http://me:secret@127.0.0.1:{port}"}, **quick)
    warning = capsys.readouterr().err
    assert "MLflow could not record" in warning
    assert "secret" not in warning + "".join(path.read_text() for path in Path("out").glob("*.*"))


def test_the_ui_shows_splits_curves_and_equations(runs, result, start, until, port, page):
    def answers():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health")

    start("cellpde", "ui", "--port", port)
    until(answers)
    page.goto(Path("log0.txt").read_text().split("Runs: ")[1].split()[0])
    page.get_by_text("cells.csv").first.wait_for()
    base = f"http://127.0.0.1:{port}/#/experiments/{runs['_b'].info.experiment_id}/runs"
    page.goto(f"{base}/{runs['_b'].info.run_id}")
    page.get_by_text(f"G(u) = {result['_b'].G}").first.wait_for()
    page.get_by_text("_b split 1").first.wait_for()
    page.goto(f"{base}/{runs['_b split 1'].info.run_id}/model-metrics")
    page.locator(".js-plotly-plot").first.wait_for()
    assert "middle_density" in page.locator("body").inner_text()
