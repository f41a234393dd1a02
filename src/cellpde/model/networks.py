"""The three networks, for all splits at once, with derivatives carried forward through the layers.

Every tensor's first axis is the member: one split's own copy of the networks.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import silu, softplus

from cellpde.model.architecture import layer_sizes

Layers = list[tuple[Tensor, Tensor]]  # weights (members, in, out) and biases (members, 1, out)


def initial_weights(inputs: int, width: int, seed: int) -> list[Tensor]:
    """Weights and biases in turn, as `torch.nn.Linear` would draw them."""
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator).T
        for fan_in, fan_out in layer_sizes(inputs, width)
        for shape in ((fan_out, fan_in), (fan_out, 1))
    ]


def forward(layers: Layers, x: Tensor) -> Tensor:
    """The output before its activation."""
    for weight, bias in layers[:-1]:
        x = silu(torch.baddbmm(bias, x, weight))
    weight, bias = layers[-1]
    return torch.baddbmm(bias, x, weight)


def silu_slopes(z: Tensor) -> tuple[Tensor, Tensor]:
    """The first and second derivatives of z·σ(z)."""
    s = torch.sigmoid(z)
    bell = s - s * s
    return s + z * bell, bell * (2 + z * (1 - 2 * s))


def positive_with_slope(layers: Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    """A network of one input under softplus, and its derivative."""
    slope = torch.ones_like(x)
    for weight, bias in layers[:-1]:
        z = torch.baddbmm(bias, x, weight)
        x, slope = silu(z), torch.bmm(slope, weight) * silu_slopes(z)[0]
    weight, bias = layers[-1]
    z = torch.baddbmm(bias, x, weight)
    return softplus(z), torch.bmm(slope, weight) * torch.sigmoid(z)


class Trace(NamedTuple):
    """The density network's pass over some points, kept so that derivatives can follow it."""

    layers: Layers
    sums: list[Tensor]  # each layer's values before the activation

    @classmethod
    def of(cls, layers: Layers, points: Tensor) -> "Trace":
        sums = []
        for weight, bias in layers:
            sums.append(torch.baddbmm(bias, silu(sums[-1]) if sums else points, weight))
        return cls(layers, sums)

    @property
    def density(self) -> Tensor:
        return softplus(self.sums[-1])

    def derivatives(self, scale: Tensor, diffusion: Tensor) -> tuple[Tensor, Tensor]:
        """|∇u|² and u_t - diffusion·Δu, where the network's inputs are `scale` times x, y and t.

        u_t and Δu pass through a layer in the same way, so their sum needs one matrix product, not two.
        """
        first = self.layers[0][0] * scale[:, None]
        x, y, mixed = first[:, :1], first[:, 1:2], first[:, 2:]
        for z, (weight, _) in zip(self.sums, self.layers[1:]):
            slope, bend = silu_slopes(z)
            carried = [slope * x, slope * y, slope * mixed - diffusion * bend * (x * x + y * y)]
            x, y, mixed = torch.bmm(torch.cat(carried, 1), weight).chunk(3, 1)
        slope, steepness = torch.sigmoid(self.sums[-1]), x * x + y * y
        return slope * slope * steepness, slope * (mixed - diffusion * (1 - slope) * steepness)
