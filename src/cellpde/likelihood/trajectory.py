"""The noise model for independent frames: one solve runs through them all, from a first frame that is fitted too.

The first frame is softplus(z), which keeps bare ground bare. The long waves of z are unknowns with a Gaussian prior
whose spectrum is learned by EM; they are integrated out, so that not knowing the start widens the bands.
Where cells were counted, the start holds that many: left free, its prior would shrink it, and G would make that up.
"""

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.ndimage import uniform_filter
from scipy.optimize import nnls
from scipy.special import expit

from cellpde.likelihood.blocks import Blocks, products_of, tiles_of
from cellpde.likelihood.frames import MODE_FAMILIES, Frames, to_field, to_modes
from cellpde.likelihood.noise import Noise
from cellpde.likelihood.predictor import Predictor
from cellpde.likelihood.unknowns import Splines
from cellpde.physics.domain import regrid

MAX_WAVES = 400  # of all the populations; each is a member of the solver's batch
KNEE = 0.08  # of the top density: below it the first frame is exponential in z, and above it linear
BARE = 0.03  # of the knee: the least density that a first guess or a variance starts from
UNSEEN_POWER, UNSEEN_FALL = 0.05, 30.0  # first guess at the spectrum of waves that are lost in noise
MISCOUNT = 0.002  # of the mean count: how far the start may be from the count of the first frame
LARGEST_STEP = 4.0  # in z, over which softplus is still roughly linear
# The noisier the start, the less Gaussian the fit. These grow with the noise over the mean density, up to NOISIEST.
NOISIEST, ERROR, ERROR_GROWTH, VARIANCE_GROWTH = 0.6, np.array([0.04, 0.01]), np.array([0.25, 0.08]), 1.5
LASTING = 0.3  # residuals this correlated with the next frame's are plainly not independent, so the rounds end early


class Start:
    """One population's first frame, on the solver's bins."""

    def __init__(self, frames: Frames, coarse: Frames, fine: Frames, top: float, noise: Noise) -> None:
        pattern = noise.pattern(frames)  # Wiener's filter gives the first guess
        denoised = to_field(frames.modes[..., 0] * pattern / (pattern + frames.mean[0] / frames.mean.mean()))
        start = fine.smooth(regrid(denoised, fine.shape), fine.spacing.min())
        self.knee = KNEE * top
        self.z = to_modes(np.log(np.expm1(np.clip(start / self.knee, BARE, 100))))
        self.free = np.s_[: coarse.shape[0], : coarse.shape[1]]
        waves = np.zeros((*fine.shape, self.z[self.free].size), np.float32)
        waves[self.free] = np.eye(waves.shape[-1]).reshape(*coarse.shape, -1) * self.z.size**0.5
        self.waves = to_field(waves).reshape(-1, waves.shape[-1])  # each of unit RMS
        self.z /= self.z.size**0.5
        unseen = UNSEEN_POWER / (1 + UNSEEN_FALL * coarse.k2 / coarse.k2.max())
        self.spectrum = _spectrum(self.z[self.free] ** 2 + unseen)

    def density(self) -> tuple[np.ndarray, np.ndarray]:
        """(bins,), and its derivative in each wave."""
        z = to_field(self.z).ravel() * self.z.size**0.5
        return self.knee * np.logaddexp(0, z), self.knee * expit(z)[:, None] * self.waves

    def move(self, change: np.ndarray, variance: np.ndarray) -> None:
        """By a change of the waves, which are known to within that variance."""
        shape = self.spectrum.shape
        self.z[self.free] += change.reshape(shape) / max(1, np.abs(self.waves @ change).max() / LARGEST_STEP)
        self.spectrum = _spectrum(self.z[self.free] ** 2 + variance.reshape(shape))


class Trajectory:
    """Its rows are (frames, populations that are present, bins, ·)."""

    name = "independent noise"
    least_rounds = 5  # the spectrum must settle too

    def __init__(self, frames: Frames, laws: Splines, noises: dict[int, Noise]) -> None:
        shape, present = np.array(frames.shape), frames.present
        merged = np.ceil((len(present) * shape.prod() / MAX_WAVES) ** (0.5 if shape.min() > 1 else 1))
        self.frames, self.fine, self.laws = frames.on(np.ceil(shape / merged).astype(int)), frames.for_solver(), laws
        noisiness = min(max(noises[k].scale ** 0.5 / own.mean.mean() for k, own in present.items()), NOISIEST)
        self.error = np.tile(ERROR + ERROR_GROWTH * noisiness, (len(frames.parts), 1))
        self.inflation, self.variance, self.rounds = 1 + VARIANCE_GROWTH * noisiness, np.ones(()), 0
        self.present, shares = list(present), {k: own.mean.mean() / frames.mean.mean() for k, own in present.items()}
        self.starts = [
            Start(own, self.frames, self.fine, shares[k] * laws.top, noises[k]) for k, own in present.items()
        ]

    def blocks(self, unknowns: np.ndarray) -> Blocks:
        frames, (densities, waves) = self.frames, zip(*(start.density() for start in self.starts))
        extra = block_diag(*waves).reshape(len(waves), len(waves[0]), -1)
        start = np.zeros((len(frames.parts), extra.shape[1], 1 + len(unknowns) + extra.shape[2]))
        start[self.present, :, 0], start[self.present, :, 1 + len(unknowns) :] = densities, extra
        solved = []
        for state in Predictor(self.fine, self.laws, unknowns, extra=extra.shape[2]).run(start):
            solved.append([regrid(state[k].reshape(*self.fine.shape, -1), frames.shape) for k in self.present])
        rows = -np.array(solved, float).reshape(len(solved), len(self.present), -1, start.shape[-1])
        self.predicted = np.maximum(-rows[..., 0], 0)
        self.seen = np.broadcast_to(frames.seen.reshape(-1, len(frames.t)).T[:, None], self.predicted.shape)
        rows[..., 0] += np.moveaxis(frames.stacked[self.present], -1, 0).reshape(self.seen.shape)
        sizes = MISCOUNT * np.array([[frames.parts[k].mean.mean()] for k in self.present])
        self.miscount = -rows[0][:, self.seen[0, 0]].mean(1) / sizes  # by population, with its derivatives
        if not self.rounds:
            self._refit_variance(rows[..., 0])
        self.ends, self.around = np.reshape([start[..., 0], state[..., 0]], (2, -1, *self.fine.shape)), unknowns
        self.whole, self.rounds = rows * (self.seen / np.sqrt(self.variance))[..., None], self.rounds + 1
        return self.early(len(frames.t))

    def early(self, frames: int) -> Blocks:
        """Integrate the first frame out: each column keeps what no change of the waves W can make up for.

        That is its residual after ridge regression on W, whose penalty is the waves' prior.
        """
        rows, seen, columns = self.whole[:frames], self.seen[:frames], 1 + len(self.around)
        own, waves = rows[..., :columns], rows[..., columns:].reshape(seen.size, -1)
        root = np.diag(np.ravel([start.spectrum for start in self.starts]) ** -0.5)
        prior = np.zeros((len(root), columns))
        prior[:, 0] = root @ np.ravel([start.z[start.free] for start in self.starts])
        if self.frames.well.cells:  # the counts take the place of the priors on the means
            means = np.s_[:: self.starts[0].spectrum.size]
            prior[means, 0], root[means] = self.miscount[:, 0], self.miscount[:, columns:]
        factor = cho_factor(waves.T @ waves + root.T @ root)
        self.response = -cho_solve(factor, waves.T @ own.reshape(seen.size, -1) + root.T @ prior)
        self.wave_variance = np.diag(cho_solve(factor, np.eye(len(root))))
        self.rows = own + (waves @ self.response).reshape(own.shape)
        prior += root @ self.response

        tiles = tiles_of(self.frames.shape)
        products = np.array([sum(products_of(part, tiles) for part in frame) for frame in self.rows])
        products[0] += prior.T @ prior / products.shape[1]
        return Blocks(products, seen.sum() / self.inflation, self.around)

    def adapt(self, move: np.ndarray) -> bool:
        """Move the first frame along with the unknowns, and refit its spectrum and the noise."""
        step = np.concatenate([[1], move])
        changes, variances = np.reshape([self.response @ step, self.wave_variance], (2, len(self.starts), -1))
        for start, change, variance in zip(self.starts, changes, variances):
            start.move(change, variance)
        self._refit_variance(self.rows @ step * np.sqrt(self.variance))
        return self.rounds < 3 or self.autocorrelation < LASTING

    def _refit_variance(self, residuals: np.ndarray) -> None:
        by_population = (own.swapaxes(0, 1) for own in (self.predicted, residuals, self.seen))
        self.variance = np.stack(list(map(_variance, *by_population)), 1)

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
