"""The one solver, which serves the fit, the checks and prediction.

Runge-Kutta-Chebyshev steps (Sommeijer, Shampine and Verwer 1997) keep stiff diffusion explicit, at second order.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from math import ceil, sqrt

import numpy as np

from cellpde.errors import CellpdeError
from cellpde.physics.domain import Domain
from cellpde.physics.equation import Flux, Term, rate
from cellpde.physics.laws import REACH, Curves

DAMPING = 4.0  # far above the usual 2/13, so that the ripples of single cells die out within a few steps
MARGIN = 1.1  # on the fastest decay rate, which is estimated for a smooth field
STEPS_PER_GROWTH = 5  # steps while the density grows by a factor of e, for an error of 0.5% in the rate
STEPS_FOR_RIPPLES = 6  # an interval needs no more for diffusion's sake: shorter ripples have died by then
FINE_STEPS = 60  # over a whole solve whose result is shown
MOST_STEPS, LARGEST = 2000, 1e15  # past these, an interval's solve has run away


class Diverged(CellpdeError):
    def __init__(self, message: str = "the solve ran away with these laws; see `cellpde inspect`") -> None:
        super().__init__(message)


def plan(terms: Sequence[Term], domain: Domain, duration: float) -> tuple[int, float]:
    """How many steps an interval takes, and the fastest decay rate, max(law + u·law') over flux and source."""
    rates = np.zeros((2, max(term.of for term in terms) + 1))
    for term in terms:
        u = term.law.levels
        value, slope = (term.per_cell(part, [u] * rates.shape[1]) for part in term.law.first(u))
        if isinstance(term, Flux):
            rates[0, term.of] += domain.stiffness * max(
                term.response(value, 0 * u).max(), term.response(value, u * slope).max()
            )
        else:
            rates[:, term.of] += np.abs(value + u * slope).max(), np.abs(value[u <= u[-1] / REACH]).max()
    stiffness, pace = rates.max(1)
    steps = max(STEPS_PER_GROWTH * pace * duration, min(sqrt(stiffness * duration), STEPS_FOR_RIPPLES), 1)
    if not (steps < MOST_STEPS and stiffness * duration < MOST_STEPS**2):
        raise Diverged
    return ceil(steps), MARGIN * stiffness


def step(terms: Sequence[Term], domain: Domain, y: np.ndarray, dt: np.ndarray | float, stiffness: float) -> np.ndarray:
    """One step of (populations, bins, members), stable for decay rates up to `stiffness`. Members may differ in dt."""
    with np.errstate(over="ignore", invalid="ignore"):
        y = _chebyshev_step(lambda y: np.array(rate(terms, domain, y)), y, np.asarray(dt, y.dtype), stiffness)
    if not np.abs(y).max() < LARGEST:
        raise Diverged
    return y


def solve(
    laws: Curves, start: np.ndarray, domain: Domain, intervals: np.ndarray, steps: int = FINE_STEPS
) -> np.ndarray:
    """The density `[x, y, t]`, or `[population, x, y, t]`, at the start and after each interval.

    It takes at least so many steps.
    """
    frames = [np.maximum(start, 0, dtype=float).reshape(laws.system.count, -1, 1)]
    terms = laws.terms(frames[0].sum(0).max())
    for duration in intervals:
        y, (pieces, stiffness) = frames[-1], plan(terms, domain, duration)
        pieces = max(pieces, ceil(steps * duration / (intervals.sum() or 1)))
        for _ in range(pieces):
            y = step(terms, domain, y, duration / pieces, stiffness)
        frames.append(y)
    return np.dstack(frames).reshape(*start.shape, -1)


def durations(t: np.ndarray, rate_factor: np.ndarray | None = None) -> np.ndarray:
    """Each interval's length as the cells live it; the rate factor, (..., frames), is linear between frames."""
    return np.diff(t) * (1 if rate_factor is None else (rate_factor[..., 1:] + rate_factor[..., :-1]) / 2)


def _chebyshev_step(
    f: Callable[[np.ndarray], np.ndarray], y: np.ndarray, dt: np.ndarray, stiffness: float
) -> np.ndarray:
    """With W = Y - y: W_j = μ·W_{j-1} + ν·W_{j-2} + μ̃·dt·f(y + W_{j-1}) + γ̃·dt·f(y)."""
    _, first, stages = next(scheme for scheme in map(_scheme, count(2)) if scheme[0] >= dt.max() * stiffness)
    push = dt * f(y)
    older, old = np.zeros_like(y), first * push
    for mu, nu, slope, start in stages:
        new = f(y + old)
        new *= slope * dt
        new += mu * old
        new += nu * older
        new += start * push
        older, old = old, new
    return y + old


@cache
def _scheme(stages: int) -> tuple[float, float, list[tuple[float, ...]]]:
    """The largest dt·stiffness that it bears, μ̃₁, and each later stage's μ, ν, μ̃ and γ̃."""
    w0 = 1 + DAMPING / stages**2
    value, slope, curve = [1.0, w0], [0.0, 1.0], [0.0, 0.0]  # Chebyshev's polynomials at w0, with two derivatives
    for _ in range(stages - 1):
        curve.append(4 * slope[-1] + 2 * w0 * curve[-1] - curve[-2])
        slope.append(2 * value[-1] + 2 * w0 * slope[-1] - slope[-2])
        value.append(2 * w0 * value[-1] - value[-2])
    w1 = slope[-1] / curve[-1]
    b = [curve[max(j, 2)] / slope[max(j, 2)] ** 2 for j in range(stages + 1)]
    rows: list[tuple[float, ...]] = []
    for j in range(2, stages + 1):
        ratio = 2 * b[j] / b[j - 1]
        rows.append((ratio * w0, -b[j] / b[j - 2], ratio * w1, (b[j - 1] * value[j - 1] - 1) * ratio * w1))
    return (w0 + 1) / w1, b[1] * w1, rows
