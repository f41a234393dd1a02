"""A trial: learn the laws that `fit` would report without the last frames, and forecast those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import optuna

from cellpde.analysis.check import solve_well
from cellpde.analysis.record import rms
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.io.well import Well
from cellpde.workflow import steps
from cellpde.workflow.parallel import Pool
from cellpde.workflow.preflight import check_populations
from cellpde.workflow.studies.space import Space

SCORES = ("forecast_error", "validation_loss", "seconds")


def score_well(well: Well, judged: Well, settings: Settings, closed: bool) -> tuple[float, float, float]:
    """The forecast is `judged` on the study's own bins, whichever the trial learns from. It may use `closed` forms."""
    known = well.frames_before_forecast
    [(estimate, _)] = steps.learn(well.first(known), settings)
    if estimate.diagnostics.problems:
        raise CellpdeError(f"{well.name}: {'; '.join(estimate.diagnostics.problems)}")
    laws = steps.search(estimate, settings).at(estimate.reach) if closed else estimate.curves
    forecast = solve_well(judged, laws, estimate.ends.mean(0), np.diff(well.t[known - 1 :]))[..., 1:]
    held, networks = np.array([part.u[..., known:] for part in judged.parts]), estimate.networks
    return rms(np.nan_to_num(forecast) - held) / rms(held), networks.validation_loss.mean(), networks.seconds.sum()


@dataclass
class Trials:
    data: str
    wells: Sequence[Well]
    space: Space
    pool: Pool

    def scores(self, settings: Settings, count: int | None = None) -> dict[str, float]:
        """Over the first `count` wells: the mean errors, and the total time."""
        wells = self.wells if settings.data == self.space.settings.data else read_wells(self.data, settings.data)
        check_populations(wells, settings)
        if wells[0].populations != self.wells[0].populations:
            raise CellpdeError("these settings read other populations than the study's, so their scores do not compare")
        closed = any(name.startswith("symbolic.") for name in self.space.axes)
        table = np.array(
            [self.pool.call(score_well, *pair, settings, closed) for pair in zip(wells[:count], self.wells)]
        )
        return dict(zip(SCORES, map(float, [*table[:, :2].mean(0), table[:, 2].sum()])))

    def run(self, trial: optuna.Trial) -> bool:
        """Whether it ran to the end. One split of one well goes first, so that a hopeless trial costs no more."""
        settings = self.space.settings_at(trial.params)
        if settings.study.prune and settings.trainer.splits > 1:
            first = self.scores(settings.changed({"trainer.splits": 1}), 1)
            trial.report(first[settings.study.objective], 0)
            if trial.should_prune():
                return False
        for name, value in self.scores(settings).items():
            trial.set_user_attr(name, value)
        return True
