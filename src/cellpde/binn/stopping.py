"""Early stopping by the paper's rule, for each split on its own."""

from collections.abc import Sequence

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from cellpde.binn.module import BinnModule
from cellpde.binn.record import TERMS

# With a likelihood, the density network and the laws are each judged by their own terms, whose scales differ.
JUDGED_BY = ({"data", "pde"}, {"evidence", "bio"})
WARM_UP = 60  # steps before the laws are judged: stopping sooner, by the luck of the blocks, would leave them too flat


class Rule:
    """Progress is a loss below the best so far by the share `improvement`; `patience` epochs without it end a split.

    Losses are (parts, splits): a split goes on while any part of it makes progress.
    """

    def __init__(self, shape: tuple[int, int], patience: int, improvement: float, warm_up: int = 0) -> None:
        self.patience, self.improvement, self.warm_up = patience, improvement, warm_up
        self.best, self.best_epoch = np.full(shape, np.inf), np.zeros(shape, int)
        self.epochs, self.running, self.diverged = np.zeros(shape[1], int), np.ones(shape[1], bool), False

    def update(self, epoch: int, losses: np.ndarray) -> np.ndarray:
        """Take the epoch's validation losses, and say which made progress."""
        finite = np.isfinite(losses).all(0)
        progress = self.running & finite & ((losses < (1 - self.improvement) * self.best) | (epoch < self.warm_up))
        self.best[progress], self.best_epoch[progress] = losses[progress], epoch
        self.epochs[self.running] = epoch + 1
        self.diverged |= bool((self.running & ~finite).any())
        self.running &= (epoch - self.best_epoch.max(0) < self.patience) & finite
        return progress


class EarlyStopping(Callback):
    """Stops each split by the rule, and restores the last weights that made progress.

    A run with a shorter patience is the start of one with a longer, so several rising patiences share one run.
    """

    def __init__(self, module: BinnModule, patiences: Sequence[int], steps: int) -> None:
        self.module, weights, settings = module, module.binn.weights(), module.settings
        parts = JUDGED_BY if settings.by_likelihood else (set(TERMS),) * 2
        self.lambdas = module.lambdas.numpy() * [[term in part for term in TERMS] for part in parts]
        of_density = sum(parameter[0].numel() for parameter in module.binn.of_density.parameters())
        self.part_of = (np.arange(weights.shape[1]) >= of_density).astype(int)  # each weight's
        warm_up = -(-WARM_UP // steps) * settings.by_likelihood
        self.rules = [
            Rule((2, len(weights)), patience, settings.trainer.improvement, warm_up) for patience in patiences
        ]
        self.kept = [weights.numpy().copy() for _ in patiences]

    def on_validation_end(self, trainer: Trainer, _: LightningModule) -> None:
        module, running = self.module, self.module.running
        losses = np.full(self.rules[0].best.shape, np.nan)
        losses[:, running] = self.lambdas @ module.validation_terms.cpu().numpy().T
        for rule, kept in zip(self.rules, self.kept):
            if (progress := rule.update(trainer.current_epoch, losses)[:, running]).any():
                kept[running] = np.where(progress[self.part_of].T, module.binn.weights().cpu().numpy(), kept[running])
        going_on = self.rules[-1].running[running]
        if not going_on.any():
            trainer.should_stop = True
        elif not going_on.all():
            module.keep(np.flatnonzero(going_on))

    def on_fit_end(self, trainer: Trainer, _: LightningModule) -> None:
        self.restore(-1)

    def restore(self, which: int) -> None:
        self.module.binn.set_weights(torch.from_numpy(self.kept[which]).to(self.module.device))
        self.module.running = np.arange(self.module.binn.members)
