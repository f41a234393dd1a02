"""A well's density field as training and validation points, with one seeded mask for each split."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from cellpde import config
from cellpde.io.well import Well

MAX_VALIDATION = 4096  # of a very large field, a split is validated on this many of its held-out points


class Batch(NamedTuple):
    """Each part is (splits, ·, n)."""

    points: Tensor  # x, y, t
    observed: Tensor  # U
    collocation: Tensor  # x, y, t, and the rate factor there


class Epochs:
    """An endless loader: each pass gives one item, the epoch's list of batches."""

    def __init__(self, batches: Iterator[list[Batch]]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[list[Batch]]:
        yield next(self.batches)


class WellData(LightningDataModule):
    """A split's masks and random draws depend on its own seed alone, so it trains as it would outside the stack."""

    def __init__(self, well: Well, settings: config.Trainer, seeds: Sequence[int], rate_factor: np.ndarray) -> None:
        super().__init__()
        self.well, self.settings, self.rate_factor = well, settings, rate_factor
        grid = np.stack(np.meshgrid(*well.centres, well.t, indexing="ij"), -1, dtype=np.float32)
        self.grid = torch.from_numpy(grid.reshape(-1, 3))
        self.observed = torch.tensor(well.u.reshape(-1, 1) / well.u_max, dtype=torch.float32)
        seen = np.flatnonzero(~np.isnan(well.u))
        held = int(np.clip(len(seen) * settings.validation_fraction + 1e-9, 1, len(seen) - 1))
        order = np.stack([seen[np.random.RandomState(seed).permutation(len(seen))] for seed in seeds])
        self.training, self.validation = order[:, :-held], order[:, -held:]
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.steps = settings.steps_per_epoch or max(1, self.training.shape[1] // settings.batch_size)

    def train_dataloader(self) -> Epochs:
        return Epochs(iter(self._training_epoch, None))

    def val_dataloader(self) -> Epochs:
        return Epochs(iter(self._validation_epoch, None))

    def _training_epoch(self) -> list[Batch]:
        size, pairs = self.settings.batch_size, zip(self.generators, self.training)
        if self.settings.steps_per_epoch:
            rows = np.stack([rng.choice(own, self.steps * size) for rng, own in pairs])
        else:  # one pass, whose last batch takes the remainder
            rows = np.stack([rng.permutation(own) for rng, own in pairs])
        cuts = [size * step for step in range(1, self.steps)]
        points, observed = (values[rows].mT.tensor_split(cuts, 2) for values in (self.grid, self.observed))
        collocation = self._collocation(self.steps * self.settings.collocation).chunk(self.steps, 2)
        return [Batch(*parts) for parts in zip(points, observed, collocation)]

    def _validation_epoch(self) -> list[Batch]:
        rows = self.validation[:, :MAX_VALIDATION]
        count = max(400, self.settings.collocation * (rows.shape[1] // self.settings.batch_size))
        return [Batch(self.grid[rows].mT, self.observed[rows].mT, self._collocation(count))]

    def _collocation(self, count: int) -> Tensor:
        """Points drawn between the outermost bin centres."""
        low, high = self.grid[0].numpy(), self.grid[-1].numpy()
        points = low + (high - low) * np.stack([rng.random((count, 3), np.float32) for rng in self.generators])
        factor = np.interp(points[..., 2:], self.well.t, self.rate_factor)
        return torch.from_numpy(np.concatenate([points, factor], -1, dtype=np.float32)).mT.contiguous()
