"""The files of a result's folder."""

from collections.abc import Sequence
from pathlib import Path

from cellpde.analysis.record import Findings, Replicate
from cellpde.config import write_settings
from cellpde.output import write_files
from cellpde.report import latex, methods
from cellpde.report.canvas import DENSITY, row, styled, svg
from cellpde.report.doses import dose_curves
from cellpde.report.figures import WELL_FIGURES, displacements
from cellpde.report.laws import overview
from cellpde.report.names import slug
from cellpde.report.page import compile_templates, page
from cellpde.report.phase import pages, phase
from cellpde.report.plate import heat_map
from cellpde.report.tables import TABLES, write_csv
from cellpde.report.text import tracked
from cellpde.timing import timed


@styled
def prepare_report() -> None:
    """Load the templates and the fonts, which the driver has time for while the workers start."""
    compile_templates()
    svg(row((DENSITY, ""))[0])


def draw_well(replicate: Replicate) -> dict[str, str]:
    """Its figures as SVG, by name."""
    with timed("report"):
        return {name: svg(figure(replicate)) for name, figure in WELL_FIGURES.items()}


def write_report(
    result: Findings, figures: Sequence[dict[str, str]], folder: Path, checkpoints: Sequence[bytes] = ()
) -> None:
    stems = [f"{number}_{slug(well.name)}" for number, well in enumerate(result.replicates, 1)]
    shared = {"laws": svg(overview(result))}
    for number, conditions in enumerate(pages(result), 1):
        shared[f"phase_{number}"] = svg(phase(result, conditions))
    if tracked(result):
        shared["motion"] = svg(displacements(result))
    if result.dose_response:
        shared["doses"] = svg(dose_curves(result))
    for number, plate in enumerate(result.plates, 1):
        shared[f"plate_{number}"] = svg(heat_map(plate, not result.pooled[0].system.is_cell_cycle))
    files: dict[str, str | bytes] = {
        "report.html": page(result, shared, dict(zip(stems, figures))),
        "equations.tex": latex.document(result),
        "methods.txt": methods.paragraph(result) + "\n",
        "references.bib": methods.bibtex(result),
        **{f"figures/{name}.svg": text for name, text in shared.items()},
        **{f"figures/{stem}/{name}.svg": text for stem, own in zip(stems, figures) for name, text in own.items()},
        **{f"checkpoints/{stem}.ckpt": own for stem, own in zip(stems, checkpoints)},
    }
    write_files(files, folder)
    for name, table in TABLES.items():
        if name != "answers" or result.pooled[0].populations:
            write_csv(table(result), folder / f"{name}.csv")
    write_settings(result.settings, folder / "settings.yaml")
    result.write(folder / "result.json")
