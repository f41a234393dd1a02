"""The files of a result's folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from cellpde.analysis.record import Findings, Replicate
from cellpde.config import write_settings
from cellpde.report.canvas import svg
from cellpde.report.figures import WELL_FIGURES, overview
from cellpde.report.page import page
from cellpde.report.tables import TABLES, latex, write_csv
from cellpde.timing import timed


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]


def draw_well(replicate: Replicate) -> dict[str, str]:
    """Its figures as SVG, by name."""
    with timed("report"):
        return {name: svg(figure(replicate)) for name, figure in WELL_FIGURES.items()}


def write_report(
    result: Findings, figures: Sequence[dict[str, str]], folder: Path, checkpoints: Sequence[bytes] = ()
) -> None:
    laws = svg(overview(result))
    files = {
        "report.html": page(result, laws, figures),
        "equations.tex": latex(result),
        "figures/laws.svg": laws,
    }
    for number, (replicate, own) in enumerate(zip(result.replicates, figures), 1):
        files |= {f"figures/{number}_{slug(replicate.name)}/{name}.svg": text for name, text in own.items()}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    for number, (replicate, checkpoint) in enumerate(zip(result.replicates, checkpoints), 1):
        (folder / "checkpoints").mkdir(exist_ok=True)
        (folder / f"checkpoints/{number}_{slug(replicate.name)}.ckpt").write_bytes(checkpoint)
    for name, table in TABLES.items():
        write_csv(table(result), folder / f"{name}.csv")
    write_settings(result.settings, folder / "settings.yaml")
    result.write(folder / "result.json")
