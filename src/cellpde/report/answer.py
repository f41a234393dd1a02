"""The few sentences that a report opens with."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from cellpde.analysis.record import UNITS, Answer, Difference, Findings, Law, Pooled
from cellpde.report import text
from cellpde.report.roles import Label, leading

MOST, NAMED = 6, 3  # effects in the opening, and conditions named in a sentence; the table of differences has them all
ANSWERS = 10  # in the opening, which is all those of two populations in two conditions


class Sentence(NamedTuple):
    lead: str
    rest: str
    effect: bool = False  # a difference between conditions or populations that the data show


def opening(result: Findings) -> list[Sentence]:
    if not result.pooled[0].populations:
        return _compared(result) or [_law(pooled, *own) for pooled in result.pooled for own in leading(pooled).items()]
    said = _compared(result)
    for pooled in answered(result):
        own = about_populations(pooled)
        if len(own) > ANSWERS:
            own = [sentence for sentence in own if sentence.effect][:ANSWERS] or own[:1]
        said += [Sentence(f"In {pooled.name}:", "")] * (len(result.pooled) > 1) + own
    return said + [Sentence("More answers", "are in the table of the populations, below.")] * has_more(result)


def about_populations(pooled: Pooled) -> list[Sentence]:
    """Its answers, and how each rate of switching depends on the density."""
    switching = [_law(pooled, label, law) for label, law in leading(pooled).items() if label.kind == "S"]
    return [_sentence(answer) for answer in pooled.answers] + switching


def answered(result: Findings) -> list[Pooled]:
    """The conditions whose answers come first: all if they are few, else the control."""
    if not has_more(result):
        return result.pooled
    controls = {found.control for found in result.differences}
    return [pooled for pooled in result.pooled if pooled.condition in controls][:1] or result.pooled[:1]


def has_more(result: Findings) -> bool:
    """Whether there are more answers than the opening has room for."""
    return sum(len(pooled.answers) + len(pooled.system.switches) for pooled in result.pooled) > ANSWERS


def _sentence(answer: Answer) -> Sentence:
    lead, *rest = re.split("(?<=[:.]) ", answer.statement, maxsplit=1)
    return Sentence(lead, "".join(rest), answer.differs)


def _compared(result: Findings) -> list[Sentence]:
    if not result.differences:
        return []
    curves = [Sentence(f"{name}.", statement) for name, statement in text.dose_lines(result)]
    effects = sorted((found for found in result.differences if found.differs), key=lambda found: found.p_value or 0)
    said = curves + [
        Sentence(f"{found.condition} against {found.control}.", found.statement, True) for found in effects[:MOST]
    ]
    if len(effects) > MOST:
        more = text.counted(len(effects) - MOST, "more difference")
        said.append(Sentence(f"{more}.", "The table below has them.", True))
    system, unknown = result.pooled[0].system, []
    for name, (k, population) in product(UNITS, enumerate(system.populations or [""])):
        aspect = Label(name, k, system=system).aspect
        others = [own for own in result.differences if (own.law, own.population) == (name, population)]
        if unclear := [found for found in others if found.estimate is not None and not found.differs]:
            said.append(Sentence(f"No clear difference in {aspect}", _against(unclear)))
        if silent := [found for found in others if found.estimate is None]:
            unknown.append(Sentence(f"{text.capital(aspect)} cannot be compared", _against(silent)))
    return said + unknown


def _against(differences: Sequence[Difference]) -> str:
    first, names = differences[0], [found.condition for found in differences]
    whom = f"{len(names)} conditions" if len(names) > NAMED else " and for ".join(names)
    control, detail = first.control if len({own.control for own in differences}) == 1 else "their controls", ""
    if len(names) == 1 and first.estimate is not None:  # no clear difference may still leave room for a large one
        measure, unit = ("the ratio of D", "") if first.law == "D" else ("the change in G", UNITS["G"])
        detail = f": {measure} is {text.quantity(first.estimate, first.lower, first.upper, unit)}"
    elif first.estimate is None and len({found.statement for found in differences}) == 1:
        detail = "".join(first.statement.rstrip(".").partition(":")[1:])  # the reason
    return f"for {whom}, against {control}{detail}."


def _law(pooled: Pooled, label: Label, law: Law) -> Sentence:
    aspect = text.capital(label.aspect)
    if not law.identified:
        return Sentence(f"{aspect} is not identified{':' if law.bound else '.'}", f"{law.bound or law.reason[:-1]}.")
    rises, falls = law.lower[-1] > law.upper[0], law.upper[-1] < law.lower[0]
    trend = "rises with density" if rises else "falls with density" if falls else "shows no clear trend with density"
    wells = f"in {text.replication(pooled)} at {text.number(pooled.u[0])} to {text.number(pooled.u[-1])} cells/mm²"
    lead = "No net growth" if label.kind == "G" and text.no_growth(law) else f"{aspect} {trend}"
    if times := [value for value in law.constants if " time at " in value.name]:
        return Sentence(lead, f"{wells}. Where the cells lived, the {text.constant(times[0]).replace(': ', ' is ')}.")
    middle = text.midpoint(pooled.u, label, law, " is ")
    return Sentence(lead, f"{wells}. {'Its rate' if label.names else label} {middle}.")
