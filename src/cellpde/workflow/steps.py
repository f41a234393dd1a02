"""The steps that a well goes through, as jobs. `fit`, the DVC stages and a study's trials are all made of these."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.refusal import too_short
from cellpde.io.well import Well
from cellpde.records import Failure
from cellpde.workflow.parallel import Call, Job, Pool

if TYPE_CHECKING:
    from cellpde.analysis.record import Replicate
    from cellpde.likelihood.record import Evidence
    from cellpde.symbolic.record import Equations
    from cellpde.training.record import Trained

Value = TypeVar("Value")


def measure(well: Well, settings: Settings) -> Job[Evidence | None]:
    if not settings.evidence.enabled:
        return None
    return (yield Call("uncertainty", "likelihood.measure:measure", (well, settings.evidence, settings.seed)))


def train(
    well: Well, settings: Settings, evidence: Evidence | None, patiences: Sequence[int] = (), splits: Sequence[int] = ()
) -> Job[list[Trained]]:
    return (yield Call("training", "training.train:train", (well, settings, evidence, patiences, splits)))


def measure_and_train(well: Well, settings: Settings) -> Job[Trained]:
    evidence = yield from measure(well, settings)
    return (yield from train(well, settings, evidence))[0]


def search(trained: Trained, settings: Settings) -> Job[Equations]:
    return (yield Call("symbolic search", "symbolic.find:find_equations", (trained, settings)))


def evaluate(well: Well, trained: Trained, equations: Equations, settings: Settings) -> Job[Replicate]:
    return (yield Call("solves", "analysis.evaluate:evaluate", (well, trained, equations, settings)))


def draw(replicate: Replicate) -> Job[dict[str, str]]:
    return (yield Call("report", "report.write:draw_well", (replicate,)))


def each_well(
    pool: Pool, wells: Sequence[Well], job: Callable[[int], Job[Value]]
) -> Iterator[tuple[int, Value | Failure]]:
    """Run a job for the position of each well, the largest well first. One that fails does not stop the others."""
    order = sorted(range(len(wells)), key=lambda index: -wells[index].u.size)

    def checked(index: int) -> Job[Value]:
        if reason := too_short(wells[index].name, len(wells[index].t)):
            raise CellpdeError(reason)
        return (yield from job(index))

    for index, value in pool.run((index, checked(index)) for index in order):
        yield index, Failure(name=wells[index].name, reason=explain(value)) if isinstance(value, Exception) else value


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, CellpdeError) else f"the fit broke down ({type(error).__name__}: {error})"
