"""Two populations compared in words: which is faster, how much each crowds the other, and how that ends."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cellpde.analysis.joint import Joint
from cellpde.analysis.populations import better_mixes
from cellpde.analysis.record import UNITS, Answer, Population
from cellpde.analysis.verdicts import NOTHING, informs
from cellpde.likelihood.unknowns import SAMPLES
from cellpde.physics.laws import REACH, Curves
from cellpde.symbolic.together import interacts, tail

SURE = 0.9  # the probability at which an outcome is stated
UNBOUNDED = "no carrying capacity is in sight"


def answers(
    joint: Joint, u: np.ndarray, populations: Sequence[Population], mixes: Sequence[np.ndarray]
) -> list[Answer]:
    """For each pair. Laws are compared in the same surroundings, in their means over the densities `u`."""
    system, found, shares = joint.condition.layout.system, [], np.array([own.share for own in populations])
    each = [joint.at(u).of(k, shares) for k in range(len(populations))]
    for i, j in combinations(range(len(populations)), 2):
        pair, first, second = (populations[i], populations[j]), each[i], each[j]
        found.append(_movement(pair, first.D.mean(1) / second.D.mean(1), tail(system)))
        if not system.is_cell_cycle:
            found.append(_growth(pair, (first.G - second.G).mean(1), tail(system)))
            found += [_crowding(joint, populations, *both, mixes) for both in ((i, j), (j, i))]
        if not system.switches:
            found.append(_outcome(joint, pair, i, j))
    return found


def _answer(question: str, pair: Sequence[Population], statement: str, **figures: Any) -> Answer:
    names = tuple(own.name for own in pair)
    return Answer.model_validate({"question": question, "populations": names, "statement": statement} | figures)


def _figures(draws: np.ndarray, tail: float, no_effect: float) -> dict[str, Any]:
    lower, estimate, upper = np.quantile(draws, [tail, 0.5, 1 - tail]).tolist()
    return {"estimate": estimate, "lower": lower, "upper": upper, "differs": not lower <= no_effect <= upper}


def _obstacle(pair: Sequence[Population], name: str) -> str:
    """Why a law cannot be compared; empty if it can."""
    laws = [getattr(own, name) for own in pair]
    return next((law.reason for law in laws if not informs(law) or law.bound == NOTHING), "")


def _movement(pair: Sequence[Population], ratios: np.ndarray, tail: float) -> Answer:
    if reason := _obstacle(pair, "D"):
        return _answer("movement", pair, f"Cannot say which moves faster. {reason}")
    if np.median(ratios) < 1:
        pair, ratios = pair[::-1], 1 / ratios
    figures, (first, second) = _figures(ratios, tail, 1), (own.name for own in pair)
    finding = f"{first} moves faster than {second}" if figures["differs"] else "No clear difference in movement"
    size = "{estimate:.3g} times that of {0} ({lower:.3g} to {upper:.3g})".format(second, **figures)
    return _answer("movement", pair, f"{finding}: D of {first} is {size}.", **figures)


def _growth(pair: Sequence[Population], differences: np.ndarray, tail: float) -> Answer:
    if reason := _obstacle(pair, "G"):
        return _answer("growth", pair, f"Cannot say which grows faster. {reason}")
    if np.median(differences) < 0:
        pair, differences = pair[::-1], -differences
    figures, (first, second) = _figures(differences, tail, 0), (own.name for own in pair)
    finding = f"{first} grows faster than {second}" if figures["differs"] else "No clear difference in net growth"
    size = "{estimate:.2g} {0} ({lower:.2g} to {upper:.2g})".format(UNITS["G"], **figures)
    return _answer("growth", pair, f"{finding}: in the same surroundings, G of {first} is higher by {size}.", **figures)


def _crowding(joint: Joint, populations: Sequence[Population], i: int, j: int, mixes: Sequence[np.ndarray]) -> Answer:
    """α = 1 + C/G′: by how many of its own kind a cell of j is worth. G′ is the mean slope of G alone."""
    system, pair, (low, high) = (
        joint.condition.layout.system,
        (populations[i], populations[j]),
        joint.condition.supported,
    )
    own, other, reach = pair[0].name, pair[1].name, joint.condition.top * SAMPLES
    draws = joint.at(u := reach[(low <= reach) & (reach <= high)])
    crowding, weights = draws[system.name("C", i, j)], u * np.gradient(u)
    law, differs = next(each.law for each in pair[0].crowding if each.by == other), interacts(system, u, crowding)
    if reason := _obstacle(pair[:1], "G"):
        return _answer("crowding", pair, f"Cannot say how much {other} crowds {own}. {reason}")
    if not (law.identified or differs):
        advice = better_mixes(system.populations, i, j, mixes)
        return _answer("crowding", pair, f"Cannot say how much {other} crowds {own}. {law.reason} {advice}")
    extra, slope = crowding @ weights / weights.sum(), np.polyfit(u, draws[system.name("G", i)].T, 1, w=weights**0.5)[0]
    finding = f"{other} crowds {own} {'more' if np.median(extra) < 0 else 'less'} than its own kind does"
    finding = (
        finding if differs else f"No clear difference between the crowding of {own} by {other} and by its own kind"
    )
    if np.quantile(slope, 1 - tail(system)) >= 0:  # its own kind may not crowd it, so there is no ratio
        change = _figures(1000 * extra, tail(system), 0)
        size = "{estimate:+.2g} {0} ({lower:+.2g} to {upper:+.2g})".format(UNITS["G"], **change)
        words = f"{finding}: 1000 cells/mm² of {other} in their place change its G by {size}."
        return _answer("crowding", pair, words, differs=differs)
    figures = _figures(1 + extra / np.minimum(slope, -1e-300), tail(system), 1) | {"differs": differs}
    size = "{estimate:.2f} of {0} ({lower:.2f} to {upper:.2f})".format(own, **figures)
    return _answer("crowding", pair, f"{finding}: one cell of {other} counts as {size}.", **figures)


def _outcome(joint: Joint, pair: Sequence[Population], i: int, j: int) -> Answer:
    """By mutual invasion, for well-mixed cells: can a few of each grow where the other is at its carrying capacity?"""
    if reason := _obstacle(pair, "G"):
        return _answer("outcome", pair, f"Cannot say whether they coexist. {reason}")
    top, (first, second) = joint.condition.top, (own.name for own in pair)
    draws = joint.at(top * SAMPLES).at(np.linspace(0, REACH * top, 400))
    (into_second, capacity), (into_first, other_capacity) = _invasion(draws, i, j), _invasion(draws, j, i)
    outcomes = {
        f"{first} and {second} coexist": (into_second > 0) & (into_first > 0),
        f"{first} takes over": (into_second > 0) & (into_first < 0),
        f"{second} takes over": (into_second < 0) & (into_first > 0),
        "whichever starts well ahead takes over": (into_second < 0) & (into_first < 0),
    }
    outcomes[UNBOUNDED] = np.isnan(into_first + into_second)
    (likeliest, chance), *others = sorted(((k, own.mean()) for k, own in outcomes.items()), key=lambda own: -own[1])
    if likeliest == UNBOUNDED:
        return _answer("outcome", pair, f"Cannot say whether they coexist: {UNBOUNDED}. Film for longer.")
    beyond = " That rests on densities beyond those filmed." * bool(max(capacity, other_capacity) > top)
    if chance < SURE:
        odds = "; ".join(f"{name}, {share:.0%}" for name, share in [(likeliest, chance), *others] if share >= 0.05)
        return _answer("outcome", pair, f"The outcome is not clear. Its chances are: {odds}.{beyond}")
    words = f"In the long run {likeliest}, with a probability of {'over 99%' if chance > 0.99 else f'{chance:.0%}'}."
    return _answer("outcome", pair, words + beyond, differs=True)


def _invasion(draws: Curves, rare: int, resident: int) -> tuple[np.ndarray, float]:
    """Each draw's G of the rare cells at the resident's carrying capacity, NaN where it has none; and the median K."""
    name, u = draws.system.name, draws.u
    own, invading = draws[name("G", resident)], draws[name("G", rare)] + draws[name("C", rare, resident)] * u
    last = len(u) - 1 - np.argmax(own[:, ::-1] > 0, 1)  # where it last grows
    last = np.where((own > 0).any(1), last, 0)
    rates = np.take_along_axis(invading - own * (last > 0)[:, None], last[:, None], 1)[:, 0]
    return np.where(last < len(u) - 1, rates, np.nan), float(np.median(u[last]))
