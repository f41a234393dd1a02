"""What the evidence stage hands on."""

import numpy as np

from cellpde.likelihood.basis import Basis
from cellpde.records import Array, Record


class LawEvidence(Record):
    """About one law's spline coefficients."""

    draws: Array  # from the posterior
    information: Array  # the likelihood, with everything else integrated out
    pull: Array
    doubt: Array  # one standard deviation of a disagreement between fits, which the draws already hold


class Evidence(Record):
    method: str  # the name of the fit
    top: float  # the splines' highest density
    memory: bool  # whether any pattern carries from one frame to the next
    fastest_diffusion: float  # the largest D that this field and interval could show
    diffusion: LawEvidence
    growth: LawEvidence
    rate_factor: Array
    start: Array  # the first frame, on the solver's bins
    early: Array  # the unknowns without the last frames
    fisher: Array  # the same for a constant D and a linear G

    def curves(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draws of D and of G, each (draws, densities)."""
        basis = Basis(self.top)
        return self.diffusion.draws @ basis.diffusion(u).T, self.growth.draws @ basis.growth(u).T
