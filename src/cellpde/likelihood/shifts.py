"""The microscope's stage does not return exactly to its place. Left alone, its shifts would pass for diffusion."""

import numpy as np
from scipy.fft import irfft, rfft
from scipy.special import chdtri

FALSE_ALARM = 1e-4  # the chance of finding shifts where there are none


def shifted(field: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The field moved by `shift` bins along its first two axes, with its mirror image coming in at the edge."""
    for axis in np.flatnonzero(shift).tolist():
        rows = np.moveaxis(field, axis, -1)
        n = rows.shape[-1]
        phase = np.exp(-1j * np.pi * np.arange(n + 1) * shift[axis] / n).astype(np.complex64)
        field = np.moveaxis(irfft(rfft(np.concatenate([rows, rows[..., ::-1]], -1)) * phase)[..., :n], -1, axis)
    return np.ascontiguousarray(field)


def response_to_shift(field: np.ndarray, nudge: float = 0.1) -> np.ndarray:
    """(nx, ny, 2): the derivative of `shifted` in each axis."""
    return np.stack([shifted(field, by) - shifted(field, -by) for by in nudge * np.eye(2)], -1) / (2 * nudge)


def believable(shifts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Measured shifts, (frames, 2), shrunk by empirical Bayes; all zero unless a χ² test finds them together."""
    if (shifts**2 / variances).sum() < chdtri(shifts.size, FALSE_ALARM):
        return np.zeros_like(shifts)
    spread = np.maximum(np.mean(shifts**2 - variances, 0), 0)
    return shifts * spread / (spread + variances)
