"""The command line. Each module adds its commands, and imports nothing heavy until one of them runs."""

import argparse
import atexit
import errno
import gc
import io
import json
import signal
import sys
from collections.abc import Sequence

from cellpde.errors import NO_MEMORY, CellpdeError


def parser() -> argparse.ArgumentParser:
    from cellpde.cli import designing, fitting, inspecting, predicting, project, simulating

    root = argparse.ArgumentParser("cellpde", description="Learn u_t = ∇·(D(u)∇u) + G(u)u from cell positions.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (fitting, inspecting, predicting, designing, simulating, project):
        module.add_commands(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    interrupts = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGTERM, interrupt)
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, interrupt)
        _run(argv)
    except (Exception, KeyboardInterrupt) as error:
        if interrupts or isinstance(error, KeyboardInterrupt):  # a library that is being imported may disguise it
            print("cellpde: stopped; the same command goes on from the finished work", file=sys.stderr)
            return 130
        if not isinstance(error, CellpdeError | OSError | MemoryError):
            raise
        print(f"cellpde: {_explain(error)}", file=sys.stderr)
        return 2
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full; free some space, and the same command goes on from the finished work"
    return NO_MEMORY if isinstance(error, MemoryError) else str(error)


def _run(argv: Sequence[str] | None) -> None:
    from cellpde.cli.options import settings_from
    from cellpde.timing import SECONDS

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows code page has no ∇
    arguments, words = parser().parse_known_args(argv)
    gc.set_threshold(100_000)  # collecting, during the imports and at the exit, would take about a second
    atexit.register(gc.freeze)
    arguments.run(arguments, settings_from(arguments, words))
    if getattr(arguments, "timings", False):
        print("Seconds:", json.dumps({kind: round(spent, 2) for kind, spent in SECONDS.items()}))
