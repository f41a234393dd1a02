"""One network at some points, for all splits at once, with derivatives carried forward through its layers.

Arrays are (members, features, points); a member is one split's own copy of the networks. They are so small that
calls cost more than arithmetic, so gradients are written out here, not recorded by autograd. The code is the same
for NumPy arrays, whose calls are cheapest on a CPU, and for tensors on a GPU.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

Array = Any


class Layer(NamedTuple):
    weight: Array  # (members, out, in)
    bias: Array  # (members, out, 1)
    to_weight: Array  # gradients are added to these two
    to_bias: Array


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else torch


def softplus(z: Array) -> tuple[Array, Array]:
    """Its value and its slope."""
    xp = library(z)
    value = xp.log1p(xp.exp(-abs(z))) + z * (z > 0)
    return value, xp.exp(z - value)


def _product(matrix: Array, x: Array) -> Array:
    return matrix * x if matrix.shape[-1] == 1 else matrix @ x


class Silu:
    """z·σ(z), with its first three derivatives. The nth is n·σ⁽ⁿ⁻¹⁾ + z·σ⁽ⁿ⁾."""

    def __init__(self, z: Array) -> None:
        self.tanh = library(z).tanh(z * 0.5)
        self.sigmoid = self.tanh * 0.5
        self.rest = 0.5 - self.sigmoid
        self.sigmoid += 0.5
        self.value = z * self.sigmoid
        self.excess = self.value * self.rest  # z·σ'
        self.slope = self.sigmoid + self.excess

    def bend(self) -> Array:
        self.rise = self.sigmoid * self.rest  # σ'
        bend = self.rise * 2
        bend -= self.tanh * self.excess
        return bend

    def twist(self) -> Array:
        twist = self.excess * 2
        twist += self.tanh
        twist *= self.rise
        twist *= -3
        twist += self.excess
        return twist


class Pass:
    """Call `carry` for derivatives of `output`. For gradients, call `carry_back` if it was called, and then `back`."""

    def __init__(self, layers: list[Layer], x: Array) -> None:
        self.layers, self.inputs = layers, [x]
        self.units: list[Silu] = []
        self.to_sums: list[Array] = []  # the gradients that reach each hidden layer through the derivatives
        for layer in layers:
            self.output = _product(layer.weight, self.inputs[-1])
            self.output += layer.bias
            if layer is not layers[-1]:
                self.units.append(Silu(self.output))
                self.inputs.append(self.units[-1].value)

    def back(self, gradient: Array) -> Array:
        """Take the gradient at the output to the weights, and give that at the first layer's sums."""
        for index in reversed(range(len(self.layers))):
            weight, _, to_weight, to_bias = self.layers[index]
            to_weight += gradient @ self.inputs[index].mT
            to_bias += gradient.sum(-1, keepdims=True)
            if index:
                gradient = _product(weight.mT, gradient)
                gradient *= self.units[index - 1].slope
                if self.to_sums:
                    gradient += self.to_sums[index - 1]
        return gradient

    def carry(self, directions: Array, diffusion: Array = None) -> Array:
        """The output's derivatives along `directions` of the input, (k, 1, inputs, 1), as (k, members, 1, points).

        With a `diffusion` they are x, y and t, and the last comes out as ∂t - diffusion·Δ. The two pass through a layer
        in the same way, so their sum needs one matrix product, not two.
        """
        self.diffusion, self.carried, self.kept = diffusion, [directions], []
        for layer, unit in zip(self.layers, self.units):
            before, bend = _product(layer.weight, self.carried[-1]), unit.bend()
            after, steepness, spread = before * unit.slope, None, None
            if diffusion is not None:
                steepness, spread = before[0] * before[0], bend * diffusion
                steepness += before[1] * before[1]
                after[2] -= spread * steepness
            self.carried.append(after)
            self.kept.append((before, bend, steepness, spread))
        return _product(self.layers[-1].weight, self.carried[-1])

    def carry_back(self, gradient: Array) -> Array:
        """Take the gradient at the derivatives to the weights, and give that at the diffusion."""
        to_diffusion = 0
        for index in reversed(range(len(self.layers))):
            weight, _, to_weight, _ = self.layers[index]
            to_weight += _product(gradient if index else gradient.sum(-1, keepdims=True), self.carried[index].mT).sum(0)
            if not index:
                break
            unit, (before, bend, steepness, spread) = self.units[index - 1], self.kept[index - 1]
            gradient = _product(weight.mT, gradient)
            to_sum = gradient[0] * before[0]
            for part, along in zip(gradient[1:], before[1:]):
                to_sum += part * along
            to_sum *= bend
            if self.diffusion is not None:
                steep, twist, spreading = gradient[2] * steepness, unit.twist(), gradient[2] * spread
                twist *= steep
                twist *= self.diffusion
                to_sum -= twist
                steep *= bend
                to_diffusion = to_diffusion - steep.sum(1, keepdims=True)
                spreading *= 2
            gradient *= unit.slope
            if self.diffusion is not None:
                gradient[:2] -= before[:2] * spreading
            self.to_sums.insert(0, to_sum)
        return to_diffusion
