"""Signs that the microscope or the detection, and not the cells, changed between frames."""

from itertools import pairwise

import numpy as np

from cellpde.io.bad_frames import counts_around_steps
from cellpde.io.well import Well, bin_cells

JUMP = 1.25  # the factor by which a sudden count departs from its trend
PLAIN_GROWTH = np.log(2)  # 1/day: doubling in a day needs no explaining
CHANCE = 6.0  # standard errors beyond which a match or a shift is no accident
FEWEST_CELLS = 20  # with fewer, drift cannot be told from cells that happen to move alike


def count_jumps(well: Well) -> list[str]:
    """A note on steps in the count that neither the steps around them nor chance explain."""
    before, after = counts_around_steps(well)
    steps, gaps = np.log(after / before), np.diff(well.t)
    rates = np.pad(steps / gaps, 2, constant_values=np.nan)
    trend = np.nanmedian([rates[:-4], rates[1:-3], rates[3:-1], rates[4:]], axis=0)
    surprise = np.abs(
        steps - np.clip(steps, np.minimum(2 * trend, 0) * gaps, np.maximum(2 * trend, PLAIN_GROWTH) * gaps)
    )
    sudden = np.flatnonzero(surprise > np.maximum(np.log(JUMP), 4 / np.sqrt(np.maximum(before, after))))
    if not len(sudden):
        return []
    i = sudden[surprise[sudden].argmax()]
    others = f" (one of {len(sudden)} such jumps)" if len(sudden) > 1 else ""
    return [
        f"The count jumps suddenly from {before[i]:,.0f} to {after[i]:,.0f} at {well.t[i + 1] * 24:.4g} h{others}; "
        "check the focus and the detection there."
    ]


def stage_drift(well: Well) -> list[str]:
    """A note if the whole pattern of cells shifts, as the cross-correlation of successive frames shows."""
    if not well.cells or (typical := np.median([len(xy) for xy in well.cells])) < FEWEST_CELLS:
        return []
    wanted = np.sqrt(np.prod(well.size) / typical) / 3  # three pixels from one cell to the next
    nx, ny = (int(np.clip(16 * round(side / wanted / 16), 32, 512)) for side in well.size)
    pixel = np.divide(well.size, (nx, ny))
    # A band-pass keeps the scale of single cells, and drops that of colonies and fronts
    k2 = np.add.outer(np.fft.fftfreq(nx) ** 2, np.fft.rfftfreq(ny) ** 2) * (2 * np.pi) ** 2
    band = np.exp(-k2 / 2) - np.exp(-k2 * 8)
    spectra = (np.fft.rfft2(bin_cells((xy,), well.size, (nx, ny))[..., 0]) for xy in well.cells)
    matches = [_match(np.fft.irfft2(band * later * earlier.conj(), (nx, ny))) for earlier, later in pairwise(spectra)]
    shifts, errors = np.array([shift for shift, _ in matches]), np.array([error for _, error in matches])
    total = shifts.sum(0)
    jolts = np.hypot(*shifts.T) > np.maximum(1.5, CHANCE * errors)
    if np.hypot(*total) > max(1.5, CHANCE * np.linalg.norm(errors)):
        when = "over the series"
    elif jolts.any():
        total, when = shifts[jolts.argmax()], f"at {well.t[jolts.argmax() + 1] * 24:.4g} h"
    else:
        return []
    dx, dy = total * pixel * 1e3
    return [
        f"The cells shift together by about ({dx:.0f}, {dy:.0f}) µm {when}, which suggests stage drift; "
        "the fit allows for small shifts, but registering the images is safer."
    ]


def _match(correlation: np.ndarray) -> tuple[np.ndarray, float]:
    """Where the peak is and its standard error, in pixels; zeros if no peak stands clear of its surroundings."""
    shape = np.array(correlation.shape)
    peak = np.array(np.unravel_index(correlation.argmax(), correlation.shape))
    offsets = np.arange(-10, 11)
    around = correlation[np.ix_(*(peak[:, None] + offsets) % shape[:, None])]
    noise = max(around[np.hypot.outer(offsets, offsets) > 4].std(), correlation.std())
    if around[10, 10] <= CHANCE * noise:
        return np.zeros(2), 0.0
    core = np.maximum(around[8:13, 8:13], 0)
    centre = np.array([core.sum(1), core.sum(0)]) @ offsets[8:13] / core.sum()
    return (peak + shape // 2) % shape - shape // 2 + centre, 1.5 * noise / around[10, 10]
