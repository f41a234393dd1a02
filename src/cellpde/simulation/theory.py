"""The long-wave, long-time D of cells that push, adhere or exclude each other, and the density that they sense.

Both are given at `DENSITIES`.
"""

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import j0, j1, jn_zeros

from cellpde.errors import CellpdeError
from cellpde.simulation.figures import Figures
from cellpde.simulation.forces import Potential
from cellpde.simulation.laws import DENSITIES, walk_coefficient

NODES = DENSITIES[::20]  # near enough that each solution starts the next
RADII, SPAN = 200, 4  # the pair correlation is solved at this many distances, out to so many reaches of the force
ITERATIONS, MIXING, TOLERANCE = 2000, 0.5, 1e-7  # of the damped fixed-point iteration


def lattice_laws(figures: Figures) -> tuple[np.ndarray, np.ndarray]:
    """With the share φ of sites filled, the flux is -(1 - φ)∇(wu) - wu∇φ, so D = w + (1 - φ)u·dw/du."""
    u, site = DENSITIES, figures.lattice**2
    sensed = u * (1 - site / (2 * np.pi * figures.sensing_radius**2))  # no other cell is on a cell's own site
    w = np.interp(sensed, u, walk_coefficient(figures))
    return w + np.maximum(1 - u * site, 0) * u * np.gradient(w, u), sensed


def pair_force_laws(figures: Figures) -> tuple[np.ndarray, np.ndarray]:
    """The flux is -∇P, with the virial pressure P = uw - (u²/4)∫rV'(r)g(r)d²r; so D = dP/du.

    The pair correlation g also shifts the density that a cell senses, to u∫K(r)g(r)d²r. At densities where no even
    state is stable, the cells clump and D is given as 0.
    """
    potential, walk = Potential.of(figures), walk_coefficient(figures)
    fluid = HypernettedChain(potential)
    r, radius = fluid.r, figures.sensing_radius
    virial = fluid.areas * r**2 * potential.force_over_distance(r**2) * (r < potential.reach) / 4
    kernel = fluid.areas * np.exp(-(r**2) / (2 * radius**2)) / (2 * np.pi * radius**2)

    rows = []
    for node in NODES:
        if (g := fluid.pair_correlation(node, np.interp(node, DENSITIES, walk))) is None:
            break
        rows.append((virial @ g, 1 + kernel @ (g - 1)))
    stable = NODES[: len(rows)]
    if len(rows) < len(NODES) and not figures.adhesion:
        raise CellpdeError("theory gives no D for cells that push so hard; lower pushing, or raise motility")
    if len(rows) < 4:
        return np.zeros_like(DENSITIES), DENSITIES

    u = DENSITIES
    coefficient, sensed_share = make_interp_spline(stable, rows)(np.minimum(u, stable[-1])).T
    pressure = u * np.interp(u * sensed_share, u, walk) + u**2 * coefficient
    diffusion = np.maximum(np.gradient(pressure, u, edge_order=2), 0) * (u <= stable[-1])
    return diffusion, u * sensed_share


class HypernettedChain:
    """The pair correlation g = exp(-V/w + γ) of an even fluid, closed by Ornstein and Zernike's γ̂ = uĉ²/(1 - uĉ).

    Here c = g - 1 - γ, and a hat is the Fourier transform in the plane, by quadrature at the zeros of J₀.
    """

    def __init__(self, potential: Potential) -> None:
        *zeros, last = jn_zeros(0, RADII + 1)
        span = SPAN * potential.reach
        self.r, k = np.multiply(zeros, span / last), np.divide(zeros, span)
        self.areas = 4 * np.pi * (span / last / j1(zeros)) ** 2
        bessel = j0(np.outer(k, self.r))
        self.forward, self.backward = bessel * self.areas, bessel.T / (np.pi * (span * j1(zeros)) ** 2)
        self.energy = potential.energy(self.r)
        self.indirect = np.zeros(RADII)  # γ, kept to start the next density

    def pair_correlation(self, u: float, w: float) -> np.ndarray | None:
        """g at `r`, or None if the fluid is unstable."""
        for _ in range(ITERATIONS):
            with np.errstate(over="ignore", invalid="ignore"):
                g = np.exp(self.indirect - self.energy / w)
                direct = self.forward @ (g - 1 - self.indirect)
            if not (np.isfinite(direct).all() and (u * direct < 1).all()):
                break
            change = self.backward @ (u * direct**2 / (1 - u * direct)) - self.indirect
            self.indirect += MIXING * change
            if np.abs(change).max() < TOLERANCE:
                return g
        return None
