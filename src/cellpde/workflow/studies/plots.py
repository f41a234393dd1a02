"""The figures of a study."""

import numpy as np
import optuna
from matplotlib.figure import Figure
from optuna.importance import FanovaImportanceEvaluator, get_param_importances
from optuna.trial import TrialState

from cellpde.report.canvas import COLOURS, row, styled

COMPLETE, PRUNED = TrialState.COMPLETE, TrialState.PRUNED


@styled
def history(study: optuna.Study, objective: str) -> Figure:
    figure, [axes] = row(("trial", objective))
    for state, marker, label in ((PRUNED, "x", "pruned after one split"), (COMPLETE, "o", "complete")):
        trials = study.get_trials(states=[state])
        numbers, values = [trial.number for trial in trials], np.array([trial.value for trial in trials], float)
        axes.plot(numbers, values, marker, color=COLOURS[0], label=label)
    axes.step(numbers, np.minimum.accumulate(values), where="post", color=COLOURS[1], label="best so far")
    axes.legend()
    return figure


@styled
def importance(study: optuna.Study, objective: str) -> Figure:
    figure, [axes] = row((f"importance for the {objective}", ""))
    axes.set_position((0.2, 0.16, 0.77, 0.78))
    if len({trial.value for trial in study.get_trials(states=[COMPLETE])}) > 2:
        shares = get_param_importances(study, evaluator=FanovaImportanceEvaluator(seed=0))
        axes.barh(range(len(shares), 0, -1), list(shares.values()), tick_label=list(shares), color=COLOURS[0])
    else:
        axes.text(0.5, 0.5, "too few complete trials to tell", ha="center")
    return figure


@styled
def pareto(study: optuna.Study, _: str) -> Figure:
    """The trade-offs: what a better forecast costs in time, and in validation loss."""
    figure, panels = row(("training time (s)", "forecast error"), ("validation loss", "forecast error"))
    trials = study.get_trials(states=[COMPLETE])
    for axes, cost in zip(panels, ("seconds", "validation_loss")):
        points = sorted((own.user_attrs[cost], own.user_attrs["forecast_error"], own.number) for own in trials)
        x, y, numbers = np.transpose(points)
        front = y <= np.minimum.accumulate(y)
        axes.plot(x, y, "o", color="0.7", ms=4)
        axes.step(x[front], y[front], "o-", where="post", color=COLOURS[1], ms=4, label="Pareto front, by trial")
        for *place, number in zip(x[front], y[front], numbers[front]):
            axes.annotate(f"{number:.0f}", (place[0], place[1]), (3, 3), textcoords="offset points")
    panels[0].legend()
    return figure


PLOTS = {"history.png": history, "importance.png": importance, "pareto.png": pareto}
