"""The paper's selection: each search names one expression, and the most frequent template wins."""

from collections import Counter

import numpy as np
import sympy as sp

from cellpde.symbolic.forms import Form
from cellpde.symbolic.record import Candidate, ClosedForm

NEAR_BEST = 1.5  # PySR's: an expression with at most this times the least error may be chosen
EXACT = 1e-9  # squared errors below this share of the curve's mean square are as good as none


def by_vote(
    fronts: list[list[Form]], U: np.ndarray, curve: np.ndarray, weights: np.ndarray, u_max: float, positive: bool
) -> ClosedForm:
    root = np.sqrt(weights / weights.sum())
    constant = Form(sp.Symbol("C0"), np.array([curve.mean()]))
    scale = float(np.sqrt(np.mean(curve**2))) or 1.0

    def candidate(rough: Form) -> Candidate | None:
        form, error, _ = rough.refitted(U, lambda values: root * (values - curve) / scale)
        regular = form.is_regular(U[0], U[-1], positive)
        return form.candidate(form.in_density(u_max), error * scale**2) if regular else None

    finals = [best_of([*filter(None, map(candidate, [constant, *front]))], EXACT * scale**2) for front in fronts]
    return ClosedForm(candidates=by_frequency(finals))


def best_of(front: list[Candidate], exact: float = 0.0) -> Candidate:
    """PySR's choice: of those near the least error, the one that gains most for its extra size."""
    steps: list[tuple[float, float, Candidate]] = []
    for candidate in sorted(front, key=lambda candidate: (candidate.size, candidate.error)):
        error = max(candidate.error, exact, 1e-300)
        if not steps:
            steps.append((0.0, error, candidate))
        elif error < steps[-1][1] and candidate.size > steps[-1][2].size:
            steps.append((np.log(steps[-1][1] / error) / (candidate.size - steps[-1][2].size), error, candidate))
    return max((step for step in steps if step[1] <= NEAR_BEST * steps[-1][1]), key=lambda step: step[0])[2]


def by_frequency(finals: list[Candidate]) -> list[Candidate]:
    """The most frequent template first, ties to the simpler, and within a template the least error."""
    votes = Counter(final.template for final in finals)
    return sorted(finals, key=lambda final: (-votes[final.template], final.size, final.error))
