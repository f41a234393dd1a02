"""The three networks joined by the equation. Each function gives its value, and the way back for its gradient."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from cellpde.model.architecture import Architecture
from cellpde.model.networks import Array, Layer, Pass, library, softplus

Outcome = tuple[Array, Callable[[Array], Any]]


class Networks:
    """Views of some members' weights. Points are (members, 3, n) in mm and days; U is (members, 1, n)."""

    def __init__(self, architecture: Architecture, weights: Array) -> None:
        self.sizes, self.xp, shapes = architecture, library(weights), architecture.shapes
        self.gradient = self.xp.zeros_like(weights)
        ends = list(accumulate((rows * columns for rows, columns in shapes), initial=0))
        own, to = (
            [flat[:, a:b].reshape(-1, *shape) for a, b, shape in zip(ends, ends[1:], shapes)]
            for flat in (weights, self.gradient)
        )
        layers = list(map(Layer, own[::2], own[1::2], to[::2], to[1::2]))
        self.of_density, self.of_diffusion, self.of_growth = layers[:4], layers[4:8], layers[8:]
        like = {"dtype": weights.dtype, "device": weights.device}
        self.centre, self.scale = self.xp.asarray([architecture.centre, architecture.scale], **like)[..., None]
        self.axes = self.xp.eye(3, **like)[:, None, :, None]

    def density(self, points: Array) -> Outcome:
        network = Pass(self.of_density, (points - self.centre) * self.scale)
        U, slope = softplus(network.output)
        return U, lambda gradient: network.back(gradient * slope)

    def laws(self, U: Array) -> Outcome:
        """D and G, (members, 2, n), at the densities `U` (n,)."""
        diffusion, growth = Pass(self.of_diffusion, U[None, None]), Pass(self.of_growth, U[None, None])
        (D, slope), D_scale, G_scale = softplus(diffusion.output), self.sizes.diffusion_scale, self.sizes.growth_scale

        def back(gradient: Array) -> None:
            diffusion.back(D_scale * slope * gradient[:, :1])
            growth.back(G_scale * gradient[:, 1:])

        return self.xp.concatenate([D_scale * D, G_scale * growth.output], 1), back

    def residual(self, collocation: Array) -> Outcome:
        """U_t - D·ΔU - D'·|∇U|² - G·U, a day. The fourth row of `collocation` is the rate factor on D and G."""
        density = Pass(self.of_density, (collocation[:, :3] - self.centre) * self.scale)
        D_scale, G_scale = (
            scale * collocation[:, 3:] for scale in (self.sizes.diffusion_scale, self.sizes.growth_scale)
        )
        U, p = softplus(density.output)  # p and q are the slopes of the two softplus functions
        diffusion, growth = Pass(self.of_diffusion, U), Pass(self.of_growth, U)
        raw, q = softplus(diffusion.output)
        [rise] = diffusion.carry(self.axes[:1, :, :1])
        D, D_slope, G = D_scale * raw, D_scale * q * rise, G_scale * growth.output
        x, y, mixed = density.carry(self.axes * self.scale, D)
        steepness, spread = x * x + y * y, p * (D * (1 - p) + D_slope * p)

        def back(to: Array) -> None:
            to_steepness, to_spread = -2 * to * spread, -to * steepness
            to_D = density.carry_back(self.xp.stack([to_steepness * x, to_steepness * y, to * p]))
            to_D, to_slope = D_scale * q * (to_D + to_spread * p * (1 - p)), D_scale * q * to_spread * p * p
            diffusion.carry_back(to_slope[None])
            to_U = self.of_diffusion[0].weight.mT @ diffusion.back(to_D + to_slope * (1 - q) * rise)
            to_U += self.of_growth[0].weight.mT @ growth.back(-to * G_scale * U) - to * G
            to_p = to * mixed + to_spread * (D * (1 - 2 * p) + 2 * D_slope * p)
            density.back(p * (to_U + to_p * (1 - p)))

        return p * mixed - spread * steepness - G * U, back


class Outputs(torch.autograd.Function):
    """Named functions of `Networks` at their inputs, as one step for autograd."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, architecture: Architecture, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        ctx.networks = Networks(architecture, as_array(weights))
        values, ctx.backs = zip(*(getattr(ctx.networks, name)(as_array(x)) for name, x in inputs.items()))
        return tuple(map(torch.as_tensor, values))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        for back, gradient in zip(ctx.backs, gradients):
            back(as_array(gradient))
        return torch.as_tensor(ctx.networks.gradient), None, None


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().numpy() if tensor.is_cpu else tensor.detach()
