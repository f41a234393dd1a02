"""The simulated experiments on which two populations are judged: six wells of PC9's size, mixed from 1:9 to 9:1.

The held-out part has other seeds, figures and films than the tuning part, and laws and seedings that tuning never has.
`python benchmarks/populations_plan.py` lists the first experiments of each world.
"""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from cellpde.simulation.scenario import Crowding, Population, Scenario, Switch

PARTS = ("tuning", "held-out")
RATIOS = ((1, 9), (1, 3), (2, 3), (3, 2), (3, 1), (9, 1))
NAMES, PHASES = ("green", "red"), ("G1", "SG2M")
SLOWING = 0.7  # the share of a D ratio's logarithm by which the slower cells are slowed; the others are sped up

# Everything below is a pair: the choices for tuning, then those held out.
FILMS = ([(12, 44)], [(12, 44), (13, 48), (15, 42)])  # frames, and hours in all
D_RATIOS = ([1, 3, 10], [1, 2, 5, 10])
DIFFUSIONS = (  # of each population
    [(law, law) for law in ("constant", "porous", "exponential", "falling")],
    [(law, law) for law in ("constant", "porous", "saturating")] + [("falling", "porous"), ("constant", "exponential")],
)
SEEDINGS = (  # the pattern, and whether the populations are segregated in it
    [("patches", False), ("scratch", False), ("disc", False)],
    [("patches", False), ("scratch", False), ("disc", False), ("patches", True), ("even", True)],
)
PROLIFERATIONS = ([(1, 1), (1, 0.7), (0.8, 1.2)], [(0.9, 0.9), (1.1, 0.65), (0.75, 1)])
# With capacities K in proportion to the rooms, i invades j if a_ij < K_i/K_j
COMPETITIONS = {  # each population's growth law, its room, and the weight a_ij of the other's cells
    "shared": ([("logistic", 1, 1) * 2], [("logistic", 0.85, 1) * 2, ("logistic", 1.15, 1) * 2]),
    "coexistence": (
        [("logistic", 1, 0.5, "logistic", 1, 0.5), ("logistic", 1, 0.7, "logistic", 0.8, 0.4)],
        [("logistic", 0.9, 0.35, "logistic", 1.1, 0.65), ("logistic", 0.8, 0.6, "logistic", 0.8, 0.6)],
    ),
    "exclusion": (
        [("logistic", 1, 0.5, "logistic", 1, 1.5), ("logistic", 0.7, 1, "logistic", 1.1, 1)],
        [("logistic", 1, 1.8, "logistic", 0.9, 0.55), ("logistic", 1.2, 0.8, "logistic", 0.8, 1.2)],
    ),
    "bistable": (
        [("logistic", 1, 1.5, "logistic", 1, 1.5), ("logistic", 1, 2, "logistic", 0.9, 1.3)],
        [("logistic", 1.1, 1.7, "logistic", 1.1, 1.7), ("logistic", 0.9, 1.25, "logistic", 1.1, 1.9)],
    ),
    "non-logistic": (
        [("gompertz", 1, 0.6, "logistic", 1, 1.4), ("gompertz", 1, 1.4, "gompertz", 0.8, 0.6)],
        [("richards", 1, 0.6, "gompertz", 1, 1.3), ("allee", 1, 1.3, "richards", 0.9, 0.7)],
    ),
}
NULL_GROWTHS = (["logistic", "gompertz", "allee"], ["logistic", "gompertz", "allee", "richards"])
CYCLES = (  # the rate at which G1 is left, /day, and the density at which that stalls; the same for S/G2/M
    [(4, 1800, 3, float("inf")), (5, 1700, 3.5, 2200), (3, 2000, 4, 3000)],
    [(4.5, 1600, 2.5, float("inf")), (6, 1900, 3, 2100), (3.5, 1500, 5, 2600)],
)
PUSHING = ([1e-5, 5e-6], [8e-6, 4e-6, 1.2e-5])  # mm⁴/day, among cells that coexist
WORLDS = (*COMPETITIONS, "pushing", "null", "fucci")


def plan(part, world, count):
    """`count` experiments, each a list of six scenarios. A longer plan begins with the shorter one."""
    side, first = PARTS.index(part), zlib.crc32(f"{part} populations {world}".encode())

    def choose(index, pair, what):
        """Every choice comes once in each round, which is shuffled anew."""
        rng = np.random.default_rng([first, index // len(pair[side]), *what.encode()])
        return pair[side][rng.permutation(len(pair[side]))[index % len(pair[side])]]

    experiments = []
    for index in range(count):
        scenario = _scenario(world, partial(choose, index))
        seeds = range(first + len(RATIOS) * index, first + len(RATIOS) * (index + 1))
        experiments.append([replace(scenario.mixed(*ratio), seed=seed) for ratio, seed in zip(RATIOS, seeds)])
    return experiments


def _scenario(world, choose):
    (frames, hours), (seeding, segregated) = choose(FILMS, "film"), choose(SEEDINGS, "seeding")
    diffusions, ratio = choose(DIFFUSIONS, "diffusion"), choose(D_RATIOS, "ratio")
    plain = Scenario(diffusions[0], seeding=seeding, frames=frames, hours=hours)
    if world == "null":
        return replace(plain, growth=choose(NULL_GROWTHS, "growth"), populations=tuple(map(Population, NAMES)))
    motilities = (ratio**-SLOWING, ratio ** (1 - SLOWING))[:: choose([(1, -1)] * 2, "faster")]
    walkers = [Population("", diffusion=law, motility=factor) for law, factor in zip(diffusions, motilities)]
    if world == "fucci":
        onward, onward_stall, dividing, dividing_stall = choose(CYCLES, "cycle")
        switches = Switch(*PHASES, onward, stall=onward_stall), Switch(*PHASES[::-1], dividing, 2, dividing_stall)
        phases = tuple(replace(own, name=name, proliferation=0) for own, name in zip(walkers, PHASES))
        return replace(plain, populations=phases, switches=switches, segregated=segregated)
    if world == "pushing":
        plain, world = replace(plain, pushing=choose(PUSHING, "pushing"), motility=1 / 3), "coexistence"
    figures = choose(COMPETITIONS[world], "competition")
    growths, rooms, weights = (figures[start::3] for start in range(3))
    rivals = tuple(
        replace(own, name=name, growth=growth, room=room, proliferation=factor)
        for own, name, growth, room, factor in zip(walkers, NAMES, growths, rooms, choose(PROLIFERATIONS, "rates"))
    )
    return replace(
        plain, populations=rivals, crowding=tuple(map(Crowding, NAMES, NAMES[::-1], weights)), segregated=segregated
    )


if __name__ == "__main__":
    for name in WORLDS:
        for wells in plan("tuning", name, 3):
            print(name, wells[0].seeding, *wells[0].populations, *wells[0].crowding, *wells[0].switches, sep="\n  ")
