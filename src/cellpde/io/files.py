"""One file or DataFrame to its tables, by what it holds and not by its suffix."""

import csv
import io
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from cellpde.config import Data
from cellpde.io.choices import parse_columns
from cellpde.io.delimited import TEXT, read_delimited
from cellpde.io.layout import NoPositions, recognise, unrecognised
from cellpde.io.masks import SEGMENT, read_masks
from cellpde.io.refusal import Refusal, check_limit, listing, opening
from cellpde.io.rows import HEAD_LINES, read_rows, without_measurements
from cellpde.io.stacks import png_stacks, tiff_stacks
from cellpde.io.table import TIMING, Table
from cellpde.io.trackmate import read_trackmate

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
PICKLE = "this is a pickle, which can run code and is never opened; save the table as CSV or Parquet"
MATLAB = "this is a MATLAB .mat file, which is not read; save positions with writetable as CSV, or masks as TIFF"
REFUSED = {  # by the first bytes
    b"\x80": PICKLE,
    b"MATLAB ": MATLAB,
    b"\x93NUMPY": "this is a NumPy .npy array, which is not read; save masks as TIFF, positions as CSV, "
    "or densities as x, t and u together with numpy.savez",
    b"\x89HDF": "this is an HDF5 file, which is not read; export the positions as CSV, or the masks as TIFF",
    b"\xd0\xcf\x11\xe0": "this is an old or locked Excel file; save it as .xlsx or CSV, without a password",
    b"\x1f\x8b": "this file is compressed; unpack it first",
    b"\xff\xd8\xff": f"this is a JPEG image, which cannot hold labels; {SEGMENT}",
}
REFUSED_SUFFIXES = {".pkl": PICKLE, ".pickle": PICKLE, ".mat": MATLAB}
IMAGES = {b"\x89PNG": png_stacks, **dict.fromkeys([b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"], tiff_stacks)}


def read_file(path: Path, options: Data, one_frame: bool = False) -> list[Table]:
    """One table, or one for each film of an image, or each sheet of a workbook that has positions."""
    chosen = parse_columns(options.columns)
    with path.open("rb") as file:
        start = file.read(256)
    if stacks := IMAGES.get(start[:4]):
        check_unnamed("an image", chosen)
        return read_masks(path.stem.removesuffix(".ome"), stacks(path), options, one_frame)
    check_limit(path.stat().st_size, "bytes")
    if reason := REFUSED_SUFFIXES.get(path.suffix.lower()):
        raise Refusal(reason)
    for magic, reason in REFUSED.items():
        if start.startswith(magic):
            raise Refusal(reason)
    if start.startswith(b"PK\3\4"):
        return _read_workbook(path, chosen)
    if start.startswith(b"PAR1"):
        return [_read_parquet(path, chosen)]
    if path.suffix.lower() == ".xml" or start.startswith((b"<?xml", b"<TrackMate")):
        return [read_trackmate(path, chosen)]
    return [read_rows(path.stem, *read_delimited(decode(path.read_bytes()), chosen))]


def read_frame(name: str, frame: pd.DataFrame, chosen: dict[str, str]) -> Table:
    check_limit(len(frame), "rows")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    if not (layout := recognise(header := list(map(str, frame.columns)), chosen)):
        raise unrecognised(header, chosen)
    layout = without_measurements(layout, frame.head(HEAD_LINES).astype(str).to_numpy())
    cells = pd.DataFrame({role: _plain(frame.iloc[:, column]) for role, column in layout.columns.items()})
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    return read_rows(name, layout, cells)


def check_unnamed(kind: str, chosen: dict[str, str]) -> None:
    """A clock that the user names is never passed over."""
    if role := next((role for role in ("t", "frame") if chosen.get(role)), None):
        raise Refusal(f"{kind} has no column {chosen[role]!r}; drop {role}= from --columns")


def check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_limit(sum(member.file_size for member in archive.infolist()), "bytes")


def decode(content: bytes) -> str:
    match = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise Refusal("it holds bytes that are not text, and is no workbook or Parquet file; save it as CSV in UTF-8")
    return text


def _plain(column: pd.Series) -> pd.Series:
    """Real numbers as they are, and everything else as text."""
    column = column.reset_index(drop=True)
    return column if column.dtype.kind in "iuf" else column.astype(TEXT).fillna("")


def _read_parquet(path: Path, chosen: dict[str, str]) -> Table:
    from pyarrow import parquet

    with opening("Parquet"), parquet.ParquetFile(path) as file:
        check_limit(file.metadata.num_rows, "rows")
        frame = file.read().to_pandas()
    return read_frame(path.stem, frame, chosen)


def _read_workbook(path: Path, chosen: dict[str, str]) -> list[Table]:
    sheets, refusals = {}, []
    for title, text in sheets_as_text(path).items():
        try:
            sheets[title] = read_delimited(text, chosen)
        except NoPositions as refusal:
            refusals.append(refusal)
    if not sheets:
        raise refusals[0] if refusals else Refusal("the workbook has no sheets; export it again")
    timed = {title: sheet for title, sheet in sheets.items() if {*TIMING, "date"} & set(sheet[1])} or sheets
    tables = [read_rows(title if len(timed) > 1 else path.stem, *sheet) for title, sheet in timed.items()]
    if untimed := [title for title in sheets if title not in timed]:
        remark = f"Left out sheets that have positions but no times: {listing(untimed, 3)}."
        return [replace(table, remarks=(*table.remarks, remark)) for table in tables]
    return tables


def sheets_as_text(path: Path) -> dict[str, str]:
    from openpyxl import load_workbook

    texts = {}
    with opening("an .xlsx workbook"), path.open("rb") as file:
        check_unpacked_size(path)
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            text = io.StringIO()
            csv.writer(text, delimiter="\t").writerows(sheet.iter_rows(values_only=True))
            texts[sheet.title] = text.getvalue()
    return texts
