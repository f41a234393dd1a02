"""One law for each condition: which wells enter, and what is said of their joint fit."""

from collections.abc import Sequence

import numpy as np

from cellpde.analysis.evaluate import DRAW_DENSITIES, DRAWS
from cellpde.analysis.hypothesis import put_to_test
from cellpde.analysis.joint import Joint
from cellpde.analysis.nesting import Condition, Site
from cellpde.analysis.populations import Judged, laws_of, truth_of
from cellpde.analysis.record import Draws, Pooled, Replicate, rms
from cellpde.analysis.rivals import answers
from cellpde.analysis.verdicts import ABSENT, NOTHING, Verdict, band_of, informs, of_diffusion, of_growth
from cellpde.estimate.record import WellLikelihood
from cellpde.likelihood.unknowns import SIZE, splines
from cellpde.physics.laws import Curves
from cellpde.records import rounded

ONE_WELL = "One well cannot show how wells vary."
LEAST_SPREAD = 0.03  # of a law's size: splits that agree more closely than this share their error


def by_condition(replicates: Sequence[Replicate]) -> dict[str, list[Replicate]]:
    groups: dict[str, list[Replicate]] = {}
    for replicate in replicates:
        groups.setdefault(replicate.condition, []).append(replicate)
    return groups


def trusted(wells: list[Replicate]) -> list[Replicate]:
    """Without the wells that fail a check, if they are the exception."""
    passed = [well for well in wells if not well.warnings]
    return passed if 2 * len(passed) > len(wells) else wells


def site_of(well: Replicate) -> Site:
    return Site(well.name, well.place, well.likelihood or _stand_in(well), (well.u[0], well.u[-1]))


def _stand_in(well: Replicate) -> WellLikelihood:
    """For laws that rest on no likelihood: each curve, give or take the spread of its draws, counted as one figure."""
    basis, draws = splines(well.u / well.u[-1]), well.draws.at(well.u)
    information, fitted = np.zeros((2, SIZE, 2, SIZE)), []
    for k, law in enumerate(well.laws.values()):
        variance = draws[k].var(0).mean() + (LEAST_SPREAD * rms(law.mean) + 1e-9) ** 2
        information[k, :, k] = basis.T @ basis / len(basis) / variance
        fitted.append(np.linalg.lstsq(basis, law.mean)[0])
    matrix = information.reshape(2 * SIZE, -1)
    return WellLikelihood(
        top=well.u[-1],
        information=matrix,
        vector=matrix @ np.concatenate(fitted),
        error=0 * matrix,
        likeliest=np.concatenate([fitted[0].clip(LEAST_SPREAD * rms(well.D.mean) + 1e-12), fitted[1]]),
        pace=rms(well.G.mean) + 1e-9,
    )


def telling(wells: Sequence[Replicate], name: str) -> bool:
    """Whether most wells that have such cells say something of this law, however little."""
    laws = [law for well in wells if (law := well.laws[name]).reason != ABSENT]
    return 2 * sum(map(informs, laws)) > len(laws)


def pool(wells: Sequence[Replicate], condition: Condition, hypotheses: dict[str, str], seed: int = 0) -> Pooled:
    """The typical well of one condition, over the typical supported range."""
    u, joint, first = np.median([well.u for well in wells], 0), Joint(condition, seed), wells[0]
    lived = float(np.median([well.lived or well.u.mean() for well in wells]))
    span, shares = float(np.median([np.ptp(well.t) for well in wells])), [shares_at(well, u) for well in wells]
    if len(wells) == 1:
        laws: dict = {
            name: law.model_copy(update={"reason": f"{law.reason} {ONE_WELL}"}) for name, law in first.laws.items()
        }
        laws |= {"system": first.system, "populations": first.populations}
        draws = first.draws
    else:
        allowed, closed = joint.at(u), joint.closed_forms(max(well.u_max for well in wells))
        judged = Judged(allowed.median, allowed, closed, _truth(wells, u), np.mean(shares, 0), lived, span)
        pairs = [
            [_verdict(parts, condition, name, allowed.of(k, judged.shares)[name], judged) for name in "DG"]
            for k, parts in enumerate(zip(*(well.parts for well in wells)))
        ]
        laws = laws_of(judged, pairs, [own.mean(1) for own in shares])
        few = np.linspace(0, condition.top, DRAW_DENSITIES)
        draws = Draws(u=few, laws=rounded(joint.of_new_wells(few, DRAWS), 5))
    return Pooled(
        name=first.condition or "all wells",
        condition=first.condition,
        replicates=[well.name for well in wells],
        replication=condition.replication,
        u=u,
        **laws,
        draws=draws,
        hypotheses=[put_to_test(text, name, joint, laws[name]) for name, text in hypotheses.items()],
        answers=answers(joint, u, laws.get("populations", []), [own.mean(1) for own in shares]),
    )


def shares_at(well: Replicate, u: np.ndarray) -> np.ndarray:
    return np.array([np.interp(u, well.u, own.share) for own in well.populations] or [np.ones_like(u)])


def _verdict(wells: Sequence[Replicate], condition: Condition, name: str, draws: np.ndarray, judged: Judged) -> Verdict:
    """On one population's D or G."""
    laws, band, u = [well.laws[name] for well in wells], band_of(draws), judged.laws.u
    if not telling(wells, name):
        return band | _envelope(wells, name, u, band["mean"])
    width = np.interp(judged.lived, u, band["upper"] - band["lower"])
    verdict = of_diffusion(band, u) if name == "D" else of_growth(band, width, judged.span)
    varied = "The band includes how they vary." if condition.wells > 1 else ONE_WELL
    verdict["reason"] += f" It is fitted jointly to {condition.replication}. {varied}"
    if not verdict["identified"] and condition.is_discordant(name):
        verdict["advice"] = "The wells contradict each other: compare their own laws and counts, and repeat them."
    if not all(well.likelihood for well in wells) and 2 * sum(law.identified for law in laws) <= len(laws):
        doubted = next(law for law in laws if not law.identified)
        verdict |= {"identified": False, "reason": doubted.reason, "advice": doubted.advice}
    return verdict


def _envelope(wells: Sequence[Replicate], name: str, u: np.ndarray, mean: np.ndarray) -> Verdict:
    """Where most wells are blind to a law or fail their checks, more of them mend nothing: the widest bound stands."""
    laws = [well.laws[name] for well in wells]
    lower = np.min([np.interp(u, well.u, law.lower) for well, law in zip(wells, laws)], 0)
    upper = np.max([np.interp(u, well.u, law.upper) for well, law in zip(wells, laws)], 0)
    silent = [law for law in laws if not informs(law)]
    widest = max(silent, key=lambda law: (law.bound == NOTHING, law.upper.max()))
    return {
        "lower": np.minimum(lower, mean),
        "upper": np.maximum(upper, mean),
        "identified": False,
        "reason": f"In {len(silent)} of {len(laws)} wells it cannot be measured. {widest.reason}",
        "advice": widest.advice,
        "bound": widest.bound,
    }


def _truth(wells: Sequence[Replicate], u: np.ndarray) -> Curves | None:
    """The mean of simulated wells' true laws, each over its own range only."""
    if not all(truths := [truth_of(well) for well in wells]):
        return None
    curves = [[np.interp(u, own.u, law) for law in own.laws] for own in filter(None, truths)]
    inside = np.array([1e-9 + ((well.u[0] <= u) & (u <= well.u[-1])) for well in wells])[:, None]
    return Curves(u, *np.multiply(curves, inside).sum(0) / inside.sum(0), system=wells[0].system)
