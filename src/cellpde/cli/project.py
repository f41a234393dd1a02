"""The commands of the tracked project: the MLflow UI, late tracking, the settings and the DVC stages."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import command
from cellpde.errors import CellpdeError
from cellpde.workflow.server import warm_up

if TYPE_CHECKING:
    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    command(commands, ui).add_argument("--port", type=int, default=5000)
    command(commands, track).add_argument("result", type=Path, metavar="RESULT")
    command(commands, settings).add_argument("--preset", choices=("default", "paper"))
    command(commands, stage).add_argument("stage", choices=("bin", "train", "symbolic", "evaluate", "report"))


def ui(arguments: Namespace, chosen: Settings) -> None:
    """serve the MLflow UI on this machine"""
    from cellpde.tracking.ui import serve

    serve(chosen.tracking, arguments.port)


def track(arguments: Namespace, chosen: Settings) -> None:
    """record a saved result in MLflow"""
    from cellpde.result import Result
    from cellpde.workflow.pipeline import publish

    result = Result.load(arguments.result)
    with tempfile.TemporaryDirectory() as folder:
        if not publish(result, chosen.changed(result.settings), Path(folder)):
            raise CellpdeError(f"{arguments.result}: was not recorded")


def settings(_: Namespace, chosen: Settings) -> None:
    """list every setting and its value"""
    for key, value in chosen.flat().items():
        print(f"{key}={value if isinstance(value, str) else json.dumps(value)}")


def stage(arguments: Namespace, defaults: Settings) -> None:
    """run one stage of the DVC pipeline"""
    if arguments.stage != "bin":
        warm_up(defaults, training=arguments.stage == "train")
    from cellpde.workflow import stages

    stages.run(arguments.stage)
