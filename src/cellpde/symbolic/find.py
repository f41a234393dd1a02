"""Find closed forms for one well's D and G."""

import numpy as np

from cellpde.config import Settings
from cellpde.estimate.bands import draws_about
from cellpde.estimate.record import Estimate
from cellpde.symbolic import known
from cellpde.symbolic.engines import ENGINES, Search
from cellpde.symbolic.forms import Form, forms_of
from cellpde.symbolic.record import Equations
from cellpde.symbolic.selection import Judge, simplest
from cellpde.symbolic.vote import by_vote


def find_equations(estimate: Estimate, settings: Settings) -> Equations:
    """Search the ensemble's curves, and choose by the likelihood if they rest on one, or else by the paper's vote."""
    u, *reported = estimate.reported
    u_max, weights = estimate.networks.architecture.u_max, np.array(estimate.networks.frequency).mean(0) + 1e-9
    laws = {}
    for name, curve, fronts in zip("DG", reported, search(u / u_max, np.array(reported), weights, settings)):
        if estimate.by_likelihood:
            searched = [form for front in fronts for form in front]
            laws[name] = simplest(_judge(estimate, name), known.FORMS[name], searched)
        else:
            laws[name] = by_vote(fronts, u / u_max, curve, weights, u_max, name == "D")
    return Equations(**laws)


def _judge(estimate: Estimate, name: str) -> Judge:
    assert estimate.evidence
    law, curves, reach = estimate.evidence.laws[name], estimate.curves, estimate.reach
    root = Judge.root_of(law.information, law.draws)
    curve, draws = (getattr(own, name) for own in (curves, draws_about(estimate, curves)))
    supported = (estimate.u[0] <= reach) & (reach <= estimate.u[-1])
    return Judge(reach, curve, draws, root, supported, estimate.networks.architecture.u_max, name == "D")


def search(U: np.ndarray, curves: np.ndarray, weights: np.ndarray, settings: Settings) -> list[list[list[Form]]]:
    """For each curve and each seed, the forms on the search's Pareto front."""
    symbolic, scales = settings.symbolic, np.abs(curves).max(1) + 1e-300
    seeds = [(1000 * settings.seed + index) % 2**31 for index in range(symbolic.searches)]
    searches = [Search(U, curve / scale, weights, seed) for curve, scale in zip(curves, scales) for seed in seeds]
    fronts = iter(ENGINES[symbolic.engine](searches, symbolic))
    return [[list(forms_of(next(fronts), float(scale), symbolic.max_size)) for _ in seeds] for scale in scales]
