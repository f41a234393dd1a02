"""Frame numbers from CellProfiler's ImageNumber, which counts through all the wells of a run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cellpde.io.choices import option, splitting
from cellpde.io.films import name_parts
from cellpde.io.merging import one_a_frame, rotates
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import UNUSED, Table, by_replicate, headed

EXTRACT = "extract the well and the time with CellProfiler's Metadata module"


def with_counted_images(table: Table, chosen: dict[str, str]) -> Table:
    """The table with its images counted within each replicate, unless something better gives the time."""
    rows = table.rows
    if "image" not in rows:
        return table
    groups = by_replicate(rows.reset_index(drop=True))
    clocks = list(rows.filter(["t", "frame"]))
    if any(chosen.get(role) or groups[role].nunique().max() > 1 for role in clocks):
        return replace(table, rows=rows.assign(**{UNUSED + table.headers["image"]: rows["image"].astype(int)}))
    everywhere = np.unique(rows["image"])
    one_run = groups["image"].nunique().sum() == len(everywhere)  # else each well was numbered on its own
    frames = np.empty(len(rows))
    for _, own in groups:
        numbers, index = np.unique(own["image"], return_inverse=True)
        for header, column in headed(own, UNUSED).items():
            _check_one_film(header, column, index, set(rows))
        counted = _count(numbers, everywhere if one_run else numbers)
        frames[own.index] = (counted + (1 if groups.ngroups > 1 else numbers[0]))[index]
    remark = "The table has no time metadata, so the images of each well were taken as its frames, in order."
    return replace(table, rows=rows.drop(columns=clocks).assign(frame=frames), remarks=(*table.remarks, remark))


def _count(numbers: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """Frames since the first, for one well's image numbers. An image without objects is absent, and is a gap."""
    steps, between = np.diff(numbers), everywhere[(numbers[0] <= everywhere) & (everywhere <= numbers[-1])]
    if len(between) == np.ptp(numbers) + 1:  # every other image is another well's
        return np.arange(len(numbers))
    alone = len(between) == len(numbers)
    if alone != (steps.min() == 1) or (steps % steps.min()).any():
        raise Refusal(
            f"ImageNumber counts across wells, and runs {', '.join(f'{n:.0f}' for n in numbers[:6])} in one of them, "
            f"which leaves the times unclear; {EXTRACT} or, if its images are --frame-interval apart, "
            "give --columns t=ImageNumber"
        )
    return (numbers - numbers[0]) / steps.min()


def _check_one_film(header: str, column: pd.Series, image: np.ndarray, taken: set[str]) -> None:
    """Refuse a column which shows that successive images are not successive frames."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if len(values) < 2 or "count" in header.lower() or (sequence := one_a_frame(codes, image)) is None:
        return
    lengths, ignore = np.bincount(sequence), f"if the images are one film, give {option('ignore', header)}"
    in_runs = np.count_nonzero(np.diff(sequence)) + 1 == len(values) and (lengths.min() > 2 or set(lengths) == {2})
    if rotates(sequence) or in_runs or (lengths.min() > 1 and "metadata" in header.lower()):
        raise Refusal(
            f"ImageNumber counts across films, and several images share each value of {header!r} "
            f"({listing(values, 3)}); if these name films, give {splitting(header, taken)}; "
            f"if they are times, {EXTRACT}; {ignore}"
        )
    names_files = re.search("(?i)file_?(name|location)", header)
    if names_files and (name_parts(pd.Index(values).astype(str)).nunique() > 1).sum() > 1:
        raise Refusal(
            f"ImageNumber counts across films, and the names in {header!r} ({listing(values, 3)}) differ in more than "
            f"a frame number; {EXTRACT}; {ignore}"
        )
