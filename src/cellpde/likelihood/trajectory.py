"""The fit for frames with independent noise: one solve runs through them all, from a first frame that is fitted too.

The first frame is softplus(z), which keeps bare ground bare. The long waves of z are unknowns with a Gaussian prior
whose spectrum is learned; they are integrated out, so that not knowing the start widens the bands.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.ndimage import uniform_filter
from scipy.optimize import nnls
from scipy.special import expit

from cellpde.likelihood.basis import UNKNOWNS, Basis
from cellpde.likelihood.frames import MODE_FAMILIES, Frames, to_field, to_modes
from cellpde.likelihood.noise import Noise, pattern_of
from cellpde.likelihood.predictor import REAL, Predictor
from cellpde.likelihood.surprises import Surprises, products_of, tiles_of
from cellpde.physics.solver import regrid

MAX_WAVES = 400


class Trajectory:
    MIN_ROUNDS = 5

    def __init__(self, frames: Frames, basis: Basis, noise: Noise) -> None:
        shape = np.array(frames.shape)
        self.fine = frames.for_solver()
        merged = np.ceil((shape.prod() / MAX_WAVES) ** (0.5 if shape.min() > 1 else 1))
        self.frames, self.basis = frames.on(np.ceil(shape / merged).astype(int)), basis
        noisiness = min(noise.scale**0.5 / frames.mean.mean(), 0.6)  # the noisier the start, the less Gaussian the fit
        self.error = (0.04 + 0.25 * noisiness, 0.01 + 0.08 * noisiness)
        self.inflation = 1 + 1.5 * noisiness  # of the variances
        self.knee = 0.08 * basis.top

        pattern = pattern_of(frames, noise)
        denoised = to_field(frames.modes[..., 0] * pattern / (pattern + frames.mean[0] / frames.mean.mean()))
        start = self.fine.smooth(regrid(denoised, self.fine.shape), frames.spacing.min() / 3)
        self.z = to_modes(np.log(np.expm1(np.clip(start / self.knee, 0.03, 100))))
        self.free = np.s_[: self.frames.shape[0], : self.frames.shape[1]]
        waves = np.zeros((*self.fine.shape, self.z[self.free].size), REAL)
        waves[self.free] = np.eye(waves.shape[-1]).reshape(*self.frames.shape, -1)
        self.waves = to_field(waves).reshape(-1, waves.shape[-1])
        unseen = self.z.size * 0.05 / (1 + 30 * self.frames.k2 / self.frames.k2.max())  # room for waves lost in noise
        self.spectrum = self._spectrum(self.z[self.free] ** 2 + unseen)
        self.variance, self.rounds = np.ones(()), 0

    def surprises(self, unknowns: np.ndarray) -> Surprises:
        frames, z = self.frames, to_field(self.z).reshape(-1, 1)
        start = self.knee * np.hstack([np.logaddexp(0, z), np.zeros((len(z), UNKNOWNS)), expit(z) * self.waves])
        solved = [
            regrid(state.reshape(*self.fine.shape, -1), frames.shape).reshape(-1, start.shape[1])
            for state in Predictor(self.fine, self.basis, unknowns).run(start)
        ]
        rows, seen = -np.array(solved, float), frames.seen.reshape(-1, len(frames.t)).T
        self.predicted = np.maximum(-rows[..., 0], 0)
        rows[..., 0] += frames.u.reshape(-1, len(frames.t)).T
        if not self.rounds:
            self.variance = _variance(self.predicted, rows[..., 0], seen)
        self.start = start[:, 0].reshape(self.fine.shape)
        self.whole, self.seen, self.around = rows * (seen / np.sqrt(self.variance))[..., None], seen, unknowns
        self.rounds += 1
        return self.early(len(frames.t))

    def early(self, count: int) -> Surprises:
        """Integrate the first frame out: each column keeps what no change of the waves can make up for."""
        frames, rows, seen = self.frames, self.whole[:count], self.seen[:count]
        own, waves = rows[..., : 1 + UNKNOWNS], rows[..., 1 + UNKNOWNS :].reshape(seen.size, -1)
        root = self.spectrum.ravel() ** -0.5
        prior = np.zeros((len(root), 1 + UNKNOWNS))
        prior[:, 0] = root * self.z[self.free].ravel()
        factor = cho_factor(waves.T @ waves + np.diag(root**2))
        self.response = -cho_solve(factor, waves.T @ own.reshape(seen.size, -1) + root[:, None] * prior)
        self.doubt = np.diag(cho_solve(factor, np.eye(len(root)))).reshape(frames.shape)
        self.rows = own + (waves @ self.response).reshape(own.shape)
        prior += root[:, None] * self.response

        products = np.array([products_of(frame, tiles_of(frames.shape)) for frame in self.rows])
        products[0] += prior.T @ prior / products.shape[1]
        return Surprises(products, seen.sum() / self.inflation, self.around)

    def adapt(self, move: np.ndarray) -> bool:
        """Move the first frame along with the unknowns, and refit its spectrum and the noise."""
        step = np.concatenate([[1], move])
        change = self.response @ step
        self.z[self.free] += change.reshape(self.frames.shape) / max(1, np.abs(self.waves @ change).max() / 4)
        self.spectrum = self._spectrum(self.z[self.free] ** 2 + self.doubt)
        self.variance = _variance(self.predicted, self.rows @ step * np.sqrt(self.variance), self.seen)
        return self.rounds < 3 or self.persistence < 0.3

    @property
    def persistence(self) -> float:
        """The correlation of the residuals with those of the next frame, less three standard errors."""
        residual = self.rows[..., 0]
        return float((residual[1:] * residual[:-1]).mean() / (residual**2).mean() - 3 / np.sqrt(residual[1:].size))

    @staticmethod
    def _spectrum(power: np.ndarray) -> np.ndarray:
        spectrum = power.copy()
        for part in MODE_FAMILIES:
            if power[part].size:
                spectrum[part] = (power[part] + uniform_filter(power[part], 3)) / 2
        spectrum[0, 0] = 1e8
        return spectrum + 1e-9


def _variance(predicted: np.ndarray, residual: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The noise as a + b·u + c·u²: of a camera, of counting, and in proportion."""
    size = predicted.mean()
    terms = (predicted[..., None] / size + 0.03) ** np.arange(3)
    variance = terms[..., 0] + terms[..., 1]
    for _ in range(3):
        weight = 1 / variance[seen]
        variance = terms @ nnls(terms[seen] * weight[:, None], residual[seen] ** 2 * weight)[0] + (1e-3 * size) ** 2
    return variance
