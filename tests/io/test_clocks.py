"""Image numbers, tiles, and the column that the user names."""

import numpy as np
import pandas as pd
import pytest

from cellpde.errors import CellpdeError


@pytest.fixture
def run(film):
    """CellProfiler's objects, from the image numbers of each well."""

    def run(*images, label="Metadata_Well"):
        wells = []
        for well, numbers in enumerate(images):
            rows = film(well, [8] * len(numbers))
            wells.append(rows.assign(ImageNumber=np.take(numbers, rows.frame), **{label: f"A{well + 1}"}))
        names = {"cell": "ObjectNumber", "x": "Location_Center_X", "y": "Location_Center_Y", "frame": "Metadata_T"}
        return pd.concat(wells).rename(columns=names).sort_values(["ImageNumber", "ObjectNumber"])

    return run


def steps(wells):
    return [np.diff(well.t * 48).round(6).tolist() for well in wells]


@pytest.mark.parametrize(
    ("images", "frames"),
    [
        ([(1, 4, 7), (2, 5, 8), (3, 6, 9)], [[1, 1]] * 3),
        ([(1, 2, 3), (4, 5, 7)], [[1, 1], [1, 2]]),
        ([(1, 3, 5, 7), (2, 6, 8)], [[1, 1, 1], [2, 1]]),
        ([(1, 3, 5, 7, 8), (2, 4, 6)], [[1, 1, 1, 1], [1, 1]]),
        ([(1, 2, 4), (1, 2, 3)], [[1, 2], [1, 1]]),
    ],
)
@pytest.mark.parametrize("columns", [None, "frame=ImageNumber"])
def test_images_are_counted_within_a_well(run, load, images, frames, columns):
    assert steps(load(run(*images).assign(Metadata_T=0), columns=columns)) == frames


@pytest.mark.parametrize("header", ["Metadata_T", "Metadata_Timepoint", "Metadata_Frame", "Metadata_Time"])
def test_time_metadata_come_first(run, load, header):
    rows = run((1, 2, 3), (4, 5, 6)).replace({"Metadata_T": {2: 4}}).rename(columns={"Metadata_T": header})
    assert steps(load(rows)) == [[1, 3]] * 2


@pytest.mark.parametrize("images", [[(1, 3, 5)], [(1, 3, 6, 9), (2, 5, 10)]])
def test_image_numbers_that_stay_unclear(run, load, advice, images):
    rows = run(*images).drop(columns="Metadata_T")
    (named,) = advice(rows, "leaves the times unclear")
    assert set(steps(load(rows, columns=named))[0]) == {1}


@pytest.mark.parametrize("images", [[(1, 3, 5), (2, 4, 6)], [(1, 2, 3), (4, 5, 6)]])
def test_films_under_unknown_metadata(run, load, advice, images):
    rows = run(*images, label="Metadata_Dish").drop(columns="Metadata_T")
    split, _ = advice(rows, "Metadata_Dish")
    assert steps(load(rows, columns=split)) == [[1, 1]] * 2


def test_file_names_that_hold_more_than_a_frame_number(run, load, advice):
    rows = run((1, 3, 5), (2, 4, 6))
    rows["FileName_DNA"] = rows.pop("Metadata_Well") + "_t" + rows.pop("Metadata_T").astype(str)
    assert advice(rows, "differ in more than a frame number") == ["ignore=FileName_DNA"]
    assert steps(load(rows.assign(FileName_DNA="t" + rows.ImageNumber.astype(str)))) == [[1] * 5]


def test_a_named_time_is_never_ignored(film, load, tmp_path):
    rows = film().assign(when=lambda rows: rows.frame.map({0: 0, 1: 1, 2: 5}))
    assert steps(load(rows, columns="t=when")) == [[1, 4]]
    (tmp_path / "frames").mkdir()
    for frame, part in rows.groupby("frame"):
        part.to_csv(f"frames/{frame}.csv", index=False)
    assert steps(load("frames", name_pattern="{frame}.csv", columns="t=when")) == [[1, 4]]
    np.savez("grid.npz", x=[0, 1], t=[0, 1, 2], u=np.ones((2, 3)))
    with pytest.raises(CellpdeError, match="no column 'when'"):
        load("grid.npz", columns="t=when")


@pytest.mark.parametrize("form", ["seconds", "dates", "with frames"])
@pytest.mark.parametrize("interval", [None, 30])
def test_tiles_stamped_seconds_apart_are_one_frame(film, load, form, interval):
    rows = film(counts=(40, 44, 48)).assign(tile=lambda rows: (rows.x > 300) + 2 * (rows.y > 300))
    rows = rows.sort_values(["frame", "tile"])
    seconds = 1800 * (rows.frame if form == "with frames" else rows.pop("frame")) + 4 * rows.pop("tile")
    stamps = {"time": pd.to_datetime(seconds, unit="s")} if form == "dates" else {"time (s)": seconds}
    (well,) = load(rows.assign(**stamps), frame_interval=interval, time_unit=interval and "min")
    assert ([len(xy) for xy in well.cells], steps([well])) == ([40, 44, 48], [[1, 1]])


def test_films_stamped_seconds_apart_are_no_tiles(film, load):
    rows = pd.concat([film(seed).assign(t=lambda rows, seed=seed: 1800 * rows.frame + 5 * seed) for seed in (0, 1)])
    with pytest.raises(CellpdeError, match="no tiles"):
        load(rows[["x", "y", "t"]], frame_interval=None, time_unit="s")


@pytest.mark.parametrize("seconds", [(0, 10, 20, 60, 70), (0, 3600, 86_400, 90_000, 172_800)])
def test_uneven_frames_stay_frames(film, load, seconds):
    rows = film(counts=[9] * 5).assign(t=lambda rows: np.take(seconds, rows.frame)).drop(columns="frame")
    assert load(rows, frame_interval=None, time_unit="s")[0].t * 86_400 == pytest.approx(seconds)
