"""How a result's wells were observed, and how much that really told, against what theory expects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from cellpde.analysis.record import Replicate, rms
from cellpde.analysis.verdicts import informs
from cellpde.design.expectation import Expectation, relative_errors
from cellpde.design.field import Field
from cellpde.design.information import Course, Information, Noise
from cellpde.design.learned import Learned
from cellpde.design.limits import DENSITIES, POSITIONS, TRACKS
from cellpde.estimate.record import WellLikelihood
from cellpde.likelihood.filter import CELL_ERROR, GRID_ERROR
from cellpde.likelihood.frames import ERASED
from cellpde.likelihood.trajectory import Trajectory
from cellpde.likelihood.unknowns import SIZE

MOST_WELLS = 6  # that are compared with theory
INFLATIONS = 2 ** np.arange(-1, 5.5, 0.5)
CHANCE = 1.3  # the band of a well of ideal cells differs from theory by about this factor, so only the excess counts
QUIETEST = 0.01  # of the mean density: the least noise in a bin


@dataclass(frozen=True, eq=False)
class Assay:
    wells: list[Replicate]

    @cached_property
    def typical(self) -> Replicate:
        """The well of the median length, and then of the median number of cells."""
        return sorted(self.wells, key=lambda own: (np.ptp(own.t).round(3), own.counts.data.sum()))[
            (len(self.wells) - 1) // 2
        ]

    @cached_property
    def observed(self) -> str:
        """Whole counts are those of positions. Snapshots of different cells say no more than their densities."""
        well = self.typical
        if (well.counts.data % 1).any() or well.diagnostics.noise_model == Trajectory.name:
            return DENSITIES
        return TRACKS if well.motion else POSITIONS

    @property
    def is_profile(self) -> bool:
        return min(self.typical.maps.data.shape[:2]) == 1

    @property
    def size(self) -> tuple[float, float]:
        """Of a field for other seedings. A radial profile's is the square about its circle."""
        maps = self.typical.maps
        return (2 * (maps.origin[0] + maps.size[0]),) * 2 if self.typical.radial else maps.size

    @property
    def fastest(self) -> float:
        """Any greater D would have looked the same."""
        return max(self.size) ** 2 / np.diff(self.typical.t).mean() / ERASED

    @cached_property
    def field(self) -> Field:
        return self._field_of(self.typical)

    def expect(self, course: Course, t: np.ndarray, observed: str) -> Expectation:
        """Theory, with the inflation and the model's error of the real wells, if they were observed in that way."""
        seen = self._theory(course, t, observed)
        if (observed == DENSITIES) != (self.observed == DENSITIES):
            return Expectation.of(course, seen, np.array(CELL_ERROR))
        return self._inflated(course, seen, self.inflation)

    @cached_property
    def inflation(self) -> np.ndarray:
        """For D and G: the factor on theory's noise and model error that gives the errors of the wells' own bands.

        It takes in what theory lacks: cells that keep their heading, push or are missed, and misfit of the equation.
        """
        wells = [well for well in self.wells if well.likelihood]
        wells = wells[:: len(wells) // (MOST_WELLS + 1) + 1]
        surprises, found = [self._surprise(well) for well in wells], np.ones(2)
        for k, name in enumerate("DG"):
            if telling := [own[:, k] for own, well in zip(surprises, wells) if informs(well.laws[name])]:
                left = np.minimum.accumulate(np.median(telling, 0))
                if not 1 / CHANCE < (surprise := np.interp(1, INFLATIONS, left)) < CHANCE:
                    found[k] = np.interp(-np.clip(surprise, 1 / CHANCE, CHANCE), -left, INFLATIONS)
        return found

    def _surprise(self, well: Replicate) -> np.ndarray:
        """(INFLATIONS, 2): the median error that a well's own draws imply, over what is expected of its film."""
        learned, field, errors = Learned(well, [well]), self._field_of(well), []
        for seed, draws in enumerate(learned.strata(well.u, self.fastest)):
            course = Course.of(field, draws.median, np.ptp(well.t))
            seen = self._theory(course, well.t, self.observed)
            tried = (self._inflated(course, seen, np.full(2, factor)) for factor in INFLATIONS)
            errors.append([own.errors([1], np.zeros(2), well.u, draws, seed)[0] for own in tried])
        implied = relative_errors(learned.laws.at(well.u), learned.draws.at(well.u))
        return np.median(implied, -1) / np.median(np.concatenate(errors, -1), -1)

    def _inflated(self, course: Course, seen: Information, factors: np.ndarray) -> Expectation:
        return Expectation.of(course, seen.scaled(factors**-2), factors * self._errors)

    @cached_property
    def _errors(self) -> np.ndarray:
        """The model's own. That of living cells follows their memory, which a film that cannot show D only guesses."""
        living = self.observed != DENSITIES
        telling = (well for well in self.wells if (well.D.identified if living else informs(well.D)))
        shown = [_errors_of(well.likelihood) for well in telling if well.likelihood]
        return np.median(shown, 0) if shown else np.array(CELL_ERROR if living else GRID_ERROR)

    @cached_property
    def _noise(self) -> Noise:
        """By regressing the squared residuals of the solved equation on its density."""
        maps, areas = self.typical.maps, Field.areas_of(self.typical)[..., None]
        squares, fit = ((maps.data[..., maps.shown] - maps.fit) ** 2 * areas)[..., 1:], maps.fit[..., 1:].clip(0)
        seen, least = np.isfinite(squares), (QUIETEST * rms(maps.data)) ** 2 * areas.mean()
        a, b = nnls(np.column_stack([np.ones(seen.sum()), fit[seen]]), squares[seen])[0] if seen.any() else (0, 1)
        return Noise(max(a, least), b, np.divide(maps.size, maps.data.shape[:2]))

    def _field_of(self, well: Replicate) -> Field:
        a, b, _ = self._noise if self.observed == DENSITIES else (0, 1, None)
        return Field.filmed(well, a + b * np.nanmean(well.maps.data[..., 0]))

    def _theory(self, course: Course, t: np.ndarray, observed: str) -> Information:
        if observed != DENSITIES:
            return course.information(t, tracked=observed == TRACKS)
        seen = course.information(t, self._noise)
        if self.typical.diagnostics.noise_model == Trajectory.name:
            return seen
        # Errors that last from frame to frame do not average out over closer frames.
        return seen.scaled(np.full(2, min(1, np.diff(t).mean() / np.diff(self.typical.t).mean())))


def _errors_of(own: WellLikelihood) -> np.ndarray:
    """What a likelihood allows for its model's errors at the top density, as shares of D and G."""
    D = own.likeliest[:SIZE]
    return np.sqrt(np.diag(own.error)[[SIZE - 1, -1]]) / [(D[-1] + D.mean()) / 2, own.pace]
