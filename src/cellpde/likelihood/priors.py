"""Gaussian-process priors on the laws, from nearly constant to freely bent, and how well each explains the data."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import NODES, SINGLE, SIZE, Layout


class Shape(NamedTuple):
    """The standard deviations of a law's departures from a constant, in units of its size."""

    slope: float
    bends: float  # smooth, over BEND_LENGTH
    arch: float = 0.0  # a parabola
    warped: bool = False  # the slope is in log(u + OFFSET)
    logarithmic: bool = False  # it is the shape of log D, not of D


BENT, FREE = Shape(1.8, 0.6, logarithmic=True), Shape(2.5, 1.2)
# Nearly constant, exponential, bent, straight and gently bent; then constant, logistic, Gompertz, gentle, Allee, free.
DIFFUSION_SHAPES = [
    BENT._replace(slope=0.2, bends=0.08),
    BENT._replace(bends=0.12),
    BENT,
    Shape(1.5, 0.08),
    Shape(1.5, 0.4),
]
GROWTH_SHAPES = [
    Shape(0.2, 0.03),
    Shape(2.5, 0.03),
    Shape(2.5, 0.03, warped=True),
    Shape(2.5, 0.3),
    Shape(2.5, 0.05, 5),
    FREE,
]
CROWDING_SHAPES = [Shape(0.02, 0.01), Shape(1.0, 0.3)]  # constant, as Lotka and Volterra have it, or bent
SWITCHING_SHAPES = [DIFFUSION_SHAPES[0], BENT, Shape(4, 0.08), Shape(4, 1.2)]  # the last two can stall at a density
SHAPES = {"D": DIFFUSION_SHAPES, "G": GROWTH_SHAPES, "C": CROWDING_SHAPES, "S": SWITCHING_SHAPES}
FREEST = {"D": BENT, "G": FREE, "C": CROWDING_SHAPES[-1], "S": SWITCHING_SHAPES[-1]}
BEAM = 6  # the likeliest choices of shapes so far, on which those of a further coupling are tried
BEND_LENGTH, OFFSET = 0.4, 0.03  # shares of the top density: laws bend once or twice, and most near zero
D_SPREAD, G_SPREAD = 2.0, 3.0  # of log D about its first guess, and of G in units of the counts' pace: both vague
C_SPREAD = 1.5  # of C, in paces at the top density: a rival may crowd twice as much as a sister, or not at all
SWITCHING = 2.0  # the first guess at a rate of switching, in paces; it is as vague as D's
LAG_SPREAD = 1.5  # of the logit of a lag's depth, which makes that about uniform
SENSING_SPREAD = 0.25  # of the log of the radius: cells sense their neighbours, not the field
SLACK = 0.03  # of a law's size: what a network may differ by from any shape, which keeps its loss well conditioned
KNEE = 0.1  # of D's size: a straight D bends away from zero over this


@cache
def shape_root(shape: Shape) -> np.ndarray:
    """(SIZE, SIZE - 1): turns standard normal numbers into spline coefficients of mean zero."""
    warped = (np.sqrt(NODES + OFFSET) + NODES) / 2
    covariance = shape.bends**2 * np.exp(-((warped[:, None] - warped) ** 2) / (2 * BEND_LENGTH**2))
    trend, arch = np.log(NODES + OFFSET) / np.log1p(1 / OFFSET) if shape.warped else NODES, (NODES - 0.5) ** 2
    covariance += shape.slope**2 * np.outer(trend, trend) + shape.arch**2 * np.outer(arch, arch)
    centring = np.eye(SIZE) - 1 / SIZE
    values, vectors = np.linalg.eigh(centring @ covariance @ centring)
    return (vectors * np.sqrt(np.abs(values)))[:, 1:]


@dataclass(frozen=True)
class Prior:
    """Maps standard normal numbers z to the unknowns, with D and the rates of switching positive."""

    diffusivity: tuple[float, ...]  # the first guess at each population's D
    pace: float  # the size of G
    top: float = 1.0
    layout: Layout = SINGLE
    shapes: tuple[Shape, ...] = ()  # of each law; by default the freest of its kind
    lag: int | None = None  # which of the lengths it has

    def __call__(self, z: np.ndarray) -> np.ndarray:
        x, layout = np.zeros_like(z), self.layout
        for role, part, own in zip(layout.system.roles.values(), layout.parts.values(), self.each_shape):
            level, shape = z[..., part][..., :1], z[..., part][..., 1:] @ shape_root(own).T
            if role.positive:
                shape = np.exp(shape) if own.logarithmic else KNEE * np.logaddexp(0, (1 + shape) / KNEE)
                size = self.diffusivity[role.of] if role.kind == "D" else SWITCHING * self.pace
                x[..., part] = size * np.exp(D_SPREAD * level) * shape
            elif role.kind == "G":
                x[..., part] = self.pace * (G_SPREAD * level + shape)
            else:
                x[..., part] = self.pace / self.top * (C_SPREAD * level + shape)
        if self.lag is not None:
            x[..., layout.lag.start + self.lag] = expit(LAG_SPREAD * z[..., layout.lag.start])
        x[..., layout.sensing] = SENSING_SPREAD * z[..., layout.sensing]
        x[..., layout.memory] = z[..., layout.memory]
        return x

    @cached_property
    def each_shape(self) -> tuple[Shape, ...]:
        return self.shapes or tuple(FREEST[role.kind] for role in self.layout.system.roles.values())

    def shaped(self, **shapes: Shape) -> Self:
        """With these shapes, each for a law or for a kind of law."""
        roles = zip(self.layout.system.roles.items(), self.each_shape)
        return replace(self, shapes=tuple(shapes.get(name, shapes.get(role.kind, own)) for (name, role), own in roles))

    @cached_property
    def positive(self) -> np.ndarray:
        return self.layout.of("DS")

    def tangent(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The straight-line map that agrees with this one at z: its value at zero, and its matrix."""
        x = self(z + 1e-6 * np.eye(1 + len(z), len(z), -1))
        matrix = (x[1:] - x[0]).T / 1e-6
        return x[0] - matrix @ z, matrix

    def fit(self, likelihood: Quadratic) -> Peak:
        """Laplace's approximation: minimise χ²(x(z)) + |z|² by damped Gauss-Newton steps."""
        z, identity = np.zeros(self.layout.count), np.eye(self.layout.count)
        cost = likelihood(self(z))
        for _ in range(25):
            offset, matrix = self.tangent(z)
            precision = matrix.T @ likelihood.information @ matrix + identity
            move = np.linalg.solve(precision, matrix.T @ (likelihood.vector - likelihood.information @ offset)) - z
            move /= max(1, np.abs(move[self.positive]).max())
            for _ in range(8):
                if (gain := cost - likelihood(self(z + move)) - (z + move) @ (z + move)) > 0:
                    z, cost = z + move, cost - float(gain)
                    break
                move /= 3
            if gain < 0.01:
                break
        covariance = matrix @ np.linalg.solve(precision, matrix.T)
        return Peak(self, z, precision, covariance, cost + np.linalg.slogdet(precision)[1])

    def every_shape(self, likelihood: Quadratic) -> Shapes:
        """Populations in one well share the shapes of D, G and C. Each rate of switching has its own."""
        roles, priors = self.layout.system.roles, (self.shaped(D=d, G=g) for d in SHAPES["D"] for g in SHAPES["G"])
        peaks = sorted((prior.fit(likelihood) for prior in dict.fromkeys(priors)), key=lambda peak: peak.cost)
        for group in dict.fromkeys(
            name if role.kind == "S" else "C" for name, role in roles.items() if role.other >= 0
        ):
            others = [{group: shape} for shape in SHAPES[group[0]][:-1]]
            peaks += [peak.prior.shaped(**own).fit(likelihood) for peak in peaks[:BEAM] for own in others]
            peaks.sort(key=lambda peak: peak.cost)
        return Shapes(peaks, softmax([-peak.cost / 2 for peak in peaks]))


class Peak(NamedTuple):
    prior: Prior
    z: np.ndarray
    precision: np.ndarray  # of z
    covariance: np.ndarray  # of the unknowns
    cost: float  # -2 log marginal likelihood

    @property
    def unknowns(self) -> np.ndarray:
        return self.prior(self.z)

    @property
    def tangent(self) -> tuple[np.ndarray, np.ndarray]:
        """The prior near this peak, as a mean and a root of its covariance."""
        return self.prior.tangent(self.z)

    @property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The posterior, likewise."""
        return self.unknowns, self.tangent[1] @ np.linalg.inv(np.linalg.cholesky(self.precision)).T

    @property
    def sizes(self) -> np.ndarray:
        """Of the laws' coefficients."""
        return self.prior.layout.sizes(self.unknowns, self.prior.pace, self.prior.top)

    @property
    def prior_on_laws(self) -> Quadratic:
        (mean, root), laws = self.tangent, self.prior.layout.laws
        information = np.linalg.inv(root[laws] @ root[laws].T + np.diag((SLACK * self.sizes) ** 2))
        return Quadratic(information, information @ mean[laws])

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        root = np.linalg.cholesky(self.precision)
        return self.prior(self.z + np.linalg.solve(root.T, rng.normal(size=(len(self.z), count))).T)


class Shapes(NamedTuple):
    """The peak under each choice of shapes, the likeliest first, and its probability by marginal likelihood."""

    peaks: list[Peak]
    weights: np.ndarray

    @property
    def likeliest(self) -> Peak:
        return self.peaks[0]

    @property
    def mean(self) -> np.ndarray:
        return self.weights @ [peak.unknowns for peak in self.peaks]

    def typical(self, count: int) -> list[Peak]:
        """A systematic sample."""
        return [self.peaks[k] for k in np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)]

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        shares = rng.multinomial(count, self.weights)
        return rng.permutation(np.concatenate([peak.draw(rng, n) for peak, n in zip(self.peaks, shares) if n]))
