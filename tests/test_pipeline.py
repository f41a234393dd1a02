import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Timer

import numpy as np
import pandas as pd
import pytest
import sympy
from mlflow import MlflowClient

import cellpde
from cellpde.cli import main
from cellpde.config import Compute
from cellpde.workflow.parallel import open_pool


def answers(result):
    """What must not depend on how a fit was run."""
    kept, truths = {"name", "D", "G", "counts", "validation_loss"}, {"D": {"truth"}, "G": {"truth"}}
    return [well.model_dump(include=kept, exclude=truths) for well in result.replicates]


def commands(folder):
    client = MlflowClient(f"sqlite:///{folder}/mlruns/mlflow.db")
    return client.search_runs([client.get_experiment_by_name("cellpde").experiment_id], "tags.level = 'experiment'")


@pytest.fixture
def cluster(start, until, port):
    """Start a Dask scheduler and so many workers."""
    address = f"tcp://127.0.0.1:{port}"
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def run(count):
        scheduler = start("distributed.cli.dask_scheduler", "--port", port, *quiet)
        words = ("distributed.cli.dask_worker", address, "--nthreads", 1, "--no-nanny", *quiet)
        workers = [start(*words) for _ in range(count)]
        until(lambda: "Scheduler at" in (log := Path("log0.txt").read_text()) and log.count("Register worker") == count)
        return address, scheduler, workers

    return run


def test_result_json_has_the_documented_fields(fitted):
    stored = json.loads((fitted / "out/result.json").read_text())
    assert (stored["format"], len(stored["replicates"]), len(stored["pooled"])) == (2, 4, 2)
    for well in stored["replicates"]:
        assert np.diff(well["u"]).min() > 0 and len(well["validation_loss"]) == 2
        assert {len(values) for values in (well["t"], well["rate_factor"], *well["counts"].values())} == {6}
        for law in (well["D"], well["G"]):
            assert (np.diff([law["lower"], law["mean"], law["upper"]], axis=0) >= 0).all()
            assert sympy.sympify(law["expression"]).free_symbols <= {sympy.Symbol("u")}


def test_a_well_is_learned_alone_and_a_failing_one_sinks_no_other(plate, result, quick):
    cells = pd.read_csv(plate)
    short = cells.assign(**{"t (h)": cells["t (h)"].clip(0, 1)}, replicate="bad", condition="control")
    cells = pd.concat([cells.query("condition == 'control'"), short])
    fewer = cellpde.fit(cells, tracking={"enabled": False}, **quick)
    assert [failure.name for failure in fewer.failed] == ["bad"]
    assert answers(fewer) == [answer for answer in answers(result) if answer["name"] in fewer.pooled[0].replicates]
    assert "bad failed" in str(fewer)


def test_an_interrupted_fit_resumes_to_the_same_result(plate, result, quick, start, until, store, tmp_path):
    fit = start("cellpde", "fit", plate, "--out", "out", **quick, **{"compute.workers": 1})
    until(lambda: list(Path(".out.partial/cache").glob("*.json")))
    os.killpg(fit.pid, signal.SIGINT)
    assert fit.wait() == 130
    assert "Traceback" not in Path("log0.txt").read_text()
    assert not Path("out").exists()
    assert [run.info.status for run in commands(tmp_path)] == ["KILLED"]

    finished = json.loads(next(Path(".out.partial/cache").glob("*.json")).read_text())["replicate"]
    resumed = cellpde.fit(plate, "out", **quick)
    assert answers(resumed) == answers(result)
    clock = resumed[finished["name"]].networks.history.seconds
    np.testing.assert_array_equal(clock, np.array(finished["networks"]["history"]["seconds"], float))  # not retrained
    assert not Path(".out.partial").exists()


@pytest.mark.slow
def test_two_fits_at_once_share_a_new_store(plate, quick, start, until, tmp_path):
    """One is on two workers of its own, which must change nothing."""
    pd.read_csv(plate).query("condition == 'control'").to_csv("two.csv", index=False)
    other = start("cellpde", "fit", "two.csv", "--out", "a", **quick, **{"compute.workers": 2})
    until(Path("mlruns/.lock").exists)
    own = cellpde.fit("two.csv", "b", **quick)
    assert other.wait() == 0
    assert [run.info.status for run in commands(tmp_path)] == ["FINISHED"] * 2
    assert answers(cellpde.load("a")) == answers(own)


@pytest.mark.slow
def test_dask_gives_the_local_result_though_a_worker_is_killed(plate, result, quick, cluster, until):
    address, _, workers = cluster(2)
    settings = quick | {"compute.scheduler": address, "tracking.enabled": False}
    fit = ThreadPoolExecutor().submit(cellpde.fit, plate, "out", **settings)
    until(lambda: list(Path(".out.partial/cache").glob("*.json")))
    assert not fit.done()
    workers[0].kill()
    assert answers(fit.result()) == answers(result)


def test_a_scheduler_without_workers_gets_one_line(one_well, cluster, monkeypatch, capfd):
    monkeypatch.setattr("cellpde.workflow.cluster.PATIENCE", 1)
    assert main(["fit", one_well, "--out", "out", "tracking.enabled=false", f"compute.scheduler={cluster(0)[0]}"]) == 2
    [line] = capfd.readouterr().err.splitlines()
    assert "the scheduler has no workers" in line


@pytest.mark.parametrize(("victim", "message"), [(0, "scheduler was lost"), (1, "has no workers")])
def test_a_cluster_that_is_lost_ends_the_work_at_once(cluster, victim, message, monkeypatch, caplog):
    address, scheduler, [worker] = cluster(1)
    monkeypatch.setattr("cellpde.workflow.cluster.PATIENCE", 2)
    began = time.monotonic()
    with pytest.raises(cellpde.CellpdeError, match=message), open_pool(Compute(scheduler=address), 9) as pool:
        Timer(0.5, (scheduler, worker)[victim].kill).start()
        list(pool.each(lambda seconds: pool.call(time.sleep, seconds), [60] * 9))
    assert time.monotonic() - began < 15 and not caplog.records


def test_lack_of_memory_is_named_and_a_failing_disk_ends_all_jobs():
    def tensor():
        import torch

        return torch.empty(2**58)

    with open_pool(Compute(), 1) as pool:
        outcomes = pool.each(pool.call, [lambda: np.empty(2**58), tensor])
        assert [str(error)[:17] for _, error in outcomes] == ["not enough memory"] * 2
        with pytest.raises(FileNotFoundError):
            list(pool.each(Path.touch, [Path("gone/result.json")]))


def test_the_paper_preset_votes_and_says_that_its_band_is_not_calibrated(plate, quick):
    cells = pd.read_csv(plate).query("replicate == '_b'")
    well = cellpde.fit(cells, "out", preset="paper", tracking={"enabled": False}, **quick | {"symbolic.searches": 3})[0]
    assert len(well.G.candidates) == 3 and (well.rate_factor == 1).all()
    assert not well.D.identified and "not a calibrated" in well.D.reason
    np.testing.assert_allclose(well.counts.symbolic, well.counts.forward, rtol=0.02)
    assert "Table IV" in Path("out/report.html").read_text()


def test_workers_that_are_not_forks_run_quietly():
    """As on macOS and Windows. A socket's path may not be this long, so no server can start."""
    (folder := Path("a" * 110).resolve()).mkdir()
    script = "from cellpde.workflow.parallel import config, open_pool\n"
    script += "with open_pool(config.Compute(), 1, False) as pool: print(pool.call(abs, -3))"
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(folder)}, capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"3", b"")
