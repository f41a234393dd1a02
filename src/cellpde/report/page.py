"""The report: one HTML file that needs nothing else and runs no script."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from cellpde.analysis.record import Findings
from cellpde.config import flatten
from cellpde.report import text
from cellpde.report.canvas import svg
from cellpde.report.figures import overview
from cellpde.symbolic.expressions import pretty
from cellpde.symbolic.record import Candidate


def _data_uri(image: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(image.encode()).decode()


def _by_template(candidates: Sequence[Candidate]) -> list[tuple[Candidate, int]]:
    """The best of each template, and how many searches named it."""
    best = {candidate.template: candidate for candidate in reversed(candidates)}
    return [(best[template], count) for template, count in Counter(c.template for c in candidates).items()]


_PAGES = Environment(loader=PackageLoader("cellpde.report"), autoescape=True, undefined=StrictUndefined)
_PAGES.globals["text"] = text
_PAGES.filters |= {"uri": _data_uri, "pretty": pretty, "by_template": _by_template, "flat": flatten}


def page(result: Findings, laws: str, figures: Sequence[dict[str, str]]) -> str:
    return _PAGES.get_template("report.html").render(result=result, laws=laws, figures=figures)


def notebook_view(result: Findings) -> str:
    return _PAGES.get_template("answer.html").render(result=result, laws=svg(overview(result)))
