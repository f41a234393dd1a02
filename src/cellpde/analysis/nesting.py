"""The likelihood of a condition's laws, from sites that nest in wells, and wells in plates or repeats.

At each level a member's spline coefficients are its parent's plus Gaussian variation, of covariance C(τ). A member's
likelihood is blurred by C and the members' are added, so a member that says little still counts for what it says.
Most conditions share one τ, whose posterior comes from the restricted likelihood of them all; any may have its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, softmax

from cellpde.estimate.record import WellLikelihood
from cellpde.io.place import Place
from cellpde.likelihood.priors import BEND_LENGTH
from cellpde.likelihood.quadratic import Quadratic
from cellpde.likelihood.unknowns import NODES, PROJECTION, SAMPLES, SINGLE, SIZE, Layout, splines
from cellpde.physics.system import Role

LEVELS = ("site", "well", "repeat")
SPREADS = np.geomspace(0.01, 4, 18)  # the values of τ, from below notice to severalfold
USUAL = 0.5  # τ's prior is even in log τ, and falls as 1/τ² beyond this: replicates seldom differ twofold
APART = 0.1  # the prior probability that a condition has a τ of its own, as a drug or a bad well can give it
DISCORD = 1.0  # a τ from which members contradict each other
KINDS = ("level of D", "shape of D", "level of G", "shape of G")  # each has a τ, since wells may share a shape exactly
ORDINARY, SWEEPS = 0.1, 2  # the kinds are weighed in turn so often; the others are at their medians, or at first this
RESHAPING = 0.5  # a change of shape is expected to be this share of one in level
VAGUE = 3.0  # in sizes of a law: a standard deviation that says nothing of it
SCORES, CHANCES = np.polynomial.hermite_e.hermegauss(5)  # a quadrature over τ's posterior, by its normal score
CHANCES = CHANCES / CHANCES.sum()
MIDDLE = len(SCORES) // 2
SMOOTH = np.exp(-((NODES[:, None] - NODES) ** 2) / (2 * BEND_LENGTH**2))  # the correlation of a change of shape
# G's is rougher. Its details are measured so well that a smooth change could match them only by being huge.
ROUGH = np.exp(-np.abs(NODES[:, None] - NODES) / BEND_LENGTH)


class Site(NamedTuple):
    """One field of view."""

    name: str
    place: Place
    likelihood: WellLikelihood
    supported: tuple[float, float]  # its range of densities


def restriction(top: float, lower_top: float) -> np.ndarray:
    """The matrix that takes a law's coefficients on [0, top] to those on [0, lower_top]."""
    return PROJECTION @ splines(np.minimum(SAMPLES * lower_top / top, 1))


def through(likelihood: Quadratic, matrix: np.ndarray) -> Quadratic:
    """The likelihood of y, where x = matrix·y."""
    return Quadratic(matrix.T @ likelihood.information @ matrix, matrix.T @ likelihood.vector)


def root_of(covariance: np.ndarray) -> np.ndarray:
    """L with LLᵀ = covariance. It is found from the correlations, since D and G differ in size by decades."""
    sizes = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(sizes, sizes))
    return sizes[:, None] * vectors * np.sqrt(values.clip(0))


@dataclass(frozen=True, eq=False)
class Condition:
    sites: Sequence[Site]
    spreads: np.ndarray  # τ as (quadrature nodes, LEVELS, KINDS)
    layout: Layout = SINGLE

    @cached_property
    def top(self) -> float:
        return max(site.likelihood.top for site in self.sites)

    @cached_property
    def pace(self) -> float:
        return float(np.median([site.likelihood.pace for site in self.sites]))

    @cached_property
    def supported(self) -> np.ndarray:
        return np.median([site.supported for site in self.sites], 0)

    @cached_property
    def rough(self) -> np.ndarray:
        """The mean of the sites' own coefficients, each level beyond its top. It only sets scales."""
        own = [site.likelihood for site in self.sites]
        laws = [[np.interp(NODES * self.top, NODES * w.top, law) for law in w.likeliest.reshape(-1, SIZE)] for w in own]
        known = [np.diag(w.information).reshape(-1, SIZE).any(1, keepdims=True) + 1e-9 for w in own]
        return (np.sum(np.multiply(laws, known), 0) / np.sum(known, 0)).ravel()  # a monoculture lacks some laws

    @cached_property
    def each(self) -> list[tuple[Role, np.ndarray, float]]:
        """Each law's role, rough coefficients and size."""
        sizes = self.layout.sizes(self.rough, self.pace, self.top)[::SIZE]
        return list(zip(self.layout.system.roles.values(), self.rough.reshape(-1, SIZE), sizes))

    @cached_property
    def errors(self) -> list[tuple[np.ndarray, int]]:
        """By law: the covariance of the estimator's own error in the median site, and how many sites have one."""
        own, found = [site.likelihood for site in self.sites], []
        for part, (role, law, _) in zip(self.layout.parts.values(), self.each):
            sizes = [law.mean() / site.likeliest[part].mean() if role.positive else 1 for site in own]
            errors = [site.error[part, part] * size**2 for site, size in zip(own, sizes)]
            errors = sorted(filter(np.any, errors), key=np.trace) or errors
            found.append((errors[(len(errors) - 1) // 2], len(errors)))
        return found

    @cached_property
    def repeats(self) -> list[list[list[Quadratic]]]:
        """The sites' likelihoods on the condition's splines, by repeat and well."""
        tree: dict[str, dict[str, list[Quadratic]]] = {}
        for name, (repeat, well), own, _ in self.sites:
            matrix = np.kron(np.eye(len(self.layout.parts)), restriction(self.top, own.top))
            likelihood = through(Quadratic(own.information, own.vector), matrix)
            tree.setdefault(repeat, {}).setdefault(well or name, []).append(likelihood)
        return [list(wells.values()) for wells in tree.values()]

    @property
    def wells(self) -> int:
        return sum(map(len, self.repeats))

    @property
    def replication(self) -> str:
        """What was replicated, as in "6 sites in 3 wells"."""
        sites, wells, repeats = len(self.sites), self.wells, len(self.repeats)
        words = f"{sites} sites in " * (sites > wells) + f"{wells} well{'s' * (wells > 1)}"
        return words + f" in {repeats} plates or repeats" * (repeats > 1)

    def is_discordant(self, law: str) -> bool:
        """Whether its members' D or G differ far more than replicates do."""
        return self.spreads[MIDDLE][:, [kind.endswith(law) for kind in KINDS]].max() > DISCORD

    def variation(self, spread: np.ndarray) -> np.ndarray:
        """C(τ). D varies in proportion to itself; a rate likewise, and G by a share of its pace even at zero."""
        level, shape, blocks = spread[::2] ** 2, (RESHAPING * spread[1::2]) ** 2, []
        for role, law, size in self.each:
            kind = int(role.kind != "D")
            bent = np.outer(law, law) * SMOOTH if role.positive else size**2 * ROUGH
            blocks.append(level[kind] * np.outer(law, law) + shape[kind] * bent)
        return block_diag(*blocks)

    @cached_property
    def vague(self) -> np.ndarray:
        """The covariance of a prior about the `rough` laws that asks only that they be smooth."""
        return block_diag(
            *(
                np.outer(law + size, law + size) / 4 * (VAGUE**2 + SMOOTH)
                if role.positive
                else (size * VAGUE) ** 2 * (1 + SMOOTH)
                for role, law, size in self.each
            )
        )

    def families(self, level: int, spreads: np.ndarray) -> list[list[Quadratic]]:
        """The likelihoods of a level's members, by parent. `spreads` are those of the levels below."""
        if level == 0:
            return [well for repeat in self.repeats for well in repeat]
        members = (self.together(family, spreads[level - 1]) for family in self.families(level - 1, spreads))
        return [[next(members) for _ in repeat] for repeat in self.repeats] if level == 1 else [list(members)]

    def together(self, members: Iterable[Quadratic], spread: np.ndarray) -> Quadratic:
        covariance = self.variation(spread)
        return reduce(Quadratic.plus, (member.blurred(covariance) for member in members))

    @cached_property
    def likelihoods(self) -> list[Quadratic]:
        """Of the condition's laws, at each node of the quadrature."""
        top = len(LEVELS) - 1
        return [self.together(self.families(top, spreads)[0], spreads[top]) for spreads in self.spreads]

    @cached_property
    def level_variances(self) -> np.ndarray:
        """Σ τ²/n at each node: what having few members leaves open of log D's level, however well each is measured."""
        return self.spreads[..., 0] ** 2 @ (1 / np.array([len(self.sites), self.wells, len(self.repeats)]))

    @cached_property
    def levelled(self) -> list[Quadratic]:
        """The likelihoods without those variances, which are applied as a log-normal factor instead.

        As a Gaussian in D, wide variation would allow a D of zero, and so any ratio.
        """
        level = block_diag(*(np.outer(law, law) * (role.kind == "D") for role, law, _ in self.each))
        return [own.blurred(-v * level) for own, v in zip(self.likelihoods, self.level_variances)]

    def deviances(self, members: Sequence[Quadratic], trials: np.ndarray) -> np.ndarray:
        """-2 log of the members' likelihood of each trial τ, with their parent's laws integrated out."""
        information, vector = (np.array(part)[:, None] for part in zip(*members))
        about = np.concatenate([information, (vector - information @ self.rough)[..., None]], -1)
        own, blurred = _integrated(about, np.array([self.variation(trial) for trial in trials]))
        return own.sum(0) + _integrated(blurred.sum(0), self.vague)[0]


def of_population(site: Site, layout: Layout, population: int, shares: np.ndarray) -> Site:
    """What a site says of one population's D and G, where the cells are mixed in these `shares`.

    The change of variables G = G alone + Σ C·share·u, and then the other laws are integrated out.
    """
    own, alone, u = site.likelihood, Condition([site], np.zeros(()), layout), site.likelihood.top * SAMPLES
    unit = layout.curves(np.eye(len(own.vector)), own.top, u).of(population, shares[:, None])
    kept = np.vstack([PROJECTION @ law.T for law in unit.laws])
    prior = alone.vague @ kept.T
    gain = prior @ np.linalg.pinv(kept @ prior, 1e-14, True)  # the laws' mean, given the two that are kept
    blurred = Quadratic(own.information, own.vector).blurred(alone.vague - gain @ prior.T)
    offset = alone.rough - gain @ kept @ alone.rough
    information, vector = through(Quadratic(blurred.information, blurred.vector - blurred.information @ offset), gain)
    reduced = {"information": information, "vector": vector, "error": kept @ own.error @ kept.T}
    return site._replace(likelihood=own.model_copy(update=reduced | {"likeliest": kept @ own.likeliest}))


def _integrated(likelihoods: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a stack of [Λ, η]: -2 log of the mean over x ~ N(0, C), log|I + ΛC| - ηᵀC(I + ΛC)⁻¹η; and each blurred."""
    matrix = np.eye(covariance.shape[-1]) + likelihoods[..., :-1] @ covariance
    blurred = np.linalg.solve(matrix, likelihoods)
    explained = (likelihoods[..., -1:] * (covariance @ blurred[..., -1:])).sum((-2, -1))
    return np.linalg.slogdet(matrix)[1] - explained, blurred


def nested(groups: Sequence[Sequence[Site]], layout: Layout = SINGLE) -> list[Condition]:
    """The conditions of an experiment, with τ found level by level. It is zero at a level that nothing replicates."""
    spreads = np.zeros((len(groups), len(SCORES), len(LEVELS), len(KINDS)))
    conditions = [Condition(sites, own, layout) for sites, own in zip(groups, spreads)]
    for level in range(len(LEVELS)):
        families = [[kin for kin in own.families(level, own.spreads[MIDDLE]) if len(kin) > 1] for own in conditions]
        spreads[:, :, level] = ORDINARY * any(families)
        for kind in [*range(len(KINDS))] * SWEEPS * any(families):
            deviances = np.zeros((len(groups), len(SPREADS)))
            for row, own, found in zip(deviances, conditions, families):
                trials = np.where(np.arange(len(KINDS)) == kind, SPREADS[:, None], own.spreads[MIDDLE, level])
                row += sum(own.deviances(kin, trials) for kin in found)
            below = (chances.cumsum() - chances / 2 for chances in _chances(deviances))
            spreads[:, :, level, kind] = np.exp([np.interp(ndtr(SCORES), own, np.log(SPREADS)) for own in below])
    return conditions


def _chances(deviances: np.ndarray) -> np.ndarray:
    """Each condition's posterior over SPREADS, from its deviance at them.

    Its prior is what the others say of the common τ, mixed with the first prior (Schmidli et al. 2014). So wells that
    contradict each other widen their own condition's intervals, however well the other conditions' agree.
    """
    prior = softmax(-np.log1p((SPREADS / USUAL) ** 2))
    own = softmax(-deviances / 2, 1)
    votes = np.log((1 - APART) * own + APART * (own @ prior)[:, None])
    chances = own * ((1 - APART) * softmax(np.log(prior) + votes.sum(0) - votes, 1) + APART * prior)
    return chances / chances.sum(1, keepdims=True)
