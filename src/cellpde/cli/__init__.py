"""The command line. Each module adds its commands, and imports nothing heavy until one of them runs."""

import argparse
import atexit
import gc
import json
import signal
import sys
from collections.abc import Sequence

from cellpde.cli import fitting, inspecting, predicting, project, simulating
from cellpde.cli.options import settings_from
from cellpde.errors import CellpdeError
from cellpde.timing import SECONDS


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("cellpde", description="Learn u_t = ∇·(D(u)∇u) + G(u)u from cell positions.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (fitting, inspecting, predicting, simulating, project):
        module.add_commands(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments, words = parser().parse_known_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # collecting, during the imports and at the exit, would take about a second
    atexit.register(gc.freeze)
    try:
        arguments.run(arguments, settings_from(arguments, words))
    except (CellpdeError, OSError) as error:
        print(f"cellpde: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cellpde: stopped; the same command goes on from the finished work", file=sys.stderr)
        return 130
    if getattr(arguments, "timings", False):
        print("Seconds:", json.dumps({kind: round(spent, 2) for kind, spent in SECONDS.items()}))
    return 0
