"""A condition against the control at matched density, from their likelihoods alone.

No prior on a law's shape enters. Such a prior flattens the law of the condition that shows less of it, and the
difference between two unequally flattened laws would pass for an effect. The estimator's own error cancels, as far
as it is as large in both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, softmax

from cellpde.analysis.nesting import CHANCES, MIDDLE, Condition, Site, nested, restriction, root_of, through
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import DIFFUSION, GROWTH, SIZE, splines

LOG_RATIOS = np.sinh(np.linspace(-1, 1, 301) * np.arcsinh(np.log(1e3) / 0.2)) * 0.2  # to 1000-fold, closest near 1
SCORES = np.sinh(np.linspace(-5, 5, 801))  # standard errors at which a difference is tabulated, closest near 0
SHARPEST = 0.98  # the most of a likelihood's variance, in any direction, that is put down to the estimator's error
NORMAL = np.linspace(-5, 5, 101)  # a quadrature over a standard normal
NORMAL_WEIGHTS = softmax(-(NORMAL**2) / 2)


class Contrast(NamedTuple):
    """A confidence distribution of log(ratio of D), or of the difference in G."""

    values: np.ndarray
    below: np.ndarray  # the confidence that the truth is below each value

    def quantile(self, shares: np.ndarray | list[float]) -> np.ndarray:
        return np.interp(shares, self.below, self.values)

    @property
    def p_value(self) -> float:
        """Two-sided, of no effect."""
        below = float(np.interp(0, self.values, self.below))
        return 2 * max(min(below, 1 - below), 0)


def comparable(groups: Sequence[Sequence[Site]]) -> list[Condition]:
    """The conditions, without the estimator's own error. Any part of it that is not common shows as their variation."""
    return nested([[_without_error(site) for site in sites] for sites in groups])


def _without_error(site: Site) -> Site:
    """Undo the likelihood's blur. Tracks were not blurred, so where they outweigh the frames only a part is undone."""
    own = site.likelihood
    share = np.linalg.eigvals(own.information @ own.error).real.max()
    sharp = Quadratic(own.information, own.vector).blurred(-own.error / max(1, share / SHARPEST))
    return site._replace(likelihood=own.model_copy(update=sharp._asdict()))


def shared_range(*conditions: Condition) -> tuple[float, float]:
    return max(own.supported[0] for own in conditions), min(own.supported[1] for own in conditions)


def movement(treated: Condition, control: Condition) -> Contrast:
    """The ratio r in D_treated(u) = r·D_control(u), by its profile likelihood over every smooth D_control."""
    wider = max(treated, control, key=lambda own: own.top)
    share, below = expit(LOG_RATIOS)[:, None], np.zeros(len(LOG_RATIOS))
    # D_treated has this share of their sum, mean + root·z, whose mean is shaped as in the denser condition
    lower_top = min(treated.top, control.top)
    *sizes, own_size = (
        np.mean(restriction(own.top, lower_top) @ own.rough[DIFFUSION]) for own in (treated, control, wider)
    )
    basis = (
        sum(sizes) / own_size * np.column_stack([wider.rough[DIFFUSION], root_of(wider.vague[DIFFUSION, DIFFUSION])])
    )
    unshared = np.subtract(*(_error(own, 0) / own.rough[DIFFUSION].mean() for own in (treated, control)))
    for node, chance in enumerate(CHANCES):
        (Λt, ηt), (Λc, ηc) = (
            through(_alone(own, node, DIFFUSION), restriction(wider.top, own.top) @ basis) for own in (treated, control)
        )
        Λ = share[..., None] ** 2 * Λt + (1 - share[..., None]) ** 2 * Λc
        η = share * ηt + (1 - share) * ηc
        residual = (η - Λ[..., 0])[:, 1:]
        z = np.linalg.solve(Λ[:, 1:, 1:] + np.eye(SIZE), residual[..., None])[..., 0]
        χ2 = Λ[:, 0, 0] - 2 * η[:, 0] - (z * residual).sum(1)
        best, least = _lowest(χ2)
        signed_root = np.sign(LOG_RATIOS - best) * np.sqrt(np.maximum(χ2 - least, 0))
        shifts = np.sqrt(treated.level_variances[node] + control.level_variances[node] + unshared**2) * NORMAL
        below += chance * np.interp(LOG_RATIOS[:, None] + shifts, LOG_RATIOS, ndtr(signed_root)) @ NORMAL_WEIGHTS
    return Contrast(LOG_RATIOS, _widest(below))


def _lowest(χ2: np.ndarray) -> tuple[float, float]:
    """Where a profile is least and its value there, by a parabola through the nearest three points."""
    k = int(χ2.argmin())
    if k in (0, len(χ2) - 1):
        return LOG_RATIOS[k], χ2[k]
    a, b, c = np.polyfit(LOG_RATIOS[k - 1 : k + 2] - LOG_RATIOS[k], χ2[k - 1 : k + 2] - χ2[k], 2)
    return (LOG_RATIOS[k] - b / (2 * a), χ2[k] + c - b * b / (4 * a)) if a > 0 else (LOG_RATIOS[k], χ2[k])


def _widest(below: np.ndarray) -> np.ndarray:
    """Rising throughout, so that an interval takes in every value that the profile allows."""
    lower, upper = np.maximum.accumulate(below), np.minimum.accumulate(below[::-1])[::-1]
    return np.where(lower < 0.5, lower, np.maximum(upper, 0.5))


def growth(treated: Condition, control: Condition, densities: tuple[float, float]) -> Contrast:
    """The mean of G_treated - G_control over these densities."""
    (means, variances), (base, base_variances) = (mean_growth(own, densities) for own in (treated, control))
    unshared = _error(treated, 1) - _error(control, 1)
    changes, errors = means - base, np.sqrt(variances + base_variances + unshared**2)
    values = changes[MIDDLE] + errors[MIDDLE] * SCORES
    return Contrast(values, ndtr((values[:, None] - changes) / errors) @ CHANCES)


def mean_growth(condition: Condition, densities: tuple[float, float]) -> np.ndarray:
    """Two rows: the mean of G over these densities and its variance, at each node of the quadrature."""
    average = splines(np.minimum(np.linspace(*densities, 50) / condition.top, 1)).mean(0)
    prior, rough, moments = condition.vague[GROWTH, GROWTH], condition.rough[GROWTH], []
    for node in range(len(CHANCES)):
        information, vector = _alone(condition, node, GROWTH)
        covariance = np.linalg.solve(np.eye(SIZE) + prior @ information, prior)
        moments.append(
            [average @ (rough + covariance @ (vector - information @ rough)), average @ covariance @ average]
        )
    return np.transpose(moments)


def _error(condition: Condition, law: int) -> float:
    """The estimator's own error in the mean of a law's coefficients."""
    return float(np.sqrt(condition.errors[law][0].mean()))


def _alone(condition: Condition, node: int, law: slice) -> Quadratic:
    return condition.levelled[node].marginal(law, condition.rough, root_of(condition.vague))
