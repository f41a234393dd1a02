"""The layers of the three networks, for all splits at once, with derivatives carried forward through them.

Tensors are (members, features, points); a member is one split's own copy of the networks.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import silu, softplus

from cellpde.model.architecture import layer_sizes

Layers = list[tuple[Tensor, Tensor]]  # weights (members, out, in) and biases (members, out, 1)


def initial_weights(inputs: int, width: int, seed: int) -> list[Tensor]:
    """Weights and biases in turn, as `torch.nn.Linear` would draw them."""
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)
        for fan_in, fan_out in layer_sizes(inputs, width)
        for shape in ((fan_out, fan_in), (fan_out, 1))
    ]


def sums(layers: Layers, x: Tensor) -> list[Tensor]:
    """Each layer's values before its activation; the last is the output."""
    values: list[Tensor] = []
    for weight, bias in layers:
        values.append(torch.baddbmm(bias, weight, silu(values[-1]) if values else x))
    return values


def positive_with_slope(layers: Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    """A network of one input under softplus, and its derivative."""
    values, slope = sums(layers, x), layers[0][0]
    for z, (weight, _) in zip(values, layers[1:]):
        slope = torch.bmm(weight, _Slope.apply(z) * slope)
    return softplus(values[-1]), slope * torch.sigmoid(values[-1])


class Derivatives(NamedTuple):
    steepness: Tensor  # |∇u|²
    change: Tensor  # u_t - diffusion·Δu

    @classmethod
    def of(cls, layers: Layers, values: list[Tensor], scale: Tensor, diffusion: Tensor) -> "Derivatives":
        """Of the density network, given its `sums` at inputs that are `scale` times x, y and t.

        u_t and Δu pass through a layer in the same way, so their sum needs one matrix product, not two.
        """
        x, y, mixed = (layers[0][0] * scale).split(1, 2)
        for z, (weight, _) in zip(values, layers[1:]):
            x, y, mixed = (torch.bmm(weight, part) for part in _Carry.apply(z, x, y, mixed, diffusion))
        slope, steepness = torch.sigmoid(values[-1]), x * x + y * y
        return cls(slope * slope * steepness, slope * (mixed - diffusion * (1 - slope) * steepness))


def _silu_derivatives(z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The first three of z·σ(z). The nth is n·σ⁽ⁿ⁻¹⁾ + z·σ⁽ⁿ⁾."""
    s = torch.sigmoid(z)
    s1 = torch.addcmul(s, s, s, value=-1)
    s2 = torch.addcmul(s1, s1, s, value=-2)
    s3 = torch.addcmul(s1, s1, s1, value=-6)
    return s.addcmul_(z, s1), (z * s2).add_(s1, alpha=2), s3.mul_(z).add_(s2, alpha=3)


# Autograd would get these two right unaided, but with more passes over memory.
class _Slope(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        slope, ctx.bend, _ = _silu_derivatives(z)
        return slope

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.bend


class _Carry(torch.autograd.Function):
    """The chain rule through SiLU at z, for ∂x, ∂y and ∂t - diffusion·Δ."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, x: Tensor, y: Tensor, mixed: Tensor, diffusion: Tensor) -> tuple[Tensor, ...]:
        slope, bend, twist = _silu_derivatives(z)
        steepness, spread = (x * x).addcmul_(y, y), bend * diffusion
        ctx.save_for_backward(x, y, mixed, diffusion, slope, bend, twist, steepness, spread)
        return slope * x, slope * y, (slope * mixed).addcmul_(spread, steepness, value=-1)

    @staticmethod
    def backward(ctx: Any, to_x: Tensor, to_y: Tensor, to_mixed: Tensor) -> tuple[Tensor, ...]:
        x, y, mixed, diffusion, slope, bend, twist, steepness, spread = ctx.saved_tensors
        steep, spreading = to_mixed * steepness, to_mixed * spread
        to_z = (to_x * x).addcmul_(to_y, y).addcmul_(to_mixed, mixed).mul_(bend)
        return (
            to_z.addcmul_(steep * twist, diffusion, value=-1),
            (to_x * slope).addcmul_(spreading, x, value=-2),
            (to_y * slope).addcmul_(spreading, y, value=-2),
            to_mixed * slope,
            steep.mul_(bend).sum(1, keepdim=True).neg_(),
        )
