"""From a well to its estimate."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from cellpde.binn.datamodule import WellData
from cellpde.binn.record import over_splits
from cellpde.binn.train import train
from cellpde.config import Settings
from cellpde.estimate.bands import evidence_of
from cellpde.estimate.diagnostics import diagnose
from cellpde.estimate.record import Estimate, Evidence
from cellpde.io.well import Well
from cellpde.likelihood.frames import Frames, centres_of
from cellpde.likelihood.linearise import linearise
from cellpde.likelihood.tracks.motion import motion_of
from cellpde.likelihood.unknowns import SAMPLES
from cellpde.physics.laws import Curves
from cellpde.physics.solver import Diverged
from cellpde.physics.system import System
from cellpde.timing import timed


def learn(well: Well, settings: Settings, patiences: Sequence[int] = ()) -> list[tuple[Estimate, bytes]]:
    """The estimate and its Lightning checkpoint, at each of `patiences` or else at the one in the settings."""
    with timed("likelihood"):
        switching = System.of(well.populations, settings.populations).switches  # which would pass for deaths
        motions = [motion_of(replace(own, parents=None) if switching else own, well.outline) for own in well.parts]
    data = WellData(well, settings, *motions)
    likelihood, (u, _), estimates = data.likelihood, data.supported, []
    with timed("likelihood"):
        evidence = evidence_of(likelihood, settings.seed) if likelihood else _cross_check(well, settings)
    reach = likelihood.top * SAMPLES if likelihood else u
    with timed("training"):
        for trained in train(data, patiences or [settings.trainer.patience]):
            splits, networks = trained.binn.laws(torch.from_numpy(reach)).numpy(), trained.ensemble
            if likelihood:
                starts, ends = likelihood.ends[:, None]
            else:
                points = torch.from_numpy(_first_and_last(well))
                starts, ends = trained.binn.density(points.reshape(-1, 3)).unflatten(2, points.shape[:3]).movedim(-1, 0)
            curves = Curves(reach, *over_splits(splits, reach, u, networks.frequency), system=data.system)
            estimate = Estimate(
                u=u,
                networks=networks,
                reach=reach,
                splits=splits,
                rate_factor=data.rate_factor,
                starts=starts,
                ends=ends,
                evidence=evidence,
                motions=motions,
                diagnostics=diagnose(data, trained, curves),
            )
            estimates.append((estimate, trained.checkpoint))
    return estimates


def _cross_check(well: Well, settings: Settings) -> Evidence | None:
    """The likelihood's own answer, for laws that were learned without it. None if it is off, or breaks down."""
    with suppress(Diverged, ValueError, ArithmeticError):
        if settings.evidence.enabled and (likelihood := linearise(well, settings.evidence)).whole.settled:
            return evidence_of(likelihood, settings.seed)
    return None


def _first_and_last(well: Well) -> np.ndarray:
    """(x, y, 2, 3): the solver's bins at the first and last frames."""
    shape = Frames.from_grid(well.first(1)).for_solver().shape
    xy = centres_of(well, shape)
    return np.stack([np.dstack([xy, np.full(shape, t)]) for t in well.t[[0, -1]]], 2)
