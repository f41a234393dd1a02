"""Two populations: error, coverage and answers on simulated experiments, the cost, and a published FUCCI tissue.

python benchmarks/populations.py [--part held-out] [--experiments 4] [--only WORLD ...] [--data FOLDER]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from populations_plan import PARTS, WORLDS, plan

import cellpde
from cellpde.analysis.check import solve_well
from cellpde.analysis.record import rms
from cellpde.config import Data, Settings
from cellpde.io.read import read_wells
from cellpde.io.screening import screened
from cellpde.likelihood.frames import Frames
from cellpde.physics.laws import Curves
from cellpde.physics.solver import durations
from cellpde.result import Result
from cellpde.symbolic.expressions import evaluate
from cellpde.workflow.parallel import open_pool
from cellpde.workflow.steps import analyse

PUBLISHED = 288  # cells/mm²: the RMS miss of the published model, solved from the first frame
OUTCOMES = {"coexistence": "coexist", "exclusion": "takes over", "bistable": "whichever"}


def fitted(scenario, name):
    return analyse(screened(scenario.simulate(name)), Settings())[0]


def scores(name, law):
    if not law.truth.any():
        return {}
    covered = (law.lower <= law.truth) & (law.truth <= law.upper)
    return {name: rms(law.mean - law.truth) / rms(law.truth), f"{name} covered": covered.mean()}


def closed_form_error(population, position, wells):
    """Of G's expression, at the densities and mixes of each well."""
    found, true = [], []
    for well in wells:
        shares, own = np.array([part.share for part in well.populations]), well.populations[position]
        found.append(evaluate(population.G.expression, *(shares * well.u)))
        true.append(own.G.truth)
    return rms(np.subtract(found, true)) / rms(true) if np.any(true) else np.nan


def rows(world, scenarios, settings):
    """One for each population."""
    with open_pool(settings.compute, len(scenarios), progress=False) as pool:
        wells = list(
            dict(pool.each(lambda k: pool.call(fitted, scenarios[k], f"w{k}"), range(len(scenarios)))).values()
        )
    [pooled] = Result.of(wells, wells, settings, "simulated").pooled
    outcome = next((own for own in pooled.answers if own.question == "outcome"), None)
    stated = outcome.statement if outcome and outcome.differs else ""
    said = {"flagged wells": np.mean([bool(well.warnings) for well in wells])}
    said["any effect"] = any(own.differs for own in pooled.answers)
    if world in OUTCOMES:
        right = OUTCOMES[world] in stated and (world == "bistable" or "whichever" not in stated)
        said |= {"outcome right": right, "outcome wrong": bool(stated) and not right}
    for k, own in enumerate(pooled.populations):
        row = {"world": world, **scores("D", own.D), **scores("G", own.G)}
        row["G's form"] = closed_form_error(own, k, wells)
        row |= {key: value for each in own.switching for key, value in scores("S", each.rate).items()}
        yield row | said


def tissue(folder):
    path, began = folder / "falco2024/fucci.csv", time.perf_counter()
    [learned], [well] = cellpde.fit(path, tracking={"enabled": False}).replicates, read_wells(path, Data())
    seconds, u = time.perf_counter() - began, learned.draws.u
    laws = [own.D for own in learned.populations] + [own.switching[0].rate for own in learned.populations]
    closed = Curves(u, *(evaluate(law.expression, u) for law in laws), system=learned.system)
    start = Frames.from_grid(well).for_solver().stacked[..., 0]
    miss = rms(solve_well(well, closed, start, durations(well.t, learned.rate_factor)) - [own.u for own in well.parts])
    print(f"Tissue: missed by {miss:.0f} cells/mm², {miss / PUBLISHED:.2f} of the published miss, in {seconds:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--experiments", type=int, default=3, help="of six wells, in each world")
    parser.add_argument("--only", nargs="*", choices=WORLDS, default=WORLDS, metavar="WORLD")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--data", type=Path, help="a folder with falco2024/fucci.csv")
    parser.add_argument("--out", type=Path, default=Path("results/bench/populations.csv"))
    arguments, found = parser.parse_args(), []
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    settings = Settings.build({"compute.workers": arguments.workers})
    for world in arguments.only:
        for scenarios in plan(arguments.part, world, arguments.experiments):
            found += rows(world, scenarios, settings)
            (table := pd.DataFrame(found)).to_csv(arguments.out)
    if found:
        how = {name: "median" if name in ("D", "G", "G's form", "S") else "mean" for name in table.columns[1:]}
        print(table.groupby("world", sort=False).agg(how).astype(float).to_string(float_format="%.2f", na_rep=""))
    if arguments.data:
        tissue(arguments.data)


if __name__ == "__main__":
    main()
