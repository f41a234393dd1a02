"""The command that writes simulated wells."""

from argparse import Namespace
from dataclasses import MISSING, Field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, check_new, command
from cellpde.errors import CellpdeError
from cellpde.simulation.figures import Figures
from cellpde.simulation.populations import Crowding, Population, Switch

if TYPE_CHECKING:
    from cellpde.config import Settings
    from cellpde.simulation.scenario import Scenario

FIGURES = [figure for figure in fields(Figures) if figure.metadata]
PARTS = {  # the options that may be repeated, by the figure that they fill
    "populations": (Population, "one of 2 to 4 populations"),
    "crowding": (Crowding, "OF is crowded BY a cell of another as by WEIGHT of its own (1)"),
    "switches": (Switch, "a cell OF one turns into 1 or 2 cells of another, at RATE·(1 - u/stall) a day"),
}


def add_commands(commands: Any) -> None:
    add_overwrite(own := command(commands, simulate))
    own.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    own.add_argument("--wells", type=int, help="of each condition and ratio (3; with --ratios, 1)")
    own.add_argument("--drug", type=float, nargs=2, metavar="FACTOR", help="a second condition: D and G times these")
    own.add_argument("--laws", metavar="RESULT", help="take D and G from a folder that `fit` wrote")
    own.add_argument("--condition", metavar="NAME", help="whose laws in that result (the control's)")
    mixture = own.add_argument_group("several populations")
    for name, (kind, about) in PARTS.items():
        option = f"--{kind.__name__.lower()}"
        mixture.add_argument(option, dest=name, action="append", default=[], metavar=_form(kind), help=about)
    about = "wells seeded in these shares, as the --population options come"
    mixture.add_argument("--ratios", metavar="1:9,5:5,...", help=about)
    figures = own.add_argument_group("the experiment")
    for figure in FIGURES:
        figures.add_argument(f"--{figure.name.replace('_', '-')}", **_option(figure))


def simulate(arguments: Namespace, settings: Settings) -> None:
    """write simulated wells with known laws"""
    from cellpde.io.simulated_files import truth_path, write_simulated
    from cellpde.simulation.scenario import Scenario

    for path in (arguments.out, truth_path(arguments.out)):
        check_new(path, arguments.overwrite)
    repeats = (1 if arguments.ratios else 3) if arguments.wells is None else arguments.wells
    if not 1 <= repeats <= 1000:
        raise CellpdeError("--wells takes 1 to 1000")
    given: dict[str, Any] = {
        figure.name: tuple(value) if isinstance(value, list) else value
        for figure in FIGURES
        if (value := getattr(arguments, figure.name)) is not None
    }
    for name, (kind, _) in PARTS.items():
        given[name] = tuple(_parsed(kind, text) for text in getattr(arguments, name))
    control = Scenario(**given, table=_learned_laws(arguments))
    conditions = {"control": control, "drug": control.treated(*arguments.drug)} if arguments.drug else {"": control}
    names = [own.name for own in given["populations"]]
    plan = [
        (scenario, f"{condition or 'well'}{ratio}_{number}", condition)
        for condition, treated in conditions.items()
        for ratio, scenario in _series(treated, names, arguments.ratios).items()
        for number in range(1, repeats + 1)
    ]
    wells = [
        replace(scenario, seed=10_000 * settings.seed + index).simulate(name, condition)
        for index, (scenario, name, condition) in enumerate(plan)
    ]
    write_simulated(wells, arguments.out)
    print(f"Wrote {len(wells)} simulated well{'s' * (len(wells) > 1)} to {arguments.out}")
    if control.oversize:
        width, height = (1e3 * length for length in wells[0].size)
        print(f"A table states no field; read it with --field {width:g}x{height:g} for the oversized one")


def _series(scenario: Scenario, names: list[str], ratios: str | None) -> dict[str, Scenario]:
    """The scenario at each ratio, whose shares are in the order of `names`; by what it adds to a well's name."""
    if ratios is None:
        return {"": scenario}
    try:
        shares = [dict(zip(names, map(float, ratio.split(":")), strict=True)) for ratio in ratios.split(",")]
    except ValueError:
        raise CellpdeError("--ratios takes a number for each --population, as in 1:9,5:5,9:1") from None
    labels = ["_" + "to".join(f"{share:g}" for share in own.values()) for own in shares]
    if len(set(labels)) < len(labels):
        raise CellpdeError("--ratios names a ratio twice; --wells gives several wells of each")
    return {label: scenario.mixed(*(own[name] for name in scenario.names)) for label, own in zip(labels, shares)}


def _form(kind: Any) -> str:
    return "".join(f",{own.name.upper()}" if own.default is MISSING else f"[,{own.name}=]" for own in fields(kind))[1:]


def _parsed(kind: Any, text: str) -> Any:
    """From values between commas: first those that it needs, then any others by name."""
    types: dict[str, Any] = {own.name: own.type for own in fields(kind)}
    words = [[part.strip() for part in word.split("=", 1)] for word in text.split(",")]
    try:
        pairs = (word if len(word) == 2 else (list(types)[place], word[0]) for place, word in enumerate(words))
        return kind(**{name: types[name](value) for name, value in pairs})
    except LookupError, TypeError, ValueError:
        raise CellpdeError(f"cannot read --{kind.__name__.lower()} {text}; write {_form(kind)}") from None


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
