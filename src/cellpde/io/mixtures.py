"""The populations of an experiment's wells: one list of names for all, and each cell seen once in every frame."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.spatial import KDTree

from cellpde.io.populations import MERGE, check_few, spellings
from cellpde.io.refusal import MIN_FRAMES, Refusal, listing
from cellpde.io.well import Well

PRESENT = 10  # cells of a population; so many do not all die or switch between two frames
SAME_CELL = 0.2  # of the way to a cell's nearest neighbour; by chance, 4% of other cells lie this close to one
DOUBLED, MOSTLY_DOUBLED = 0.12, 0.5  # the shares of a population so close to another's that are noted, and refused
CHANCE = 3.0  # Poisson standard errors by which the number of such cells must exceed those shares
RATIO = re.compile(r"(?:ratio\W*)?\(?(\d+(?:\.\d+)?) ?(?::|to|[-_/]) ?(\d+(?:\.\d+)?)\)?", re.IGNORECASE)
AS_SEEDED = 0.15  # in share: the first frame is this near the ratio in a label, if that is the seeding's


def without_ratios(wells: list[Well]) -> list[Well]:
    """Conditions that differ only in the ratio at which two populations were seeded are one, since they share laws."""
    found = [RATIO.search(well.condition) if len(well.populations) == 2 else None for well in wells]
    labelled = [(well, match) for well, match in zip(wells, found) if match]
    if len({match[0] for _, match in labelled}) < 2:
        return wells
    named = np.array([[float(match[1]), float(match[2])] for _, match in labelled]) + 1e-9
    seen = np.array([well.census()[2:, 0] for well, _ in labelled]) + 1e-9
    named, seen = (own / own.sum(1, keepdims=True) for own in (named, seen))
    miss = min(np.median(np.abs(own - seen)) for own in (named, named[:, ::-1]))
    if miss > AS_SEEDED or np.ptp(seen[:, 0]) < 2 * AS_SEEDED:
        return wells
    remark = ("Its condition names a ratio of seeding; wells that differ only in that are fitted together.",)
    return [
        replace(well, condition=RATIO.sub("", well.condition, 1).strip(" ,;_-"), remarks=well.remarks + remark)
        if match
        else well
        for well, match in zip(wells, found)
    ]


def alike(wells: list[Well], named: bool) -> list[Well]:
    """The wells with the same populations, or all with none. `named` says that the user said where their names are."""
    spelled = spellings(name for well in wells for name in well.populations)
    mixed = {spelled[name] for well in wells if len(well.populations) > 1 for name in well.populations}
    if not mixed:
        return _unmixed(wells, spelled)
    for well in wells:
        if not well.populations or not (named or spelled[well.populations[0]] in mixed):
            raise Refusal(
                f"other wells hold the populations {listing(sorted(mixed))}, but {well.name!r} names none of them; "
                f"label its cells too, and name that column with --columns population=HEADER; {MERGE}"
            )
    check_few(names := sorted(set(spelled.values())))
    wells = [_among(well, names, [names.index(spelled[own]) for own in well.populations]) for well in wells]
    for name, count in zip(names, np.hstack([well.census()[2:] for well in wells]).sum(1)):
        if wells[0].cells and count < MIN_FRAMES:
            raise Refusal(f"only {count:.0f} of all rows have the population {name!r}; correct that name; {MERGE}")
    return list(map(_checked, wells))


def _unmixed(wells: list[Well], spelled: dict[str, str]) -> list[Well]:
    held: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for well in wells:
        held[well.condition, well.dose].update(map(spelled.get, well.populations))
    remark = (
        f"No well mixes {listing(sorted(set(spelled.values())), 4)}, so they were not read as populations; "
        "to compare them, make them conditions."
    )
    remarks = (remark,) * any(len(names) > 1 for names in held.values())
    return [replace(well, populations=(), kinds=None, layers=None, remarks=well.remarks + remarks) for well in wells]


def _among(well: Well, names: list[str], places: list[int]) -> Well:
    """The well with its own populations at these places among all."""
    if well.kinds:
        kinds = tuple(np.array(places, np.int8)[own] for own in well.kinds)
        return replace(well, populations=tuple(names), kinds=kinds)
    layers = np.zeros((len(names), *well.u.shape))
    np.add.at(layers, places, well.u if well.layers is None else well.layers)
    return replace(well, populations=tuple(names), layers=layers)


def _checked(well: Well) -> Well:
    counts = well.census()[2:]
    remarks = [f"It holds no cell of {name!r}." for name, own in zip(well.populations, counts) if not own.any()]
    if well.cells:
        remarks += _doubled(well, counts.sum(0).argmax())
        if len(well.t) >= MIN_FRAMES > len(well.t) - len(gaps := incomplete_frames(well)):
            raise Refusal(
                f"fewer than three frames of {well.name!r} have all its populations, as {len(gaps)} lack "
                f"{listing(sorted(set(gaps.values())))}; give the channels of one frame the same time or frame number"
            )
    return replace(well, remarks=(*well.remarks, *remarks))


def incomplete_frames(well: Well) -> dict[int, str]:
    """The frames that lack a population which the nearest ones have, as when a channel was not imaged; and its name."""
    gaps = {}
    _, total, *each = well.census()
    for name, counts in zip(well.populations if well.cells else (), each):
        seen, others = np.flatnonzero(counts), total - counts
        for frame in np.flatnonzero(counts == 0) if len(seen) else ():
            earlier, later = seen[seen < frame][-1:], seen[seen > frame][:1]
            # A population may start from nothing, if its cells have switched from the others
            switched = not len(earlier) and others[frame] - others[later[0]] > counts[later[0]] / 2
            if counts[np.append(earlier, later)].min() >= PRESENT and not switched:
                gaps[int(frame)] = name
    return dict(sorted(gaps.items()))


def _doubled(well: Well, frame: int) -> list[str]:
    """A remark on cells of one population that lie on those of another, as when two channels show the same nucleus."""
    assert well.cells and well.kinds
    cells = {name: well.cells[frame][well.kinds[frame] == kind] for kind, name in enumerate(well.populations)}
    remarks = []
    for few, many in permutations(cells, 2):
        if not len(cells[few]) >= PRESENT or (len(cells[few]), few) > (len(cells[many]), many):
            continue
        tree = KDTree(cells[many])
        apart, nearest = tree.query(cells[few])
        close = np.sum(apart < SAME_CELL * tree.query(cells[many][nearest], [2])[0][:, 0])
        cause = f"{close / len(apart):.0%} of the cells of {few!r} lie on cells of {many!r}"
        remedy = "list each cell once, and give those of two colours a name of their own"
        if (least := (close - CHANCE * np.sqrt(close)) / len(apart)) > MOSTLY_DOUBLED:
            raise Refusal(f"in {well.name!r}, {cause}, so they are the same cells; {remedy}")
        remarks += [f"In its fullest frame, {cause}; if these are the same cells, {remedy}."] * bool(least > DOUBLED)
    return remarks
