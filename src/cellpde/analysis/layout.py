"""The wells where they lie on their plates, and whether those at the edge differ from the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from cellpde.analysis.differences import CONFIDENCE
from cellpde.analysis.populations import ONE_MIX
from cellpde.analysis.record import ASPECTS, UNITS, Law, Plate, PlateWell, Replicate
from cellpde.io.place import Place, position

SHAPES = [(2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24)]  # rows and columns of the standard plates
FEWEST_WELLS = 4  # fewer make no map


def plates(places: dict[str, Place], replicates: Sequence[Replicate]) -> list[Plate]:
    """`places` are those of every field by name, failed or not. There are none unless all are named like B7."""
    spots = {name: position(place.well or name) for name, place in places.items()}
    if None in spots.values():
        return []
    passed = {well.name: well for well in replicates if not well.warnings}
    density = float(np.median([well.lived or well.u.mean() for well in replicates]))
    found: dict[str, dict[tuple[int, int], list[Replicate]]] = {}
    for name, spot in spots.items():
        assert spot
        sites = found.setdefault(places[name].repeat, {}).setdefault(spot, [])
        sites += [passed[name]] if name in passed else []
    mapped = {name: wells for name, wells in found.items() if len(wells) >= FEWEST_WELLS}
    return [_plate(name, wells, density, len(ASPECTS) * len(mapped)) for name, wells in mapped.items()]


def _plate(name: str, found: dict[tuple[int, int], list[Replicate]], density: float, tests: int) -> Plate:
    rows, columns = next(shape for shape in SHAPES if (np.max(list(found), 0) < shape).all())
    wells = [
        PlateWell(
            row=row,
            column=column,
            edge=row in (0, rows - 1) or column in (0, columns - 1),
            condition=sites[0].condition if sites else "",
            failed=not sites,
            values={law: value for law in ASPECTS if (value := _value(sites, law, density)) is not None},
        )
        for (row, column), sites in found.items()
    ]
    effects = {law: words for law in UNITS if (words := edge_effect(wells, law, tests))}
    return Plate(name=name, rows=rows, columns=columns, density=density, wells=wells, edge_effects=effects)


def _cited(law: Law) -> bool:
    """Whether its curve is fixed, even if only at the well's own mix of populations."""
    return law.identified or law.bound.endswith(ONE_MIX)


def _value(sites: Sequence[Replicate], law: str, density: float) -> float | None:
    known = [site for site in sites if _cited(site.laws[law]) and site.u[0] <= density <= site.u[-1]]
    return float(np.mean([np.interp(density, site.u, site.laws[law].mean) for site in known])) if known else None


def edge_effect(wells: Sequence[PlateWell], law: str, tests: int) -> str:
    """By least squares on log D or G, with a level for each condition. Empty unless its interval excludes none."""
    wells = [well for well in wells if law in well.values]
    y, edge = np.array([well.values[law] for well in wells]), np.array([float(well.edge) for well in wells])
    y, conditions = np.log(y) if law == "D" else y, np.array([well.condition for well in wells])
    for condition in set(conditions):
        own = conditions == condition
        y[own], edge[own] = y[own] - y[own].mean(), edge[own] - edge[own].mean()
    if (freedom := len(wells) - len(set(conditions)) - 1) < 1 or not edge.any():
        return ""
    change = edge @ y / (edge @ edge)
    error = np.sqrt(np.sum((y - change * edge) ** 2) / freedom / (edge @ edge))
    if abs(change) <= (half := stdtrit(freedom, 1 - (1 - CONFIDENCE) / tests / 2) * error):
        return ""
    ends = change + half * np.array([0, -1, 1])
    size = "D is {:.2f} times that of the inner ones ({:.2f} to {:.2f})".format(*np.exp(ends))
    if law == "G":
        size = "G differs from the inner ones by {:+.2g} {unit} ({:+.2g} to {:+.2g})".format(*ends, unit=UNITS["G"])
    return f"In the outer wells, {size}. The comparisons do not correct for this."
