"""What a film would say of D and G: the expected Fisher information Λ on their spline coefficients.

It has two parts. The smooth density changes with the laws, as a batch of nudged solves shows. Among living cells the
scatter about it lasts too, and fades at a rate that depends on the laws.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import dctn, idctn
from scipy.optimize import brentq
from scipy.special import exprel, ndtr, softmax

from cellpde.analysis.record import rms
from cellpde.design.field import Field
from cellpde.likelihood.filter import TRACK_ERROR
from cellpde.likelihood.frames import FEWEST_BIRTHS
from cellpde.likelihood.linearise import MOST_FRAMES, RESOLUTION, SENSING, SLOWEST_PACE, TOP_LEAST, TOP_SENSED
from cellpde.likelihood.predictor import NUDGE
from cellpde.likelihood.priors import SENSING_SPREAD
from cellpde.likelihood.rim import RIM, WIDEST_RIM
from cellpde.likelihood.unknowns import SIZE, splines
from cellpde.physics.domain import Domain
from cellpde.physics.laws import Curves, walking_coefficient
from cellpde.physics.solver import plan, solve, step

LINEAR = 0.5  # of the density: a nudged solve that strays further, as in empty space, would run away
LONGER_STEPS = 3  # than a fit's: the field is smooth, and an error of a few percent in Λ does not matter
LEVELS, SHELLS = 40, 16  # of density and of wavenumber, over which the scatter is summed
ERASED = 4.0  # a wave that fades by so many factors of e in an interval says nothing
MEMORY_SPREAD = 0.3  # of the share that memory holds back: as if cells kept their heading for a third of an interval
FLOOR = 0.15  # the noise where there are no cells, over that at the mean density


class Noise(NamedTuple):
    """Of densities whose errors are new in each frame. The mean over an area A has the variance (a + b·u)/A."""

    a: float
    b: float
    spacing: np.ndarray  # of the bins


class Information(NamedTuple):
    frames: np.ndarray  # Λ
    tracked: np.ndarray | float = 0.0  # what tracks add

    def scaled(self, factors: np.ndarray) -> Self:
        """With these factors on what the frames say of D and of G."""
        roots = np.repeat(factors, SIZE) ** 0.5
        return self._replace(frames=self.frames * np.outer(roots, roots))


@dataclass(frozen=True, eq=False)
class Course:
    """How a field develops under known laws."""

    field: Field
    laws: Curves
    top: float  # the splines' highest density: as in a fit, a quantile of what is sensed, which scales the priors
    pace: float  # the size of G
    spacing: float  # between cells, as a typical cell finds it

    @classmethod
    def of(cls, field: Field, laws: Curves, days: float) -> Self:
        u = solve(laws, field.u, field.domain, np.full(4, days / 4), steps=4).clip(1e-3)
        cells = u * field.areas[..., None]
        spacing = float(np.average(u, weights=cells) ** -0.5)
        pace = max(4 * rms(np.diff(np.log(cells.sum((0, 1))))), SLOWEST_PACE) / days
        spread = _spread(u, SENSING * spacing)

        def excess(top: float) -> float:
            return np.average(ndtr((top - u) / spread).mean(-1), weights=field.areas) - TOP_SENSED

        top = brentq(excess, 0, np.max(u + 4 * spread))
        return cls(field, laws, max(top, TOP_LEAST * u.max()), pace, spacing)

    def information(self, t: np.ndarray, noise: Noise | None = None, tracked: bool = False) -> Information:
        """Of frames at `t`, in days: of densities with `noise`, or else of living cells."""
        kept = t[np.linspace(0, len(t) - 1, min(len(t), MOST_FRAMES)).round().astype(int)]
        laws = self.laws.at(u := np.linspace(0, self.top, LEVELS))
        none, basis = np.zeros((SIZE, LEVELS)), splines(u / self.top).T
        nudges = np.array([[*basis, *none], [*none, *basis]])  # (law, coefficient, level)
        if noise:
            return Information(self._of_densities(laws, nudges, kept, noise) * len(t) / len(kept))
        # Each row is the distribution of what a cell senses, where the smooth density is at a level.
        spread = np.hypot(_spread(u, SENSING * self.spacing), u[1] / 2)
        sensed = softmax(-(((u - u[:, None]) / spread[:, None]) ** 2) / 2, 1)
        smooth, areas = self._of_living(laws, nudges @ sensed.T, kept, np.abs(laws.G) @ sensed.T)
        total, cells = smooth + self._of_scatter(laws, nudges, kept, areas @ sensed, tracked), areas.sum(0) * u @ sensed
        # The fit leaves out the rim of the field: the bins from which cells cross its edge in an interval.
        stride, width = np.sqrt(2 * np.average(laws.D, weights=cells) * np.diff(kept).mean()), RESOLUTION * self.spacing
        inside = np.prod(
            np.maximum(1 - 2 * (width + RIM * stride) / np.array(self.field.size), (1 - WIDEST_RIM) ** 0.5)
        )
        slopes = walking_coefficient(u, nudges[0]) @ cells / (walking_coefficient(u, laws.D) @ cells)  # of log(mean d)
        return Information(inside * total, tracked * np.outer(slopes, slopes) / TRACK_ERROR**2)

    def _frames(self, laws: Curves, nudges: np.ndarray, t: np.ndarray, radius: float) -> Iterator[np.ndarray]:
        """`[x, y, 1 + coefficients]`: the density in each later frame, and its derivatives.

        The caller changes the derivatives in place, to what is left of them once the frame has been seen.
        """
        sizes = NUDGE * np.repeat([laws.D.mean(), np.abs(laws.G).max() + self.pace], SIZE).astype(np.float32)
        terms = Curves(
            laws.u, *(np.vstack([law, law + sizes[:, None] * own]) for law, own in zip(laws.laws, nudges))
        ).terms()
        domain = _sensing(self.field.domain, round(radius, 3))
        pieces, stiffness = plan(terms, domain, np.diff(t).max())
        pieces = ceil(pieces / LONGER_STEPS)
        state = np.dstack([self.field.u, np.zeros((*self.field.u.shape, 2 * SIZE))]).astype(np.float32)
        for duration in np.diff(t):
            members = state.reshape(-1, 1 + 2 * SIZE)
            farthest = LINEAR * members[:, :1]
            members[:, 1:] = members[:, :1] + np.clip(members[:, 1:] * sizes, -farthest, farthest)
            for _ in range(pieces):
                members = step(terms, domain, members[None], duration / pieces, stiffness)[0]
                members -= members[:, :1].clip(max=0)  # a front's overshoot below zero would grow
            members[:, 1:] = (members[:, 1:] - members[:, :1]) / sizes
            yield (state := members.reshape(state.shape))

    def _of_living(self, laws: Curves, nudges: np.ndarray, t: np.ndarray, births: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each frame is predicted from the one before, with the noise Q of walks and births.

        It also gives the area at each level of density in each interval.
        """
        field, total, areas = self.field, np.zeros((2 * SIZE, 2 * SIZE)), []
        before, means = field.u, np.array([walking_coefficient(laws.u, laws.D), laws.D, births])
        for duration, state in zip(np.diff(t), self._frames(laws, nudges, t, SENSING * self.spacing)):
            u, before = (before + state[..., 0]) / 2 + 1e-9, state[..., 0]
            level = np.minimum(np.round(u / laws.u[1]), LEVELS - 1).astype(int)
            areas.append(np.bincount(level.ravel(), field.areas.ravel(), LEVELS))
            d, D, born = means @ (cells := np.bincount(level.ravel(), (u * field.areas).ravel(), LEVELS)) / cells.sum()
            noise = (2 * field.k2 * d * duration + max(born * duration, FEWEST_BIRTHS)) * exprel(
                -2 * field.k2 * D * duration
            )
            local = (1 - FLOOR) * u + FLOOR * cells.sum() / field.areas.sum()
            total += _products(_filtered(state[..., 1:], noise**-0.5), field.areas / local)
            state[..., 1:] = 0
        return total, np.array(areas)

    def _of_scatter(
        self, laws: Curves, nudges: np.ndarray, t: np.ndarray, areas: np.ndarray, tracked: bool
    ) -> np.ndarray:
        """Σ (∂F)²·S/Q over the modes, each an AR(1) series with the factor F = exp(-a) and the variance S.

        a = Δt·(k²(d + ud′K̂) - G - uG′K̂) is linear in the laws. An area A holds A·Δ(k²)/4π modes. Two more unknowns
        are integrated out: the sensing radius, and the share of an interval's spreading that memory holds back. Without
        tracks, only the partial correlation at two intervals, a·F²/(1 - F²) for each unit, tells that share from D.
        """
        u, dt, radius = laws.u, np.diff(t).mean(), SENSING * self.spacing
        walking, done = walking_coefficient(u, laws.D), np.arange(len(areas))[:, None, None]
        shortest = min(
            4 * np.pi / (RESOLUTION * self.spacing) ** 2, ERASED / dt / np.average(walking, weights=u * areas.sum(0))
        )
        edges = shortest * np.linspace(0, 1, SHELLS + 1)[:, None] ** 2
        k2, modes = (edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0) / (4 * np.pi) * areas[:, None] * (u > 0)

        def decay(D: np.ndarray, G: np.ndarray, radius: float = radius) -> np.ndarray:
            d, D, G = walking_coefficient(u, D)[..., None, :], D[..., None, :], G[..., None, :]
            return dt * (k2 * d - G + (k2 * (D - d) - u * np.gradient(G, u, axis=-1)) * np.exp(-k2 * radius**2 / 2))

        a, spreading = decay(laws.D, laws.G).clip(max=ERASED**2), decay(laws.D, 0 * u)
        source, fading = dt * (2 * k2 * walking + np.abs(laws.G)) + FEWEST_BIRTHS, done * (2 * a + dt * laws.G).clip(0)
        structure = np.exp(-fading) + source * done * exprel(-fading)
        weights = (modes * structure).sum(0) / (source * exprel(2 * a))
        wider = decay(laws.D, laws.G, radius * np.exp(SENSING_SPREAD)) - decay(laws.D, laws.G)
        second = np.sum(modes[1:] * (spreading / np.expm1(2 * np.maximum(a, spreading).clip(1e-9, ERASED**2))) ** 2)
        held = 0 if tracked else (second + MEMORY_SPREAD**-2) ** -0.5
        total = _products(np.stack([*decay(*nudges), wider, held * spreading], -1), weights)
        own, cross, others = total[:-2, :-2], total[:-2, -2:], total[-2:, -2:]
        return own - cross @ np.linalg.solve(others + np.eye(2), cross.T)

    def _of_densities(self, laws: Curves, nudges: np.ndarray, t: np.ndarray, noise: Noise) -> np.ndarray:
        """One solve runs through all frames. Each mode of its start is known as well as the frames so far show it."""
        field, total = self.field, np.zeros((2 * SIZE, 2 * SIZE))
        resolved = field.k2 <= (np.pi / noise.spacing.min()) ** 2
        level = np.average(noise.a + noise.b * field.u, weights=field.areas) / field.areas.mean()
        power = dctn(field.u, norm="ortho") ** 2
        unknown = power / (power + level)  # a mode's variance, in units of the noise's
        for duration, state in zip(np.diff(t), self._frames(laws, nudges, t, 0.0)):
            u = state[..., 0]
            D = np.average(np.interp(u, laws.u, laws.D), weights=u * field.areas + 1e-30)
            growing = np.average(np.interp(u, laws.u, np.gradient(laws.u * laws.G, laws.u)), weights=field.areas)
            unknown *= np.exp(2 * duration * (growing - field.k2 * D))
            local = noise.a + noise.b * ((1 - FLOOR) * u + FLOOR * np.average(u, weights=field.areas))
            total += _products(_filtered(state[..., 1:], resolved / np.sqrt(1 + unknown)), field.areas / local)
            state[..., 1:] = _filtered(state[..., 1:], 1 / (1 + unknown))
            unknown /= 1 + unknown
        return total


@lru_cache(64)
def _sensing(domain: Domain, radius: float) -> Domain:
    """Kept, since a domain's matrices take longer to build than a film takes to solve."""
    return replace(domain, radii=np.array([radius]))


def _spread(u: np.ndarray, radius: float) -> np.ndarray:
    """The standard deviation of the density that a cell senses among cells strewn at random."""
    return np.sqrt(u / (4 * np.pi * radius**2))


def _filtered(fields: np.ndarray, factors: np.ndarray) -> np.ndarray:
    return idctn(dctn(fields, axes=(0, 1)) * factors[..., None].astype(np.float32), axes=(0, 1))


def _products(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows = rows.reshape(weights.size, -1)
    return rows.T @ (weights.reshape(-1, 1) * rows)
