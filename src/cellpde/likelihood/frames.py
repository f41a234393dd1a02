"""A well's frames as cosine modes, at the resolution that its dynamics call for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.fft import dct, dctn, idctn, next_fast_len
from scipy.ndimage import distance_transform_edt, gaussian_filter

from cellpde.io.well import Well, bin_cells
from cellpde.physics.cosines import LONGEST_DENSE
from cellpde.physics.domain import Domain, regrid

OVERSAMPLING = 8  # cells are binned this much finer than the modes that are kept, so that little is aliased
FILL_BLUR, FILL_AREA = 2.0, 0.05  # bins over which a local mean is taken, and the least share of them that must be seen
FEWEST_BIRTHS = 0.01  # in an interval, as a share of the cells, so that no mode is taken to be exact
FULLEST = 0.7  # the quantile of the mean density above which frames are looked at for pushing
JOSTLING = 12.0  # among cells that push, a mode's weight falls as exp(-k²/k₀²), with k₀² this much below the largest k²
WHOLLY = 0.9  # a bin of cells that is less open than this is not observed
SOLVER_BINS, PROFILE_BINS, MOST_SPLIT = 2500, 240, 3  # a solve's bins: enough to give a front room, and no more
ERASED = 30  # a D of (field)²/(ERASED·interval) leaves exp(-π²/30) of the longest wave, and little of any other
EMPTIEST = 0.01  # a frame's mean density is kept above this share of the well's, since variances scale with it
ECHO_SCORE, FIRST_ECHO_SCORE, SAME_SCORE = 4.5, 6.0, 3.5  # standard errors; several sets of modes are tried for each
ROUGHNESS = (0.5, 3.0)  # a grid whose short waves have this share of Poisson's variance may be of counted cells
MODE_FAMILIES = (np.s_[1:, 1:], np.s_[1:, :1], np.s_[:1, 1:])  # apart, since a scratch has all its power on one axis


def to_modes(field: np.ndarray) -> np.ndarray:
    return dctn(field, axes=(0, 1), norm="ortho")


def to_field(modes: np.ndarray) -> np.ndarray:
    return idctn(modes, axes=(0, 1), norm="ortho")


@dataclass(frozen=True, eq=False)
class Frames:
    t: np.ndarray
    u: np.ndarray  # (nx, ny, frames), with gaps filled from the nearest bin
    seen: np.ndarray  # where u was observed
    well: Well
    of_cells: bool  # each cell is in the modes as a point, not as its bin
    populations: tuple[Self, ...] = ()  # the same frames of each, if there are several

    @classmethod
    def from_cells(cls, well: Well, spacing: float) -> Self:
        """The cells' modes, down to a half wavelength of about `spacing`.

        Where no cell can be seen, the field is filled with the mean density nearby, so that a wall is no front.
        """
        assert well.cells
        if well.populations:
            parts = tuple(cls.from_cells(part, spacing) for part in well.parts)
            return replace(parts[0], u=np.sum([part.u for part in parts], 0), well=well, populations=parts)
        counts = (max(4, round(side / spacing)) for side in well.size)
        nx, ny = (next_fast_len(n, True) if n > LONGEST_DENSE else n for n in counts)
        fine, modes = (OVERSAMPLING * nx, OVERSAMPLING * ny), []
        observed = well.outline.observed(centres_of(well, fine)) if well.outline else np.ones((1, 1), bool)
        share = regrid(observed * 1.0, (nx, ny))
        for xy in well.cells:
            points = bin_cells((xy,), well.size, fine)[..., 0]
            if not observed.all():
                cells, area = (gaussian_filter(part, FILL_BLUR) for part in (regrid(points, (nx, ny)), share))
                nearby = fill_gaps((cells / np.where(area > FILL_AREA, area, np.nan))[..., None])[..., 0]
                points += ~observed * regrid(nearby, fine)
            along_x = dct(points, axis=0, norm="ortho")[:nx]
            modes.append(dct(along_x, axis=1, norm="ortho")[:, :ny] / OVERSAMPLING)
        u = to_field(np.stack(modes, -1))
        return cls(well.t, u, np.broadcast_to(share[..., None] > WHOLLY, u.shape), well, True)

    @classmethod
    def from_grid(cls, well: Well) -> Self:
        parts = tuple(map(cls.from_grid, well.parts)) if well.populations else ()
        return cls(well.t, fill_gaps(well.u), ~np.isnan(well.u), well, False, parts)

    def on(self, shape: np.ndarray) -> Self:
        """The same frames on other bins."""
        u, seen = (regrid(own, shape.tolist()) for own in (self.u, self.seen * 1.0))
        return replace(self, u=u, seen=seen > 0.5, populations=tuple(own.on(shape) for own in self.populations))

    def thinned(self, most: int) -> Self:
        """At most so many frames, as evenly spread as can be, with the first and the last."""
        return self.at(self.t[np.linspace(0, len(self.t) - 1, min(most, len(self.t))).round().astype(int)])

    def at(self, t: np.ndarray) -> Self:
        kept, parts = np.searchsorted(self.t, t), tuple(own.at(t) for own in self.populations)
        return replace(self, t=self.t[kept], u=self.u[..., kept], seen=self.seen[..., kept], populations=parts)

    def for_solver(self) -> Self:
        """The frames on bins that are split, so that a front has room, or merged where they are many."""
        shape = np.array(self.shape)
        room = (SOLVER_BINS / shape.prod()) ** 0.5 if shape.min() > 1 else PROFILE_BINS / shape.max()
        scale = min(int(room), MOST_SPLIT) or 1 / np.ceil(0.5 / room)
        return self.on(np.where(shape > 1, np.ceil(shape * scale), 1).astype(int))

    @property
    def parts(self) -> tuple[Self, ...]:
        return self.populations or (self,)

    @cached_property
    def stacked(self) -> np.ndarray:
        """(populations, nx, ny, frames)."""
        return np.array([part.u for part in self.parts])

    @cached_property
    def present(self) -> dict[int, Self]:
        """The populations that have cells in this well, by position."""
        return {k: part for k, part in enumerate(self.parts) if part is self or part.u.mean() > 0}

    @property
    def shape(self) -> tuple[int, int]:
        return self.u.shape[0], self.u.shape[1]

    @property
    def size(self) -> tuple[float, float]:
        return self.well.size

    @cached_property
    def domain(self) -> Domain:
        return replace(domain_of(self.well, self.shape), spectral=self.of_cells)

    @property
    def closed(self) -> np.ndarray:
        """The bins beyond a wall."""
        return np.zeros(self.shape, bool) if self.domain.open is None else ~self.domain.open

    @property
    def spacing(self) -> np.ndarray:
        return np.divide(self.size, self.shape)

    @property
    def fastest_diffusion(self) -> float:
        """With a larger D, one interval would all but erase any pattern in the field."""
        return float(max(self.size) ** 2 / np.diff(self.t).mean() / ERASED)

    @cached_property
    def modes(self) -> np.ndarray:
        return to_modes(self.u)

    @cached_property
    def k2(self) -> np.ndarray:
        """Each mode's squared wavenumber."""
        kx, ky = (np.pi * np.arange(n) / side for n, side in zip(self.shape, self.size))
        return kx[:, None] ** 2 + ky**2

    @cached_property
    def mean(self) -> np.ndarray:
        return np.maximum(self.u.mean((0, 1)), EMPTIEST * np.abs(self.u).mean())

    @cached_property
    def waves(self) -> np.ndarray:
        """(modes, frames), from the longest wave to the shortest, without the mean."""
        return self.modes.reshape(-1, len(self.t))[np.argsort(self.k2, axis=None)[1:]]

    @property
    def poisson(self) -> float:
        """The variance of a mode of cells that are strewn at random, at the well's mean density."""
        return float(self.mean.mean() / self.spacing.prod() * self.seen.mean())

    @property
    def births(self) -> float:
        """The least turnover in an interval that explains the counts."""
        return max(float(np.abs(np.diff(np.log(self.mean))).mean()), FEWEST_BIRTHS)

    @cached_property
    def occupancy(self) -> float:
        """⟨u⟩²/⟨u²⟩: the share of the field that holds the cells, and so of the modes that are independent."""
        smooth = self.smooth(self.u, FILL_BLUR * self.spacing.min()).clip(0) * self.seen
        return float(np.mean(smooth.mean((0, 1)) ** 2 / (np.mean(smooth**2, (0, 1)) + 1e-300)))

    @cached_property
    def pushing(self) -> float:
        """-log of the structure factor of the shorter waves in the fullest frames, less two standard errors.

        It is zero for cells that pass over each other, and about one for cells that keep their distance.
        """
        fullest = self.mean >= np.quantile(self.mean, FULLEST)
        power = self.waves[len(self.waves) // 8 : len(self.waves) // 2, fullest] ** 2 / self.mean[fullest]
        structure = power.mean() * self.spacing.prod() / self.seen.mean()
        return float(np.clip(-np.log(structure + 1e-9) - 2 * np.sqrt(2 / len(power)), 0, 2)) * self.of_cells

    @cached_property
    def trust(self) -> np.ndarray:
        """Each mode's weight. Among cells that push, short waves tell of their jostling, and not of the equation."""
        return np.exp(-JOSTLING * min(self.pushing, 1) * self.k2 / self.k2.max())

    def has_memory(self) -> bool:
        """Whether the long waves of one frame recur in the next: Σ zₙ·zₙ₊₁ beyond chance, z in units of the noise."""
        z = self.waves / (np.sqrt(np.mean(self.waves[len(self.waves) // 2 :] ** 2, 0)) + 1e-6 * self.mean)
        echoes = [(z[:count, 1:] * z[:count, :-1]) for count in (*4 ** np.arange(2, 6), None)]
        return any(
            e.sum() > ECHO_SCORE * e.size**0.5 or e[:, 0].sum() > FIRST_ECHO_SCORE * len(e) ** 0.5 for e in echoes
        )

    def echoes(self, diffusivity: float) -> float:
        """How many independent waves of living cells would recur in the next frame, over all the intervals: ΣF²."""
        return float(np.exp(-2 * diffusivity * np.outer(self.k2.ravel()[1:], np.diff(self.t))).sum() * self.occupancy)

    def shows_same_cells(self) -> bool:
        """Whether the long waves change less from frame to frame than fresh Poisson samples would.

        For those the scaled change z is standard normal, so exp(-z²) has the mean 1/√3 and the variance 1/√5 - 1/3.
        Where the cells fill only a part of the field, only that share of the modes is independent.
        """
        waves, counting = self.waves, self.mean / self.spacing.prod()
        if not self.of_cells:
            roughness = np.median(waves[len(waves) // 2 :] ** 2 / counting) / 0.455  # the median of χ²₁
            if not ROUGHNESS[0] < roughness < ROUGHNESS[1]:
                return False
            counting = counting * min(roughness, 1)
        z2 = (waves[:, 1:] - np.sqrt(self.mean[1:] / self.mean[:-1]) * waves[:, :-1]) ** 2 / (2 * counting[1:])
        scores = (np.exp(-z2) - 3**-0.5) / (5**-0.5 - 1 / 3) ** 0.5 * self.occupancy**0.5
        return any(scores[:count].sum() > SAME_SCORE * scores[:count].size ** 0.5 for count in 2 ** np.arange(3, 9))

    def smooth(self, field: np.ndarray, radius: float) -> np.ndarray:
        return gaussian_filter(field, radius / self.spacing, axes=(0, 1))


def domain_of(well: Well, shape: tuple[int, ...]) -> Domain:
    inside = well.outline.inside(centres_of(well, shape)) if well.outline else None
    return Domain(shape, well.size, inside, well.origin[0] if well.radial else None)


def centres_of(well: Well, shape: tuple[int, ...]) -> np.ndarray:
    """(nx, ny, 2): of so many bins over the well's field."""
    axes = (start + side * (np.arange(n) + 0.5) / n for start, side, n in zip(well.origin, well.size, shape))
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


def fill_gaps(u: np.ndarray) -> np.ndarray:
    """Give each unobserved bin the value of the nearest observed one in its frame."""
    filled = u.copy()
    for frame in np.flatnonzero(np.isnan(u).any((0, 1))):
        nearest = distance_transform_edt(np.isnan(u[..., frame]), return_distances=False, return_indices=True)
        filled[..., frame] = u[..., frame][tuple(nearest)]
    return filled
