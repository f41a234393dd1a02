"""What the symbolic stage hands on."""

import numpy as np

from cellpde.physics.laws import Curves
from cellpde.records import Record
from cellpde.symbolic.expressions import evaluate


class Constant(Record):
    name: str
    unit: str
    value: float
    lower: float | None  # the 90% interval; None where it is open
    upper: float | None


class Candidate(Record):
    expression: str  # SymPy text in u, cells/mm²
    template: str  # in U = u / u_max, with constants C0, C1, ...
    error: float  # by vote, the weighted mean squared error; else χ² over that of the best fit
    size: int
    name: str = ""  # of a known form
    constants: list[Constant] = []


class ClosedForm(Record):
    """One law's candidates, the chosen one first."""

    candidates: list[Candidate]

    @property
    def chosen(self) -> Candidate:
        return self.candidates[0]


class Equations(Record):
    D: ClosedForm
    G: ClosedForm

    def at(self, u: np.ndarray) -> Curves:
        D, G = (evaluate(law.chosen.expression, u) for law in (self.D, self.G))
        return Curves(u, np.maximum(D, 0), G)  # rounded constants can take a D that touches zero just below it
