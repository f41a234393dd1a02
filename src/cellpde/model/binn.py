"""The biologically-informed network: density, diffusion and growth, for a stack of splits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from cellpde.model.architecture import INPUTS, Architecture
from cellpde.model.networks import Derivatives, Layers, initial_weights, positive_with_slope, sums


class Networks(NamedTuple):
    """Views of some members' weights. Points are (members, 3, n) in mm and days; U is (members, 1, n)."""

    layers: Layers
    centre: Tensor
    scale: Tensor
    diffusion_scale: float
    growth_scale: float

    def density(self, points: Tensor) -> Tensor:
        return softplus(self._sums(points)[-1])

    def growth(self, U: Tensor) -> Tensor:
        return self.growth_scale * sums(self.layers[8:], U)[-1]

    def laws(self, U: Tensor) -> Tensor:
        """D and G, (members, 2, n), at the densities `U` (n,)."""
        U = U.expand(len(self.layers[0][0]), 1, -1)
        return torch.cat([self.diffusion_scale * softplus(sums(self.layers[4:8], U)[-1]), self.growth(U)], 1)

    def residual(self, points: Tensor, rate_factor: Tensor) -> Tensor:
        """U_t - T·(∇·(D∇U) + G·U), a day."""
        values = self._sums(points)
        U, scale = softplus(values[-1]), self.diffusion_scale * rate_factor
        D, slope = positive_with_slope(self.layers[4:8], U)
        steepness, change = Derivatives.of(self.layers[:4], values, self.scale, scale * D)
        return change - scale * slope * steepness - rate_factor * self.growth(U) * U

    def _sums(self, points: Tensor) -> list[Tensor]:
        return sums(self.layers[:4], (points - self.centre[:, None]) * self.scale[:, None])


class Binn(nn.Module):
    """One row of `weights` for each split, so that Adam keeps each split's state apart."""

    centre: Tensor
    scale: Tensor

    def __init__(self, architecture: Architecture, weights: Tensor) -> None:
        super().__init__()
        self.architecture, self.shapes = architecture, architecture.shapes
        self.weights = nn.Parameter(weights)
        self.register_buffer("centre", torch.tensor(architecture.centre))
        self.register_buffer("scale", torch.tensor(architecture.scale))

    @classmethod
    def new(cls, architecture: Architecture, splits: int, seed: int) -> "Binn":
        """Every split starts from the same weights."""
        sizes = enumerate(zip(INPUTS, architecture.widths))
        row = torch.cat([part.flatten() for k, size in sizes for part in initial_weights(*size, 3 * seed + k)])
        return cls(architecture, row.repeat(splits, 1))

    def networks(self, weights: Tensor | None = None) -> Networks:
        """The networks of every split, or of the given rows of weights."""
        flat = (self.weights if weights is None else weights).split([a * b for a, b in self.shapes], 1)
        parts = [part.view(-1, *shape) for part, shape in zip(flat, self.shapes)]
        layers, sizes = list(zip(parts[::2], parts[1::2])), self.architecture
        return Networks(layers, self.centre, self.scale, sizes.diffusion_scale, sizes.growth_scale)

    def forward(self, points: Tensor) -> Tensor:
        """Each split's density in cells/mm², (splits, n), at `points` (n, 3) of x, y and t."""
        networks, splits = self.networks(), len(self.weights)
        parts = [networks.density(part.T.expand(splits, -1, -1))[:, 0] for part in points.split(4096)]
        return self.architecture.u_max * torch.cat(parts, 1)

    def laws(self, u: Tensor) -> Tensor:
        """Each split's D and G, (2, splits, n), at the densities `u` (n,)."""
        return self.networks().laws(u / self.architecture.u_max).transpose(0, 1)
