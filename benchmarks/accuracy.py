"""Error, coverage and time on simulated wells with known laws, beside the paper preset and PySINDy's weak form.

python benchmarks/accuracy.py [--part held-out] [--wells 48] [--paper 4]
"""

import argparse
import time
import warnings
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from cellpde.analysis.record import rms
from cellpde.config import Settings
from cellpde.records import Failure
from cellpde.simulation.scenario import DIFFUSION, GROWTH, NOISES, SEEDINGS, Scenario
from cellpde.symbolic.expressions import evaluate
from cellpde.timing import SECONDS
from cellpde.workflow import steps
from cellpde.workflow.parallel import open_pool

FRAMES = (12, 9, 16, 5)  # four hours apart
PARTS = {
    "tuning": (4, 0),
    "held-out": (5, 9000),
}  # how many of the laws, and the first seed; the last laws are held out


def scenarios(part, noise, count):
    """The seedings take turns, as do the numbers of frames; the pairs of laws are shuffled."""
    laws, first = PARTS[part]
    pairs = (
        np.random.default_rng(first).permutation(list(product(list(DIFFUSION)[:laws], list(GROWTH)[:laws]))).tolist()
    )
    for index in range(count):
        frames, pair = FRAMES[index // 4 % 4], pairs[(index + index // len(pairs)) % len(pairs)]
        yield Scenario(*pair, SEEDINGS[index % 4], noise, frames, 4 * (frames - 1), seed=first + index)


def learn(wells, settings):
    """Each well's scores by cellpde."""

    SECONDS.clear()
    with open_pool(settings.compute, len(wells)) as pool:
        outcomes = dict(steps.each_well(pool, wells, lambda k: pool.call(steps.analyse, wells[k], settings)[0]))
    seconds = (sum(SECONDS.values()) - SECONDS["start-up"]) / len(wells)
    for _, well in sorted(outcomes.items()):
        if isinstance(well, Failure):
            yield {"seconds": seconds, "poor fit": True, "D": np.inf, "G": np.inf, "D identified": False}
            continue
        row = {"seconds": seconds, "poor fit": bool(well.warnings), "lag": well.rate_factor[0] < 1}
        for name, law in well.laws.items():
            size = rms(law.truth) or np.nan  # where cells clump, no D is true
            row[name] = rms(law.mean - law.truth) / size
            row[f"{name} form"] = rms(evaluate(law.expression, well.u) - law.truth) / size
            row[f"{name} covered"] = np.mean((law.lower <= law.truth) & (law.truth <= law.upper))
            row[f"{name} identified"] = law.identified
        yield row


def weak_sindy(well):
    """The scores of PySINDy's weak form, given linear D and G: u_t = aΔu + bΔ(u²/2) + cu + d·u²/2."""
    import pysindy

    start, U = time.perf_counter(), well.u / well.u_max
    grid = np.stack(np.meshgrid(*well.centres, well.t, indexing="ij"), -1)
    np.random.seed(0)
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(1, include_bias=False),
        derivative_order=2,
        spatiotemporal_grid=grid,
        include_interaction=False,
        H_xt=np.ptp(grid.reshape(-1, 3), axis=0) / 3.5,
        K=300,
    )
    fields = np.stack([U, U**2 / 2], -1)
    terms = dict(zip(library.fit(fields).get_feature_names(["u", "v"]), np.asarray(library.transform(fields)).T))
    columns = [terms["u_11"] + terms["u_22"], terms["v_11"] + terms["v_22"], terms["u"], terms["v"]]
    a, b, c, d = np.linalg.lstsq(np.transpose(columns), library.convert_u_dot_integral(fields)[:, 0])[0]
    u = np.linspace(*np.quantile(well.u, [0.05, 0.95]).clip(0), 200)
    laws = {"D": a + b * u / well.u_max, "G": c + d / 2 * u / well.u_max}
    truths = (np.interp(u, well.truth[0], truth) for truth in well.truth[1:])
    errors = {name: rms(law - truth) / rms(truth) for (name, law), truth in zip(laws.items(), truths)}
    return errors | {"seconds": time.perf_counter() - start}


def summary(rows):
    """Median errors, and the means of the rest."""
    errors, shares = (
        ["D", "D form", "G", "G form"],
        ["D covered", "G covered", "D identified", "G identified", "poor fit"],
    )
    how = dict.fromkeys(errors, "median") | dict.fromkeys([*shares, "seconds"], "mean")
    table = rows.astype(dict.fromkeys(shares, float)).groupby(["noise", "method"]).agg({"seed": "count"} | how)
    return table.rename(columns={"seed": "wells"}).to_string(float_format="%.3f", na_rep="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--noise", choices=NOISES, nargs="+", default=NOISES)
    parser.add_argument("--wells", type=int, default=48, help="for each kind of noise")
    parser.add_argument("--paper", type=int, default=0, help="how many of them the paper preset gets, at minutes each")
    parser.add_argument("--out", type=Path, default=Path("results/bench/accuracy.csv"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for noise in arguments.noise:
        plan = list(scenarios(arguments.part, noise, arguments.wells))
        wells = [scenario.simulate() for scenario in plan]
        methods = {"default": learn(wells, Settings()), "PySINDy": map(weak_sindy, wells)}
        if arguments.paper:
            methods["paper"] = learn(wells[: arguments.paper], Settings.build({"preset": "paper"}))
        for method, scores in methods.items():
            rows += [asdict(scenario) | {"method": method} | row for row, scenario in zip(scores, plan)]
    table = pd.DataFrame(rows)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(arguments.out, index=False)
    print("All wells", summary(table.query("method != 'paper'")), sep="\n")
    print(
        "\nLiving cells at PC9's size",
        summary(table.query("method != 'paper' and noise == 'living' and frames >= 9")),
        sep="\n",
    )
    if arguments.paper:
        print(
            "\nThe wells that the paper preset got",
            summary(table[table["seed"] < table["seed"].min() + arguments.paper]),
            sep="\n",
        )


if __name__ == "__main__":
    main()
