"""What real cells do below the equation's scale: they keep their heading for a while, and some are faster than others.

Either makes a short wave outlast the equation's exp(-A), where A = k²∫D dt. For cells with a persistence time τ, whose
own D is the mean D times a log-normal factor m, the share that is left after a lag s is the intermediate scattering
function

    F = E[exp(-m·A·w)],    w = 1 - (τ/s)(1 - exp(-s/τ))    (Fürth's formula).

That is for Gaussian velocities. Cells that run at a steady speed and turn suddenly empty a short wave sooner, which
would pass for a longer τ. So a share of F, the steadiness, solves the telegraph equation τF″ + F′ + k²D·F = 0 instead;
it has the same mean squared displacement.

For long waves and long lags F is exp(-A) again, so D stays the equation's. A mode is then no longer Markov, but it
is still Gaussian, with a covariance between frames that follows from F. Modes of like wavenumber share it, as a shell.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellpde.likelihood.frames import Frames
from cellpde.likelihood.noise import Noise, Ripples

SHELL_RATIO = 1.4  # in k², across a shell: its spread then passes for a variety of under 0.01
FEWEST = 6  # the longest waves, up to so many, share one shell
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
# Narrowing sets in over this share of the largest k², at a few cells' spacing. The log of D's factor is then at most
# the measured `pushing`, give or take: in the limit, short waves fade at a cell's own D.
NARROWING_SCALE = 0.3
STEP = 0.02  # of the finite differences: in log D, and in standard deviations of the two unknowns for memory
RIDGE = 1e-3  # of each frame's variance, added to it, which keeps a smooth mode's covariance positive definite


class Correction(NamedTuple):
    """What memory adds to the Markov filter, by shell."""

    weights: np.ndarray  # [n, j]: of frame j's innovation, in the prediction of frame n
    slopes: np.ndarray  # their derivatives in log D, along the ridge that the frames leave open, and in narrowing
    variances: np.ndarray  # [n]: factors on the innovations'
    shell: np.ndarray  # each mode's
    columns: np.ndarray  # of the derivatives in the ridge and in narrowing

    def added(self, past: np.ndarray, log_walking: np.ndarray) -> np.ndarray:
        """To the next prediction, as modes with their derivatives, given the `past` innovations (frames, x, y, ·)."""
        n = len(past)
        added = np.einsum("jxy,jxyc->xyc", self.weights[n, :n][:, self.shell], past)
        by_diffusion, by_ridge, by_narrowing = (self.slopes[:, n, :n][..., self.shell] * past[..., 0]).sum(1)
        added[..., 1:] += by_diffusion[..., None] * log_walking
        added[..., self.columns] += np.dstack([by_ridge, by_narrowing])
        return added


class Shells:
    def __init__(self, frames: Frames, ripples: Ripples) -> None:
        k2 = frames.k2.ravel()
        level = np.log(np.maximum(k2 / np.sort(k2)[min(FEWEST, len(k2) - 1)], 1)) // np.log(SHELL_RATIO)
        self.index = np.unique(level, return_inverse=True)[1]
        self.pairs = np.triu_indices(len(frames.t), 1)
        self.members = np.eye(self.index.max() + 1)[self.index]
        average = self.members / self.members.sum(0)
        self.frames, self.k2 = frames, k2 @ average
        # What is left of a wave is averaged, and not its decay: else the two would differ, and that passes for growth.
        spreading = -np.log(np.exp(-ripples.spreading) @ average)
        self.ripples = Ripples(*(part @ average for part in ripples))._replace(spreading=spreading)

    def narrowed(self, noise: Noise, narrowing: float) -> np.ndarray:
        """The factor on D by interval and shell: packed cells hold each other in place, so short waves fade slowly."""
        level = self.frames.mean[1:, None] / self.frames.mean.max()
        short = -np.expm1(-self.k2 / (NARROWING_SCALE * self.k2.max()))
        return np.exp(-min(noise.pushing, 1) * narrowing * level * short)

    def covariance(self, noise: Noise, pace: np.ndarray | float = 1.0) -> np.ndarray:
        """(shells, frames, frames) of the scatter, with D multiplied by `pace`.

        For n > m it is E[V_m·(growth from m to n)·exp(-m·A·w)] over the kinds of cell, where V is a kind's lasting
        variance: V ← transition²·V + Q. Slow cells have more of it, since they stay near their sisters.
        """
        t, factors, shares = self.frames.t, np.ones(1), np.ones(1)
        if noise.variety:
            factors, shares = np.exp(noise.variety**0.5 * NODES), WEIGHTS / WEIGHTS.sum()
        ripples = self.ripples.faster(pace * (factors / (shares @ factors))[:, None, None])
        lasting, process, passing = noise.variances(ripples, self.k2, self.frames.mean)
        variances = np.zeros((len(shares), len(t), len(self.k2))) + lasting
        for k in range(1, len(t)):
            variances[:, k] = ripples.transition[:, k - 1] ** 2 * variances[:, k - 1] + process[:, k - 1]
        spreading, growth = np.zeros_like(variances), np.zeros_like(variances[0])
        spreading[:, 1:] = ripples.spreading.cumsum(1)
        growth[1:] = (np.log(self.ripples.transition) + self.ripples.spreading).cumsum(0)
        m, n = self.pairs
        lag, tau = (t[n] - t[m])[:, None], max(noise.persistence, 1e-12)
        left = _left(spreading[:, n] - spreading[:, m], lag / tau, noise.steadiness * (noise.persistence > 0))
        covariance = np.zeros((len(self.k2), len(t), len(t)))
        covariance[:, n, m] = covariance[:, m, n] = (
            np.einsum("k,kps,kps->ps", shares, variances[:, m], left) * np.exp(growth[n] - growth[m])
        ).T
        covariance[:, range(len(t)), range(len(t))] = (
            (1 + RIDGE) * np.einsum("k,kts->ts", shares, variances) + passing
        ).T
        return covariance

    def correction(self, noise: Noise, other: Noise, unknowns: np.ndarray, own: np.ndarray) -> Correction:
        """By Cholesky's factors: a mode is Σ ψ[n, j]·(innovation j), with memory and without.

        The solver already carries forward what was added at the frame before, so that comes off the difference.
        `own` are the positions of this population's two unknowns for memory.
        """
        markov, (ridge, narrowing) = replace(noise, persistence=0.0, variety=0.0), unknowns[own]

        def weights(own: Noise, pace: float = 1.0, further: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
            remembering = self.covariance(own, pace * self.narrowed(noise, narrowing + further))
            factors = np.array([root_of(remembering), root_of(self.covariance(markov, pace))])
            spreads = np.diagonal(factors, axis1=2, axis2=3)
            extra = np.subtract(*(factors / spreads[:, :, None])).transpose(1, 2, 0)
            extra[1:] -= self.ripples.faster(pace).transition[:, None] * extra[:-1]
            return extra, np.divide(*spreads).T ** 2

        now, variances = weights(noise)
        others = weights(noise, 1 + STEP), weights(other), weights(noise, further=STEP)
        slopes = np.array([(own[0] - now) / STEP for own in others], np.float32)
        now = (now + ridge * slopes[1]).astype(np.float32)
        return Correction(now, slopes, variances, self.index.reshape(self.frames.shape), 1 + own)


def _left(spreading: np.ndarray, runs: np.ndarray, steadiness: float) -> np.ndarray:
    """F for one kind of cell, from A and s/τ."""
    gaussian = np.exp(-spreading * (1 + np.expm1(-runs) / runs))
    if not steadiness:
        return gaussian
    x = runs / 2
    y = np.sqrt(x**2 - 2 * x * spreading + 1e-12j)  # imaginary where the wave swings through zero
    telegraph = ((1 + x / y) * np.exp(y - x) + (1 - x / y) * np.exp(-y - x)).real / 2
    return gaussian + steadiness * (telegraph - gaussian)


def root_of(covariance: np.ndarray) -> np.ndarray:
    """Cholesky's factor. F is exact only for a steady D, so a matrix that is not quite positive is made so."""
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        sizes = np.sqrt(np.einsum("sii,sjj->sij", covariance, covariance))
        lacking = np.maximum(RIDGE - np.linalg.eigvalsh(covariance / sizes)[:, :1, None], 0)
        return np.linalg.cholesky(covariance + lacking * sizes * np.eye(sizes.shape[1]))
