"""The populations of a simulated well, and what they do to each other. The command line is built from these too."""

import re
from dataclasses import dataclass
from itertools import chain

from cellpde.errors import CellpdeError
from cellpde.io.refusal import LIMITS


@dataclass(frozen=True)
class Population:
    """Its laws are the experiment's, unless it names its own; its factors multiply the experiment's."""

    name: str
    share: float = 1.0  # of the seeded cells, relative to the others'
    diffusion: str = ""
    growth: str = ""
    motility: float = 1.0
    proliferation: float = 1.0
    room: float = 1.0


@dataclass(frozen=True)
class Crowding:
    """The cells `of` one population are crowded `by` a cell of another as by `weight` of their own."""

    of: str
    by: str
    weight: float


@dataclass(frozen=True)
class Switch:
    """A cell of one population becomes one or two `cells` of another, at rate·(1 - u/stall)₊ a day."""

    of: str
    to: str
    rate: float
    cells: int = 1
    stall: float = float("inf")  # cells/mm²


def check_populations(
    populations: tuple[Population, ...], crowding: tuple[Crowding, ...], switches: tuple[Switch, ...], pace: float
) -> None:
    """`pace` multiplies the rates of switching."""
    names, shares = [own.name for own in populations], [own.share for own in populations]
    pairs = [(own.of, own.by) for own in crowding], [(own.of, own.to) for own in switches]
    if len(names) == 1 or len(names) > LIMITS["populations"]:
        raise CellpdeError(f"a simulation has 2 to {LIMITS['populations']} populations, or none")
    if not all(re.fullmatch(r"[\w+-]+", name) for name in names):
        raise CellpdeError("a simulation needs a name for each population, of letters, digits, + and -")
    if len({name.casefold() for name in names}) < len(names):
        raise CellpdeError("a simulation needs another name for each population")
    if names and not (all(0 <= share <= 1e6 for share in shares) and any(shares)):
        raise CellpdeError("a simulation needs shares from 0 to 1e6, and one above 0")
    if not all(first != second and {first, second} <= set(names) for first, second in chain(*pairs)):
        raise CellpdeError("a simulation has crowding and switches only between two of its populations")
    if any(len(set(own)) < len(own) for own in pairs):
        raise CellpdeError("a simulation has one crowding and one switch at most for each pair")
    if not all(0 <= own.weight <= 10 for own in crowding):
        raise CellpdeError("a simulation needs a weight from 0 to 10 for crowding")
    if not all(0 <= own.rate * pace <= 100 and own.cells in (1, 2) and own.stall > 0 for own in switches):
        raise CellpdeError("a simulation needs a rate from 0 to 100, 1 or 2 cells and a positive stall for a switch")
