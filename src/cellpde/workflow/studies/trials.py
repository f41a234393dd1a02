"""One trial, as a job."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna

from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.well import Well
from cellpde.likelihood.record import Evidence
from cellpde.workflow import steps
from cellpde.workflow.parallel import Call, Job
from cellpde.workflow.studies.space import Space

SCORES = ("forecast_error", "validation_loss", "seconds")


class Trials:
    """Holds what trials share: the wells, and the evidence, which most settings leave as it is."""

    def __init__(self, data: str, wells: Sequence[Well], space: Space) -> None:
        self.data, self.wells, self.space = data, wells, space
        self.searches = any(name.startswith("symbolic.") for name in space.axes)
        self.evidence: dict[Any, Evidence | None] = {}

    def job(self, trial: optuna.Trial) -> Job[bool]:
        """Whether it ran to the end. The first split goes alone, so that a hopeless trial costs no more."""
        settings = self.space.settings_at(self.space.suggest(trial))
        same = settings.data == self.space.settings.data
        wells, splits = self.wells if same else read_wells(self.data, settings.data), range(settings.trainer.splits)
        rungs = [splits[:1], splits[1:]] if settings.study.prune and len(splits) > 1 else [splits]
        rows = []
        for step, rung in enumerate(rungs):
            for well, judged in zip(wells, self.wells):
                rows.append((yield from self._scores(well, judged, settings, rung)))
            table = np.concatenate(rows)
            if not np.isfinite(table).all():
                raise CellpdeError("training or the forecast diverged")
            scores = dict(zip(SCORES, [*table[:, :2].mean(0), table[:, 2].sum()]))
            for name, value in scores.items():
                trial.set_user_attr(name, float(value))
            if step + 1 < len(rungs):
                trial.report(float(scores[settings.study.objective]), step)
                if trial.should_prune():
                    return False
        return True

    def _scores(self, well: Well, judged: Well, settings: Settings, splits: range) -> Job[np.ndarray]:
        """Forecasts are `judged` on the study's own bins, whichever the trial learns from."""
        early, key = (
            well.first(well.frames_before_forecast),
            (well.name, settings.data, settings.evidence, settings.seed),
        )
        if key not in self.evidence:
            self.evidence[key] = yield from steps.measure(early, settings)
        [trained] = yield from steps.train(early, settings, self.evidence[key], splits=splits)
        equations = (yield from steps.search(trained, settings)) if self.searches else None
        return (yield Call("solves", "workflow.studies.objective:scores", (judged, trained, equations)))
