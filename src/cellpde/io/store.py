"""Binned wells on disk, as NumPy archives without pickles."""

import json
from pathlib import Path

import numpy as np

from cellpde.io.well import Well

DESCRIPTION = ("name", "condition", "size", "origin", "remarks")


def save_well(well: Well, path: Path) -> None:
    arrays = {"t": well.t, "u": well.u, "about": np.array(json.dumps([getattr(well, name) for name in DESCRIPTION]))}
    if well.cells:
        arrays |= {"cells": np.concatenate(well.cells), "ends": np.cumsum([len(xy) for xy in well.cells])}
    if well.truth is not None:
        arrays["truth"] = well.truth
    np.savez(path, allow_pickle=False, **arrays)


def load_well(path: Path) -> Well:
    with np.load(path) as file:
        name, condition, size, origin, remarks = json.loads(file["about"].item())
        cells = tuple(np.split(file["cells"], file["ends"][:-1])) if "cells" in file else None
        return Well(
            name, condition, file["t"], file["u"], tuple(size), tuple(origin), cells, tuple(remarks), file.get("truth")
        )
