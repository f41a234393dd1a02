"""Where the cells live: equal bins over a field, a round well or rings, whose walls let nothing through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from cellpde.physics.cosines import OnModes


@dataclass(frozen=True, eq=False)
class Domain:
    """Its operators take fields of shape (bins, members). A member is one variant of the laws, solved alongside."""

    shape: Sequence[int]
    size: Sequence[float]
    open: np.ndarray | None = None  # which bins are inside the walls; by default all
    inner: float | None = None  # of a radial profile, the radius at which its first bin begins
    spectral: bool = False  # the field is a sum of cosines over the whole rectangle, and may dip below zero
    radii: np.ndarray = field(default_factory=lambda: np.zeros(1))  # within which each member's cells sense others

    def laplacian(self, values: np.ndarray) -> np.ndarray:
        if not self.spectral:
            return self._finite_volumes @ values
        along_x, along_y = self._second_derivatives
        result = self._along_y(along_y, values)
        result += self._along_x(along_x, values)
        return result

    def sense(self, density: np.ndarray) -> np.ndarray:
        """ū, the density under a Gaussian kernel whose standard deviation is the sensing radius."""
        if not self.radii[0]:
            return density
        sensed = self._blur(density, self.radii[0])
        for member in self._unlike_first if density.shape[1] > 1 else ():
            sensed[:, member] = self._blur(density[:, member].copy(), self.radii[member])
        return sensed

    @cached_property
    def stiffness(self) -> float:
        """A bound on the Laplacian's eigenvalues; for finite volumes, Gershgorin's."""
        return sum(k2[-1] for k2 in self._k2) if self.spectral else float(abs(self._finite_volumes).sum(1).max())

    @cached_property
    def _finite_volumes(self) -> sparse.csr_array:
        """-V⁻¹·Gᵀ·A·G, for the gradients G across faces of area A, and bins of volume V. In rings both go as r."""
        volumes = np.ones(self.shape)
        if self.inner is not None:
            volumes *= self.inner + (np.arange(self.shape[0])[:, None] + 0.5) * self.size[0] / self.shape[0]
        closed, parts = ~np.ones(volumes.size, bool) if self.open is None else ~self.open.ravel(), []
        for axis, (n, side) in enumerate(zip(self.shape, self.size)):
            factors = [sparse.eye_array(count, format="csr") for count in self.shape]
            factors[axis] = factors[axis][1:] - factors[axis][:-1]
            across = sparse.kron(*factors, format="csr")
            areas = abs(across) @ volumes.ravel() / 2 * (abs(across) @ closed == 0)
            parts.append(across.T @ (across * areas[:, None]) * (n / side) ** 2)
        return sparse.csr_array(-(parts[0] + parts[1]) / volumes.reshape(-1, 1), dtype=np.float32)

    @cached_property
    def _unlike_first(self) -> list[int]:
        return np.flatnonzero(self.radii != self.radii[0]).tolist()

    @cached_property
    def _k2(self) -> list[np.ndarray]:
        return [(np.pi * np.arange(n) / side) ** 2 for n, side in zip(self.shape, self.size)]

    @cached_property
    def _second_derivatives(self) -> list[OnModes]:
        return [OnModes(-k2) for k2 in self._k2]

    @cached_property
    def _kernels(self) -> dict[float, list[OnModes]]:
        return {radius: [OnModes(np.exp(-k2 * radius**2 / 2)) for k2 in self._k2] for radius in set(self.radii)}

    def _blur(self, density: np.ndarray, radius: float) -> np.ndarray:
        along_x, along_y = self._kernels[radius]
        return self._along_y(along_y, self._along_x(along_x, density))

    def _along_x(self, operator: OnModes, values: np.ndarray) -> np.ndarray:
        return operator(values.reshape(self.shape[0], -1)).reshape(values.shape)

    def _along_y(self, operator: OnModes, values: np.ndarray) -> np.ndarray:
        return operator(values.reshape(*self.shape, -1)).reshape(values.shape)


def regrid(u: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The same cells on other equal bins over the same field; further axes are kept."""
    for axis, new in enumerate(shape):
        if new != (old := u.shape[axis]):
            edges, own = np.linspace(0, old, new + 1)[:, None], np.arange(old)
            overlap = np.maximum(np.minimum(edges[1:], own + 1) - np.maximum(edges[:-1], own), 0) * new / old
            rows, shares = np.moveaxis(u, axis, 0), sparse.csr_array(overlap, dtype=np.result_type(u, np.float32))
            u = np.moveaxis((shares @ rows.reshape(old, -1)).reshape(new, *rows.shape[1:]), 0, axis)
    return u
