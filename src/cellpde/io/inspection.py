"""What was understood of the input, and what in it deserves a second look."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellpde.io.bad_frames import count_jumps
from cellpde.io.drift import stage_drift
from cellpde.io.refusal import MIN_FRAMES
from cellpde.io.well import Well


def summary(wells: Sequence[Well]) -> dict[str, Any]:
    """The object that `cellpde inspect --json` prints."""
    return {"replicates": list(map(_facts, wells))}


def describe(wells: Sequence[Well]) -> str:
    """A few lines for each well, then the notes; one that holds for several wells is given once."""
    lines = [f"{len(wells)} replicate{'s' * (len(wells) != 1)}"]
    if populations := wells[0].populations:
        lines.append(f"{len(populations)} populations: {', '.join(populations)}")
    noted = defaultdict(list)
    for well in wells:
        facts = _facts(well)
        counts, hours, shape = facts["cells"], np.multiply(facts["t"], 24), facts["bins"][:-1]
        steps = np.diff(hours) if len(hours) > 1 else np.zeros(1)
        gaps = " to ".join(dict.fromkeys(f"{gap:.3g}" for gap in (steps.min(), steps.max())))
        field = " x ".join(f"{side:.4g}" for side in well.size[: len(shape)])
        width = " x ".join(f"{side * 1e3:.3g}" for side in well.spacing[: len(shape)])
        strip = len(shape) == 1 and not well.radial
        lines += [
            "",
            well.name + (f" (condition {well.condition})" if well.condition else ""),
            f"  frames  {len(hours)}, from {hours[0]:.4g} to {hours[-1]:.4g} h, {gaps} h apart",
            f"  field   {field} mm, in {' x '.join(map(str, shape))} bins of {width} µm",
            f"  cells   {counts[0]:,.0f} to {counts[-1]:,.0f}{' a mm of width' * strip}, "
            f"at most {well.u_max:,.0f} cells/mm²",
        ]
        for own in facts["populations"]:
            lines.append(f"          {own['cells'][0]:,.0f} to {own['cells'][-1]:,.0f} of {own['name']}")
        if well.tracks:
            lines.append(f"  tracks  {facts['tracks']:,}, of which {len(well.parents or ()):,} have a parent")
        for note in facts["notes"]:
            noted[note].append(well.name)
    lines += ["", "Notes"] * bool(noted)
    lines += [f"  {'' if len(names) == len(wells) else ', '.join(names) + ': '}{note}" for note, names in noted.items()]
    return "\n".join(lines)


def notes(well: Well) -> list[str]:
    """The reader's remarks, a sudden jump in the count, and stage drift."""
    if len(well.t) < MIN_FRAMES:
        return [*well.remarks, "It has fewer than three frames, and will be left out."]
    return [*well.remarks, *count_jumps(well), *stage_drift(well)]


def _facts(well: Well) -> dict[str, Any]:
    census, (nx, ny, _) = well.census(), well.u.shape
    t, (cells, *each) = census[0], census[1:].astype(int if well.cells else float).tolist()
    return {
        "name": well.name,
        "condition": well.condition,
        "t": t.tolist(),
        "cells": cells,
        "left_out": np.setdiff1d(t, well.t).tolist(),
        "bins": [nx, len(t)] if ny == 1 and not well.cells else [nx, ny, len(t)],
        "tracks": int((np.unique(np.concatenate(well.tracks)) >= 0).sum()) if well.tracks else 0,
        "populations": [{"name": name, "cells": own} for name, own in zip(well.populations, each)],
        "notes": notes(well),
    }
