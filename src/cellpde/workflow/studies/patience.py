"""The paper's study of early stopping: its Table III and Figure 6, from one training run a well."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.binn.record import Ensemble
from cellpde.config import Settings, write_settings
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells
from cellpde.output import staged
from cellpde.records import Failure
from cellpde.report.canvas import svg
from cellpde.report.figures import training
from cellpde.report.names import slug
from cellpde.report.tables import write_csv
from cellpde.tracking.runs import Runs, Trial
from cellpde.tracking.tracker import tracking
from cellpde.workflow import steps
from cellpde.workflow.parallel import open_pool
from cellpde.workflow.preflight import check_populations

GAIN = 0.05  # the fall in mean validation loss that earns a longer patience
RULE = f"the shortest that the next does not better by {GAIN:.0%} in mean validation loss"


def preferred(losses: pd.Series) -> int:
    """Of mean losses by rising patience, the first patience that the next does not better by GAIN."""
    enough = (shorter for shorter, longer in pairwise(losses.index) if losses[longer] > (1 - GAIN) * losses[shorter])
    return int(next(enough, losses.index[-1]))


def study_patience(data: str, settings: Settings, out: Path, wanted: Sequence[str], overwrite: bool) -> str:
    patiences = sorted({settings.changed({"trainer.patience": p}).trainer.patience for p in wanted})
    wells = read_wells(data, settings.data)
    check_populations(wells, settings)

    with (
        staged(out, "patience.csv", overwrite) as staging,
        tracking(settings, f"patience on {Path(data).name}", [well.digest() for well in wells], out) as tracker,
    ):
        with open_pool(settings.compute, len(wells)) as pool:
            jobs = steps.each_well(pool, wells, lambda k: pool.call(steps.learn, wells[k], settings, patiences))
            outcomes = dict(jobs)
        rows, failed = [], []
        for index, well in enumerate(wells):
            if isinstance(outcome := outcomes[index], Failure):
                failed.append(f"{well.name} failed, and is left out: {outcome.reason}")
                continue
            ensembles = [estimate.networks for estimate, _ in outcome]
            rows += [_row(well.name, patience, trained) for patience, trained in zip(patiences, ensembles)]
            marks = {f"patience {patience}": trained.kept_epochs for patience, trained in zip(patiences, ensembles)}
            figure = svg(training(ensembles[-1], outcome[-1][0].u, marks))
            (staging.new / f"{index + 1}_{slug(well.name)}.svg").write_text(figure, "utf-8")
        if not rows:
            raise CellpdeError("\n".join(failed))
        table = pd.DataFrame(rows)
        means = table.groupby("patience")[["validation_loss", "seconds"]].mean()
        choice = preferred(means["validation_loss"])
        write_csv(table, staging.new / "patience.csv")
        write_settings(settings.changed({"trainer.patience": choice}).of_method(), staging.new / "best.yaml")
        seconds = table.groupby("patience")["seconds"].sum() * settings.trainer.splits
        trials = {p: Trial(f"patience {p}", {"trainer.patience": p}, dict(means.loc[p]), seconds[p]) for p in patiences}
        tracker.log(Runs.trials, trials.values())
        tracker.log(Runs.best, trials[choice], f"It is {RULE}.")
        tracker.log(Runs.files, sorted(staging.publish().glob("[!.]*.*")))
    shown = table.to_string(index=False, float_format="%.4g")
    return "\n".join([shown, *failed, f"\nPreferred patience: {choice}, {RULE}. The figures are in {out}."])


def _row(name: str, patience: int, trained: Ensemble) -> dict[str, object]:
    row: dict[str, object] = {"replicate": name, "patience": patience, "epochs": np.mean(trained.epochs)}
    for score, values in (("validation_loss", trained.validation_loss), ("seconds", trained.seconds)):
        row |= {score: values.mean(), f"{score}_min": values.min(), f"{score}_max": values.max()}
    return row
