"""The exports that are recognised, and which column plays which role in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import LABELS, MEASURES
from cellpde.io.units import LENGTHS, TIMES, split_header, unit_named, words

# Headers are written as `split_header` reduces them, the preferred one first.
COMMON = {
    "x": "x positionx posx xpos xposition centroidx xcentroid centerx xcoordinate xcoord",
    "y": "y positiony posy ypos yposition centroidy ycentroid centery ycoordinate ycoord",
    "z": "z positionz posz zpos zposition centroidz",
    "t": "t time timepoint elapsed elapsedtime timestamp datetime hours hour minutes seconds days day",
    "date": "date day days",
    "frame": "frame framenumber frameindex timeindex slice",
    "density": "density celldensity dens rho u",
    "unit": "unit units",
    "condition": "condition treatment metadatacondition metadatatreatment",
    "replicate": "replicate rep replicateid sample",
    "well": "well wellid metadatawell",
    "site": "site fov metadatasite",
    "plate": "plate metadataplate",
}


@dataclass(frozen=True)
class Format:
    name: str
    marks: str  # headers that must all be there
    headers: dict[str, str] = field(default_factory=dict)  # where they differ from COMMON
    units: dict[str, str] = field(default_factory=dict)  # what the tool always writes


FORMATS = (
    Format("TrackMate spots", "positionx positiont", {"t": "positiont"}),
    Format("Imaris positions", "positionx collection", units={"t": "frame"}),
    Format(
        "CellProfiler objects",
        "objectnumber",
        {
            **{axis: f"locationcenter{axis} areashapecenter{axis}" for axis in "xyz"},
            "t": "t time metadatatime metadatatimepoint",
            "frame": "frame imagenumber",
        },
        {"x": "px", "y": "px"},
    ),
    Format("Fiji Manual Tracking", "trackn slicen", {"frame": "slicen"}),
    Format("MOSAIC trajectories", "trajectory frame"),
    Format("trackpy features", "particle frame"),
    Format("QuPath detections", "centroidx image"),
    Format("Fiji Results", "area slice", {"x": "x xm", "y": "y ym"}),
    Format("a table", "", {"x": COMMON["x"] + " xm", "y": COMMON["y"] + " ym"}),
)


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, int]  # by role
    units: dict[str, str]


def parse_columns(text: str | None) -> dict[str, str]:
    """The --columns option as headers by role."""
    chosen = {}
    for pair in filter(str.strip, (text or "").split(",")):
        role, equals, header = (part.strip() for part in pair.partition("="))
        role = {"time": "t"}.get(role.lower(), role.lower())
        if not equals or role not in COMMON or role in chosen:
            roles = ", ".join(MEASURES + LABELS)
            raise Refusal(f"cannot read {pair!r} in --columns; write ROLE=HEADER once a role, from {roles}")
        chosen[role] = header
    return chosen


def recognise(header: Sequence[str], chosen: dict[str, str]) -> Layout | None:
    """The layout of a table with this header, if it has positions and every column that the user chose."""
    picked = {role: _pick(header, name) for role, name in chosen.items() if name}
    if None in picked.values():
        return None
    parts = [split_header(cell) for cell in header]
    names = {name for name, _ in parts}
    for format in FORMATS:
        if not names.issuperset(format.marks.split()):
            continue
        found = {role: [i] for role, i in picked.items() if i is not None}
        for role, aliases in (COMMON | format.headers).items():
            free = {i: name for i, (name, unit) in enumerate(parts) if i not in picked.values() and _suits(unit, role)}
            alias = next((alias for alias in aliases.split() if alias in free.values()), None)
            matches = [i for i, name in free.items() if name == alias]
            if matches and role not in chosen and not _displaced(role, format, picked):
                found[role] = sorted(matches, key=lambda i: parts[i][1] in ("px", "frame"))
        if "x" in found and ("y" in found or "density" in found):
            return _layout(format, found, header)
    return None


def unrecognised(header: Sequence[str], chosen: dict[str, str]) -> Refusal:
    present = f"its columns are {listing(cell for cell in header if cell.strip()) or 'unnamed'}"
    if absent := [name for name in chosen.values() if name and _pick(header, name) is None]:
        return Refusal(f"--columns names {listing(absent)}, which the table lacks; {present}")
    return Refusal(
        f"found no cell positions (x and y; counts and displacements will not do); {present}. "
        "Export the positions, or name their columns with --columns x=HEADER,y=HEADER,t=HEADER"
    )


def _suits(unit: str | None, role: str) -> bool:
    """Whether a column in this unit can play this role: x_min is a bound, and no position in minutes."""
    return unit is None or unit in (TIMES if role == "t" else LENGTHS if role in ("x", "y", "z", "density") else ())


def _displaced(role: str, format: Format, picked: dict[str, int | None]) -> bool:
    """Whether a column that looks the part has to stay out of this role."""
    if role == "density":
        return bool(format.marks)  # in a tracker's export it is a feature of each cell
    rival = {"t": "frame", "well": "replicate", "site": "replicate", "plate": "replicate"}.get(role)
    return rival in picked


def _pick(header: Sequence[str], name: str) -> int | None:
    """The column with this header, however it is capitalised, or else with this number."""
    for reduce in (str.strip, words, lambda text: split_header(text)[0]):
        reduced = [reduce(cell) for cell in header]
        if reduce(name) and reduce(name) in reduced:
            return reduced.index(reduce(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(header) else None


def _layout(format: Format, found: dict[str, list[int]], header: Sequence[str]) -> Layout:
    units = dict(format.units)
    for role, (first, *others) in found.items():
        if any(words(header[i]) == words(header[first]) for i in others):
            raise Refusal(f"two columns are headed {header[first]!r}; choose one by number, as in --columns {role}=2")
        if role == "t" and re.search(r"(?i)(?<![:m])mm?:ss", header[first]):
            raise Refusal(f"{header[first]!r} would be taken for hours and minutes; write times as h:mm:ss or numbers")
        if (unit := split_header(header[first])[1] or unit_named(header[first])) and _suits(unit, role):
            units[role] = unit
    return Layout(format.name, {role: columns[0] for role, columns in found.items()}, units)
