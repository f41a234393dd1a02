"""What is logged: a run for the command, under it one for each replicate or trial, and under those the splits."""

import math
import os
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from cellpde.analysis.record import Findings, Replicate
from cellpde.config import Settings, flatten
from cellpde.output import write_files
from cellpde.provenance import combined_hash, git_commit
from cellpde.tracking import content
from cellpde.tracking.content import Point, once
from cellpde.tracking.model import model_files
from cellpde.tracking.store import connect

Texts = Mapping[str, str]  # tags or files, by name
STATUS = {"COMPLETE": "FINISHED", "PRUNED": "KILLED", "FAIL": "FAILED"}  # MLflow's, for Optuna's states
WITHOUT_LAWS = ("maps", "density")  # the figures that show why a well was rejected


class Trial(NamedTuple):
    name: str
    changes: dict[str, Any]
    metrics: dict[str, float]
    seconds: float
    state: str = "COMPLETE"
    reason: str = ""  # why it failed or was pruned


class Runs:
    """A run's duration is that of its work, not of its logging. Times are in seconds since 1970."""

    def __init__(
        self, settings: Settings, name: str, data_hash: str, out: Path | None, study: str, began: float
    ) -> None:
        self.client, self.experiment = connect(settings.tracking)
        self.params = flatten(settings.of_method())
        self.tags = {"mlflow.source.name": "cellpde", "mlflow.source.git.commit": git_commit(), "data_hash": data_hash}
        if dvc_name := os.environ.get("DVC_EXP_NAME"):
            self.tags["dvc_experiment"] = dvc_name
        place = self.tags["output"] = combined_hash([str(out.expanduser().resolve())]) if out else ""
        if place:  # the folder is locked, so a run that still claims it was killed outright
            for run in self._search(f"tags.output = '{place}' and attributes.status = 'RUNNING'"):
                self.client.set_terminated(run.info.run_id, "KILLED", run.info.end_time or run.info.start_time)
        self.logged: set[str] = set()
        self.idle = 0.0  # between the commands of a resumed study
        if study and (earlier := self._search(f"tags.output = '{place}' and tags.study = '{study}'")):
            self.root, self.idle = earlier[0].info.run_id, began - earlier[0].info.end_time / 1000
            self.end("RUNNING")
            trials = (run.info for run in self._search(f"tags.mlflow.parentRunId = '{self.root}'"))
            # A pruned trial is KILLED too, but one whose logging was cut short has no duration.
            self.logged = {own.run_name for own in trials if own.status != "KILLED" or own.end_time > own.start_time}
        else:
            tags = {"level": "study", "study": study} if study else {"level": "experiment"}
            self.root = self._create(name, None, tags, began)
            self._log(self.root, [], self.params)

    def replicate(self, replicate: Replicate, figures: Mapping[str, str], seconds: float = 0) -> None:
        """`seconds` is how long it took, if more is known than its training time."""
        networks, rejected = replicate.networks, content.is_rejected(replicate)
        ended = time.time()
        began = ended - max(seconds, networks.seconds.sum())
        tags = {"level": "replicate", "condition": replicate.condition, "data_hash": replicate.data_hash}
        tags["noise_model"] = replicate.diagnostics.noise_model
        metrics = {"validation_loss": replicate.validation_loss.mean(), "u_max": replicate.u_max}
        points = once(metrics | replicate.check.model_dump(exclude={"problems", "held_out"}, exclude_none=True))
        files = {f"figures/{name}.svg": svg for name, svg in figures.items() if not rejected or name in WITHOUT_LAWS}
        if rejected:
            said = content.reason(" ".join(replicate.warnings))
        else:
            said = content.equations([replicate], replicate.warnings)
            points += [*content.by_density(replicate), *once(content.constants(replicate))]
            files |= model_files(replicate, slice(None)) | content.candidates(replicate)
        run = self._create(replicate.name, self.root, tags | said, began, files)
        for split, spent in enumerate(networks.seconds):
            model = {} if rejected else model_files(replicate, slice(split, split + 1))
            own = self._create(f"{replicate.name} split {split}", run, tags | {"level": "split"}, began, model)
            self._log(own, content.of_split(replicate, split), self.params)
            self._close(own, "FINISHED", began + spent)
        self._log(run, points, self.params)
        self._close(run, "FAILED" if rejected else "FINISHED", ended)

    def result(self, result: Findings, folder: Path) -> None:
        for failure in result.failed:
            tags, now = {"level": "replicate"} | content.reason(failure.reason), time.time()
            self._close(self._create(failure.name, self.root, tags, now), "FAILED", now)
        constants = content.constants(result.pooled[0]) if len(result.pooled) == 1 else {}
        self._log(self.root, once(result.metrics | constants), {}, content.findings(result))
        self.files([folder / name for name in ("result.json", "report.html", "equations.csv", "figures/laws.svg")])
        if result.pooled[0].populations:
            self.files([folder / "answers.csv", folder / "constants.csv", *sorted(folder.glob("figures/phase_*.svg"))])

    def trials(self, trials: Iterable[Trial]) -> None:
        """Those that are not here yet."""
        for trial in trials:
            name = trial.name + " (pruned)" * (trial.state == "PRUNED")
            if not {name, trial.name} & self.logged:
                tags = {"level": "trial", "state": trial.state} | (content.reason(trial.reason) if trial.reason else {})
                ended = time.time()
                run = self._create(name, self.root, tags, ended - trial.seconds)
                self._log(run, once(trial.metrics), self.params | trial.changes)
                self._close(run, STATUS[trial.state], ended)
                self.logged.add(name)
        self.end("RUNNING")  # so that a kill leaves the time that was worked

    def best(self, trial: Trial, verdict: str) -> None:
        settings = {f"best.{name}": str(value) for name, value in trial.changes.items()}
        lines = [f"Best: {trial.name}, with {', '.join(f'{k}={v}' for k, v in trial.changes.items())}.", verdict]
        self._log(
            self.root, once(trial.metrics), {}, {"best_trial": trial.name} | settings | content.description(lines)
        )

    def files(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.client.log_artifact(self.root, str(path))

    def end(self, status: str) -> None:
        self._close(self.root, status, time.time() - self.idle)

    def _search(self, query: str) -> list[Any]:
        return self.client.search_runs([self.experiment], query, max_results=50_000)

    def _create(self, name: str, parent: str | None, tags: Texts, began: float, files: Texts | None = None) -> str:
        """The files come now, since MLflow would read the whole run back to find their folder."""
        tags = self.tags | dict(tags) | ({"mlflow.parentRunId": parent} if parent else {})
        info = self.client.create_run(self.experiment, int(1000 * began), tags, name[:250]).info
        if files and (place := urlsplit(info.artifact_uri)).scheme == "file" and not place.netloc:
            write_files(files, Path(url2pathname(place.path)))
        elif files:
            with tempfile.TemporaryDirectory() as folder:
                write_files(files, Path(folder))
                self.client.log_artifacts(info.run_id, folder)
        return info.run_id

    def _log(self, run: str, points: Iterable[Point], params: Mapping[str, Any], tags: Texts | None = None) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = int(1000 * time.time())
        metrics = [Metric(name, float(value), now, step) for name, value, step in points if math.isfinite(value)]
        settings = [Param(key, str(value)) for key, value in params.items()]
        self.client.log_batch(run, metrics, settings, [RunTag(*tag) for tag in (tags or {}).items()])

    def _close(self, run: str, status: str, ended: float) -> None:
        self.client.set_terminated(run, status, int(1000 * ended))
