"""Simulated plates and dose series as the joint fit sees them: each well's likelihood, without its networks."""

import pickle
import zlib
from dataclasses import replace

import numpy as np
from worlds_plan import plan

from cellpde.analysis.nesting import Site
from cellpde.config import Evidence, Settings
from cellpde.estimate.bands import laws_likelihood
from cellpde.io.place import Place
from cellpde.io.screening import screened
from cellpde.likelihood.linearise import linearise
from cellpde.workflow.parallel import open_pool

WORLDS = ("brownian", "staged", "window", "persistent-4h", "variety", "lattice")
EFFECTS = [(1, 1), (0.5, 1), (1, 0.4), (0.6, 0.6), (1, 1)]  # what the drug multiplies D and G by
VARIATION = (0.1, 0.05)  # of log D and log G between wells, on every other plate
WELLS = 3  # of each condition


def wells(scenario, name, cache, variation=(0, 0)):
    """One condition's sites."""
    if (file := cache / f"{name}.pickle").exists():
        return pickle.loads(file.read_bytes())
    seed, found = zlib.crc32(name.encode()), []
    for index, factors in enumerate(np.exp(np.random.default_rng(seed).normal(size=(WELLS, 2)) * variation)):
        well = screened(replace(scenario.treated(*factors.tolist()), seed=seed + index).simulate())
        supported = tuple(np.nanquantile(well.u, [0.05, 0.95]))
        found.append(Site(str(index), Place(), laws_likelihood(linearise(well, Evidence())), supported))
    cache.mkdir(parents=True, exist_ok=True)
    file.write_bytes(pickle.dumps(found))
    return found


def each(conditions):
    """The sites of each, from the arguments of `wells`, on all the cores."""
    with open_pool(Settings().compute, len(conditions), progress=False) as pool:
        found = dict(pool.each(lambda k: pool.call(wells, *conditions[k]), range(len(conditions))))
    return [found[k] for k in range(len(conditions))]


def plates(count, cache):
    """The world, the effect, and the scenario and sites of the treated and of the control. No well is used twice."""
    about, conditions = [], []
    for index in range(count):
        turn, place = divmod(index, len(WORLDS))
        world, effect = WORLDS[place], EFFECTS[turn % len(EFFECTS)]
        control, variation = plan("held-out", world, turn + 1)[turn], np.multiply(VARIATION, (turn + place) % 2)
        both = {"drug": control.treated(*effect), "control": control}
        about.append((world, effect, list(both.values())))
        conditions += [(own, f"{index} {name}", cache, variation) for name, own in both.items()]
    sites = each(conditions)
    return [(*own, sites[2 * k : 2 * k + 2]) for k, own in enumerate(about)]
