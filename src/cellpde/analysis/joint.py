"""A condition's laws from its wells' likelihoods together: the prior on their shapes enters once, after pooling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from cellpde.analysis.nesting import CHANCES, MIDDLE, Condition, root_of
from cellpde.estimate.bands import DRAWS
from cellpde.likelihood.priors import Prior
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import SAMPLES, SIZE
from cellpde.physics.laws import Curves
from cellpde.symbolic.record import Equations
from cellpde.symbolic.together import closed_forms

SHAPES = 8  # that are refitted at each τ, in proportion to their probability


@dataclass(frozen=True, eq=False)
class Joint:
    condition: Condition
    seed: int = 0

    @cached_property
    def shared_error(self) -> np.ndarray:
        """The estimator errs alike in all n sites. This is the 1 - 1/n of that covariance that averaged out."""
        return block_diag(*((1 - 1 / sites) * error for error, sites in self.condition.errors))

    @cached_property
    def draws(self) -> np.ndarray:
        """Spline coefficients from the posterior, over the shapes of the laws and over τ."""
        rng, condition, layout = np.random.default_rng(self.seed), self.condition, self.condition.layout
        rest = (0, layout.count - layout.laws.stop)
        blurred = [own.blurred(self.shared_error) for own in condition.levelled]
        padded = [Quadratic(np.pad(own.information, rest), np.pad(own.vector, rest)) for own in blurred]
        diffusivity = tuple(size for role, _, size in condition.each if role.kind == "D")
        shapes = Prior(diffusivity, condition.pace, condition.top, layout).every_shape(padded[MIDDLE])
        priors, draws = [peak.prior for peak in shapes.typical(SHAPES)], []
        for node, chance in enumerate(CHANCES):
            if node == MIDDLE:
                own = shapes.draw(rng, round(DRAWS * chance))
            else:
                peaks = {prior: prior.fit(padded[node]) for prior in set(priors)}
                own = np.concatenate([peaks[prior].draw(rng, round(DRAWS * chance / SHAPES)) for prior in priors])
            levels = rng.lognormal(0, condition.level_variances[node] ** 0.5, (len(own), len(diffusivity)))
            own[:, layout.of("D")] *= levels.repeat(SIZE, 1)
            draws.append(own)
        return rng.permutation(np.concatenate(draws))[:, layout.laws]

    def at(self, u: np.ndarray) -> Curves:
        return self.condition.layout.curves(self.draws, self.condition.top, u)

    def of_new_wells(self, u: np.ndarray, count: int) -> np.ndarray:
        """(laws, count, densities): those that a further well might have."""
        condition, rng, layout = self.condition, np.random.default_rng(self.seed), self.condition.layout
        spreads, zero = np.linalg.norm(condition.spreads, axis=1), np.zeros(layout.laws.stop)
        nodes = np.searchsorted(CHANCES.cumsum(), (np.arange(count) + 0.5) / count)
        departures = rng.permutation([rng.multivariate_normal(zero, condition.variation(spreads[k])) for k in nodes])
        laws, positive = self.draws[:count] + departures, layout.of("DS")[layout.laws]
        laws[:, positive] = self.draws[:count, positive] * np.exp(departures[:, positive] / condition.rough[positive])
        return np.array(layout.curves(laws, condition.top, u).laws)

    def together(self, node: int = MIDDLE) -> Quadratic:
        """The likelihood of all the laws."""
        return self.condition.likelihoods[node].blurred(self.shared_error)

    def alone(self, name: str, node: int = MIDDLE) -> Quadratic:
        """The likelihood of one law."""
        condition = self.condition
        return self.together(node).marginal(condition.layout.parts[name], condition.rough, root_of(condition.vague))

    def closed_forms(self, u_max: float) -> Equations:
        """The simplest known forms, chosen as a single well's are."""
        draws, (low, high) = self.at(self.condition.top * SAMPLES), self.condition.supported
        marginals = [self.alone(name).information for name in draws.system.roles]
        return closed_forms(draws.median, draws, self.together().information, marginals, (low, high), u_max, {})
