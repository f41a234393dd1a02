"""A field of view at the first frame: that of a well that was filmed, or a simulated seeding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.fft import dctn, idctn

from cellpde.analysis.record import Replicate
from cellpde.io.well import Well
from cellpde.likelihood.frames import fill_gaps
from cellpde.physics.domain import Domain, regrid
from cellpde.simulation.figures import Figures
from cellpde.simulation.laws import seeded_density

FINEST, MOST_BINS, MOST_IN_LINE = 0.04, 400, 100  # the solver's bins: mm, and how many in a plane and in a profile
PIXEL, MOST_PIXELS = 0.02, 200  # on which a seeding is drawn: mm, as in the simulator, and how many along a side
EMPTY = 1e-3  # cells/mm², in place of none
PATTERN = 3.0  # standard deviations of the noise, above which a wave in the first frame is the seeding's


@dataclass(frozen=True, eq=False)
class Field:
    u: np.ndarray  # [x, y], the smooth density
    areas: np.ndarray  # that the bins stand for; 0 where nothing is seen
    size: tuple[float, float]
    inner: float | None = None  # of a radial profile

    @classmethod
    def seeded(cls, seeding: str, density: float, size: tuple[float, float]) -> Self:
        """Patches look the same everywhere, so a part of a large field stands for all of it."""
        area, part = np.prod(size), np.minimum(size, Figures.size) if seeding == "patches" else np.array(size)
        figures = Figures(seeding=seeding, density=1.0, size=tuple(part.clip(0.3, 20).tolist()))
        nx, ny = np.ceil(part / PIXEL).clip(8, MOST_PIXELS).astype(int)
        u = density * seeded_density(figures, np.array(figures.size), (nx, ny), np.random.default_rng(0))
        u = u if np.ptp(u, axis=1).any() else u[:, :1]
        return cls(u, np.full(u.shape, area / u.size), tuple(part.tolist()))._for_solver()

    @classmethod
    def filmed(cls, well: Replicate, noise: float) -> Self:
        """The first frame, without the waves that noise could have made, whose variance over 1 mm² is `noise`."""
        maps, areas = well.maps, cls.areas_of(well)
        modes = dctn(fill_gaps(maps.data[..., :1])[..., 0], norm="ortho")
        modes.flat[1:] *= modes.flat[1:] ** 2 > PATTERN**2 * noise / areas.mean()
        seen = areas * np.isfinite(maps.data).mean(-1)
        inner = maps.origin[0] if well.radial else None
        return cls(idctn(modes, norm="ortho").clip(EMPTY), seen, maps.size, inner)._for_solver()

    @staticmethod
    def areas_of(well: Replicate) -> np.ndarray:
        return Well(well.name, "", well.t, well.maps.data, well.maps.size, well.maps.origin, radial=well.radial).areas

    @property
    def density(self) -> float:
        return float(self.u.max())

    def at(self, density: float) -> Self:
        return replace(self, u=self.u * density / self.density)

    @cached_property
    def k2(self) -> np.ndarray:
        """Each cosine mode's squared wavenumber."""
        kx, ky = (np.pi * np.arange(n) / side for n, side in zip(self.u.shape, self.size))
        return kx[:, None] ** 2 + ky**2

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.u.shape, self.size, inner=self.inner)

    def _for_solver(self) -> Self:
        varied = np.array(self.u.shape) > 1
        coarsest = np.sqrt(np.prod(self.size) / MOST_BINS) if varied.all() else max(self.size) / MOST_IN_LINE
        shape = np.where(varied, np.ceil(np.divide(self.size, max(FINEST, coarsest))).clip(2), 1).astype(int).tolist()
        return replace(self, u=regrid(self.u, shape), areas=regrid(self.areas, shape) * self.u.size / np.prod(shape))
