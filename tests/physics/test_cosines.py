import numpy as np
import pytest

from cellpde.physics.cosines import OnModes


@pytest.mark.parametrize("bins", [40, 65, 203])
@pytest.mark.parametrize("radius", [None, 1.0, 6.0])
def test_a_cosine_is_multiplied_by_its_factor_on_short_and_long_axes(bins, radius):
    k = np.pi * np.arange(bins) / bins
    factors = -(k**2) if radius is None else np.exp(-((k * radius) ** 2) / 2)
    cosines, operator = np.cos(np.outer(np.arange(bins) + 0.5, k)), OnModes(factors)
    assert bool(operator.blocks) == (bins > 64 and radius != 6.0)
    misses = np.abs(operator(cosines) - cosines * factors).max(0)
    assert misses[: 2 * bins // 3].max() < 1e-3 * np.abs(factors).max() and misses.max() < 0.05 * np.abs(factors).max()
    np.testing.assert_allclose(operator(np.eye(bins)).sum(0), factors[0], atol=1e-6)
    np.testing.assert_allclose(operator(np.stack([cosines] * 2))[1], operator(cosines))
