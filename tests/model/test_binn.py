import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cellpde.config import Loss
from cellpde.model.architecture import Architecture
from cellpde.model.binn import Binn
from cellpde.model.losses import bio_loss, data_loss


def gradient(of, wrt):
    return torch.autograd.grad(of.sum(), wrt, create_graph=True)[0]


def residual_by_autograd(networks, points, factor):
    U = networks.density(points := points.clone().requires_grad_())
    D, G = networks.laws(U[0, 0]).split(1, 1)
    x, y, t = gradient(U, points).split(1, 1)
    return t - factor * (gradient(D * x, points)[:, :1] + gradient(D * y, points)[:, 1:2] + G * U)


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 5))
def test_forward_derivatives_and_their_gradients_equal_autograds(seed, width, small):
    scales = {"centre": (0.3, 0.1, 1), "scale": (3, 2, 0.7), "diffusion_scale": 0.6}
    binn = Binn.new(Architecture(widths=(width, small, 3), u_max=1, **scales), 1, seed).double()
    binn.weights.data *= 2
    points, factor = torch.rand(1, 4, 11, dtype=torch.double, generator=torch.manual_seed(seed)).split(3, 1)
    ours, theirs = binn.networks().residual(points, factor), residual_by_autograd(binn.networks(), points, factor)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(gradient(residual.square(), binn.weights) for residual in (ours, theirs)))


def test_generalised_least_squares():
    predicted, observed = torch.tensor([[[0.25, 1.0]]]), torch.tensor([[[0.75, 0.0]]])
    assert data_loss(predicted, observed, 0).item() == pytest.approx((0.25 + 1) / 2)
    assert data_loss(predicted, observed, 0.5).item() == pytest.approx((1 + 1) / 2)


def test_the_biological_loss_charges_only_broken_bounds_and_trends():
    fine, falling, large = [[0.01, 0.02], [1, 0.5]], [[0.02, 0.01], [1, 0.5]], [[0.01, 0.02], [5.5, 5.5]]
    assert bio_loss(torch.tensor([fine, falling, large]), Loss()).tolist() == pytest.approx([0, 0.01, 1])
