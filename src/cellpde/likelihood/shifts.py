"""The microscope's stage does not return exactly to its place. Left alone, its shifts would pass for diffusion."""

from functools import cache

import numpy as np
from scipy.fft import irfft, rfft
from scipy.special import chdtri

NUDGE = 0.1  # bins
FALSE_ALARM = 1e-3  # the chance of finding shifts where there are none


def shifted(field: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The field moved by `shift` bins along its first two axes, with its mirror image coming in at the edge."""
    for axis in np.flatnonzero(shift).tolist():
        rows = np.moveaxis(field, axis, -1)
        n = rows.shape[-1]
        phase = np.exp(-1j * np.pi * np.arange(n + 1) * shift[axis] / n).astype(np.complex64)
        field = np.moveaxis(irfft(rfft(np.concatenate([rows, rows[..., ::-1]], -1)) * phase)[..., :n], -1, axis)
    return np.ascontiguousarray(field)


def response_to_shift(field: np.ndarray) -> np.ndarray:
    """(nx, ny, 2): the derivative of `shifted` in each axis."""
    return np.dstack([_derivative(field.shape[0]) @ field, field @ _derivative(field.shape[1]).T])


@cache
def _derivative(bins: int) -> np.ndarray:
    forwards, backwards = (shifted(np.eye(bins, dtype=np.float32), np.array([by])) for by in (NUDGE, -NUDGE))
    return (forwards - backwards) / (2 * NUDGE)


def leftover(blocks: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each interval's shift by least squares, and its variance, from blocks of [ν, -∂ν/∂x, -∂ν/∂y] over `count` bins.

    Beyond a bin they are no longer linear.
    """
    whole = blocks.sum(1)
    information = np.einsum("fii->fi", whole)[:, 1:] + 1e-9
    return np.clip(whole[:, 0, 1:] / information, -1, 1), whole[:, 0, :1] / count / information + 1e-9


def steady(shifts: np.ndarray, variances: np.ndarray, intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean velocity of measured shifts (intervals, 2), and its standard error, which grows with any jolts."""
    information = (intervals[:, None] ** 2 / variances).sum(0)
    velocity = (intervals[:, None] * shifts / variances).sum(0) / information
    scatter = ((shifts - intervals[:, None] * velocity) ** 2 / variances).sum(0) / max(len(shifts) - 1, 1)
    return velocity, np.sqrt(np.maximum(scatter, 1) / information)


def believable(shifts: np.ndarray, variances: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """A steady drift plus jolts that are shrunk by empirical Bayes. Each is zero unless a χ² test finds it."""
    velocity, errors = steady(shifts, variances, intervals)
    drift = intervals[:, None] * velocity * (np.sum((velocity / errors) ** 2) > chdtri(2, FALSE_ALARM))
    if ((jolts := shifts - drift) ** 2 / variances).sum() < chdtri(shifts.size, FALSE_ALARM):
        return drift
    spread = np.maximum(np.mean(jolts**2 - variances, 0), 0)
    return drift + jolts * spread / (spread + variances)
