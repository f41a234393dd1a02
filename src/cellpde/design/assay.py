"""How a result's wells were observed, and how much that really told, against what theory expects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from cellpde.analysis.record import Replicate, rms
from cellpde.design.expectation import Expectation
from cellpde.design.field import Field
from cellpde.design.information import Course, Information, Noise
from cellpde.design.limits import DENSITIES, POSITIONS, TRACKS
from cellpde.estimate.bands import spline_laws
from cellpde.estimate.record import WellLikelihood
from cellpde.likelihood.filter import CELL_ERROR, GRID_ERROR
from cellpde.likelihood.trajectory import Trajectory
from cellpde.likelihood.unknowns import SAMPLES, SIZE, splines

MOST_WELLS = 6  # that are compared with theory
EFFICIENCIES = np.geomspace(0.003, 6, 24)  # the shares of the expected information that real wells may give
CHANCE = 1.5  # wells of ideal cells differ from theory by up to about this factor, so only the excess counts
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

    @cached_property
    def field(self) -> Field:
        return self._field_of(self.typical)

    def expect(self, course: Course, t: np.ndarray, observed: str) -> Expectation:
        """Theory, with the efficiency and the model's error of the real wells, if they were observed in that way."""
        seen, alike = self._theory(course, t, observed), (observed == DENSITIES) == (self.observed == DENSITIES)
        if not alike:
            return Expectation.of(course, seen, np.array(CELL_ERROR))
        return Expectation.of(course, seen.scaled(self.efficiency), self._errors)

    @cached_property
    def efficiency(self) -> np.ndarray:
        """For D and G: the factor on theory's information that gives the wells' own likelihoods their widths.

        It takes in what theory lacks: cells that keep their heading, push or are missed, and misfit of the equation.
        """
        wells = list(self._likelihoods())
        found = [self._efficiency_of(*well) for well in wells[:: len(wells) // (MOST_WELLS + 1) + 1]]
        typical = np.median(found, 0) if found else np.ones(2)
        return typical / typical.clip(1 / CHANCE, CHANCE)

    def _efficiency_of(self, well: Replicate, own: WellLikelihood) -> list[float]:
        laws = spline_laws(own.top, own.likeliest[:SIZE], own.likeliest[SIZE:], own.top * SAMPLES)
        course = replace(Course.of(self._field_of(well), laws, np.ptp(well.t)), top=own.top, pace=own.pace)
        seen = self._theory(course, well.t, self.observed)
        tried = [Expectation.of(course, seen.scaled(np.full(2, share)), _errors_of(own)) for share in EFFICIENCIES]
        covariances = np.array(
            [tried[0].covariance(own.information), *(one.covariance(one.information) for one in tried)]
        )
        basis = splines(np.minimum(well.u / own.top, 1))
        variances = np.einsum("ui,nlilj,uj->lnu", basis, covariances.reshape(-1, 2, SIZE, 2, SIZE), basis)
        return [np.interp(real, expected, EFFICIENCIES) for real, *expected in -np.log(variances).mean(-1)]

    def _likelihoods(self) -> Iterator[tuple[Replicate, WellLikelihood]]:
        """Those that see D. Where no pattern lasts, its error is set far above D itself."""
        return ((well, own) for well in self.wells if (own := well.likelihood) and _errors_of(own)[0] < 1)

    @cached_property
    def _errors(self) -> np.ndarray:
        """The model's own. That of living cells follows their memory, which a film that cannot show D only guesses."""
        living = self.observed != DENSITIES
        shown = [_errors_of(own) for well, own in self._likelihoods() if not (living and well.D.bound)]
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
