"""The user's own form of D or G: fitted to a condition's likelihood, and tested for lack of fit."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
import sympy as sp
from scipy.optimize import brentq, least_squares
from scipy.special import chdtrc

from cellpde.analysis.joint import Joint
from cellpde.analysis.nesting import CHANCES, MIDDLE
from cellpde.analysis.record import Z90, Hypothesis, Law, rms
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.likelihood.unknowns import PROJECTION, SAMPLES, SINGLE, SIZE
from cellpde.symbolic.expressions import DENSITY, U, evaluator, parse
from cellpde.symbolic.record import Constant

MOST_CONSTANTS, LONGEST = 4, 200  # a law's splines cannot fix more; signs of text
STARTS = 6  # of the rough guesses, the best so many are refined
SPARSEST = 0.005  # of the top density: stands for zero, where log(u) and 1/u have no value
BELOW_ZERO = 1e-3  # of its size: a D that is negative by this much costs 1 in χ², so that fits stay positive
REJECTED = 0.1  # the p below which a form is ruled out, to match the 90% intervals
REACH = np.array([0, 0.1, 0.3, 0.7, 1.5, 4, 16, 100, 1e3])  # in sizes of a constant: where its interval's end is sought
Misfit = Callable[[np.ndarray], np.ndarray]  # whitened residuals, of the constants


def hypotheses_of(settings: Settings) -> dict[str, str]:
    """The forms that the settings give, by law. One that cannot be read is an error."""
    given = {name: text for name, text in settings.hypothesis if text is not None}
    for name, text in given.items():
        _read(text, name)
    return given


def _read(text: str, name: str) -> tuple[sp.Expr, list[sp.Symbol]]:
    advice = f"write it in u, with + - * / ^ exp log sqrt and at most {MOST_CONSTANTS} named constants: r*(1 - u/1700)"
    try:
        form = parse(text.replace("^", "**") if len(text) <= LONGEST else "")
    except CellpdeError:
        raise CellpdeError(f"setting hypothesis.{name}: cannot read {text[:80]!r}; {advice}") from None
    free = sorted(form.free_symbols - {DENSITY}, key=str)
    if U in free or len(free) > MOST_CONSTANTS or form.has(sp.zoo, sp.nan, sp.I):
        raise CellpdeError(f"setting hypothesis.{name}: cannot use {text!r}; {advice}")
    return form, free


def put_to_test(text: str, name: str, joint: Joint, learned: Law) -> Hypothesis:
    def said(words: str, **figures: object) -> Hypothesis:
        statement = f"Your hypothesis, {name}(u) = {text.strip()}, {words}."
        return Hypothesis.model_validate({"law": name, "given": text, "statement": statement} | figures)

    if not learned.identified:
        return said(f"cannot be tested, as {name} is not identified")
    (form, free), top, size = _read(text, name), joint.condition.top, rms(joint.condition.rough[SINGLE.parts[name]])
    function, u = evaluator(form, DENSITY, *free), top * np.maximum(SAMPLES, SPARSEST)
    rows = [joint.alone(name, node).least_squares(np.full(SIZE, size)) for node in range(len(CHANCES))]

    def misfit(values: np.ndarray, node: int = MIDDLE) -> np.ndarray:
        curve = np.nan_to_num(function(u, *values), nan=1e9).clip(-1e9, 1e9)
        negative = np.minimum(curve, 0) / (BELOW_ZERO * size) * (name == "D")
        return np.append(rows[node] @ np.append(PROJECTION @ curve, -1), negative)

    def χ2(values: np.ndarray, node: int = MIDDLE) -> float:
        return float(np.sum(misfit(values, node) ** 2))

    values = np.zeros(0)
    if free:  # a constant is a pure number, a law's size, a density, or a quotient of those
        guesses = map(np.array, product([1, size, top, 1 / top, size / top, size / top**2], repeat=len(free)))
        values = min((_refined(misfit, guess) for guess in sorted(guesses, key=χ2)[:STARTS]), key=χ2)
    if not np.isfinite(function(u, *values)).all():
        return said(f"has no value at some densities up to {top:.0f} cells/mm²")
    freedom = max(int(rows[MIDDLE].any(1).sum()) - len(free), 1)
    p_value = float(CHANCES @ [chdtrc(freedom, χ2(values, node)) for node in range(len(CHANCES))])
    allowed = _allowed([own[:, :-1] for own in rows], PROJECTION @ function(u, *values))
    constants = [
        Constant(
            name=str(symbol),
            unit="",
            value=values[k],
            lower=_end(misfit, values, k, -1, allowed),
            upper=_end(misfit, values, k, 1, allowed),
        )
        for k, symbol in enumerate(free)
    ]
    expression = sp.sstr(form.xreplace({symbol: sp.Float(x, 6) for symbol, x in zip(free, values)}), full_prec=False)
    if p_value < REJECTED:  # the constants of a wrong form mean nothing
        return said(f"is ruled out by the data ({_p(p_value)})", p_value=p_value, rejected=True)
    figures = {"expression": expression, "constants": constants, "p_value": p_value}
    return said(f"is consistent with the data ({_p(p_value)})", **figures)


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _refined(misfit: Misfit, start: np.ndarray) -> np.ndarray:
    return least_squares(misfit, start, x_scale=np.abs(start) + 1e-12, max_nfev=100).x if len(start) else start


def _allowed(roots: list[np.ndarray], law: np.ndarray) -> float:
    """The rise in χ² that ends a 90% interval, raised by as much as not knowing τ raises the variance of the level."""
    variances = np.array([1 / (np.sum((root @ law) ** 2) + 1e-300) for root in roots])
    return Z90**2 * max(1, CHANCES @ variances / variances[MIDDLE])


def _end(misfit: Misfit, values: np.ndarray, k: int, side: int, allowed: float) -> float | None:
    """One end of constant k's interval, by its profile likelihood; None where it is open."""
    least, others = np.sum(misfit(values) ** 2), np.delete(values, k)

    def excess(value: float) -> float:
        def held(rest: np.ndarray) -> np.ndarray:
            return misfit(np.insert(rest, k, value))

        return np.sum(held(_refined(held, others)) ** 2) - least - allowed

    steps = values[k] + side * (abs(values[k]) + 1e-12) * REACH
    for inner, outer in pairwise(steps):
        if excess(outer) > 0:
            return brentq(excess, inner, outer, xtol=1e-3 * abs(outer - inner))
    return None
