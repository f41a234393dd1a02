"""Whether cells cross the rim of the field. The solver keeps them in, but a field is mostly a window on a larger well.

At a wall, the cells that leave come back as their mirror image; at a window, others come in instead. For steps of RMS
s, that adds √(2/π)·s·u to the variance of the count along each unit of the edge. In cosine modes it is a source b on
the edge, which then spreads as any ripple does.
"""

import numpy as np

from cellpde.likelihood.frames import Frames, to_modes

OPEN = 0.2  # the share of that variance from which a rim is open: walls show 0 ± 0.1, and windows about a half
STRIP_STEPS, STRIP_BINS = 2, 3  # it is judged against the variance in a strip of so many steps, and at least bins
RIM = 0.5  # of a step: most cells that cross the edge come from this near it
WIDEST_RIM = 0.25  # of the field; a rim of whole bins may take up to twice this


def within_rim(
    frames: Frames, white: np.ndarray, level: np.ndarray, variances: np.ndarray, spreading: np.ndarray
) -> np.ndarray:
    """The bins that crossing cells leave alone; all of them if the rim is a wall.

    The arguments are (nx, ny, intervals): the innovations, whitened by mode and by place; the density over its mean;
    and by mode, the innovations' variance over that of counted cells, and k²·D·dt.
    """
    step = float(np.sqrt(2 * spreading[0, 1].mean() / frames.k2[0, 1]))
    source = np.exp(-spreading) * np.sqrt(np.sqrt(2 / np.pi) * step / variances)
    along_x = _evidence(white, level, source, frames.size[0], step)
    along_y = _evidence(white.swapaxes(0, 1), level.swapaxes(0, 1), source.swapaxes(0, 1), frames.size[1], step)
    score, information = along_x + along_y
    x, y = (np.minimum(np.arange(n), np.arange(n)[::-1]) * h for n, h in zip(frames.shape, frames.spacing))
    depth = np.minimum.outer(x, y)
    kept = depth > min(RIM * step, np.quantile(depth, WIDEST_RIM))
    return kept | (score < OPEN * information or kept.mean() < 1 - 2 * WIDEST_RIM)


def _evidence(white: np.ndarray, level: np.ndarray, source: np.ndarray, side: float, step: float) -> np.ndarray:
    """The score and the information of that share, from the two edges of the first axis, as far as they hold cells.

    Even modes see the sum of the edges, and odd ones their difference. The innovations' part p along a source has the
    variance 1 + share·λ, where λ = |b|².
    """
    rows = max(STRIP_BINS, round(STRIP_STEPS * step / side * len(white)))
    strip = np.mean(np.concatenate([white[:rows], white[-rows:]]) ** 2, (0, 1))
    modes, filled = to_modes(white) / np.sqrt(strip + 1e-30), np.minimum(level[[0, -1]].mean((0, 1)), 1)
    source = source * np.sqrt(4 / side)  # two edges, each where a cosine is √(2/side)
    source[0] /= np.sqrt(2)
    total = np.zeros(2)
    for parity in (np.s_[::2], np.s_[1::2]):
        size = (source[parity] ** 2).sum(0)
        excess = (source[parity] * modes[parity]).sum(0) ** 2 - size  # λ(p² - 1)
        total += (np.array([excess, size**2]) * filled / (1 + size) ** 2).sum((1, 2))
    return total
