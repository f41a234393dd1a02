"""One law for each condition, and the differences between conditions. Wells are the units of replication."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from cellpde.analysis.record import UNITS, Z90, Difference, Law, Pooled, Replicate, rms
from cellpde.analysis.verdicts import Verdict, law_of
from cellpde.symbolic import known
from cellpde.symbolic.record import ClosedForm
from cellpde.symbolic.selection import Judge, simplest

SHARED = 0.5  # the share of a well's own error that is the method's, so that more wells do not average it away
DISTORTION = 0.15  # of a difference: the method's own error differs between laws, so it does not cancel whole
SIGNIFICANT = 0.01
FORM_SLACK = 0.03  # of its size: a pooled closed form may miss the curve by this, however narrow the band
LINEAR = 0.15  # the largest spread of log D that is treated as linear
Name = Literal["D", "G"]


class Mean(NamedTuple):
    value: np.ndarray
    error: np.ndarray  # standard
    freedom: int

    @classmethod
    def of(cls, draws: Sequence[np.ndarray]) -> "Mean":
        """The random-effects mean of each well's draws: DerSimonian-Laird weights and Hartung-Knapp errors."""
        y, freedom = np.array([np.median(own, 0) for own in draws]), len(draws) - 1
        within = np.array([own.var(0) for own in draws]) + (1e-3 * rms(y)) ** 2 + 1e-300
        w = 1 / within
        scatter = (w * (y - np.average(y, 0, w)) ** 2).sum(0)
        w = 1 / (within + np.maximum(scatter - freedom, 0) / (w.sum(0) - (w * w).sum(0) / w.sum(0)))
        value = np.average(y, 0, w)
        least = (Z90 / stdtrit(freedom, 0.95)) ** 2  # wells that agree by luck prove no more than their own bands
        return cls(value, np.sqrt(np.maximum((w * (y - value) ** 2).sum(0) / freedom, least) / w.sum(0)), freedom)


def by_condition(replicates: Sequence[Replicate]) -> dict[str, list[Replicate]]:
    groups: dict[str, list[Replicate]] = {}
    for replicate in replicates:
        groups.setdefault(replicate.condition, []).append(replicate)
    return groups


def trusted(wells: list[Replicate]) -> list[Replicate]:
    """Without the wells that fail a check, if they are the exception."""
    passed = [well for well in wells if not well.warnings]
    return passed if 2 * len(passed) > len(wells) else wells


def pool(wells: Sequence[Replicate]) -> Pooled:
    """The typical well of one condition, over the typical supported range."""
    u = np.median([well.u for well in wells], 0)
    D, G = (_pooled_law(wells, name, u) for name in ("D", "G"))
    condition, names = wells[0].condition, [well.name for well in wells]
    return Pooled(name=condition or "all wells", condition=condition, replicates=names, u=u, D=D, G=G)


def _draws(wells: Sequence[Replicate], name: str, u: np.ndarray) -> list[np.ndarray]:
    """Of log D or of G."""
    return [np.log(well.draws.at(u)[0].clip(1e-300)) if name == "D" else well.draws.at(u)[1] for well in wells]


def _telling(wells: Sequence[Replicate], name: str) -> bool:
    return 2 * sum(not well.laws[name].bound for well in wells) > len(wells)


def _pooled_law(wells: Sequence[Replicate], name: str, u: np.ndarray) -> Law:
    laws = [well.laws[name] for well in wells]
    if len(wells) == 1:
        return laws[0].model_copy(update={"reason": f"{laws[0].reason} One well cannot show how wells vary."})
    back = np.exp if name == "D" else np.asarray
    draws = _draws(wells, name, u)
    mean, shared = Mean.of(draws), SHARED * np.median([own.std(0) for own in draws], 0)
    half = np.hypot(stdtrit(mean.freedom, 0.95) * mean.error, Z90 * shared)
    count = sum(law.identified for law in laws)
    verdict: Verdict = {
        "mean": back(mean.value),
        "lower": back(mean.value - half),
        "upper": back(mean.value + half),
        "identified": 2 * count > len(laws),
        "reason": f"{count} of {len(laws)} wells identify it. The band includes how they vary.",
        "advice": "" if 2 * count > len(laws) else next(law.advice for law in laws if law.advice),
    }
    if not _telling(wells, name):
        lower = np.min([np.interp(u, well.u, law.lower) for well, law in zip(wells, laws)], 0)
        upper = np.max([np.interp(u, well.u, law.upper) for well, law in zip(wells, laws)], 0)
        widest = max((law for law in laws if law.bound), key=lambda law: law.upper.max())
        verdict |= {"lower": np.minimum(lower, verdict["mean"]), "upper": np.maximum(upper, verdict["mean"])}
        verdict["bound"] = widest.bound
    elif not verdict["identified"]:
        verdict["bound"] = f"between {verdict['lower'].min():.2g} and {verdict['upper'].max():.2g} {UNITS[name]}"

    nodes = np.linspace(0, len(u) - 1, 12).astype(int)
    deviations = np.concatenate([own[:, nodes] for own in draws]) - mean.value[nodes]
    u_max = max(well.u_max for well in wells)
    closed = _closed_form(name, u[nodes], back(mean.value[nodes]), half[nodes] / Z90, deviations, u_max)
    truths = [np.interp(u, well.u, law.truth) for well, law in zip(wells, laws) if law.truth is not None]
    return law_of(verdict, closed, _inside(wells, u, truths) if len(truths) == len(wells) else None)


def _inside(wells: Sequence[Replicate], u: np.ndarray, curves: list[np.ndarray]) -> np.ndarray:
    """The mean of the wells' curves, each over its own range only."""
    return np.average(curves, 0, [1e-9 + ((well.u[0] <= u) & (u <= well.u[-1])) for well in wells])


def _closed_form(
    name: str, u: np.ndarray, centre: np.ndarray, spread: np.ndarray, deviations: np.ndarray, u_max: float
) -> ClosedForm:
    """The simplest known form within the `spread` about the `centre`, whose errors go together as the wells' do."""
    errors = deviations * spread / (np.sqrt(np.mean(deviations**2, 0)) + 1e-300)
    draws = centre * np.exp(errors) if name == "D" else centre + errors
    if name == "D":  # its spread is a factor; taken as linear, a wide one would let a form shrink to nothing
        errors = errors * centre * np.minimum(1, LINEAR / spread)
    covariance = errors.T @ errors / len(errors) + (FORM_SLACK * rms(centre) + 1e-12) ** 2 * np.eye(len(u))
    root = np.linalg.inv(np.linalg.cholesky(covariance))
    return simplest(Judge(u, centre, draws, root, np.ones(len(u)), u_max, name == "D"), known.FORMS[name], [])


def compare(wells: Sequence[Replicate], controls: Sequence[Replicate], name: Name) -> Difference:
    groups, what = (wells, controls), "movement" if name == "D" else "net growth"

    def difference(statement: str, **figures: float | bool) -> Difference:
        names = {"condition": wells[0].condition, "control": controls[0].condition, "law": name}
        return Difference.model_validate(names | figures | {"statement": statement})

    ranges = np.array([np.median([well.u[[0, -1]] for well in group], 0) for group in groups])
    low, high = ranges[:, 0].max(), ranges[:, 1].min()
    if low >= high:
        return difference(f"Cannot compare {what}: the two conditions share no range of densities.")
    if not all(_telling(group, name) for group in groups):
        return difference(f"Cannot compare {what}: most wells of a condition do not identify {name}.")
    draws = [[own.mean(1) for own in _draws(group, name, np.linspace(low, high, 20))] for group in groups]
    if min(map(len, groups)) == 1:
        return difference(f"Cannot compare {what}: with one well, a difference could be that between any two wells.")

    treated, control = map(Mean.of, draws)
    change, error = float(treated.value - control.value), float(np.hypot(treated.error, control.error))
    freedom = error**4 / sum(mean.error**4 / mean.freedom for mean in (treated, control))  # Welch's
    p_value = float(2 * stdtr(freedom, -abs(change) / error))
    ends = change + np.hypot(stdtrit(freedom, 0.95) * error, Z90 * DISTORTION * change) * np.array([0, -1, 1])
    estimate, lower, upper = np.exp(ends) if name == "D" else ends
    size = f"D is {estimate:.2f} times the control's ({lower:.2f} to {upper:.2f})"
    if name == "G":
        size = f"G differs by {estimate:+.2g} {UNITS['G']} ({lower:+.2g} to {upper:+.2g})"
    differs = p_value < SIGNIFICANT
    finding = f"{'Slower' if change < 0 else 'Faster'} {what}" if differs else f"No clear difference in {what}"
    statement = f"{finding}: {size}, p = {p_value:.1g}."
    return difference(statement, estimate=estimate, lower=lower, upper=upper, p_value=p_value, differs=differs)
