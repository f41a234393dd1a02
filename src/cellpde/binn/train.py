"""Train one well's splits as a stack."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from cellpde.binn.datamodule import WellData
from cellpde.binn.history import Recorder
from cellpde.binn.module import BinnModule
from cellpde.binn.networks import Binn
from cellpde.binn.record import Architecture, Ensemble
from cellpde.binn.stopping import EarlyStopping, Rule
from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.records import rounded

SPATIAL_GAIN = 16.0  # on centred inputs, so that the first layer starts with waves as short as a well's patterns
BLIND_SPREAD = 0.1  # without a likelihood, D's scale is that which fades those waves by this much in half the film
STEP, TIME_STEP = 0.04, 1e-3  # the stencil's, in bins and in films: rounding and truncation both cost about 1%
ABSENT = 1e-6  # the U at which a population without cells starts
LEVELS = 16  # densities at which the laws are bounded and recorded

logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)


class Trained(NamedTuple):
    binn: Binn
    ensemble: Ensemble
    rule: Rule
    checkpoint: bytes


def train(data: WellData, patiences: Sequence[int]) -> Iterator[Trained]:
    """The networks at each of the rising `patiences`, in turn."""
    well, settings, (u, frequency) = data.well, data.settings, data.supported
    stencil = [float(STEP * well.spacing.min()), float(TIME_STEP * np.ptp(well.t))]
    levels = np.linspace(u[0], u[-1], LEVELS).tolist()
    module = BinnModule(_architecture(data).model_dump(mode="json"), settings.of_method(), stencil, levels)
    if settings.model.rescale:  # from the mean density, the output cannot be driven down to where softplus is flat
        means = np.array([np.nanmean(part.u.clip(0)) for part in well.parts]) / well.u_max
        module.binn.of_density.output.bias.data[:] = torch.tensor(np.log(np.expm1(means.clip(ABSENT)))[:, None])
    recorder, stopping = Recorder(module), EarlyStopping(module, patiences, data.steps)
    torch.set_num_threads(1)  # operations this small only lose by sharing cores
    torch.set_flush_denormal(True)  # many CPUs take a hundred times longer over numbers this small
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            (trainer := _trainer(settings, [recorder, stopping])).fit(module, data)
    finally:
        torch.set_flush_denormal(False)

    binn = module.binn.requires_grad_(False)
    for which, rule in enumerate(stopping.rules):
        stopping.restore(which)
        parts = binn.density(torch.from_numpy(data.grid)).unflatten(2, well.u.shape).numpy()
        fitted = parts.sum(1)
        ensemble = Ensemble(
            architecture=binn.sizes,
            weights=rounded(stopping.kept[which], 9),
            history=recorder.history(rule.epochs),
            epochs=rule.epochs.tolist(),
            best_epochs=rule.best_epoch[0].tolist(),
            best_law_epochs=rule.best_epoch[1].tolist(),
            laws=rounded(binn.laws(torch.from_numpy(u)).numpy()),
            frequency=rounded(frequency, 5),
            counts=np.array([well.count(field) for field in fitted]),
            counts_by_population=np.array(list(map(well.count, parts.mean(0)))) if well.populations else None,
            section=rounded(fitted[:, :, fitted.shape[2] // 2][..., [0, -1]], 5),
        )
        with tempfile.TemporaryDirectory() as folder:  # a worker need share no disk with the driver
            trainer.save_checkpoint(file := Path(folder, "well.ckpt"), weights_only=True)
            yield Trained(binn, ensemble, rule, file.read_bytes())


def _architecture(data: WellData) -> Architecture:
    well, model, across = data.well, data.settings.model, float(data.well.u.shape[1] > 1)  # a profile has no y
    sizes = model.model_dump(include={"depth", "activation"}) | {"u_max": well.u_max, "scale": (1, across, 1)}
    sizes |= {"radial": well.radial, "centre": tuple(data.centre), "system": data.system}
    sizes["widths"] = (model.density_width, model.diffusion_width, model.growth_width)
    if model.rescale:
        half, reach = np.ptp(well.t) / 2, SPATIAL_GAIN / max(well.size[0], across * well.size[1])
        sizes |= {"scale": (reach, across * reach, 1 / half), "time_scale": half}
        sizes |= {"diffusion_scale": BLIND_SPREAD / reach**2 / half, "growth_scale": 1 / half}
    if likelihood := data.likelihood:  # the laws start flat, at about their mean levels
        peak, scales = likelihood.whole.shapes.likeliest, {}
        for role, (name, part) in zip(data.system.roles.values(), likelihood.layout.parts.items()):
            size = peak.sizes[part.start]
            scales[name] = (size / np.log(2), 0) if role.positive else (size, peak.unknowns[part].mean())
        sizes |= {"top": likelihood.top, "law_scales": scales}
    return Architecture.model_validate(sizes)


def _trainer(settings: Settings, callbacks: list) -> Trainer:
    accelerator = settings.trainer.accelerator
    try:
        return Trainer(
            accelerator=accelerator,
            devices=1,
            max_epochs=settings.trainer.max_epochs,
            callbacks=callbacks,
            plugins=[LightningEnvironment()],  # a Slurm job's variables are not about this trainer
            logger=False,  # a worker may have no way to MLflow, so the driver logs the recorder's history
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            inference_mode=False,
        )
    except MisconfigurationException:
        raise CellpdeError(f"trainer.accelerator={accelerator}: there is no such device here") from None
