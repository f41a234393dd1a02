"""Learn the reaction-diffusion equation that cells obey from time-lapse positions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.errors import CellpdeError

if TYPE_CHECKING:
    import pandas as pd

    from cellpde.result import Result

__all__ = ["CellpdeError", "fit", "load"]


def fit(
    data: "str | Path | pd.DataFrame",
    out: str | Path | None = None,
    *,
    config: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> "Result":
    """Learn D and G from a file, a folder or a DataFrame, and write the report into `out` if it is given.

    Other keywords are settings, laid over those in the file `config`: `length_unit="um"`, `preset="paper"`,
    `trainer={"splits": 3}`.
    """
    from cellpde.config import Settings, read_settings
    from cellpde.workflow.server import warm_up

    built = Settings.build(read_settings(Path(config)) if config else {}, settings)
    warm_up(built)
    from cellpde.workflow import pipeline

    return pipeline.fit(data, built, Path(out) if out else None, overwrite, progress)


def load(path: str | Path) -> "Result":
    """Open a saved result."""
    from cellpde.result import Result

    return Result.load(path)
