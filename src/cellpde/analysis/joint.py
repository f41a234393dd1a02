"""A condition's laws from its wells' likelihoods together: the prior on their shapes enters once, after pooling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpde.analysis.nesting import CHANCES, MIDDLE, Condition, root_of
from cellpde.estimate.bands import DRAWS, spline_laws
from cellpde.likelihood.priors import Prior
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import DIFFUSION, GROWTH, LAWS, SAMPLES, SIZE, UNKNOWNS
from cellpde.physics.laws import Curves
from cellpde.symbolic import known
from cellpde.symbolic.record import ClosedForm
from cellpde.symbolic.selection import Judge, simplest

PARTS = {"D": DIFFUSION, "G": GROWTH}
SHAPES = 8  # that are refitted at each τ, in proportion to their probability


@dataclass(frozen=True, eq=False)
class Joint:
    condition: Condition
    seed: int = 0

    @cached_property
    def shared_error(self) -> np.ndarray:
        """The estimator errs alike in all n sites. This is the 1 - 1/n of that covariance that averaged out."""
        condition, own = self.condition, [site.likelihood for site in self.condition.sites]
        own.sort(key=lambda site: site.error[DIFFUSION, DIFFUSION].trace() / site.likeliest[DIFFUSION].mean() ** 2)
        typical = own[(len(own) - 1) // 2]
        scale = np.repeat([condition.rough[DIFFUSION].mean() / typical.likeliest[DIFFUSION].mean(), 1], SIZE)
        return (1 - 1 / len(own)) * typical.error * np.outer(scale, scale)

    @cached_property
    def draws(self) -> np.ndarray:
        """Spline coefficients from the posterior, over the shapes of the laws and over τ."""
        rng, rest = np.random.default_rng(self.seed), (0, UNKNOWNS - LAWS.stop)
        blurred = [own.blurred(self.shared_error) for own in self.condition.levelled]
        padded = [Quadratic(np.pad(own.information, rest), np.pad(own.vector, rest)) for own in blurred]
        shapes = Prior(self.condition.rough[DIFFUSION].mean(), self.condition.pace).every_shape(padded[MIDDLE])
        priors, draws = [peak.prior for peak in shapes.typical(SHAPES)], []
        for node, chance in enumerate(CHANCES):
            if node == MIDDLE:
                own = shapes.draw(rng, round(DRAWS * chance))
            else:
                peaks = {prior: prior.fit(padded[node]) for prior in set(priors)}
                own = np.concatenate([peaks[prior].draw(rng, round(DRAWS * chance / SHAPES)) for prior in priors])
            own[:, DIFFUSION] *= rng.lognormal(0, self.condition.level_variances[node] ** 0.5, (len(own), 1))
            draws.append(own)
        return rng.permutation(np.concatenate(draws))[:, LAWS]

    def at(self, u: np.ndarray) -> Curves:
        return spline_laws(self.condition.top, self.draws[:, DIFFUSION], self.draws[:, GROWTH], u)

    def of_new_wells(self, u: np.ndarray, count: int) -> np.ndarray:
        """(2, count, densities): the laws that a further well might have."""
        condition, rng = self.condition, np.random.default_rng(self.seed)
        spreads = np.linalg.norm(condition.spreads, axis=1)
        nodes = np.searchsorted(CHANCES.cumsum(), (np.arange(count) + 0.5) / count)
        zero = np.zeros(LAWS.stop)
        departures = np.array([rng.multivariate_normal(zero, condition.variation(spreads[k])) for k in nodes])
        departures = rng.permutation(departures)
        D = self.draws[:count, DIFFUSION] * np.exp(departures[:, DIFFUSION] / condition.rough[DIFFUSION])
        return np.array(spline_laws(condition.top, D, self.draws[:count, GROWTH] + departures[:, GROWTH], u)[1:])

    def alone(self, name: str, node: int = MIDDLE) -> Quadratic:
        """The likelihood of one law."""
        both = self.condition.likelihoods[node].blurred(self.shared_error)
        return both.marginal(PARTS[name], self.condition.rough, root_of(self.condition.vague))

    def closed_form(self, name: str, u_max: float) -> ClosedForm:
        """The simplest known form, chosen as a single well's is."""
        reach, (low, high) = self.condition.top * SAMPLES, self.condition.supported
        draws, supported = self.at(reach)[1 + "DG".index(name)], (low <= reach) & (reach <= high)
        root = Judge.root_of(self.alone(name).information, self.draws[:, PARTS[name]])
        judge = Judge(reach, np.median(draws, 0), draws, root, supported, u_max, name == "D")
        return simplest(judge, known.FORMS[name], [])
