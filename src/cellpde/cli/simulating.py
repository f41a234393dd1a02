"""The command that writes simulated wells."""

from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, check_new, command
from cellpde.errors import CellpdeError

if TYPE_CHECKING:
    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    add_overwrite(own := command(commands, simulate))
    own.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    own.add_argument("--wells", type=int, default=3, help="of each condition (3)")
    own.add_argument("--diffusion", default="porous", help="constant, porous, exponential, falling or saturating")
    own.add_argument("--growth", default="logistic", help="logistic, gompertz, allee, dying or richards")
    own.add_argument("--seeding", default="patches", help="scratch, disc, patches or even")
    own.add_argument("--noise", default="living", help="living, missed, snapshots or grid")
    own.add_argument("--frames", type=int, default=12)
    own.add_argument("--hours", type=float, default=44.0)
    own.add_argument("--size", type=float, nargs=2, default=(1.41, 1.05), metavar="MM", help="of the field")
    own.add_argument("--drug", type=float, nargs=2, metavar="FACTOR", help="a second condition: D and G times these")


def simulate(arguments: Namespace, settings: "Settings") -> None:
    """write simulated wells with known laws"""
    from cellpde.io.simulated_files import write_simulated
    from cellpde.simulation.scenario import Scenario

    check_new(arguments.out, arguments.overwrite)
    if not 1 <= arguments.wells <= 1000:
        raise CellpdeError("--wells takes 1 to 1000")
    given = {field.name: getattr(arguments, field.name) for field in fields(Scenario) if field.name in arguments}
    control = Scenario(**given)
    conditions = {"": control}
    if arguments.drug:
        drug = replace(control, motility=arguments.drug[0], proliferation=arguments.drug[1])
        conditions = {"control": control, "drug": drug}
    plan = [(condition, number) for condition in conditions for number in range(1, arguments.wells + 1)]
    wells = [
        replace(conditions[condition], seed=10_000 * settings.seed + index).simulate(
            f"{condition or 'well'}_{number}", condition
        )
        for index, (condition, number) in enumerate(plan)
    ]
    write_simulated(wells, arguments.out)
    print(f"Wrote {len(wells)} simulated well{'s' * (len(wells) > 1)} to {arguments.out}")
