"""What runs hold: their tags, descriptions, metrics and files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from cellpde.analysis.record import Findings, Laws, Replicate
from cellpde.binn.record import TERMS, Ensemble
from cellpde.report import text
from cellpde.report.answer import answered
from cellpde.report.names import slug
from cellpde.report.roles import cited, labelled, leading, learned

Point = tuple[str, float, int]  # a metric's name, value and step
LEVELS = {"low": 0, "middle": 8, "high": -1}  # of the densities in a history's laws
CURVE_POINTS = 21
LONGEST_TAG = 5000


def is_rejected(well: Replicate) -> bool:
    """Whether its fit failed, or its check leaves it no equation."""
    lawless = all(law.bound for law in labelled(well).values())
    return bool(well.diagnostics.problems or (well.check.problems and lawless))


def description(lines: Iterable[str]) -> dict[str, str]:
    """The tag for the top of a run's page. It is Markdown, in which a user's names must stay text."""
    escaped = (re.sub(r"[\\`*_<>&#\[\]$~|]", lambda sign: f"&#{ord(sign[0])};", line) for line in lines)
    return {"mlflow.note.content": "\n\n".join(escaped)[:LONGEST_TAG]}


def reason(words: str) -> dict[str, str]:
    return {"reason": words[:LONGEST_TAG]} | description([words])


def equations(entries: Sequence[Laws], first: Sequence[str]) -> dict[str, str]:
    """A description that opens with the lines `first`, and tags for the table of runs."""
    lines = [
        f"{entry.name}: {text.equation(label, law)}" + ("" if law.identified or law.bound else " (not identified)")
        for entry in entries
        for label, law in cited(entry).items()
    ]
    tags = {label.key: str(law) for label, law in leading(entries[0]).items()} if len(entries) == 1 else {}
    legend = [f"{text.legend(own.system)}, and u is their total." for own in entries[:1] if own.populations]
    return tags | description([*first, *legend, *lines, "The density u is in cells/mm², and intervals hold 90%."])


def findings(result: Findings) -> dict[str, str]:
    rejected = {well.name for well in result.replicates if is_rejected(well)}
    standing = [pooled for pooled in result.pooled if set(pooled.replicates) - rejected]
    answers = [
        f"In {pooled.name}: " * (len(result.pooled) > 1) + own.statement
        for pooled in answered(result)
        if set(pooled.replicates) - rejected
        for own in pooled.answers
    ]
    return equations(standing, [*answers, *text.comparisons(result), *text.warnings(result)])


def constants(entry: Laws) -> dict[str, float]:
    """Of each population's cited laws, in mm, days and cells/mm²; without those that are named for a density."""
    return {
        f"{label.key}/{slug(value.name)}": value.value
        for label, law in cited(entry).items()
        for value in text.constants(law)
        if label.names and not law.bound and "cells/mm²" not in value.name
    }


def once(metrics: Mapping[str, float]) -> list[Point]:
    return [(name, value, 0) for name, value in metrics.items()]


def by_density(well: Replicate) -> Iterator[Point]:
    """The laws with the density in cells/mm² as their step, and as a metric for a chart's axis."""
    steps = np.unique(np.linspace(np.ceil(well.u[0]), np.floor(well.u[-1]), CURVE_POINTS).round())
    curves = {"density": well.u} | {f"{label.key}_by_density": law.mean for label, law in labelled(well).items()}
    for name, curve in curves.items():
        yield from ((name, np.interp(u, well.u, curve), int(u)) for u in steps if well.u[0] <= u <= well.u[-1])


def candidates(well: Replicate) -> dict[str, str]:
    files = {}
    for label, law in labelled(well).items():
        chosen = law.model_dump(include={"expression", "bound", "identified", "constants", "candidates"})
        counts = Counter(candidate.template for candidate in law.candidates)
        files[f"equations/{label.key}.json"] = json.dumps(chosen | {"template_counts": counts}, indent=1)
    return files


def of_split(well: Replicate, split: int) -> Iterator[Point]:
    networks = well.networks
    spent = {"epochs": networks.epochs[split], "seconds": networks.seconds[split]}
    yield from once({"validation_loss": well.validation_loss[split]} | spent)
    yield from _losses(networks, split)
    if not is_rejected(well):
        yield from _laws_by_epoch(networks, split)


def _losses(networks: Ensemble, split: int) -> Iterator[Point]:
    history = networks.history
    for index, term in enumerate(TERMS[: history.training.shape[-1]]):
        for part, terms in (("training", history.training), ("validation", history.validation)):
            if ((curve := terms[:, split, index]) > 0).any():
                yield from ((f"{part}/{term}", value, epoch) for epoch, value in enumerate(curve.tolist()))


def _laws_by_epoch(networks: Ensemble, split: int) -> Iterator[Point]:
    for epoch, laws in zip(networks.history.law_epochs, networks.history.laws[:, :, split]):
        for label, law in zip(learned(networks.architecture.system), laws):
            yield from ((f"{label.key}/{level}_density", law[index], epoch) for level, index in LEVELS.items())
