"""Lasting jumps in the count, a sign that the detection and not the cells changed between frames."""

import numpy as np

from cellpde.io.bad_frames import counts_around_steps
from cellpde.io.well import Well

JUMP = 1.25  # the factor by which a sudden count departs from its trend
PLAIN_GROWTH = np.log(2)  # 1/day: doubling in a day needs no explaining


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
