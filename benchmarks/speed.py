"""Whole-process timings of every interface, beside the published protocol in the same run.

python benchmarks/speed.py [--data FOLDER] [--only WORD ...]

Without the public data of public_data.py, simulated wells stand in for PC9, and the baseline is left out.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from baseline_binn import train_split
from process import measure
from public_data import JIN, PC9_SETTINGS

from cellpde.config import Settings, read_settings
from cellpde.data.read import read_wells

ROOT = Path(__file__).parents[1]
EPOCHS = {"rep1_2_rep2_5": 941, "rep1_2_rep2_3": 858, "rep1_3_rep2_1": 987}  # the baseline's, a split, when run in full
SPLITS, TIMED = 5, 15


def baseline_seconds(pc9):
    """Its training on the three wells, scaled up from a few epochs of each."""
    total = 0
    for well in read_wells(pc9, Settings.build(read_settings(PC9_SETTINGS)).data):
        grid = np.stack(np.meshgrid(*well.centres, well.t, indexing="ij"), -1).reshape(-1, 3)
        points, target = (torch.tensor(a, dtype=torch.float32) for a in (grid, well.u.reshape(-1, 1) / well.u_max))
        train_split(points, target, 0, 500, 1)
        start = time.perf_counter()
        train_split(points, target, 0, 500, TIMED)
        total += (time.perf_counter() - start) / TIMED * EPOCHS[well.name] * SPLITS
    return total


def cases(data):
    """Each name with its command, which runs in a new directory, and any commands that prepare it."""
    simulate = ["cellpde", "simulate", "--out", "cells.csv"]
    wells, settings, before = (
        (data / "pc9", PC9_SETTINGS, []) if data else ("cells.csv", ROOT / "conf/params.yaml", [simulate])
    )
    name, read, out = (
        "PC9" if data else "3 simulated wells",
        [wells, "--config", settings],
        ["--out", "out", "--timings"],
    )
    fit = ["cellpde", "fit", *read, *out]
    yield f"fit, {name}", [*before, fit]
    yield (
        f"cellpde.fit(), {name}",
        [*before, ["python", "-c", f"import cellpde; cellpde.fit(r'{wells}', 'out', config=r'{settings}')"]],
    )
    yield f"fit --preset paper, {name}", [*before, [*fit, "--preset", "paper"]]
    yield f"inspect, {name}", [*before, ["cellpde", "inspect", *read, "--picture", "seen.png"]]
    yield f"predict, {name}", [*before, fit, ["cellpde", "predict", "out"]]
    one = ["--name-pattern", "color_green_dose_0p0_ic_0p0_rep1_3_rep2_1_hours_{time}_plate_1.csv"] if data else []
    yield (
        "sweep, 30 trials on one well",
        [[*simulate, "--wells", 1], ["cellpde", "sweep", *read, *one, *out, "--trials", 30]],
    )
    if data:
        yield (
            "fit, Jin",
            [["cellpde", "fit", data / "jin2016/CellDensity_20.csv", *out, *(f"{k}={v}" for k, v in JIN.items())]],
        )
        yield "fit, Liu", [["cellpde", "fit", data / "liu2024/disc.npz", *out, "length_unit=mm", "time_unit=day"]]
    for times in (1, 10, 100):
        large = [*simulate, "--wells", 1, "--size", 1.41 * times**0.5, 1.05 * times**0.5]
        yield f"fit, one simulated well of {times} times PC9's size", [large, ["cellpde", "fit", "cells.csv", *out]]
    yield (
        "inspect, one simulated well of 100 times PC9's size",
        [large, ["cellpde", "inspect", "cells.csv", "--picture", "seen.png"]],
    )
    project = [
        ["git", "clone", "--quiet", ROOT, "."],
        ["dvc", "pull", "--remote", "example", "data.dvc"],
        ["dvc", "repro"],
    ]
    yield "dvc repro, the example", project
    yield "dvc repro, nothing to do", [*project, ["dvc", "repro"]]
    yield "cellpde --help", [["cellpde", "--help"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose names hold one of these")
    arguments = parser.parse_args()
    rows = {}
    for name, commands in cases(arguments.data):
        if any(word in name for word in arguments.only):
            compared = arguments.data and "fit" in name and name.endswith(", PC9")
            baseline = [baseline_seconds(arguments.data / "pc9")] if compared else []
            with tempfile.TemporaryDirectory() as folder:
                rows[name] = [measure(folder, *command) for command in commands][-1]
            if compared:  # before and after, since a machine's pace drifts
                mean = np.mean([*baseline, baseline_seconds(arguments.data / "pc9")])
                rows[name] |= {"baseline": mean, "times faster": mean / rows[name]["seconds"]}
            print(f"{name}: {rows[name]['seconds']:.2f} s", flush=True)
    print(pd.DataFrame.from_dict(rows, "index").to_string(float_format="%.2f", na_rep=""))


if __name__ == "__main__":
    main()
