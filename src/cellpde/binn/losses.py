"""The loss terms. Each gives one number for each member of the stack."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from cellpde import config
from cellpde.binn.networks import Binn
from cellpde.physics.equation import rate
from cellpde.physics.system import System

FLOOR = 0.02  # of U in the generalised loss, so that an empty bin cannot take all the weight
CHI2_UNIT = 100.0  # the χ² that counts as a loss of 1: far above the PDE term's effect, and below a broken bound's
DIRECTION = {"rising": 1, "falling": -1, "any": 0}
NODES, WEIGHTS = (torch.tensor(part[:, None]).float() for part in roots_sh_legendre(4))  # on (0, 1)


class Stencil(NamedTuple):
    """The space about a collocation point: itself, and three points at 120° a small `step` away.

    Then Δf = 4·(mean of the three - f)/step². That needs one pass through the network, where nested autograd would
    take about three times as long; `time_step` gives U_t likewise.
    """

    step: float
    time_step: float

    def offsets(self) -> Tensor:
        """(3, 5, 1): in x, y and t, of the centre, the three, and the centre a moment later."""
        x, y = self.step * np.array([[0, 1, -0.5, -0.5, 0], [0, 0, 0.75**0.5, -(0.75**0.5), 0]])
        return torch.tensor(np.array([x, y, [0, 0, 0, 0, self.time_step]]), dtype=torch.float64)[..., None]

    def laplacian(self, values: Tensor) -> Tensor:
        centre, around = values.split([1, 3], 1)
        return (around - centre).sum(1, keepdim=True) * (4 / 3 / self.step**2)

    def sense(self, density: Tensor) -> Tensor:
        return density


def mean_square(x: Tensor) -> Tensor:
    return x.square().flatten(1).mean(1)


def data_loss(predicted: Tensor, observed: Tensor, gamma: float) -> Tensor:
    """Least squares for noise that grows as U ** gamma; ordinary at gamma = 0."""
    error = predicted - observed
    return mean_square(error / predicted.detach().clamp(min=FLOOR) ** gamma if gamma else error)


class Laws:
    """The laws' networks for one step. A pass costs far more than its points do, so each law's first pass also takes
    the fixed densities U at which the other loss terms need it. Those values are `fixed`, by name.
    """

    def __init__(self, binn: Binn, U: Tensor) -> None:
        self.binn, self.U, self.fixed = binn, U.expand(binn.members, -1), dict[str, Tensor]()

    def __call__(self, name: str, U: Tensor) -> Tensor:
        if name in self.fixed or not self.U.numel():
            return self.binn.law(name, U)
        both = self.binn.law(name, torch.cat([U.flatten(1), self.U], 1))
        asked, self.fixed[name] = both.split([U[0].numel(), self.U.shape[1]], 1)
        return asked.view(U.shape)


def residual(laws: Laws, stencil: Stencil, U: Tensor, rate_factor: Tensor) -> Tensor:
    """U_t - T·(∇·(D∇U) + G·U), a day, from U at the stencil's points, (members, populations, 5, n)."""
    nodes, weights, sizes = NODES.to(U), WEIGHTS.to(U), laws.binn.sizes
    system = sizes.system

    def law(name: str, U: Tensor) -> Tensor:
        match system.roles[name].kind:
            case "D" if system.pushing:
                return laws(name, 0 * U[:, :1, :1])
            case "D":  # (1/U)∫D, by Gauss-Legendre quadrature
                return (laws(name, U.unsqueeze(2) * nodes) * weights).sum(2)
            case "C":  # which multiplies a density
                return laws(name, U) * sizes.u_max
        return laws(name, U)

    def pressure(name: str, U: Tensor) -> Tensor:
        """∫(D - D(0))/U, likewise."""
        return ((laws(name, U.unsqueeze(2) * nodes) - law(name, U)[..., None]) * weights / nodes).sum(2)

    now, later = U.split([4, 1], 2)
    pressures = [partial(pressure, system.name("D", k)) for k in range(system.count * system.pushing)]
    changes = rate(system.terms([partial(law, name) for name in system.roles], pressures), stencil, now.unbind(1))
    return (later - now[:, :, :1])[:, :, 0] / stencil.time_step - rate_factor * torch.stack(changes, 1)[:, :, 0]


def chi_square(coefficients: Tensor, rows: Tensor) -> Tensor:
    """|A·c - b|², for each member's spline coefficients c of the laws, and its `rows` [A, b]."""
    return (torch.bmm(rows[..., :-1], coefficients[..., None]) - rows[..., -1:]).square().sum((1, 2)) / CHI2_UNIT


def bio_loss(laws: Tensor, system: System, settings: config.Loss) -> Tensor:
    """How far D and G, among `laws` (·, members, n) at evenly rising densities, break their bounds and trends."""
    total = torch.zeros_like(laws[0, :, 0])
    rules = {"D": (settings.diffusion_bounds, settings.diffusion_trend)}
    rules["G"] = (settings.growth_bounds, settings.growth_trend)
    bounded = [(law, rules[role.kind]) for law, role in zip(laws, system.roles.values()) if role.kind in rules]
    for law, ((low, high), trend) in bounded:
        against = (-DIRECTION[trend] * law.diff() * (law.shape[1] - 1)).relu()
        total = total + (mean_square(law - law.clamp(low, high)) + mean_square(against)) / max(high - low, 1e-12) ** 2
    return total
