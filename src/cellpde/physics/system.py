"""Which laws an equation has. Each is a function of the total density u; one population has D and G alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, permutations
from typing import Literal, NamedTuple, Self

from cellpde import config
from cellpde.errors import CellpdeError
from cellpde.physics.equation import Crowding, Drift, Flux, Source, Switch, Term

Kind = Literal["D", "G", "C", "S"]  # movement, growth, crowding by another population, and switching
# Names that can only be phases of the cell cycle; G1 and G2 alone might be two groups.
CYCLES = [
    ("G1", "SG2M"),
    ("G1", "SG2"),
    ("G1", "S", "G2M"),
    ("G1", "S", "G2"),
    ("G1", "G1S", "SG2M"),
    ("G1", "S", "G2", "M"),
]


class Role(NamedTuple):
    kind: Kind
    of: int  # the population that obeys the law
    other: int = -1  # the one that crowds it, or that it switches to
    offspring: int = 1  # of a switch: 2 if the cell divides as it switches

    @property
    def positive(self) -> bool:
        return self.kind in "DS"


@dataclass(frozen=True)
class System:
    populations: tuple[str, ...] = ()  # none for one
    switches: tuple[tuple[int, int, int], ...] = ()  # from, to, and offspring
    pushing: bool = False  # the cells of several populations push each other, so D rises by drift and not by walking

    @property
    def count(self) -> int:
        return len(self.populations) or 1

    @property
    def is_cell_cycle(self) -> bool:
        """Every population switches, and some switch divides. That is then how cells multiply, so there is no G."""
        return len({of for of, _, _ in self.switches}) == self.count and any(n > 1 for _, _, n in self.switches)

    @cached_property
    def roles(self) -> dict[str, Role]:
        """By name: D and G; or D1, G1, D2, G2, and then the couplings, such as C12 and S12."""
        kinds: list[Kind] = ["D"] if self.is_cell_cycle else ["D", "G"]
        roles = [Role(kind, of) for of in range(self.count) for kind in kinds]
        roles += [Role("C", *pair) for pair in permutations(range(self.count), 2) if "G" in kinds]
        return {self.name(*role[:3]): role for role in roles + [Role("S", *switch) for switch in self.switches]}

    def name(self, kind: str, of: int, other: int = -1) -> str:
        return kind + "".join(str(k + 1) for k in (of, other) if k >= 0 and self.populations)

    def terms(self, laws: Sequence, pressures: Sequence = ()) -> list[Term]:
        """The equation, from a function for each role, and each population's φ if they push. That for D is d."""
        terms = [_term(role, law) for role, law in zip(self.roles.values(), laws, strict=True)]
        return terms + [Drift(law, of) for of, law in enumerate(pressures)]

    @classmethod
    def of(cls, populations: tuple[str, ...], settings: config.Populations) -> Self:
        """With the switches that the user declared: in the settings, or by naming the phases of the cell cycle."""
        phases = [
            re.sub(r"[\W_]", "", name).upper().removesuffix("PHASE").replace("G0G1", "G1") for name in populations
        ]
        for cycle in CYCLES if settings.switch is None and settings.divide is None else ():
            if sorted(cycle) == sorted(phases):
                order = [phases.index(phase) for phase in cycle]
                return cls(
                    populations, tuple(sorted([*((*pair, 1) for pair in pairwise(order)), (order[-1], order[0], 2)]))
                )
        index = {name.casefold(): k for k, name in enumerate(populations)}
        switches: dict[tuple[int, int], int] = {}
        for offspring, (setting, text) in enumerate(settings, 1):
            for given in text.split(",") if text else ():
                pair = [index.get(name.strip().casefold(), -1) for name in re.split("->|>|→|:", given)]
                if len(pair) != 2 or -1 in pair or pair[0] == pair[1] or tuple(pair) in switches:
                    known = f"the populations are {', '.join(populations)}" if index else "the data have one population"
                    raise CellpdeError(
                        f"setting populations.{setting}: cannot use {given!r}; give each pair once as FROM:TO; {known}"
                    )
                switches[pair[0], pair[1]] = offspring
        return cls(populations, tuple((*pair, offspring) for pair, offspring in sorted(switches.items())))


def _term(role: Role, law: object) -> Term:
    match role.kind:
        case "D":
            return Flux(law, role.of)
        case "G":
            return Source(law, role.of)
        case "C":
            return Crowding(law, role.of, role.other)
        case "S":
            return Switch(law, role.of, role.other, role.offspring)


ONE = System()
