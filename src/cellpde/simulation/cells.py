"""The state of the living cells in a well."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


class Frame(NamedTuple):
    """What a film can show of the `Cells`."""

    xy: np.ndarray
    ancestor: np.ndarray
    kind: np.ndarray


@dataclass
class Cells:
    """One row a cell. A daughter starts as a copy of her mother."""

    xy: np.ndarray
    velocity: np.ndarray  # of persistent cells
    motility: np.ndarray  # multiplies the cell's own D
    stage: np.ndarray  # of the cell cycle
    kind: np.ndarray  # the index of its population
    ancestor: np.ndarray  # the row, in the last frame, of the cell itself or of its forebear

    def __len__(self) -> int:
        return len(self.xy)

    def repeated(self, copies: np.ndarray) -> Self:
        return type(self)(**{name: np.repeat(values, copies, axis=0) for name, values in vars(self).items()})
