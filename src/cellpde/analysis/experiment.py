"""From the fitted wells to what is said of the experiment: its conditions, their differences and its dose series."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellpde.analysis.differences import Arm, compare
from cellpde.analysis.doses import FEWEST_DOSES, Series, growth_inhibition, response
from cellpde.analysis.hypothesis import hypotheses_of
from cellpde.analysis.layout import plates
from cellpde.analysis.nesting import nested
from cellpde.analysis.pooling import by_condition, pool, site_of, telling, trusted
from cellpde.analysis.record import ASPECTS, Replicate
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.conditions import Dose, choose_control, doses_of
from cellpde.io.table import natural
from cellpde.io.well import Well


def conclusions(wells: Sequence[Well | Replicate], fitted: Sequence[Replicate], settings: Settings) -> dict[str, Any]:
    """Fields of the Findings. `wells` are all that were read, failed or not."""
    found, hypotheses = by_condition(fitted), hypotheses_of(settings)
    groups = {name: trusted(found[name]) for name in sorted(found, key=natural)}
    conditions = nested([[site_of(well) for well in group] for group in groups.values()])
    arms = {
        name: Arm(name, condition, [law for law in ASPECTS if telling(group, law)])
        for (name, group), condition in zip(groups.items(), conditions)
    }
    doses, unit = doses_of({well.condition: well.dose for well in wells})
    controls, notes = _controls([well.condition for well in wells], list(arms), doses, settings.control)
    differences = compare([(arms[name], arms[control]) for name, control in controls.items()])
    series = _series(arms, controls, doses, unit)
    pooled = [pool(groups[name], arm.condition, hypotheses, settings.seed) for name, arm in arms.items()]
    amounts = {name: {"dose": dose.amount, "dose_unit": unit} for name, dose in doses.items()}
    return {
        "pooled": [own.model_copy(update=amounts.get(own.condition)) for own in pooled],
        "differences": differences,
        "dose_response": [response(own, law, differences) for own in series for law in ASPECTS],
        "growth_inhibition": [
            growth_inhibition(own, [_rates(groups[arm.name]) for arm in (own.control, *own.arms)]) for own in series
        ],
        "plates": plates({well.name: well.place for well in wells}, fitted),
        "notes": notes,
    }


def _controls(
    conditions: list[str], fitted: list[str], doses: dict[str, Dose], named: str | None
) -> tuple[dict[str, str], list[str]]:
    """The control of each fitted condition, and notes on those that have none. A failed control is not replaced."""
    untreated = {dose.treatment: name for name, dose in doses.items() if not dose.amount and named is None}
    untreated = {own: name for own, name in untreated.items() if sum(d.treatment == own for d in doses.values()) > 1}
    controls, reasons = {}, {}
    for name in fitted:
        try:
            control = untreated.get(doses[name].treatment) if name in doses else None
            control = control or choose_control(conditions, named)
        except CellpdeError as unclear:
            reasons[str(unclear)] = True
            continue
        if control not in fitted:
            reasons[f"every well of the control, {control!r}, failed"] = True
        elif control != name:
            controls[name] = control
    return controls, [f"{'Not all' if controls else 'No'} conditions are compared: {reason}." for reason in reasons]


def _series(arms: dict[str, Arm], controls: dict[str, str], doses: dict[str, Dose], unit: str) -> list[Series]:
    members: dict[str, list[str]] = {}
    for name in sorted(controls.keys() & doses.keys(), key=lambda name: doses[name]):
        if doses[name].amount:
            members.setdefault(doses[name].treatment, []).append(name)
    return [
        Series(
            treatment,
            unit,
            np.array([doses[name].amount for name in names]),
            [arms[name] for name in names],
            arms[controls[names[0]]],
        )
        for treatment, names in members.items()
        if len(names) >= FEWEST_DOSES
    ]


def _rates(sites: Sequence[Replicate]) -> np.ndarray:
    """The growth rate of the counts in each repeat if there are several, else in each well."""
    by_repeat = len({site.place.repeat for site in sites}) > 1
    units: dict[str, list[float]] = {}
    for site in sites:
        first, last = np.maximum(site.counts.data[[0, -1]], 0.5)  # half a cell stands for none
        unit = site.place.repeat if by_repeat else site.place.well or site.name
        units.setdefault(unit, []).append(np.log(last / first) / np.ptp(site.t))
    return np.array([np.mean(rates) for rates in units.values()])
