"""What was understood of the input, and what in it deserves a second look."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellpde.io.artefacts import count_jumps
from cellpde.io.drift import stage_drift
from cellpde.io.refusal import too_short
from cellpde.io.well import Well


def summary(wells: Sequence[Well]) -> dict[str, Any]:
    """The object that `cellpde inspect --json` prints."""
    return {
        "replicates": [
            {
                "name": well.name,
                "condition": well.condition,
                "t": well.census()[0].tolist(),
                "cells": _counts(well).tolist(),
                "left_out": np.setdiff1d(well.census()[0], well.t).tolist(),
                "bins": _bins(well),
                "tracks": _tracks(well),
                "populations": [{"name": name, "cells": own.tolist()} for name, own in _populations(well).items()],
                "notes": notes(well),
            }
            for well in wells
        ]
    }


def describe(wells: Sequence[Well]) -> str:
    """A few lines for each well, then the notes; one that holds for several wells is given once."""
    lines = [f"{len(wells)} replicate{'s' * (len(wells) != 1)}"]
    lines += [
        f"{len(well.populations)} populations: {', '.join(well.populations)}" for well in wells[:1] if well.populations
    ]
    noted = defaultdict(list)
    for well in wells:
        counts, hours, shape = _counts(well), well.census()[0] * 24, _bins(well)[:-1]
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
        lines += [f"          {own[0]:,.0f} to {own[-1]:,.0f} of {name}" for name, own in _populations(well).items()]
        if well.tracks:
            lines.append(f"  tracks  {_tracks(well):,}, of which {len(well.parents or ()):,} have a parent")
        for note in notes(well):
            noted[note].append(well.name)
    lines += ["", "Notes"] * bool(noted)
    lines += [f"  {'' if len(names) == len(wells) else ', '.join(names) + ': '}{note}" for note, names in noted.items()]
    return "\n".join(lines)


def notes(well: Well) -> list[str]:
    """The reader's remarks, a sudden jump in the count, and stage drift."""
    if too_short(well.name, len(well.t)):
        return [*well.remarks, "It has fewer than three frames, and will be left out."]
    return [*well.remarks, *count_jumps(well), *stage_drift(well)]


def _tracks(well: Well) -> int:
    return int((np.unique(np.concatenate(well.tracks)) >= 0).sum()) if well.tracks else 0


def _populations(well: Well) -> dict[str, np.ndarray]:
    return {name: _counts(well, row) for row, name in enumerate(well.populations, 2)}


def _counts(well: Well, row: int = 1) -> np.ndarray:
    counts = well.census()[row]
    return counts.astype(int) if well.cells else counts


def _bins(well: Well) -> list[int]:
    (nx, ny, _), frames = well.u.shape, len(_counts(well))
    return [nx, frames] if ny == 1 and not well.cells else [nx, ny, frames]
