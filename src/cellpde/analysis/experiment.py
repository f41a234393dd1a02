"""From the fitted wells to what is said of the experiment: its conditions, their differences and its dose series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cellpde.analysis.contrasts import comparable
from cellpde.analysis.differences import Arm, compare
from cellpde.analysis.doses import FEWEST_DOSES, Series, growth_inhibition, response
from cellpde.analysis.hypothesis import hypotheses_of
from cellpde.analysis.layout import plates
from cellpde.analysis.nesting import Condition, nested, of_population
from cellpde.analysis.pooling import by_condition, pool, shares_at, site_of, telling, trusted
from cellpde.analysis.record import LawName, Replicate
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.conditions import Dose, choose_control, doses_of
from cellpde.io.table import natural
from cellpde.io.well import Well
from cellpde.likelihood.unknowns import Layout
from cellpde.records import Record

PUSHING = 0.25  # of the wells


def conclusions(wells: Sequence[Well | Replicate], fitted: Sequence[Replicate], settings: Settings) -> dict[str, Any]:
    """Fields of the Findings. `wells` are all that were read, failed or not."""
    found, hypotheses = by_condition(fitted), hypotheses_of(settings)
    groups = {name: trusted(found[name]) for name in sorted(found, key=natural)}
    # Pushing shows only once a well is crowded, so cells that push in some wells are taken to push in all.
    system = replace(fitted[0].system, pushing=bool(np.mean([well.system.pushing for well in fitted]) >= PUSHING))
    conditions = nested([[site_of(well) for well in group] for group in groups.values()], Layout(system))
    doses, unit = doses_of({well.condition: well.dose for well in wells})
    controls, notes = _controls([well.condition for well in wells], list(groups), doses, settings.control)
    pooled = [pool(group, own, hypotheses, settings.seed) for group, own in zip(groups.values(), conditions)]
    amounts = {name: {"dose": dose.amount, "dose_unit": unit} for name, dose in doses.items()}

    laws: list[LawName] = ["D"] if system.is_cell_cycle else ["D", "G"]
    arms = [_arms(groups, conditions, k, laws) for k in range(system.count)] if controls else []
    differences = compare([(own[name], own[control]) for name, control in controls.items() for own in arms], laws)
    responses, inhibitions, places = [], [], {well.name: well.place for well in wells}
    for k, (own, name) in enumerate(zip(arms, system.populations or [""])):
        among = [difference for difference in differences if difference.population == name]
        for series in _series(own, controls, doses, unit):
            rates = [_rates([well.parts[k] for well in groups[arm.name]]) for arm in (series.control, *series.arms)]
            responses += _of(name, [response(series, law, among) for law in laws])
            inhibitions += _of(name, [growth_inhibition(series, rates)])
    parts = zip(system.populations or [""], zip(*(well.parts for well in fitted)))
    return {
        "pooled": [own.model_copy(update=amounts.get(own.condition)) for own in pooled],
        "differences": differences,
        "dose_response": responses,
        "growth_inhibition": inhibitions,
        "plates": [plate for name, own in parts for plate in _of(name, plates(places, own))],
        "notes": notes,
    }


def _of(population: str, records: Sequence[Record]) -> list[Record]:
    return [record.model_copy(update={"population": population}) for record in records]


def _arms(
    groups: dict[str, list[Replicate]], conditions: list[Condition], population: int, laws: Sequence[str]
) -> dict[str, Arm]:
    """Each condition, as one population has it. With several, G is that at the experiment's mean mix."""
    layout, sites, name = conditions[0].layout, [own.sites for own in conditions], ""
    if layout.system.populations:
        mix = np.mean([shares_at(well, well.u).mean(1) for group in groups.values() for well in group], 0)
        sites = [[of_population(site, layout, population, mix) for site in own] for own in sites]
        name = layout.system.populations[population]
    return {
        label: Arm(label, own, [law for law in laws if telling([well.parts[population] for well in group], law)], name)
        for (label, group), own in zip(groups.items(), comparable(sites))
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
