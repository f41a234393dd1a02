"""Closed forms for all the laws of an equation, chosen so that they hold together."""

import numpy as np
import sympy as sp
from scipy.linalg import block_diag

from cellpde.likelihood.unknowns import PROJECTION, SAMPLES, SIZE, Layout, splines
from cellpde.physics.laws import Curves
from cellpde.physics.system import System
from cellpde.symbolic.expressions import evaluate, parse
from cellpde.symbolic.forms import Form, fitted
from cellpde.symbolic.known import FORMS
from cellpde.symbolic.record import Candidate, ClosedForm, Equations
from cellpde.symbolic.selection import Fit, Judge, closed_form, ranked

DAMPING = 0.3  # on each law's own metric in the joint refit, since laws make up for each other only to first order
NONE = Candidate(expression="0", template="0", error=0, size=1, name="none")


def closed_forms(
    laws: Curves,
    draws: Curves,
    information: np.ndarray,
    marginals: list[np.ndarray],
    supported: tuple[float, float],
    u_max: float,
    searched: dict[str, list[Form]],
) -> Equations:
    """Each law's form, from its curve and draws at the splines' sample densities.

    `information` is that on all their coefficients, and `marginals` that on each law's with the others integrated out.
    The data tie the laws of several populations together. G and C enter by their sum, so each choice of a C moves the
    G to where it is then likeliest. Other laws are judged with the rest held. Last, all constants are refitted at once.
    """
    system, u, parts = laws.system, laws.u, Layout(laws.system).parts
    inside, coefficients = (supported[0] <= u) & (u <= supported[1]), np.hstack(np.array(draws.laws) @ PROJECTION.T)
    joint, judges, fits = Judge.root_of(information, coefficients), {}, dict[str, list[Fit]]()
    root = joint @ np.kron(np.eye(len(parts)), splines(SAMPLES))  # in coefficients
    shifts, free = np.zeros(len(root)), Layout(system).of("GC")[: len(root)]
    for name, role in sorted(system.roles.items(), key=lambda pair: pair[1].kind != "C"):
        part, own = parts[name], marginals[list(parts).index(name)]
        if system.populations and role.kind != "C":
            own = information[part, part]
        shift, own = splines(SAMPLES) @ shifts[part], Judge.root_of(own, coefficients[:, part])
        judge = judges[name] = Judge(u, laws[name] + shift, draws[name] + shift, own, inside, u_max, role.positive)
        absent = role.kind == "C" and not interacts(system, u[inside], draws[name][:, inside])
        fits[name] = [] if absent else ranked(judge, FORMS[role.kind], searched.get(name, []))
        if role.kind == "C":
            shifts[part], free[part] = PROJECTION @ (_curve(fits[name], u / u_max) - laws[name]), False
            shifts[free] = np.linalg.lstsq(root[:, free], -root[:, ~free] @ shifts[~free])[0]
    chosen = [fits[name] for name in system.roles]
    if system.populations:
        own = block_diag(*(judges[name].weights for name in system.roles))
        moved = np.ravel(laws.laws) + np.ravel(shifts.reshape(-1, SIZE) @ splines(SAMPLES).T)
        chosen = _refitted(chosen, np.vstack([joint, DAMPING * own]), moved, u / u_max)
    closed = (closed_form(own) if own else ClosedForm(candidates=[NONE]) for own in chosen)
    return Equations(system=system, laws=dict(zip(system.roles, closed)))


def _curve(fits: list[Fit], U: np.ndarray) -> np.ndarray:
    return fits[0].form(U) if fits else 0 * U


def _refitted(chosen: list[list[Fit]], weights: np.ndarray, target: np.ndarray, U: np.ndarray) -> list[list[Fit]]:
    """With the constants of each law's first fit refitted together; as they were, if a form is then no law."""
    firsts = [own[0] for own in chosen if own]
    cuts = np.cumsum([len(fit.form.values) for fit in firsts])[:-1]

    def having(values: np.ndarray) -> list[list[Fit]]:
        parts = iter(np.split(values, cuts))
        return [own and [own[0]._replace(form=own[0].form.having(next(parts))), *own[1:]] for own in chosen]

    def curves(values: np.ndarray) -> np.ndarray:
        return np.concatenate([_curve(own, U) for own in having(values)])

    start, bounds = np.concatenate([fit.form.values for fit in firsts]), np.hstack([fit.bounds for fit in firsts])
    refitted = having(fitted(curves, lambda own: weights @ (own - target), start, bounds, 1e-4).x)
    for own in filter(None, refitted):
        if not (candidate := own[0].restated(own[0].form)):
            return chosen
        own[0] = own[0]._replace(candidate=candidate)
    return refitted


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
