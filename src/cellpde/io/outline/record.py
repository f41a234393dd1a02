"""The outline of a well, in mm on the data's own axes: a cell is at `well.origin + xy`, cropped or not."""

from typing import Any, Self

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt

from cellpde.records import Record

ROUNDING = 1e-9  # mm; a cell on a wall is inside
DRAWN_POINTS = 360  # on a circle, and on each side of the rectangle that cuts it
SAMPLES, STRIDE = 233, 144  # a Fibonacci lattice in each bin, which measures a strip to 0.5%


class Circle(Record):
    centre: tuple[float, float]
    radius: float

    def depth(self, xy: np.ndarray) -> np.ndarray:
        """How far inside each point lies."""
        return self.radius - np.hypot(xy[..., 0] - self.centre[0], xy[..., 1] - self.centre[1])


class Strip(Record):
    """A gap between tiles, which cells cross unseen: from `low` to `high` in x (axis 0) or y (axis 1)."""

    axis: int
    low: float
    high: float


class Mask(Record):
    """Pixels `[x, y]` that fill the outline's rectangle."""

    shape: tuple[int, int]
    runs: tuple[int, ...]  # the lengths of closed and open runs in turn, along the flattened pixels

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        changes = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
        return cls(shape=pixels.shape, runs=tuple(np.diff(changes, prepend=0, append=pixels.size).tolist()))

    def pixels(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs).reshape(self.shape)


class Outline(Record):
    low: tuple[float, float]  # the corners of the bounding rectangle
    high: tuple[float, float]
    circle: Circle | None = None
    strips: tuple[Strip, ...] = ()
    mask: Mask | None = None
    trimmed: tuple[float, float] = (0.0, 0.0)  # how much narrower and lower than the field the rectangle is
    strays: int = 0  # rows that lie where no cell can be seen

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, **rest: Any) -> Self:
        return cls.model_validate({"low": low, "high": high, **rest})

    @property
    def size(self) -> tuple[float, float]:
        return self.high[0] - self.low[0], self.high[1] - self.low[1]

    @property
    def is_rectangle(self) -> bool:
        """Whether cells can be, and are seen, all over the bounding rectangle."""
        return not (self.circle or self.strips or self.mask)

    def inside(self, xy: np.ndarray) -> np.ndarray:
        """Whether a cell can be at each point `[..., 2]`."""
        inside = np.ones(xy.shape[:-1], bool)
        for axis in (0, 1):
            inside &= (xy[..., axis] >= self.low[axis] - ROUNDING) & (xy[..., axis] <= self.high[axis] + ROUNDING)
        if self.circle:
            inside &= self.circle.depth(xy) >= -ROUNDING
        if self.mask:
            inside &= self._look_up(self.mask.pixels(), xy)
        return inside

    def observed(self, xy: np.ndarray) -> np.ndarray:
        """Whether a cell can be at each point, and would be seen there."""
        observed = self.inside(xy)
        for strip in self.strips:
            observed &= (xy[..., strip.axis] <= strip.low + ROUNDING) | (xy[..., strip.axis] >= strip.high - ROUNDING)
        return observed

    def open_share(self, centres: list[np.ndarray], spacing: np.ndarray) -> np.ndarray:
        """Of each bin, the share that is `observed`."""
        offsets = ((np.outer(np.arange(SAMPLES), [1, STRIDE]) % SAMPLES + 0.5) / SAMPLES - 0.5) * spacing
        columns = np.stack(np.meshgrid(*centres, indexing="ij"), -1)
        return np.array([self.observed(column[:, None] + offsets).mean(1) for column in columns])

    def clearance(self, xy: np.ndarray) -> np.ndarray:
        """How far each observed point is from the nearest wall or strip; at most 0 for the others."""
        distances = [side for k in (0, 1) for side in (xy[..., k] - self.low[k], self.high[k] - xy[..., k])]
        distances += [np.maximum(one.low - xy[..., one.axis], xy[..., one.axis] - one.high) for one in self.strips]
        if self.circle:
            distances.append(self.circle.depth(xy))
        if self.mask:
            to_closed = distance_transform_edt(np.pad(self.mask.pixels(), 1), np.divide(self.size, self.mask.shape))
            distances.append(self._look_up(to_closed[1:-1, 1:-1], xy))
        return np.min(distances, axis=0)

    def describe(self) -> str:
        """One sentence for a note."""
        box = f"{self.size[0]:.3f} x {self.size[1]:.3f} mm"
        if self.mask:
            parts = [f"the mask, which opens {self.mask.pixels().mean():.0%} of {box}"]
        elif self.circle:
            parts = [f"a round well {2 * self.circle.radius:.3f} mm across, seen over {box}"]
        elif any(self.trimmed):
            parts = [f"{box}, the field less {1e3 * self.trimmed[0]:.0f} µm in x and {1e3 * self.trimmed[1]:.0f} in y"]
        else:
            parts = [f"the whole field, {box}"]
        parts += [f"{'xy'[one.axis]} = {one.low:.3f} to {one.high:.3f} mm is not imaged" for one in self.strips]
        if self.strays:
            parts.append(f"{self.strays} stray {'row is' if self.strays == 1 else 'rows are'} left out")
        return f"Cells can be in {'; '.join(parts)}."

    def paths(self) -> list[np.ndarray]:
        """Closed lines `[points, 2]` to draw: the walls, and then one round each strip."""
        lines = self._mask_lines(self.mask) if self.mask else [self._wall()]
        for strip in self.strips:
            corners = np.array([self.low, self.high])
            corners[:, strip.axis] = strip.low, strip.high
            lines.append(_box(*corners))
        return lines

    def _look_up(self, image: np.ndarray, xy: np.ndarray) -> np.ndarray:
        pixel = ((xy - self.low) / self.size * image.shape).astype(int).clip(0, np.subtract(image.shape, 1))
        return image[pixel[..., 0], pixel[..., 1]]

    def _wall(self) -> np.ndarray:
        box = _box(np.array(self.low), np.array(self.high))
        if not self.circle:
            return box
        angle = np.linspace(0, 2 * np.pi, DRAWN_POINTS, endpoint=False)
        ring = self.circle.centre + self.circle.radius * np.column_stack([np.cos(angle), np.sin(angle)])
        points = np.vstack([ring, *np.linspace(box[:-1], box[1:], DRAWN_POINTS)])
        points = points[self.inside(points)]
        order = np.argsort(np.angle((points - points.mean(0)) @ [1, 1j]))  # the region is convex
        return points[[*order, order[0]]]

    def _mask_lines(self, mask: Mask) -> list[np.ndarray]:
        lines = contour_generator(z=np.pad(mask.pixels().T, 1).astype(float)).lines(0.5)
        return [self.low + (np.asarray(line) - 0.5) / mask.shape * self.size for line in lines]


def _box(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.where([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], high, low)
