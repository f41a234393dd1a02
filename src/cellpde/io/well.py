"""One replicate's observations, in mm, days and cells/mm²."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt

from cellpde.io.outline.record import Outline
from cellpde.io.place import Place

BIN = 0.1  # mm, the largest side of a bin unless another is asked for
MOSTLY = 0.5  # a bin of cells that is less open than this is too small to give a density
NO_TRACK = -1


@dataclass(frozen=True, eq=False)
class Well:
    """A density field on equal bins, and the cells behind it where they are known.

    A profile in one dimension is a strip one bin and 1 mm wide. `u` and `cells` are of all the cells, and `parts`
    has those of each population.
    """

    name: str
    condition: str
    t: np.ndarray  # (frames,), rising, on the data's own clock
    u: np.ndarray  # (nx, ny, frames); NaN where not observed
    size: tuple[float, float]  # the field's width and height
    origin: tuple[float, float] = (0.0, 0.0)  # the field's lower corner
    cells: tuple[np.ndarray, ...] | None = None  # (cells, 2) for each frame, measured from the origin
    remarks: tuple[str, ...] = ()  # what the reader noticed
    truth: np.ndarray | None = None  # of simulated data: rows of u, D and G, or those of `Scenario.truth`
    tracks: tuple[np.ndarray, ...] | None = None  # for each frame, the track number of each of its cells, or NO_TRACK
    parents: dict[int, int] | None = None  # the track that each track was born from, where a lineage is known
    radial: bool = False  # the profile's x is the distance from a centre
    dose: str = ""  # as in "10 uM", where the data give one
    outline: Outline | None = None  # where cells can be; None for all of the field
    as_read: np.ndarray | None = None  # the `census` before any frame or row was left out
    place: Place = Place()  # its well, and its plate or repeat  # noqa: RUF009
    populations: tuple[str, ...] = ()  # their names, sorted; none if there is only one
    kinds: tuple[np.ndarray, ...] | None = None  # for each frame, the index in `populations` of each of its cells
    layers: np.ndarray | None = None  # (populations, nx, ny, frames): the densities that add up to a grid's `u`

    @classmethod
    def from_cells(
        cls,
        name: str,
        condition: str,
        t: np.ndarray,
        cells: tuple[np.ndarray, ...],
        size: tuple[float, float],
        shape: tuple[int, int],
        origin: tuple[float, float] = (0.0, 0.0),
    ) -> Self:
        return cls(name, condition, t, bin_cells(cells, size, shape), size, origin, cells)

    @property
    def spacing(self) -> np.ndarray:
        return np.divide(self.size, self.u.shape[:2])

    @property
    def centres(self) -> list[np.ndarray]:
        """The bins' x and y."""
        return [start + h * (np.arange(n) + 0.5) for start, h, n in zip(self.origin, self.spacing, self.u.shape)]

    @property
    def field(self) -> Outline:
        """The rectangle that the bins fill."""
        return Outline.box(self.origin, np.add(self.origin, self.size))

    @property
    def is_profile(self) -> bool:
        return self.cells is None and min(self.u.shape[:2]) == 1

    @cached_property
    def areas(self) -> np.ndarray:
        """The area `[x, y]` that each bin's density stands for: a ring's, or what the outline leaves open."""
        if self.radial:
            return 2 * np.pi * self.centres[0][:, None] * self.spacing[0]
        if self.cells is None or self.outline is None or self.outline.is_rectangle:
            return np.full(self.u.shape[:2], self.spacing.prod())
        share = self.outline.open_share(self.centres, self.spacing)
        return _without_slivers(share, share) * self.spacing.prod()

    @cached_property
    def parts(self) -> tuple[Self, ...]:
        """A well for each population, observed where this one is. A cell that switches takes its track along."""
        return tuple(map(self._part, range(len(self.populations)))) or (self,)

    def _part(self, index: int) -> Self:
        if self.layers is None:
            own = self.with_cells([kinds == index for kinds in self.kinds or ()]).rebinned(self.u.shape[:2])
        else:
            own = replace(self, u=self.layers[index])
        u = np.where(np.isnan(self.u), np.nan, own.u)
        return replace(own, u=u, populations=(), kinds=None, layers=None, truth=None, as_read=None)

    @property
    def u_max(self) -> float:
        return float(np.nanmax(self.u))

    @property
    def frames_before_forecast(self) -> int:
        """How many frames a forecast learns from; the last quarter is held out."""
        return len(self.t) - max(1, round(len(self.t) / 4))

    def count(self, u: np.ndarray) -> np.ndarray:
        """Cells a frame in the density `u[x, y, t]`, over the bins that were observed."""
        return (np.where(np.isnan(self.u), 0, u) * self.areas[..., None]).sum((0, 1))

    def census(self) -> np.ndarray:
        """Rows of the time, the count, and each population's, for every frame that was read, kept or not."""
        if self.as_read is not None:
            return self.as_read
        if self.kinds:
            each = np.transpose([np.bincount(kinds, minlength=len(self.populations)) for kinds in self.kinds])
        else:
            each = np.array([self.count(layer) for layer in (() if self.layers is None else self.layers)])
        return np.array([self.t, [len(xy) for xy in self.cells] if self.cells else self.count(self.u), *each])

    def first(self, frames: int) -> Self:
        return self.only(range(len(self.t))[:frames])

    def only(self, frames: Sequence[int]) -> Self:
        """The well in these frames alone."""
        t, u = self.t.take(frames), self.u.take(frames, -1)
        layers = None if self.layers is None else self.layers.take(frames, -1)
        return replace(self, t=t, u=u, layers=layers)._selected(lambda each: (each[k] for k in frames))

    def with_cells(self, kept: Sequence[np.ndarray]) -> Self:
        """With these of each frame's cells, and with `u` as it was until it is `rebinned`."""
        return self._selected(lambda each: (cells[own] for cells, own in zip(each, kept)))

    def _selected(self, select: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]]) -> Self:
        """With the same selection of its cells, kinds and tracks, and only the parents of those tracks."""
        cells, kinds, tracks = (each and tuple(select(each)) for each in (self.cells, self.kinds, self.tracks))
        parents = self.parents
        if tracks and parents:
            seen = set(np.concatenate(tracks).tolist())
            parents = {track: parent for track, parent in parents.items() if track in seen}
        return replace(self, cells=cells, kinds=kinds, tracks=tracks, parents=parents)

    def rebinned(self, shape: tuple[int, int]) -> Self:
        """With the density of its cells over each bin's open area.

        A bin that is mostly closed is not observed, and its cells count in the nearest that is.
        """
        well = replace(self, u=bin_cells(self.cells or (), self.size, shape))
        if self.outline is None or self.outline.is_rectangle:
            return well
        share = self.outline.open_share(well.centres, well.spacing)
        opened = np.where(share >= MOSTLY, _without_slivers(share, share), np.nan)
        return replace(well, u=_without_slivers(well.u, share) / opened[..., None])

    def digest(self) -> str:
        """A hash of everything that the fit depends on."""
        digest = hashlib.sha256(repr((self.name, self.condition, self.u.shape)).encode())
        for array in (self.size, self.origin, self.t, self.u, *(self.cells or ()), *(self.tracks or ())):
            digest.update(np.ascontiguousarray(array, float).data)
        if self.parents:
            digest.update(b"parents" + np.array(sorted(self.parents.items()), float).tobytes())
        if self.populations:
            digest.update(repr(self.populations).encode())
            digest.update(np.ascontiguousarray(np.concatenate(self.kinds) if self.kinds else self.layers, float).data)
        if self.radial:
            digest.update(b"radial")
        if self.outline and not self.outline.is_rectangle:
            digest.update(self.outline.model_dump_json(exclude={"trimmed", "strays"}).encode())
        return digest.hexdigest()


def bin_cells(cells: tuple[np.ndarray, ...], size: tuple[float, float], shape: tuple[int, int]) -> np.ndarray:
    """Density `u[x, y, t]`: the count in each bin over the bin's true area."""
    spacing = np.divide(size, shape)
    u = np.empty((*shape, len(cells)))
    for frame, xy in enumerate(cells):
        i, j = np.clip((xy / spacing + 1e-9).astype(int), 0, np.subtract(shape, 1)).T
        u[..., frame] = np.bincount(i * shape[1] + j, minlength=shape[0] * shape[1]).reshape(shape)
    return u / spacing.prod()


def whole_bins(size: ArrayLike, largest: ArrayLike = BIN) -> np.ndarray:
    """How few equal bins fill each side, if none may exceed `largest` but for rounding."""
    return np.ceil(np.divide(size, largest) * (1 - 1e-9))


def _without_slivers(amount: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The amount `[x, y, ...]`, with that of each bin that is mostly closed moved to the nearest that is not."""
    moved = np.zeros_like(amount)
    np.add.at(moved, tuple(distance_transform_edt(share < MOSTLY, return_distances=False, return_indices=True)), amount)
    return moved
