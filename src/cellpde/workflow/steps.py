"""The steps that a well goes through. `fit`, the DVC stages and a study's trials all run these on their workers."""

from collections.abc import Callable, Iterator, Sequence

from cellpde.analysis.evaluate import evaluate
from cellpde.analysis.record import Replicate
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.estimate.record import Estimate
from cellpde.io.refusal import too_short
from cellpde.io.well import Well
from cellpde.records import Failure, Record
from cellpde.report.write import draw_well
from cellpde.symbolic.find import find_equations
from cellpde.symbolic.record import Equations
from cellpde.timing import timed
from cellpde.workflow.parallel import Pool


class Finished(Record):
    replicate: Replicate
    figures: dict[str, str]
    checkpoint: bytes


def learn(well: Well, settings: Settings, patiences: Sequence[int] = ()) -> list[tuple[Estimate, bytes]]:
    with timed("start-up"):  # only workers import torch
        from cellpde.estimate.learn import learn

    return learn(well, settings, patiences)


def search(estimate: Estimate, settings: Settings) -> Equations:
    with timed("symbolic search"):
        return find_equations(estimate, settings)


def analyse(well: Well, settings: Settings) -> tuple[Replicate, bytes]:
    [(estimate, checkpoint)] = learn(well, settings)
    equations = search(estimate, settings)
    with timed("solves"):
        return evaluate(well, estimate, equations), checkpoint


def finish(well: Well, settings: Settings) -> Finished:
    replicate, checkpoint = analyse(well, settings)
    return Finished(replicate=replicate, figures=draw_well(replicate), checkpoint=checkpoint)


def each_well[Value](
    pool: Pool, wells: Sequence[Well], job: Callable[[int], Value]
) -> Iterator[tuple[int, Value | Failure]]:
    """Run a job for the position of each well, the largest well first. One that fails does not stop the others."""

    def checked(index: int) -> Value:
        if reason := too_short(wells[index].name, len(wells[index].t)):
            raise CellpdeError(reason)
        return job(index)

    for index, value in pool.each(checked, sorted(range(len(wells)), key=lambda index: -wells[index].u.size)):
        yield index, Failure(name=wells[index].name, reason=explain(value)) if isinstance(value, Exception) else value


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, CellpdeError) else f"the fit broke down ({type(error).__name__}: {error})"
