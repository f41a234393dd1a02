"""A result as the terminal shows it."""

from collections.abc import Iterator

from cellpde.analysis.record import Findings, Laws, Pooled, Replicate
from cellpde.likelihood.tracks.record import Motion
from cellpde.report import text
from cellpde.report.answer import about_populations, answered
from cellpde.report.roles import cited, leading

Motions = list[tuple[Replicate, str, Motion]]


def summary(result: Findings) -> str:
    system, lag, motions = text.cited_system(result), text.lag(result), text.tracked(result)
    wells = result.replicates if len(result.replicates) <= text.FEW else []
    units = "in cells/mm² and t in days; intervals hold 90%"
    if system.populations:
        lines = [*_answers(result), *_comparisons(result), "", *text.pde(system, bool(lag))]
        lines += [f"{text.legend(system)}; u is the total density, and {text.movement(result)}."]
        lines += filter(None, [text.unpushed(result), f"Densities are {units}."])
    else:
        lines = [f"{text.pde(system, bool(lag))[0]}, with u {units}"]
    lines += [lag, *(f"  {line}" for line in text.lags(result) if wells)] * bool(lag)
    in_a_pool = {name for pooled in result.pooled if len(pooled.replicates) > 1 for name in pooled.replicates}
    for well in wells:
        lines += ["", well.name, *_well(well, motions, briefly=bool(system.populations) and well.name in in_a_pool)]
    for pooled in result.pooled:
        if len(pooled.replicates) > 1 or not wells:
            lines += ["", f"{pooled.name}, pooled over {text.replication(pooled)}", *_laws(pooled)]
            lines += [] if wells else _typical_motion(pooled, motions)
        lines += [f"  {pooled.name}: {text.hypothesis(found)}" for found in pooled.hypotheses]
    lines += ["", text.OWN_D] * bool(motions)
    lines += [] if system.populations else _comparisons(result)
    lines += [f"\nWarning: {warning}" for warning in text.warnings(result)]
    return "\n".join("".join(c if c.isprintable() or c == "\n" else "?" for c in line) for line in lines)


def _answers(result: Findings) -> Iterator[str]:
    """Those that show an effect are starred."""
    for pooled in (shown := answered(result)):
        yield from [f"In {pooled.name}:"] * (len(result.pooled) > 1)
        yield from (f"{'*' if own.effect else ' '} {own.lead} {own.rest}".rstrip() for own in about_populations(pooled))
    yield from ["answers.csv has the other conditions."] * (len(shown) < len(result.pooled))


def _comparisons(result: Findings) -> list[str]:
    doses = [f"{name}. {statement}" for name, statement in text.dose_lines(result)]
    return ["", *text.comparisons(result), text.RULE] * bool(result.differences) + ["", *doses] * bool(doses)


def _well(well: Replicate, motions: Motions, briefly: bool) -> Iterator[str]:
    yield from (f"  {text.equation(*own)}" for own in leading(well).items()) if briefly else _laws(well)
    for _, population, found in (own for own in motions if own[0] is well):
        yield from [f"  From {found.tracks:,} tracks{f' of {population}' * bool(population)}", *_motion(found)]
    yield from (f"  Note: {note}" for note in text.notes(well))


def _motion(found: Motion) -> list[str]:
    return [f"      {name}: {value}" for name, value in text.motion(found).items() if value]


def _typical_motion(pooled: Pooled, motions: Motions) -> Iterator[str]:
    for population in pooled.system.populations or [""]:
        rows = [own for own in motions if own[0].name in pooled.replicates and own[1] == population]
        if rows:
            well, _, found = sorted(rows, key=lambda own: own[2].diffusion.value)[len(rows) // 2]
            whose = f"{population} in " * bool(population) + well.name
            yield f"  From the tracks of {whose}, the well with the median own D; motion.csv has every well"
            yield from _motion(found)


def _laws(entry: Laws) -> Iterator[str]:
    for label, law in cited(entry).items():
        yield f"  {text.equation(label, law)}" + (f"  ({text.form(label, law)})" if law.form else "")
        if law.identified:
            yield from (f"      {text.constant(value)}" for value in text.constants(law))
        else:
            yield f"      {'' if law.bound else 'Not identified. '}{law.reason} {law.advice}"
