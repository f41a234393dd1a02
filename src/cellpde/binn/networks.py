"""The density, diffusion and growth networks. Each is a stack with one member for each split, trained side by side."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from cellpde.binn.record import Architecture
from cellpde.errors import CellpdeError
from cellpde.likelihood.priors import OFFSET

ACTIVATIONS = {"silu": nn.SiLU, "tanh": nn.Tanh, "gelu": nn.GELU}  # each must be smooth, since the PDE term bends it
POINTS_AT_ONCE = 768  # more would not stay in the cache


class Linear(nn.Module):
    """`nn.Linear` for a stack, on (members, features, points). The members start alike."""

    def __init__(self, members: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        drawn = (
            torch.empty(outputs, n).uniform_(-(inputs**-0.5), inputs**-0.5, generator=generator) for n in (inputs, 1)
        )
        self.weight, self.bias = (nn.Parameter(values.repeat(members, 1, 1)) for values in drawn)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.weight, x)


class Perceptron(nn.Module):
    """With `straight`, it is a line in x plus a network in √x, as laws bend most near zero. Both start flat."""

    def __init__(self, members: int, inputs: int, width: int, sizes: Architecture, seed: int, straight: bool) -> None:
        super().__init__()
        if sizes.activation not in ACTIVATIONS:
            raise CellpdeError(f"model.activation={sizes.activation}: choose from {', '.join(ACTIVATIONS)}")
        generator, shapes = torch.Generator().manual_seed(seed), pairwise([inputs, *[width] * sizes.depth])
        layers = ((Linear(members, *shape, generator), ACTIVATIONS[sizes.activation]()) for shape in shapes)
        self.hidden = nn.Sequential(*(module for layer in layers for module in layer))
        self.output = Linear(members, width, 1, generator)
        self.slope = nn.Parameter(torch.zeros(members, 1, 1)) if straight else None
        for parameter in self.output.parameters() if straight else ():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        if self.slope is None:
            return self.output(self.hidden(x))
        return torch.addcmul(self.output(self.hidden(2 * (x + OFFSET).sqrt() - 1)), self.slope, 2 * x - 1)


class Binn(nn.Module):
    """Points are (members, 3, n), of x, y and t less the architecture's centre. U = u / u_max is (members, ...)."""

    centre: Tensor
    scale: Tensor

    def __init__(self, sizes: Architecture, members: int, seed: int = 0) -> None:
        super().__init__()
        self.sizes, straight = sizes, sizes.top is not None
        self.of_density = Perceptron(members, 3, sizes.widths[0], sizes, 3 * seed, False)
        self.of_diffusion = Perceptron(members, 1, sizes.widths[1], sizes, 3 * seed + 1, straight)
        self.of_growth = Perceptron(members, 1, sizes.widths[2], sizes, 3 * seed + 2, straight)
        self.register_buffer("centre", torch.tensor(sizes.centre, dtype=torch.float64), persistent=False)
        self.register_buffer("scale", torch.tensor(sizes.scale)[:, None], persistent=False)

    def forward(self, points: Tensor) -> Tensor:
        """U, (members, 1, n)."""
        if self.sizes.radial:  # a step in y is then one along the ring
            (x, y, t), middle = points.split(1, 1), self.sizes.centre[0]
            points = torch.cat([x + y * y / (2 * (x + middle)), y, t], 1)
        return softplus(
            torch.cat([self.of_density(part) for part in (points * self.scale).split(POINTS_AT_ONCE, 2)], 2)
        )

    def diffusion(self, U: Tensor) -> Tensor:
        return self.sizes.diffusion_scale * softplus(self._law(self.of_diffusion, U))

    def growth(self, U: Tensor) -> Tensor:
        return self.sizes.growth_scale * self._law(self.of_growth, U) + self.sizes.growth_offset

    def _law(self, network: Perceptron, U: Tensor) -> Tensor:
        x = U if self.sizes.top is None else U * (self.sizes.u_max / self.sizes.top)
        return network(x.reshape(len(U), 1, -1)).reshape(U.shape)

    def laws(self, u: Tensor) -> Tensor:
        """Each member's D and G, (2, members, n), at the densities `u` (n,) in cells/mm²."""
        U = (u / self.sizes.u_max).to(self.scale).expand(self.members, -1)
        return torch.stack([self.diffusion(U), self.growth(U)])

    def density(self, points: Tensor) -> Tensor:
        """Each member's density in cells/mm², (members, n), at `points` (n, 3) of x, y and t."""
        return self.sizes.u_max * self((points - self.centre).to(self.scale).T.expand(self.members, -1, -1))[:, 0]

    @property
    def members(self) -> int:
        return len(self.of_density.output.bias)

    def weights(self) -> Tensor:
        """A row for each member, the density network's weights first."""
        return torch.cat([parameter.detach().flatten(1) for parameter in self.parameters()], 1)

    def set_weights(self, rows: Tensor) -> None:
        """Take rows as `weights` gives them; there may be more or fewer than before."""
        for parameter, own in zip(self.parameters(), rows.split([p[0].numel() for p in self.parameters()], 1)):
            parameter.data, parameter.grad = own.reshape(-1, *parameter.shape[1:]).clone(), None
