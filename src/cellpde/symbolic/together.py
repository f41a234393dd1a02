"""Closed forms for all the laws of an equation, chosen so that they hold together."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from cellpde.likelihood.unknowns import PROJECTION, SAMPLES, SIZE, Layout, splines
from cellpde.physics.laws import Curves
from cellpde.physics.system import System
from cellpde.symbolic.expressions import evaluate, parse
from cellpde.symbolic.forms import Form
from cellpde.symbolic.known import FORMS
from cellpde.symbolic.record import Candidate, ClosedForm, Equations
from cellpde.symbolic.selection import Judge, simplest

SLACK = 0.03  # of a law's size: how closely the other laws are made to follow its form
NONE = Candidate(expression="0", template="0", error=0, size=1, name="none")


def closed_forms(
    laws: Curves,
    draws: Curves,
    information: Callable[[str, np.ndarray | None], np.ndarray],
    supported: tuple[float, float],
    u_max: float,
    searched: dict[str, list[Form]],
) -> Equations:
    """Each law's form, from its curve and draws at the splines' sample densities.

    The couplings go first, since the data tie them to G and to each other. Each then moves the laws that are left to
    where they would be, were its form exact: by Gaussian conditioning on the draws. `information` gives that on a
    law's coefficients, if the others' have a covariance with the root given, or else are as uncertain as at first.
    """
    system, u, closed, root = laws.system, laws.u, {}, None
    inside, coefficients = (supported[0] <= u) & (u <= supported[1]), np.array(draws.laws) @ PROJECTION.T
    deviations = np.hstack(list(coefficients - coefficients.mean(1, keepdims=True))) / np.sqrt(len(draws.laws[0]))
    shifts, parts = np.zeros(deviations.shape[1]), Layout(system).parts
    for name, role in sorted(system.roles.items(), key=lambda pair: pair[1].kind in "DG"):
        part = parts[name]
        shift, own = splines(SAMPLES) @ shifts[part], Judge.root_of(information(name, root), draws[name] @ PROJECTION.T)
        judge = Judge(u, laws[name] + shift, draws[name] + shift, own, inside, u_max, role.positive)
        if role.kind == "C" and not interacts(system, u[inside], draws[name][:, inside]):
            closed[name] = ClosedForm(candidates=[NONE])
        else:
            closed[name] = simplest(judge, FORMS[role.kind], searched.get(name, []))
        if role.kind in "CS":
            covariance = deviations.T @ deviations[:, part]
            slack = SLACK**2 * (np.trace(covariance[part]) / SIZE + np.mean(laws[name] ** 2))
            gain = covariance @ np.linalg.inv(covariance[part] + slack * np.eye(SIZE))
            shifts = shifts + gain @ PROJECTION @ (evaluate(closed[name].chosen.expression, u) - judge.curve)
            root = (deviations := deviations - deviations[:, part] @ gain.T).T
    return Equations(system=system, laws={name: closed[name] for name in system.roles})


def tail(system: System) -> float:
    """Beyond each end of an interval, so that all the comparisons between populations hold 90% together (Bonferroni).

    Each pair has four: of movement, of growth, and of the crowding of each by the other.
    """
    return 0.05 / (2 * system.count * (system.count - 1))


def interacts(system: System, u: np.ndarray, crowding: np.ndarray) -> bool:
    """Whether the draws of C exclude zero, in their mean over the cells at these densities."""
    lower, upper = np.quantile(crowding @ (u * np.gradient(u)), [tail(system), 1 - tail(system)])
    return bool(lower > 0 or upper < 0)


def growth_of(equations: Equations, population: int) -> ClosedForm:
    """G alone + Σ C·uⱼ. Logistic growth with constant C is Lotka and Volterra's r·(1 - (uᵢ + Σ αⱼ·uⱼ)/K)."""
    system = equations.system
    alone = equations.laws.get(system.name("G", population), ClosedForm(candidates=[NONE]))
    if not system.populations or system.is_cell_cycle:
        return alone
    others = [j for j in range(system.count) if j != population]
    crowding = {j: equations.laws[system.name("C", population, j)].chosen for j in others}
    chosen, extra = alone.chosen, {j: own for j, own in crowding.items() if own.name != NONE.name}
    text = chosen.expression + "".join(f" + ({own.expression})*u{j + 1}" for j, own in extra.items())
    name, text = (
        ("", sp.sstr(parse(text), full_prec=False)) if extra else (f"shared {chosen.name}" * bool(chosen.name), text)
    )
    if extra and chosen.name == "logistic" and all(own.name == "constant" for own in extra.values()):
        rate = float(evaluate(chosen.expression, 0))
        capacity = rate / (rate - float(evaluate(chosen.expression, 1)))
        weights = {j: 1 - float(evaluate(own.expression, 0)) * capacity / rate for j, own in crowding.items()}
        crowd = f"u{population + 1}" + "".join(f" + {weight:.6g}*u{j + 1}" for j, weight in weights.items())
        name, text = "Lotka-Volterra", f"{rate:.6g}*(1 - ({crowd.replace('+ -', '- ')})/{capacity:.6g})"
    return ClosedForm(candidates=[chosen.model_copy(update={"expression": text, "name": name})])
