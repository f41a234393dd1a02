"""From data to a result, its report and its MLflow runs. What only the end needs is imported once the work is begun."""

from __future__ import annotations

import json
import tempfile
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cellpde.config import Settings
from cellpde.io.conditions import choose_control
from cellpde.io.read import read_wells
from cellpde.io.well import Well
from cellpde.provenance import combined_hash
from cellpde.records import Failure
from cellpde.symbolic.engines import check_engine
from cellpde.timing import timed
from cellpde.tracking.tracker import tracking
from cellpde.workflow import steps
from cellpde.workflow.output import staged
from cellpde.workflow.parallel import Job, open_pool

if TYPE_CHECKING:
    from cellpde.analysis.record import Replicate
    from cellpde.result import Result


def fit(
    data: str | Path | pd.DataFrame,
    settings: Settings,
    out: Path | None,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    if not settings.compute.scheduler:
        check_engine(settings.symbolic)
    with timed("reading"):
        wells = read_wells(data, settings.data)
    choose_control([well.condition for well in wells], settings.control)
    source = "a DataFrame" if isinstance(data, pd.DataFrame) else Path(data).expanduser().resolve().name
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(tempfile.TemporaryDirectory()), "result")
        staging = stack.enter_context(staged(folder, "result.json", overwrite))
        tracker = stack.enter_context(tracking(settings, source, [well.digest() for well in wells], out))
        finished: dict[int, Replicate] = {}
        figures: dict[int, dict[str, str]] = {}
        failed: dict[int, Failure] = {}

        def job(index: int) -> Job[tuple[Replicate, dict[str, str]]]:
            replicate = yield from _learn(wells[index], settings, staging.cache)
            import_module("cellpde.report.write")  # while the workers are still busy
            return replicate, (yield from steps.draw(replicate))

        with open_pool(settings.compute, len(wells), progress) as pool:
            for index, value in steps.each_well(pool, wells, job):
                if isinstance(value, Failure):
                    failed[index] = value
                else:
                    finished[index], figures[index] = value
                    tracker.log("replicate", *value)
        with timed("report"):
            from cellpde.report.write import write_report
            from cellpde.result import Result

            result = Result.of(_in_order(finished), _in_order(failed), settings, source)
            write_report(result, _in_order(figures), staging.new)
        tracker.log("result", result, staging.publish())
    return result


def publish(result: Result, settings: Settings, folder: Path) -> bool:
    """Write the report of a finished result, and log it. False if logging failed."""
    from cellpde.report.write import write_report

    wells = result.replicates
    with tracking(settings, result.provenance["data"], [well.data_hash for well in wells], folder) as tracker:
        figures = {}
        with open_pool(settings.compute, len(wells)) as pool:
            for index, value in pool.run(enumerate(map(steps.draw, wells))):
                if isinstance(value, Exception):
                    raise value
                figures[index] = value
                tracker.log("replicate", wells[index], value)
        write_report(result, _in_order(figures), folder)
        tracker.log("result", result, folder)
    return not tracker.error


def _learn(well: Well, settings: Settings, cache: Path) -> Job[Replicate]:
    """Take up what an interrupted run finished with the same data and settings."""
    key = combined_hash([well.digest(), json.dumps(settings.of_method()), version("cellpde")])
    if (file := cache / f"{key}.json").exists():
        from cellpde.analysis.record import Replicate

        return Replicate.read(file)
    trained = yield from steps.measure_and_train(well, settings)
    equations = yield from steps.search(trained, settings)
    replicate = yield from steps.evaluate(well, trained, equations, settings)
    replicate.write(file)
    return replicate


def _in_order(values: dict) -> list:
    return [values[index] for index in sorted(values)]
