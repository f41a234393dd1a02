"""A callback that keeps the loss curves, and D and G as they emerge."""

from time import perf_counter

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from cellpde.records import rounded
from cellpde.training.module import BinnModule
from cellpde.training.record import TERMS, History


class Recorder(Callback):
    def __init__(self, module: BinnModule, u: np.ndarray) -> None:
        self.module, self.u = module, torch.tensor(u, dtype=torch.float32)
        self.terms: list[np.ndarray] = []
        self.seconds = [np.zeros(len(module.active))]
        self.laws: dict[int, np.ndarray] = {}

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        self.clock = perf_counter()

    def on_validation_end(self, trainer: Trainer, _: LightningModule) -> None:
        module, epoch = self.module, trainer.current_epoch
        terms = np.full((2, len(module.binn.weights), len(TERMS)), np.nan, np.float32)
        terms[:, module.active] = torch.stack([module.training_terms, module.validation_terms]).cpu().numpy()
        self.terms.append(terms)
        self.clock, before = perf_counter(), self.clock
        self.seconds.append(self.seconds[-1].copy())
        self.seconds[-1][module.active] += (self.clock - before) / len(module.active)
        if epoch >= 1.25 * max(self.laws, default=-1):  # ever more rarely
            with torch.no_grad():
                laws = module.binn.laws(self.u.to(module.device)).cpu().numpy()
            self.laws[epoch] = np.where(np.isnan(terms[0, :, :1]), np.nan, laws)

    def history(self, epochs: np.ndarray) -> History:
        """The record of each split's first `epochs`."""
        running = np.arange(epochs.max())[:, None] < epochs
        terms = np.where(running[:, None, :, None], self.terms[: len(running)], np.nan)
        kept = [epoch for epoch in self.laws if epoch < len(running)]
        return History(
            training=rounded(terms[:, 0], 5),
            validation=rounded(terms[:, 1]),
            seconds=np.where(running, self.seconds[1 : len(running) + 1], np.nan).round(3),
            law_epochs=kept,
            laws=rounded(np.array([np.where(running[epoch, :, None], self.laws[epoch], np.nan) for epoch in kept]), 4),
        )
