"""The parts of a result. Everything is in mm, days and cells/mm², and every interval holds 90%."""

from typing import Literal

import numpy as np
import sympy as sp

from cellpde.errors import CellpdeError
from cellpde.records import Array, Record
from cellpde.symbolic import expressions
from cellpde.symbolic.record import Candidate, Constant
from cellpde.training.record import Ensemble

UNITS = {"D": "mm²/day", "G": "1/day"}
QUANTILES = (0.05, 0.5, 0.95)


class Law(Record):
    """D or G. Call it with densities to evaluate its closed form."""

    mean: Array
    lower: Array
    upper: Array
    expression: str  # SymPy text in u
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

    def __call__(self, u: np.ndarray | float) -> np.ndarray:
        return expressions.evaluate(self._citable, u)

    def __str__(self) -> str:
        return self.bound or expressions.pretty(self.expression)

    @property
    def _citable(self) -> str:
        if self.bound:
            raise CellpdeError(f"this law is not identified, so it has no equation: {self.bound}. {self.reason}")
        return self.expression


class Laws(Record):
    name: str
    condition: str
    u: Array  # rising densities over the supported range
    D: Law
    G: Law

    @property
    def laws(self) -> dict[str, Law]:
        return {"D": self.D, "G": self.G}


class Draws(Record):
    """Pairs of D and G that the data allow, over all the densities that a solve needs."""

    u: Array
    laws: Array  # (2, draws, densities)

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
    fisher_kpp: float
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


class Replicate(Laws):
    t: Array
    u_max: float
    rate_factor: Array
    counts: Counts
    validation_loss: Array
    notes: list[str]
    check: Check
    draws: Draws
    maps: Maps
    networks: Ensemble
    data_hash: str


class Pooled(Laws):
    replicates: list[str]


class Difference(Record):
    """A condition against the control, averaged over the densities that both reach: a ratio of D, a difference of G."""

    condition: str
    control: str
    law: Literal["D", "G"]
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None
    differs: bool = False
    statement: str
