"""A simulated 96-well plate with two conditions: time, memory, and the differences that it finds.

python benchmarks/plate.py [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from process import measure

import cellpde

PLATES = [(24, 0.7), (96, 0.7), (96, 1.0)]  # wells, and what the drug multiplies D by


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the results")
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as temporary:
        for seed, (wells, motility) in enumerate(PLATES):
            folder = (keep or Path(temporary)) / f"{wells}_wells_{motility}"
            folder.mkdir(parents=True)
            measure(
                folder,
                "cellpde",
                "simulate",
                "--out",
                "plate.csv",
                "--wells",
                wells // 2,
                "--drug",
                motility,
                1,
                f"seed={seed}",
            )
            cost = measure(folder, "cellpde", "fit", "plate.csv", "--out", "out")
            result = cellpde.load(folder / "out")
            laws = [law for pooled in result.pooled for law in pooled.laws.values()]
            covered = np.mean([(law.lower <= law.truth) & (law.truth <= law.upper) for law in laws])
            print(f"{wells} wells, D times {motility}: {cost['seconds']:.0f} s, {cost['GB']:.1f} GB")
            print(f"  The pooled bands cover {covered:.0%} of the truth.")
            print(*(f"  {difference.statement}" for difference in result.differences), sep="\n", flush=True)


if __name__ == "__main__":
    main()
