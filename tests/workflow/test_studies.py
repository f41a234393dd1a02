import os
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import optuna
import pandas as pd
import pytest

from cellpde import CellpdeError
from cellpde.cli import main
from cellpde.config import Settings, Tracking, read_settings
from cellpde.tracking.store import connect
from cellpde.workflow.studies.patience import preferred
from cellpde.workflow.studies.space import Space, Unrepeated

SPACE = {"seed": {"low": 0, "high": 2}, "loss.growth_bounds": [[0, 1], [0, 2]], "model.rescale": [True, False]}


@pytest.fixture
def one_well():
    main(["simulate", "--out", "one.csv", "--wells", "1", "--frames", "5", "--hours", "16", "--size", "0.7", "0.5"])
    return "one.csv"


def states():
    with suppress(sqlite3.Error), closing(sqlite3.connect("file:out/study.db?mode=ro", uri=True)) as database:
        return [state for (state,) in database.execute("SELECT state FROM trials")]
    return []


@pytest.mark.parametrize("sampler", ["tpe", "grid"])
def test_a_sampler_covers_a_finite_space_without_repeating(sampler):
    space = Space(Settings.build({"study": {"space": SPACE, "sampler": sampler}}))
    study = optuna.create_study(sampler=Unrepeated(space))
    study.optimize(lambda trial: space.settings_at(space.suggest(trial)).loss.growth_bounds[1], space.size)
    assert len({str(trial.params) for trial in study.trials}) == space.size == 12


@pytest.mark.parametrize("space", [{"trainer.patiense": [1]}, {"trainer.patience": [0]}, {"preset": ["paper"]}, {}])
def test_a_bad_space_is_refused(space):
    with pytest.raises(CellpdeError):
        Space(Settings.build({"study.space": space}))


def test_a_study_killed_outright_goes_on_to_its_total(one_well, quick, start, until, capsys):
    words = ["sweep", one_well, "--out", "out", "--trials", "10", *(f"{key}={value}" for key, value in quick.items())]
    study = start("cellpde", *words, "compute.workers=1")
    until(lambda: states().count("COMPLETE") >= 2 and "RUNNING" in states())
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()
    before = optuna.load_study(study_name="cellpde", storage="sqlite:///out/study.db").trials
    assert len(before) < 10

    assert main(words) == 0
    trials = pd.read_csv("out/trials.csv")
    assert len(trials) == 10 and set(trials["state"]) <= {"COMPLETE", "PRUNED"}
    assert not trials.filter(like="params_").duplicated().any()
    assert trials["value"][0] == pytest.approx(before[0].value)
    best = trials.loc[trials.query("state == 'COMPLETE'")["value"].idxmin()]
    assert Settings.build(read_settings(Path("out/best.yaml"))).model.growth_width == best["params_model.growth_width"]

    client, experiment = connect(Tracking())
    [root] = client.search_runs([experiment], "tags.level = 'study'")
    children = client.search_runs(
        [experiment], f"tags.mlflow.parentRunId = '{root.info.run_id}' and status = 'FINISHED'"
    )
    assert len(children) == 10
    assert {"history.png", "importance.png", "pareto.png"} <= {
        file.path for file in client.list_artifacts(root.info.run_id)
    }

    for change, message in (("bin_size=200", "other data"), ("study.space={seed: [1, 2]}", "other space")):
        assert main([*words, change]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("space", "words"),
    [("{loss.diffusion_trend: [rising, any]}", "no more than their seeds"), ("{bin_size: [60, 350]}", "by more than")],
)
def test_a_sweep_says_whether_its_trials_differ_by_more_than_their_seeds(one_well, quick, space, words, capsys):
    settings = [f"{key}={value}" for key, value in (quick | {"study.space": space, "tracking.enabled": False}).items()]
    assert main(["sweep", one_well, "--out", "out", *settings]) == 0
    assert words in capsys.readouterr().out


def test_the_preferred_patience_is_the_first_that_is_not_bettered_by_five_percent():
    assert preferred(pd.Series({500: 1.0, 1000: 0.97, 2000: 0.5})) == 500
    assert preferred(pd.Series({500: 1.0, 1000: 0.9, 2000: 0.88})) == 1000
    assert preferred(pd.Series({500: 1.0, 1000: 0.9})) == 1000


def test_the_study_of_patience_gives_its_table_and_figure(one_well):
    words = [
        "patience",
        one_well,
        "--out",
        "out",
        "--patiences",
        "2,4",
        "trainer.splits=2",
        "tracking.enabled=false",
    ]
    assert main(words) == 0
    table = pd.read_csv("out/patience.csv")
    assert table["patience"].tolist() == [2, 4] and table["epochs"].diff()[1] >= 2
    assert "patience 4" in Path("out/1_well_1.svg").read_text()
