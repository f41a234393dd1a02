"""The stages of dvc.yaml. Each reads the folders before it under results/, and writes one file a well in its own."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cellpde.analysis.evaluate import evaluate
from cellpde.analysis.record import Replicate
from cellpde.config import Settings, read_settings
from cellpde.errors import CellpdeError
from cellpde.estimate.record import Estimate
from cellpde.io.read import read_wells
from cellpde.io.store import load_well, save_well
from cellpde.io.well import Well
from cellpde.records import Failure, Record, succeeded
from cellpde.report.tables import write_csv
from cellpde.result import Result
from cellpde.symbolic.record import Equations
from cellpde.workflow import steps
from cellpde.workflow.parallel import Pool, open_pool
from cellpde.workflow.pipeline import publish
from cellpde.workflow.preflight import preflight

DATA, PARAMS, RESULTS = Path("data"), Path("conf/params.yaml"), Path("results")


def run(stage: str) -> None:
    layer = read_settings(PARAMS)
    settings = Settings.build(layer)
    if stray := layer.keys() - Settings.model_fields.keys():
        raise CellpdeError(f"{PARAMS}: write {stray.pop()} inside its section, where DVC will notice when it changes")
    {"bin": _bin, "train": _train, "symbolic": _symbolic, "evaluate": _evaluate, "report": _report}[stage](settings)


def _bin(settings: Settings) -> None:
    (RESULTS / "binned").mkdir(parents=True, exist_ok=True)
    for index, well in enumerate(read_wells(DATA, settings.data)):
        save_well(well, RESULTS / f"binned/{index:05}.npz")


def _train(settings: Settings) -> None:
    preflight(wells := _wells(), settings)

    def job(pool: Pool, index: int) -> Estimate:
        [(estimate, checkpoint)] = pool.call(steps.learn, wells[index], settings)
        (RESULTS / f"trained/{index:05}.ckpt").write_bytes(checkpoint)
        return estimate

    (RESULTS / "trained").mkdir(exist_ok=True)
    _write("trained", _each(wells, settings, job))


def _symbolic(settings: Settings) -> None:
    def job(pool: Pool, index: int) -> Equations:
        return pool.call(steps.search, _read(Estimate, "trained", index), settings)

    preflight(wells := _wells(), settings)
    _write("equations", _each(wells, settings, job))


def _evaluate(settings: Settings) -> None:
    def job(pool: Pool, index: int) -> Replicate:
        return pool.call(
            evaluate, wells[index], _read(Estimate, "trained", index), _read(Equations, "equations", index)
        )

    preflight(wells := _wells(), settings)
    result = Result.of(wells, _each(wells, settings, job), settings, DATA.name)
    result.write(RESULTS / "result.json")
    (RESULTS / "metrics.json").write_text(json.dumps(result.metrics, indent=1))
    (RESULTS / "plots").mkdir(exist_ok=True)
    curves, counts = map(_a_line_each, (result.table("curves").query("not pooled"), result.table("counts")))
    for law in ("D", "G"):
        write_csv(curves[curves["law"] == law].iloc[::5].rename(columns={"mean": law}), RESULTS / f"plots/{law}.csv")
    write_csv(counts, RESULTS / "plots/counts.csv")


def _a_line_each(table: pd.DataFrame) -> pd.DataFrame:
    """The plots draw a line for each `name`, which must not join two populations."""
    return table.assign(name=table["name"] + ", " + table["population"]) if "population" in table else table


def _report(settings: Settings) -> None:
    result = Result.load(RESULTS / "result.json")
    publish(result, settings, RESULTS / "report")
    print(f"{result}\n\nReport: {RESULTS / 'report/report.html'}")


def _wells() -> list[Well]:
    return [load_well(path) for path in sorted((RESULTS / "binned").glob("*.npz"))]


def _each(wells: list[Well], settings: Settings, job: Callable[[Pool, int], Any]) -> list[Any]:
    with open_pool(settings.compute, len(wells)) as pool:
        values = dict(steps.each_well(pool, wells, partial(job, pool)))
    succeeded(outcomes := [values[index] for index in range(len(wells))])
    return outcomes


def _write(folder: str, records: list[Record]) -> None:
    for index, record in enumerate(records):
        record.write(RESULTS / folder / f"{index:05}.{'failed' if isinstance(record, Failure) else 'json'}")


def _read(kind: type[Record], folder: str, index: int) -> Any:
    if (failed := RESULTS / folder / f"{index:05}.failed").exists():
        raise CellpdeError(Failure.read(failed).reason)
    return kind.read(failed.with_suffix(".json"))
