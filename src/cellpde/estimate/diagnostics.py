"""Whether the fit itself worked: apart from whether the equation suits the cells, which is checked later."""

import numpy as np

from cellpde.binn.datamodule import WellData
from cellpde.binn.train import Trained
from cellpde.estimate.record import Diagnostics
from cellpde.likelihood.gauss_newton import FAR
from cellpde.likelihood.unknowns import PROJECTION
from cellpde.physics.laws import Curves

LATE = 0.75  # a split that was cut off, and made progress after this share of its epochs, was still learning
DENSITY_MISS = 0.25  # the RMS share by which a density network may miss the counts


def diagnose(data: WellData, trained: Trained, laws: Curves) -> Diagnostics:
    """`laws` are the ensemble's, at the likelihood's sample densities if there is one."""
    rule, likelihood, problems = trained.rule, data.likelihood, []
    if rule.diverged:
        problems.append("training diverged; lower trainer.learning_rate")
    elif np.mean(rule.running & (rule.best_epoch[1] + 1 > LATE * rule.epochs)) > 0.5:
        problems.append("the laws were still improving when training ended; raise trainer.max_epochs")
    if likelihood and not likelihood.whole.settled:
        problems.append("the search for the likeliest laws did not settle")
    elif likelihood and not problems:
        whole, part = likelihood.whole, likelihood.layout.laws
        alone = whole.total.marginal(part, *whole.peak.tangent)
        excess = alone(np.ravel(np.array(laws.laws) @ PROJECTION.T)) - alone(whole.shapes.mean[part])
        if not excess < FAR * len(laws.laws):
            problems.append(
                f"the networks' laws fit the frames worse than the likeliest do, by {excess:.0f} in χ²; "
                "try the default model, loss and trainer settings"
            )
    seen = data.well.count(data.well.u)
    miss = np.linalg.norm(trained.ensemble.counts - seen, axis=1).max() / np.linalg.norm(seen)
    lost = [] if miss < DENSITY_MISS else [f"a density network misses the cell counts by {miss:.0%}"]
    if not likelihood:
        return Diagnostics(problems=problems + lost)
    notes = [f"{words.capitalize()}. The laws do not rest on it." for words in lost]
    return Diagnostics(noise_model=likelihood.model.name, problems=problems, notes=notes)
