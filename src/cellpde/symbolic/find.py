"""Find closed forms for one well's D and G."""

import numpy as np

from cellpde.config import Settings
from cellpde.likelihood.basis import Basis
from cellpde.symbolic import known
from cellpde.symbolic.engines import ENGINES, Search
from cellpde.symbolic.forms import Form, forms_of
from cellpde.symbolic.record import Equations
from cellpde.symbolic.supported import Judge, by_evidence
from cellpde.symbolic.vote import by_vote
from cellpde.training.record import Trained


def find_equations(trained: Trained, settings: Settings) -> Equations:
    u_max, evidence, weights = trained.architecture.u_max, trained.evidence, trained.frequency.mean(0) + 1e-9
    U, curves = trained.u / u_max, trained.curves
    fronts = search(U, curves, weights, settings)
    if not evidence:
        D, G = (by_vote(own, U, curve, weights, u_max, is_D) for own, curve, is_D in zip(fronts, curves, (True, False)))
        return Equations(D=D, G=G)
    u = evidence.top * np.linspace(0, 1, 60) ** 1.3
    grid = Basis(evidence.top).diffusion(u), u / u_max, (trained.u[0] <= u) & (u <= trained.u[-1]), u_max
    searched = [[form for front in own for form in front] for own in fronts]
    return Equations(
        D=by_evidence(Judge(evidence.diffusion, *grid, True), known.DIFFUSION, searched[0]),
        G=by_evidence(Judge(evidence.growth, *grid, False), known.GROWTH, searched[1]),
    )


def search(U: np.ndarray, curves: np.ndarray, weights: np.ndarray, settings: Settings) -> list[list[list[Form]]]:
    """For each curve and each seed, the forms on the search's Pareto front."""
    symbolic, scales = settings.symbolic, np.abs(curves).max(1) + 1e-300
    seeds = [(1000 * settings.seed + index) % 2**31 for index in range(symbolic.searches)]
    searches = [Search(U, curve / scale, weights, seed) for curve, scale in zip(curves, scales) for seed in seeds]
    fronts = iter(ENGINES[symbolic.engine](searches, symbolic))
    return [[list(forms_of(next(fronts), float(scale), symbolic.max_size)) for _ in seeds] for scale in scales]
