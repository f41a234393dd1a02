"""The likelihood's unknowns as one vector: each law's spline coefficients, a lag, sensing and memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from cellpde.physics.laws import Curves
from cellpde.physics.system import ONE, System

INNER_KNOTS = np.array([0.12, 0.3, 0.6])  # shares of the top density; closer at low density, where laws bend most
LAG_LENGTHS = np.array([0.08, 0.16, 0.28])  # shares of the experiment; a longer lag cannot be told from crowding
SIZE = len(INNER_KNOTS) + 4
DIFFUSION, GROWTH = slice(0, SIZE), slice(SIZE, 2 * SIZE)  # of one population

KNOTS = np.concatenate([np.zeros(4), INNER_KNOTS, np.ones(4)])
NODES = np.convolve(KNOTS[1:-1], np.ones(3) / 3, "valid")  # a straight line's coefficients are its values here
splines = BSpline(KNOTS, np.eye(SIZE), 3)  # of u / top, as (densities, SIZE)

SAMPLES = np.linspace(0, 1, 48) ** 1.3  # where a curve is sampled to find its coefficients; spaced like the knots
PROJECTION = np.linalg.pinv(splines(SAMPLES))  # from those samples to the coefficients, by least squares


@dataclass(frozen=True)
class Layout:
    """Where each unknown is."""

    system: System = ONE

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Each law's coefficients, by name."""
        return {name: slice(k * SIZE, (k + 1) * SIZE) for k, name in enumerate(self.system.roles)}

    @cached_property
    def laws(self) -> slice:
        return slice(0, SIZE * len(self.parts))

    @cached_property
    def lag(self) -> slice:
        return slice(self.laws.stop, self.laws.stop + len(LAG_LENGTHS))

    @property
    def sensing(self) -> int:
        """The log of the radius over its first guess."""
        return self.lag.stop

    @property
    def memory(self) -> slice:
        """Two for each population, in standard deviations: what the frames leave open of persistence and variety, and
        how much more slowly than the equation says short waves fade among pushing cells.
        """
        return slice(self.sensing + 1, self.count)

    @cached_property
    def count(self) -> int:
        return self.sensing + 1 + 2 * self.system.count

    def of(self, kinds: str) -> np.ndarray:
        """A mask of the coefficients of these kinds of law."""
        mask = np.repeat([role.kind in kinds for role in self.system.roles.values()], SIZE)
        return np.pad(mask, (0, self.count - len(mask)))

    def sizes(self, unknowns: np.ndarray, pace: float, top: float) -> np.ndarray:
        """Each coefficient's natural size. A positive law has its own; G's is `pace`, and C's that for each `top`."""
        sizes = [
            unknowns[self.parts[name]].mean() if role.positive else pace / top if role.kind == "C" else pace
            for name, role in self.system.roles.items()
        ]
        return np.repeat(sizes, SIZE)

    def curves(self, unknowns: np.ndarray, top: float, u: np.ndarray | None = None) -> Curves:
        """The laws of unknowns (..., count), at the densities `u` or else up to `top`."""
        u = np.linspace(0, top, 200) if u is None else u
        basis = splines(np.minimum(u / top, 1)).T
        return Curves(u, *(unknowns[..., part] @ basis for part in self.parts.values()), system=self.system)

    def rate_factor(self, t: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
        """T(t) = 1 - Σ depth·shape(t). A shape is exp(-(t/length)²), rescaled to fall from 1 to 0 over the frames."""
        shapes = np.exp(-(((t - t[0]) / (t[-1] - t[0]) / LAG_LENGTHS[:, None]) ** 2))
        return 1 - unknowns[..., self.lag] @ ((shapes - shapes[:, -1:]) / (1 - shapes[:, -1:]))


class Splines(NamedTuple):
    """The laws that a well's likelihood is about."""

    layout: Layout
    top: float  # their highest density


SINGLE = Layout()
