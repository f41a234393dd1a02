"""What the symbolic stage hands on."""

import numpy as np

from cellpde.physics.laws import Curves
from cellpde.physics.system import System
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
    system: System
    laws: dict[str, ClosedForm]

    def at(self, u: np.ndarray) -> Curves:
        laws = [evaluate(self.laws[name].chosen.expression, u) for name in self.system.roles]
        least = [0 if role.positive else -np.inf for role in self.system.roles.values()]  # rounded constants can dip
        return Curves(u, *map(np.maximum, laws, least), system=self.system)
