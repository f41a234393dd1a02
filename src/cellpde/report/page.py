"""The report: one HTML file that shows without any other, and runs no script."""

import re
from collections import Counter
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cellpde.analysis.record import Findings
from cellpde.config import flatten
from cellpde.report import answer, latex, mathml, methods, roles, text
from cellpde.report.canvas import svg
from cellpde.report.folding import data_uri, folding
from cellpde.report.laws import overview
from cellpde.report.phase import pages, phase
from cellpde.symbolic.expressions import pretty
from cellpde.symbolic.record import Candidate

DRAWN_WELLS = 24  # with more, a well's laws are drawn and its other figures linked, so that the page opens quickly
NUMBER = r"(?:[+-]?\d[\d,.]{0,12}(?:e[+-]\d+)?|∞)"
UNIT = r"(?:%| (?:mm²/day|mm²/cell/day|µm²/h|1/day|cells/mm²|µm|mm|h|day)\b)"
FIGURE = re.compile(rf"(\({NUMBER} to {NUMBER}\)[.,]?|(?<!\w){NUMBER}{UNIT}?)")


def _unbroken(words: str) -> Markup:
    """The words as text, with each interval, and each number with its unit, kept on one line."""
    parts = FIGURE.split(words)
    return Markup().join(Markup('<span class="n">%s</span>') % part if k % 2 else part for k, part in enumerate(parts))


def _by_template(candidates: Sequence[Candidate]) -> list[tuple[Candidate, int]]:
    """The best of each template, and how many searches named it."""
    best = {candidate.template: candidate for candidate in reversed(candidates)}
    return [(best[template], count) for template, count in Counter(c.template for c in candidates).items()]


_PAGES = Environment(
    loader=PackageLoader("cellpde.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_PAGES.globals |= {"text": text, "latex": latex, "methods": methods, "answer": answer, "roles": roles, "mathml": mathml}
_PAGES.filters |= {"n": _unbroken, "typeset": mathml.typeset, "folding": folding, "uri": data_uri}
_PAGES.filters |= {"pretty": pretty, "by_template": _by_template, "flat": flatten}


def compile_templates() -> None:
    for name in _PAGES.list_templates(["html", "css"]):
        _PAGES.get_template(name)


def page(result: Findings, shared: dict[str, str], figures: dict[str, dict[str, str]]) -> str:
    """`shared` are the figures of all wells together, and `figures` each well's, by the name of its folder."""
    if len(figures) > DRAWN_WELLS:
        figures = {stem: dict.fromkeys(own, "") | {"laws": own["laws"]} for stem, own in figures.items()}
    return _PAGES.get_template("report.html").render(result=result, pages=pages(result), shared=shared, figures=figures)


def notebook_view(result: Findings) -> str:
    portraits = [svg(phase(result, conditions)) for conditions in pages(result)[:1]]
    return _PAGES.get_template("notebook.html").render(result=result, laws=svg(overview(result)), portraits=portraits)
