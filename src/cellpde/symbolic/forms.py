"""A form: a template with values for its constants, which can be refitted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import sympy as sp
from scipy.optimize import least_squares

from cellpde.errors import CellpdeError
from cellpde.symbolic.expressions import U, evaluator, parse
from cellpde.symbolic.record import Candidate

NEGLIGIBLE = 1e-5  # an engine's offset to a curve of size one

_text = lru_cache(1024)(str)  # SymPy is slow to print, and templates recur


@dataclass(frozen=True, eq=False)
class Form:
    template: sp.Expr  # in U, with constants C0, C1, ...
    values: np.ndarray

    def __call__(self, grid: np.ndarray, part: sp.Expr | None = None) -> np.ndarray:
        """Its curve over these U, or that of a part of its template."""
        return evaluator(part or self.template, U, *_constants(len(self.values)))(grid, *self.values)

    def having(self, values: np.ndarray) -> Self:
        return replace(self, values=values)

    def is_regular(self, low: float, high: float, positive: bool) -> bool:
        """Whether it is real and has no pole for U from `low` to `high`, and is nowhere negative if it must not be."""
        grid = np.linspace(low, high, 1001)
        risky = [power.base for power in self.template.atoms(sp.Pow) if power.exp.is_negative]
        risky += [logarithm.args[0] for logarithm in self.template.atoms(sp.log)]
        if any(abs(np.sign(self(grid, part)).sum()) != len(grid) for part in risky):
            return False
        return bool(np.isfinite(values := self(grid)).all() and not (positive and values.min() < 0))

    def in_density(self, u_max: float) -> str:
        """SymPy text in u, cells/mm²."""
        numbers = dict(zip(_constants(len(self.values)), map(sp.Float, self.values.tolist())))
        scaled = self.template.xreplace(numbers | {U: sp.Symbol("u", positive=True) / sp.Float(u_max)})
        return sp.sstr(scaled, full_prec=False, dps=6)

    def candidate(self, expression: str, error: float, **named: Any) -> Candidate:
        return Candidate(
            expression=expression, template=_text(self.template), error=error, size=size(self.template), **named
        )

    def refitted(
        self, grid: np.ndarray, residuals: Callable[[np.ndarray], np.ndarray], bounds: Any = (-np.inf, np.inf)
    ) -> tuple[Self, float, np.ndarray]:
        """Least squares on the residuals of its curve over `grid`: the form, their sum of squares and Jacobian."""
        fit = fitted(lambda values: self.having(values)(grid), residuals, self.values, bounds, 1e-6)
        at_bound = (np.asarray(bounds[0]) == 0) & (np.abs(fit.x * np.linalg.norm(fit.jac, axis=0)) < 1e-3)
        return self.having(np.where(at_bound, 0, fit.x)), 2 * fit.cost, fit.jac


def fitted(curve: Callable, residuals: Callable, start: np.ndarray, bounds: Any, tolerance: float) -> Any:
    """SciPy's least squares on the residuals of the constants' curve, which is far off wherever it is not finite."""

    def misfit(values: np.ndarray) -> np.ndarray:
        return residuals(np.fmax(np.fmin(curve(values), 1e9), -1e9))

    return least_squares(misfit, start, bounds=bounds, x_scale="jac", max_nfev=40, ftol=tolerance)


@lru_cache
def _constants(count: int) -> tuple[sp.Symbol, ...]:
    return sp.symbols(f"C:{count}")


def size(expression: sp.Expr) -> int:
    """Operators, variables and constants; a fixed power counts as one operator, as a square root does."""
    parts = expression.args[:1] if expression.is_Pow and expression.exp.is_Rational else expression.args
    return 1 + sum(map(size, parts))


def forms_of(front: Iterable[str], scale: float, max_size: int) -> Iterator[Form]:
    """An engine's expressions, times `scale`, that are within the size once they are simplified."""
    for text in front:
        with suppress(CellpdeError, sp.PolynomialError, ArithmeticError, TypeError):  # engines do emit nan and 1/0
            whole = _canonical(parse(text))
            kept = [term for term in sp.Add.make_args(whole) if not (term.is_number and abs(term) < NEGLIGIBLE)]
            form = _with_constants(sp.Add(*(scale * term for term in kept)))
            if size(form.template) <= max_size and np.isfinite(form.values).all():
                yield form


def _canonical(expression: sp.Expr) -> sp.Expr:
    """A sum of terms, with numbers pulled out of roots, logarithms and exponentials, and exponentials merged."""
    expanded = sp.expand(expression, deep=True)
    if expanded.is_rational_function(U) and any(p.exp < 0 and p.base.is_Add for p in expanded.atoms(sp.Pow)):
        expanded = sp.apart(expanded, U)
    terms = sp.Add.make_args(expanded)
    return sp.Add(*(sp.powsimp(own, combine="exp", deep=True) if len(own.atoms(sp.exp)) > 1 else own for own in terms))


def _with_constants(expression: sp.Expr) -> Form:
    """With a constant on every term. They are numbered in an order that the values do not change."""
    values: list[float] = []

    def shape(node: sp.Expr, constant: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        terms = [term.as_independent(U, as_Add=False) for term in sp.Add.make_args(node)]
        if constant is not blank:
            terms.sort(key=lambda term: _order(factors(term[1], blank)))
        return sp.Add(*(constant(number) * factors(rest, constant) for number, rest in terms))

    def factors(node: sp.Expr, constant: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        if node.is_Mul:
            ordered = sorted(node.args, key=lambda factor: _text(factors(factor, blank)))
            return sp.Mul(*(factors(factor, constant) for factor in ordered))
        if node.is_Pow and node.base != U:
            return shape(node.base, constant) ** node.exp
        return node.func(shape(node.args[0], constant)) if node.is_Function and node != sp.log(U) else node

    def blank(_: sp.Expr) -> sp.Expr:
        return sp.Symbol("C")

    def named(number: sp.Expr) -> sp.Symbol:
        values.append(float(number) if number.is_real else np.nan)
        return _constants(len(values))[-1]

    return Form(shape(expression, named), np.array(values))


@lru_cache(1024)
def _order(term: sp.Expr) -> tuple[int, str]:
    return sp.count_ops(term), str(term)
