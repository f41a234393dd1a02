"""The command that solves a result forward."""

from argparse import Namespace
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_data_options, add_overwrite, check_new, command
from cellpde.errors import CellpdeError

if TYPE_CHECKING:
    import pandas as pd

    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    add_overwrite(own := command(commands, predict))
    own.add_argument("result", type=Path, metavar="RESULT", help="a folder that `fit` wrote")
    own.add_argument("--hours", type=float, default=24.0, help="how far ahead (24)")
    own.add_argument("--replicate", metavar="NAME", help="whose laws; by default each replicate's in turn")
    own.add_argument("--condition", metavar="NAME", help="use this condition's pooled laws instead")
    own.add_argument("--frame", type=int, default=-1, help="the frame to start from, counted from 0 (the last)")
    own.add_argument("--start", metavar="DATA", help="start from other data, instead of the replicate's own")
    own.add_argument("--population", metavar="NAME", help="the population of all the cells of --start, if it has one")
    own.add_argument("--out", type=Path, metavar="FILE", help="also write the counts as CSV")
    add_data_options(own)


def predict(arguments: Namespace, settings: Settings) -> None:
    """solve a saved result forward, with a band on the counts"""
    import pandas as pd

    from cellpde.analysis.predict import predict
    from cellpde.io.read import read_wells
    from cellpde.report.tables import write_csv
    from cellpde.result import Result

    check_new(arguments.out, arguments.overwrite)
    result = Result.load(arguments.result)
    replicates = result.starts(arguments.replicate, arguments.condition)
    starts: list[Any] = read_wells(arguments.start, settings.data) if arguments.start else [None]
    if arguments.population is not None:
        if not arguments.start or starts[0].populations:
            raise CellpdeError("--population names the cells of a --start that is not divided into populations")
        starts = [replace(well, populations=(arguments.population,), layers=well.u[None]) for well in starts]
    if arguments.start and arguments.condition is not None:
        replicates = replicates[:1]  # all have the same laws
    if arguments.start and len(replicates) > 1:
        raise CellpdeError("--start needs --replicate or --condition, to say whose laws to use")
    tables = {}
    for replicate, start in product(replicates, starts):
        prediction, name = predict(replicate, arguments.hours, arguments.frame, start), (start or replicate).name
        tables[name] = prediction.counts
        print(f"{name}: cells, with their 90% band", _shown(prediction.counts), sep="\n")
        print(*(f"Warning: {note}\n" for note in prediction.notes), sep="")
    if arguments.out:
        write_csv(pd.concat(tables, names=["name"]).reset_index(0), arguments.out)


def _shown(counts: pd.DataFrame) -> str:
    """By the hour, with the populations side by side."""
    table = counts.set_index((24 * counts["t"]).round(2).rename("hours")).drop(columns="t")
    if "population" in table:
        names = [name if name.isprintable() else repr(name) for name in table.pop("population")]
        table = table.set_index([names], append=True).unstack().swaplevel(axis=1)[list(dict.fromkeys(names))]
    return table.to_string(float_format="%.0f")
