"""The few sentences that a report opens with."""

from collections.abc import Sequence
from typing import NamedTuple

from cellpde.analysis.record import UNITS, Difference, Findings, Pooled
from cellpde.report.text import counted, midpoint, number, quantity

MOST, NAMED = 6, 3  # effects in the opening, and conditions named in a sentence; the table of differences has them all
ASPECTS = {"D": "movement", "G": "net growth"}


class Sentence(NamedTuple):
    lead: str
    rest: str
    effect: bool = False  # a difference between conditions that the data show


def opening(result: Findings) -> list[Sentence]:
    if not result.differences:
        return [_law(pooled, name) for pooled in result.pooled for name in UNITS]
    effects = sorted((found for found in result.differences if found.differs), key=lambda found: found.p_value or 0)
    said = [Sentence(f"{found.condition} against {found.control}.", found.statement, True) for found in effects[:MOST]]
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
    detail = ""
    if len(names) == 1 and first.estimate is not None:  # no clear difference may still leave room for a large one
        measure, unit = ("the ratio of D", "") if first.law == "D" else ("the change in G", UNITS["G"])
        detail = f": {measure} is {quantity(first.estimate, first.lower, first.upper, unit)}"
    elif first.estimate is None and len({found.statement for found in differences}) == 1:
        detail = "".join(first.statement.rstrip(".").partition(":")[1:])  # the reason
    return f"for {whom}, against {first.control}{detail}."


def _law(pooled: Pooled, name: str) -> Sentence:
    law, aspect = pooled.laws[name], ASPECTS[name].capitalize()
    if not law.identified:
        return Sentence(f"{aspect} is not identified{':' if law.bound else '.'}", f"{law.bound or law.reason[:-1]}.")
    rises, falls = law.lower[-1] > law.upper[0], law.upper[-1] < law.lower[0]
    trend = "rises with density" if rises else "falls with density" if falls else "shows no clear trend with density"
    wells = f"{counted(len(pooled.replicates), 'well')} at {number(pooled.u[0])} to {number(pooled.u[-1])} cells/mm²"
    return Sentence(f"{aspect} {trend}", f"in {wells}. {name} {midpoint(pooled, name, ' is ')}.")
