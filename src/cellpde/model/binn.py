"""The biologically-informed network: density, diffusion and growth, for a stack of splits."""

import torch
from torch import Tensor, nn

from cellpde.model.architecture import INPUTS, Architecture, layer_sizes
from cellpde.model.equation import Outputs


class Binn(nn.Module):
    """One row of `weights` for each split, so that Adam keeps each split's state apart."""

    def __init__(self, architecture: Architecture, weights: Tensor) -> None:
        super().__init__()
        self.architecture, self.weights = architecture, nn.Parameter(weights)

    @classmethod
    def new(cls, architecture: Architecture, splits: int, seed: int) -> "Binn":
        """Every split starts from the same weights."""
        sizes = enumerate(zip(INPUTS, architecture.widths))
        row = torch.cat([part for k, size in sizes for part in _initial_weights(*size, 3 * seed + k)])
        return cls(architecture, row.repeat(splits, 1))

    def outputs(self, weights: Tensor, **inputs: Tensor) -> tuple[Tensor, ...]:
        """For these rows of weights, any of `density`, `residual` and `laws`, each at its own input."""
        return Outputs.apply(weights, self.architecture, inputs)

    def forward(self, points: Tensor) -> Tensor:
        """Each split's density in cells/mm², (splits, n), at `points` (n, 3) of x, y and t."""
        parts = [self.outputs(self.weights, density=part.T[None])[0][:, 0] for part in points.split(512)]
        return self.architecture.u_max * torch.cat(parts, 1)

    def laws(self, u: Tensor) -> Tensor:
        """Each split's D and G, (2, splits, n), at the densities `u` (n,)."""
        return self.outputs(self.weights, laws=u / self.architecture.u_max)[0].transpose(0, 1)


def _initial_weights(inputs: int, width: int, seed: int) -> list[Tensor]:
    """Weights and biases in turn, as `torch.nn.Linear` would draw them."""
    generator = torch.Generator().manual_seed(seed)
    return [
        torch.empty(count).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)
        for fan_in, fan_out in layer_sizes(inputs, width)
        for count in (fan_out * fan_in, fan_out)
    ]
