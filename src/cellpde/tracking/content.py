"""What runs hold: their tags, descriptions, metrics and files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from cellpde.analysis.record import UNITS, Findings, Laws, Replicate
from cellpde.binn.record import TERMS, Ensemble
from cellpde.report import text

Point = tuple[str, float, int]  # a metric's name, value and step
LEVELS = {"low": 0, "middle": 8, "high": -1}  # of the densities in a history's laws
CURVE_POINTS = 21
LONGEST_TAG = 5000


def is_rejected(well: Replicate) -> bool:
    """Whether its fit failed, or its check leaves it no equation."""
    return bool(well.diagnostics.problems or (well.check.problems and well.D.bound and well.G.bound))


def description(lines: Iterable[str]) -> dict[str, str]:
    """The tag for the top of a run's page. It is Markdown, in which a user's names must stay text."""
    escaped = (re.sub(r"[\\`*_<>&#\[\]$~|]", lambda sign: f"&#{ord(sign[0])};", line) for line in lines)
    return {"mlflow.note.content": "\n\n".join(escaped)[:LONGEST_TAG]}


def reason(words: str) -> dict[str, str]:
    return {"reason": words[:LONGEST_TAG]} | description([words])


def equations(entries: Sequence[Laws], first: Sequence[str]) -> dict[str, str]:
    """A description that opens with the lines `first`, and tags for the table of runs."""
    lines = [
        f"{entry.name}: {text.equation(name, law)}" + ("" if law.identified or law.bound else " (not identified)")
        for entry in entries
        for name, law in entry.laws.items()
    ]
    tags = {name: str(law) for name, law in entries[0].laws.items()} if len(entries) == 1 else {}
    return tags | description([*first, *lines, "The density u is in cells/mm², and intervals hold 90%."])


def findings(result: Findings) -> dict[str, str]:
    compared = [f"{found.condition} against {found.control}. {found.statement}" for found in result.differences]
    rejected = {well.name for well in result.replicates if is_rejected(well)}
    standing = [pooled for pooled in result.pooled if set(pooled.replicates) - rejected]
    return equations(standing, [*compared, *text.warnings(result)])


def once(metrics: Mapping[str, float]) -> list[Point]:
    return [(name, value, 0) for name, value in metrics.items()]


def by_density(well: Replicate) -> Iterator[Point]:
    """D and G with the density in cells/mm² as their step, and as a metric for a chart's axis."""
    steps = np.unique(np.linspace(np.ceil(well.u[0]), np.floor(well.u[-1]), CURVE_POINTS).round())
    curves = {"density": well.u} | {f"{name}_by_density": law.mean for name, law in well.laws.items()}
    for name, curve in curves.items():
        yield from ((name, np.interp(u, well.u, curve), int(u)) for u in steps if well.u[0] <= u <= well.u[-1])


def candidates(well: Replicate) -> dict[str, str]:
    files = {}
    for name, law in well.laws.items():
        chosen = law.model_dump(include={"expression", "bound", "identified", "constants", "candidates"})
        counts = Counter(candidate.template for candidate in law.candidates)
        files[f"equations/{name}.json"] = json.dumps(chosen | {"template_counts": counts}, indent=1)
    return files


def losses(networks: Ensemble, split: int) -> Iterator[Point]:
    history = networks.history
    for index, term in enumerate(TERMS[: history.training.shape[-1]]):
        for part, terms in (("training", history.training), ("validation", history.validation)):
            if ((curve := terms[:, split, index]) > 0).any():
                yield from ((f"{part}/{term}", value, epoch) for epoch, value in enumerate(curve.tolist()))


def laws_by_epoch(networks: Ensemble, split: int) -> Iterator[Point]:
    for epoch, laws in zip(networks.history.law_epochs, networks.history.laws[:, :, split]):
        for name, law in zip(UNITS, laws):
            yield from ((f"{name}/{level}_density", law[index], epoch) for level, index in LEVELS.items())
