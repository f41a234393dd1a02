"""The parts of a result. Everything is in mm, days and cells/mm², and every interval holds 90%."""

from typing import Any, Final, Literal, Self

import numpy as np
import sympy as sp

from cellpde.binn.record import Ensemble
from cellpde.errors import CellpdeError
from cellpde.estimate.record import Diagnostics, WellLikelihood
from cellpde.io.outline.record import Outline
from cellpde.io.place import Place
from cellpde.likelihood.tracks.record import Motion
from cellpde.physics.system import ONE, System
from cellpde.records import Array, Failure, Record
from cellpde.symbolic import expressions
from cellpde.symbolic.record import Candidate, Constant

LawName = Literal["D", "G"]
ASPECTS: dict[LawName, str] = {"D": "movement", "G": "net growth"}
UNITS = {"D": "mm²/day", "G": "1/day"}
QUANTILES = (0.05, 0.5, 0.95)
Z90 = 1.645  # standard deviations to either end of a 90% interval
MISFIT = "Reaction-diffusion does not describe this well"
FORMAT: Final = 2  # 1 has no diagnostics, and laws that are not its networks'


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(np.square(values))))


class Law(Record):
    """Call it with densities to evaluate its closed form: with the total, or with each population's."""

    mean: Array
    lower: Array
    upper: Array
    expression: str  # SymPy text in u, and with several populations in u1, u2, ...
    identified: bool
    reason: str
    advice: str = ""  # the experiment that would help
    bound: str = ""  # what may be said in place of the equation; empty where the equation stands
    form: str = ""  # the name of a known form
    constants: list[Constant] = []
    candidates: list[Candidate] = []  # the chosen one first
    truth: Array | None = None  # of simulated data

    @property
    def sympy(self) -> sp.Expr:
        return expressions.parse(self._citable)

    @property
    def latex(self) -> str:
        return expressions.latex(self._citable)

    def __call__(self, *densities: np.ndarray | float) -> np.ndarray:
        return expressions.evaluate(self._citable, *densities)

    def __str__(self) -> str:
        return self.bound or expressions.pretty(self.expression)

    @property
    def _citable(self) -> str:
        if self.bound:
            raise CellpdeError(f"this law is not identified, so it has no equation: {self.bound}. {self.reason}")
        return self.expression


class Draws(Record):
    """Sets of laws that the data allow, over all the densities that a solve needs."""

    u: Array
    laws: Array  # (laws, draws, densities)

    def at(self, u: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda curve: np.interp(u, self.u, curve), -1, self.laws)


class Counts(Record):
    """Cells in each frame."""

    data: Array
    network: Array
    forward: Array  # solved with the curves
    symbolic: Array  # solved with the closed forms


class Check(Record):
    """Whether reaction-diffusion describes the well. Forecast errors are RMS over the held-out bins, in cells/mm²."""

    held_out: int  # how many of the last frames
    forecast: float
    no_change: float
    fisher_kpp: float | None  # None without a likelihood, when the forecast's laws saw every frame
    count_error: float  # the RMS relative miss of the closed forms' counts
    problems: list[str]


class Maps(Record):
    """Densities `[x, y, frame]`, on merged bins if the field is large."""

    size: tuple[float, float]
    origin: tuple[float, float]
    data: Array  # every frame
    shown: list[int]  # the frames of the next two
    fit: Array  # the closed forms, solved from the first frame
    forecast: Array  # NaN in the frames that it learned from

    def centres(self, axis: int) -> np.ndarray:
        bins = self.data.shape[axis]
        return self.origin[axis] + self.size[axis] * (np.arange(bins) + 0.5) / bins


class Crowding(Record):
    by: str
    law: Law  # C(u), in mm²/cell/day: G changes by this times the other population's density


class Switching(Record):
    to: str
    divides: bool  # into two cells of the other population
    rate: Law  # 1/day


class Population(Record):
    name: str
    share: Array  # of the cells, at each u
    D: Law
    G: Law  # its curves are for the shares that were filmed; its expression is for any
    alone: Law | None = None  # G among its own kind; None in a cell cycle, which has no G
    crowding: list[Crowding] = []
    switching: list[Switching] = []
    counts: Counts | None = None  # these three are of one well
    maps: Maps | None = None
    motion: Motion | None = None


class Laws(Record):
    """With several populations, D and G are the means over all the cells, and have no equation."""

    name: str
    condition: str
    u: Array  # rising densities over the supported range
    D: Law
    G: Law
    system: System = ONE
    populations: list[Population] = []

    @property
    def laws(self) -> dict[str, Law]:
        return {"D": self.D, "G": self.G}

    @property
    def parts(self) -> list[Self]:
        """Itself as each population alone would be shown: with that one's D, G, counts, maps and motion.

        The draws, likelihood and networks are still those of all the populations.
        """
        shown = type(self).model_fields.keys() & {"D", "G", "counts", "maps", "motion"}
        single = {"system": ONE, "populations": []}
        parts = ({name: getattr(own, name) for name in shown} | single for own in self.populations)
        return [self.model_copy(update=part) for part in parts] or [self]


class Replicate(Laws):
    t: Array
    u_max: float
    rate_factor: Array
    counts: Counts
    validation_loss: Array
    notes: list[str]
    diagnostics: Diagnostics = Diagnostics()
    check: Check
    draws: Draws
    maps: Maps
    networks: Ensemble
    data_hash: str
    outline: Outline | None = None  # where cells can be; None for all of the field
    radial: bool = False  # the maps' x is the distance from a centre
    motion: Motion | None = None  # of single cells, where there are tracks
    place: Place = Place()
    dose: str = ""  # as in "10 uM"
    lived: float | None = None  # the density about a typical cell, averaged over the frames
    lag: str = ""  # the rate factor as SymPy text in t, days on the data's clock; empty without a lag
    likelihood: WellLikelihood | None = None  # for the joint fit, where the laws rest on one

    @property
    def warnings(self) -> list[str]:
        """What must be known before its laws are believed."""
        kinds = {"The fit failed": self.diagnostics.problems, MISFIT: self.check.problems}
        return [f"{kind}: {'; '.join(problems)}." for kind, problems in kinds.items() if problems]


class Hypothesis(Record):
    """The user's own form of a law, fitted to one condition."""

    law: LawName
    given: str
    expression: str = ""  # with its constants fitted; empty if it is ruled out, or could not be tested
    constants: list[Constant] = []
    p_value: float | None = None  # of its lack of fit
    rejected: bool = False
    statement: str


class Answer(Record):
    """One question about two populations of a condition. The intervals of a condition's answers hold 90% together."""

    question: Literal["movement", "growth", "crowding", "outcome"]
    populations: tuple[str, str]
    # The first's D over the second's; its G less the second's; or how much a cell of the second crowds it, in its own.
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    differs: bool = False  # the interval excludes no effect; or one outcome has a probability of 90%
    statement: str


class Pooled(Laws):
    replicates: list[str]
    replication: str = ""  # as in "6 sites in 3 wells"
    dose: float | None = None
    dose_unit: str = ""
    draws: Draws | None = None  # of the laws of a further well
    hypotheses: list[Hypothesis] = []
    answers: list[Answer] = []


class Difference(Record):
    """A condition against its control at matched density: a ratio of D, a difference of G.

    The intervals of a result hold 90% together, and `differs` says that this one excludes no effect.
    """

    condition: str
    control: str
    law: LawName
    population: str = ""
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None  # allowing for the number of comparisons
    differs: bool = False
    densities: tuple[float, float] | None = None  # that both conditions reach
    statement: str


class Figure90(Record):
    """A median with its 90% interval, whose end is None where it is open."""

    value: float
    lower: float | None
    upper: float | None

    @classmethod
    def of(cls, draws: np.ndarray) -> Self:
        lower, value, upper = np.quantile(draws, QUANTILES, method="nearest").tolist()
        return cls(value=value, lower=lower, upper=upper if np.isfinite(upper) else None)


class DoseCurve(Record):
    doses: Array
    mean: Array
    lower: Array
    upper: Array

    @classmethod
    def about(cls, doses: np.ndarray, mean: np.ndarray, half_width: np.ndarray) -> Self:
        return cls(doses=doses, mean=mean, lower=mean - half_width, upper=mean + half_width)


class DoseResponse(Record):
    """The Hill curve of one treatment's ratio of D, or change in G."""

    condition: str  # the treatment, without a dose
    control: str
    law: LawName
    population: str = ""
    unit: str
    responds: bool = False
    identified: bool = False  # the doses bracket its EC50; only then are the next three given
    ec50: Figure90 | None = None
    maximal: Figure90 | None = None  # the ratio or the change at full effect
    slope: Figure90 | None = None
    points: DoseCurve | None = None
    curve: DoseCurve | None = None
    statement: str


class GrowthInhibition(Record):
    """GR of one treatment, from the counts: 1 is no effect, 0 no net growth, and below that cells are lost."""

    condition: str
    population: str = ""
    unit: str
    gr50: Figure90 | None = None
    gr_max: Figure90 | None = None  # GR at the highest dose
    points: DoseCurve | None = None
    curve: DoseCurve | None = None
    statement: str


class PlateWell(Record):
    row: int
    column: int
    edge: bool
    condition: str
    failed: bool  # its fit, or its checks
    values: dict[str, float]  # the laws that it identifies at the plate's density


class Plate(Record):
    name: str
    population: str = ""
    rows: int
    columns: int
    density: float
    wells: list[PlateWell]
    edge_effects: dict[str, str]  # in words, by law, where there is one


class Findings(Record):
    """What result.json holds."""

    format: Literal[1, 2]
    replicates: list[Replicate]
    pooled: list[Pooled]
    differences: list[Difference]
    dose_response: list[DoseResponse] = []
    growth_inhibition: list[GrowthInhibition] = []
    plates: list[Plate] = []
    failed: list[Failure]
    notes: list[str] = []  # on the whole experiment
    settings: dict[str, Any]
    provenance: dict[str, str]

    @property
    def by_likelihood(self) -> bool:
        """Whether the laws rest on the likelihood, and not on the paper's protocol."""
        return bool(self.settings["evidence"]["enabled"] and self.settings["loss"]["evidence"])

    @property
    def metrics(self) -> dict[str, float]:
        """Means over the wells. The errors of D and G, RMS over the truth's RMS, are known for simulated data only."""
        wells = self.replicates
        values = {
            "validation_loss": [well.validation_loss.mean() for well in wells],
            "forecast_over_no_change": [well.check.forecast / (well.check.no_change or 1) for well in wells],
            "count_error": [well.check.count_error for well in wells],
        }
        for name in ("D", "G"):
            laws = [part.laws[name] for well in wells for part in well.parts]
            values[f"{name}_identified"] = [law.identified for law in laws]
            values[f"{name}_error"] = [
                rms(law.mean - law.truth) / (rms(law.truth) or 1) for law in laws if law.truth is not None
            ]
        return {name: float(f"{sum(own) / len(own):.4g}") for name, own in values.items() if own}
