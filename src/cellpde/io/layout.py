"""Which column of a table plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cellpde.io.formats import CLASS_HEADERS, COMMON, FORMATS, Format
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import IGNORED, LABELS, UNUSED
from cellpde.io.units import LENGTHS, TIMES, split_header, unit_named, words

TWIN = "twin:"  # before the role of a second column with the same header
_METADATA = re.compile(r"^(image)?metadata")
_ROLE_UNITS = {"t": TIMES, **dict.fromkeys(("x", "y", "z", "radius", "density"), LENGTHS)}


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, int]  # by role, and by header after UNUSED or IGNORED
    units: dict[str, str]
    headers: dict[str, str] = field(default_factory=dict)  # by role, also of the roles that are turned off
    radial: bool = False


class NoPositions(Refusal):
    """The table is of something else."""


def recognise(header: Sequence[str], chosen: dict[str, str]) -> Layout | None:
    """The layout of a table with this header, if it has positions and every column that the user chose."""
    if _absent(header, chosen):
        return None
    picked = {role: _places(header, name)[:1] for role, name in chosen.items() if name and role != "ignore"}
    ignored = [i for name in chosen.get("ignore", "").split(",") for i in _places(header, name)]
    parts = [split_header(re.sub(r"^(TrackObjects_\w+?)_\d+$", r"\1", cell)) for cell in header]
    if "frame" in picked and parts[picked["frame"][0]][0] == "imagenumber":
        picked["image"] = picked.pop("frame")
    free = {i: part for i, part in enumerate(parts) if [i] not in picked.values() and i not in ignored}
    for format in FORMATS:
        if not {name for name, _ in parts}.issuperset(format.marks.split()):
            continue
        matches = {
            role: _matches(role, aliases, free, header)
            for role, aliases in (COMMON | format.headers).items()
            if role not in picked and not _displaced(role, format, picked)
        }
        waived = {role: columns[0] for role, columns in matches.items() if columns and chosen.get(role) == ""}
        found = picked | {role: columns for role, columns in matches.items() if columns and role not in waived}
        radius = found.pop("radius", None)  # beside x and y it is the size of a cell
        if radius and "density" in found and "x" not in found:
            found = {role: columns for role, columns in found.items() if role != "y"} | {"x": radius}
        if "x" in found and ("y" in found or "density" in found):
            radial = "y" not in found and (found["x"] == radius or is_radius(header[found["x"][0]]))
            headers = {role: header[i] for role, i in (waived | {role: found[role][0] for role in found}).items()}
            columns = _columns(header, found, [*ignored, *waived.values()])
            units = _units(format, {role: headers[role] for role in found})
            return Layout(format.name, columns, units, headers, radial)
    return None


def unrecognised(header: Sequence[str], chosen: dict[str, str]) -> NoPositions:
    present = f"its columns are {listing(cell for cell in header if cell.strip()) or 'unnamed'}"
    if absent := _absent(header, chosen):
        return NoPositions(f"--columns names {listing(absent)}, which the table lacks; {present}")
    if chosen.get("radius"):
        return NoPositions(f"a radial profile needs densities; {present}. Name them with --columns density=HEADER")
    return NoPositions(
        f"found no cell positions (x and y; counts and displacements will not do); {present}. "
        "Export the positions or, if two of these are positions, give --columns x=HEADER,y=HEADER,t=HEADER"
    )


def is_radius(header: str) -> bool:
    return split_header(header)[0] in COMMON["radius"].split()


def is_population(header: str) -> bool:
    return bare_name(header) in (*COMMON["population"].split(), *CLASS_HEADERS)


def bare_name(header: str) -> str:
    """A header's name as `split_header` reduces it, without the prefix of CellProfiler's metadata."""
    return _METADATA.sub("", split_header(header)[0])


def _matches(role: str, aliases: str, free: dict[int, tuple[str, str | None]], header: Sequence[str]) -> list[int]:
    """The columns under the best of the role's headers. One in pixels or frames comes after a calibrated one."""
    if role == "dose":  # whose unit may be anything, and µM is no length
        names = {i: _without_unit(header[i]) for i in free}
    else:  # x_min is a bound, and no position in minutes
        names = {i: name for i, (name, unit) in free.items() if unit in (None, *_ROLE_UNITS.get(role, ()))}
    if role in (*LABELS, "population", "dose_unit"):
        names = {i: _METADATA.sub("", name) for i, name in names.items()}
    alias = next((alias for alias in aliases.split() if alias in names.values()), None)
    return sorted((i for i in names if names[i] == alias), key=lambda i: free[i][1] in ("px", "frame"))


def _without_unit(header: str) -> str:
    text = " ".join(words(re.sub(r"[(\[（].*", "", header)))
    return re.sub(r"( in)? ([pnuμm]?m|[pnuμm]?g( per)? ?m?l|gy)$| ", "", text)


def _displaced(role: str, format: Format, picked: dict[str, list[int]]) -> bool:
    """Whether a column that looks the part has to stay out of this role."""
    if role == "density":
        return bool(format.marks)  # in a tracker's export it is a feature of each cell
    rivals = {"t": ("frame", "image"), "frame": ("t", "image"), "x": ("radius",), "parent_object": ("track", "parent")}
    return any(rival in picked for rival in rivals.get(role, ()))


def _absent(header: Sequence[str], chosen: dict[str, str]) -> list[str]:
    return [name for names in chosen.values() for name in names.split(",") if name and not _places(header, name)]


def _places(header: Sequence[str], name: str) -> list[int]:
    """The columns with this header, however it is capitalised, or else the one with this number."""
    for reduce in (str.strip, words, lambda text: split_header(text)[0]):
        if (wanted := reduce(name)) and (places := [i for i, cell in enumerate(header) if reduce(cell) == wanted]):
            return places
    return [int(name) - 1] if name.isdecimal() and 1 <= int(name) <= len(header) else []


def _columns(header: Sequence[str], found: dict[str, list[int]], ignored: list[int]) -> dict[str, int]:
    columns = {role: places[0] for role, places in found.items()}
    for role, (first, *others) in found.items():
        if twins := [i for i in others if words(header[i]) == words(header[first])]:
            columns[TWIN + role] = twins[0]
    # Until their values are seen, these may yet turn out to label films
    used = {i for role, i in columns.items() if role not in ("id", "parent", "date")}
    for i, cell in enumerate(header):
        if i not in used:
            name = cell.strip() if _places(header, cell) == [i] else str(i + 1)
            columns[(IGNORED if i in ignored else UNUSED) + name] = i
    return columns


def _units(format: Format, headers: dict[str, str]) -> dict[str, str]:
    units = dict(format.units)
    if re.search(r"(?i)(?<![:m])mm?:ss", time := headers.get("t", "")):
        raise Refusal(f"{time!r} would be taken for hours and minutes; write times as h:mm:ss or numbers")
    if words(time) != ["time"]:  # a tool's habit holds for its own column only
        units.pop("t", None)
    for role, header in headers.items():
        if (unit := split_header(header)[1] or unit_named(header)) and unit in _ROLE_UNITS.get(role, ()):
            units[role] = unit
    return units
