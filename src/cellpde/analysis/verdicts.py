"""A law's band, and whether the data identify it."""

from typing import Any

import numpy as np

from cellpde.analysis.record import MISFIT, QUANTILES, UNITS, Z90, Law, rms
from cellpde.estimate.bands import draws_about
from cellpde.estimate.record import Estimate
from cellpde.io.well import Well
from cellpde.records import rounded
from cellpde.symbolic.record import ClosedForm, Constant

WIDEST = 0.6  # the half-width of an identified law's band, over the law's RMS size
AGREEMENT = 0.25  # how far, in the same measure, a curve may lie outside the band that confirms it
NO_GROWTH = 0.5  # a G near zero is judged against the rate that would change the counts by this much over the film
CROSSING = 0.7  # a D above this share of the fastest that the frames could show is only a lower bound
STILL = 0.01  # of a bin: cells that walk less than this in the whole film do not move measurably
INFORMATIVE = 4.0  # a band that spans more than this factor has the prior's lower end, not the data's
Verdict = dict[str, Any]  # fields of a Law

NOTHING, ABSENT = "no figure holds", "There are no such cells here."
DESIGN = "On a result of one population, cellpde design compares the experiments that would measure it."
# Stored results are known by how their advice begins, so these two must stay as they are.
SHARPER_D = "Take more frames of a larger field"
SHARPER_G = "Image a larger field, or follow the well for longer"


def verdicts(estimate: Estimate, well: Well, population: int = 0) -> list[Verdict]:
    """For D and G. Laws that were learned without the likelihood have it as a cross-check, if at all."""
    both = _by_likelihood(estimate, well, population) if estimate.evidence else (None, None)
    if not estimate.by_likelihood:
        both = tuple(map(_over_splits, estimate.reported.laws, estimate.networks.laws, both, (0, -np.inf)))
    if problems := estimate.diagnostics.problems:
        failed = {"identified": False, "reason": f"The fit failed: {'; '.join(problems)}.", "advice": ""}
        return [own | failed | {"bound": NOTHING * estimate.by_likelihood} for own in both]
    return list(both)


def shares_of(well: Well, u: np.ndarray) -> np.ndarray:
    """(populations, densities): each one's usual share of the cells, as a straight line in the total density."""
    total = np.nan_to_num(well.u).clip(0).ravel()
    design = np.stack([total, total**2], 1) / np.sqrt(total + 1e-9)[:, None]
    parts = np.stack([np.nan_to_num(part.u).ravel() for part in well.parts], 1) / np.sqrt(total + 1e-9)[:, None]
    level, slope = np.linalg.lstsq(design[total > 0], parts[total > 0])[0]
    shares = (level[:, None] + slope[:, None] * u).clip(1e-9)
    return shares / shares.sum(0)


def band_of(draws: np.ndarray) -> Verdict:
    return dict(zip(("lower", "mean", "upper"), np.quantile(draws, QUANTILES, 0)))


def _by_likelihood(estimate: Estimate, well: Well, population: int) -> tuple:
    evidence, shares = estimate.evidence, shares_of(well, estimate.u)
    assert evidence
    u, *draws = draws_about(estimate, estimate.reported).of(population, shares)
    diffusion, growth = map(band_of, draws)
    if estimate.by_likelihood:
        _, diffusion["mean"], growth["mean"] = estimate.reported.of(population, shares)
    if not np.nansum(well.parts[population].u) > 0:
        absent = {"identified": False, "reason": ABSENT, "bound": NOTHING}
        return diffusion | absent, growth | absent
    # G is judged where a typical cell lives, and a G near zero by what it would do over the experiment.
    occupied = well.u[well.u > 0]
    widths = np.interp(occupied, u, growth["upper"] - growth["lower"])
    typical = np.quantile(widths, 0.5, weights=occupied, method="inverted_cdf")
    growth = of_growth(growth, typical, np.ptp(well.t))
    fastest = evidence.fastest_diffusion
    if not evidence.memory:
        return diffusion | {
            "lower": np.zeros_like(u),
            "upper": np.maximum(diffusion["upper"], fastest),
            "identified": False,
            "reason": "No pattern carries over from one frame to the next, so nothing shows how cells spread.",
            "advice": f"Image the same living cells in every frame, and more often. {DESIGN}",
            "bound": f"anything from 0 to over {fastest:.2g} {UNITS['D']}",
        }, growth
    if diffusion["mean"].mean() > CROSSING * fastest:
        return diffusion | {
            "upper": np.maximum(diffusion["upper"], 10 * fastest),
            "identified": False,
            "reason": "Cells cross the field between frames, so faster spreading would look the same.",
            "advice": f"Take frames more often, or image a larger field. {DESIGN}",
            "bound": f"above {diffusion['lower'].min():.2g} {UNITS['D']}",
        }, growth
    if diffusion["upper"].max() < (least := (STILL * well.spacing.min()) ** 2 / np.ptp(well.t)):
        return diffusion | {
            "lower": np.zeros_like(u),
            "upper": np.full_like(u, least),
            "identified": False,
            "reason": "Nothing moves measurably between frames.",
            "advice": f"Check that the frames differ, or follow the cells for longer. {DESIGN}",
            "bound": f"below {least:.2g} {UNITS['D']}",
        }, growth
    return of_diffusion(diffusion, u), growth


def of_growth(band: Verdict, width: float, span: float) -> Verdict:
    """By the band's `width` where cells live, in an experiment of `span` days."""
    return by_width(band, UNITS["G"], width / 2 / max(rms(band["mean"]), NO_GROWTH / span), SHARPER_G)


def of_diffusion(diffusion: Verdict, u: np.ndarray) -> Verdict:
    width = np.mean(diffusion["upper"] - diffusion["lower"]) / 2 / rms(diffusion["mean"])
    diffusion = by_width(diffusion, UNITS["D"], width, SHARPER_D, "on average")
    if not diffusion["identified"]:
        lower, upper = diffusion["lower"], diffusion["upper"]
        diffusion["bound"], best = f"below {upper.max():.2g} {UNITS['D']}", (lower / upper).argmax()
        if upper[best] < INFORMATIVE * lower[best]:
            diffusion["bound"] += f", and {lower[best]:.2g} to {upper[best]:.2g} at {u[best]:.0f} cells/mm²"
        else:
            diffusion["lower"] = np.zeros_like(u)
    return diffusion


def informs(law: Law) -> bool:
    """Whether a well says something of a law, so that more such wells would fix it."""
    return not law.bound or law.advice.startswith((SHARPER_D, SHARPER_G))


def by_width(
    band: Verdict, unit: str, width: float, advice: str, where: str = "where most cells live", widest: float = WIDEST
) -> Verdict:
    if width <= widest:
        return band | {"identified": True, "reason": f"The data fix it to within about {width:.0%} {where}."}
    return band | {
        "identified": False,
        "reason": f"The data leave it uncertain by {width:.0%} of its size.",
        "advice": f"{advice}. {DESIGN}",
        "bound": f"between {band['lower'].min():.2g} and {band['upper'].max():.2g} {unit}",
    }


def refuted(verdict: Verdict) -> Verdict:
    """Of a law whose equation fails the check on the model."""
    return verdict | {
        "identified": False,
        "reason": f"{MISFIT}, so its band cannot be trusted.",
        "advice": "Look at the residual maps and the counts for a bad frame, debris, flow or a change of conditions.",
        "bound": NOTHING,
    }


def _over_splits(mean: np.ndarray, splits: np.ndarray, measured: Verdict | None, floor: float) -> Verdict:
    """The paper's band for the networks' law, which counts as identified if the `measured` law confirms it."""
    spread = Z90 * splits.std(0)
    if not measured:
        reason, advice = "No likelihood confirms it: that is off, or broke down.", "Use the default settings."
    elif not measured["identified"]:
        reason, advice = measured["reason"], measured["advice"]
    elif (miss := rms(mean - mean.clip(measured["lower"], measured["upper"])) / rms(measured["mean"])) > AGREEMENT:
        reason, advice = (
            f"It lies {miss:.0%} outside the band that the default method finds.",
            "Use the default preset.",
        )
    else:
        reason, advice = "The default method confirms it.", ""
    return {
        "mean": mean,
        "lower": np.maximum(mean - spread, floor),
        "upper": mean + spread,
        "identified": not advice,
        "reason": f"{reason} Its band is the spread over splits, which is not a calibrated interval.",
        "advice": advice,
    }


def law_of(verdict: Verdict, closed: ClosedForm, truth: np.ndarray | None) -> Law:
    chosen, cited = closed.chosen, not verdict.get("bound")
    verdict = verdict | {name: rounded(verdict[name]) for name in ("mean", "lower", "upper")}
    return Law(
        **verdict,
        expression=chosen.expression,
        form=chosen.name if cited else "",
        constants=chosen.constants if cited else [],
        candidates=closed.candidates if cited else [],
        truth=None if truth is None else rounded(truth),
    )


def with_doubling(growth: Law, u: np.ndarray, lived: float) -> Law:
    """Led by the time in which cells double, or halve, at the density where they lived; if they clearly do."""
    density = float(f"{np.clip(lived, u[0], u[-1]):.2g}")
    rates = np.array([np.interp(density, u, curve) for curve in (growth.mean, growth.lower, growth.upper)])
    if growth.bound or rates[1] <= 0 <= rates[2]:
        return growth
    value, *ends = np.log(2) / np.abs(rates)
    name = f"{'doubling' if rates[0] > 0 else 'halving'} time at {density:.0f} cells/mm²"
    time = Constant(name=name, unit="day", value=value, lower=min(ends), upper=max(ends))
    return growth.model_copy(update={"constants": [time, *growth.constants]})
