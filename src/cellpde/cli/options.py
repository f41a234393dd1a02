"""The options that commands share, and the settings that they add up to."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellpde.errors import CellpdeError

if TYPE_CHECKING:
    from cellpde.config import Settings

DATA_OPTIONS = {
    "name_pattern": ("PATTERN", "a folder with one file a frame, such as 'PC3_{replicate}_{time}h.csv'"),
    "length_unit": ("um|mm|px", "of the file, --field and --bin-size"),
    "time_unit": ("s|min|h|day", "of the file and --frame-interval"),
    "pixel_size": ("MICRONS", "µm a pixel"),
    "frame_interval": ("TIME", "the time between frames; wins over a time column"),
    "field": ("WxH", "the field of view from the origin, such as 1410x1050"),
    "bin_size": ("LENGTH", "0.1 mm unless given; rounded down so that whole bins fill the field"),
    "columns": ("ROLE=HEADER,...", "for headers that are not recognised, such as x=Position,t=Time,ignore=Zone"),
    "outline": ("rectangle|circle|IMAGE", "where cells can be; found from the data unless given"),
    "plate_map": ("FILE", "each well's condition and dose, as a list or as plate-shaped grids; CSV or Excel"),
}


def command(commands: Any, run: Callable[..., None], data: bool = False, out: bool = False) -> ArgumentParser:
    """A command with the name and the docstring of the function that runs it."""
    epilog = "Words such as seed=1 change any setting; `cellpde settings` lists them."
    own = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__, epilog=epilog)
    own.set_defaults(run=run)
    own.add_argument("--config", type=Path, action="append", default=[], metavar="FILE", help="settings, as YAML")
    if data:
        own.add_argument("data", metavar="DATA", help="a table, a tracker's export, label masks, a folder or an .npz")
        own.add_argument("--preset", choices=("default", "paper"), help="paper: the published protocol")
        add_data_options(own)
    if out:
        own.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
        own.add_argument("--timings", action="store_true", help="print the seconds that each kind of work took")
    return own


def add_data_options(own: ArgumentParser) -> None:
    group = own.add_argument_group("data options")
    for name, (metavar, summary) in DATA_OPTIONS.items():
        action = "append" if name == "columns" else "store"  # so that a message's advice can be added as it stands
        group.add_argument(f"--{name.replace('_', '-')}", action=action, metavar=metavar, help=summary)


def add_overwrite(own: ArgumentParser) -> None:
    own.add_argument("--overwrite", action="store_true", help="replace earlier output")


def check_new(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite:
        raise CellpdeError(f"{path}: exists; add --overwrite to replace it, or choose another name")


def settings_from(arguments: Namespace, words: list[str]) -> Settings:
    from cellpde.config import Settings, parse_overrides, read_settings

    if unknown := [word for word in words if word.startswith("-")]:
        raise CellpdeError(f"unknown option {unknown[0]}; see `cellpde {arguments.command} --help`")
    given = {name: value for name in ("preset", *DATA_OPTIONS) if (value := getattr(arguments, name, None)) is not None}
    if "columns" in given:
        given["columns"] = ",".join(given["columns"])
    files = map(read_settings, arguments.config)
    return Settings.build(getattr(arguments, "base", {}), *files, given, parse_overrides(words))
