"""The biologically-informed network: density, diffusion and growth, for a stack of splits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from cellpde.model.architecture import INPUTS, Architecture
from cellpde.model.networks import Layers, Trace, forward, initial_weights, positive_with_slope


class Networks(NamedTuple):
    """Views of some members' weights. Points are (members, n, 3) in mm and days; U is (members, n, 1)."""

    layers: Layers
    centre: Tensor
    scale: Tensor
    diffusion_scale: Tensor
    growth_scale: Tensor

    def density(self, points: Tensor) -> Tensor:
        return softplus(forward(self.layers[:4], (points - self.centre) * self.scale))

    def diffusion(self, U: Tensor) -> Tensor:
        return self.diffusion_scale * softplus(forward(self.layers[4:8], U))

    def growth(self, U: Tensor) -> Tensor:
        return self.growth_scale * forward(self.layers[8:], U)

    def residual(self, points: Tensor, rate_factor: Tensor) -> Tensor:
        """U_t - T·(∇·(D∇U) + G·U), a day."""
        trace = Trace.of(self.layers[:4], (points - self.centre) * self.scale)
        U = trace.density
        D, slope = (self.diffusion_scale * part for part in positive_with_slope(self.layers[4:8], U))
        steepness, change = trace.derivatives(self.scale, rate_factor * D)
        return change - rate_factor * (slope * steepness + self.growth(U) * U)


class Binn(nn.Module):
    """One row of `weights` for each split, so that Adam keeps each split's state apart."""

    centre: Tensor
    scale: Tensor
    law_scales: Tensor

    def __init__(self, architecture: Architecture, weights: Tensor) -> None:
        super().__init__()
        self.architecture, self.shapes = architecture, architecture.shapes
        self.weights = nn.Parameter(weights)
        self.register_buffer("centre", torch.tensor(architecture.centre))
        self.register_buffer("scale", torch.tensor(architecture.scale))
        self.register_buffer("law_scales", torch.tensor([architecture.diffusion_scale, architecture.growth_scale]))

    @classmethod
    def new(cls, architecture: Architecture, splits: int, seed: int) -> "Binn":
        """Every split starts from the same weights."""
        sizes = enumerate(zip(INPUTS, architecture.widths))
        row = torch.cat([part.flatten() for k, size in sizes for part in initial_weights(*size, 3 * seed + k)])
        return cls(architecture, row.repeat(splits, 1))

    def networks(self, weights: Tensor | None = None) -> Networks:
        """The networks of every split, or of the given rows of weights."""
        flat = (self.weights if weights is None else weights).split([a * b for a, b in self.shapes], 1)
        parts = [part.unflatten(1, shape) for part, shape in zip(flat, self.shapes)]
        return Networks(list(zip(parts[::2], parts[1::2])), self.centre, self.scale, *self.law_scales)

    def forward(self, points: Tensor) -> Tensor:
        """Each split's density in cells/mm², (splits, n), at `points` (n, 3) of x, y and t."""
        networks, splits = self.networks(), len(self.weights)
        parts = [networks.density(part.expand(splits, -1, -1))[..., 0] for part in points.split(4096)]
        return self.architecture.u_max * torch.cat(parts, 1)

    def laws(self, u: Tensor) -> Tensor:
        """Each split's D and G, (2, splits, n), at the densities `u` (n,)."""
        networks, U = self.networks(), (u / self.architecture.u_max).expand(len(self.weights), -1)[..., None]
        return torch.stack([networks.diffusion(U), networks.growth(U)])[..., 0]
