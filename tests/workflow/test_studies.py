import os
import shlex
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

import optuna
import pandas as pd
import pytest

import cellpde
from cellpde import CellpdeError
from cellpde.cli import main
from cellpde.config import Settings, Tracking, read_settings
from cellpde.tracking.store import connect
from cellpde.workflow.studies.patience import preferred
from cellpde.workflow.studies.space import Space, Unrepeated

SPACE = {"seed": {"low": 0, "high": 2}, "loss.growth_bounds": [[0, 1], [0, 2]], "model.rescale": [True, False]}
OUT = "10%FBS study"


def states():
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{quote(OUT)}/study.db?mode=ro", uri=True)) as database:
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


def test_a_study_goes_on_though_a_setting_that_its_trials_vary_has_another_default(one_well, quick):
    def sweep(**changes):
        given = quick | {"study.space": "{trainer.patience: [1]}", "tracking.enabled": False} | changes
        return main(["sweep", one_well, "--out", "study", "--trials", "1", *(f"{k}={v}" for k, v in given.items())])

    assert [sweep(), sweep(**{"trainer.patience": 7}), sweep(seed=1)] == [0, 0, 2]


def test_a_study_keeps_the_settings_that_it_was_begun_with_where_none_is_given(one_well, quick):
    given = [f"{k}={v}" for k, v in quick.items()] + ["study.space={seed: [1, 2]}", "tracking.enabled=false"]
    for trials, earlier_default in ((1, ["trainer.steps_per_epoch=20"]), (2, [])):
        assert main(["sweep", one_well, "--out", "study", "--trials", str(trials), *given, *earlier_default]) == 0
    assert Settings.build(read_settings(Path("study/best.yaml"))).trainer.steps_per_epoch == 20


@pytest.mark.slow
def test_a_study_killed_outright_goes_on_to_its_total(one_well, quick, start, until, store, capsys):
    coarse_bins_last = "{bin_size: [60, 350], model.growth_width: [4, 5, 6, 7, 8]}"
    given = quick | {"study.sampler": "grid", "study.space": coarse_bins_last}
    words = ["sweep", one_well, "--out", OUT, "--trials", "8", *(f"{k}={v}" for k, v in given.items())]
    study = start("cellpde", *words, "compute.workers=1")
    until(lambda: states().count("COMPLETE") >= 2 and "RUNNING" in states())
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()
    before = optuna.load_study(study_name="cellpde", storage=f"sqlite:///{shutil.copy(f'{OUT}/study.db', '.')}").trials
    assert len(before) < 8

    assert main(words) == 0
    trials = pd.read_csv(f"{OUT}/trials.csv")
    assert len(trials) == 8 and set(trials["state"]) == {"COMPLETE", "PRUNED"}
    assert not trials.filter(like="params_").duplicated().any()
    assert trials["value"][0] == pytest.approx(before[0].value)
    best = trials.loc[trials.query("state == 'COMPLETE'")["value"].idxmin()]
    width = best["params_model.growth_width"]
    assert Settings.build(read_settings(Path(OUT, "best.yaml"))).model.growth_width == width
    closing_command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert closing_command[0] == "cellpde" and main(closing_command[1:]) == 0
    assert cellpde.load(closing_command[-1]).settings["model"]["growth_width"] == width

    client, experiment = connect(Tracking())
    [root] = client.search_runs([experiment], "tags.level = 'study'")
    assert root.data.tags["best_trial"] == f"trial {best.number}"
    assert root.data.tags["best.model.growth_width"] == str(width)
    assert root.data.metrics["forecast_error"] == pytest.approx(best["value"])
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{root.info.run_id}'")
    whole = (run.info for run in children if run.info.end_time > run.info.start_time)  # not cut short
    logged = {info.run_name: info for info in whole}
    assert len(logged) == 8
    for trial in trials.itertuples():
        suffix, status = (" (pruned)", "KILLED") if trial.state == "PRUNED" else ("", "FINISHED")
        info = logged[f"trial {trial.number}{suffix}"]
        assert info.status == status
        assert (info.end_time - info.start_time) / 1000 == pytest.approx(trial.user_attrs_elapsed, abs=0.002)
    files = {file.path for file in client.list_artifacts(root.info.run_id)}
    assert {"history.png", "importance.png", "pareto.png"} <= files

    for change, message in (("bin_size=200", "other data"), ("study.space={seed: [1, 2]}", "other space")):
        assert main([*words, change]) == 2
        assert message in capsys.readouterr().err


def test_a_damaged_study_gets_one_line_and_stays(one_well, capsys):
    Path("out").mkdir()
    for name in (".cellpde-study", "study.db"):
        Path("out", name).write_text("mine" * 99)
    assert main(["sweep", one_well, "--out", "out"]) == 2
    assert capsys.readouterr().err == "cellpde: out: the study's database failed (file is not a database)\n"
    assert Path("out/study.db").read_text() == "mine" * 99


@pytest.mark.parametrize(
    ("space", "words"),
    [("{loss.diffusion_trend: [rising, any]}", "no more than their seeds"), ("{bin_size: [60, 350]}", "by more than")],
)
def test_a_sweep_says_whether_its_trials_differ_by_more_than_their_seeds(one_well, quick, space, words, capsys):
    own = {"study.space": space, "study.prune": False, "tracking.enabled": False}
    settings = [f"{key}={value}" for key, value in (quick | own).items()]
    assert main(["sweep", one_well, "--out", "out", *settings]) == 0
    assert words in capsys.readouterr().out


def test_the_preferred_patience_is_the_first_that_is_not_bettered_by_five_percent():
    assert preferred(pd.Series({500: 1.0, 1000: 0.97, 2000: 0.5})) == 500
    assert preferred(pd.Series({500: 1.0, 1000: 0.9, 2000: 0.88})) == 1000
    assert preferred(pd.Series({500: 1.0, 1000: 0.9})) == 1000


def test_the_study_of_patience_gives_its_table_and_figure(one_well, store):
    words = ["patience", one_well, "--out", "out", "--patiences", "2,4", "trainer.splits=2"]
    assert main(words) == 0
    table = pd.read_csv("out/patience.csv")
    assert table["patience"].tolist() == [2, 4] and table["epochs"].diff()[1] >= 2
    assert "patience 4" in Path("out/1_well_1.svg").read_text()
    client, experiment = connect(Tracking())
    [root] = client.search_runs([experiment], "tags.level = 'experiment'")
    assert root.data.tags["best_trial"] == f"patience {preferred(table.set_index('patience')['validation_loss'])}"


@pytest.mark.parametrize("command", [["patience"], ["sweep", "--preset", "paper"]])
def test_the_paper_s_protocol_refuses_several_populations(two_colours, command, capsys):
    assert main([*command, str(two_colours), "--out", "study"])
    assert "is for one population" in capsys.readouterr().err and not Path("study").exists()
