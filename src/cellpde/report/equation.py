"""The right-hand side of the equation, in signs that plain text, LaTeX and MathML each spell in their own way.

`u1` is a population's density, `*` a product, and `D_` a law's letter with the names of its populations.
"""

import re
from collections.abc import Callable

from cellpde.physics.system import System
from cellpde.report.roles import Label


def terms(system: System, population: int, lagged: bool, spell: Callable[[str, Label], str]) -> list[str]:
    """Of one population. `spell` writes a sign, given the law of its term."""
    u, own = f"u{population + 1}", Label("D", population, system=system)
    if not system.populations:
        plain = ["∇·(D(u)∇u)", "+G(u)u"]
    else:
        plain = [f"D_(0)*Δ{u}", f"+∇·({u}∇φ_)"] if system.pushing else [f"Δ(d_*{u})"]
        plain += [f"+G_*{u}"] * (not system.is_cell_cycle)
    labels = [own] * len(plain)
    for of, to, offspring in system.switches:
        if population in (of, to):
            plain.append(f"-S_*{u}" if of == population else f"+{'2*' * (offspring > 1)}S_*u{of + 1}")
            labels.append(Label("S", of, to, system))
    if lagged:
        plain[0] = f"T(t)*[{plain[0]}"
        plain[-1] += "]"
    return ["".join(spell(sign, law) for sign in re.findall(r"._|u\d|.", term)) for term, law in zip(plain, labels)]
