"""The loss terms. Each gives one number for each member of the stack."""

import torch
from torch import Tensor

from cellpde import config

FLOOR = 0.02  # of U in the generalised loss, so that an empty bin cannot take all the weight
DIRECTION = {"rising": 1, "falling": -1, "any": 0}


def mean_square(x: Tensor) -> Tensor:
    return x.square().flatten(1).mean(1)


def data_loss(predicted: Tensor, observed: Tensor, gamma: float) -> Tensor:
    """Least squares for noise that grows as U ** gamma; ordinary at gamma = 0."""
    error = predicted - observed
    return mean_square(error / predicted.detach().clamp(min=FLOOR) ** gamma if gamma else error)


def evidence_loss(laws: Tensor, measured: Tensor) -> Tensor:
    """How far D and G, (members, 2, n), are from the measured ones, (2, n), relative to the size of each."""
    return mean_square((laws - measured) / measured.square().mean(1, keepdim=True).sqrt().clamp(min=1e-12))


def bio_loss(laws: Tensor, settings: config.Loss) -> Tensor:
    """How far D and G, (members, 2, n) at evenly rising densities, break their bounds and trends."""
    total = torch.zeros_like(laws[:, 0, 0])
    rules = ((settings.diffusion_bounds, settings.diffusion_trend), (settings.growth_bounds, settings.growth_trend))
    for law, ((low, high), trend) in zip(laws.unbind(1), rules):
        against = (-DIRECTION[trend] * law.diff() * (law.shape[1] - 1)).relu()
        total = total + (mean_square(law - law.clamp(low, high)) + mean_square(against)) / max(high - low, 1e-12) ** 2
    return total
