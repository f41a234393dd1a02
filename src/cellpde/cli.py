"""The command line: its options. Nothing heavy is imported until a command runs."""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from cellpde.errors import CellpdeError

DATA_OPTIONS = {
    "name_pattern": ("PATTERN", "a folder with one file a frame, such as 'PC3_{replicate}_{time}h.csv'"),
    "length_unit": ("um|mm|px", "of the file, --field and --bin-size"),
    "time_unit": ("s|min|h|day", "of the file and --frame-interval"),
    "pixel_size": ("MICRONS", "µm a pixel"),
    "frame_interval": ("TIME", "the time between frames; wins over a time column"),
    "field": ("WxH", "the field of view from the origin, such as 1410x1050"),
    "bin_size": ("LENGTH", "0.1 mm unless given; rounded down so that whole bins fill the field"),
    "columns": ("ROLE=HEADER,...", "for headers that are not recognised, such as x=Position,t=Time"),
}
STAGES = ("bin", "train", "symbolic", "evaluate", "report")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("cellpde", description="Learn u_t = ∇·(D(u)∇u) + G(u)u from cell positions.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, data: bool = False, out: bool = False) -> argparse.ArgumentParser:
        epilog = "Words such as seed=1 change any setting; `cellpde settings` lists them."
        own = commands.add_parser(name, help=summary, description=summary, epilog=epilog)
        own.add_argument("--config", type=Path, action="append", default=[], metavar="FILE", help="settings, as YAML")
        if data:
            own.add_argument("data", metavar="DATA", help="a table, a tracker's export, a folder or an .npz")
            own.add_argument("--preset", choices=("default", "paper"), help="paper: the published protocol")
            data_options(own)
        if out:
            own.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
            own.add_argument("--timings", action="store_true", help="print the seconds that each kind of work took")
        return own

    def data_options(own: argparse.ArgumentParser) -> None:
        group = own.add_argument_group("data options")
        for name, (metavar, summary) in DATA_OPTIONS.items():
            group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=summary)

    fit = command("fit", "learn D and G, and write a report", data=True, out=True)
    inspect = command("inspect", "show what is understood of the data; trains nothing", data=True)
    inspect.add_argument("--json", action="store_true", help="print it as JSON")
    inspect.add_argument("--picture", type=Path, metavar="FILE", help="by default a temporary PNG")

    predict = command("predict", "solve a saved result forward, with a band on the counts")
    predict.add_argument("result", type=Path, metavar="RESULT", help="a folder that `fit` wrote")
    predict.add_argument("--hours", type=float, default=24.0, help="how far ahead (24)")
    predict.add_argument("--replicate", metavar="NAME", help="whose laws; by default each replicate's in turn")
    predict.add_argument("--frame", type=int, default=-1, help="the frame to start from, counted from 0 (the last)")
    predict.add_argument("--start", metavar="DATA", help="start from other data, instead of the replicate's own")
    predict.add_argument("--out", type=Path, metavar="FILE", help="also write the counts as CSV")
    data_options(predict)

    sweep = command("sweep", "search for better settings with Optuna", data=True, out=True)
    sweep.add_argument("--trials", type=int, default=30, metavar="N", help="the study's total (30)")
    patience = command("patience", "the paper's study of early stopping", data=True, out=True)
    patience.add_argument("--patiences", default="500,1000,2000", metavar="EPOCHS,...", help="(500,1000,2000)")

    simulate = command("simulate", "write simulated wells with known laws")
    simulate.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    simulate.add_argument("--wells", type=int, default=3, help="of each condition (3)")
    simulate.add_argument("--diffusion", default="porous", help="constant, porous, exponential, falling or saturating")
    simulate.add_argument("--growth", default="logistic", help="logistic, gompertz, allee, dying or richards")
    simulate.add_argument("--seeding", default="patches", help="scratch, disc, patches or even")
    simulate.add_argument("--noise", default="living", help="living, missed, snapshots or grid")
    simulate.add_argument("--frames", type=int, default=12)
    simulate.add_argument("--hours", type=float, default=44.0)
    simulate.add_argument("--size", type=float, nargs=2, default=(1.41, 1.05), metavar="MM", help="of the field")
    simulate.add_argument(
        "--drug", type=float, nargs=2, metavar="FACTOR", help="a second condition: D and G times these"
    )

    for own in (fit, predict, patience, simulate):
        own.add_argument("--overwrite", action="store_true", help="replace earlier output")
    command("ui", "serve the MLflow UI on this machine").add_argument("--port", type=int, default=5000)
    command("track", "record a saved result in MLflow").add_argument("result", type=Path, metavar="RESULT")
    command("settings", "list every setting and its value").add_argument("--preset", choices=("default", "paper"))
    command("stage", "run one stage of the DVC pipeline").add_argument("stage", choices=STAGES)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments, words = parser().parse_known_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # collecting, during the imports and at the exit, would take about a second
    atexit.register(gc.freeze)
    try:
        from cellpde import commands

        options = {name: getattr(arguments, name, None) for name in ("preset", *DATA_OPTIONS)}
        commands.run(arguments, {name: value for name, value in options.items() if value is not None}, words)
    except (CellpdeError, OSError) as error:
        print(f"cellpde: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cellpde: stopped; the same command goes on from the finished work", file=sys.stderr)
        return 130
    return 0
