"""A linear operator along one axis that multiplies each cosine mode by a factor."""

import numpy as np
from scipy.fft import dct, idct

LONGEST_DENSE = 64  # bins; on a longer axis the matrix is banded, so that its cost grows only as the field does
TAPER, REACH = 10, 15  # bins: the kernel is multiplied by exp(-(distance/TAPER)⁶), which leaves nothing beyond REACH
TOLERANCE = 1e-3  # of the largest factor, over the longer two thirds of the waves; a wide blur fails, and stays dense
ROWS = 20  # of a banded matrix that are applied at once


class OnModes:
    def __init__(self, factors: np.ndarray) -> None:
        n, banded = len(factors), _banded(factors)
        modes = dct(np.eye(n), axis=0) * (factors if banded is None else banded)[:, None]
        self.matrix, self.blocks = idct(modes, axis=0).astype(np.float32), []
        for start in () if banded is None else range(0, n, ROWS):
            rows, columns = slice(start, start + ROWS), slice(max(start - REACH, 0), start + ROWS + REACH)
            self.blocks.append((rows, columns, self.matrix[rows, columns].copy()))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Along the last axis but one."""
        if not self.blocks:
            return self.matrix @ values
        result = np.empty_like(values)
        for rows, columns, block in self.blocks:
            np.matmul(block, values[..., columns, :], out=result[..., rows, :])
        return result


def _banded(factors: np.ndarray) -> np.ndarray | None:
    """The factors of the tapered kernel, where that is quicker and all but the same. It takes 4% off the largest k²."""
    if (n := len(factors)) <= LONGEST_DENSE:
        return None
    kernel = idct(np.append(factors, 2 * factors[-1] - factors[-2]), 1)
    tapered = dct(kernel * np.exp(-((np.arange(n + 1) / TAPER) ** 6)), 1)[:n]
    tapered += factors[0] - tapered[0]  # so that no cell is lost
    return tapered if np.abs(tapered - factors)[: 2 * n // 3].max() < TOLERANCE * np.abs(factors).max() else None
