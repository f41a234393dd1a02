from dataclasses import replace

import numpy as np
import pytest
import torch

from cellpde import CellpdeError
from cellpde.config import Settings
from cellpde.simulation.scenario import Scenario
from cellpde.training.datamodule import WellData
from cellpde.training.stopping import Rule
from cellpde.training.train import train

WELL = Scenario(noise="snapshots", frames=4, size=(0.8, 0.6)).simulate()
PAPER = Settings.build({"preset": "paper", "trainer": {"splits": 3, "patience": 3}, "model.density_width": 8})


@pytest.fixture(scope="module")
def stack():
    return train(WELL, PAPER, None)[0]


def run_rule(losses, patience):
    rule = Rule(1, patience, 0.05)
    for epoch, loss in enumerate(losses):
        rule.update(epoch, np.array([loss]))
    return rule.best_epoch[0], rule.epochs[0]


@pytest.mark.parametrize(
    ("losses", "kept", "epochs"),
    [
        ([1, 0.96, 0.955, 0.951, 0.1], 0, 4),  # gains under 5% do not count
        ([1, 0.97, 0.94, 0.9, 0.9, 0.9, 0.1], 2, 6),  # but they add up, against the last loss that counted
        ([1, 2, 2, 0.5, 0.5], 3, 5),
        ([1, 0.5, np.nan, 0.1], 1, 3),
    ],
)
def test_the_five_percent_rule(losses, kept, epochs):
    assert run_rule(losses, 3) == (kept, epochs)


def test_masks_are_disjoint_four_to_one_and_skip_unobserved_bins():
    u = WELL.u.copy()
    u[0, :3] = np.nan
    data = WellData(replace(WELL, u=u), PAPER.trainer, range(5), np.ones(4))
    assert (data.training.shape, data.validation.shape) == ((5, 144), (5, 36))
    for training, validation in zip(data.training, data.validation):
        assert sorted([*training, *validation]) == np.flatnonzero(~np.isnan(u)).tolist()
    assert len({frozenset(mask) for mask in data.validation}) == 5


@pytest.mark.parametrize("split", range(3))
def test_a_member_of_a_stack_trains_as_it_would_alone(stack, split):
    [alone] = train(WELL, PAPER, None, splits=[split])
    assert len(set(stack.epochs)) > 1
    assert (alone.epochs[0], alone.best_epochs[0]) == (stack.epochs[split], stack.best_epochs[split])
    np.testing.assert_allclose(alone.weights[0], stack.weights[split], atol=1e-4)


def test_the_weights_that_last_met_the_rule_are_restored(stack):
    [cut] = train(WELL, PAPER.changed({"trainer.max_epochs": stack.best_epochs[0] + 1}), None)
    assert stack.epochs[0] > cut.epochs[0]
    np.testing.assert_array_equal(cut.weights[0], stack.weights[0])


def test_a_shorter_patience_is_the_start_of_a_longer(stack):
    shorter, longer = train(WELL, PAPER, None, patiences=[3, 6])
    assert shorter.epochs == stack.epochs < longer.epochs
    np.testing.assert_allclose(shorter.weights, stack.weights, atol=1e-4)


def test_the_seed_decides_the_result(stack):
    np.testing.assert_array_equal(train(WELL, PAPER, None)[0].weights, stack.weights)
    assert not np.allclose(train(WELL, PAPER.changed({"seed": 1}), None)[0].weights, stack.weights, atol=0.01)


def test_a_gpu_trains_as_the_cpu_does_or_is_said_to_be_absent(stack):
    on_gpu = PAPER.changed({"trainer.accelerator": "cuda"})
    if torch.cuda.is_available():
        np.testing.assert_allclose(train(WELL, on_gpu, None)[0].validation_loss, stack.validation_loss, rtol=0.1)
    else:
        with pytest.raises(CellpdeError, match="no such device"):
            train(WELL, on_gpu, None)
