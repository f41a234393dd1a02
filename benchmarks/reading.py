"""Time and peak memory for reading and binning a large simulated table of positions, and simulated label masks.

python benchmarks/reading.py [--rows 5000000] [--european] [--masks 200]
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

WELLS, FRAMES = 24, 50
SIDE, CELLS_A_SIDE = 2048, 64  # of a mask


def simulate_table(path: Path, rows: int, european: bool) -> int:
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
    return rows


def simulate_masks(path: Path, frames: int, layout: str) -> int:
    """Round cells that cover half of the image and creep along it, as one ImageJ stack or as compressed frames."""
    import numpy as np
    import tifffile

    pitch = SIDE // CELLS_A_SIDE
    disc = np.hypot(*(np.indices((pitch, pitch)) - pitch / 2)) < 0.4 * pitch
    labels = np.random.default_rng(0).permutation(CELLS_A_SIDE**2).reshape(CELLS_A_SIDE, -1) + 1
    first = np.kron(labels.astype(np.uint16), disc)
    masks = (np.roll(first, frame % 3, 1) for frame in range(frames))
    if layout == "one stack":
        tifffile.imwrite(
            path, masks, shape=(frames, SIDE, SIDE), dtype=np.uint16, imagej=True, metadata={"axes": "TYX"}
        )
    else:
        path.mkdir()
        for frame, mask in enumerate(masks):
            tifffile.imwrite(path / f"mask{frame:03}.tif", mask, compression="lzw")
    return frames * labels.size


def read(path: Path, options: dict) -> tuple[int, float, float, float]:
    """Cells, seconds and CPU seconds (imports included), and peak gigabytes."""
    start = time.perf_counter()
    from cellpde.config import Data
    from cellpde.io.read import read_wells

    wells = read_wells(path, Data(time_unit="h", **options))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return round(sum(well.count(well.u).sum() for well in wells)), seconds, time.process_time(), peak / 1e9


def meets(title: str, simulate: Callable[[Path], int], options: dict, most_seconds: int, most_gigabytes: int) -> bool:
    # A process for each step, so that the peak is the reader's alone
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        written = pool.submit(simulate, Path(folder, "cells")).result()
        cells, seconds, cpu, gigabytes = pool.submit(read, Path(folder, "cells"), options).result()
    print(f"{title}: {cells:,} cells in {seconds:.1f} s ({cpu:.1f} s of CPU) and {gigabytes:.2f} GB", end=" ")
    print(f"(target at the default size: {most_seconds} s and {most_gigabytes} GB)")
    return cells == written and seconds <= most_seconds and gigabytes <= most_gigabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--european", action="store_true", help="semicolons and decimal commas")
    parser.add_argument("--masks", type=int, default=200)
    arguments = parser.parse_args()
    table = partial(simulate_table, rows=arguments.rows, european=arguments.european)
    met = [meets("A table", table, {"length_unit": "um", "field": "1410x1050"}, 10, 2)]
    for layout in ("one stack", "a folder, LZW"):
        masks = partial(simulate_masks, frames=arguments.masks, layout=layout)
        title = f"{arguments.masks} masks of {SIDE} x {SIDE}, {layout}"
        met.append(meets(title, masks, {"pixel_size": 0.65, "frame_interval": 0.25}, 20, 1))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
