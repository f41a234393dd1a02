"""The networks of the density and of each law. Each is a stack with one member for each split, trained side by side."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from cellpde.binn.record import Architecture
from cellpde.errors import CellpdeError
from cellpde.likelihood.priors import OFFSET

ACTIVATIONS = {"silu": nn.SiLU, "tanh": nn.Tanh, "gelu": nn.GELU}  # each must be smooth, since the PDE term bends it
NAMES = {"D": "diffusion", "G": "growth"}  # in a checkpoint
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

    def __init__(
        self, members: int, inputs: int, outputs: int, width: int, sizes: Architecture, seed: int, straight: bool
    ) -> None:
        super().__init__()
        if sizes.activation not in ACTIVATIONS:
            raise CellpdeError(f"model.activation={sizes.activation}: choose from {', '.join(ACTIVATIONS)}")
        generator, shapes = torch.Generator().manual_seed(seed), pairwise([inputs, *[width] * sizes.depth])
        layers = ((Linear(members, *shape, generator), ACTIVATIONS[sizes.activation]()) for shape in shapes)
        self.hidden = nn.Sequential(*(module for layer in layers for module in layer))
        self.output = Linear(members, width, outputs, generator)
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
        self.of_density = Perceptron(members, 3, sizes.system.count, sizes.widths[0], sizes, 3 * seed, False)
        self.of_laws: dict[str, Perceptron] = {}
        for name, role in sizes.system.roles.items():
            which = 1 if role.kind == "D" else 2
            self.of_laws[name] = Perceptron(members, 1, 1, sizes.widths[which], sizes, 3 * seed + which, straight)
            self.add_module(f"of_{NAMES.get(name, name)}", self.of_laws[name])
        self.register_buffer("centre", torch.tensor(sizes.centre, dtype=torch.float64), persistent=False)
        self.register_buffer("scale", torch.tensor(sizes.scale)[:, None], persistent=False)

    def forward(self, points: Tensor) -> Tensor:
        """U, (members, populations, n)."""
        if self.sizes.radial:  # a step in y is then one along the ring
            (x, y, t), middle = points.split(1, 1), self.sizes.centre[0]
            points = torch.cat([x + y * y / (2 * (x + middle)), y, t], 1)
        parts = [self.of_density(part) for part in (points * self.scale).split(POINTS_AT_ONCE, 2)]
        return softplus(torch.cat(parts, 2))

    def law(self, name: str, U: Tensor) -> Tensor:
        """At the total densities U, (members, ...)."""
        sizes, role = self.sizes, self.sizes.system.roles[name]
        x = U if sizes.top is None else U * (sizes.u_max / sizes.top)
        output = self.of_laws[name](x.reshape(len(U), 1, -1)).reshape(U.shape)
        usual = (sizes.diffusion_scale, 0.0) if role.kind == "D" else (sizes.growth_scale, sizes.growth_offset)
        scale, offset = sizes.law_scales.get(name, usual)
        return scale * softplus(output) if role.positive else scale * output + offset

    def laws(self, u: Tensor) -> Tensor:
        """Each member's, (laws, members, n), at the densities `u` (n,) in cells/mm²."""
        U = (u / self.sizes.u_max).to(self.scale).expand(self.members, -1)
        return torch.stack([self.law(name, U) for name in self.of_laws])

    def density(self, points: Tensor) -> Tensor:
        """In cells/mm², (members, populations, n), at `points` (n, 3) of x, y and t."""
        return self.sizes.u_max * self((points - self.centre).to(self.scale).T.expand(self.members, -1, -1))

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
