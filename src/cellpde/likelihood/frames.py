"""A well's frames as cosine modes, at the resolution that its dynamics call for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.fft import dctn, idctn
from scipy.ndimage import distance_transform_edt, gaussian_filter

from cellpde.io.well import Well, bin_cells
from cellpde.physics.solver import regrid

OVERSAMPLING = 4  # cells are binned this much finer than the modes that are kept, so that little is aliased
SOLVER_BINS = 2500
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
    size: tuple[float, float]
    of_cells: bool  # each cell is in the modes as a point, not as its bin

    @classmethod
    def from_cells(cls, well: Well, spacing: float) -> Self:
        """The cells' modes, down to a half wavelength of about `spacing`."""
        assert well.cells
        nx, ny = (max(4, round(side / spacing)) for side in well.size)
        fine = (OVERSAMPLING * nx, OVERSAMPLING * ny)
        modes = [to_modes(bin_cells((xy,), well.size, fine))[:nx, :ny] / OVERSAMPLING for xy in well.cells]
        u = to_field(np.concatenate(modes, -1))
        return cls(well.t, u, np.ones(u.shape, bool), well.size, True)

    @classmethod
    def from_grid(cls, well: Well) -> Self:
        return cls(well.t, fill_gaps(well.u), ~np.isnan(well.u), well.size, False)

    def on(self, shape: np.ndarray) -> Self:
        """The same frames on other bins."""
        return replace(self, u=regrid(self.u, shape.tolist()), seen=regrid(self.seen * 1.0, shape.tolist()) > 0.5)

    def for_solver(self) -> Self:
        """The frames on bins split up to three times, so that a front has room, or merged where they are many."""
        shape = np.array(self.shape)
        room = (SOLVER_BINS / shape.prod()) ** 0.5 if shape.min() > 1 else SOLVER_BINS**0.7 / shape.max()
        scale = min(int(room), 3) or 1 / np.ceil(0.5 / room)
        return self.on(np.where(shape > 1, np.ceil(shape * scale), 1).astype(int))

    @property
    def shape(self) -> tuple[int, int]:
        return self.u.shape[0], self.u.shape[1]

    @property
    def spacing(self) -> np.ndarray:
        return np.divide(self.size, self.shape)

    @property
    def fastest_diffusion(self) -> float:
        """With a larger D, one interval would all but erase any pattern in the field."""
        return float(max(self.size) ** 2 / np.diff(self.t).mean() / 30)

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
        """Each frame's mean density, kept above zero."""
        return np.maximum(self.u.mean((0, 1)), 1e-2 * np.abs(self.u).mean())

    def has_memory(self) -> bool:
        """Whether the long waves of one frame recur in the next, beyond chance."""
        order = np.argsort(self.k2, axis=None)[1:]
        modes = self.modes.reshape(-1, len(self.t))[order]
        modes = modes / (np.sqrt(np.mean(modes[len(modes) // 2 :] ** 2, 0)) + 1e-6 * self.mean)
        echoes = [(modes[:count, 1:] * modes[:count, :-1]) for count in (16, 64, 256, 1024, None)]
        return any(echo.sum() > 4.5 * echo.size**0.5 or echo[:, 0].sum() > 6 * len(echo) ** 0.5 for echo in echoes)

    def shows_same_cells(self) -> bool:
        """Whether the long waves change less from frame to frame than fresh samples of cells would."""
        modes = self.modes.reshape(-1, len(self.t))[np.argsort(self.k2, axis=None)[1:]]
        counting, growth = self.mean / self.spacing.prod(), np.sqrt(self.mean[1:] / self.mean[:-1])
        if not self.of_cells:  # a grid can only if it is as rough as counts of cells are
            roughness = np.median(modes[len(modes) // 2 :] ** 2 / counting) / 0.455
            if not 0.5 < roughness < 3:
                return False
            counting = counting * min(roughness, 1)
        change = (modes[:, 1:] - growth * modes[:, :-1]) ** 2 / (2 * counting[1:])
        small = np.exp(-change) - 3**-0.5  # of mean 0 and spread 0.34 for fresh samples
        return any(small[:count].sum() > 3.5 * 0.34 * small[:count].size ** 0.5 for count in (8, 16, 32, 64, 128, 256))

    def smooth(self, field: np.ndarray, radius: float) -> np.ndarray:
        return gaussian_filter(field, radius / self.spacing, axes=(0, 1))


def fill_gaps(u: np.ndarray) -> np.ndarray:
    """Give each unobserved bin the value of the nearest observed one in its frame."""
    filled = u.copy()
    for frame in np.flatnonzero(np.isnan(u).any((0, 1))):
        nearest = distance_transform_edt(np.isnan(u[..., frame]), return_distances=False, return_indices=True)
        filled[..., frame] = u[..., frame][tuple(nearest)]
    return filled
