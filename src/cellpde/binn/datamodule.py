"""A well as training and validation data: its binned density, and its likelihood's blocks, under each split's masks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from cellpde.config import Settings
from cellpde.io.well import Well
from cellpde.likelihood.linearise import linearise
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.tracks.record import Motion
from cellpde.physics.system import System
from cellpde.timing import timed

MAX_VALIDATION = 4096  # of a very large field, a split is validated on this many of its held-out points
VALIDATION_COLLOCATION = 400  # so that chance moves the PDE term by well under the rule's 5% of the total
SUPPORTED, DENSITIES, HISTOGRAM_BINS = (0.05, 0.95), 200, 20  # the paper's range of densities, its points and its bins


class Batch(NamedTuple):
    """Each part is (splits, ·, n)."""

    points: Tensor  # x, y, t, less the centre
    observed: Tensor  # U of each population
    collocation: Tensor  # the same x, y and t, and the rate factor there
    evidence: Tensor  # the likelihood of the split's blocks, as least squares in the laws' spline coefficients
    smooth: Tensor  # its smoothness prior, likewise


@dataclass
class Loader:
    steps: int
    epoch: Callable[[], Iterator[Batch]]

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        return self.epoch()


class WellData(LightningDataModule):
    """Each split has its own random numbers, so it trains as it would outside the stack."""

    def __init__(self, well: Well, settings: Settings, *motions: Motion | None) -> None:
        super().__init__()
        self.well, self.settings, trainer = well, settings, settings.trainer
        self.system = System.of(well.populations, settings.populations)
        seeds = [(1000 * settings.seed + split) % 2**32 for split in range(trainer.splits)]
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.grid = np.stack(np.meshgrid(*well.centres, well.t, indexing="ij"), -1).reshape(-1, 3)
        self.centre = (self.grid[0] + self.grid[-1]) / 2 * np.maximum(settings.model.rescale, [0, well.radial, 0])
        self.points = torch.tensor(self.grid - self.centre, dtype=torch.float32)
        self.observed = torch.tensor(np.stack([own.u.ravel() for own in well.parts], 1) / well.u_max).float()
        seen = np.flatnonzero(~np.isnan(well.u))
        order = np.stack([seen[np.random.RandomState(seed).permutation(len(seen))] for seed in seeds])
        self.training, self.validation = np.split(order, [-self._held(len(seen))], 1)
        self.steps = trainer.steps_per_epoch or max(1, self.training.shape[1] // trainer.batch_size)

        with timed("likelihood"):  # which bins the cells more finely, into cosine modes
            by_likelihood = settings.by_likelihood
            self.likelihood = (
                linearise(well, settings.evidence, *motions, system=self.system) if by_likelihood else None
            )
        self.rate_factor = self.likelihood.rate_factor if self.likelihood else np.ones(len(well.t))
        self.fitted, self.held_out, self.smooth = torch.zeros(3, len(seeds), 0, 0)
        if self.likelihood:
            self.system = self.likelihood.layout.system
            whole, laws = self.likelihood.whole, self.likelihood.layout.laws
            self.masks = self._block_masks(whole.blocks.products.shape[:2])
            self.fitted = self._rows([whole.part(mask).marginal(laws, *whole.peak.tangent) for mask in self.masks])
            self.held_out = self._rows([whole.part(~mask).marginal(laws, *whole.peak.spread) for mask in self.masks])
            self.smooth = self._rows([peak.prior_on_laws for peak in whole.shapes.typical(len(seeds))])

    def _rows(self, parts: list[Quadratic]) -> Tensor:
        assert self.likelihood
        sizes = self.likelihood.whole.peak.sizes
        return torch.tensor(np.array([part.least_squares(sizes) for part in parts]), dtype=torch.float32)

    def _held(self, count: int) -> int:
        return int(np.clip(count * self.settings.trainer.validation_fraction + 1e-9, 1, count - 1))

    def _block_masks(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Each split's training blocks. The splits take turns along one shuffle, so that all blocks count alike."""
        count = int(np.prod(shape))
        rank, held = np.random.default_rng(self.settings.seed).permutation(count).reshape(shape), self._held(count)
        return [(rank - split * held) % count >= held for split in range(self.settings.trainer.splits)]

    @cached_property
    def supported(self) -> tuple[np.ndarray, np.ndarray]:
        """Densities over the central 90% that all splits' training data share, and each split's histogram at them."""
        training = common = self.well.u.ravel()[self.training]
        if np.quantile(training, SUPPORTED[1], 1).min() <= 0:  # nearly every bin is empty, so go by those that are not
            common = np.where(training > 0, training, np.nan)
        low, high = np.nanquantile(common, SUPPORTED, 1)
        low, high = max(low.max(), 0), high.min()
        u = np.linspace(low if low < high else 0, high, DENSITIES)
        edges = np.linspace(min(training.min(), u[0]), max(training.max(), u[-1]), HISTOGRAM_BINS + 1)
        counts = (np.histogram(own, edges)[0] for own in training)
        return u, np.array([np.interp(u, (edges[1:] + edges[:-1]) / 2, own / own.max()) for own in counts])

    def train_dataloader(self) -> Loader:
        return Loader(self.steps, self._training_epoch)

    def val_dataloader(self) -> Loader:
        return Loader(1, self._validation_epoch)

    def _training_epoch(self) -> Iterator[Batch]:
        trainer, pairs = self.settings.trainer, zip(self.generators, self.training)
        if trainer.steps_per_epoch:
            rows = np.stack([rng.choice(own, self.steps * trainer.batch_size) for rng, own in pairs])
        else:  # one pass, whose last batch takes the remainder
            rows = np.stack([rng.permutation(own) for rng, own in pairs])
        cuts = [trainer.batch_size * step for step in range(1, self.steps)]
        points, observed = (values[rows].mT.tensor_split(cuts, 2) for values in (self.points, self.observed))
        collocation = self._collocation(self.steps * trainer.collocation).chunk(self.steps, 2)
        return (Batch(*parts, self.fitted, self.smooth) for parts in zip(points, observed, collocation))

    def _validation_epoch(self) -> Iterator[Batch]:
        rows, collocation = self.validation[:, :MAX_VALIDATION], self._collocation(VALIDATION_COLLOCATION)
        yield Batch(self.points[rows].mT, self.observed[rows].mT, collocation, self.held_out, self.smooth)

    def _collocation(self, count: int) -> Tensor:
        """Points drawn between the outermost bin centres."""
        low, high = self.points[0].numpy(), self.points[-1].numpy()
        points = low + (high - low) * np.stack([rng.random((count, 3), np.float32) for rng in self.generators])
        factor = np.interp(points[..., 2:], self.well.t - self.centre[2], self.rate_factor)
        return torch.from_numpy(np.concatenate([points, factor], -1, dtype=np.float32)).mT.contiguous()
