"""Whole-process timings of every interface, beside the published protocol in the same run.

python benchmarks/speed.py [--data FOLDER] [--only NAME ...] [--beside SRC]

FOLDER holds the public data, as for public_data.py. Without it only simulated wells are timed, and not the baseline.
SRC is the src/ folder of another release, whose `fit` is then timed on the same data.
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
from cellpde.io.read import read_wells

ROOT = Path(__file__).parents[1]
EPOCHS = {"rep1_2_rep2_5": 941, "rep1_2_rep2_3": 858, "rep1_3_rep2_1": 987}  # the baseline's, a split, when run in full
SPLITS, TIMED = 5, 15
LARGEST = "color_green_dose_0p0_ic_0p0_rep1_3_rep2_1_hours_{time}_plate_1.csv"
RIVALS = ["--population", "green", "--population", "red,motility=0.3", "--ratios", "1:9,1:3,2:3,3:2,3:1,9:1"]
FILM = "--wells 1 --hours 48 --size 1.7 1.3 --tracks --persistence-hours 1"  # 2000 cells a frame, on average
PREPARATION = ("simulate", "clone", "pull", "forget")


def baseline_seconds(pc9):
    """Its training on the three wells, scaled up from a few epochs of each."""
    torch.set_num_threads(1)
    total = 0
    for well in read_wells(pc9, Settings.build(read_settings(PC9_SETTINGS)).data):
        grid = np.stack(np.meshgrid(*well.centres, well.t, indexing="ij"), -1).reshape(-1, 3)
        points, target = (torch.tensor(a, dtype=torch.float32) for a in (grid, well.u.reshape(-1, 1) / well.u_max))
        train_split(points, target, 0, 500, 1)
        start = time.perf_counter()
        train_split(points, target, 0, 500, TIMED)
        total += (time.perf_counter() - start) / TIMED * EPOCHS[well.name] * SPLITS
    return total


def interfaces(*read):
    return {
        "inspect": ["cellpde", "inspect", *read, "--picture", "seen.png"],
        "fit": ["cellpde", "fit", *read, "--out", "out", "--timings"],
        "predict": ["cellpde", "predict", "out"],
        "forget the runs": ["rm", "-r", "mlruns"],
    }


def others(data, settings):
    call = f"import cellpde; cellpde.fit({str(data)!r}, 'python', config={str(settings)!r})"
    return {"cellpde.fit()": ["python", "-c", call], "forget them again": ["rm", "-r", "mlruns"]}


def sweep(*read):
    return {"sweep of 30 trials": ["cellpde", "sweep", *read, "--out", "study", "--trials", 30, "--timings"]}


def cases(data):
    """For each data set, commands to run in turn in a new directory."""
    if data:
        pc9 = [data / "pc9", "--config", PC9_SETTINGS]
        yield "PC9", interfaces(*pc9) | others(data / "pc9", PC9_SETTINGS)
        yield "PC9, paper preset", {"fit": interfaces(*pc9, "--preset", "paper")["fit"]}
        yield "PC9's largest well", sweep(*pc9, f"name_pattern={LARGEST}")
        yield "Jin", interfaces(data / "jin2016/CellDensity_20.csv", *(f"{key}={value}" for key, value in JIN.items()))
        yield "Liu", interfaces(data / "liu2024/disc.npz", "length_unit=mm", "time_unit=day")
    for times in (1, 10, 100):
        size = ["--size", 1.41 * times**0.5, 1.05 * times**0.5]
        simulate = {"simulate": ["cellpde", "simulate", "--out", "cells.csv", "--wells", 1, *size]}
        yield f"simulated x{times}", simulate | interfaces("cells.csv") | (sweep("cells.csv") if times == 1 else {})
    for wells in (48, 96, 384):
        simulate = {"simulate": ["cellpde", "simulate", "--out", "cells.csv", "--wells", wells // 2, "--drug", 0.7, 1]}
        yield f"{wells} wells", simulate | {"fit": interfaces("cells.csv")["fit"]}
    for name, figures in {"one population": [], "two populations": RIVALS}.items():
        simulate = {"simulate": ["cellpde", "simulate", "--out", "cells.csv", *(figures or ["--wells", 6])]}
        yield f"six wells of {name}", simulate | {"fit": interfaces("cells.csv")["fit"]}
    for frames in (100, 1000):
        simulate = {"simulate": ["cellpde", "simulate", "--out", "cells.csv", "--frames", frames, *FILM.split()]}
        yield f"tracked film of {frames} frames", simulate | {"fit": interfaces("cells.csv")["fit"]}
    for times in (10, 100):
        simulate = {"simulate": ["cellpde", "simulate", "--out", "cells.csv", "--wells", 1]}
        yield f"bins x{times}", simulate | {"fit": interfaces("cells.csv", f"bin_size={100 / times**0.5:.3g}")["fit"]}
    clone = {"clone": ["git", "clone", "--quiet", ROOT, "."], "pull": ["dvc", "pull", "-r", "example", "data.dvc"]}
    yield "example", clone | {"dvc repro": ["dvc", "repro"], "dvc repro again": ["dvc", "repro"]}
    yield "none", {"--help": ["cellpde", "--help"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", metavar="NAME", help="of data sets, as the table names them")
    parser.add_argument("--beside", type=lambda text: Path(text).resolve(), metavar="SRC")
    arguments = parser.parse_args()
    rows = {}
    for name, commands in cases(arguments.data):
        if arguments.only and name not in arguments.only:
            continue
        baseline = [baseline_seconds(arguments.data / "pc9")] if name in ("PC9", "PC9, paper preset") else []
        with tempfile.TemporaryDirectory() as folder:
            own = {verb: measure(folder, *command) for verb, command in commands.items()}
            if arguments.beside and "fit" in commands:
                measure(folder, "rm", "-rf", "out", "mlruns")
                own["the other release's fit"] = measure(folder, *commands["fit"], source=arguments.beside)
        if baseline:  # before and after, since a machine's pace drifts
            mean = np.mean([*baseline, baseline_seconds(arguments.data / "pc9")])
            for verb in own.keys() & {"fit", "cellpde.fit()"}:
                own[verb] |= {"baseline": mean, "times faster": mean / own[verb]["seconds"]}
        rows |= {(name, verb): row for verb, row in own.items() if not verb.startswith(PREPARATION)}
        print(name, {verb: round(row["seconds"], 1) for verb, row in own.items()}, flush=True)
    print(pd.DataFrame.from_dict(rows, "index").to_string(float_format="%.2f", na_rep=""))


if __name__ == "__main__":
    main()
