import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cellpde.binn.losses import Laws, Stencil, bio_loss, data_loss, residual
from cellpde.binn.networks import ACTIVATIONS, Binn
from cellpde.binn.record import Architecture
from cellpde.config import Loss
from cellpde.physics.system import ONE


def gradient(of, wrt):
    return torch.autograd.grad(of.sum(), wrt, create_graph=True)[0]


@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from(list(ACTIVATIONS)), st.sampled_from([None, 1.5]))
def test_the_stencils_residual_is_that_of_nested_autograd(seed, depth, activation, top):
    sizes = Architecture(widths=(9, 4, 3), depth=depth, activation=activation, top=top, u_max=1, scale=(6, 4, 0.7))
    torch.manual_seed(seed)
    binn, stencil = Binn(sizes, 2, seed).double(), Stencil(1e-4, 1e-5)
    binn.set_weights(binn.weights() + 0.3 * torch.randn_like(binn.weights()))
    points, factor = torch.rand(2, 3, 11).double().requires_grad_(), torch.rand(2, 1, 11).double()

    U = binn(points)
    x, y, t = gradient(U, points).split(1, 1)
    D = binn.law("D", U)
    spreading = gradient(D * x, points)[:, :1] + gradient(D * y, points)[:, 1:2]
    around = binn((points.unsqueeze(2) + stencil.offsets()).flatten(2)).reshape(2, 5, -1)
    expected = t - factor * (spreading + binn.law("G", U) * U)
    laws = Laws(binn, levels := torch.linspace(0, 1, 7).double())
    assert (residual(laws, stencil, around[:, None], factor) - expected).norm() < 0.01 * expected.norm()
    torch.testing.assert_close(torch.stack([laws.fixed[name] for name in "DG"]), binn.laws(levels))


def test_generalised_least_squares():
    predicted, observed = torch.tensor([[[0.25, 1.0]]]), torch.tensor([[[0.75, 0.0]]])
    assert data_loss(predicted, observed, 0).item() == pytest.approx((0.25 + 1) / 2)
    assert data_loss(predicted, observed, 0.5).item() == pytest.approx((1 + 1) / 2)


def test_the_biological_loss_charges_only_broken_bounds_and_trends():
    fine, falling, large = [[0.01, 0.02], [1, 0.5]], [[0.02, 0.01], [1, 0.5]], [[0.01, 0.02], [5.5, 5.5]]
    assert bio_loss(torch.tensor([fine, falling, large]).transpose(0, 1), ONE, Loss()).tolist() == pytest.approx(
        [0, 0.01, 1]
    )
