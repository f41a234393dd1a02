"""The command that shows what was read."""

import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.cli.options import add_overwrite, check_new, command
from cellpde.errors import CellpdeError

if TYPE_CHECKING:
    from cellpde.config import Settings


def add_commands(commands: Any) -> None:
    own = command(commands, inspect, data=True)
    own.add_argument("--json", action="store_true", help="print it as JSON")
    own.add_argument("--picture", type=Path, metavar="FILE", help="by default a temporary PNG")
    add_overwrite(own)


def inspect(arguments: Namespace, settings: Settings) -> None:
    """show what is understood of the data; trains nothing"""
    from cellpde.io.inspection import describe, summary
    from cellpde.io.read import read_wells

    if arguments.picture and arguments.picture.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise CellpdeError(f"{arguments.picture}: --picture takes a .png, .svg or .pdf file")
    check_new(arguments.picture, arguments.overwrite)
    wells = read_wells(arguments.data, settings.data)
    print(json.dumps(summary(wells)) if arguments.json else describe(wells), flush=True)
    if arguments.picture or not arguments.json:
        from cellpde.report.maps import preview

        picture: Path = arguments.picture or Path(tempfile.mkdtemp(prefix="cellpde-"), "inspect.png")
        preview(wells).savefig(picture)
        print(f"\nPicture: {picture}", file=sys.stderr if arguments.json else sys.stdout)
