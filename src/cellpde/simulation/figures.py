"""The figures of a simulated experiment, their limits, and which of them go together.

Lengths are in mm and rates are per day. The command line is built from this module, so it imports nothing heavy.
"""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self

from cellpde.errors import CellpdeError
from cellpde.simulation.populations import Crowding, Population, Switch, check_populations

DIFFUSIONS = ("constant", "porous", "exponential", "falling", "saturating")
GROWTHS = ("logistic", "gompertz", "allee", "dying", "richards")
SEEDINGS = ("scratch", "disc", "patches", "even")
NOISES = ("living", "missed", "snapshots", "grid")

LIVING = ("living", "missed")  # the noises in which a cell lasts from frame to frame
POSITIONS = (*LIVING, "snapshots")
EXCLUSIONS = (  # a figure, those that it does not go with, and why
    ("lattice", ("persistence_hours", "pushing", "adhesion", "drift", "swirl"), "cells on a lattice only hop"),
    ("lattice", ("variety",), "theory gives no D for unlike cells that block each other"),
    ("table", ("diffusion", "growth"), "the table gives the laws"),
    ("table", ("pushing", "adhesion", "lattice"), "the table's D already holds what cells do to each other"),
    ("drift", ("round_well",), "a uniform flow cannot pass a wall"),
)


def figure(
    default: Any,
    about: str,
    limits: tuple[float, float] | None = None,
    needs: str = "",
    choices: tuple[str, ...] = (),
    noises: tuple[str, ...] = NOISES,
) -> Any:
    """A field that may leave its default only within `limits`, with the figure that it `needs`, under `noises`."""
    rules = {"about": about, "limits": limits, "choices": choices, "needs": needs, "noises": noises}
    return field(default=default, metadata=rules)


living, filmed = partial(figure, noises=LIVING), partial(figure, noises=POSITIONS)


@dataclass(frozen=True)
class Figures:
    diffusion: str = figure("porous", "the law D(u)", choices=DIFFUSIONS)
    growth: str = figure("logistic", "the law G(u)", choices=GROWTHS)
    seeding: str = figure("patches", "the pattern at the start", choices=SEEDINGS)
    noise: str = figure("living", "what is observed", choices=NOISES)
    frames: int = figure(12, "evenly spaced", (3, 1000))
    hours: float = figure(44.0, "from the first frame to the last", (0.1, 1000))
    size: tuple[float, float] = figure((1.41, 1.05), "of the field, mm", (0.3, 20))
    sensing_radius: float = living(0.04, "over which a cell senses the density, mm", (0.01, 0.5))
    motility: float = figure(1.0, "multiplies the law D(u)", (0, 20))
    proliferation: float = figure(1.0, "multiplies the law G(u)", (0, 20))
    room: float = figure(1.0, "multiplies the densities in the law G(u), and so its capacity", (0.2, 1.5))
    lag_hours: float = figure(0.0, "everything speeds up from rest over about this long", (0, 1000))
    seed: int = 0
    density: float = figure(0.0, "of the seeding where it is densest, cells/mm²; 0 for the pattern's own", (1, 20_000))
    table: tuple[tuple[float, ...], ...] = ()  # rows of rising u from 0, D and G, in place of the named laws

    # The populations
    populations: tuple[Population, ...] = ()  # kept in order of name
    crowding: tuple[Crowding, ...] = ()  # a weight of 1 for any other pair
    switches: tuple[Switch, ...] = ()
    segregated: bool = figure(False, "seed each population in patches of its own", needs="populations")

    # The cells
    persistence_hours: float = living(0.0, "for which a cell keeps its velocity", (0.01, 24))
    tumbling: bool = living(False, "straight runs and sudden turns", needs="persistence_hours")
    pushing: float = living(0.0, "the integral of a repulsive pair potential, mm⁴/day", (0, 1e-4), "motility")
    pushing_range: float = living(0.02, "that Gaussian's σ, mm", (0.008, 0.05), "pushing")
    adhesion: float = living(0.0, "the integral of an attractive pair potential, mm⁴/day", (0, 1e-4), "motility")
    adhesion_range: float = living(0.025, "that Gaussian's σ, mm", (0.008, 0.05), "adhesion")
    lattice: float = living(0.0, "the spacing of sites that hold one cell each, mm", (0.01, 0.023))
    variety: float = living(0.0, "σ of the logarithm of a cell's own, inherited D", (0, 2))
    stages: int = living(1, "of the cell cycle", (1, 100))
    turnover: float = living(0.0, "added to the rates of both division and death, /day", (0, 5))

    # The well
    window: float = living(0.0, "how far the well reaches beyond the field, mm", (0, 2))
    round_well: float = living(0.0, "the diameter of a round wall, mm", (0.3, 40))
    off_centre: tuple[float, float] = living((0.0, 0.0), "its centre from the field's, mm", (-20, 20), "round_well")
    drift: tuple[float, float] = living((0.0, 0.0), "a uniform flow, mm/day", (-2, 2), "window")
    swirl: float = living(0.0, "the top speed of a vortex about the field's centre, mm/day", (-5, 5))

    # The film
    oversize: float = filmed(0.0, "the field is stated too large by this share", (0, 1))
    border: float = filmed(0.0, "cells this near the field's edge are dropped, mm", (0, 0.1))
    tile_gap: float = filmed(0.0, "an unimaged strip between a left and a right tile, mm", (0, 1))
    stray: float = filmed(0.0, "one false cell lies this far to the right of the field, mm", (0, 20))
    bad_frame: int = filmed(0, "the frame, counted from 1, that is badly segmented", (1, 1000))
    bad_count: float = filmed(0.5, "its count over the true one; above 1, specks are added", (0.01, 5), "bad_frame")
    jitter: float = filmed(0.0, "σ of the error in each coordinate, mm", (0, 0.05))

    # The tracker
    tracks: bool = living(False, "give tracks and lineages")
    track_gaps: float = living(0.0, "the share of cells left off their track in a frame", (0, 0.9), "tracks")
    track_breaks: float = living(0.0, "the share of links at which a track takes a new number", (0, 0.9), "tracks")
    wrong_links: float = living(0.0, "the share of links swapped between neighbours", (0, 0.5), "tracks")

    def __post_init__(self) -> None:
        changed = [own for own in fields(self) if own.metadata and getattr(self, own.name) != own.default]
        for own in changed:
            self._check(own.name, **own.metadata)
        names = {own.name for own in changed} | ({"table"} if self.table else set())
        for name, others, reason in EXCLUSIONS:
            if name in names and (clash := sorted(names.intersection(others))):
                raise CellpdeError(f"a simulation cannot have both {name} and {clash[0]}: {reason}")
        if self.bad_frame > self.frames:
            raise CellpdeError(f"a simulation of {self.frames} frames has no bad_frame {self.bad_frame}")
        if self.tile_gap > self.size[0] / 2:
            raise CellpdeError("a simulation's tile_gap must be at most half the field's width")
        if self.round_well and abs(complex(*self.off_centre)) >= self.round_well / 2:
            raise CellpdeError("a simulation's off_centre must leave the field's centre inside the round well")
        check_populations(self.populations, self.crowding, self.switches, self.proliferation)
        if self.table and any(own.diffusion or own.growth for own in self.populations):
            raise CellpdeError(
                "a simulation cannot have both table and a population's own law: the table gives the laws"
            )
        object.__setattr__(self, "populations", tuple(sorted(self.populations, key=lambda own: own.name)))
        self.each_alone()  # which checks their figures

    def _check(self, name: str, **rules: Any) -> None:
        value = getattr(self, name)
        if rules["choices"] and value not in rules["choices"]:
            raise CellpdeError(f"there is no {name} {value!r}; choose from {', '.join(rules['choices'])}")
        if rules["limits"]:
            low, high = rules["limits"]
            if not all(low <= part <= high for part in (value if isinstance(value, tuple | list) else [value])):
                raise CellpdeError(f"a simulation's {name} must be from {low} to {high}")
        if rules["needs"] and not getattr(self, rules["needs"]):
            raise CellpdeError(f"a simulation's {name} needs {rules['needs']} too")
        if self.noise not in rules["noises"]:
            raise CellpdeError(f"a simulation's {name} needs the noise to be {' or '.join(rules['noises'])}")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(own.name for own in self.populations)

    def each_alone(self) -> list[Self]:
        """The experiment with each of its populations on its own."""
        return list(map(self._alone, self.populations)) or [self]

    def _alone(self, own: Population) -> Self:
        figures = {law: getattr(own, law) or getattr(self, law) for law in ("diffusion", "growth")}
        figures |= {name: getattr(own, name) * getattr(self, name) for name in ("motility", "proliferation", "room")}
        return replace(self, **figures, populations=(), crowding=(), switches=(), segregated=False)

    @property
    def detected(self) -> float:
        """The share of cells that the segmenter finds."""
        return 0.9 if self.noise == "missed" else 1.0
