from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import silu, softplus

from cellpde.config import Loss
from cellpde.model import equation
from cellpde.model.architecture import Architecture
from cellpde.model.binn import Binn
from cellpde.model.losses import bio_loss, data_loss


def gradient(of, wrt):
    return torch.autograd.grad(of.sum(), wrt, create_graph=True)[0]


def by_autograd(binn, row, collocation, levels):
    """One member's density, residual and laws, from plain layers and nested autograd."""
    sizes, shapes = binn.architecture, binn.architecture.shapes
    parts = [part.view(shape) for part, shape in zip(row.split([a * b for a, b in shapes]), shapes)]

    def network(first, x):
        for index in range(first, first + 8, 2):
            x = parts[index] @ (silu(x) if index > first else x) + parts[index + 1]
        return x

    def laws(U):
        return torch.cat([sizes.diffusion_scale * softplus(network(8, U)), sizes.growth_scale * network(16, U)])

    points = collocation[:3].clone().requires_grad_()
    U = softplus(network(0, ((points.T - row.new_tensor(sizes.centre)) * row.new_tensor(sizes.scale)).T))
    (D, G), (x, y, t) = laws(U), gradient(U, points)
    residual = t - collocation[3] * (gradient(D * x, points)[0] + gradient(D * y, points)[1] + G * U)
    return U, residual, laws(levels[None])


@pytest.mark.parametrize("as_array", [equation.as_array, torch.Tensor.detach], ids=["NumPy", "tensors, as on a GPU"])
@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 5))
def test_forward_derivatives_and_their_gradients_equal_autograds(as_array, seed, width, small):
    scales = {"centre": (0.3, 0.1, 1), "scale": (3, 2, 0.7), "diffusion_scale": 0.6}
    binn = Binn.new(Architecture(widths=(width, small, 3), u_max=1, **scales), 2, seed).double()
    torch.manual_seed(seed)
    binn.weights.data *= 1 + torch.rand_like(binn.weights)
    collocation, levels = torch.rand(2, 4, 11).double(), torch.rand(5).double()
    with patch.object(equation, "as_array", as_array):
        ours = binn.outputs(binn.weights, density=collocation[:, :3], residual=collocation, laws=levels)
        members = (by_autograd(binn, row, own, levels) for row, own in zip(binn.weights, collocation))
        theirs = tuple(map(torch.stack, zip(*members)))
        torch.testing.assert_close(ours, theirs)
        losses = (sum(part.square().sum() for part in outputs) for outputs in (ours, theirs))
        torch.testing.assert_close(*(torch.autograd.grad(loss, binn.weights) for loss in losses))


def test_generalised_least_squares():
    predicted, observed = torch.tensor([[[0.25, 1.0]]]), torch.tensor([[[0.75, 0.0]]])
    assert data_loss(predicted, observed, 0).item() == pytest.approx((0.25 + 1) / 2)
    assert data_loss(predicted, observed, 0.5).item() == pytest.approx((1 + 1) / 2)


def test_the_biological_loss_charges_only_broken_bounds_and_trends():
    fine, falling, large = [[0.01, 0.02], [1, 0.5]], [[0.02, 0.01], [1, 0.5]], [[0.01, 0.02], [5.5, 5.5]]
    assert bio_loss(torch.tensor([fine, falling, large]), Loss()).tolist() == pytest.approx([0, 0.01, 1])
