"""Find closed forms for one well's laws."""

import numpy as np

from cellpde.config import Settings
from cellpde.estimate.bands import draws_about
from cellpde.estimate.record import Estimate
from cellpde.symbolic.engines import ENGINES, Search
from cellpde.symbolic.forms import Form, forms_of
from cellpde.symbolic.record import Equations
from cellpde.symbolic.together import closed_forms
from cellpde.symbolic.vote import by_vote


def find_equations(estimate: Estimate, settings: Settings) -> Equations:
    """Search the ensemble's curves, and choose by the likelihood if they rest on one, or else by the paper's vote."""
    u, reported, system = estimate.u, estimate.reported, estimate.system
    u_max, weights = estimate.networks.architecture.u_max, np.array(estimate.networks.frequency).mean(0) + 1e-9
    names = [name for name, role in system.roles.items() if role.kind != "C"]  # one well shows only C's level
    fronts = dict(zip(names, search(u / u_max, np.array([reported[name] for name in names]), weights, settings)))
    if not (estimate.by_likelihood and (evidence := estimate.evidence)):
        voted = {name: by_vote(fronts[name], u / u_max, reported[name], weights, u_max, name == "D") for name in names}
        return Equations(system=system, laws=voted)

    searched = {name: [form for front in own for form in front] for name, own in fronts.items()}
    curves = estimate.curves
    information = evidence.likelihood.information, [law.information for law in evidence.laws.values()]
    return closed_forms(curves, draws_about(estimate, curves), *information, (u[0], u[-1]), u_max, searched)


def search(U: np.ndarray, curves: np.ndarray, weights: np.ndarray, settings: Settings) -> list[list[list[Form]]]:
    """For each curve and each seed, the forms on the search's Pareto front."""
    symbolic, scales = settings.symbolic, np.abs(curves).max(1) + 1e-300
    seeds = [(1000 * settings.seed + index) % 2**31 for index in range(symbolic.searches)]
    searches = [Search(U, curve / scale, weights, seed) for curve, scale in zip(curves, scales) for seed in seeds]
    fronts = iter(ENGINES[symbolic.engine](searches, symbolic))
    return [[list(forms_of(next(fronts), float(scale), symbolic.max_size)) for _ in seeds] for scale in scales]
