"""A result in words, for the terminal and the page."""

import numpy as np

from cellpde.analysis.record import UNITS, DoseResponse, Findings, GrowthInhibition, Hypothesis, Law, Pooled, Replicate
from cellpde.likelihood.tracks.record import Interval, Motion
from cellpde.physics.system import System
from cellpde.report.equation import terms
from cellpde.report.roles import Label
from cellpde.symbolic.expressions import pretty, unstarred
from cellpde.symbolic.record import Constant

MICRONS = 1e6 / 24  # µm²/h in one mm²/day
ALSO_IN = {"mm²/day": ("µm²/h", MICRONS), "day": ("h", 24.0)}
FEW = 8  # more wells than this are summed up, not listed
RECOVERED = 0.9  # of the full rate, where a lag is said to be over
RULE = (
    "A condition differs from its control when the interval excludes no effect: a ratio of 1, or a change of 0. "
    "These intervals are widened for the number of comparisons (Bonferroni), so that all of them together hold 90%."
)
WALK = "d is the mean of D from 0 to u"
PUSH = "φ(u) = ∫₀ᵘ (D(v) - D(0))/v dv is the pressure down which the cells push each other"
OWN_D = (
    "A cell's own D says how far one cell wanders over times longer than its persistence. The equation's D says how "
    "fast a crowd evens out. They agree where cells ignore each other; where cells push or block each other, or move "
    "faster in a crowd, the equation's D is the larger."
)


def number(value: float | None) -> str:
    return "∞" if value is None else f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def quantity(value: float, lower: float | None, upper: float | None, unit: str) -> str:
    def written(unit: str, factor: float) -> str:
        middle, low, high = (number(x and x * factor) for x in (value, lower, upper))
        return f"{f'{middle} {unit}'.strip()} ({'-' * (lower is None)}{low} to {high})"

    return written(unit, 1) + (f" = {written(*ALSO_IN[unit])}" if unit in ALSO_IN else "")


def constant(value: Constant) -> str:
    if value.lower == value.upper == value.value:
        return f"{value.name}: {number(value.value)} {value.unit}"
    return f"{value.name}: {quantity(value.value, value.lower, value.upper, value.unit)}"


def constants(law: Law) -> list[Constant]:
    """Those with a meaning: a searched form's have none, and no unit."""
    return [value for value in law.constants if law.form or value.unit]


def no_growth(law: Law) -> bool:
    """Whether G is known to be near zero at every supported density."""
    return law.identified and bool(((law.lower < 0) & (law.upper > 0)).all())


def form(label: Label, law: Law) -> str:
    if label.kind == "S" and law.form == "logistic":
        return "linear, and zero past its root"
    return "no net growth" if label.letter == "G" and no_growth(law) else law.form


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def legend(system: System) -> str:
    """What u1, u2, ... are."""
    return ", ".join(
        f"u{k} {'that' if k > 1 else 'is the density'} of {name}" for k, name in enumerate(system.populations, 1)
    )


def cited_system(result: Findings) -> System:
    """The conditions', and not the wells'. They agree, but a condition of one well keeps that well's."""
    return max((pooled.system for pooled in result.pooled), key=lambda system: system.pushing)


def movement(result: Findings) -> str:
    """What the letter in several populations' terms of movement is."""
    return PUSH if cited_system(result).pushing else WALK


def unpushed(result: Findings) -> str:
    """The conditions that the cited system does not hold for."""
    names = ", ".join(pooled.name for pooled in result.pooled if pooled.system != cited_system(result))
    walking = "the Laplacian of d times the population's density replaces the first two terms"
    return names and f"In {names} no pushing was seen, so {walking}; {WALK}."


def pde(system: System, lagged: bool = False) -> list[str]:
    """An equation for each population."""
    names = [f"u{k + 1}" for k in range(system.count)] if system.populations else ["u"]
    return [f"{u}_t = {' '.join(terms(system, k, lagged, _spelled))}" for k, u in enumerate(names)]


def _spelled(sign: str, law: Label) -> str:
    return sign[0] + str(law)[1:] if sign.endswith("_") else {"*": "·", "+": "+ ", "-": "- "}.get(sign, sign)


def replication(pooled: Pooled) -> str:
    return pooled.replication or counted(len(pooled.replicates), "well")


def hypothesis(found: Hypothesis) -> str:
    fitted = f" Fitted, it is {pretty(found.expression)}, with {'; '.join(map(constant, found.constants))}."
    return found.statement + fitted * bool(found.constants)


def responses(result: Findings, series: GrowthInhibition) -> list[DoseResponse]:
    whose = series.condition, series.population
    return [own for own in result.dose_response if (own.condition, own.population) == whose]


def dose_lines(result: Findings) -> list[tuple[str, str]]:
    """Each series' name with each of its statements."""
    return [
        (", ".join(filter(None, [series.condition or "Doses", series.population])), statement)
        for series in result.growth_inhibition
        for statement in (*(own.statement for own in responses(result, series)), series.statement)
    ]


def comparisons(result: Findings) -> list[str]:
    return [f"{found.condition} against {found.control}. {found.statement}" for found in result.differences]


def lags(result: Findings) -> list[str]:
    return [f"T(t) = {unstarred(well.lag)} in {well.name}" for well in result.replicates if well.lag]


def equation(label: Label, law: Law) -> str:
    if law.bound:
        return f"{label} is not identified: {law.bound}"
    return f"{label}{'(u)' * (not label.names)} = {law}  {label.unit}"


def midpoint(u: np.ndarray, label: Label, law: Law, link: str = ": ") -> str:
    """The curve and its band in the middle of the supported range."""
    k, mix = len(u) // 2, " in the filmed mix" * (label.kind == "G" and bool(label.names))
    return f"at {number(u[k])} cells/mm²{mix}{link}{quantity(law.mean[k], law.lower[k], law.upper[k], label.unit)}"


def recovery(well: Replicate) -> str:
    """Of a well's lag factor."""
    over, start = well.t[well.rate_factor >= RECOVERED], f"starts at {well.rate_factor[0]:.2f}"
    if well.rate_factor[0] >= RECOVERED or not len(over):
        return f"{start} and ends at {well.rate_factor[-1]:.2f}"
    return f"{start} and passes {RECOVERED} by {24 * over[0]:.3g} h"


def lag(result: Findings) -> str:
    """What the factor T(t) is; empty if no well has one."""
    if not (slow := [well for well in result.replicates if well.rate_factor[0] < 1]):
        return ""
    starts = [well.rate_factor[0] for well in slow]
    each = "; ".join(f"in {well.name} it {recovery(well)}" for well in slow)
    if len(slow) > FEW / 2:
        each = f"in {len(slow)} wells it starts at {min(starts):.2f} to {max(starts):.2f}"
    others = " In the other wells it is 1 throughout." * (len(slow) < len(result.replicates))
    return f"T is a lag, a slow start that rises to 1: {each}.{others}"


def motion(found: Motion) -> dict[str, str]:
    """The figures of single cells, by name. Those that need a lineage are empty without one."""

    def written(interval: Interval | None, unit: str, factor: float = 1) -> str:
        if not interval:
            return ""
        return quantity(factor * interval.value, factor * interval.lower, factor * interval.upper, unit)

    unresolved = f"under {number(24 * found.persistence.upper)} h, too short for these frames"
    return {
        "persistence time": written(found.persistence, "h", 24) if found.persistence.lower else unresolved,
        "a cell's own D": written(found.diffusion, UNITS["D"]),
        "variety": written(found.variety, ""),
        "division": written(found.division, UNITS["G"]),
        "death": written(found.death, UNITS["G"]),
    }


def each_part(result: Findings) -> list[tuple[Replicate, str, Replicate]]:
    """Each well, with the name of each population if there are several, and that one's part of it."""
    return [(well, *own) for well in result.replicates for own in zip(well.system.populations or [""], well.parts)]


def tracked(result: Findings) -> list[tuple[Replicate, str, Motion]]:
    """The motion of those with tracks."""
    return [(well, population, part.motion) for well, population, part in each_part(result) if part.motion]


def motion_rows(result: Findings) -> list[tuple[Replicate, str, dict[str, str]]]:
    """The same as figures, without those that no well has."""
    rows = [(well, population, motion(found)) for well, population, found in tracked(result)]
    known = {name for *_, figures in rows for name, value in figures.items() if value}
    return [(well, own, {name: figures[name] for name in figures if name in known}) for well, own, figures in rows]


def notes(well: Replicate) -> list[str]:
    """Without the kind of file, which only `inspect` needs to confirm."""
    return [note for note in well.notes if not note.startswith("Read as")]


def left_out(result: Findings) -> set[str]:
    """The wells that were fitted, but are in no pooled law."""
    return {well.name for well in result.replicates} - {name for pooled in result.pooled for name in pooled.replicates}


def doubt(well: Replicate, result: Findings) -> str:
    """A well's warnings, and what became of it."""
    fate = "It was left out of the pooled law and of every comparison."
    for pooled in result.pooled:
        if well.name in pooled.replicates:
            fate = "It stays in the pool, as too few of its condition's wells pass." * (len(pooled.replicates) > 1)
    return " ".join([*well.warnings, fate]).strip()


def warnings(result: Findings) -> list[str]:
    """What must be known before any equation is believed."""
    doubtful, rejected = [well for well in result.replicates if well.warnings], left_out(result)
    lines = result.notes + [f"{failure.name} failed, and is left out: {failure.reason}" for failure in result.failed]
    for plate in result.plates:
        where = f" on {plate.name}" * bool(plate.name) + f" in {plate.population}" * bool(plate.population)
        lines += [f"Edge effect{where}. {words}" for words in plate.edge_effects.values()]
    if len(doubtful) > FEW:
        failing = f"{len(doubtful)} of the {len(result.replicates)} wells fail their checks"
        return [*lines, f"{failing}, and {len(rejected)} of those were left out of the pooled laws; see checks.csv."]
    return lines + [f"{well.name}: {doubt(well, result)}" for well in doubtful]
