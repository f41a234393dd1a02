import html
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import cellpde
from cellpde.cli import main
from cellpde.config import Settings, Tracking
from cellpde.estimate.record import Diagnostics
from cellpde.tracking.runs import Runs
from cellpde.tracking.store import connect
from cellpde.tracking.tracker import tracking


@pytest.fixture
def runs(fitted, monkeypatch):
    """The runs by name, in a copy of the store, whose artifacts must be its own."""
    shutil.copytree(fitted / "mlruns", "10%FBS #2/mlruns")
    monkeypatch.chdir("10%FBS #2")
    return by_name()


def by_name():
    client, experiment = connect(Tracking())
    return {run.info.run_name: run for run in client.search_runs([experiment])}


def artifact(run, name):
    return Path(urllib.request.url2pathname(run.info.artifact_uri.removeprefix("file://")), name)


def model_of(run):
    return mlflow.pyfunc.load_model(f"{run.info.artifact_uri}/model", dst_path=tempfile.mkdtemp(dir=Path.cwd().parent))


def seconds(run):
    return (run.info.end_time - run.info.start_time) / 1000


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


def test_a_fits_description_has_units_and_the_comparison(runs, result):
    description = html.unescape(runs["cells.csv"].data.tags["mlflow.note.content"])
    assert f"drug & <b> against control. {result.differences[1].statement}" in description
    assert f"control: G(u) = {result.pooled[0].G}  1/day" in description and "cells/mm²" in description


def test_a_curves_steps_are_its_densities(runs, result):
    well, (client, _) = result["_b"], connect(Tracking())
    curve, axis = (client.get_metric_history(runs["_b"].info.run_id, key) for key in ("G_by_density", "density"))
    u = [point.step for point in curve]
    assert [point.value for point in axis] == pytest.approx(u)
    assert [u[0], u[-1]] == pytest.approx(well.u[[0, -1]], abs=1)
    assert [point.value for point in curve] == pytest.approx(np.interp(u, well.u, well.G.mean))


def test_durations_are_those_of_the_work(runs, result):
    trained = result["_b"].networks.seconds
    assert seconds(runs["_b split 1"]) == pytest.approx(trained[1], abs=0.002)
    assert trained.sum() < seconds(runs["_b"]) < seconds(runs["cells.csv"])


def test_a_rejected_well_logs_its_reason_and_no_laws(store, result):
    well = result["_b"].model_copy(update={"diagnostics": Diagnostics(problems=["training diverged"])})
    with tracking(Settings(), "cells", [], None) as tracker:
        tracker.log(Runs.replicate, well, {"laws": "<svg/>", "maps": "<svg/>"})
    runs = by_name()
    assert (runs["_b"].info.status, runs["_b"].data.tags["reason"]) == ("FAILED", "The fit failed: training diverged.")
    assert [key for run in runs.values() for key in (*run.data.tags, *run.data.metrics) if key[0] in "DG"] == []
    assert [path.name for path in Path("mlruns/artifacts").rglob("*") if path.is_file()] == ["maps.svg"]


def test_a_deleted_experiments_runs_stay_deleted(runs):
    client, experiment = connect(Tracking())
    client.delete_experiment(experiment)
    with tracking(Settings(), "later", [], None):
        pass
    assert list(by_name()) == ["later"]


def test_a_kill_while_the_store_is_built_leaves_one_that_opens(start, until, port, monkeypatch, tmp_path):
    def half_built():
        return [path for path in tmp_path.rglob("mlflow.db") if path.stat().st_size > 100_000]

    (tmp_path / "10%FBS").mkdir()
    monkeypatch.chdir("10%FBS")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    first = start("cellpde", "ui", "--port", port)
    until(half_built)
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    assert Path("mlruns/mlflow.db").stat().st_size == 0
    shutil.copy(half_built()[0], "mlruns/mlflow.db")  # as an earlier release left it
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        assert not database.execute("SELECT * FROM experiments").fetchall()

    Path("note.txt").write_text("kept")
    with tracking(Settings(), "cells", [], None) as tracker:
        tracker.log(Runs.files, [Path("note.txt")])
    kept = artifact(by_name()["cells"], "note.txt")
    assert kept.read_text() == "kept" and kept.is_relative_to(Path.cwd() / "mlruns")


def test_a_moved_store_keeps_its_artifacts(runs, tmp_path):
    report = artifact(runs["cells.csv"], "report.html")
    assert report.is_relative_to(tmp_path) and report.is_file()


def test_a_replicates_model_returns_the_reported_curves_and_a_splits_its_own(runs, result):
    well, model = result["_b"], model_of(runs["_b split 1"])
    u = pd.DataFrame({"u": well.u})
    np.testing.assert_allclose(model_of(runs["_b"]).predict(u).T, [well.D.mean, well.G.mean], 1e-4, 1e-6)
    np.testing.assert_allclose(model.predict(u).T, well.networks.laws[:, 1], 1e-3, 1e-5)
    assert model.predict(pd.DataFrame({"x": [0.4], "y": [0.3], "t": [0.5]}))["u"][0] > 0


def test_a_run_that_was_killed_outright_is_marked_when_the_command_is_repeated(runs):
    first, _ = (Runs(Settings(), "cells", "", Path("out"), "", time.time()) for _ in range(2))
    assert first.client.get_run(first.root).info.status == "KILLED"


def test_a_server_that_is_down_costs_no_result(one_well, quick, port, capsys):
    cellpde.fit(one_well, "out", tracking={"uri": f"http://me:secret@127.0.0.1:{port}"}, **quick)
    warning = capsys.readouterr().err
    assert "MLflow could not record" in warning and "Connection refused" in warning
    assert "secret" not in warning + "".join(path.read_text() for path in Path("out").glob("*.*"))


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        (None, "file is not a database"),
        ("ftp://me:se%40cret@127.0.0.1/runs", "unsupported URI"),
        ("postgresql+absent://me:secret@127.0.0.1/runs", "postgresql.absent"),
        ("postgresql://127.0.0.1:secret/runs?password=secret", "'***'"),
    ],
)
def test_a_store_that_does_not_open_gives_its_cause_and_no_password(uri, cause, capsys):
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_text("mine" * 99)
    with tracking(Settings.build({"tracking.uri": uri}), "cells", [], None):
        pass
    [warning] = capsys.readouterr().err.splitlines()
    assert cause in warning and "cret" not in warning
    assert Path("mlruns/mlflow.db").read_text() == "mine" * 99


def test_the_ui_names_the_option_when_its_port_is_busy(port, capsys):
    with socket.create_server(("127.0.0.1", port)):
        assert main(["ui", "--port", str(port)]) == 2
    printed = capsys.readouterr()
    assert "--port" in printed.err and not printed.out


@pytest.fixture(scope="module")
def server(fitted, tmp_path_factory):
    """`cellpde ui`, which is a real MLflow server, on a copy of the fit's store: the link that it prints."""
    shutil.copytree(fitted / "mlruns", (folder := tmp_path_factory.mktemp("10%FBS")) / "mlruns")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "cellpde", "ui", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline().removeprefix("Runs: ").strip()
            assert urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200  # at the first try
            yield link
        finally:
            ui.terminate()
    assert ui.returncode == 0
    socket.create_server(("127.0.0.1", port)).close()  # nothing of it is left


def test_the_ui_shows_splits_curves_and_equations(runs, result, server, page):
    page.goto(server)
    page.get_by_text("cells.csv").first.wait_for()
    base = server.split("?")[0]
    page.goto(f"{base}/{runs['cells.csv'].info.run_id}")
    page.get_by_text("drug & <b> against control.").first.wait_for()
    page.goto(f"{base}/{runs['_b'].info.run_id}")
    page.get_by_text(f"G(u) = {result['_b'].G}").first.wait_for()
    page.get_by_text("_b split 1").first.wait_for()
    page.goto(f"{base}/{runs['_b split 1'].info.run_id}/model-metrics")
    page.locator(".js-plotly-plot").first.wait_for()
    assert "middle_density" in page.locator("body").inner_text()


def test_a_fit_logs_to_a_server_and_its_model_loads_from_there(server, one_well, quick, monkeypatch, capsys):
    address = server.split("/#")[0]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    well = cellpde.fit(one_well, tracking={"experiment": "remote"}, **quick)[0]
    client, experiment = connect(Tracking(experiment="remote"))
    [run] = client.search_runs([experiment], "tags.level = 'replicate' and status = 'FINISHED'")
    assert run.info.artifact_uri.startswith("mlflow-artifacts:") and not Path("mlruns").exists()
    model = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
    np.testing.assert_allclose(model.predict(pd.DataFrame({"u": well.u})).T, [well.D.mean, well.G.mean], 1e-4, 1e-6)
    assert main(["ui", f"tracking.uri={address.replace('//', '//me:secret@')}"]) == 0
    assert capsys.readouterr().out == f"Runs: {server}\n"


def test_each_population_s_laws_and_the_answers_are_logged(co_culture, store):
    well, folder = co_culture[0], Path("out")
    for name in ("result.json", "report.html", "equations.csv", "answers.csv", "constants.csv", "figures/laws.svg"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    with tracking(Settings(), "colours", [well.data_hash], None) as tracker:
        tracker.log(Runs.replicate, well, {})
        tracker.log(Runs.result, co_culture, folder)
    runs, red = by_name(), well.populations[1]
    note = html.unescape(runs["colours"].data.tags["mlflow.note.content"])
    assert not tracker.error and note.startswith(co_culture.pooled[0].answers[0].statement)
    assert "D[red]" in note and well.D.bound not in note and artifact(runs["colours"], "answers.csv").exists()
    own = runs[well.name].data
    assert own.tags["G.2_red"] == str(red.G) and "D" not in own.tags
    assert own.metrics["D.2_red_by_density"] == pytest.approx(red.D.mean[-1], rel=0.01)
    assert "C.1_green.2_red/low_density" in runs[f"{well.name} split 0"].data.metrics
    assert artifact(runs[well.name], "equations/G_alone.2_red.json").exists()
    constants = co_culture.table("constants").query("pooled and law == 'G alone' and constant == 'rate'")
    logged = {name: value for name, value in runs["colours"].data.metrics.items() if name.endswith("/rate")}
    assert logged and set(logged.values()) <= set(constants["value"])
