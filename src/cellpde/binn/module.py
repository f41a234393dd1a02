"""The LightningModule: the stacked networks, their loss and their optimiser."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from cellpde.binn import losses
from cellpde.binn.datamodule import Batch
from cellpde.binn.networks import Binn
from cellpde.binn.record import TERMS, Architecture
from cellpde.config import Settings
from cellpde.likelihood.unknowns import PROJECTION, SAMPLES


class BinnModule(LightningModule):
    """Its arguments are plain data, so that `BinnModule.load_from_checkpoint(path).binn` gives the networks back."""

    offsets: Tensor
    levels: Tensor
    fixed: Tensor
    projection: Tensor
    lambdas: Tensor

    def __init__(self, architecture: dict, settings: dict, stencil: list[float], levels: list[float]) -> None:
        """`levels` are the densities at which the biological bounds are held."""
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.settings, self.stencil = Settings.build(settings), losses.Stencil(*stencil)
        self.binn = Binn(Architecture(**architecture), self.settings.trainer.splits, self.settings.seed)
        weights = self.settings.loss.model_dump()
        constants = {"offsets": self.stencil.offsets(), "levels": levels, "lambdas": [weights[term] for term in TERMS]}
        sizes = self.binn.sizes  # the laws are needed at the likelihood's samples, and then at the levels
        fixed = [*(SAMPLES * sizes.top if sizes.top else ()), *(levels if self.settings.loss.bio else ())]
        constants |= {"fixed": np.divide(fixed, sizes.u_max), "projection": PROJECTION.T}
        for name, values in constants.items():
            self.register_buffer(name, torch.as_tensor(values, dtype=torch.float32), persistent=False)
        self.running = np.arange(self.binn.members)  # the splits that are still in the stack
        self.steps: list[Tensor] = []

    def __setattr__(self, name: str, value: Any) -> None:
        """Lightning notes each hook's name here, fifty times a step; torch's checks on that cost 5% of the training."""
        (object if name == "_current_fx_name" else LightningModule).__setattr__(self, name, value)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        """With the rows of the splits that are still running."""
        if len(self.running) < len(batch.points):
            batch = Batch(*(part.index_select(0, torch.from_numpy(self.running)) for part in batch))
        return Batch(*(part.to(device) for part in batch))

    def terms(self, batch: Batch) -> Tensor:
        """(members, terms), before their λ."""
        binn, loss, (where, rate_factor) = self.binn, self.settings.loss, batch.collocation.split(3, 1)
        around = (where.unsqueeze(2) + self.offsets).flatten(2)
        at_data, at_stencil = binn(torch.cat([batch.points, around], 2)).tensor_split([batch.points.shape[2]], 2)
        laws = losses.Laws(binn, self.fixed)
        residual = losses.residual(laws, self.stencil, at_stencil.unflatten(2, (5, -1)), rate_factor)
        terms = {
            "data": losses.data_loss(at_data, batch.observed, loss.gamma),
            "pde": losses.mean_square(residual) * binn.sizes.time_scale**2,
        }
        if laws.fixed:
            curves = torch.stack([laws.fixed[name] for name in binn.of_laws], 1)
        if batch.evidence.numel():
            coefficients = (curves[..., : len(SAMPLES)] @ self.projection).flatten(1)
            terms["evidence"] = losses.chi_square(coefficients, batch.evidence)
            terms["smooth"] = losses.chi_square(coefficients, batch.smooth)
        if loss.bio:
            terms["bio"] = losses.bio_loss(curves[..., -len(self.levels) :].transpose(0, 1), binn.sizes.system, loss)
        zero = torch.zeros_like(terms["data"])
        return torch.stack([terms.get(name, zero) for name in TERMS], 1)

    def training_step(self, batch: Batch) -> Tensor:
        """The sum over members, so that each gets the gradient that it would get alone."""
        terms = self.terms(batch)
        self.steps.append(terms.detach())
        return (terms @ self.lambdas).sum()

    def validation_step(self, batch: Batch) -> None:
        self.validation_terms = self.terms(batch)
        self.training_terms = torch.stack(self.steps or [self.validation_terms * torch.nan]).mean(0)
        self.steps.clear()
        for name, terms in {"training_loss": self.training_terms, "validation_loss": self.validation_terms}.items():
            self.log(name, (terms @ self.lambdas).mean(), batch_size=1)

    def keep(self, members: np.ndarray) -> None:
        """Take the other members out of the stack and out of Adam's state, since they have stopped."""
        self.running, rows = self.running[members], torch.as_tensor(members, device=self.device)
        self.binn.set_weights(self.binn.weights()[rows])
        for state in self.trainer.optimizers[0].state.values():
            state |= {name: value[rows] for name, value in state.items() if value.ndim}

    def configure_optimizers(self) -> Any:
        trainer, binn = self.settings.trainer, self.binn
        rates = [trainer.density_pace * trainer.learning_rate, trainer.learning_rate]
        laws = [parameter for network in binn.of_laws.values() for parameter in network.parameters()]
        groups = [{"params": own, "lr": rate} for own, rate in zip((list(binn.of_density.parameters()), laws), rates)]
        optimiser = torch.optim.Adam(groups, betas=trainer.betas, fused=True)
        if trainer.schedule == "constant":
            return optimiser
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, self.trainer.estimated_stepping_batches + 1)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
