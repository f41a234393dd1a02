import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from mlflow import MlflowClient

import cellpde
from cellpde.cli import main


def answers(result):
    """What must not depend on how a fit was run."""
    kept, truths = {"name", "D", "G", "counts", "validation_loss"}, {"D": {"truth"}, "G": {"truth"}}
    return [well.model_dump(include=kept, exclude=truths) for well in result.replicates]


def commands(folder):
    client = MlflowClient(f"sqlite:///{folder}/mlruns/mlflow.db")
    return client.search_runs([client.get_experiment_by_name("cellpde").experiment_id], "tags.level = 'experiment'")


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
    fewer = cellpde.fit(cells, tracking={"enabled": False}, compute={"workers": 2}, **quick)
    assert [failure.name for failure in fewer.failed] == ["bad"]
    assert answers(fewer) == [answer for answer in answers(result) if answer["name"] in fewer.pooled[0].replicates]
    assert "bad failed" in str(fewer)


def test_an_interrupted_fit_resumes_to_the_same_result(plate, result, quick, start, until, tmp_path):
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
    assert clock.tolist() == finished["networks"]["history"]["seconds"]  # so it was not trained again
    assert not Path(".out.partial").exists()


def test_two_fits_at_once_share_a_new_store(quick, start, tmp_path):
    main(["simulate", "--out", "one.csv", "--wells", "1", "--frames", "4", "--size", "0.6", "0.5"])
    fits = [start("cellpde", "fit", "one.csv", "--out", out, **quick) for out in "ab"]
    assert [fit.wait() for fit in fits] == [0, 0]
    assert [run.info.status for run in commands(tmp_path)] == ["FINISHED"] * 2
    assert answers(cellpde.load("a")) == answers(cellpde.load("b"))


def test_dask_gives_the_local_result_though_a_worker_is_killed(plate, result, quick, start, until, port):
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    start("distributed.cli.dask_scheduler", "--port", port, *quiet)
    workers = [start("distributed.cli.dask_worker", address, "--nthreads", 1, "--no-nanny", *quiet) for _ in "ab"]
    until(lambda: Path("log0.txt").read_text().count("Register worker") == 2)
    fit = start(
        "cellpde", "fit", plate, "--out", "out", **quick, **{"compute.scheduler": address, "tracking.enabled": False}
    )
    until(lambda: list(Path(".out.partial/cache").glob("*.json")))
    assert fit.poll() is None
    workers[0].kill()
    assert fit.wait() == 0
    assert answers(cellpde.load("out")) == answers(result)


def test_the_paper_preset_votes_and_says_that_its_band_is_not_calibrated(plate, quick):
    cells = pd.read_csv(plate).query("replicate == '_b'")
    well = cellpde.fit(cells, "out", preset="paper", tracking={"enabled": False}, **quick | {"symbolic.searches": 3})[0]
    assert len(well.G.candidates) == 3 and (well.rate_factor == 1).all()
    assert not well.D.identified and "not a calibrated" in well.D.reason
    np.testing.assert_allclose(well.counts.symbolic, well.counts.forward, rtol=0.02)
    assert "Table IV" in Path("out/report.html").read_text()
