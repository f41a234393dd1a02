"""How well an ensemble, trained without the last frames, forecasts them."""

import numpy as np

from cellpde.analysis.check import solve_well
from cellpde.analysis.verdicts import rms
from cellpde.io.well import Well
from cellpde.symbolic.record import Equations
from cellpde.training.record import Trained


def scores(well: Well, trained: Trained, equations: Equations | None) -> np.ndarray:
    """(splits, 3): the forecast's RMS error over the RMS of the held-out frames, the validation loss, and seconds.

    Each split is solved from its density network's last frame, with its own laws or else with the closed forms.
    """
    known = trained.counts.shape[1]
    held, intervals = well.u[..., known:], np.diff(well.t[known - 1 :])
    laws = [equations.at(trained.u)] * len(trained.epochs) if equations else trained.laws.swapaxes(0, 1)
    forecasts = (solve_well(well, start, intervals, trained.u, own) for start, own in zip(trained.last_frame, laws))
    errors = [rms(forecast[..., 1:] - held) / rms(held) for forecast in forecasts]
    return np.column_stack([errors, trained.validation_loss, trained.seconds])
