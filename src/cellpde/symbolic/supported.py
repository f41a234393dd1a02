"""The default selection: the simplest form that the evidence allows, with its constants refitted to that evidence."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from cellpde.likelihood.record import LawEvidence
from cellpde.symbolic.expressions import in_density, is_regular, parse, size
from cellpde.symbolic.forms import Form
from cellpde.symbolic.known import Known, Meaning
from cellpde.symbolic.record import Candidate, ClosedForm, Constant

PER_CONSTANT = 3.5  # the χ² that a further constant must save
STRAYING = 5.0  # the χ² for lying one standard deviation from the curve all along the supported range
PER_SEARCH = 3.0  # and a form that was found by trying thousands


class Judge:
    """Scores curves over the densities `U`: by one law's likelihood, and by how far they stray from its best curve."""

    def __init__(
        self,
        evidence: LawEvidence,
        splines: np.ndarray,
        U: np.ndarray,
        supported: np.ndarray,
        u_max: float,
        positive: bool,
    ) -> None:
        self.U, self.u_max, self.positive = U, u_max, positive
        centre = np.median(evidence.draws, 0)
        spread = np.quantile(np.abs(evidence.draws - centre), 0.9, 0) + 1e-9 * np.abs(centre).max()
        tether = np.diag((3 * spread) ** -2)  # holds a form near the curve where the likelihood says nothing
        root, curves = np.linalg.cholesky(evidence.information + tether).T, evidence.draws @ splines.T
        share = np.gradient(U) * (supported + 1e-6)
        share, variance = share / share.sum(), curves.var(0) + 1e-300
        near = np.sqrt(2 * STRAYING * share / (variance + share @ variance))
        self.weigh, self.doubt = np.vstack([root @ np.linalg.pinv(splines), np.diag(near)]), root @ evidence.doubt
        self.target = np.append(np.linalg.solve(root.T, evidence.pull + tether @ centre), near * np.median(curves, 0))
        self.skew = max(positive * np.linalg.norm(evidence.doubt) / (np.linalg.norm(centre) + 1e-300), 1e-9)
        self.scale = float(np.sqrt(np.mean((splines @ centre) ** 2)))

    def known(self, known: Known) -> tuple[float, Candidate] | None:
        bounds = np.array(known.bounds).T
        start = np.multiply(known.start, np.where(np.isfinite(bounds).all(0), 1, self.scale))
        form = Form(parse(known.template), list(sp.symbols(f"C:{len(start)}")), start)
        return self._judge(form, tuple(bounds), lambda *values: known.meaning(self.u_max, *values), known)

    def searched(self, form: Form) -> tuple[float, Candidate] | None:
        def meaning(*values: np.ndarray) -> Meaning:
            return {str(symbol): ("", value) for symbol, value in zip(form.symbols, values)}

        return self._judge(form, (-np.inf, np.inf), meaning, None)

    def _judge(
        self, rough: Form, bounds: tuple, meaning: Callable[..., Meaning], known: Known | None
    ) -> tuple[float, Candidate] | None:
        form, chi2, jacobian = rough.refitted(self.U, lambda curve: self.weigh @ curve - self.target, bounds)
        if not is_regular(form.expression, 0, max(1, self.U[-1]), self.positive):
            return None
        if known and not form.values[1:].all():  # it has shrunk to a simpler form
            return None
        jacobian = jacobian[: len(self.doubt)]  # the intervals come from the likelihood alone
        units = np.linalg.norm(jacobian, axis=0) + 1e-300
        response = np.linalg.pinv(jacobian / units, 1e-5) / units[:, None]
        noise = np.random.default_rng(0).normal(size=(len(jacobian) + 1, 2000))
        noise[0] = np.expm1(self.skew * noise[0]) / self.skew  # a doubt about D is one about a factor
        draws = (form.values[:, None] + response @ (noise[1:] + self.doubt[:, None] * noise[0])).T.clip(*bounds).T
        with np.errstate(all="ignore"):
            best, spread = meaning(*form.values), meaning(*draws)
        values = [float(value) for _, value in best.values()]
        text = in_density(form.expression, self.u_max)
        if known and known.written:
            if not all(0 < value < np.inf for value in values):
                return None
            text = known.written.format(*values)
        constants = [
            Constant(name=name, unit=unit, value=value, **_interval(spread[name][1]))
            for (name, (unit, _)), value in zip(best.items(), values)
            if np.isfinite(value)
        ]
        name, nodes = known.name if known else "", size(form.template)
        cost = chi2 + PER_CONSTANT * len(form.values) + (0 if known else PER_SEARCH) + 0.05 * nodes
        template = str(form.template)
        return cost, Candidate(
            expression=text, template=template, error=chi2, size=nodes, name=name, constants=constants
        )


def by_evidence(judge: Judge, known: list[Known], searched: list[Form]) -> ClosedForm:
    unique = {form.template: form for form in searched}.values()
    judged = filter(None, [*map(judge.known, known), *map(judge.searched, unique)])
    best: dict[str, Candidate] = {}
    for _, candidate in sorted(judged, key=lambda pair: round(pair[0], 2)):
        best.setdefault(candidate.template, candidate)
    least = min(candidate.error for candidate in best.values())
    candidates = [candidate.model_copy(update={"error": candidate.error - least}) for candidate in best.values()]
    return ClosedForm(candidates=candidates)


def _interval(draws: np.ndarray | float) -> dict[str, float | None]:
    ends = np.quantile(np.nan_to_num(draws, nan=np.inf, posinf=np.inf), [0.05, 0.95], method="nearest")
    return {side: float(end) if np.isfinite(end) else None for side, end in zip(("lower", "upper"), ends)}
