"""Label masks: stacks, folders, calibration, and images that are something else."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from cellpde.errors import CellpdeError
from cellpde.io import refusal
from cellpde.io.masks import centres

STATED = {"pixel_size": None, "frame_interval": None, "time_unit": None}
COUNTS = [10, 11, 12, 13, 14]


def simulated_masks(renumber=False):
    """Square cells on a lattice, which creep to the right; one more in each frame."""
    masks = np.zeros((len(COUNTS), 120, 160), np.uint16)
    for frame, count in enumerate(COUNTS):
        labels = np.random.default_rng(frame).permutation(count) if renumber else range(count)
        for cell, label in enumerate(labels):
            top, left = 10 + 35 * (cell // 5), 10 + 30 * (cell % 5) + frame
            masks[frame, top : top + 6, left : left + 6] = label + 1
    return masks


MASKS = simulated_masks()


def assert_the_cells(wells, pixel=1.0, hours=0.5):
    (well,) = wells
    assert [len(xy) for xy in well.cells] == COUNTS
    assert well.size == pytest.approx((0.16 * pixel, 0.12 * pixel))
    assert well.cells[2][0] * 1e3 == pytest.approx((15 * pixel, 13 * pixel))
    assert np.diff(well.t) * 24 == pytest.approx([hours] * 4)
    return well


def save_frames(form, masks=MASKS, numbers=range(5), **options):
    Path(form).parent.mkdir(parents=True, exist_ok=True)
    for number, mask in zip(numbers, masks):
        path = form.format(number)
        Image.fromarray(mask).save(path) if form.endswith("png") else tifffile.imwrite(path, mask, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw"},
        {"compression": "zlib", "tile": (32, 32)},
        {"bigtiff": True},
        {"byteorder": ">"},
        {"imagej": True, "truncate": True},
        {"metadata": None},
    ],
)
@pytest.mark.parametrize("kind", [np.uint16, np.float32])
def test_a_stack_however_it_is_saved(load, options, kind):
    tifffile.imwrite("film.tif", MASKS.astype(kind), **options)
    assert assert_the_cells(load("film.tif")).tracks[1].tolist() == [1, 6, 11, 2, 7, 3, 8, 4, 9, 5, 10]


def test_a_stack_written_a_page_at_a_time(load):
    for mask in MASKS:
        tifffile.imwrite("film.tif", mask, append=True)
    assert_the_cells(load("film.tif"))


IMAGEJ = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": "TYX", "unit": "\\u00B5m", "finterval": 1200}}
OME = {"axes": "TYX", "PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
OME |= {"TimeIncrement": 20, "TimeIncrementUnit": "min"}


@pytest.mark.parametrize("options", [IMAGEJ, {"ome": True, "metadata": OME}], ids=["ImageJ", "OME"])
def test_calibration_needs_no_option_and_can_be_overruled(load, options):
    tifffile.imwrite("film.tif", MASKS, **options)
    assert_the_cells(load("film.tif", **STATED), 0.5, 1 / 3)
    assert_the_cells(load("film.tif", length_unit="px"))
    with pytest.raises(CellpdeError, match=r"pixels of 0.5 µm.*--length-unit px"):
        load("film.tif")


def test_a_resolution_for_print_is_no_calibration(load):
    tifffile.imwrite("film.tif", MASKS, resolution=(72, 72), resolutionunit="inch")
    with pytest.raises(CellpdeError, match="--pixel-size"):
        load("film.tif", pixel_size=None)


def test_each_series_and_each_stack_of_a_folder_is_a_well(load):
    Path("plate").mkdir()
    with tifffile.TiffWriter("both.ome.tif") as file:
        for name in ("pos1", "pos2"):
            file.write(MASKS, metadata=dict(OME))
            tifffile.imwrite(f"plate/{name}.tif", MASKS)
    assert [assert_the_cells([well], 0.5, 1 / 3).name for well in load("both.ome.tif", **STATED)] == [
        "both/1",
        "both/2",
    ]
    assert [assert_the_cells([well]).name for well in load("plate")] == ["pos1", "pos2"]


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_a_folder_of_frames_beside_its_raw_images(load, suffix):
    save_frames("film/A1_t{}_cp_masks." + suffix, simulated_masks(renumber=True), range(8, 13))
    save_frames("film/A1_t{}.tif", np.random.default_rng(0).integers(999, size=MASKS.shape), range(8, 13))
    assert assert_the_cells(load("film")).tracks is None


def test_a_plate_map_among_the_masks_is_not_data(load):
    Path("plate").mkdir()
    Path("plate/map.csv").write_text("well,condition\nA1,drug\n")
    with pytest.raises(CellpdeError, match="no data files"):
        load("plate", plate_map="plate/map.csv")
    tifffile.imwrite("plate/A1.tif", MASKS)
    assert assert_the_cells(load("plate", plate_map="plate/map.csv")).condition == "drug"


def test_a_folder_of_calibrated_frames_with_an_empty_one(load):
    options = IMAGEJ | {"metadata": {"unit": "micron", "finterval": 20, "tunit": "min"}}
    save_frames("film/{}.tif", [*MASKS, 0 * MASKS[0]], range(6), **options)
    well = assert_the_cells(load("film", **STATED), 0.5, 1 / 3)
    assert "Left out masks without any cell, as gaps." in well.remarks


def test_the_cell_tracking_challenge(load):
    for film, parent in (("01", 3), ("02", 4)):
        save_frames(f"set/{film}_RES/mask{{:03}}.tif")
        Path(f"set/{film}_RES/res_track.txt").write_text(f"1 0 4 0\n11 1 4 {parent}\n")
    assert assert_the_cells(load("set/01_RES")).parents == {11: 3}
    wells = load("set", name_pattern="{replicate}_RES/mask{frame}.tif")
    assert [(well.name, well.parents) for well in wells] == [("01", {11: 3}), ("02", {11: 4})]


def test_names_that_need_a_pattern(load):
    save_frames("film/{}h.tif", numbers=range(0, 60, 12))
    with pytest.raises(CellpdeError, match=r"--name-pattern '\{time\}h.tif'"):
        load("film")
    assert_the_cells(load("film", name_pattern="{time}h.tif", frame_interval=None, time_unit="h"), hours=12)
    save_frames("film/B{}.tif")
    with pytest.raises(CellpdeError, match="differ in more than a frame number"):
        load("film")


NOISE = np.random.default_rng(0).poisson(100, MASKS.shape).astype(np.uint16)
SMOOTH = ndimage.gaussian_filter(200.0 * (MASKS > 0), (0, 2, 2))
MISTAKES = {
    "raw image": (NOISE, {}),
    "this is a raw image,": (SMOOTH.astype(np.uint8), {}),
    "no label mask": (NOISE * (MASKS > 0), {}),
    "probabilities": ((SMOOTH / 200).astype(np.float32), {}),
    "binary mask": (255 * (MASKS > 0).astype(np.uint8), {}),
    "map of classes": (MASKS % 3, {}),
    "colour picture": (np.zeros((50, 50, 3), np.uint8), {}),
    "5 frames and 2 channels": (np.stack([MASKS] * 2, 1), {"imagej": True, "metadata": {"axes": "TCYX"}}),
    "background": (0 * MASKS, {}),
    "three frames": (MASKS[0], {}),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_other_images_are_named(load, cause):
    tifffile.imwrite("film.tif", MISTAKES[cause][0], **MISTAKES[cause][1])
    with pytest.raises(CellpdeError, match=f"film.tif: .*{cause}"):
        load("film.tif")


@pytest.mark.parametrize("options", [{}, IMAGEJ, {"compression": "zlib"}, {"metadata": None, "compression": "zlib"}])
def test_a_file_that_is_cut_short(load, options):
    tifffile.imwrite("film.tif", MASKS, **options)
    content = Path("film.tif").read_bytes()
    Path("film.tif").write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(CellpdeError, match=r"film.tif: .*again"):
        load("film.tif")


@pytest.mark.parametrize("what", ["pixels a frame", "pixels", "frames", "rows"])
def test_limits(load, monkeypatch, what):
    monkeypatch.setitem(refusal.LIMITS, what, 2)
    tifffile.imwrite("film.tif", MASKS)
    with pytest.raises(CellpdeError, match=f"{what} is past the limit"):
        load("film.tif")


@given(st.integers(0, 999), st.integers(1, 30))
def test_centres_are_those_of_the_pixels_when_cells_touch(seed, cells):
    rng = np.random.default_rng(seed)
    pixels = np.stack(np.indices((60, 90)), -1) + 0.5
    nearest = np.linalg.norm(pixels[:, :, None] - rng.uniform(0, (60, 90), (cells, 2)), axis=-1).argmin(-1)
    mask = 100_000 * nearest + 7
    found = centres(mask)
    assert found["id"].tolist() == np.unique(mask).tolist()
    assert found[["y", "x"]].to_numpy() == pytest.approx(np.array([pixels[mask == i].mean(0) for i in found["id"]]))
