"""Mistakes that would otherwise show only after the training."""

from collections.abc import Sequence

from cellpde.analysis.hypothesis import hypotheses_of
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.conditions import choose_control
from cellpde.io.well import Well
from cellpde.physics.system import System
from cellpde.symbolic.engines import check_engine
from cellpde.workflow.parallel import open_pool


def check_populations(wells: Sequence[Well], settings: Settings) -> None:
    if System.of(wells[0].populations, settings.populations).populations:
        merge = "--columns population= merges them"
        if not settings.by_likelihood:
            raise CellpdeError(f"the paper's protocol is for one population; use --preset default, or {merge}")
        if hypotheses_of(settings):
            raise CellpdeError(f"a hypothesis is a law of one population; leave it out, or {merge}")


def preflight(wells: Sequence[Well], settings: Settings) -> None:
    check_populations(wells, settings)
    if settings.control is not None:
        choose_control([well.condition for well in wells], settings.control)
    if not settings.compute.scheduler:
        check_engine(settings.symbolic)
    elif settings.symbolic.engine == "pysr":  # it is the workers that need it
        with open_pool(settings.compute, 1, progress=False) as pool:
            pool.call(check_engine, settings.symbolic)
