"""Shifts of the whole pattern of cells between frames, as when the microscope's stage does not return to its place."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cellpde.io.well import Well, bin_cells

CHANCE = 6.0  # standard errors beyond which a match or a shift is no accident
FEWEST_CELLS = 20  # with fewer, drift cannot be told from cells that happen to move alike
PIXELS_APART = 3  # from one cell to the next
LEAST = 1.5  # pixels, half the way to the next cell: a smaller shift leaves the pattern in place
WIDTH, REACH = 1.5, 4  # of the Gaussian that weighs a pair of cells, in pixels; and how many widths are looked at
VAGUE = 0.75  # pixels of standard error, half the Gaussian's width: such a step has no peak to measure
TILES = 4  # along each axis, with equal counts; a flow or a front moves them differently, and a stage alike
MOST_CELLS = 2000  # of a frame are paired, which fixes a shift to well under a pixel
ROUNDS = 4  # of Newton's method, from a start within about a pixel


class Shift(NamedTuple):
    """In pixels. The error of each axis is estimated from the `[tile, axis]` shares that tiles have in it."""

    by: np.ndarray
    shares: np.ndarray
    variance: np.ndarray  # the least, as if the cells were independent

    @property
    def is_real(self) -> bool:
        error = np.sqrt(np.maximum((self.shares**2).sum(0), self.variance)) + 1e-9
        return bool(np.hypot(*self.by) > LEAST and np.hypot(*self.by / error) > CHANCE)


def stage_drift(well: Well) -> list[str]:
    """A note if all parts of the field shift alike, over the series or in one step."""
    if not well.cells or (typical := np.median([len(xy) for xy in well.cells])) < FEWEST_CELLS:
        return []
    wanted = np.sqrt(np.prod(well.size) / typical) / PIXELS_APART
    nx, ny = (int(np.clip(16 * round(side / wanted / 16), 32, 512)) for side in well.size)
    pixel = np.divide(well.size, (nx, ny))
    peaks = _peaks(well.cells, well.size, (nx, ny))
    if not peaks or np.hypot(*np.array([*peaks.values(), sum(peaks.values())]).T).max() <= LEAST:
        return []
    steps = {k: _refined(well.cells[k - 1] / pixel, well.cells[k] / pixel, peak) for k, peak in peaks.items()}
    steps = {k: step for k, step in steps.items() if step.variance.max() < VAGUE**2}
    jolts = [k for k, step in steps.items() if step.is_real]
    if steps and (shift := Shift(*(np.sum(part, 0) for part in zip(*steps.values())))).is_real:
        when = "over the series"
    elif jolts:
        largest = max(jolts, key=lambda k: np.hypot(*steps[k].by))
        shift, when = steps[largest], f"at {well.t[largest] * 24:.4g} h"
    else:
        return []
    dx, dy = (shift.by * pixel * 1e3).round().astype(int)
    return [
        f"The cells shift together by about ({dx}, {dy}) µm {when}, which suggests stage drift or a flow; "
        "the fit allows for small shifts, but registering the images is safer."
    ]


def _peaks(cells: tuple[np.ndarray, ...], size: tuple[float, float], shape: tuple[int, int]) -> dict[int, np.ndarray]:
    """By frame, the peak of its cross-correlation with the one before, where that stands clear of its surroundings."""
    # A band-pass keeps the scale of single cells, and drops that of colonies and fronts
    k2 = np.add.outer(np.fft.fftfreq(shape[0]) ** 2, np.fft.rfftfreq(shape[1]) ** 2) * (2 * np.pi) ** 2
    band, period = np.exp(-k2 / 2) - np.exp(-k2 * 8), np.array(shape)
    spectra = (np.fft.rfft2(bin_cells((xy,), size, shape)[..., 0]) for xy in cells)
    offsets, peaks = np.arange(-10, 11), {}
    for frame, (earlier, later) in enumerate(pairwise(spectra), 1):
        correlation = np.fft.irfft2(band * later * earlier.conj(), shape)
        peak = np.array(np.unravel_index(correlation.argmax(), shape))
        around = correlation[np.ix_(*(peak[:, None] + offsets) % period[:, None])]
        if around[10, 10] > CHANCE * max(around[np.hypot.outer(offsets, offsets) > 4].std(), correlation.std()):
            core = np.maximum(around[8:13, 8:13], 0)
            centre = np.array([core.sum(1), core.sum(0)]) @ offsets[8:13] / core.sum()
            peaks[frame] = (peak + period // 2) % period - period // 2 + centre
    return peaks


def _refined(earlier: np.ndarray, later: np.ndarray, shift: np.ndarray) -> Shift:
    """The commonest offset between the frames' cells, with a sandwich estimate of its error.

    It solves Σ w d = 0 over the pairs, where d is their offset less the shift. The slope Σ w (1 - d²/WIDTH²) is small
    where cells wander far, and the error then large.
    """
    earlier = earlier[:: 1 + len(earlier) // MOST_CELLS]
    pairs = KDTree(earlier + shift).sparse_distance_matrix(KDTree(later), REACH * WIDTH, output_type="ndarray")
    offsets = later[pairs["j"]] - earlier[pairs["i"]]
    for _ in range(ROUNDS):
        d = offsets - shift
        weights = np.exp(-(d**2).sum(1, keepdims=True) / (2 * WIDTH**2))
        slope = np.maximum((weights * (1 - d**2 / WIDTH**2)).sum(0), 1)
        shift = shift + ((weights * d).sum(0) / slope).clip(-0.5, 0.5)
    by_cell, by_tile = np.zeros(earlier.shape), np.zeros((TILES**2, 2))
    np.add.at(by_cell, pairs["i"], weights * d / slope)
    column, line = earlier.T.argsort().argsort() * TILES // len(earlier)
    np.add.at(by_tile, column * TILES + line, by_cell)
    return Shift(shift, by_tile, (by_cell**2).sum(0))
