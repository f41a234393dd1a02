"""An Optuna study, from its database to its files. Only this process writes to the database and to MLflow."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import optuna
from optuna.trial import TrialState

from cellpde.config import Settings, write_settings
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.refusal import too_short
from cellpde.provenance import combined_hash
from cellpde.timing import timed
from cellpde.tracking.tracker import tracking
from cellpde.workflow import steps
from cellpde.workflow.output import locked
from cellpde.workflow.parallel import open_pool
from cellpde.workflow.studies.space import Space, Unrepeated
from cellpde.workflow.studies.trials import Trials

MARKER = ".cellpde-study"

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
    digests, runner = [well.digest() for well in wells], Trials(data, wells, space)
    with locked(out, out):
        (out / MARKER).touch()
        study, unfinished = _open(space, out, combined_hash(digests))
        new = max(0, int(min(total, space.size)) - len(study.trials))

        def trials() -> Iterator[optuna.Trial]:
            yield from unfinished
            yield from (study.ask() for _ in range(new))

        with tracking(settings, f"study of {Path(data).name}", digests, out, study.user_attrs["id"]) as tracker:
            with open_pool(settings.compute, len(unfinished) + new) as pool:
                for trial, outcome in pool.run(((trial, runner.job(trial)) for trial in trials()), ahead=1):
                    tracker.log("trials", [_tell(study, trial, outcome)])
            tracker.log("trials", study.trials)  # any that ended just before a kill
            with timed("report"):
                files, summary = _conclude(study, space, out)
            tracker.log("files", files)
    return summary


def _open(space: Space, out: Path, data_hash: str) -> tuple[optuna.Study, list[optuna.Trial]]:
    """The study, and the trials that an interruption left running."""
    options = space.settings.study
    try:
        storage = optuna.storages.get_storage(options.storage or f"sqlite:///{out.resolve() / 'study.db'}")
    except Exception as error:  # each database's driver has its own
        raise CellpdeError(
            f"study.storage: cannot open it ({type(error).__name__}); check the URL and its driver"
        ) from None
    study = optuna.create_study(
        storage=storage,
        sampler=Unrepeated(space),
        pruner=optuna.pruners.PercentilePruner(60, n_startup_trials=5),
        study_name=options.name,
        load_if_exists=True,
    )
    identity = {"data": data_hash, "settings": space.settings.of_method()}
    identity |= options.model_dump(mode="json", include={"space", "objective"})
    stored = study.user_attrs.get("identity", {} if study.trials else identity)
    for part, value in json.loads(json.dumps(identity)).items():
        before = stored.get(part)
        if part == "settings" and before:  # so that a setting added by a later release does not count as a change
            before = Settings.build(before).of_method()
        if before != value:
            raise CellpdeError(
                f"{out}: the study {options.name!r} was begun with other {part}, and trials of the two do not compare; "
                "choose another --out, or another study.name if study.storage is set"
            )
    study.set_user_attr("identity", identity)
    study.set_user_attr("id", study.user_attrs.get("id", uuid4().hex))
    own = storage.get_study_id_from_name(options.name)
    running = (trial.number for trial in study.get_trials(states=[TrialState.RUNNING]))
    return study, [optuna.Trial(study, storage.get_trial_id_from_study_id_trial_number(own, n)) for n in running]


def _tell(study: optuna.Study, trial: optuna.Trial, outcome: bool | Exception) -> optuna.trial.FrozenTrial:
    if isinstance(outcome, Exception):
        trial.set_user_attr("reason", steps.explain(outcome))
        return study.tell(trial, state=TrialState.FAIL)
    if not outcome:
        return study.tell(trial, state=TrialState.PRUNED)
    return study.tell(trial, trial.user_attrs[study.user_attrs["identity"]["objective"]])


def _conclude(study: optuna.Study, space: Space, out: Path) -> tuple[list[Path], str]:
    from cellpde.report.tables import write_csv
    from cellpde.workflow.studies.plots import PLOTS

    write_csv(study.trials_dataframe(), out / "trials.csv")
    states = [trial.state for trial in study.trials]
    if TrialState.COMPLETE not in states:
        raise CellpdeError(f"no trial finished: {study.trials[-1].user_attrs.get('reason')}")
    best, objective = study.best_trial, space.settings.study.objective.replace("_", " ")
    write_settings(space.settings_at(best.params).of_method(), out / "best.yaml")
    for name, plot in PLOTS.items():
        plot(study, objective).savefig(out / name, dpi=110)
    lines = [
        f"{len(states)} trials: {states.count(TrialState.PRUNED)} pruned, {states.count(TrialState.FAIL)} failed"
        + ". The space holds no others." * (len(states) == space.size),
        f"Best: trial {best.number}, with {objective} {best.value:.4g}",
        *(f"  {name}={value}" for name, value in best.params.items()),
        f"\nUse it with `cellpde fit --config {out / 'best.yaml'}`. The plots and trials.csv are beside it.",
    ]
    return [out / name for name in ("trials.csv", "best.yaml", *PLOTS)], "\n".join(lines)
