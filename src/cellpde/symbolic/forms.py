"""A form: a template with values for its constants, which can be refitted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import sympy as sp
from scipy.optimize import least_squares

from cellpde.errors import CellpdeError
from cellpde.symbolic.expressions import U, canonical, evaluator, parse, size, with_constants


@dataclass(frozen=True, eq=False)
class Form:
    template: sp.Expr
    symbols: list[sp.Symbol]
    values: np.ndarray

    @property
    def function(self) -> Callable[..., np.ndarray]:
        """Of U and then the constants."""
        return _compiled(self.template, *self.symbols)

    @property
    def expression(self) -> sp.Expr:
        return self.template.xreplace(dict(zip(self.symbols, map(sp.Float, self.values.tolist()))))

    def having(self, values: np.ndarray) -> Self:
        return replace(self, values=values)

    def refitted(
        self, grid: np.ndarray, residuals: Callable[[np.ndarray], np.ndarray], bounds: tuple = (-np.inf, np.inf)
    ) -> tuple[Self, float, np.ndarray]:
        """Least squares on the residuals of its curve over `grid`: the form, their sum of squares and Jacobian."""

        def misfit(values: np.ndarray) -> np.ndarray:
            return residuals(np.nan_to_num(self.function(grid, *values), nan=1e9).clip(-1e9, 1e9))

        fit = least_squares(misfit, self.values, bounds=bounds, x_scale="jac", max_nfev=40, ftol=1e-6)
        at_bound = (np.asarray(bounds[0]) == 0) & (np.abs(fit.x * np.linalg.norm(fit.jac, axis=0)) < 1e-3)
        return self.having(np.where(at_bound, 0, fit.x)), 2 * fit.cost, fit.jac


@lru_cache(256)
def _compiled(template: sp.Expr, *symbols: sp.Symbol) -> Callable[..., np.ndarray]:
    return evaluator(template, U, *symbols)


def forms_of(front: Iterable[str], scale: float, max_size: int) -> Iterator[Form]:
    """An engine's expressions, times `scale`, that are within the size once they are simplified."""
    for text in front:
        with suppress(CellpdeError, sp.PolynomialError, ArithmeticError, TypeError):  # engines do emit nan and 1/0
            whole = canonical(parse(text))
            kept = [term for term in sp.Add.make_args(whole) if not (term.is_number and abs(term) < 1e-5)]
            template, symbols, values = with_constants(sp.Add(*(scale * term for term in kept)))
            if size(template) <= max_size and np.isfinite(values).all():
                yield Form(template, symbols, np.array(values))
