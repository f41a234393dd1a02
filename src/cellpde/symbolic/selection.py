"""The default selection: the simplest form that the data cannot tell from the learned curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellpde.likelihood.unknowns import PROJECTION, SIZE
from cellpde.symbolic.expressions import parse
from cellpde.symbolic.forms import Form, size
from cellpde.symbolic.known import FREE, Known, read_off
from cellpde.symbolic.record import Candidate, ClosedForm, Constant

PER_CONSTANT = 3.5  # the χ² that a further constant must save: between Akaike's 2 and a test at 5%
PER_SEARCH = 3.0  # and a form that was found by trying thousands
PER_NODE = 0.05  # which only breaks ties
STRAYING = 5.0  # the χ² for lying one standard deviation from the curve all along the supported range
TETHER = 5.0  # standard deviations of the posterior: holds a form near the curve where the likelihood says nothing


class Fit(NamedTuple):
    cost: float
    form: Form
    bounds: np.ndarray  # (2, constants)
    candidate: Candidate
    restated: Callable[[Form], Candidate | None]  # the candidate, were its constants another form's


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores a form f by χ² = |root·(f - curve)|², plus a charge for straying from the curve where cells live."""

    u: np.ndarray
    curve: np.ndarray
    draws: np.ndarray  # (n, densities): other curves that the data allow
    root: np.ndarray  # of the information that the data hold on the curve's values
    supported: np.ndarray  # which densities are in the supported range
    u_max: float
    positive: bool

    @staticmethod
    def root_of(information: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """From the information on one or more laws' spline coefficients, and their posterior draws."""
        spread = np.quantile(np.abs(draws - np.median(draws, 0)), 0.68, 0) + 1e-9 * np.abs(draws).max()
        root = np.linalg.cholesky(information + np.diag((TETHER * spread) ** -2)).T
        return root @ np.kron(np.eye(len(root) // SIZE), PROJECTION)

    @cached_property
    def vanishes(self) -> bool:
        """Whether the band holds zero all along the supported range, so that no shape can be claimed."""
        lower, upper = np.quantile(self.draws, [0.05, 0.95], 0)
        return bool(self.supported.any() and ((lower < 0) & (upper > 0))[self.supported].all())

    @cached_property
    def weights(self) -> np.ndarray:
        share = np.gradient(self.u) * (self.supported + 1e-6)
        share, variance = share / share.sum(), self.draws.var(0) + 1e-300
        return np.vstack([self.root, np.diag(np.sqrt(2 * STRAYING * share / (variance + share @ variance)))])

    @cached_property
    def _formless(self) -> list[dict[str, np.ndarray]]:
        """The draws' constants, as those of a form that varies and of one that is level."""
        with np.errstate(all="ignore"):
            return [read_off(self.u, self.draws, self.supported, self.u_max, level) for level in (False, True)]

    def known(self, known: Known) -> Fit | None:
        bounded = np.isfinite(known.bounds).all(1)
        start = np.multiply(known.start, np.where(bounded, 1, np.sqrt(np.mean(self.curve**2))))
        return self.fit(Form(parse(known.template), start), known)

    def fit(self, rough: Form, known: Known | None = None) -> Fit | None:
        """None if, once it is refitted, it is no law."""
        U, bounds = self.u / self.u_max, np.transpose(known.bounds if known else [FREE] * len(rough.values))
        form, chi2, jacobian = rough.refitted(U, lambda values: self.weights @ (values - self.curve), bounds)
        # The constants' intervals: the form is refitted to each draw, to first order.
        units = np.linalg.norm(jacobian, axis=0) + 1e-300
        response = np.linalg.pinv(jacobian / units, 1e-5) / units[:, None] @ self.weights

        def stated(form: Form) -> Candidate | None:
            shrunk = known and not form.values[1:].all()  # to a simpler form
            if shrunk or not form.is_regular(0, max(1, U[-1]), self.positive):
                return None
            draws = (form.values + (self.draws - self.curve) @ response.T).clip(*bounds).T
            return self._candidate(form, chi2, draws, known)

        cost = chi2 + PER_CONSTANT * len(form.values) + (0 if known else PER_SEARCH) + PER_NODE * size(form.template)
        return Fit(cost, form, bounds, candidate, stated) if (candidate := stated(form)) else None

    def _candidate(self, form: Form, chi2: float, draws: np.ndarray, known: Known | None) -> Candidate | None:
        meaning = known.meaning if known else lambda _, *values: {f"C{k}": ("", own) for k, own in enumerate(values)}
        with np.errstate(all="ignore"):
            best, spread = meaning(self.u_max, *form.values), meaning(self.u_max, *draws)
        values, formless = [float(value) for _, value in best.values()], self._formless[len(form.values) == 1]
        if (written := known and known.written) and not all(0 < value < np.inf for value in values):
            return None
        constants = [
            Constant(name=name, unit=unit, value=value, **_interval(spread[name][1], formless.get(name)))
            for (name, (unit, _)), value in zip(best.items(), values)
            if np.isfinite(value) and (unit != "day" or not self.vanishes)
        ]
        text = written.format(*values) if written else form.in_density(self.u_max)
        return form.candidate(text, chi2, name=known.name if known else "", constants=constants)


def ranked(judge: Judge, known: list[Known], searched: list[Form]) -> list[Fit]:
    """The best fit of each template, the cheapest first."""
    if judge.vanishes:
        known, searched = [form for form in known if len(form.start) == 1], []
    unique = {form.template: form for form in searched}.values()
    judged = filter(None, [*map(judge.known, known), *map(judge.fit, unique)])
    best: dict[str, Fit] = {}
    for fit in sorted(judged, key=lambda fit: round(fit.cost, 2)):
        best.setdefault(fit.candidate.template, fit)
    return list(best.values())


def closed_form(fits: list[Fit]) -> ClosedForm:
    least = min(fit.candidate.error for fit in fits)
    return ClosedForm(candidates=[own.model_copy(update={"error": own.error - least}) for *_, own, _ in fits])


def _interval(draws: np.ndarray | float, formless: np.ndarray | None) -> dict[str, float | None]:
    """It spans what the form allows and what the curves allow without it, since the form may be the wrong one."""
    both = (np.nan_to_num(own, nan=np.inf, posinf=np.inf) for own in (draws, formless) if own is not None)
    lowers, uppers = np.transpose([np.quantile(own, [0.05, 0.95], method="nearest") for own in both])
    ends = {"lower": lowers.min(), "upper": uppers.max()}
    return {side: float(end) if np.isfinite(end) else None for side, end in ends.items()}
