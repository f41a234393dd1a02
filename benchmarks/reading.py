"""Time and peak memory for reading and binning a large table of positions.

python benchmarks/reading.py [--rows 5000000] [--european]
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

WELLS, FRAMES = 24, 50
SECONDS, GIGABYTES = 10, 2


def simulate(path: Path, rows: int, european: bool) -> None:
    """Shuffled rows of a plate, which is the hardest order to read."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    table = pa.table(
        {
            "replicate": pa.array([f"W{well}" for well in range(WELLS)]).take(rng.integers(WELLS, size=rows)),
            "x": rng.uniform(0, 1410, rows).round(3),
            "y": rng.uniform(0, 1050, rows).round(3),
            "t": rng.integers(FRAMES, size=rows) * 1.5,
        }
    )
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    if european:
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))


def read(path: Path) -> tuple[int, float, float]:
    """Cells, seconds (imports included) and peak gigabytes."""
    start = time.perf_counter()
    from cellpde.config import Data
    from cellpde.io.read import read_wells

    wells = read_wells(path, Data(length_unit="um", time_unit="h", field="1410x1050"))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return round(sum(well.count(well.u).sum() for well in wells)), seconds, peak / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--european", action="store_true", help="semicolons and decimal commas")
    arguments = parser.parse_args()
    # A process for each step, so that the peak is the reader's alone
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "cells.csv"
        pool.submit(simulate, path, arguments.rows, arguments.european).result()
        cells, seconds, gigabytes = pool.submit(read, path).result()
    print(f"{cells:,} rows read and binned in {seconds:.1f} s and {gigabytes:.2f} GB", end=" ")
    print(f"(target: {SECONDS} s and {GIGABYTES} GB for five million)")
    return int(cells != arguments.rows or seconds > SECONDS or gigabytes > GIGABYTES)


if __name__ == "__main__":
    sys.exit(main())
