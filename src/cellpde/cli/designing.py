"""The command that compares experiments."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, command
from cellpde.design.limits import Limits

if TYPE_CHECKING:
    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    add_overwrite(own := command(commands, design))
    own.add_argument("result", metavar="RESULT", help="a folder that `fit` wrote")
    own.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
    own.add_argument("--condition", metavar="NAME", help="whose laws (the control's)")
    limits = own.add_argument_group("limits", "What has no default here is chosen from the result.")
    for limit in fields(Limits):
        about, allowed, count = limit.metadata.values()
        named = isinstance(allowed[0], str)
        shown = limit.default if isinstance(limit.default, tuple) else filter(None, [limit.default])
        usual = f": {', '.join(allowed)}" if named else f" ({' '.join(map(str, shown))})" * bool(limit.default)
        option = f"--{limit.name.replace('_', '-')}"
        limits.add_argument(
            option, type=type(allowed[0]), nargs=count, metavar="NAME" if named else "N", help=about + usual
        )


def design(arguments: Namespace, settings: Settings) -> None:
    """compare the experiments that could follow a result, by their expected errors"""
    from cellpde.design.designs import TABLE
    from cellpde.output import staged
    from cellpde.result import Result

    given = {own.name: value for own in fields(Limits) if (value := getattr(arguments, own.name)) is not None}
    result = Result.load(arguments.result)
    with staged(arguments.out, TABLE, arguments.overwrite) as staging:
        (designs := result.design(arguments.condition, **given)).write(staging.new)
    print(f"{designs}\n\nAll {len(designs.table)} designs: {arguments.out / TABLE}")
