"""The films that are compared: every combination within the limits."""

from itertools import product
from typing import NamedTuple

import numpy as np

from cellpde.design.assay import Assay
from cellpde.design.limits import AS_DONE, DENSITIES, POSITIONS, TRACKS, Limits
from cellpde.errors import CellpdeError
from cellpde.likelihood.linearise import MOST_FRAMES

SHARES, LENGTHS = (0.25, 0.5, 1.0), (0.5, 1.0, 2.0)  # by default, of the range's top and of the film that was made
INTERVALS, FEWEST_USUAL = (0.1, 0.25, 0.5, 1, 2, 4, 8, 12, 24, 48, 96), 4  # hours, and the frames that they must give
LONGEST = 12  # hours between frames, unless the result's were longer: the fit's accuracy is known up to this
TRACK_MINUTES = 20.0  # a crawling cell moves less than its own width in this time, so it can be followed
FEWEST_FRAMES, MOST_FILMS = 3, 400


class Film(NamedTuple):
    seeding: str
    density: float
    hours: float
    interval: float  # hours
    observed: str

    @property
    def frames(self) -> int:
        return round(self.hours / self.interval) + 1


def film_made(assay: Assay) -> Film:
    hours, intervals = 24 * float(np.ptp(assay.typical.t)), len(assay.typical.t) - 1
    return Film(AS_DONE, round(assay.field.density), round(hours, 3), round(hours / intervals, 8), assay.observed)


def films_within(limits: Limits, assay: Assay, densest: float) -> list[Film]:
    """A film ends at the last frame within its length."""
    made = film_made(assay)
    if DENSITIES in limits.observed and made.observed != DENSITIES:
        raise CellpdeError(
            "this result is of positions, so it does not show how noisy densities would be; leave those out"
        )
    densities = limits.densities or [float(f"{share * densest:.2g}") for share in SHARES]
    tracking = limits.track_minutes or (60 * made.interval if made.observed == TRACKS else TRACK_MINUTES)
    narrowed = limits.densities or limits.hours or limits.intervals or limits.observed or AS_DONE not in limits.seedings
    films = [] if narrowed else [made]
    for seeding, observed, hours in product(
        limits.seedings,
        limits.observed or (made.observed, POSITIONS, TRACKS),
        limits.hours or np.multiply(LENGTHS, made.hours),
    ):
        if observed == DENSITIES and assay.is_profile and seeding != AS_DONE:
            continue  # a profile runs along the pattern that was seeded
        usual = [own for own in INTERVALS if FEWEST_USUAL <= hours // own + 1 <= MOST_FRAMES]
        usual = [own for own in usual if own <= max(LONGEST, made.interval)]
        own_density = seeding == AS_DONE and not limits.densities
        for interval in [tracking / 60] if observed == TRACKS else limits.intervals or usual:
            length = round(float(np.floor(hours / interval + 1e-2) * interval), 3)
            films += [
                Film(seeding, u, length, interval, observed) for u in ([made.density] if own_density else densities)
            ]
    films = [film for film in dict.fromkeys(films) if film.frames >= FEWEST_FRAMES]
    if not films:
        raise CellpdeError(
            f"no design is within these limits: a film needs {FEWEST_FRAMES} frames, and a profile its own seeding"
        )
    if len(films) > MOST_FILMS:
        raise CellpdeError(
            f"these limits give {len(films)} films, and at most {MOST_FILMS} are compared; list fewer values"
        )
    return films
