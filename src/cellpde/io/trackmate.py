"""TrackMate's XML: a saved session, or tracks exported on their own."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pandas as pd

from cellpde.io.refusal import Refusal, check_limit, opening
from cellpde.io.table import Table
from cellpde.io.units import unit_named

Pair = tuple[float, float]
# The attribute for each role, by element.
SPOTS = {
    "Spot": {axis: f"POSITION_{axis.upper()}" for axis in "xyzt"} | {"frame": "FRAME", "spot": "ID"},
    "detection": {"x": "x", "y": "y", "z": "z", "frame": "t", "track": "particle"},
}


@dataclass
class _Session:
    """What is kept of the elements, as the parser meets them."""

    latest: dict[str, dict[str, str]] = field(default_factory=dict)  # the attributes of each kind of element
    spots: list[list[float]] = field(default_factory=list)
    edges: list[tuple[str, float, float]] = field(default_factory=list)  # the track, and the spots at both ends
    shown: set[str] = field(default_factory=set)  # the tracks that pass the filters
    hidden: int = 0
    particles: int = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.latest[tag] = attributes
        if tag in SPOTS and float(attributes.get("VISIBILITY", 1)) == 0:
            self.hidden += 1
        elif tag in SPOTS:
            attributes["particle"] = str(self.particles)
            self.spots.append([float(attributes.get(key, "nan")) for key in SPOTS[tag].values()])
        elif tag == "Edge":
            track = self.latest.get("Track", {}).get("TRACK_ID", "")
            self.edges.append((track, float(attributes["SPOT_SOURCE_ID"]), float(attributes["SPOT_TARGET_ID"])))
        elif tag == "TrackID":
            self.shown.add(attributes["TRACK_ID"])
        self.particles += tag == "particle"
        check_limit(max(len(self.spots), len(self.edges)), "rows")


def read_trackmate(path: Path, chosen: dict[str, str]) -> Table:
    session = _Session()
    parser = expat.ParserCreate()
    parser.StartElementHandler = session.start
    parser.EntityDeclHandler = _refuse_entity
    with path.open("rb") as file, opening("TrackMate XML"):
        parser.ParseFile(file)
        if not session.spots:
            raise Refusal("found no cell positions in this XML; save the session in TrackMate after detecting spots")
        elements = session.latest
        rows = pd.DataFrame(session.spots, columns=list(SPOTS["Spot" if "Spot" in elements else "detection"]))
        rows = rows.dropna(axis="columns", how="all")
        if not rows[["x", "y", *rows.columns.intersection(["t", "frame"])]].abs().lt(float("inf")).all(axis=None):
            raise Refusal("a spot has no position or no time; save the session again in TrackMate")
        model = {key.lower(): value for key, value in (elements.get("Model") or elements.get("Tracks", {})).items()}
        if "t" not in rows and "frameinterval" in model:
            rows["t"] = rows["frame"] * float(model["frameinterval"])
        if session.edges:
            rows["previous"] = _previous(rows, session)
        extent, origin = _field(elements.get("ImageData", {}), elements.get("BasicSettings", {}), rows)
    length = unit_named(model.get("spatialunits") or model.get("spaceunits", ""))
    units = {"x": length, "y": length, "t": unit_named(model.get("timeunits", ""))}
    remarks = ["Read as TrackMate XML."]
    remarks += [f"Left out {session.hidden} spots that TrackMate's filters hide."] * bool(session.hidden)
    stated = {role: unit for role, unit in units.items() if unit}
    return Table(path.stem, _with_chosen_clock(rows, chosen), stated, tuple(remarks), extent=extent, origin=origin)


def _with_chosen_clock(rows: pd.DataFrame, chosen: dict[str, str]) -> pd.DataFrame:
    named = {role: chosen[role].upper() for role in ("t", "frame") if chosen.get(role)}
    if wrong := [role for role in named if named[role] != SPOTS["Spot"][role]]:
        raise Refusal(f"in TrackMate's XML the time is POSITION_T and the frame FRAME; drop {wrong[0]}= from --columns")
    return rows.drop(columns=[role for role in ("t", "frame") if named and role not in named], errors="ignore")


def _previous(rows: pd.DataFrame, session: _Session) -> pd.Series:
    """The spot that each one follows. Where two merge, both tracks end."""
    filtered = "FilteredTracks" in session.latest
    ends = np.array([ends for track, *ends in session.edges if not filtered or track in session.shown]).reshape(-1, 2)
    time = rows.set_index("spot")["frame" if "frame" in rows else "t"]
    times = time.reindex(ends.ravel()).to_numpy().reshape(-1, 2)
    ends = np.take_along_axis(ends, times.argsort(), 1)[~np.isnan(times).any(1)]  # an edge may point back in time
    edges = pd.DataFrame(ends, columns=["earlier", "later"]).drop_duplicates("later", keep=False)
    return rows["spot"].map(edges.set_index("later")["earlier"])


def _field(image: dict[str, str], region: dict[str, str], rows: pd.DataFrame) -> tuple[Pair | None, Pair]:
    """The size and the corner of the region in which spots were looked for, or of the image if some lie outside it."""
    pixels = np.array([float(image.get(side, 0)) for side in ("width", "height")])
    pixel = np.array([float(image.get(side, 0)) for side in ("pixelwidth", "pixelheight")])
    if not (pixels * pixel > 0).all():
        return None, (0.0, 0.0)
    low = np.array([float(region.get(f"{axis}start", 0)) for axis in "xy"]).clip(0)
    high = np.minimum([float(region.get(f"{axis}end", "inf")) + 1 for axis in "xy"], pixels)
    xy = rows[["x", "y"]].to_numpy() / pixel
    if (xy < low - 1).any() or (xy > high + 1).any():
        low, high = np.zeros(2), pixels
    return tuple(((high - low) * pixel).tolist()), tuple((low * pixel).tolist())


def _refuse_entity(*_: object) -> NoReturn:
    raise Refusal("this XML declares entities, which TrackMate never writes and are unsafe to expand; save it again")
