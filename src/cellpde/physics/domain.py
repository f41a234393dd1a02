"""Where the cells live: equal bins over a field whose walls let nothing through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.fft import dct, idct


@dataclass(frozen=True, eq=False)
class Domain:
    """Its operators take fields of shape (bins, members). A member is one variant of the laws, solved alongside."""

    shape: Sequence[int]
    size: Sequence[float]
    order: int = 2  # 4 is more exact on smooth fields, but can dip below zero
    radii: np.ndarray = field(default_factory=lambda: np.zeros(1))  # within which each member's cells sense others

    def laplacian(self, values: np.ndarray) -> np.ndarray:
        return self._laplacian @ values

    def sense(self, density: np.ndarray) -> np.ndarray:
        """ū, the density under a Gaussian kernel whose standard deviation is the sensing radius."""
        if not self.radii[0]:
            return density
        sensed = self._blur(density, self.radii[0])
        for member in np.flatnonzero(self.radii[: density.shape[1]] != self.radii[0]):
            sensed[:, [member]] = self._blur(density[:, [member]], self.radii[member])
        return sensed

    @cached_property
    def stiffness(self) -> float:
        """Gershgorin's bound on the Laplacian's eigenvalues."""
        return float(abs(self._laplacian).sum(1).max())

    @cached_property
    def _laplacian(self) -> sparse.csr_array:
        """Finite volumes: along each axis δ²/h², or (δ² - δ⁴/12)/h² at order 4, with no flux across the outer faces."""
        axes = []
        for n, side in zip(self.shape, self.size):
            across_faces = sparse.eye_array(n, format="csr")[1:] - sparse.eye_array(n, format="csr")[:-1]
            second = -across_faces.T @ across_faces
            axes.append((second if self.order == 2 else second - second @ second / 12) * (n / side) ** 2)
        return sparse.kronsum(axes[1], axes[0], format="csr").astype(np.float32)

    @cached_property
    def _kernels(self) -> dict[float, list[np.ndarray]]:
        """For each radius R and axis, the matrix that multiplies the cosine mode k by exp(-k²R²/2)."""

        def along(n: int, side: float, radius: float) -> np.ndarray:
            transfer = np.exp(-((np.pi * np.arange(n) / side * radius) ** 2) / 2)
            return idct(transfer[:, None] * dct(np.eye(n), axis=0), axis=0).astype(np.float32)

        return {radius: [along(*axis, radius) for axis in zip(self.shape, self.size)] for radius in set(self.radii)}

    def _blur(self, density: np.ndarray, radius: float) -> np.ndarray:
        along_x, along_y = self._kernels[radius]
        blurred = (along_x @ density.reshape(self.shape[0], -1)).reshape(*self.shape, -1)
        return (along_y @ blurred).reshape(density.shape)


def regrid(u: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The same cells on other equal bins over the same field; further axes are kept."""
    for axis, new in enumerate(shape):
        if new != (old := u.shape[axis]):
            edges, own = np.linspace(0, old, new + 1)[:, None], np.arange(old)
            overlap = np.maximum(np.minimum(edges[1:], own + 1) - np.maximum(edges[:-1], own), 0) * new / old
            rows, shares = np.moveaxis(u, axis, 0), sparse.csr_array(overlap, dtype=np.result_type(u, np.float32))
            u = np.moveaxis((shares @ rows.reshape(old, -1)).reshape(new, *rows.shape[1:]), 0, axis)
    return u
