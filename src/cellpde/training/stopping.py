"""Early stopping by the paper's rule, for each split on its own."""

from collections.abc import Sequence

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from cellpde.errors import CellpdeError
from cellpde.training.module import BinnModule


class Rule:
    """Progress is a loss below the best so far by the share `improvement`; `patience` epochs without it end a split."""

    def __init__(self, splits: int, patience: int, improvement: float) -> None:
        self.patience, self.improvement = patience, improvement
        self.best, self.best_epoch = np.full(splits, np.inf), np.zeros(splits, int)
        self.epochs, self.running = np.zeros(splits, int), np.ones(splits, bool)

    def update(self, epoch: int, losses: np.ndarray) -> np.ndarray:
        """Take the epoch's validation losses, and say which splits made progress."""
        progress = self.running & (losses < (1 - self.improvement) * self.best)
        self.best[progress], self.best_epoch[progress] = losses[progress], epoch
        self.epochs[self.running] = epoch + 1
        self.running &= (epoch - self.best_epoch < self.patience) & np.isfinite(losses)
        return progress


class EarlyStopping(Callback):
    """Stops each split by the rule, and restores the last weights that made progress.

    A run with a shorter patience is the start of one with a longer, so several patiences share one run.
    """

    def __init__(self, module: BinnModule, patiences: Sequence[int], improvement: float) -> None:
        self.module = module
        self.rules = [Rule(len(module.active), patience, improvement) for patience in patiences]
        self.kept = [module.binn.weights.detach().clone() for _ in patiences]

    def on_validation_end(self, trainer: Trainer, _: LightningModule) -> None:
        module = self.module
        losses = np.full(len(module.binn.weights), np.nan)
        losses[module.active] = (module.validation_terms @ module.lambdas).cpu().numpy()
        for rule, kept in zip(self.rules, self.kept):
            progress = torch.from_numpy(rule.update(trainer.current_epoch, losses))
            kept[progress] = module.binn.weights.detach()[progress].cpu()
        module.active = np.flatnonzero(np.any([rule.running for rule in self.rules], 0))
        trainer.should_stop = not len(module.active)

    def on_fit_end(self, trainer: Trainer, _: LightningModule) -> None:
        if not np.isfinite(self.rules[0].best).all():
            raise CellpdeError("training diverged in its first epoch; lower trainer.learning_rate")
        self.restore(-1)

    def restore(self, which: int) -> None:
        with torch.no_grad():
            self.module.binn.weights.copy_(self.kept[which])
