"""Binned wells on disk, as NumPy archives without pickles."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cellpde.io.outline.record import Outline
from cellpde.io.place import Place
from cellpde.io.well import Well

DESCRIPTION = ("name", "condition", "size", "origin", "remarks")  # saved as one JSON list
ARRAYS = ("t", "u", "truth", "as_read", "layers")
OF_CELLS = ("cells", "tracks", "kinds")  # saved with their frames joined, and where each frame ends


def save_well(well: Well, path: Path) -> None:
    arrays = {name: array for name in ARRAYS if (array := getattr(well, name)) is not None}
    arrays |= {name: np.concatenate(frames) for name in OF_CELLS if (frames := getattr(well, name))}
    arrays |= {name: getattr(well, name) for name in ("radial", "dose", "place")}
    if well.cells:
        arrays["ends"] = np.cumsum([len(xy) for xy in well.cells])
    if well.populations:
        arrays["populations"] = well.populations
    if well.parents is not None:
        arrays["parents"] = np.array(list(well.parents.items()), np.int64)
    if well.outline:
        arrays["outline"] = well.outline.model_dump_json()
    np.savez(path, allow_pickle=False, about=json.dumps([getattr(well, name) for name in DESCRIPTION]), **arrays)


def load_well(path: Path) -> Well:
    with np.load(path) as file:
        about = zip(DESCRIPTION, json.loads(file["about"].item()))
        fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in about}
        fields |= {name: file.get(name) for name in ARRAYS}
        fields |= {name: tuple(np.split(file[name], file["ends"][:-1])) for name in OF_CELLS if name in file}
        return Well(
            **fields,
            parents=dict(file["parents"].tolist()) if "parents" in file else None,
            radial=bool(file.get("radial")),
            dose=str(file.get("dose", "")),
            outline=Outline.model_validate_json(file["outline"].item()) if "outline" in file else None,
            place=Place(*map(str, file.get("place", ()))),
            populations=tuple(map(str, file.get("populations", ()))),
        )
