"""Error and coverage on simulated cells and wells unlike the estimator's own model, against each world's target.

python benchmarks/worlds.py [--part held-out] [--wells 16] [--tracks] [--only WORLD ...]
"""

import argparse
from pathlib import Path

import pandas as pd
from accuracy import learn
from worlds_plan import PARTS, WORLDS, plan, target

from cellpde.config import Settings
from cellpde.io.screening import screened
from cellpde.workflow.parallel import open_pool

COVERED = 0.8  # a well counts as covered if its band holds this share of the true D


def simulated(scenario):
    return screened(scenario.simulate())


def summary(world, wells, tracks):
    """Errors are medians over all the wells, identified or not."""
    aim, safe = target(world, tracks), ~wells["D identified"].astype(bool) | (wells["D covered"] >= COVERED)
    row = {"world": world, "D": wells["D"].median(), "target": aim.D, "G": wells["G"].median()}
    row |= {name: wells[name].mean() for name in ("D covered", "G covered", "D identified", "poor fit")}
    row["flagged or covered"] = safe.mean()
    least = {"D covered": aim.coverage, "G covered": aim.coverage, "D identified": aim.identified}
    least["flagged or covered"] = aim.flagged_or_covered
    missed = [name for name, most in {"D": aim.D, "G": aim.G}.items() if most and row[name] > most]
    return row | {"missed": ", ".join(missed + [name for name, own in least.items() if own and row[name] < own])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--wells", type=int, default=16, help="in each world")
    parser.add_argument("--tracks", action="store_true", help="give the fit imperfect tracks as well")
    parser.add_argument("--only", nargs="+", choices=WORLDS, default=WORLDS, metavar="WORLD")
    parser.add_argument("--out", type=Path, default=Path("results/bench/worlds.csv"))
    arguments = parser.parse_args()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    plans = {world: plan(arguments.part, world, arguments.wells, arguments.tracks) for world in arguments.only}
    scenarios = {(world, index): one for world, own in plans.items() for index, one in enumerate(own)}
    with open_pool(Settings().compute, len(scenarios), progress=False) as pool:
        wells = dict(pool.each(lambda key: pool.call(simulated, scenarios[key]), list(scenarios)))
    index = pd.MultiIndex.from_tuples(scenarios, names=["world", "well"])
    whole = pd.DataFrame(learn([wells[key] for key in scenarios], Settings()), index)
    whole.to_csv(arguments.out)
    rows = [summary(world, whole.loc[world], arguments.tracks) for world in plans]
    print(pd.DataFrame(rows).to_string(index=False, float_format="%.2f", na_rep=""))
    lawful = whole.loc[[world for world in plans if target(world).D]]
    print(f"\nThe {len(lawful)} wells that obey the equation", lawful[["D", "G"]].median().round(3).to_dict())
    print(lawful[["D covered", "G covered", "D identified"]].mean().round(3).to_dict())


if __name__ == "__main__":
    main()
