"""The noise model for independent frames: one solve runs through them all, from a first frame that is fitted too.

The first frame is softplus(z), which keeps bare ground bare. The long waves of z are unknowns with a Gaussian prior
whose spectrum is learned by EM; they are integrated out, so that not knowing the start widens the bands.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.ndimage import uniform_filter
from scipy.optimize import nnls
from scipy.special import expit

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import MODE_FAMILIES, Frames, to_field, to_modes
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.unknowns import UNKNOWNS
from cellpde.physics.domain import regrid

MAX_WAVES = 400  # each is a member of the solver's batch
KNEE = 0.08  # of the top density: below it the first frame is exponential in z, and above it linear
BARE = 0.03  # of the knee: the least density that a first guess or a variance starts from
UNSEEN_POWER, UNSEEN_FALL = 0.05, 30.0  # first guess at the spectrum of waves that are lost in noise
LARGEST_STEP = 4.0  # in z, over which softplus is still roughly linear
# The noisier the start, the less Gaussian the fit. These grow with the noise over the mean density, up to NOISIEST.
NOISIEST, ERROR, ERROR_GROWTH, VARIANCE_GROWTH = 0.6, np.array([0.04, 0.01]), np.array([0.25, 0.08]), 1.5
LASTING = 0.3  # residuals this correlated with the next frame's are plainly not independent, so the rounds end early


class Trajectory:
    name = "independent noise"
    least_rounds = 5  # the spectrum must settle too

    def __init__(self, frames: Frames, top: float, noise: Noise) -> None:
        shape = np.array(frames.shape)
        merged = np.ceil((shape.prod() / MAX_WAVES) ** (0.5 if shape.min() > 1 else 1))
        self.frames, self.fine, self.top = frames.on(np.ceil(shape / merged).astype(int)), frames.for_solver(), top
        noisiness = min(noise.scale**0.5 / frames.mean.mean(), NOISIEST)
        self.error, self.inflation = tuple(ERROR + ERROR_GROWTH * noisiness), 1 + VARIANCE_GROWTH * noisiness

        pattern = noise.pattern(frames)  # Wiener's filter gives the first guess
        denoised = to_field(frames.modes[..., 0] * pattern / (pattern + frames.mean[0] / frames.mean.mean()))
        start = self.fine.smooth(regrid(denoised, self.fine.shape), self.fine.spacing.min())
        self.z = to_modes(np.log(np.expm1(np.clip(start / (KNEE * top), BARE, 100))))
        self.free = np.s_[: self.frames.shape[0], : self.frames.shape[1]]
        waves = np.zeros((*self.fine.shape, self.z[self.free].size), np.float32)
        waves[self.free] = np.eye(waves.shape[-1]).reshape(*self.frames.shape, -1) * self.z.size**0.5
        self.waves = to_field(waves).reshape(-1, waves.shape[-1])  # each of unit RMS
        self.z /= self.z.size**0.5
        unseen = UNSEEN_POWER / (1 + UNSEEN_FALL * self.frames.k2 / self.frames.k2.max())
        self.spectrum, self.variance, self.rounds = _spectrum(self.z[self.free] ** 2 + unseen), np.ones(()), 0

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, z = self.frames, to_field(self.z).reshape(-1, 1) * self.z.size**0.5
        start = KNEE * self.top * np.hstack([np.logaddexp(0, z), np.zeros((len(z), UNKNOWNS)), expit(z) * self.waves])
        solved = []
        for state in Predictor(self.fine, self.top, unknowns, extra=self.waves.shape[1]).run(start):
            solved.append(regrid(state.reshape(*self.fine.shape, -1), frames.shape))
        rows = -np.array(solved, float).reshape(len(solved), -1, start.shape[1])
        self.predicted, self.seen = np.maximum(-rows[..., 0], 0), frames.seen.reshape(-1, len(frames.t)).T
        rows[..., 0] += frames.u.reshape(-1, len(frames.t)).T
        if not self.rounds:
            self.variance = _variance(self.predicted, rows[..., 0], self.seen)
        self.ends, self.around = np.reshape([start[:, 0], state[:, 0]], (2, *self.fine.shape)), unknowns
        self.whole, self.rounds = rows * (self.seen / np.sqrt(self.variance))[..., None], self.rounds + 1
        return self.early(len(frames.t))

    def early(self, frames: int) -> Blocks:
        """Integrate the first frame out: each column keeps what no change of the waves W can make up for.

        That is its residual after ridge regression on W, whose penalty is the waves' prior.
        """
        rows, seen = self.whole[:frames], self.seen[:frames]
        own, waves = rows[..., : 1 + UNKNOWNS], rows[..., 1 + UNKNOWNS :].reshape(seen.size, -1)
        root = self.spectrum.ravel() ** -0.5
        prior = np.zeros((len(root), 1 + UNKNOWNS))
        prior[:, 0] = root * self.z[self.free].ravel()
        factor = cho_factor(waves.T @ waves + np.diag(root**2))
        self.response = -cho_solve(factor, waves.T @ own.reshape(seen.size, -1) + root[:, None] * prior)
        self.wave_variance = np.diag(cho_solve(factor, np.eye(len(root)))).reshape(self.frames.shape)
        self.rows = own + (waves @ self.response).reshape(own.shape)
        prior += root[:, None] * self.response

        products = np.array([products_of(frame, tiles_of(self.frames.shape)) for frame in self.rows])
        products[0] += prior.T @ prior / products.shape[1]
        return Blocks(products, seen.sum() / self.inflation, self.around)

    def adapt(self, move: np.ndarray) -> bool:
        """Move the first frame along with the unknowns, and refit its spectrum and the noise."""
        step = np.concatenate([[1], move])
        change = self.response @ step
        self.z[self.free] += change.reshape(self.frames.shape) / max(
            1, np.abs(self.waves @ change).max() / LARGEST_STEP
        )
        self.spectrum = _spectrum(self.z[self.free] ** 2 + self.wave_variance)
        self.variance = _variance(self.predicted, self.rows @ step * np.sqrt(self.variance), self.seen)
        return self.rounds < 3 or self.autocorrelation < LASTING

    @property
    def autocorrelation(self) -> float:
        """Of the residuals with those of the next frame, less three standard errors."""
        residual = self.rows[..., 0]
        return float((residual[1:] * residual[:-1]).mean() / (residual**2).mean() - 3 / np.sqrt(residual[1:].size))


def _spectrum(power: np.ndarray) -> np.ndarray:
    """Each mode's prior variance: half its own power, and half its neighbours'. Nothing is assumed of the mean."""
    spectrum = power.copy()
    for part in MODE_FAMILIES:
        if power[part].size:
            spectrum[part] = (power[part] + uniform_filter(power[part], 3)) / 2
    spectrum[0, 0] = 1e5
    return spectrum + 1e-12


def _variance(predicted: np.ndarray, residual: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The noise as a + b·u + c·u²: of a camera, of counting, and in proportion. By reweighted least squares."""
    size = predicted.mean()
    terms = (predicted[..., None] / size + BARE) ** np.arange(3)
    variance = terms[..., 0] + terms[..., 1]
    for _ in range(3):
        weight = 1 / variance[seen]
        variance = terms @ nnls(terms[seen] * weight[:, None], residual[seen] ** 2 * weight)[0] + 1e-6 * size**2
    return variance
