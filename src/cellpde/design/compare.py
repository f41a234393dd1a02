"""Every design within the limits, with its cost and what it can be expected to give."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from cellpde.analysis.record import Findings
from cellpde.design.assay import Assay
from cellpde.design.designs import Designs
from cellpde.design.expectation import LEVEL, POWER, wells_to_detect
from cellpde.design.field import Field
from cellpde.design.films import Film, film_made, films_within
from cellpde.design.information import Course
from cellpde.design.learned import Learned, variation_of
from cellpde.design.limits import AS_DONE, DENSITIES, Limits
from cellpde.errors import CellpdeError
from cellpde.physics.solver import Diverged

JUDGED = 30  # densities at which errors are judged
WELLS, MOST_NUMBERS = (1, 2, 3, 6, 12), 24
DESIGN = ["seeding", "density", "hours", "interval_hours", "observed", "frames", "wells"]
EXPECTED = ["cost", "D_error", "G_error", "wells_for_D", "wells_for_G"]
USUAL_VARIATION = 0.15  # between wells, assumed for detecting an effect where the result cannot show it


def compare(result: Findings, condition: str | None, limits: Limits) -> Designs:
    learned = Learned.of(result, condition)
    low, high = limits.range or learned.pooled.u[[0, -1]]
    assay, u = Assay(learned.wells), np.linspace(low, high, JUDGED)
    made, films = film_made(assay), films_within(limits, assay, u[-1])
    strata = learned.strata(u, assay.fastest)
    measured = np.array(limits.variation) if limits.variation else variation_of(result)
    variation, assumed = (np.zeros(2), np.full(2, USUAL_VARIATION)) if measured is None else (measured, measured)

    @cache
    def field(seeding: str, density: float) -> Field:
        return assay.field.at(density) if seeding == AS_DONE else Field.seeded(seeding, density, assay.size)

    @cache
    def courses(seeding: str, density: float, hours: float) -> list[Course]:
        return [Course.of(field(seeding, density), draws.median, hours / 24) for draws in strata]

    def rows(film: Film, numbers: Sequence[int]) -> Iterator[tuple]:
        t = assay.typical.t if film == made else np.linspace(0, film.hours / 24, film.frames)
        expected = [assay.expect(course, t, film.observed) for course in courses(*film[:3])]
        trials = [own.errors(numbers, variation, u, strata[k], seed=k) for k, own in enumerate(expected)]
        scatter = np.median([own.scatter(assumed, u) for own in expected], 0)
        needed = [wells_to_detect(effect) for effect in [np.log1p(limits.effect), limits.effect] / scatter]
        for wells, errors in zip(numbers, np.median(np.concatenate(trials, -1), -1)):
            cost = np.dot(limits.costs, [wells, wells * film.frames, film.hours])
            yield *film, film.frames, wells, cost, *errors, *needed

    numbers = sorted(set(limits.wells or (*WELLS, len(learned.wells))))
    if len(numbers) > MOST_NUMBERS:
        raise CellpdeError(f"at most {MOST_NUMBERS} numbers of wells are compared; list fewer")
    try:
        found = [*rows(made, [len(learned.wells)]), *(row for film in films for row in rows(film, numbers))]
    except Diverged:
        raise CellpdeError("the laws of this result run away in so long a film; give fewer hours") from None
    table = pd.DataFrame(found, columns=[*DESIGN, *EXPECTED]).round(4).drop_duplicates(DESIGN)
    table = table.astype(dict.fromkeys(EXPECTED[-2:], "Int64"))
    D, G = limits.target or (table["D_error"][0] / 2, table["G_error"][0])
    table.insert(0, "current", table.index == 0)
    table["meets_target"] = (table["D_error"] <= D) & (table["G_error"] <= G)
    table = table.sort_values(["current", "cost", "D_error"], ascending=[False, True, True], ignore_index=True)
    return Designs(table, (float(D), float(G)), limits.effect, list(_notes(result, learned, assay, u, measured)))


def _notes(
    result: Findings, learned: Learned, assay: Assay, u: np.ndarray, variation: np.ndarray | None
) -> Iterator[str]:
    (width, height), pooled = assay.size, learned.pooled
    yield f"Errors are medians of RMS error over RMS truth, from {u[0]:.0f} to {u[-1]:.0f} cells/mm² for every design."
    yield "They are a guide: on simulated cells, real errors were sometimes twice as large in D, and more in G."
    yield f"The laws are those of {pooled.name!r}, and a well is one field of {width:.3g} x {height:.3g} mm."
    yield f"The wells to detect a change are for {POWER:.0%} power, in a test at {LEVEL:.0%}."
    if variation is None:
        yield (
            "One well cannot show how wells vary. The errors leave that out, and the wells to detect a change assume "
            f"{USUAL_VARIATION:.0%}; give --variation if you know it."
        )
    else:
        yield f"Wells vary by {variation[0]:.0%} in D and {variation[1]:.0%} in G, which every figure includes."
    if assay.observed == DENSITIES:
        yield "Positions and tracks are a best case: living cells that obey the equation, and are found in every frame."
    if not result.by_likelihood:
        yield "The errors are those of the default method, not of the paper's protocol that made this result."
    if u[-1] > pooled.u[-1]:
        yield f"Warning: the result supports the laws only up to {pooled.u[-1]:.0f} cells/mm²."
    for warning in learned.warnings:
        yield f"Warning: {warning} These figures rest on laws that may be wrong."
