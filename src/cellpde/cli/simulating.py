"""The command that writes simulated wells."""

from argparse import Namespace
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, check_new, command
from cellpde.errors import CellpdeError
from cellpde.simulation.figures import Figures

if TYPE_CHECKING:
    from cellpde.config import Settings

FIGURES = [figure for figure in fields(Figures) if figure.metadata]


def add_commands(commands: Any) -> None:
    add_overwrite(own := command(commands, simulate))
    own.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    own.add_argument("--wells", type=int, default=3, help="of each condition (3)")
    own.add_argument("--drug", type=float, nargs=2, metavar="FACTOR", help="a second condition: D and G times these")
    own.add_argument("--laws", metavar="RESULT", help="take D and G from a folder that `fit` wrote")
    own.add_argument("--condition", metavar="NAME", help="whose laws in that result (the control's)")
    figures = own.add_argument_group("the experiment")
    for figure in FIGURES:
        figures.add_argument(f"--{figure.name.replace('_', '-')}", **_option(figure))


def simulate(arguments: Namespace, settings: "Settings") -> None:
    """write simulated wells with known laws"""
    from cellpde.io.simulated_files import truth_path, write_simulated
    from cellpde.simulation.scenario import Scenario

    for path in (arguments.out, truth_path(arguments.out)):
        check_new(path, arguments.overwrite)
    if not 1 <= arguments.wells <= 1000:
        raise CellpdeError("--wells takes 1 to 1000")
    given: dict[str, Any] = {
        figure.name: tuple(value) if isinstance(value, list) else value
        for figure in FIGURES
        if (value := getattr(arguments, figure.name)) is not None
    }
    control = Scenario(**given, table=_learned_laws(arguments))
    conditions = {"control": control, "drug": control.treated(*arguments.drug)} if arguments.drug else {"": control}
    plan = [(condition, number) for condition in conditions for number in range(1, arguments.wells + 1)]
    wells = [
        replace(conditions[condition], seed=10_000 * settings.seed + index).simulate(
            f"{condition or 'well'}_{number}", condition
        )
        for index, (condition, number) in enumerate(plan)
    ]
    write_simulated(wells, arguments.out)
    print(f"Wrote {len(wells)} simulated well{'s' * (len(wells) > 1)} to {arguments.out}")
    if control.oversize:
        width, height = (1e3 * length for length in wells[0].size)
        print(f"A table states no field; read it with --field {width:g}x{height:g} for the oversized one")


def _learned_laws(arguments: Namespace) -> tuple[tuple[float, ...], ...]:
    if arguments.laws is None:
        if arguments.condition is not None:
            raise CellpdeError("--condition chooses among the laws of a result, so it needs --laws")
        return ()
    from cellpde.design.learned import Learned
    from cellpde.result import Result

    learned = Learned.of(Result.load(arguments.laws), arguments.condition)
    print(f"The laws are those of {learned.pooled.name}.", *(f"Warning: {own}" for own in learned.warnings), sep="\n")
    return tuple(tuple(row.tolist()) for row in learned.laws)


def _option(figure: Field) -> dict[str, Any]:
    default, about, choices = figure.default, figure.metadata["about"], figure.metadata["choices"]
    if isinstance(default, bool):
        return {"action": "store_true", "help": about}
    if isinstance(default, tuple):
        return {"type": float, "nargs": 2, "metavar": ("X", "Y"), "help": f"{about} ({default[0]:g} {default[1]:g})"}
    listed = f": {', '.join(choices)}" * bool(choices)
    return {"type": type(default), "metavar": "NAME" if choices else "N", "help": f"{about}{listed} ({default})"}
