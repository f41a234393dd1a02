"""An Optuna study, from its database to its files. Only this process writes to the database and to MLflow."""

import json
import shlex
import sqlite3
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from uuid import uuid4

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from scipy.special import fdtri
from sqlalchemy.exc import SQLAlchemyError

from cellpde import config
from cellpde.analysis.record import FORMAT
from cellpde.config import Settings, write_settings
from cellpde.database import cause, sqlite_store
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.refusal import too_short
from cellpde.output import locked
from cellpde.provenance import combined_hash
from cellpde.report.tables import write_csv
from cellpde.timing import timed
from cellpde.tracking.runs import Runs, Trial
from cellpde.tracking.tracker import tracking
from cellpde.workflow import steps
from cellpde.workflow.parallel import open_pool
from cellpde.workflow.preflight import preflight
from cellpde.workflow.studies.plots import PLOTS
from cellpde.workflow.studies.space import Space, Unrepeated
from cellpde.workflow.studies.trials import SCORES, Trials

MARKER = ".cellpde-study"
SEEDS = 4  # the best trial is repeated with so many other seeds
PRUNED_ABOVE, PRUNED_AFTER = 60, 5  # the percentile of first scores that ends a trial, once so many have finished
DATABASE_ERRORS = (sqlite3.Error, SQLAlchemyError, optuna.exceptions.StorageInternalError)

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", "The reported value is ignored")  # a resumed trial reports again


def sweep(data: str, settings: Settings, out: Path, total: int) -> str:
    """Run the study up to `total` trials, and sum it up."""
    if total < 1:
        raise CellpdeError("--trials must be at least 1")
    if out.exists() and not (out / MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise CellpdeError(f"{out}: holds something other than a study; choose another --out")
    with timed("reading"):
        space, wells = Space(settings), read_wells(data, settings.data)
    if short := next(filter(None, (too_short(well.name, len(well.t)) for well in wells)), ""):
        raise CellpdeError(f"{data}: {short}")
    for engine in space.engines():
        preflight(wells, engine)
    digests, asking = [well.digest() for well in wells], Lock()
    with locked(out, out), _database_errors(settings.study.storage, out):
        (out / MARKER).touch()
        study, space, unfinished = _open(space, out, combined_hash(digests))
        objective = space.settings.study.objective
        count = len(unfinished) + max(0, int(min(total, space.size)) - len(study.trials))

        def job(_: int) -> FrozenTrial:
            with asking:
                space.suggest(trial := unfinished.pop() if unfinished else study.ask())
            began = time.time()
            try:
                state = TrialState.COMPLETE if runner.run(trial) else TrialState.PRUNED
            except Exception as error:
                if not pool.open or isinstance(error, (OSError, *DATABASE_ERRORS)):
                    raise  # no fault of the trial, which is left for the next run to finish
                trial.set_user_attr("reason", steps.explain(error))
                state = TrialState.FAIL
            trial.set_user_attr("elapsed", time.time() - began)  # Optuna's duration would span an interruption
            return study.tell(trial, trial.user_attrs.get(objective) if state == TrialState.COMPLETE else None, state)

        with tracking(space.settings, f"study of {Path(data).name}", digests, out, study.user_attrs["id"]) as tracker:
            with open_pool(settings.compute, count + SEEDS) as pool:
                runner = Trials(data, wells, space, pool)
                for _, trial in pool.each(job, range(count)):
                    if isinstance(trial, Exception):
                        raise trial
                    tracker.log(Runs.trials, [_for_mlflow(trial, objective)])
                ended = (_for_mlflow(own, objective) for own in study.trials if own.state.is_finished())
                tracker.log(Runs.trials, list(ended))  # any that ended just before a kill
                write_csv(study.trials_dataframe(), out / "trials.csv")
                verdict = _against_seeds(study, runner)
            with timed("report"):
                files, summary = _conclude(study, space, data, out, verdict)
            tracker.log(Runs.best, _for_mlflow(_complete(study)[0], objective), verdict)
            tracker.log(Runs.files, files)
    return summary


@contextmanager
def _database_errors(url: str | None, out: Path) -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        raise CellpdeError(f"{out}: the study's database failed ({cause(error, url)})") from None


def _for_mlflow(trial: FrozenTrial, objective: str) -> Trial:
    metrics = {name: value for name, value in trial.user_attrs.items() if name in SCORES}
    metrics |= {f"first_split/{objective}": value for value in trial.intermediate_values.values()}
    seconds = trial.user_attrs.get("elapsed", trial.duration.total_seconds() if trial.duration else 0)
    pruned = f"Pruned: its first split was not among the best {PRUNED_ABOVE}%." * (trial.state == TrialState.PRUNED)
    reason = trial.user_attrs.get("reason", pruned)
    return Trial(f"trial {trial.number}", trial.params, metrics, seconds, trial.state.name, reason)


def _open(space: Space, out: Path, data_hash: str) -> tuple[optuna.Study, Space, list[optuna.Trial]]:
    """The study, its space, and the trials that an interruption left running."""
    options = space.settings.study
    url = options.storage or sqlite_store(out / "study.db", optuna.storages.get_storage, "studies")
    try:
        storage = optuna.storages.get_storage(url)
    except Exception as error:  # each database's driver has its own
        raise CellpdeError(f"study.storage: cannot open it ({cause(error, url)})") from None
    pruner = optuna.pruners.PercentilePruner(PRUNED_ABOVE, n_startup_trials=PRUNED_AFTER)
    study = optuna.create_study(storage=storage, pruner=pruner, study_name=options.name, load_if_exists=True)
    stored = study.user_attrs.get("identity", {})
    if study.trials and "format" not in stored and stored.get("data") == data_hash:
        # Format 1 scored other laws. Its trials and its space stay, but only later trials are compared.
        study.set_user_attr("compared from", sum(trial.state.is_finished() for trial in study.trials))
        study.set_user_attr("first identity", stored)
        study.set_user_attr("identity", stored | {"format": FORMAT, "settings": space.settings.of_method()})
    if begun := study.user_attrs.get("identity", {}).get("settings"):  # a later release may have other defaults
        space = Space(Settings.build(begun, space.settings.model_dump(exclude_unset=True)))
    if "first identity" in study.user_attrs and options.space == config.Study().space:
        space = Space(space.settings.changed({"study.space": stored["space"]}))
    study.sampler = Unrepeated(space)
    identity = {"data": data_hash, "format": FORMAT, "settings": space.settings.of_method()}
    identity |= space.settings.study.model_dump(mode="json", include={"space", "objective"})
    stored = study.user_attrs.get("identity", {} if study.trials else identity)
    for part, value in json.loads(json.dumps(identity)).items():
        before = stored.get(part)
        if part == "settings" and before:  # neither one that a later release added, nor one that every trial sets
            varied = {name: own for name, own in space.settings.flat().items() if name in space.axes}
            before = Settings.build(before, varied).of_method()
        if before != value:
            raise CellpdeError(
                f"{out}: the study {options.name!r} was begun with other {part}, and trials of the two do not compare; "
                "choose another --out, or another study.name if study.storage is set"
            )
    study.set_user_attr("identity", identity)
    study.set_user_attr("id", study.user_attrs.get("id", uuid4().hex))
    own = storage.get_study_id_from_name(options.name)
    running = (trial.number for trial in study.get_trials(states=[TrialState.RUNNING]))
    return study, space, [optuna.Trial(study, storage.get_trial_id_from_study_id_trial_number(own, n)) for n in running]


def _complete(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that finished and can be compared, the best first."""
    if not (trials := study.get_trials(states=[TrialState.COMPLETE])):
        raise CellpdeError(f"no trial finished: {study.trials[-1].user_attrs.get('reason')}")
    later = [trial for trial in trials if trial.number >= study.user_attrs.get("compared from", 0)]
    return sorted(later or trials, key=lambda trial: trial.values)


def _against_seeds(study: optuna.Study, runner: Trials) -> str:
    """Whether the trials differ by more than the best one does between seeds, by an F test at 5%."""
    trials, objective = _complete(study), runner.space.settings.study.objective
    if study.user_attrs.get("seeds", {}).get("trial") != trials[0].number:
        best = runner.space.settings_at(trials[0].params)
        others = (best.seed + 1 + np.arange(SEEDS)) % 2**31
        scores = runner.pool.each(lambda seed: runner.scores(best.changed({"seed": seed})), others.tolist())
        values = [own[objective] for _, own in scores if isinstance(own, dict)]
        study.set_user_attr("seeds", {"trial": trials[0].number, "values": sorted(values)})
    if min(len(seeds := study.user_attrs["seeds"]["values"]), len(trials)) < 2:
        return "Too few runs finished to tell whether these settings matter."
    between, within = (np.std(values, ddof=1) for values in ([trial.values for trial in trials], seeds))
    spreads = f"standard deviations {between:.2g} and {within:.2g}"
    if between**2 <= fdtri(len(trials) - 1, len(seeds) - 1, 0.95) * within**2:
        return f"The trials differ by no more than their seeds do ({spreads}), so keep the settings that you have."
    return f"The trials differ by more than their seeds do ({spreads})."


def _conclude(study: optuna.Study, space: Space, data: str, out: Path, verdict: str) -> tuple[list[Path], str]:
    states = [trial.state for trial in study.trials]
    best, objective = _complete(study)[0], space.settings.study.objective.replace("_", " ")
    write_settings(space.settings_at(best.params).of_method(), out / "best.yaml")
    for name, plot in PLOTS.items():
        plot(study, objective).savefig(out / name, dpi=110)
    tuned = out / f"trial_{best.number}"
    command = ["cellpde", "fit", data, "--config", str(out / "best.yaml"), "--out", str(tuned)]
    lines = [
        f"{len(states)} trials: {states.count(TrialState.PRUNED)} pruned, {states.count(TrialState.FAIL)} failed"
        + ". The space holds no others." * (len(states) == space.size),
        f"Best: trial {best.number}, with {objective} {best.value:.4g}",
        *(f"  {name}={value}" for name, value in best.params.items()),
        f"\n{verdict}",
        f"The plots and trials.csv are in {out}. To fit with the best trial's settings:",
        f"  {shlex.join(command + ['--overwrite'] * tuned.exists())}",
    ]
    return [out / name for name in ("trials.csv", "best.yaml", *PLOTS)], "\n".join(lines)
