"""The LightningModule: the stacked networks, their loss terms and their optimiser."""

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from cellpde.config import Settings
from cellpde.model.binn import Binn
from cellpde.model.losses import bio_loss, data_loss, evidence_loss, mean_square
from cellpde.training.datamodule import Batch
from cellpde.training.record import TERMS


class BinnModule(LightningModule):
    """One Lightning step is a whole epoch, since a step of these small networks costs little more than its hooks."""

    levels: Tensor
    measured: Tensor | None
    lambdas: Tensor

    def __init__(self, binn: Binn, settings: Settings, steps: int, u: np.ndarray, measured: np.ndarray | None) -> None:
        """`measured` holds the evidence stage's D and G at the densities `u`; an epoch has `steps` steps."""
        super().__init__()
        self.automatic_optimization = False
        self.binn, self.settings, self.steps = binn, settings, steps
        self.register_buffer("levels", torch.tensor(u / binn.architecture.u_max, dtype=torch.float32))
        self.register_buffer("measured", None if measured is None else torch.tensor(measured, dtype=torch.float32))
        self.register_buffer("lambdas", torch.tensor([getattr(settings.loss, term) for term in TERMS]))
        self.active = np.arange(len(binn.weights))  # the splits that have not stopped
        self.training_terms, self.validation_terms = torch.zeros(2, 0, len(TERMS))  # of the active splits

    def terms(self, weights: Tensor, batch: Batch) -> Tensor:
        """(members, terms), before their λ."""
        loss = self.settings.loss
        levels = {"laws": self.levels} if self.measured is not None or loss.bio else {}
        U, residual, *laws = self.binn.outputs(weights, density=batch.points, residual=batch.collocation, **levels)
        data = data_loss(U, batch.observed, loss.gamma)
        zero = torch.zeros_like(data)
        evidence = zero if self.measured is None else evidence_loss(laws[0], self.measured)
        bio = bio_loss(laws[0], loss) if loss.bio else zero
        return torch.stack([data, mean_square(residual) * self.binn.architecture.time_scale**2, evidence, bio], 1)

    def on_fit_start(self) -> None:
        torch.set_flush_denormal(True)  # many CPUs take a hundred times longer over numbers this small

    def on_fit_end(self) -> None:
        torch.set_flush_denormal(False)

    def training_step(self, epoch: list[Batch]) -> None:
        optimiser, schedule = self.trainer.optimizers[0], self.lr_schedulers()
        total = torch.zeros((), device=self.device)
        for batch in epoch:
            optimiser.zero_grad()
            terms = self.terms(*self._of_active(batch))
            (terms @ self.lambdas).sum().backward()
            optimiser.step()
            if isinstance(schedule, torch.optim.lr_scheduler.OneCycleLR):
                schedule.step()
            total = total + terms.detach()
        self.training_terms = total / len(epoch)

    def validation_step(self, epoch: list[Batch]) -> None:
        self.validation_terms = self.terms(*self._of_active(epoch[0]))

    def _of_active(self, batch: Batch) -> tuple[Tensor, Batch]:
        if len(self.active) == len(self.binn.weights):
            return self.binn.weights, batch
        rows = torch.as_tensor(self.active, device=self.device)
        return self.binn.weights.index_select(0, rows), Batch(*(part.index_select(0, rows) for part in batch))

    def configure_optimizers(self) -> tuple[list, list]:
        trainer = self.settings.trainer
        optimiser = torch.optim.Adam(self.parameters(), trainer.learning_rate, fused=True)
        if trainer.schedule == "constant":
            return [optimiser], []
        steps = trainer.max_epochs * self.steps + 1
        return [optimiser], [torch.optim.lr_scheduler.OneCycleLR(optimiser, trainer.learning_rate, steps)]
