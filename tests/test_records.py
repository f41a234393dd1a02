import numpy as np
import pytest

from cellpde.records import rounded


@pytest.mark.parametrize("digits", [4, 9])
def test_rounding_gives_the_number_that_would_be_printed(digits):
    rng = np.random.default_rng(0)
    values = [*rng.normal(size=2000) * 10 ** rng.uniform(-9, 12, 2000), 0, 1e-3, 1000, 99999.9999999, np.nan, -np.inf]
    np.testing.assert_array_equal(rounded(values, digits), [float(f"{value:.{digits}g}") for value in values])
    assert rounded([1e-200, 1e300, 5e-324], digits) == pytest.approx([1e-200, 1e300, 0], rel=1e-12, abs=1e-300)
