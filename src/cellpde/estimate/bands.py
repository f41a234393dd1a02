"""What the likelihood allows about the networks' laws."""

from dataclasses import replace

import numpy as np

from cellpde.estimate.record import Estimate, Evidence, LawEvidence, WellLikelihood
from cellpde.likelihood.linearise import Likelihood
from cellpde.likelihood.priors import Shape
from cellpde.physics.laws import Curves

DRAWS = 1000  # the ends of a 90% band are then steady to about 4% of its half-width
DISPUTE, WIDEST_DISPUTE = 0.6, 4.0  # where two noise models disagree, a standard deviation is this share of the gap
CONSTANT, STRAIGHT = Shape(1e-3, 1e-3, logarithmic=True), Shape(2.5, 1e-3)


def evidence_of(likelihood: Likelihood, seed: int) -> Evidence:
    """Draws from the posterior, widened towards an overruled model's laws: by a factor if a law is positive."""
    rng, whole, early = np.random.default_rng(seed), likelihood.whole, likelihood.early
    draws, sway = whole.shapes.draw(rng, DRAWS), DISPUTE * np.minimum(rng.normal(size=(DRAWS, 1)), 0)
    here, there, layout, positive = whole.peak.unknowns, likelihood.disputed, likelihood.layout, whole.prior.positive
    draws += sway * (here - there) * layout.of("GC")
    draws[:, positive] *= (here[positive] / there[positive]).clip(1 / WIDEST_DISPUTE, WIDEST_DISPUTE) ** sway

    forecasting = whole.shapes.likeliest.prior.fit(early.total).unknowns
    fisher = (
        replace(early.prior, lag=None).shaped(D=CONSTANT, G=STRAIGHT, C=CONSTANT, S=CONSTANT).fit(early.total).unknowns
    )
    laws = {
        name: LawEvidence(
            draws=draws[:, part],
            information=whole.total.marginal(part, *whole.peak.tangent).information,
            without_forecast=forecasting[part],
            fisher_kpp=fisher[part],
        )
        for name, part in layout.parts.items()
    }
    return Evidence(
        top=likelihood.top,
        memory=likelihood.memory,
        fastest_diffusion=likelihood.model.frames.fastest_diffusion,
        departures=likelihood.departures,
        early_rate_factor=layout.rate_factor(likelihood.t, forecasting),
        laws=laws,
        likelihood=laws_likelihood(likelihood),
    )


def laws_likelihood(likelihood: Likelihood) -> WellLikelihood:
    whole, laws = likelihood.whole, likelihood.layout.laws
    information, vector = whole.total.marginal(laws, *whole.peak.tangent)
    return WellLikelihood(
        top=likelihood.top,
        information=information,
        vector=vector,
        error=whole.error[laws, laws],
        likeliest=whole.peak.unknowns[laws],
        pace=whole.prior.pace,
    )


def draws_about(estimate: Estimate, laws: Curves) -> Curves:
    """The posterior's draws, moved so that the networks' `laws` are their median; D in √D, to stay positive."""
    assert estimate.evidence
    draws, moved = estimate.evidence.curves(laws.system, lambda law: law.draws, laws.u), []
    if not estimate.by_likelihood:
        return draws
    for role, law, own in zip(laws.system.roles.values(), laws.laws, draws.laws):
        middle = np.median(own, 0)
        if role.positive:
            root = np.maximum(np.sqrt(own) + np.sqrt(law) - np.sqrt(middle), np.sqrt(own * law / middle) / 2)
        moved.append(root**2 if role.positive else own + law - middle)
    return Curves(laws.u, *moved, system=laws.system)
