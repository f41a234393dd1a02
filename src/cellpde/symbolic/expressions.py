"""Closed forms as SymPy expressions: reading them, evaluating them, and telling when two are the same form."""

import ast
import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import count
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
        return _bounded(assemble(node))

    def assemble(node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(int() | float() as number):
                return sp.Integer(number) if isinstance(number, int) else sp.Float(number)
            case ast.Name(name):
                return U if name == "U" else sp.Symbol(name)
            case ast.UnaryOp(ast.USub(), operand):
                return -build(operand)
            case ast.BinOp(left, ast.Pow(), right):
                base, power = build(left), build(right)
                return (base.evalf() if base.is_number else base) ** power
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](build(left), build(right))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](build(argument))
            case ast.Call(ast.Name("Max"), [ast.Constant(0), argument], []):
                return sp.Max(0, build(argument))
        raise SyntaxError

    try:
        return build(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, OverflowError, ValueError):
        raise CellpdeError(f"{text[:80]!r} is not a closed form") from None


def _bounded(expression: sp.Expr) -> sp.Expr:
    """SymPy's numbers have no limit, so a tower of powers would never end. These stay within a float's range."""
    long = {n: sp.Float(n) for n in expression.atoms(sp.Rational) if max(abs(n.p), n.q) > LARGEST_EXACT}
    numbers = {expression} if expression.is_number else expression.atoms(sp.Number)
    if any(number.is_finite and math.isinf(abs(complex(number))) for number in numbers):
        raise OverflowError
    return expression.xreplace(long)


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
    return _shortened(text).replace("**", "^").replace("*", "·")


@lru_cache(10_000)  # a report writes each law more than once
def latex(text: str) -> str:
    with distribute(False):  # so that r(1 - u/K) stays as it is
        return sp.latex(parse(_shortened(text)), ln_notation=True, min=-3, max=5)


def _shortened(text: str) -> str:
    def short(number: re.Match) -> str:
        value = float(number[0])
        return f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"

    return re.sub(r"(?<![A-Za-z])\d+(\.\d*)?(e[+-]?\d+)?", short, text)


def canonical(expression: sp.Expr) -> sp.Expr:
    """A sum of terms, with numbers pulled out of roots, logarithms and exponentials, and exponentials merged."""
    expanded = sp.expand(expression, deep=True)
    if expanded.is_rational_function(U) and any(p.exp < 0 and p.base.is_Add for p in expanded.atoms(sp.Pow)):
        expanded = sp.apart(expanded, U)
    return sp.Add(*(sp.powsimp(term, combine="exp", deep=True) for term in sp.Add.make_args(expanded)))


def with_constants(expression: sp.Expr) -> tuple[sp.Expr, list[sp.Symbol], list[float]]:
    """The template: the expression with a constant C0, C1, ... on every term. Also the constants and their values."""
    symbols: list[sp.Symbol] = []
    values: list[float] = []

    def shape(node: sp.Expr, constant: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        terms = [term.as_independent(U, as_Add=False) for term in sp.Add.make_args(node)]
        if constant is not blank:
            terms.sort(key=lambda term: (sp.count_ops(form := factors(term[1], blank)), str(form)))
        return sp.Add(*(constant(number) * factors(rest, constant) for number, rest in terms))

    def factors(node: sp.Expr, constant: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        if node.is_Mul:
            ordered = sorted(node.args, key=lambda factor: str(factors(factor, blank)))
            return sp.Mul(*(factors(factor, constant) for factor in ordered))
        if node.is_Pow and node.base != U:
            return shape(node.base, constant) ** node.exp
        return node.func(shape(node.args[0], constant)) if node.is_Function and node != sp.log(U) else node

    def blank(_: sp.Expr) -> sp.Expr:
        return sp.Symbol("C")

    def named(number: sp.Expr) -> sp.Symbol:
        symbols.append(sp.Symbol(f"C{next(numbers)}"))
        values.append(float(number) if number.is_real else np.nan)
        return symbols[-1]

    numbers = count()
    return shape(expression, named), symbols, values


def size(expression: sp.Expr) -> int:
    """Operators, variables and constants; a fixed power counts as one operator, as a square root does."""
    parts = expression.args[:1] if expression.is_Pow and expression.exp.is_Rational else expression.args
    return 1 + sum(map(size, parts))


def is_regular(expression: sp.Expr, low: float, high: float, positive: bool) -> bool:
    """Whether it is real and has no pole for U from `low` to `high`, and is nowhere negative if it must be positive."""
    grid = np.linspace(low, high, 1001)
    risky = [power.base for power in expression.atoms(sp.Pow) if power.exp.is_negative]
    risky += [logarithm.args[0] for logarithm in expression.atoms(sp.log)]
    if any(abs(np.sign(evaluator(part, U)(grid)).sum()) != len(grid) for part in risky):
        return False
    values = evaluator(expression, U)(grid)
    return bool(np.isfinite(values).all() and not (positive and values.min() < 0))


def in_density(expression: sp.Expr, u_max: float) -> str:
    """SymPy text in u, cells/mm²."""
    scaled = expression.xreplace({U: sp.Symbol("u", positive=True) / sp.Float(u_max)})
    return sp.sstr(scaled.xreplace({number: sp.Float(number, 6) for number in scaled.atoms(sp.Float)}), full_prec=False)
