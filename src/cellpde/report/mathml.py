"""Closed forms as MathML, which a browser typesets with no script."""

import ast

from markupsafe import Markup, escape

from cellpde.physics.system import System
from cellpde.report.roles import Label, exchanges
from cellpde.symbolic.expressions import pretty

MINUS, THIN = "<mo>−</mo>", '<mspace width="0.17em"></mspace>'
SIGN = '<mo form="infix" lspace="0">{}</mo>'  # that begins a formula
OPEN, CLOSE = '<mo stretchy="false">(</mo>', '<mo stretchy="false">)</mo>'
LAPLACIAN, NABLA = '<mi mathvariant="normal">Δ</mi>', '<mi mathvariant="normal">∇</mi>'


def typeset(expression: str) -> Markup:
    """A formula for each term of the sum, since a browser breaks no line within one."""
    node, terms = ast.parse(pretty(expression).replace("^", "**").replace("·", "*"), mode="eval").body, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        sign = "+" if isinstance(node.op, ast.Add) else "−"
        terms.append(SIGN.format(sign) + _grouped(node.right))
        node = node.left
    return _formulas([_math(node), *terms[::-1]])


def symbol(label: Label, letter: str = "") -> Markup:
    """D(u), or D with the name of its population."""
    if not label.names:
        return Markup(f"<mi>{label.letter}</mi>{OPEN}<mi>u</mi>{CLOSE}")
    return Markup("<msub><mi>%s</mi><mtext>%s</mtext></msub>") % (letter or label.letter, label.subscript)


def equation_of(system: System, population: int, lagged: bool) -> Markup:
    def times(label: Label, letter: str = "") -> str:
        return f"{symbol(label, letter)}{THIN}{_math(ast.Name(f'u{label.of + 1}'))}"

    own, moving = _math(ast.Name(f"u{population + 1}")), Label("D", population, system=system)
    terms = [f"{LAPLACIAN}{OPEN}{times(moving, 'd')}{CLOSE}"]
    if system.pushing:
        drift = f"{NABLA}<mo>·</mo>{OPEN}{own}{NABLA}{symbol(moving, 'φ')}{CLOSE}"
        terms = [f"{symbol(moving)}{OPEN}<mn>0</mn>{CLOSE}{THIN}{LAPLACIAN}{own}", SIGN.format("+") + drift]
    growth = [(1, moving._replace(kind="G"))] * (not system.is_cell_cycle)
    for gain, label in growth + exchanges(system, population):
        terms.append(SIGN.format("−" if gain < 0 else "+") + f"<mn>2</mn>{THIN}" * (gain > 1) + times(label))
    if lagged:
        terms[0] = f'<mi>T</mi>{OPEN}<mi>t</mi>{CLOSE}<mo stretchy="false">[</mo>{terms[0]}'
        terms[-1] += '<mo stretchy="false">]</mo>'
    change = f'<mfrac><mrow><mi>∂</mi>{own}</mrow><mrow><mi>∂</mi><mi>t</mi></mrow></mfrac><mo rspace="0">=</mo>'
    return _formulas([change, *terms])


def pressure() -> Markup:
    """The definition of φ."""
    integral = "<msubsup><mo>∫</mo><mn>0</mn><mi>u</mi></msubsup>"
    rise = f"<mi>D</mi>{OPEN}<mi>v</mi>{CLOSE}{MINUS}<mi>D</mi>{OPEN}<mn>0</mn>{CLOSE}"
    integrand = f"<mfrac><mrow>{rise}</mrow><mi>v</mi></mfrac>{THIN}<mi>d</mi><mi>v</mi>"
    return _formulas([f"{symbol(Label('φ'))}<mo>=</mo>{integral}{integrand}"])


def _formulas(terms: list[str]) -> Markup:
    return Markup(" ".join(f'<math displaystyle="true">{term}</math>' for term in terms))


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
