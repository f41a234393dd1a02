from dataclasses import replace

import numpy as np
import pytest
import torch

from cellpde import CellpdeError
from cellpde.binn import train as training
from cellpde.binn.datamodule import WellData
from cellpde.binn.module import BinnModule
from cellpde.binn.stopping import Rule
from cellpde.config import Settings
from cellpde.simulation.scenario import Scenario

WELL = Scenario(noise="snapshots", frames=4, size=(0.8, 0.6)).simulate()
# The residual's rounding depends on the size of the stack. At full weight it can move a stop by an epoch.
SMALL = {"trainer": {"splits": 3, "patience": 3}, "model.density_width": 8, "loss.pde": 0.01}
PAPER = Settings.build({"preset": "paper"}, SMALL)


def train(well, settings, patiences=()):
    return [own.ensemble for own in training.train(WellData(well, settings), patiences or [settings.trainer.patience])]


@pytest.fixture(scope="module")
def stack():
    return train(WELL, PAPER)[0]


def run_rule(losses, patience):
    rule = Rule((1, 1), patience, 0.05)
    for epoch, loss in enumerate(losses):
        rule.update(epoch, np.array([[loss]]))
    return rule.best_epoch[0, 0], rule.epochs[0]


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
    data = WellData(replace(WELL, u=u), PAPER.changed({"trainer.splits": 5}))
    assert (data.training.shape, data.validation.shape) == ((5, 144), (5, 36))
    for fitted, validation in zip(data.training, data.validation):
        assert sorted([*fitted, *validation]) == np.flatnonzero(~np.isnan(u)).tolist()
    assert len({frozenset(mask) for mask in data.validation}) == 5


def test_each_block_of_the_likelihood_is_held_out_by_one_split():
    masks = np.array(WellData(Scenario(frames=6).simulate(), Settings()).masks)
    assert masks.mean((1, 2)) == pytest.approx([0.8] * 5, abs=0.01)
    assert (~masks).sum(0).max() == 1


@pytest.mark.parametrize("splits", [1, 2])
def test_a_member_trains_as_it_would_without_the_others(stack, splits):
    [fewer] = train(WELL, PAPER.changed({"trainer.splits": splits}))
    assert len(set(stack.epochs)) > 1
    assert (fewer.epochs, fewer.best_epochs) == (stack.epochs[:splits], stack.best_epochs[:splits])
    np.testing.assert_allclose(fewer.validation_loss, stack.validation_loss[:splits], rtol=0.01)
    np.testing.assert_allclose(fewer.laws, stack.laws[:, :splits], atol=0.02)


def test_a_checkpoint_loads_with_the_kept_weights(stack, tmp_path):
    [trained] = training.train(WellData(WELL, PAPER), [3])
    (file := tmp_path / "well.ckpt").write_bytes(trained.checkpoint)
    np.testing.assert_allclose(BinnModule.load_from_checkpoint(file).binn.weights(), stack.weights, rtol=1e-6)


def test_the_weights_that_last_met_the_rule_are_restored(stack):
    [cut] = train(WELL, PAPER.changed({"trainer.max_epochs": stack.best_epochs[0] + 1}))
    assert stack.epochs[0] > cut.epochs[0]
    np.testing.assert_array_equal(cut.weights[0], stack.weights[0])


def test_a_shorter_patience_is_the_start_of_a_longer(stack):
    shorter, longer = train(WELL, PAPER, patiences=[3, 6])
    assert shorter.epochs == stack.epochs < longer.epochs
    np.testing.assert_allclose(shorter.section, stack.section, rtol=1e-3)
    np.testing.assert_allclose(shorter.laws, stack.laws, atol=0.02)  # they learn from the residual, with its rounding


def test_the_seed_decides_the_result(stack):
    np.testing.assert_array_equal(train(WELL, PAPER)[0].weights, stack.weights)
    assert not np.allclose(train(WELL, PAPER.changed({"seed": 1}))[0].weights, stack.weights, atol=0.01)


def test_a_gpu_trains_as_the_cpu_does_or_is_said_to_be_absent(stack):
    on_gpu = PAPER.changed({"trainer.accelerator": "cuda"})
    if torch.cuda.is_available():
        np.testing.assert_allclose(train(WELL, on_gpu)[0].validation_loss, stack.validation_loss, rtol=0.1)
    else:
        with pytest.raises(CellpdeError, match="no such device"):
            train(WELL, on_gpu)
