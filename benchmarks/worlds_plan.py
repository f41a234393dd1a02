"""The simulated worlds on which accuracy is judged, at PC9's size, and the target in each.

The held-out part has other seeds, figures and films than the tuning part, and laws, a walk and combinations that
tuning never has. `python benchmarks/worlds_plan.py` lists the worlds.
"""

import zlib
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cellpde.simulation.scenario import DIFFUSION, GROWTH, SEEDINGS, Scenario

PARTS = ("tuning", "held-out")
SEEDS = ("tuning", "second held-out")  # hashed with the world; change the latter once its wells have been studied


@dataclass(frozen=True)
class Target:
    """For the median errors, and for shares of a world's wells. None is no target."""

    D: float | None
    G: float | None = 0.1
    coverage: float | None = 0.8  # of the 90% band
    identified: float | None = None
    flagged_or_covered: float | None = None


TRACKED_D = 0.15  # wherever there are tracks and no pushing
NO_EQUATION = Target(None, None, None, flagged_or_covered=0.9)
TARGETS = {
    "brownian": Target(0.15, identified=1.0),
    **dict.fromkeys(("window", "staged", "bad-frame"), Target(0.15)),
    **dict.fromkeys(("lattice", "pushing", "persistent-close", "round"), Target(0.2)),
    **dict.fromkeys(("oversize", "border", "tile-gap", "stray"), Target(0.2)),
    **dict.fromkeys(("variety", "persistent-4h"), Target(0.3)),
    **dict.fromkeys(("combined", "combined-pushing"), Target(0.3, coverage=None)),
    **dict.fromkeys(("adhesion", "drift", "swirl"), NO_EQUATION),
}
WORLDS = tuple(TARGETS)

# Everything below is a pair: the choices for tuning, then those held out.
FILMS = {  # minutes between frames, and hours in all
    "usual": (
        [(240, 44), (120, 36), (240, 60), (60, 44), (480, 48)],
        [(240, 48), (180, 45), (720, 72), (90, 42), (360, 54), (240, 36), (30, 36)],
    ),
    "persistent-close": ([(15, 24), (30, 36), (10, 24)], [(5, 24), (20, 36), (15, 44)]),
    "persistent-4h": ([(240, 44), (240, 32), (240, 60)], [(240, 48), (240, 36), (240, 56)]),
}


def each(name, values, **fixed):
    return [{name: value, **fixed} for value in values]


def pushing(*rows):
    """A cell's own D is a third of its law's, so that the forces are much of the equation's D."""
    return [{"pushing": strength, "pushing_range": sigma, "motility": 1 / 3} for strength, sigma in rows]


TRAITS = {
    "brownian": ([{}], [{}]),
    "window": (each("window", (0.3, 0.4)), each("window", (0.25, 0.5))),
    "staged": (each("stages", (10, 4, 20)), each("stages", (6, 15, 30))),
    "bad-frame": (each("bad_count", (0.5, 0.2, 1.5)), each("bad_count", (0.7, 0.05, 2.0))),
    "lattice": (each("lattice", (0.02, 0.022)), each("lattice", (0.018, 0.021, 0.023))),
    "pushing": (pushing((1e-5, 0.02), (5e-6, 0.015), (1.5e-5, 0.02)), pushing((8e-6, 0.017), (1.2e-5, 0.025))),
    "persistent": (
        each("persistence_hours", (1.5, 0.5, 1.0, 2.0)),
        each("persistence_hours", (0.75, 1.8)) + each("persistence_hours", (1.25, 2.0), tumbling=True),
    ),
    "round": (
        each("round_well", (1.05, 1.4, 1.0)),
        [*each("round_well", (0.95, 1.25, 1.55)), {"round_well": 2.4, "off_centre": (0.6, 0.25)}],
    ),
    "oversize": (each("oversize", (0.06, 0.03)), each("oversize", (0.05, 0.1))),
    "border": (each("border", (0.015, 0.01)), each("border", (0.012, 0.025))),
    "tile-gap": (each("tile_gap", (0.19, 0.1)), each("tile_gap", (0.06, 0.15, 0.25))),
    "stray": (each("stray", (0.14, 0.05)), each("stray", (0.09, 0.6))),
    "variety": (each("variety", (1.0, 0.5, 0.75)), each("variety", (0.6, 0.9, 1.1))),
    "adhesion": (
        each("adhesion", (4e-6, 8e-6, 1.5e-5), diffusion="constant"),
        each("adhesion", (6e-6, 1.2e-5, 2e-5), diffusion="constant", adhesion_range=0.03),
    ),
    "drift": (
        each("drift", ((0.1, 0), (0.03, 0.03), (0, -0.2)), window=0.3),
        each("drift", ((-0.06, 0), (0.1, -0.1), (0.25, 0.05)), window=0.3),
    ),
    "swirl": (each("swirl", (0.1, 0.3)), each("swirl", (-0.2, 0.06, 0.5))),
}
COMBINATIONS = {
    "combined": (
        ["persistent window", "variety staged", "persistent variety", "round staged", "lattice border"],
        [
            "persistent variety window staged",
            "persistent round",
            "variety tile-gap",
            "lattice window stray",
            "persistent oversize bad-frame",
        ],
    ),
    "combined-pushing": (
        ["pushing persistent", "pushing window", "pushing staged border"],
        ["pushing variety", "pushing round staged", "pushing persistent variety window"],
    ),
}
TRACKERS = (
    [{}, {"track_gaps": 0.05, "wrong_links": 0.02}, {"track_breaks": 0.05, "jitter": 0.001}],
    [{"track_gaps": 0.1, "track_breaks": 0.02}, {"wrong_links": 0.05, "jitter": 0.0015}, {"track_gaps": 0.03}],
)


def target(world, tracks=False):
    plain = TARGETS[world]
    return replace(plain, D=TRACKED_D) if tracks and plain.D and "pushing" not in world else plain


def plan(part, world, count, tracks=False):
    """`count` scenarios. A longer plan begins with the shorter one, and `tracks` changes only the tracker's figures."""
    side = PARTS.index(part)
    first = zlib.crc32(f"{SEEDS[side]} {world}".encode())

    def turn(choices, index, what):
        """The choices take turns, in an order that is shuffled for each round."""
        cycle, place = divmod(index, len(choices))
        return choices[np.random.default_rng([first, cycle, *what.encode()]).permutation(len(choices))[place]]

    known = 4 + side  # the last law of each kind is held out
    laws = list(product(list(DIFFUSION)[:known], list(GROWTH)[:known]))
    recipes = COMBINATIONS[world][side] if world in COMBINATIONS else [world if world in TRAITS else "persistent"]
    scenarios = []
    for index in range(count):
        minutes, hours = turn(FILMS.get(world, FILMS["usual"])[side], index, "film")
        figures = dict(zip(("diffusion", "growth"), turn(laws, index, "laws")))
        figures |= {"seeding": turn(SEEDINGS, index, "seeding"), "frames": 60 * hours // minutes + 1, "hours": hours}
        for trait in turn(recipes, index, "recipe").split():
            figures |= turn(TRAITS[trait][side], index, trait)
        if "bad_count" in figures:
            figures["bad_frame"] = turn(range(1, figures["frames"] + 1), index, "bad frame")
        if tracks:
            figures |= {"tracks": True} | turn(TRACKERS[side], index, "tracker")
        scenarios.append(Scenario(**figures, seed=first + index))
    return scenarios


if __name__ == "__main__":
    for name in WORLDS:
        print(f"{name:18}{target(name)}; D with tracks {target(name, tracks=True).D}")
