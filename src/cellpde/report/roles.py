"""Each law that is shown, with its names. A population's law bears that one's name, since a phase may be called G1."""

from collections.abc import Iterator
from typing import NamedTuple

from cellpde.analysis.populations import ONE_MIX
from cellpde.analysis.record import ASPECTS, UNITS, Law, Laws, Population
from cellpde.physics.system import ONE, System
from cellpde.report.names import slug

ALONE = "G alone"
LEADING = ("D", "G", "S")
KINDS = {  # what each kind of law is, its unit, and the subscript of its letter
    "D": (ASPECTS["D"] + " of {0}", UNITS["D"], "{0}"),
    "G": (ASPECTS["G"] + " of {0}", UNITS["G"], "{0}"),
    ALONE: ("net growth of {0} among its own kind", UNITS["G"], "{0} alone"),
    "C": ("further crowding of {0} by {1}", "mm²/cell/day", "{0} by {1}"),
    "S": ("switching from {0} to {1}", UNITS["G"], "{0}→{1}"),
}
LONGEST_SUBSCRIPT = 14  # signs of a name; a longer one gives way to its number in a typeset formula


class Label(NamedTuple):
    kind: str  # one of KINDS
    of: int = 0
    other: int = -1
    system: System = ONE

    def __str__(self) -> str:
        return f"{self.letter}[{KINDS[self.kind][2].format(*self.names)}]" if self.names else self.letter

    @property
    def names(self) -> list[str]:
        """Of the population that obeys it, and of any other that it involves."""
        return [self.system.populations[k] for k in (self.of, self.other) if k >= 0 and self.system.populations]

    @property
    def letter(self) -> str:
        return self.kind[0]

    @property
    def subscript(self) -> str:
        names = zip((self.of, self.other), self.names)
        return KINDS[self.kind][2].format(*(own if len(own) <= LONGEST_SUBSCRIPT else f"#{k + 1}" for k, own in names))

    @property
    def unit(self) -> str:
        return KINDS[self.kind][1]

    @property
    def aspect(self) -> str:
        if (self.of, self.other, 2) in self.system.switches:
            return "division of {} into two of {}".format(*self.names)
        return KINDS[self.kind][0].format(*self.names) if self.names else KINDS[self.kind][0].removesuffix(" of {0}")

    @property
    def key(self) -> str:
        """Fit for a file or a metric, as in D or S.1_G1.2_SG2M."""
        names = zip((self.of, self.other), self.names)
        return ".".join([slug(self.kind), *(f"{k + 1}_{slug(name)}" for k, name in names)])


def labelled(entry: Laws) -> dict[Label, Law]:
    """D and G; or the laws of each population that has cells there. A cell cycle has no G."""
    if not entry.populations:
        return {Label(name): law for name, law in entry.laws.items()}
    return {
        Label(kind, k, other, entry.system): law
        for k, own in present(entry).items()
        for kind, other, law in _laws(own, entry.system)
    }


def _laws(own: Population, system: System) -> Iterator[tuple[str, int, Law]]:
    yield "D", -1, own.D
    if own.alone:
        yield from [("G", -1, own.G), (ALONE, -1, own.alone)]
    yield from (("C", system.populations.index(each.by), each.law) for each in own.crowding)
    yield from (("S", system.populations.index(each.to), each.rate) for each in own.switching)


def leading(entry: Laws) -> dict[Label, Law]:
    """Without G alone and C, of which G is made."""
    return {label: law for label, law in labelled(entry).items() if label.kind in LEADING}


def cited(entry: Laws) -> dict[Label, Law]:
    """The leading laws; and where G has no equation, those of its parts that have one."""
    laws = labelled(entry)
    return {
        label: law
        for label, law in laws.items()
        if label.kind in LEADING or (not law.bound and laws[label._replace(kind="G", other=-1)].bound)
    }


def has_curve(law: Law) -> bool:
    """Also a G that has no equation only because other mixes of cells were not filmed."""
    return not law.bound or law.bound.endswith(ONE_MIX)


def present(entry: Laws) -> dict[int, Population]:
    """By position, without the populations that a well is known to lack."""
    return {k: own for k, own in enumerate(entry.populations) if not own.counts or own.counts.data.any()}


def learned(system: System) -> list[Label]:
    """Of the networks' laws, in their order."""
    kinds = {"G": ALONE} if system.populations else {}
    return [Label(kinds.get(role.kind, role.kind), role.of, role.other, system) for role in system.roles.values()]
