"""Every design within the limits, with its cost and what it can be expected to give."""

from functools import cache

import numpy as np
import pandas as pd

from cellpde.analysis.record import Findings
from cellpde.design.assay import Assay
from cellpde.design.designs import Designs
from cellpde.design.expectation import wells_to_detect
from cellpde.design.field import Field
from cellpde.design.films import Film, film_made, films_within
from cellpde.design.information import Course
from cellpde.design.learned import Learned, variation_of
from cellpde.design.limits import AS_DONE, DENSITIES, Limits
from cellpde.errors import CellpdeError
from cellpde.physics.solver import Diverged

JUDGED = 30  # densities at which errors are judged
WELLS = (1, 2, 3, 6, 12)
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

    def rows(film: Film, numbers: list[int]) -> list[dict]:
        t = assay.typical.t if film == made else np.linspace(0, film.hours / 24, film.frames)
        expected = [assay.expect(course, t, film.observed) for course in courses(*film[:3])]
        effects = [np.log1p(limits.effect), limits.effect] / np.median([own.scatter(assumed, u) for own in expected], 0)
        errors = np.median(
            np.concatenate([own.errors(numbers, variation, u, strata[k], k) for k, own in enumerate(expected)], -1), -1
        )
        return [
            {
                "current": film == made and wells == len(learned.wells),
                **film._asdict(),
                "frames": film.frames,
                "wells": wells,
            }
            | {"cost": np.dot(limits.costs, [wells, wells * film.frames, film.hours]), "D_error": D, "G_error": G}
            | dict(zip(("wells_for_D", "wells_for_G"), map(wells_to_detect, effects)))
            for wells, (D, G) in zip(numbers, errors)
        ]

    numbers = sorted(set(limits.wells or (*WELLS, len(learned.wells))))
    try:
        found = rows(made, [len(learned.wells)])
        found += [row for film in films for row in rows(film, numbers) if not row["current"]]
    except Diverged:
        raise CellpdeError("the laws of this result run away in so long a film; give fewer hours") from None
    table = (
        pd.DataFrame(found)
        .drop_duplicates([*Film._fields, "wells"])
        .astype({"wells_for_D": "Int64", "wells_for_G": "Int64"})
    )
    table = table.round({"interval": 4, "cost": 4, "D_error": 4, "G_error": 4}).rename(
        columns={"interval": "interval_hours"}
    )
    target = limits.target or (table["D_error"][0] / 2, table["G_error"][0])
    table["meets_target"] = (table[["D_error", "G_error"]] <= list(target)).all(axis=1)
    table = table.sort_values(["current", "cost", "D_error"], ascending=[False, True, True], ignore_index=True)

    width, height = assay.size
    notes = [
        f"Errors are medians of RMS error over RMS truth, from {u[0]:.0f} to {u[-1]:.0f} cells/mm² for every design."
    ]
    notes.append(
        f"The laws are those of {learned.pooled.name!r}, and a well is one field of {width:.3g} x {height:.3g} mm."
    )
    if measured is None:
        notes.append(
            "One well cannot show how wells vary. The errors leave that out, and the wells to detect an effect assume "
            f"{USUAL_VARIATION:.0%}; give --variation if you know it."
        )
    else:
        notes.append(f"Wells vary by {measured[0]:.0%} in D and {measured[1]:.0%} in G, which every figure includes.")
    if made.observed == DENSITIES:
        notes.append("Positions and tracks are of the same living cells in every frame, taken to walk at random.")
    if not result.by_likelihood:
        notes.append("The errors are those of the default method, not of the paper's protocol that made this result.")
    warnings = [f"{own} These figures rest on laws that may be wrong." for own in learned.warnings]
    return Designs(table, (float(target[0]), float(target[1])), limits.effect, notes, warnings)
