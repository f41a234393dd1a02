"""The equations as LaTeX that needs no package."""

import re

from cellpde.analysis.record import Findings, Law, Laws, Pooled, Replicate
from cellpde.report import text
from cellpde.report.equation import terms
from cellpde.report.roles import Label, cited
from cellpde.symbolic import expressions

SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
SIGNS |= {"<": "$<$", ">": "$>$", "²": "$^2$", "[": "{[}", "∞": r"$\infty$", "µ": r"$\mu$", "μ": r"$\mu$"}
SIGNS |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"→": r"$\to$", "·": r"$\cdot$"}
MATH = {"∇": r"\nabla ", "Δ": r"\Delta ", "φ": r"\varphi", "·": r"\cdot ", "*": r"\,", "+": "+ ", "-": "- "}
MATH |= {"[": r"\big[", "]": r"\big]"}
WALK, PUSH = r"d(u) = \frac{1}{u} \int_0^u D", r"\varphi(u) = \int_0^u \frac{D(v) - D(0)}{v} \, dv"
UNBROKEN = 24  # signs of a name that fit on any line
PER_LINE = 3  # terms of an equation
STRUT = r"\rule[-1.2ex]{0pt}{4ex}"  # room for powers and fractions


def pde(result: Findings) -> str:
    """For several populations, an array with a few terms to a line."""
    system, rows = text.cited_system(result), []
    for k in range(system.count):
        parts = terms(system, k, bool(text.lag(result)), _spelled)
        rows.append(r" \\ & & {} ".join(" ".join(parts[at : at + PER_LINE]) for at in range(0, len(parts), PER_LINE)))
    if not system.populations:
        return r"\frac{\partial u}{\partial t} = " + rows[0]
    rows = [rf"\partial u_{k} / \partial t & = & {row}" for k, row in enumerate(rows, 1)]
    return r"\begin{array}{rcl} " + r" \\[1ex] ".join(rows) + r" \end{array}"


def _spelled(sign: str, law: Label) -> str:
    if sign.endswith("_"):
        return MATH.get(sign[0], sign[0]) + _subscript(law)
    return MATH.get(sign, "_".join(sign))


def _subscript(label: Label) -> str:
    return rf"_{{\mbox{{\scriptsize {_escaped(label.subscript)}}}}}" if label.names else ""


def equation(label: Label, law: Law) -> str:
    return rf"{label.letter}{_subscript(label) or '(u)'} = {law.latex} \; \mbox{{{_escaped(label.unit)}}}"


def document(result: Findings) -> str:
    r"""For `\input`. Each condition and each well is a table of its own, so that pages can break between them."""
    about = rf"The density $u$ is in cells/mm$^2$ and $t$ in days. Intervals hold 90\%. {_escaped(text.lag(result))}"
    if (system := text.cited_system(result)).populations:
        names = ", ".join(f"$u_{k}$ that of {_escaped(name)}" for k, name in enumerate(system.populations, 1))
        letter, others = PUSH if system.pushing else WALK, _escaped(text.unpushed(result))
        about = " ".join(filter(None, [f"The total density is $u$, with {names}, and ${letter}$.", others, about]))
    entries = [*(pooled for pooled in result.pooled if len(pooled.replicates) > 1), *result.replicates]
    left_out = text.left_out(result)
    tables = [_table(entry, entry.name in left_out) for entry in entries]
    return "\n\n".join([rf"\[ {pde(result)} \]" + f"\n{about}", *tables]) + "\n"


def _table(entry: Laws, left_out: bool) -> str:
    scope = f"pooled over {text.replication(entry)}, " if isinstance(entry, Pooled) else "left out, " * left_out
    scope += f"{text.number(entry.u[0])} to {text.number(entry.u[-1])} cells/mm²"
    rows = [rf"\textbf{{{_escaped(entry.name)}}} ({_escaped(scope)})"]
    for label, law in cited(entry).items():
        if law.bound:
            rows.append(rf"{STRUT}${label.letter}{_subscript(label)}$ {_figures(f'is not identified: {law.bound}')}")
        else:
            figures = [text.midpoint(entry.u, label, law), *(text.constant(value) for value in text.constants(law))]
            rows.append(f"{STRUT}${equation(label, law)}$" + " (not identified)" * (not law.identified))
            rows += [rf"\footnotesize\quad {_figures(line)}" for line in figures]
    if isinstance(entry, Replicate) and entry.lag:
        rows.append(f"{STRUT}$T(t) = {expressions.latex(entry.lag)}$")
    title, *body = (rf"\raggedright {row} \tabularnewline" for row in rows)
    return "\n".join(
        [r"\medskip\noindent\begin{tabular}{@{}p{\linewidth}@{}}", title, r"\hline", *body, r"\end{tabular}"]
    )


def _escaped(words: str) -> str:
    def word(found: re.Match) -> str:
        signs = (SIGNS.get(sign, sign if sign.isprintable() else "?") for sign in found[0])
        return (r"\allowbreak{}" if len(found[0]) > UNBROKEN else "").join(signs)

    return re.sub(r"\S+", word, " ".join(words.split()))


def _figures(words: str) -> str:
    """Our own words, with true minus signs and powers of ten."""

    def typeset(found: re.Match) -> str:
        return rf"${found[1]} \times 10^{{{int(found[2])}}}$" if found[2] else f"${found[0]}$"

    return re.sub(r"(-?[\d.]+)e([+-]\d+)|-[\d.]+", typeset, _escaped(words))
