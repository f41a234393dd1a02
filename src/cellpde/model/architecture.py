"""The networks' sizes and scales. No torch, so that a stored ensemble opens without it."""

from functools import cached_property
from itertools import pairwise

from cellpde.records import Record

INPUTS = (3, 1, 1)  # of the density, diffusion and growth networks


def layer_sizes(inputs: int, width: int) -> list[tuple[int, int]]:
    """Three hidden layers and one output."""
    return list(pairwise([inputs, width, width, width, 1]))


class Architecture(Record):
    """With the weights, all that is needed to rebuild the networks."""

    widths: tuple[int, int, int]  # of the density, diffusion and growth networks
    u_max: float  # the networks work in U = u / u_max
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the inputs are (x, y, t) - centre, times scale
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    diffusion_scale: float = 1.0
    growth_scale: float = 2.0
    time_scale: float = 1.0  # days; the PDE residual is the change in U over this long

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        layers = [size for inputs, width in zip(INPUTS, self.widths) for size in layer_sizes(inputs, width)]
        return [shape for fan_in, fan_out in layers for shape in ((fan_out, fan_in), (fan_out, 1))]
