"""A callback that keeps each split's loss curves, and the laws as they emerge."""

from time import perf_counter

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from cellpde.binn.module import BinnModule
from cellpde.binn.record import TERMS, History
from cellpde.records import rounded


class Recorder(Callback):
    def __init__(self, module: BinnModule) -> None:
        self.module, self.splits = module, module.binn.members
        self.terms: list[np.ndarray] = []
        self.seconds = [np.zeros(self.splits)]
        self.laws: dict[int, np.ndarray] = {}

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        self.clock = perf_counter()

    def on_validation_end(self, trainer: Trainer, _: LightningModule) -> None:
        module, epoch = self.module, trainer.current_epoch
        self.terms.append(np.full((2, self.splits, len(TERMS)), np.nan, np.float32))
        self.terms[-1][:, module.running] = torch.stack([module.training_terms, module.validation_terms]).cpu().numpy()
        self.clock, before = perf_counter(), self.clock
        self.seconds.append(self.seconds[-1].copy())
        self.seconds[-1][module.running] += (self.clock - before) / len(module.running)
        if epoch >= 1.25 * max(self.laws, default=-1):  # ever more rarely
            self.laws[epoch] = np.full((len(module.binn.of_laws), self.splits, len(module.levels)), np.nan)
            self.laws[epoch][:, module.running] = module.binn.laws(module.levels).detach().cpu().numpy()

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
