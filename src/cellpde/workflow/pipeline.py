"""From data to a result, its report and its MLflow runs."""

import json
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from cellpde.analysis.hypothesis import hypotheses_of
from cellpde.config import Settings
from cellpde.io.read import read_wells
from cellpde.io.well import Well
from cellpde.output import staged
from cellpde.provenance import combined_hash
from cellpde.records import Failure, succeeded
from cellpde.report.write import draw_well, prepare_report, write_report
from cellpde.result import Result
from cellpde.timing import timed
from cellpde.tracking.runs import Runs
from cellpde.tracking.tracker import tracking
from cellpde.workflow import steps
from cellpde.workflow.parallel import Pool, open_pool
from cellpde.workflow.preflight import preflight


def fit(
    data: str | Path | pd.DataFrame,
    settings: Settings,
    out: Path | None,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    hypotheses_of(settings)  # a mistake in one should not wait for the training
    with timed("reading"):
        wells = read_wells(data, settings.data)
    preflight(wells, settings)
    source = "a DataFrame" if isinstance(data, pd.DataFrame) else Path(data).expanduser().resolve().name
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(tempfile.TemporaryDirectory()), "result")
        staging = stack.enter_context(staged(folder, "result.json", overwrite))
        digests = [well.digest() for well in wells]
        tracker = stack.enter_context(tracking(settings, source, digests, out))
        prepare_report()

        def job(index: int) -> steps.Finished:
            began = time.time()
            finished = _resumed(pool, wells[index], digests[index], settings, staging.cache)
            tracker.log(Runs.replicate, finished.replicate, finished.figures, time.time() - began)
            return finished

        with open_pool(settings.compute, len(wells), progress) as pool:
            outcomes = _in_order(dict(steps.each_well(pool, wells, job)))
        with timed("report"):
            done = succeeded(outcomes)
            replicates = [own if isinstance(own, Failure) else own.replicate for own in outcomes]
            result = Result.of(wells, replicates, settings, source)
            write_report(result, [own.figures for own in done], staging.new, [own.checkpoint for own in done])
        tracker.log(Runs.result, result, staging.publish())
    return result


def publish(result: Result, settings: Settings, folder: Path) -> bool:
    """Write the report of a finished result, and log it. False if logging failed."""
    wells = result.replicates
    digests, trained = [well.data_hash for well in wells], sum(well.networks.seconds.sum() for well in wells)
    with tracking(settings, result.provenance["data"], digests, folder, spent=trained) as tracker:
        figures = {}
        with open_pool(settings.compute, len(wells)) as pool:
            for index, value in pool.each(lambda k: pool.call(draw_well, wells[k]), range(len(wells))):
                if isinstance(value, Exception):
                    raise value
                figures[index] = value
                tracker.log(Runs.replicate, wells[index], value)
        write_report(result, _in_order(figures), folder)
        tracker.log(Runs.result, result, folder)
    return not tracker.error


def _resumed(pool: Pool, well: Well, digest: str, settings: Settings, cache: Path) -> steps.Finished:
    """Take up what an interrupted run finished with the same data and settings."""
    key = combined_hash([digest, repr((well.place, well.dose)), json.dumps(settings.of_method()), version("cellpde")])
    if (file := cache / f"{key}.json").exists():
        return steps.Finished.read(file)
    finished = pool.call(steps.finish, well, settings)
    finished.write(file)
    return finished


def _in_order(values: dict) -> list:
    return [values[index] for index in sorted(values)]
