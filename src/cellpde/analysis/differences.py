"""What is said of conditions against their controls, under one rule: an effect is an interval that excludes none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellpde.analysis import contrasts
from cellpde.analysis.nesting import Condition
from cellpde.analysis.record import ASPECTS, UNITS, Difference, LawName

CONFIDENCE = 0.9  # of all the intervals together
LEAST_SHARED = 0.1  # of the wider range of densities: an overlap below this is within one piece of its splines


class Arm(NamedTuple):
    """One side of a comparison."""

    name: str
    condition: Condition
    telling: Sequence[str] = ("D", "G")  # the laws of which most of its wells say something
    population: str = ""


def obstacle(treated: Arm, control: Arm, law: str) -> str:
    """Why they cannot be compared; empty if they can."""
    low, high = contrasts.shared_range(treated.condition, control.condition)
    if high - low < LEAST_SHARED * max(np.ptp(arm.condition.supported) for arm in (treated, control)):
        return "the two conditions share too narrow a range of densities"
    if law not in treated.telling or law not in control.telling:
        return f"most wells of a condition fail their checks, or cannot show {law}"
    if min(treated.condition.wells, control.condition.wells) == 1:
        return "with one well, however many its sites, a difference could be that between any two wells"
    return ""


def compare(pairs: Sequence[tuple[Arm, Arm]], laws: Sequence[LawName] = ("D", "G")) -> list[Difference]:
    """Both laws of each pair. With m comparisons, each interval holds 1 - 10%/m (Bonferroni)."""
    asked = [(treated, control, law) for treated, control in pairs for law in laws]
    count = sum(not obstacle(*question) for question in asked)
    return [_difference(*question, count) for question in asked]


def _difference(treated: Arm, control: Arm, law: LawName, count: int) -> Difference:
    what, names = ASPECTS[law], {"condition": treated.name, "control": control.name, "law": law}
    what, names["population"] = f"{what} of {treated.population}" if treated.population else what, treated.population
    if reason := obstacle(treated, control, law):
        return Difference.model_validate(names | {"statement": f"Cannot compare {what}: {reason}."})
    both = treated.condition, control.condition
    densities, tail = contrasts.shared_range(*both), (1 - CONFIDENCE) / count / 2
    contrast = contrasts.movement(*both) if law == "D" else contrasts.growth(*both, densities)
    ends = contrast.quantile([0.5, tail, 1 - tail])
    differs = bool(ends[1] > 0 or ends[2] < 0)
    estimate, lower, upper = np.exp(ends) if law == "D" else ends
    if law == "D":
        if (open_ends := np.abs(ends[1:]) >= contrasts.LOG_RATIOS[-2]).all():
            return Difference.model_validate(names | {"statement": f"Cannot compare {what}: any ratio of D fits."})
        lower, upper = 0 if open_ends[0] else lower, None if open_ends[1] else upper
        size = f"D is {_ratio(estimate)} times the control's ({_ratio(lower)} to {_ratio(upper)})"
    else:
        size = f"G differs by {estimate:+.2g} {UNITS['G']} ({lower:+.2g} to {upper:+.2g})"
    finding = f"{'Slower' if ends[0] < 0 else 'Faster'} {what}" if differs else f"No clear difference in {what}"
    replication = f"{both[0].replication} against {both[1].replication}"
    figures = {"estimate": estimate, "lower": lower, "upper": upper, "p_value": min(count * contrast.p_value, 1)}
    words = {"differs": differs, "densities": densities, "statement": f"{finding}: {size}, from {replication}."}
    return Difference.model_validate(names | figures | words)


def _ratio(value: float | None) -> str:
    """With enough digits to show on which side of 1 it lies."""
    if value is None:
        return "∞"
    return f"{value:.2g}" if value < 0.1 else f"{value:.{4 if 0 < abs(value - 1) < 0.005 else 2}f}"
