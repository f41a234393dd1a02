"""What a fit gives: every well's laws, one pooled law a condition, and the differences between conditions."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cellpde.analysis.experiment import conclusions
from cellpde.analysis.predict import Prediction, predict, under
from cellpde.analysis.record import FORMAT, Findings, Law, Pooled, Population, Replicate
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.integrity import damage
from cellpde.io.well import Well
from cellpde.output import staged
from cellpde.provenance import combined_hash, git_commit
from cellpde.records import Failure, succeeded
from cellpde.report.tables import TABLES
from cellpde.report.terminal import summary

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cellpde.design.designs import Designs


class Result(Findings):
    """The findings, with what a user does with them. Only the methods that draw import Matplotlib."""

    @classmethod
    def of(
        cls, wells: Sequence[Well | Replicate], outcomes: Sequence[Replicate | Failure], settings: Settings, source: str
    ) -> Self:
        """From each well's outcome."""
        replicates, failed = succeeded(outcomes), [own for own in outcomes if isinstance(own, Failure)]
        return cls(
            format=FORMAT,
            replicates=replicates,
            failed=failed,
            **conclusions(wells, replicates, settings),
            settings=settings.of_method(),
            provenance={
                "data": source,
                "data_hash": combined_hash(replicate.data_hash for replicate in replicates),
                "git_commit": git_commit(),
                "cellpde": version("cellpde"),
                "date": datetime.now(UTC).isoformat(timespec="seconds"),
            },
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a result's folder, or its result.json."""
        file = Path(path).expanduser()
        file = file / "result.json" if file.is_dir() else file
        try:
            stored = json.loads(file.read_bytes())
            if stored["format"] > FORMAT:
                raise CellpdeError(f"{file}: has format {stored['format']}, from a later cellpde; upgrade to open it")
            result = cls.model_validate(stored)
        except OSError as error:
            raise CellpdeError(f"{file}: cannot be read ({error.strerror}); name a folder that `fit` wrote") from None
        except ValueError, KeyError, TypeError, OverflowError, RecursionError:
            raise CellpdeError(f"{file}: is not a cellpde result, or is damaged") from None
        if fault := next(damage(result), ""):
            raise CellpdeError(f"{file}: is damaged: {fault}; restore it, or fit the data again")
        return result

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the folder that `cellpde fit --out` would."""
        from cellpde.report.write import draw_well, write_report

        with staged(Path(path), "result.json", overwrite) as staging:
            write_report(self, [draw_well(replicate) for replicate in self.replicates], staging.new)

    def __getitem__(self, which: str | int) -> Replicate:
        """A replicate, by its name or its position."""
        if isinstance(which, int):
            return self.replicates[which]
        named = {replicate.name: replicate for replicate in self.replicates}
        if which not in named:
            raise CellpdeError(f"there is no replicate {which!r}; the result has {list(named)[:12]}")
        return named[which]

    @property
    def D(self) -> Law:
        return self._only_condition.D

    @property
    def G(self) -> Law:
        return self._only_condition.G

    @property
    def _only_condition(self) -> Pooled:
        if names := self.pooled[0].system.populations:
            raise CellpdeError(f"each of {', '.join(names)} has its own laws; take `.population({names[0]!r}).D`")
        if len(self.pooled) > 1:
            raise CellpdeError("this result has several conditions; take D and G from one of `.pooled`")
        return self.pooled[0]

    def population(self, name: str, condition: str | None = None) -> Population:
        """One population's pooled laws: D, G, `alone`, `crowding` and `switching`."""
        conditions = {own.name: own for own in self.pooled}
        if not self.pooled[0].populations:
            raise CellpdeError("this result has one population; take `.D` and `.G`")
        if condition is None and len(conditions) > 1:
            raise CellpdeError(f"this result has several conditions; give `condition`, one of {', '.join(conditions)}")
        pooled = self.pooled[0] if condition is None else _choose(conditions, condition, "condition")
        return _choose({own.name: own for own in pooled.populations}, name, "population")

    def table(self, name: str = "equations") -> "pd.DataFrame":
        """That of a CSV file, such as equations, constants, curves, counts, differences or answers."""
        return _choose(TABLES, name, "table")(self)

    def figure(self, name: str = "laws", replicate: str | int | None = None) -> "Figure":
        """The laws or the phase portraits of all wells; or one replicate's laws, maps, density or training."""
        from cellpde.report.figures import SHARED_FIGURES, WELL_FIGURES

        draw = _choose(SHARED_FIGURES | WELL_FIGURES, name, "figure")
        if name in SHARED_FIGURES and (replicate is None or name not in WELL_FIGURES):
            return SHARED_FIGURES[name](self)
        return draw(self[replicate or 0])

    def predict(
        self, hours: float, replicate: str | int | None = None, frame: int = -1, condition: str | None = None
    ) -> Prediction:
        """Solve forward from a replicate's frame: with its own laws, or with those of a `condition`."""
        return predict(self.starts(replicate, condition)[0], hours, frame)

    def design(self, condition: str | None = None, **limits: Any) -> "Designs":
        """Compare the experiments that could follow this one. The keywords are the options of `cellpde design`."""
        from cellpde.design.compare import compare
        from cellpde.design.limits import Limits

        return compare(self, condition, Limits(**limits))

    def starts(self, replicate: str | int | None, condition: str | None) -> list[Replicate]:
        """The replicate, else the condition's, else all; each with the laws by which it is to be solved."""
        wells = self.replicates if replicate is None else [self[replicate]]
        if condition is None:
            return wells
        pooled = _choose({own.name: own for own in self.pooled}, condition, "condition")
        return [under(pooled, well) for well in wells if replicate is not None or well.name in pooled.replicates]

    def __str__(self) -> str:
        return summary(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from cellpde.report.page import notebook_view

        return notebook_view(self)


def _choose(options: dict[str, Any], name: str, kind: str) -> Any:
    if name not in options:
        raise CellpdeError(f"there is no {kind} {name!r}; choose from {', '.join(options)}")
    return options[name]
