"""Simulated plates: whether their intervals hold, and whether a dose series gives its EC50.

python benchmarks/plate.py [--only coverage doses] [--plates 120] [--cache FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from plate_wells import VARIATION, each, plates

from cellpde.analysis.contrasts import comparable
from cellpde.analysis.differences import Arm, compare
from cellpde.analysis.doses import Series, response
from cellpde.analysis.joint import Joint
from cellpde.analysis.nesting import nested
from cellpde.analysis.record import QUANTILES
from cellpde.analysis.verdicts import of_diffusion
from cellpde.simulation.scenario import Scenario
from cellpde.symbolic.known import read_off

DOSES, EC50, INHIBITION = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10]), 0.3, 0.8


def holds(interval, truth):
    lower, upper = (
        end if end is not None else side * np.inf for end, side in ((interval.lower, -1), (interval.upper, 1))
    )
    return bool(lower <= truth <= upper)


def constants(condition, scenario):
    """Of each law that would be cited: whether its band holds the truth, and each constant that any form has."""
    joint, u, reach = Joint(condition), np.linspace(*condition.supported), np.linspace(0, 2 * condition.top, 400)
    supported = (u[0] <= reach) & (reach <= u[-1])
    closed = joint.closed_forms(condition.top).laws
    for name, draws, truth, whole in zip("DG", joint.at(u).laws, scenario.laws(u), scenario.laws(reach)):
        band = dict(zip(("lower", "mean", "upper"), np.quantile(draws, QUANTILES, 0)))
        if name == "D" and not of_diffusion(band, u)["identified"]:
            continue
        yield f"band of {name}", np.mean((band["lower"] <= truth) & (truth <= band["upper"]))
        chosen = closed[name].chosen
        with np.errstate(all="ignore"):
            true = read_off(reach, whole[None], supported, condition.top, chosen.name == "constant")
        yield from (
            (f"constants of {name}", holds(own, true[own.name][0])) for own in chosen.constants if own.name in true
        )


def coverage(count, cache):
    rows, alarms, found = [], [], []
    for world, effect, scenarios, sites in plates(count, cache):
        differences = compare([tuple(map(Arm, ("drug", "control"), comparable(sites)))])
        for own, factor in zip(differences, effect):
            if own.estimate is not None:
                treated, control = (one.laws(np.linspace(*own.densities))[1].mean() for one in scenarios)
                rows.append(
                    (world, f"difference in {own.law}", holds(own, factor if own.law == "D" else treated - control))
                )
                found.append((own.law, effect, own.estimate, own.differs))
        alarms += [any(own.differs for own in differences)] * (effect == (1, 1))
        rows += [(world, *row) for pair in zip(nested(sites), scenarios) for row in constants(*pair)]
    table = pd.DataFrame(rows, columns=["world", "interval", "covered"]).astype({"covered": float})
    print(table.groupby("interval")["covered"].agg(["mean", "size"]).round(3))
    print(table.pivot_table("covered", "world", "interval").round(2).to_string())
    effects = pd.DataFrame(found, columns=["law", "effect", "estimate", "differs"])
    print(effects.groupby(["law", "effect"]).agg({"estimate": "median", "differs": "mean"}).round(2))
    print(f"{sum(alarms)} of {len(alarms)} null plates show a difference.")


def doses(cache, repeats):
    print(f"Seven doses in triplicate; the true EC50 is {EC50}, and the law falls to {1 - INHIBITION:.1f} of itself.")
    for repeat in range(repeats):
        for law in "DG":
            groups = []
            for dose in (0, *DOSES):
                left = 1 - INHIBITION * dose / (dose + EC50)
                scenario = Scenario().treated(*((left, 1) if law == "D" else (1, left)))
                groups.append((scenario, f"{law} {repeat} {dose:g}", cache, VARIATION))
            control, *arms = (Arm(str(k), condition) for k, condition in enumerate(comparable(each(groups))))
            series, differences = Series("drug", "uM", DOSES, arms, control), compare([(arm, control) for arm in arms])
            print(f"A drug on {law}", *(response(series, name, differences).statement for name in "DG"), sep="\n  ")


def main():
    parser, parts = argparse.ArgumentParser(description=__doc__), ("coverage", "doses")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--plates", type=int, default=120)
    parser.add_argument("--series", type=int, default=2, help="dose series for each law")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the wells' likelihoods, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if "coverage" in arguments.only:
            coverage(arguments.plates, arguments.cache or Path(temporary))
        if "doses" in arguments.only:
            doses(arguments.cache or Path(temporary), arguments.series)


if __name__ == "__main__":
    main()
