"""What is logged: a run for the command, under it one for each replicate or trial, and under those the splits."""

import html
import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cellpde.analysis.record import UNITS, Findings, Laws, Replicate
from cellpde.binn.record import TERMS, Ensemble
from cellpde.config import Settings, flatten
from cellpde.provenance import combined_hash, git_commit
from cellpde.tracking.model import model_files
from cellpde.tracking.store import connect

Point = tuple[str, float, int]  # a metric's name, value and step
LEVELS = {"low": 0, "middle": 8, "high": -1}  # of the densities in a history's laws


class Runs:
    def __init__(self, settings: Settings, name: str, data_hash: str, out: Path | None, study: str) -> None:
        self.client, self.experiment = connect(settings.tracking)
        self.params = flatten(settings.of_method())
        self.tags = {"mlflow.source.name": "cellpde", "mlflow.source.git.commit": git_commit(), "data_hash": data_hash}
        place = combined_hash([str(out.expanduser().resolve())]) if out else ""
        if place:  # the folder is locked, so a run that still claims it was killed outright
            stale = f"tags.output = '{place}' and attributes.status = 'RUNNING'"
            for run in self.client.search_runs([self.experiment], stale):
                self.client.set_terminated(run.info.run_id, "KILLED")
        self.tags["output"] = place
        self.logged: set[str] = set()
        same = f"tags.output = '{place}' and tags.study = '{study}'"
        if study and (earlier := self.client.search_runs([self.experiment], same)):
            self.root = earlier[0].info.run_id
            self.client.update_run(self.root, "RUNNING")
            ended = f"tags.mlflow.parentRunId = '{self.root}' and attributes.status != 'KILLED'"
            self.logged = {
                run.info.run_name for run in self.client.search_runs([self.experiment], ended, max_results=50_000)
            }
        else:
            self.root = self._create(
                name, None, {"level": "study", "study": study} if study else {"level": "experiment"}, self.params
            )

    def replicate(self, replicate: Replicate, figures: Mapping[str, str]) -> None:
        tags = {"level": "replicate", "condition": replicate.condition, "data_hash": replicate.data_hash}
        tags["noise_model"] = replicate.diagnostics.noise_model
        run = self._create(replicate.name, self.root, tags | _equations([replicate]), self.params)
        networks, check = replicate.networks, replicate.check
        metrics = {"validation_loss": replicate.validation_loss.mean(), "u_max": replicate.u_max}
        metrics |= check.model_dump(exclude={"problems", "held_out"}, exclude_none=True)
        points: list[Point] = [(name, value, 0) for name, value in metrics.items()]
        files = {f"figures/{name}.svg": svg for name, svg in figures.items()} | model_files(replicate, slice(None))
        for name, law in replicate.laws.items():
            points += [(f"{name}_by_density", value, round(u)) for u, value in zip(replicate.u[::10], law.mean[::10])]
            chosen = law.model_dump(include={"expression", "bound", "identified", "constants", "candidates"})
            counts = Counter(candidate.template for candidate in law.candidates)
            files[f"equations/{name}.json"] = json.dumps(chosen | {"template_counts": counts}, indent=1)
        for split, loss in enumerate(replicate.validation_loss):
            own = self._create(f"{replicate.name} split {split}", run, tags | {"level": "split"}, self.params)
            totals = [("validation_loss", loss, 0), ("epochs", networks.epochs[split], 0)]
            curves = [*totals, ("seconds", networks.seconds[split], 0), *self._curves(networks, split)]
            self._finish(own, curves, model_files(replicate, slice(split, split + 1)))
        self._finish(run, points, files)

    def result(self, result: Findings, folder: Path) -> None:
        for key, value in _equations(result.pooled).items():
            self.client.set_tag(self.root, key, value)
        for failure in result.failed:
            run = self._create(failure.name, self.root, {"level": "replicate", "reason": failure.reason[:2000]}, {})
            self.client.set_terminated(run, "FAILED")
        self._log(self.root, [(name, value, 0) for name, value in result.metrics.items()])
        self.files([folder / name for name in ("result.json", "report.html", "equations.csv", "figures/laws.svg")])

    def trial(self, name: str, changes: Mapping[str, Any], metrics: Mapping[str, float], state: str) -> None:
        run = self._create(name, self.root, {"level": "trial", "state": state}, self.params | dict(changes))
        self._finish(
            run, [(key, value, 0) for key, value in metrics.items()], {}, "FAILED" if state == "FAIL" else "FINISHED"
        )

    def trials(self, trials: Iterable[Any]) -> None:
        """Those of Optuna's trials that are not here yet."""
        for trial in trials:
            if (name := f"trial {trial.number}") not in self.logged:
                scores = {key: value for key, value in trial.user_attrs.items() if key != "reason"}
                self.trial(name, trial.params, scores, trial.state.name)
                self.logged.add(name)

    def files(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.client.log_artifact(self.root, str(path))

    def end(self, status: str) -> None:
        self.client.set_terminated(self.root, status)

    def _curves(self, networks: Ensemble, split: int) -> Iterator[Point]:
        history = networks.history
        for index, term in enumerate(TERMS[: history.training.shape[-1]]):
            for part, losses in (("training", history.training), ("validation", history.validation)):
                if np.nanmax(curve := losses[:, split, index]) > 0:
                    yield from ((f"{part}/{term}", value, epoch) for epoch, value in enumerate(curve.tolist()))
        for epoch, laws in zip(history.law_epochs, history.laws[:, :, split]):
            for name, law in zip(UNITS, laws):
                yield from ((f"{name}/{level}_density", law[index], epoch) for level, index in LEVELS.items())

    def _create(self, name: str, parent: str | None, tags: Mapping[str, str], params: Mapping[str, Any]) -> str:
        from mlflow.entities import Param

        tags = self.tags | dict(tags) | ({"mlflow.parentRunId": parent} if parent else {})
        run = self.client.create_run(self.experiment, tags=tags, run_name=name[:250]).info.run_id
        self.client.log_batch(run, params=[Param(key, str(value)) for key, value in params.items()])
        return run

    def _log(self, run: str, points: Iterable[Point]) -> None:
        from mlflow.entities import Metric

        now = int(1000 * time.time())
        self.client.log_batch(run, [Metric(name, float(v), now, step) for name, v, step in points if np.isfinite(v)])

    def _finish(self, run: str, points: Iterable[Point], files: Mapping[str, str], status: str = "FINISHED") -> None:
        self._log(run, points)
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_text(text, "utf-8")
            if files:
                self.client.log_artifacts(run, folder)
        self.client.set_terminated(run, status)


def _equations(entries: list[Any]) -> dict[str, str]:
    """Tags for the table of runs, and the description at the top of a run's page."""

    def line(entry: Laws) -> str:
        laws = (
            f"{name}(u) = {law}" + ("" if law.identified else " (not identified)") for name, law in entry.laws.items()
        )
        return html.escape(f"    {entry.name!r}: {'; '.join(laws)}", quote=False)  # indented, so Markdown leaves it be

    tags = {name: str(law) for name, law in entries[0].laws.items()} if len(entries) == 1 else {}
    return tags | {"mlflow.note.content": "\n".join(map(line, entries))[:4000]}
