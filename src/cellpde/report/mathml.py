"""Closed forms as MathML, which a browser typesets with no script."""

import ast

from markupsafe import Markup, escape

from cellpde.symbolic.expressions import pretty

MINUS = "<mo>−</mo>"


def typeset(expression: str) -> Markup:
    """A formula for each term of the sum, since a browser breaks no line within one."""
    node, terms = ast.parse(pretty(expression).replace("^", "**").replace("·", "*"), mode="eval").body, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        sign = "+" if isinstance(node.op, ast.Add) else "−"
        terms.append(f'<mo form="infix" lspace="0">{sign}</mo>{_grouped(node.right)}')
        node = node.left
    return Markup(" ".join(f'<math displaystyle="true">{term}</math>' for term in [_math(node), *terms[::-1]]))


def _math(node: ast.expr) -> str:
    match node:
        case ast.Constant(int() | float() as number):
            digits, _, power = f"{number:g}".partition("e")
            times = power and f"<mo>×</mo><msup><mn>10</mn><mn>{str(int(power)).replace('-', '−')}</mn></msup>"
            return f"<mn>{digits}</mn>{times}"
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
            between = "<mo>·</mo>" if second.startswith(("<mn>", "<mfrac>")) else '<mspace width="0.17em"></mspace>'
            return _grouped(left) + between + second
        case ast.BinOp(left, ast.Div(), right):
            return f"<mfrac><mrow>{_math(left)}</mrow><mrow>{_math(right)}</mrow></mfrac>"
        case ast.BinOp(left, ast.Pow(), right):
            base = _math(left) if isinstance(left, ast.Name) else _bracketed(left)
            return f"<msup>{base}<mrow>{_math(right)}</mrow></msup>"
        case ast.Call(ast.Name("sqrt"), [argument]):
            return f"<msqrt>{_math(argument)}</msqrt>"
        case ast.Call(ast.Name(name), [argument]):
            return f"<mi>{'ln' if name == 'log' else name}</mi>{_bracketed(argument)}"
    return f"<mtext>{escape(ast.unparse(node))}</mtext>"


def _grouped(node: ast.expr) -> str:
    return _bracketed(node) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub) else _math(node)


def _bracketed(node: ast.expr) -> str:
    return f"<mrow><mo>(</mo>{_math(node)}<mo>)</mo></mrow>"
