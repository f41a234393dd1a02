"""What the microscope and the segmenter make of simulated cells."""

import numpy as np

from cellpde.simulation.figures import Figures


def in_view(xy: np.ndarray, figures: Figures) -> np.ndarray:
    """Whether each cell, measured from the field's corner, is imaged and clear of the dropped border."""
    in_field = ((xy >= figures.border) & (xy <= np.subtract(figures.size, figures.border))).all(1)
    return in_field & (np.abs(xy[:, 0] - figures.size[0] / 2) >= figures.tile_gap / 2)


def detected(count: int, frame: int, figures: Figures, rng: np.random.Generator) -> np.ndarray:
    """Whether the segmenter finds each cell of a frame."""
    return rng.random(count) < figures.detected * (figures.bad_count if frame + 1 == figures.bad_frame else 1)


def false_cells(count: int, frame: int, figures: Figures, rng: np.random.Generator) -> np.ndarray:
    """What is taken for cells beside the `count` true ones: a bad frame's specks, and the middle frame's stray."""
    found = np.empty((0, 2))
    if frame + 1 == figures.bad_frame and figures.bad_count > 1:
        specks = rng.random((round(count * (figures.bad_count - 1)), 2)) * figures.size
        found = specks[in_view(specks, figures)]
    if figures.stray and frame == figures.frames // 2:
        found = np.vstack([found, [figures.size[0] + figures.stray, rng.random() * figures.size[1]]])
    return found


def stated_size(figures: Figures) -> tuple[float, float]:
    """The field as the user gives it, or as a reader would infer it from a stray row."""
    width, height = (length * (1 + figures.oversize) for length in figures.size)
    return max(width, figures.size[0] + figures.stray), height
