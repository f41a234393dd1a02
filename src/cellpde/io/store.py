"""Binned wells on disk, as NumPy archives without pickles."""

import json
from pathlib import Path

import numpy as np

from cellpde.io.outline.record import Outline
from cellpde.io.place import Place
from cellpde.io.well import Well

DESCRIPTION = ("name", "condition", "size", "origin", "remarks")


def save_well(well: Well, path: Path) -> None:
    arrays = {"t": well.t, "u": well.u, "about": np.array(json.dumps([getattr(well, name) for name in DESCRIPTION]))}
    if well.cells:
        arrays |= {"cells": np.concatenate(well.cells), "ends": np.cumsum([len(xy) for xy in well.cells])}
    arrays |= {name: np.concatenate(frames) for name in ("tracks", "kinds") if (frames := getattr(well, name))}
    if well.populations:
        arrays["populations"] = np.array(well.populations)
    if well.parents is not None:
        arrays["parents"] = np.array(list(well.parents.items()), np.int64)
    if well.outline:
        arrays["outline"] = np.array(well.outline.model_dump_json())
    arrays |= {name: array for name in ("truth", "as_read", "layers") if (array := getattr(well, name)) is not None}
    np.savez(path, allow_pickle=False, radial=well.radial, dose=well.dose, place=np.array(well.place), **arrays)


def load_well(path: Path) -> Well:
    with np.load(path) as file:
        name, condition, size, origin, remarks = json.loads(file["about"].item())
        cells, tracks, kinds = (
            tuple(np.split(file[key], file["ends"][:-1])) if key in file else None
            for key in ("cells", "tracks", "kinds")
        )
        return Well(
            name,
            condition,
            file["t"],
            file["u"],
            tuple(size),
            tuple(origin),
            cells,
            tuple(remarks),
            truth=file.get("truth"),
            tracks=tracks,
            parents=dict(file["parents"].tolist()) if "parents" in file else None,
            radial=bool(file.get("radial")),
            dose=str(file.get("dose", "")),
            outline=Outline.model_validate_json(file["outline"].item()) if "outline" in file else None,
            place=Place(*map(str, file.get("place", ()))),
            as_read=file.get("as_read"),
            populations=tuple(map(str, file.get("populations", ()))),
            kinds=kinds,
            layers=file.get("layers"),
        )
