"""The commands that train: fit, sweep and patience."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, command
from cellpde.timing import timed
from cellpde.workflow.server import warm_up

if TYPE_CHECKING:
    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    add_overwrite(command(commands, fit, data=True, out=True))
    own = command(commands, sweep, data=True, out=True)
    own.add_argument("--trials", type=int, default=30, metavar="N", help="the study's total (30)")
    add_overwrite(own := command(commands, patience, data=True, out=True))
    own.add_argument("--patiences", default="500,1000,2000", metavar="EPOCHS,...", help="(500,1000,2000)")
    own.set_defaults(base={"preset": "paper"})


def fit(arguments: Namespace, settings: Settings) -> None:
    """learn D and G, and write a report"""
    warm_up(settings)
    with timed("start-up"):
        from cellpde.workflow import pipeline

    print(pipeline.fit(arguments.data, settings, arguments.out, arguments.overwrite))
    print(f"\nReport: {arguments.out / 'report.html'}")


def sweep(arguments: Namespace, settings: Settings) -> None:
    """search for better settings with Optuna"""
    warm_up(settings)
    from cellpde.workflow.studies.sweep import sweep

    print(sweep(arguments.data, settings, arguments.out, arguments.trials))


def patience(arguments: Namespace, settings: Settings) -> None:
    """the paper's study of early stopping"""
    warm_up(settings)
    from cellpde.workflow.studies.patience import study_patience

    print(study_patience(arguments.data, settings, arguments.out, arguments.patiences.split(","), arguments.overwrite))
