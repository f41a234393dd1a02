"""Where simulated cells live: the walls, the flow, and the density that a cell senses."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter

from cellpde.simulation.cells import Cells
from cellpde.simulation.figures import Figures

PIXEL = 0.01  # mm; a quarter of the usual sensing radius


class Dish:
    """A rectangle from (0, 0) to `extent` with the field at its centre, perhaps cut by a round wall."""

    def __init__(self, figures: Figures) -> None:
        self.figures = figures
        # A drift empties one end and fills the other; both stay a window's breadth from the field.
        self.margin = figures.window + np.abs(figures.drift) * figures.hours / 24
        self.extent = figures.size + 2 * self.margin
        self.centre = self.extent / 2 + figures.off_centre
        self.radius = figures.round_well / 2 or np.inf
        self.pixels = np.round(self.extent / PIXEL).astype(int)

    def inside(self, xy: np.ndarray) -> np.ndarray:
        return np.linalg.norm(xy - self.centre, axis=-1) <= self.radius

    def pixel_centres(self, shape: np.ndarray) -> np.ndarray:
        return (np.moveaxis(np.indices(tuple(shape)), 0, -1) + 0.5) * self.extent / shape

    def sensed(self, xy: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """The density of the other cells around each, or of those that `among` marks, under a Gaussian kernel."""
        shape, size = self.pixels, self.extent
        pixel = np.ravel_multi_index((xy / size * shape).astype(int).T, shape, mode="clip")
        density = np.bincount(pixel, among, minlength=shape.prod()).reshape(shape) * (shape / size).prod()
        itself = 1 if among is None else among
        others = self._smooth(density).ravel()[pixel] - itself / (2 * np.pi * self.figures.sensing_radius**2)
        return others / self._open_share[pixel] if self.figures.round_well else others

    def carry(self, cells: Cells, dt: float) -> None:
        """Move the cells with the flow. The vortex turns each ring rigidly, so it compresses nothing."""
        if swirl := self.figures.swirl:
            reach = min(min(self.figures.size) / 2, self.radius - np.hypot(*self.figures.off_centre))
            z = (cells.xy - self.extent / 2) @ [1, 1j]
            z *= np.exp(4j * swirl / reach * np.maximum(1 - np.abs(z) / reach, 0) * dt)
            cells.xy = np.column_stack([z.real, z.imag]) + self.extent / 2
        cells.xy = cells.xy + np.multiply(self.figures.drift, dt)

    def reflect(self, cells: Cells) -> None:
        """Mirror the position and the velocity of each cell that has passed a wall."""
        if self.figures.round_well:
            out = ~self.inside(cells.xy)
            distance = np.linalg.norm(cells.xy[out] - self.centre, axis=1, keepdims=True)
            normal = (cells.xy[out] - self.centre) / distance
            cells.xy[out] -= 2 * np.minimum(distance - self.radius, self.radius) * normal
            cells.velocity[out] -= 2 * (cells.velocity[out] * normal).sum(1, keepdims=True) * normal
        cells.velocity[(cells.xy < 0) | (cells.xy > self.extent)] *= -1
        cells.xy = np.abs(self.extent - np.abs(self.extent - np.abs(cells.xy)))

    def _smooth(self, image: np.ndarray) -> np.ndarray:
        return gaussian_filter(image, self.figures.sensing_radius * self.pixels / self.extent)

    @cached_property
    def _open_share(self) -> np.ndarray:
        """Of the kernel at each pixel, so that a cell does not mistake a round wall for free space."""
        return self._smooth(self.inside(self.pixel_centres(self.pixels)).astype(float)).ravel()
