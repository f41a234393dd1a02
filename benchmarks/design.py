"""The errors that `design` expects, against those of simulating its designs and fitting them.

python benchmarks/design.py [--part held-out] [--repeats 24]

A pilot is simulated and fitted, and `design` sees only that result. Its designs are then simulated with the true laws
and the same kind of cells. They are drawn at random from the table, except for the even pilot of four frames. That gets
the experiment that was done, the cheapest that is said to halve D's error, and the best for D.
"""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.analysis.record import rms
from cellpde.config import Settings
from cellpde.design.learned import Learned
from cellpde.design.limits import AS_DONE, TRACKS
from cellpde.result import Result
from cellpde.simulation.scenario import Scenario
from cellpde.workflow import steps
from cellpde.workflow.parallel import open_pool

EVEN = {"seeding": "even", "frames": 4, "hours": 12}
PILOTS = {  # each with its wells; the first is the even one
    "tuning": [
        (Scenario("porous", "logistic", **EVEN, seed=1000), 1),
        (Scenario("constant", "gompertz", "scratch", frames=7, hours=24, seed=2000), 3),
        (Scenario("exponential", "logistic", "patches", persistence_hours=1, seed=3000), 2),
        (Scenario("saturating", "richards", **EVEN, seed=51_000), 1),
        (Scenario("falling", "allee", "disc", frames=9, hours=32, seed=52_000), 3),
        (Scenario("saturating", "allee", "scratch", "missed", persistence_hours=0.7, window=0.2, seed=53_000), 2),
    ],
    "held-out": [
        (Scenario("exponential", "richards", **EVEN, seed=61_000), 1),
        (Scenario("porous", "gompertz", "patches", frames=9, hours=32, seed=62_000), 3),
        (Scenario("constant", "allee", "disc", "missed", persistence_hours=0.5, window=0.3, seed=63_000), 2),
    ],
}
DRAWN, MOST_WELLS = 4, 3  # designs from each other pilot, and their wells, which keeps the run short
RESAMPLES = 1000  # of the repeats, which give the doubt: the standard error of the log of a real error
SETTINGS = {"symbolic.searches": 1, "symbolic.iterations": 2, "compute.workers": 1}  # closed forms are not judged


def fitted(pool, scenario, wells, settings):
    wells = [replace(scenario, seed=scenario.seed + k).simulate(f"well_{k}") for k in range(wells)]
    outcomes = dict(steps.each_well(pool, wells, lambda k: pool.call(steps.analyse, wells[k], settings)[0]))
    return Result.of(wells, [outcomes[k] for k in range(len(wells))], settings, "simulated")


def scenario_of(design, pilot):
    """A design that is seeded as before has the pilot's own pattern and density. Others give that of detected cells."""
    density = design.density / pilot.detected
    seeding = {} if design.seeding == AS_DONE else {"seeding": design.seeding, "density": density}
    return replace(pilot, **seeding, frames=design.frames, hours=design.hours, tracks=design.observed == TRACKS)


def errors(result, scenario, u):
    """Over the pilot's range of densities, as `design` judges them."""
    found = Learned.of(result).laws.at(u).laws
    return [rms(law - truth) / rms(truth) for law, truth in zip(found, scenario.laws(u))]


def measure(pool, part, repeats, settings):
    for index, (pilot, wells) in enumerate(PILOTS[part]):
        result, start = fitted(pool, pilot, wells, settings), time.process_time()
        designs = result.design()
        seconds, table = time.process_time() - start, designs.table
        few = table[table["wells"] <= MOST_WELLS]
        chosen = [designs.current, designs.cheapest, few.loc[few["D_error"].idxmin()]]
        if index:
            chosen = [own for _, own in few.sample(DRAWN, random_state=pilot.seed).iterrows()]
        for number, design in enumerate(chosen, 1):
            scenario, seeds = scenario_of(design, pilot), 1000 * pilot.seed + 1000 * number + 10 * np.arange(repeats)
            fits = (fitted(pool, replace(scenario, seed=int(seed)), design.wells, settings) for seed in seeds)
            each = np.array([errors(own, scenario, result.pooled[0].u) for own in fits])
            resampled = np.median(np.random.default_rng(0).choice(each, (RESAMPLES, repeats)), 1)
            row = {"pilot": f"{pilot.diffusion}, {pilot.growth}", "seconds": seconds}
            row |= design[["current", "seeding", "density", "hours", "frames", "observed", "wells"]].to_dict()
            for law, found, doubt in zip("DG", np.median(each, 0), np.log(resampled).std(0)):
                expected = design[f"{law}_error"]
                row |= {f"{law} expected": expected, f"{law} real": found, f"{law} ratio": found / expected}
                row[f"{law} doubt"] = doubt
            print(pd.DataFrame([row]).to_string(float_format="%.3g", index=False, header=False), flush=True)
            yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PILOTS, default="held-out")
    parser.add_argument("--repeats", type=int, default=24, help="experiments of each design")
    parser.add_argument("--out", type=Path, default=Path("results/bench/design.csv"))
    arguments, settings = parser.parse_args(), Settings.build(SETTINGS)
    warnings.simplefilter("ignore")
    with open_pool(settings.compute, MOST_WELLS, False) as pool:
        table = pd.DataFrame(measure(pool, arguments.part, arguments.repeats, settings))
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(arguments.out, index=False)
    print(table.to_string(float_format="%.3g"))
    for law in "DG":
        print(f"{law}: {table[f'{law} ratio'].between(1 / 1.5, 1.5).sum()} of {len(table)} within a factor of 1.5")
    print(f"D's real error as done, of the cheapest and of the best: {table['D real'][:3].round(3).tolist()}")


if __name__ == "__main__":
    main()
