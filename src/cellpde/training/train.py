"""Train one well's splits as a stack."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from cellpde.config import Settings
from cellpde.errors import CellpdeError
from cellpde.io.well import Well
from cellpde.likelihood.frames import Frames
from cellpde.likelihood.record import Evidence
from cellpde.model.architecture import Architecture
from cellpde.model.binn import Binn
from cellpde.records import rounded
from cellpde.training.datamodule import WellData
from cellpde.training.history import Recorder
from cellpde.training.module import BinnModule
from cellpde.training.record import Trained
from cellpde.training.stopping import EarlyStopping

DENSITIES = 200  # points on each curve
SPATIAL_GAIN = 8.0  # on centred inputs, so that the first layer starts with waves as short as a well's patterns

logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)


def train(
    well: Well,
    settings: Settings,
    evidence: Evidence | None,
    patiences: Sequence[int] = (),
    splits: Sequence[int] = (),
) -> list[Trained]:
    """The ensemble at each of `patiences`, or at the one in the settings. `splits` picks some of the splits."""
    torch.set_num_threads(1)  # operations this small only lose by sharing cores
    seeds = [(1000 * settings.seed + split) % 2**32 for split in splits or range(settings.trainer.splits)]
    data = WellData(well, settings.trainer, seeds, evidence.rate_factor if evidence else np.ones(len(well.t)))
    training = well.u.ravel()[data.training]
    u = supported_range(training)
    levels = np.linspace(u[0], u[-1], 16)
    measured = np.median(evidence.curves(levels), 1) if evidence else None

    architecture = _architecture(well, settings, measured)
    module = BinnModule(Binn.new(architecture, len(seeds), settings.seed), settings, data.steps, levels, measured)
    recorder = Recorder(module, levels)
    stopping = EarlyStopping(module, patiences or [settings.trainer.patience], settings.trainer.improvement)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        _trainer(settings, [recorder, stopping]).fit(module, data)

    fine = Frames.from_grid(well.first(1)).for_solver().shape
    x, y = (start + side * (np.arange(n) + 0.5) / n for start, side, n in zip(well.origin, well.size, fine))
    ends = torch.tensor(np.stack(np.meshgrid(x, y, well.t[[0, -1]], indexing="ij"), -1), dtype=torch.float32)
    ensembles = []
    for which, rule in enumerate(stopping.rules):
        stopping.restore(which)
        with torch.no_grad():
            laws = module.binn.laws(torch.tensor(u, dtype=torch.float32)).numpy()
            fitted = module.binn(data.grid).reshape(-1, *well.u.shape).numpy()
            frames = module.binn(ends.reshape(-1, 3)).reshape(-1, *fine, 2).numpy()
        ensembles.append(
            Trained(
                architecture=architecture,
                weights=rounded(stopping.kept[which].numpy()),
                history=recorder.history(rule.epochs),
                epochs=rule.epochs.tolist(),
                best_epochs=rule.best_epoch.tolist(),
                u=u,
                frequency=_frequency(training, u),
                laws=rounded(laws),
                first_frame=frames[..., 0].round(2),
                last_frame=frames[..., 1].round(2),
                counts=np.array([well.count(field) for field in fitted]),
                section=rounded(fitted[:, :, fitted.shape[2] // 2][..., [0, -1]], 5),
                evidence=evidence,
            )
        )
    return ensembles


def supported_range(training: np.ndarray) -> np.ndarray:
    """Densities over the central 90% that every split's training data, (splits, n), share."""
    if np.quantile(training, 0.95, 1).min() <= 0:  # nearly every bin is empty, so go by those that are not
        training = np.where(training > 0, training, np.nan)
    low, high = np.nanquantile(training, [0.05, 0.95], 1)
    low, high = max(low.max(), 0), high.min()
    return np.linspace(low if low < high else 0, high, DENSITIES)


def _frequency(training: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Each split's histogram at `u`. They share their bins, or whole counts would fall unevenly between them."""
    edges = np.linspace(min(training.min(), u[0]), max(training.max(), u[-1]), 21)
    counts = (np.histogram(own, edges)[0] for own in training)
    return np.array([np.interp(u, (edges[1:] + edges[:-1]) / 2, own / own.max()) for own in counts])


def _architecture(well: Well, settings: Settings, measured: np.ndarray | None) -> Architecture:
    model, across = settings.model, float(well.u.shape[1] > 1)  # a profile does not depend on y
    widths = (model.density_width, model.diffusion_width, model.growth_width)
    if not model.rescale:
        return Architecture(widths=widths, u_max=well.u_max, scale=(1, across, 1))
    half, reach = np.ptp(well.t) / 2, SPATIAL_GAIN / max(well.size[0], across * well.size[1])
    diffusion, growth = (0.1 / reach**2 / half, 1 / half) if measured is None else np.abs(measured).max(1)
    x, y = np.add(well.origin, np.divide(well.size, 2))
    return Architecture(
        widths=widths,
        u_max=well.u_max,
        centre=(x, y, well.t[0] + half),
        scale=(reach, across * reach, 1 / half),
        diffusion_scale=diffusion,
        growth_scale=growth,
        time_scale=half,
    )


def _trainer(settings: Settings, callbacks: list) -> Trainer:
    try:
        return Trainer(
            accelerator=settings.trainer.accelerator,
            devices=1,
            max_epochs=settings.trainer.max_epochs,
            callbacks=callbacks,
            plugins=[LightningEnvironment()],  # a Slurm job's variables are not about this trainer
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            inference_mode=False,
        )
    except MisconfigurationException:
        raise CellpdeError(
            f"trainer.accelerator={settings.trainer.accelerator}: there is no such device here"
        ) from None
