"""The few sentences that a report opens with."""

from collections.abc import Sequence
from typing import NamedTuple

from cellpde.analysis.record import ASPECTS, UNITS, Difference, Findings, LawName, Pooled
from cellpde.report.text import constant, counted, dose_lines, midpoint, no_growth, number, quantity, replication

MOST, NAMED = 6, 3  # effects in the opening, and conditions named in a sentence; the table of differences has them all


class Sentence(NamedTuple):
    lead: str
    rest: str
    effect: bool = False  # a difference between conditions that the data show


def opening(result: Findings) -> list[Sentence]:
    if not result.differences:
        return [_law(pooled, name) for pooled in result.pooled for name in ASPECTS]
    curves = [Sentence(f"{name}.", statement) for name, statement in dose_lines(result)]
    effects = sorted((found for found in result.differences if found.differs), key=lambda found: found.p_value or 0)
    said = curves + [
        Sentence(f"{found.condition} against {found.control}.", found.statement, True) for found in effects[:MOST]
    ]
    if len(effects) > MOST:
        said.append(Sentence(f"{counted(len(effects) - MOST, 'more difference')}.", "The table below has them.", True))
    for name, aspect in ASPECTS.items():
        others = [found for found in result.differences if found.law == name and not found.differs]
        if unclear := [found for found in others if found.estimate is not None]:
            said.append(Sentence(f"No clear difference in {aspect}", _against(unclear)))
    for name, aspect in ASPECTS.items():
        if unknown := [found for found in result.differences if found.law == name and found.estimate is None]:
            said.append(Sentence(f"{aspect.capitalize()} cannot be compared", _against(unknown)))
    return said


def _against(differences: Sequence[Difference]) -> str:
    first, names = differences[0], [found.condition for found in differences]
    whom = f"{len(names)} conditions" if len(names) > NAMED else " and for ".join(names)
    control, detail = first.control if len({own.control for own in differences}) == 1 else "their controls", ""
    if len(names) == 1 and first.estimate is not None:  # no clear difference may still leave room for a large one
        measure, unit = ("the ratio of D", "") if first.law == "D" else ("the change in G", UNITS["G"])
        detail = f": {measure} is {quantity(first.estimate, first.lower, first.upper, unit)}"
    elif first.estimate is None and len({found.statement for found in differences}) == 1:
        detail = "".join(first.statement.rstrip(".").partition(":")[1:])  # the reason
    return f"for {whom}, against {control}{detail}."


def _law(pooled: Pooled, name: LawName) -> Sentence:
    law, aspect = pooled.laws[name], ASPECTS[name].capitalize()
    if not law.identified:
        return Sentence(f"{aspect} is not identified{':' if law.bound else '.'}", f"{law.bound or law.reason[:-1]}.")
    rises, falls = law.lower[-1] > law.upper[0], law.upper[-1] < law.lower[0]
    trend = "rises with density" if rises else "falls with density" if falls else "shows no clear trend with density"
    wells = f"in {replication(pooled)} at {number(pooled.u[0])} to {number(pooled.u[-1])} cells/mm²"
    lead = "No net growth" if name == "G" and no_growth(law) else f"{aspect} {trend}"
    if times := [value for value in law.constants if " time at " in value.name]:
        return Sentence(lead, f"{wells}. Where the cells lived, the {constant(times[0]).replace(': ', ' is ')}.")
    return Sentence(lead, f"{wells}. {name} {midpoint(pooled, name, ' is ')}.")
