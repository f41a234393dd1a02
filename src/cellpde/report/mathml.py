"""Closed forms as MathML, which a browser typesets with no script."""

import ast

from markupsafe import Markup, escape

from cellpde.physics.system import System
from cellpde.report.equation import terms
from cellpde.report.roles import Label
from cellpde.symbolic.expressions import shortened

MINUS, THIN = "<mo>−</mo>", '<mspace width="0.17em"></mspace>'
SIGNS = {sign: f'<mo stretchy="false">{sign}</mo>' for sign in "()[]·"} | {"*": THIN}
SIGNS |= {sign: f'<mi mathvariant="normal">{sign}</mi>' for sign in "Δ∇"}
SIGNS |= {sign: f'<mo form="infix" lspace="0">{shown}</mo>' for sign, shown in zip("+-", "+−")}  # to begin a formula


def typeset(expression: str) -> Markup:
    """A formula for each term of the sum, since a browser breaks no line within one."""
    node, later = ast.parse(shortened(expression), mode="eval").body, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        later.append(SIGNS["+" if isinstance(node.op, ast.Add) else "-"] + _grouped(node.right))
        node = node.left
    return _formulas([_math(node), *later[::-1]])


def symbol(label: Label) -> Markup:
    """D(u), or D with the name of its population."""
    return Markup(_spelled(f"{label.letter}_", label) if label.names else _plain(f"{label.letter}(u)"))


def equation_of(system: System, population: int, lagged: bool) -> Markup:
    u = _spelled(f"u{population + 1}" if system.populations else "u")
    change = f'<mfrac><mrow><mi>∂</mi>{u}</mrow><mrow>{_plain("∂t")}</mrow></mfrac><mo rspace="0">=</mo>'
    return _formulas([change, *terms(system, population, lagged, _spelled)])


def pressure() -> Markup:
    """The definition of φ."""
    integral = f"<msubsup><mo>∫</mo>{_plain('0u')}</msubsup>"
    integrand = f"<mfrac><mrow>{_plain('D(v)')}{MINUS}{_plain('D(0)')}</mrow><mi>v</mi></mfrac>{_plain('*dv')}"
    return _formulas([f"{_plain('φ(u)')}<mo>=</mo>{integral}{integrand}"])


def _spelled(sign: str, law: Label | None = None) -> str:
    if law and sign.endswith("_"):
        return f"<msub><mi>{sign[0]}</mi><mtext>{escape(law.subscript)}</mtext></msub>"
    return SIGNS.get(sign) or _math(ast.Constant(int(sign)) if sign.isdigit() else ast.Name(sign))


def _plain(signs: str) -> str:
    return "".join(map(_spelled, signs))


def _formulas(parts: list[str]) -> Markup:
    return Markup(" ".join(f'<math displaystyle="true">{part}</math>' for part in parts))


def _math(node: ast.expr) -> str:
    match node:
        case ast.Constant(int() | float() as number):
            digits, _, power = f"{number:g}".partition("e")
            times = power and f"<mo>×</mo><msup><mn>10</mn><mn>{str(int(power)).replace('-', '−')}</mn></msup>"
            return f"<mn>{digits}</mn>{times}"
        case ast.Name("u1" | "u2" | "u3" | "u4" as name):
            return f"<msub><mi>u</mi><mn>{name[1]}</mn></msub>"
        case ast.Name(name):
            return f"<mi>{name}</mi>"
        case ast.UnaryOp(ast.USub(), operand):
            return MINUS + _grouped(operand)
        case ast.BinOp(left, ast.Add(), right):
            return f"{_math(left)}<mo>+</mo>{_math(right)}"
        case ast.BinOp(left, ast.Sub(), right):
            return _math(left) + MINUS + _grouped(right)
        case ast.BinOp(left, ast.Mult(), right):
            second = _bracketed(right) if isinstance(right, ast.UnaryOp) else _grouped(right)
            between = "<mo>·</mo>" if second.startswith(("<mn>", "<mfrac>")) else THIN
            return _grouped(left) + between + second
        case ast.BinOp(left, ast.Div(), right):
            return f"<mfrac><mrow>{_math(left)}</mrow><mrow>{_math(right)}</mrow></mfrac>"
        case ast.BinOp(left, ast.Pow(), right):
            base = _math(left) if isinstance(left, ast.Name) else _bracketed(left)
            return f"<msup>{base}<mrow>{_math(right)}</mrow></msup>"
        case ast.Call(ast.Name("sqrt"), [argument]):
            return f"<msqrt>{_math(argument)}</msqrt>"
        case ast.Call(ast.Name("Max"), [_, argument]):
            return f"<msub>{_bracketed(argument)}<mo>+</mo></msub>"
        case ast.Call(ast.Name(name), [argument]):
            return f"<mi>{'ln' if name == 'log' else name}</mi>{_bracketed(argument)}"
    return f"<mtext>{escape(ast.unparse(node))}</mtext>"


def _grouped(node: ast.expr) -> str:
    return _bracketed(node) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub) else _math(node)


def _bracketed(node: ast.expr) -> str:
    return f"<mrow><mo>(</mo>{_math(node)}<mo>)</mo></mrow>"
