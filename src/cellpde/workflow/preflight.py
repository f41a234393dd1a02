"""Mistakes that would otherwise show only after the training."""

from collections.abc import Sequence

from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.conditions import choose_control
from cellpde.io.well import Well
from cellpde.symbolic.engines import check_engine
from cellpde.workflow.parallel import open_pool


def preflight(wells: Sequence[Well], settings: Settings) -> None:
    if any(well.populations for well in wells):
        raise CellpdeError("several populations cannot be fitted together; --columns population= merges them")
    if settings.control is not None:
        choose_control([well.condition for well in wells], settings.control)
    if not settings.compute.scheduler:
        check_engine(settings.symbolic)
    elif settings.symbolic.engine == "pysr":  # it is the workers that need it
        with open_pool(settings.compute, 1, progress=False) as pool:
            pool.call(check_engine, settings.symbolic)
