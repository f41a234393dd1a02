"""What the likelihood allows about the networks' laws."""

from dataclasses import replace

import numpy as np

from cellpde.estimate.record import Estimate, Evidence, LawEvidence, WellLikelihood
from cellpde.likelihood.linearise import Likelihood
from cellpde.likelihood.priors import Shape
from cellpde.likelihood.unknowns import DIFFUSION, GROWTH, LAWS, rate_factor, splines
from cellpde.physics.laws import Curves

DRAWS = 1000  # the ends of a 90% band are then steady to about 4% of its half-width
DISPUTE, WIDEST_DISPUTE = 0.6, 4.0  # where two noise models disagree, a standard deviation is this share of the gap
CONSTANT, STRAIGHT = Shape(1e-3, 1e-3, logarithmic=True), Shape(2.5, 1e-3)


def evidence_of(likelihood: Likelihood, seed: int) -> Evidence:
    """Draws from the posterior. D is widened as a factor, and G as a difference."""
    rng, whole, early = np.random.default_rng(seed), likelihood.whole, likelihood.early
    draws, sway = whole.shapes.draw(rng, DRAWS), DISPUTE * rng.normal(size=(DRAWS, 1))
    here, there = whole.peak.unknowns, likelihood.disputed
    draws[:, GROWTH] += sway * (here - there)[GROWTH]
    gap = (here[DIFFUSION] / there[DIFFUSION]).clip(1 / WIDEST_DISPUTE, WIDEST_DISPUTE)
    draws[:, DIFFUSION] *= gap**sway

    forecasting = whole.shapes.likeliest.prior.fit(early.total).unknowns
    fisher = replace(early.prior, diffusion=CONSTANT, growth=STRAIGHT, lag=None).fit(early.total).unknowns
    laws = {
        name: LawEvidence(
            draws=draws[:, part],
            information=whole.total.marginal(part, *whole.peak.tangent).information,
            without_forecast=forecasting[part],
            fisher_kpp=fisher[part],
        )
        for name, part in {"D": DIFFUSION, "G": GROWTH}.items()
    }
    return Evidence(
        top=likelihood.top,
        memory=likelihood.memory,
        fastest_diffusion=likelihood.model.frames.fastest_diffusion,
        departures=likelihood.departures,
        early_rate_factor=rate_factor(likelihood.t, forecasting),
        laws=laws,
        likelihood=laws_likelihood(likelihood),
    )


def laws_likelihood(likelihood: Likelihood) -> WellLikelihood:
    whole = likelihood.whole
    information, vector = whole.total.marginal(LAWS, *whole.peak.tangent)
    return WellLikelihood(
        top=likelihood.top,
        information=information,
        vector=vector,
        error=whole.error[LAWS, LAWS],
        likeliest=whole.peak.unknowns[LAWS],
        pace=whole.prior.pace,
    )


def spline_laws(top: float, D: np.ndarray, G: np.ndarray, u: np.ndarray) -> Curves:
    basis = splines(np.minimum(u / top, 1)).T
    return Curves(u, D @ basis, G @ basis)


def draws_about(estimate: Estimate, laws: Curves) -> Curves:
    """The posterior's draws, moved so that the networks' `laws` are their median; D in √D, to stay positive."""
    assert estimate.evidence
    top, own = estimate.evidence.top, estimate.evidence.laws
    _, D, G = spline_laws(top, own["D"].draws, own["G"].draws, laws.u)
    if not estimate.by_likelihood:
        return Curves(laws.u, D, G)
    root = np.maximum(
        np.sqrt(D) + np.sqrt(laws.D) - np.sqrt(np.median(D, 0)), np.sqrt(D * laws.D / np.median(D, 0)) / 2
    )
    return Curves(laws.u, root**2, G + laws.G - np.median(G, 0))
