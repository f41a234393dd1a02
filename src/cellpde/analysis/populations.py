"""From verdicts and closed forms to the laws of a result: D and G, or each population's with their couplings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cellpde.analysis.record import UNITS, Crowding, Law, Laws, Population, Switching, rms
from cellpde.analysis.verdicts import (
    NO_GROWTH,
    NOTHING,
    SHARPER_G,
    Verdict,
    band_of,
    by_width,
    informs,
    law_of,
    of_growth,
    with_doubling,
)
from cellpde.physics.laws import Curves
from cellpde.physics.system import Role
from cellpde.records import rounded
from cellpde.symbolic.expressions import pretty
from cellpde.symbolic.record import Equations
from cellpde.symbolic.together import NONE, growth_of

RATIOS = {"1:9": 0.1, "1:1": 0.5, "9:1": 0.9}  # the seedings that tell a population's own crowding from another's
NEAR = 0.2  # in share: a well this near one of those stands for it
WIDEST_CROWDING = 0.3  # the half-width of an identified competition coefficient, which must tell 0.5 from 1 from 1.5
ONE_MIX = "but only at the mix that was filmed"  # ends the bound of a G whose curve holds all the same
BY_POPULATION = "differs by population"


class Judged(NamedTuple):
    """What is known of a well or a condition, over its supported range."""

    laws: Curves
    draws: Curves
    closed: Equations
    truth: Curves | None
    shares: np.ndarray  # (populations, densities)
    lived: float  # the density about a typical cell
    span: float  # days

    def width(self, draws: np.ndarray) -> float:
        """Of a band, where cells lived."""
        band = band_of(draws)
        return float(np.interp(self.lived, self.laws.u, band["upper"] - band["lower"]))


def laws_of(judged: Judged, pairs: Sequence[Sequence[Verdict]], mixes: Sequence[np.ndarray]) -> dict[str, Any]:
    """Fields of `Laws`, from the verdicts on each population's D and G. `mixes` has the shares in each well."""
    system = judged.laws.system
    populations = [_population(judged, k, pair, mixes) for k, pair in enumerate(pairs)]
    if not system.populations:
        return {"D": populations[0].D, "G": populations[0].G}
    means = {name: _mean([getattr(own, name) for own in populations], judged.shares) for name in UNITS}
    return means | {"system": system, "populations": populations}


def _population(judged: Judged, k: int, pair: Sequence[Verdict], mixes: Sequence[np.ndarray]) -> Population:
    system, u, names = judged.laws.system, judged.laws.u, judged.laws.system.populations
    truth = judged.truth.of(k, judged.shares).laws if judged.truth else (None, None)
    D = law_of(pair[0], judged.closed.laws[system.name("D", k)], truth[0])
    G = with_doubling(law_of(pair[1], growth_of(judged.closed, k), truth[1]), u, judged.lived)
    if not names:
        return Population(name="", share=judged.shares[0], D=D, G=G)

    own = {
        role: _law(judged, name, G, mixes) for name, role in system.roles.items() if role.of == k and role.kind != "D"
    }
    crowding = [Crowding(by=names[role.other], law=law) for role, law in own.items() if role.kind == "C"]
    switching = [
        Switching(to=names[role.other], divides=role.offspring > 1, rate=law)
        for role, law in own.items()
        if role.kind == "S"
    ]
    if system.is_cell_cycle and G.identified:
        G = G.model_copy(update={"reason": "The cells multiply as they switch, so there is no other growth."})
    elif G.identified and (doubted := [each.law for each in crowding if not each.law.identified]):
        bound = f"about {pretty(G.expression)}, {ONE_MIX}"
        said = {"identified": False, "reason": doubted[0].reason, "advice": doubted[0].advice, "bound": bound}
        G = G.model_copy(update=said | {"form": "", "constants": G.constants[:1] * (G.constants[0].unit == "day")})
    return Population(
        name=names[k],
        share=rounded(judged.shares[k], 4),
        D=D,
        G=G,
        alone=own.get(Role("G", k)),
        crowding=crowding,
        switching=switching,
    )


def _law(judged: Judged, name: str, growth: Law, mixes: Sequence[np.ndarray]) -> Law:
    """G alone, C or S. If the data say nothing of the population's `growth`, they say nothing of these."""
    system, u, draws = judged.laws.system, judged.laws.u, judged.draws[name]
    role, band = system.roles[name], band_of(draws) | {"mean": judged.laws[name]}
    if role.kind == "G":
        verdict = of_growth(band, judged.width(draws), judged.span)
    elif role.kind == "S":
        verdict = by_width(
            band, UNITS["G"], np.mean(band["upper"] - band["lower"]) / 2 / rms(band["mean"]), SHARPER_G, "on average"
        )
    else:  # by what all its neighbours' being of the other kind does to G, against what its own kind does
        alone = judged.laws[system.name("G", role.of)]
        crowded = max(abs(np.interp(judged.lived, u, alone) - alone[0]), rms(alone) / 2, NO_GROWTH / judged.span / 2)
        verdict = by_width(band, "mm²/cell/day", judged.width(draws * u) / 2 / crowded, "", widest=WIDEST_CROWDING)
        if not verdict["identified"]:
            own, other = (system.populations[k] for k in role[1:3])
            verdict["reason"] = f"These mixes do not tell the crowding of {own} by {other} from that by its own kind."
            verdict["advice"] = better_mixes(system.populations, role.of, role.other, mixes)
    if not informs(growth) or growth.bound == NOTHING:
        verdict |= {"identified": False, "reason": growth.reason, "advice": growth.advice, "bound": NOTHING}
    return law_of(verdict, judged.closed.laws[name], judged.truth[name] if judged.truth else None)


def better_mixes(names: Sequence[str], first: int, second: int, mixes: Sequence[np.ndarray]) -> str:
    """Advice on the ratios to seed."""
    seeded = np.array([mix[first] / (mix[first] + mix[second] + 1e-300) for mix in mixes])
    lacking = [ratio for ratio, share in RATIOS.items() if np.abs(seeded - share).min() > NEAR]
    more = f"add wells at {' and '.join(lacking)}" if lacking else "add wells at 1:9 and 9:1, filmed until confluent"
    return f"{SHARPER_G}; or, better, {more} ({names[first]} to {names[second]}), under the same condition."


def _mean(laws: list[Law], shares: np.ndarray) -> Law:
    curves: Verdict = {
        name: rounded((shares * [getattr(law, name) for law in laws]).sum(0)) for name in ("mean", "lower", "upper")
    }
    reason = "Each population has its own law; this curve is their mean over the cells."
    return Law(**curves, expression=NONE.expression, identified=False, reason=reason, bound=BY_POPULATION)


def truth_of(entry: Laws) -> Curves | None:
    """The laws of a simulated well, from its record."""
    system, laws = entry.system, dict(entry.laws)
    for k, own in enumerate(entry.populations):
        others = [("C", each.by, each.law) for each in own.crowding] + [("S", s.to, s.rate) for s in own.switching]
        laws |= {system.name(kind, k, system.populations.index(other)): law for kind, other, law in others}
        laws |= {system.name("D", k): own.D, system.name("G", k): own.alone or own.G}
    truths = [truth for name in system.roles if (truth := laws[name].truth) is not None]
    return Curves(entry.u, *truths, system=system) if truths else None
