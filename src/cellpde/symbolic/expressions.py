"""Closed forms as SymPy expressions: reading them, evaluating them, and telling when two are the same form."""

import ast
import cmath
import operator
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.parameters import distribute

from cellpde.errors import CellpdeError

U = sp.Symbol("U", positive=True)  # density over u_max
DENSITY = sp.Symbol("u")  # cells/mm²
PARTS = sp.symbols("u1:5")  # each population's
LARGEST_EXACT = 10**6  # larger whole numbers are read as floats

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_FUNCTIONS = {"exp": sp.exp, "log": sp.log, "sqrt": sp.sqrt}
_NUMPY: dict[Any, Any] = {sp.Add: np.add, sp.Mul: np.multiply, sp.Pow: np.power, sp.exp: np.exp, sp.log: np.log}
_NUMPY[sp.Max] = np.maximum


@lru_cache(256)
def parse(text: str) -> sp.Expr:
    """Arithmetic, exp, log, sqrt and Max(0, ·) of numbers and names. Nothing in the text is ever run."""

    def build(node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(int() | float() as number):
                return sp.Integer(number) if isinstance(number, int) else sp.Float(number)
            case ast.Name(name):
                return U if name == "U" else sp.Symbol(name)
            case ast.UnaryOp(ast.USub(), operand):
                return -build(operand)
            case ast.BinOp(left, ast.Pow(), right):
                base, power = _bounded(build(left)), _bounded(build(right))
                return (base.evalf() if base.is_number else base) ** power
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](build(left), build(right))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](_bounded(build(argument)))
            case ast.Call(ast.Name("Max"), [ast.Constant(0), argument], []):
                return sp.Max(0, _bounded(build(argument)))
        raise SyntaxError

    try:
        return _bounded(build(ast.parse(text.strip(), mode="eval").body))
    except SyntaxError, RecursionError, OverflowError, ValueError:
        raise CellpdeError(f"{text[:80]!r} is not a closed form") from None


def _bounded(expression: sp.Expr) -> sp.Expr:
    """SymPy's numbers have no limit, so a tower of powers would never end. These stay within a float's range."""
    numbers = expression.atoms(sp.Number)
    sizes = [complex(expression)] if expression.is_number and expression.is_finite else []
    if any(map(cmath.isinf, sizes + [float(own) for own in numbers if own.is_Float or own.is_Rational])):
        raise OverflowError
    long = (own for own in numbers if own.is_Rational and max(abs(own.p), own.q) > LARGEST_EXACT)
    return expression.xreplace({own: sp.Float(own) for own in long})


@lru_cache(256)
def evaluator(expression: sp.Expr, *symbols: sp.Symbol) -> Callable[..., np.ndarray]:
    """The expression as a function of arrays, one for each symbol. It is NaN where it is not real."""

    def compiled(node: sp.Expr) -> Callable[[tuple], Any]:
        if node in symbols:
            return operator.itemgetter(symbols.index(node))
        if node.func not in _NUMPY or node.is_number:
            number = float(node) if node.is_number and node.is_real else np.nan
            return lambda values: number
        function, parts = _NUMPY[node.func], [compiled(argument) for argument in node.args]
        if len(parts) == 1:
            return lambda values: function(parts[0](values))
        return lambda values: reduce(function, (part(values) for part in parts))

    root = compiled(expression)

    def evaluate(*values: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            return root(tuple(np.asarray(value, float) for value in values)) + np.zeros(np.shape(values[0]))

    return evaluate


def evaluate(text: str, *densities: np.ndarray | float) -> np.ndarray:
    """At the total density u, or at each population's: u1, u2, ..."""
    each = np.broadcast_arrays(*densities)
    symbols = PARTS[: len(each) * (len(each) > 1)]
    if missing := (form := parse(text)).free_symbols & set(PARTS) - set(symbols):
        raise CellpdeError(f"this law depends on {min(map(str, missing))}, so give it each population's density")
    return evaluator(form, DENSITY, *symbols)(sum(each), *each)


def pretty(text: str) -> str:
    """For people: three significant digits, and no asterisks."""
    return unstarred(shortened(text))


def unstarred(text: str) -> str:
    return text.replace("**", "^").replace("*", "·")


@lru_cache(10_000)  # a report writes each law more than once
def latex(text: str) -> str:
    with distribute(False):  # so that r(1 - u/K) stays as it is; the cache of `parse` has it multiplied out
        return sp.latex(parse.__wrapped__(shortened(text)), ln_notation=True, min=-3, max=5)


def shortened(text: str) -> str:
    def short(number: re.Match) -> str:
        value = float(number[0])
        return f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"

    return re.sub(r"(?<![A-Za-z])\d+(\.\d*)?(e[+-]?\d+)?", short, text)
