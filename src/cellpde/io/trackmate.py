"""TrackMate's XML: a saved session, or tracks exported on their own."""

from typing import BinaryIO, NoReturn
from xml.parsers import expat

import pandas as pd

from cellpde.io.refusal import Refusal, check_limit, opening
from cellpde.io.table import Table
from cellpde.io.units import unit_named

# The attribute for each role, by element.
SPOTS = {
    "Spot": {"x": "POSITION_X", "y": "POSITION_Y", "z": "POSITION_Z", "t": "POSITION_T", "frame": "FRAME"},
    "detection": {"x": "x", "y": "y", "z": "z", "frame": "t"},
}


def read_trackmate(name: str, file: BinaryIO) -> Table:
    spots: list[list[float]] = []
    elements: dict[str, dict[str, str]] = {}
    hidden = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal hidden
        elements.setdefault(tag, attributes)
        if tag in SPOTS and float(attributes.get("VISIBILITY", 1)) == 0:
            hidden += 1
        elif tag in SPOTS:
            spots.append([float(attributes.get(key, "nan")) for key in SPOTS[tag].values()])
            check_limit(len(spots), "rows")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EntityDeclHandler = _refuse_entity
    with opening("TrackMate XML"):
        parser.ParseFile(file)
        if not spots:
            raise Refusal("found no cell positions in this XML; save the session in TrackMate after detecting spots")
        rows = pd.DataFrame(spots, columns=list(SPOTS["Spot" if "Spot" in elements else "detection"]))
        rows = rows.dropna(axis="columns", how="all")
        if not rows[["x", "y", *rows.columns.intersection(["t", "frame"])]].abs().lt(float("inf")).all(axis=None):
            raise Refusal("a spot has no position or no time; save the session again in TrackMate")
        model = {key.lower(): value for key, value in (elements.get("Model") or elements.get("Tracks", {})).items()}
        if "t" not in rows and "frameinterval" in model:
            rows["t"] = rows["frame"] * float(model["frameinterval"])
        field = _field(elements.get("ImageData", {}))
    length = unit_named(model.get("spatialunits") or model.get("spaceunits", ""))
    units = {"x": length, "y": length, "t": unit_named(model.get("timeunits", ""))}
    remarks = ["Read as TrackMate XML."] + [f"Left out {hidden} spots that TrackMate's filters hide."] * bool(hidden)
    return Table(name, rows, {role: unit for role, unit in units.items() if unit}, tuple(remarks), field)


def _field(image: dict[str, str]) -> tuple[float, float] | None:
    width, height = (float(image.get(side, 0)) * float(image.get(f"pixel{side}", 0)) for side in ("width", "height"))
    return (width, height) if width > 0 and height > 0 else None


def _refuse_entity(*_: object) -> NoReturn:
    raise Refusal("this XML declares entities, which TrackMate never writes and are unsafe to expand; save it again")
