"""The user's own form of D or G: fitted to a condition's likelihood, and tested for lack of fit."""

from itertools import product

import numpy as np
import sympy as sp
from scipy.optimize import least_squares
from scipy.special import chdtrc

from cellpde.analysis.joint import PARTS, Joint
from cellpde.analysis.nesting import CHANCES, MIDDLE
from cellpde.analysis.record import Z90, Hypothesis, Law, rms
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.likelihood.unknowns import PROJECTION, SAMPLES, SIZE
from cellpde.symbolic.expressions import DENSITY, U, evaluator, parse
from cellpde.symbolic.record import Constant

MOST_CONSTANTS, LONGEST = 4, 200  # a law's splines cannot fix more; signs of text
STARTS = 6  # of the rough guesses, the best so many are refined
SPARSEST = 0.005  # of the top density: stands for zero, where log(u) and 1/u have no value
BELOW_ZERO = 1e-3  # of its size: a D that is negative by this much costs 1 in χ², so that fits stay positive
REJECTED = 0.1  # the p below which a form is ruled out, to match the 90% intervals
DEGENERATE = 1e-6  # a singular value of the scaled Jacobian below which constants only act together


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
    (form, free), top, size = _read(text, name), joint.condition.top, rms(joint.condition.rough[PARTS[name]])
    function, u = evaluator(form, DENSITY, *free), top * np.maximum(SAMPLES, SPARSEST)
    rows = [joint.alone(name, node).least_squares(np.full(SIZE, size)) for node in range(len(CHANCES))]

    def misfit(values: np.ndarray, node: int = MIDDLE) -> np.ndarray:
        curve = np.nan_to_num(function(u, *values), nan=1e9).clip(-1e9, 1e9)
        negative = np.minimum(curve, 0) / (BELOW_ZERO * size) * (name == "D")
        return np.append(rows[node] @ np.append(PROJECTION @ curve, -1), negative)

    def χ2(values: np.ndarray, node: int = MIDDLE) -> float:
        return float(np.sum(misfit(values, node) ** 2))

    values, errors = np.zeros(0), np.zeros(0)
    if free:  # a constant is a pure number, a law's size, a density, or a quotient of those
        guesses = map(np.array, product([1, size, top, 1 / top, size / top, size / top**2], repeat=len(free)))
        fits = [least_squares(misfit, x, x_scale=np.abs(x), max_nfev=200) for x in sorted(guesses, key=χ2)[:STARTS]]
        values = min(fits, key=lambda fit: fit.cost).x
        steps = np.diag(1e-6 * np.abs(values) + 1e-14)
        jacobians = [
            np.transpose([(misfit(values + step, node) - misfit(values, node))[:SIZE] / step.sum() for step in steps])
            for node in range(len(CHANCES))
        ]
        errors = np.sqrt(CHANCES @ [_variances(jacobian) for jacobian in jacobians])
    if not np.isfinite(function(u, *values)).all():
        return said(f"has no value at some densities up to {top:.0f} cells/mm²")
    freedom = max(int(rows[MIDDLE].any(1).sum()) - len(free), 1)
    p_value = float(CHANCES @ [chdtrc(freedom, χ2(values, node)) for node in range(len(CHANCES))])
    ends = [
        (x - Z90 * error, x + Z90 * error) if np.isfinite(error) else (None, None) for x, error in zip(values, errors)
    ]
    constants = [
        Constant(name=str(symbol), unit="", value=value, lower=lower, upper=upper)
        for symbol, value, (lower, upper) in zip(free, values, ends)
    ]
    expression = sp.sstr(form.xreplace({symbol: sp.Float(x, 6) for symbol, x in zip(free, values)}), full_prec=False)
    if p_value < REJECTED:  # the constants of a wrong form mean nothing
        return said(f"is ruled out by the data ({_p(p_value)})", p_value=p_value, rejected=True)
    figures = {"expression": expression, "constants": constants, "p_value": p_value}
    return said(f"is consistent with the data ({_p(p_value)})", **figures)


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _variances(jacobian: np.ndarray) -> np.ndarray:
    """The diagonal of (JᵀJ)⁻¹; infinite if the constants cannot be told apart."""
    units = np.linalg.norm(jacobian, axis=0) + 1e-100
    _, singular, directions = np.linalg.svd(jacobian / units, full_matrices=False)
    if singular.min() < DEGENERATE:
        return np.full(len(units), np.inf)
    return ((directions / singular[:, None]) ** 2).sum(0) / units**2
