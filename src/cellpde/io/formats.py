"""The exports that are recognised, and the headers that each gives to a role."""

from dataclasses import dataclass, field, replace

# Headers are written as `split_header` reduces them, the preferred one first.
COMMON = {
    "x": "x positionx posx xpos xposition centroidx xcentroid centerx xcoordinate xcoord",
    "y": "y positiony posy ypos yposition centroidy ycentroid centery ycoordinate ycoord",
    "z": "z positionz posz zpos zposition centroidz",
    "radius": "radius r radialdistance radialposition",
    "t": "t time timepoint elapsed elapsedtime timestamp datetime hours hour minutes seconds days day",
    "date": "date day days",
    "frame": "frame framenumber frameindex framei timeindex slice",
    "density": "density celldensity dens rho u",
    "unit": "unit units",
    "condition": "condition treatment compound",
    "dose": "dose concentration conc drugdose drugconcentration compoundconcentration",
    "dose_unit": "doseunit doseunits concentrationunit concentrationunits concunit",
    "replicate": "replicate rep replicateid sample",
    "well": "well wellid",
    "site": "site fov",
    "plate": "plate",
    "film": "",  # found from the values, under one of FILM_HEADERS
    "population": "population subpopulation channel ch channelname",
    "track": "trackid track trackn trackno tracknumber particle trajectory trajectoryid trackletid",
    "parent": "parenttrackid parenttrack parentid parent motherid mother",
    "id": "id cellid cell label",
    "object": "objectnumber objectno objectid object spotid",
    "visible": "visibility",
}
CLASS_HEADERS = ("celltype", "colour", "color", "fluorophore")  # of populations only where they share a well
FILM_HEADERS = """
    film movie video filename file image imagename originalimagename label positionn position pos stageposition
    series scene field fieldid fieldindex groupnumber repeat experiment experimentnb
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Format:
    name: str
    marks: str  # headers that must all be there
    headers: dict[str, str] = field(default_factory=dict)  # where they differ from COMMON
    units: dict[str, str] = field(default_factory=dict)  # what the tool always writes


_PIXELS = {"x": "px", "y": "px"}
_NUMBERED_THROUGH = {"id": "", "object": "id"}
_CELLPROFILER = Format(
    "CellProfiler objects",
    "objectnumber",
    {
        **{axis: f"locationcenter{axis} areashapecenter{axis}" for axis in "xyz"},
        # Metadata_Frame and Metadata_Hour reduce to "metadata" and a unit
        "t": "t time metadatatime metadatatimepoint metadatat metadatatimeindex metadata",
        "frame": "frame",
        "image": "imagenumber",
        "track": "trackobjectslabel trackid",
        "parent_image": "trackobjectsparentimagenumber",
        "parent_object": "trackobjectsparentobjectnumber",
        "object": "objectnumber numberobjectnumber",
    },
    _PIXELS,
)
FORMATS = (
    Format("TrackMate spots", "positionx positiont", {"t": "positiont", **_NUMBERED_THROUGH}),
    Format("Imaris positions", "positionx collection", _NUMBERED_THROUGH, {"t": "frame"}),
    _CELLPROFILER,
    replace(_CELLPROFILER, marks="imagenumber"),
    Format(
        "Harmony objects",
        "row column objectno",
        {"x": "positionx x", "y": "positiony y", "frame": "timepoint", "t": "time", "row": "row", "column": "column"},
    ),
    Format(
        "Cell-ACDC output",
        "framei cellid",
        {
            "track": "cellidtree cellid",
            "parent": "parentidtree relativeid",
            "id": "",
            "excluded": "iscellexcluded",
            "dead": "iscelldead",
        },
        _PIXELS,
    ),
    Format("Fiji Manual Tracking", "trackn slicen", {"frame": "slicen"}),
    Format("MOSAIC trajectories", "trajectory frame"),
    Format("trackpy features", "particle frame"),
    Format("QuPath detections", "centroidx image", {"parent": ""}),
    Format("Fiji Results", "area slice", {"x": "x xm", "y": "y ym"}),
    Format("a table", "", {"x": COMMON["x"] + " xm", "y": COMMON["y"] + " ym"}),
)
