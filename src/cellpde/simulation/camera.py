"""What the microscope and the segmenter make of simulated cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellpde.io.well import NO_TRACK, Well, whole_bins
from cellpde.simulation.cells import Frame
from cellpde.simulation.figures import Figures
from cellpde.simulation.tracker import Tracker


def film(figures: Figures, t: np.ndarray, frames: Sequence[Frame], rng: np.random.Generator) -> Well:
    """An unnamed well of the cells as they are found, with their tracks and parents if those are asked for."""
    tracker = Tracker(figures, rng.spawn(1)[0])  # a stream of its own, so that tracking changes no position
    cells, kinds, tracks = [], [], []
    for frame, (xy, ancestor, kind) in enumerate(frames):
        if figures.jitter:
            xy = xy + rng.normal(0, figures.jitter, xy.shape)
        miscount = figures.bad_count if frame + 1 == figures.bad_frame else 1
        in_view = _in_view(xy, figures)
        found = in_view & (rng.random(len(xy)) < figures.detected * miscount)
        specks = rng.random((round(found.sum() * max(miscount - 1, 0)), 2)) * figures.size
        false = specks[_in_view(specks, figures)]
        if figures.stray and frame == figures.frames // 2:
            false = np.vstack([false, [figures.size[0] + figures.stray, rng.random() * figures.size[1]]])
        cells.append(np.vstack([xy[found], false]))
        kinds.append(np.resize(kind[found], len(cells[-1])))  # false cells take the true ones' colours
        if figures.tracks:
            tracks.append(np.append(tracker.follow(xy, ancestor, in_view)[found], np.full(len(false), NO_TRACK)))
    # The field as the user gives it, or as a reader would infer it from a stray row
    width, height = (length * (1 + figures.oversize) for length in figures.size)
    nx, ny = map(int, whole_bins(size := (max(width, figures.size[0] + figures.stray), height)))
    well = Well.from_cells("", "", t, tuple(cells), size, (nx, ny))
    well = replace(well, kinds=tuple(kinds)) if figures.names else well
    return replace(well, tracks=tuple(tracks), parents=tracker.parents(tracks)) if figures.tracks else well


def _in_view(xy: np.ndarray, figures: Figures) -> np.ndarray:
    """Whether each cell, measured from the field's corner, is imaged and clear of the dropped border."""
    in_field = ((xy >= figures.border) & (xy <= np.subtract(figures.size, figures.border))).all(1)
    return in_field & (np.abs(xy[:, 0] - figures.size[0] / 2) >= figures.tile_gap / 2)
