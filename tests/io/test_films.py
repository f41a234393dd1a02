"""Several films in one table are told apart or refused, and never added up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells

ONE, TWO, MERGED = [[10, 12, 14]], [[10, 12, 14]] * 2, [[20, 24, 28]]


def counts(wells):
    return [[len(xy) for xy in well.cells] for well in wells]


@pytest.fixture
def films(film):
    def films(header, names=("a", "b"), numbers=False):
        rows = pd.concat([film(seed).assign(**{header: name}) for seed, name in enumerate(names)], ignore_index=True)
        return rows if numbers else rows.drop(columns="cell")

    return films


@pytest.mark.parametrize(
    "header", ["Image", "File_name", "Position_n", "Field", "Metadata_Series", "Repeat", "Original Image Name"]
)
def test_the_columns_of_tools_tell_films_apart_in_any_order(films, load, header):
    wells = load(films(header).sample(frac=1, random_state=0))
    assert ([well.name for well in wells], counts(wells)) == (["a", "b"], TWO)


@pytest.mark.parametrize(("header", "form"), [("Label", "{0}.tif:t:{1}/3 - nuclei"), ("Image", "{0}_t{1:03}.tif")])
def test_names_that_also_count_the_frames(films, load, header, form):
    rows = films(header, ("pos1", "pos2"))
    rows[header] = [form.format(*pair) for pair in zip(rows[header], rows.frame)]
    assert counts(load(rows)) == TWO
    (alone,) = load(rows[:36])
    assert (alone.name, counts([alone])) == ("cells", ONE)


@pytest.mark.parametrize("order", [["dish no."], ["frame", "dish no."], ["dish no.", "x"]])
@pytest.mark.parametrize("replicate", [{}, {"replicate": "r1"}])
def test_an_unknown_label_is_refused_and_both_remedies_work(films, load, advice, order, replicate):
    rows = films("dish no.", (3, 7)).assign(**replicate).sort_values(order, kind="stable")
    split, ignore = advice(rows, "'dish no.' seems to label several films")
    assert counts(load(rows, columns=split)) == TWO
    assert counts(load(rows, columns=ignore)) == MERGED


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(3, 6), st.integers(8, 30)), min_size=2, max_size=5))
def test_films_of_any_length_start_and_size_are_noticed(film, shapes):
    parts = [
        film(seed, [cells] * frames).assign(frame=lambda rows, start=start: rows.frame + start, batch=seed)
        for seed, (start, frames, cells) in enumerate(shapes)
    ]
    with pytest.raises(CellpdeError, match="'batch'"):
        read_wells(pd.concat(parts).drop(columns="cell"), Data(pixel_size=1, frame_interval=1, time_unit="h"))


def test_films_that_take_turns(films, load, advice):
    rows = films("dish")
    rows = rows.assign(t=30 * rows.pop("frame") + 10 * (rows.dish == "b"))
    split, _ = advice(rows, "take turns", frame_interval=None)
    assert [np.diff(well.t * 24) for well in load(rows, columns=split, frame_interval=None)] == [
        pytest.approx([0.5] * 2)
    ] * 2


def test_naming_the_replicate_does_not_merge_its_sites(films, load):
    assert counts(load(films("site").assign(dish="A1"), columns="replicate=dish")) == TWO


@pytest.mark.parametrize("header", ["track_id", "ObjectID", "cell", "label"])
def test_numbers_that_recur_within_a_frame(films, load, advice, header):
    rows = films("dish", numbers=True).rename(columns={"cell": header}).sample(frac=1, random_state=0)
    split, ignore = advice(rows, f"'dish'.*{header!r} recur")
    assert counts(load(rows, columns=split)) == TWO
    assert counts(load(rows, columns=ignore)) == MERGED
    (waive,) = advice(rows.drop(columns="dish"), f"{header!r} recur")
    assert counts(load(rows.drop(columns="dish"), columns=waive)) == MERGED


def test_tracks_stay_apart_in_films_that_are_merged_on_purpose(films, load):
    (well,) = load(films("Image", numbers=True).rename(columns={"cell": "track"}), columns="film=")
    assert [len(set(tracks)) for tracks in well.tracks] == MERGED[0]


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_class_or_measure_cells_still_read(film, load, seed):
    rng = np.random.default_rng(seed)
    rows = film(seed, (60, 66, 74, 90)).sort_values(["cell", "frame"])
    born = rows.groupby("cell").frame.transform("min")
    rows = rows.assign(
        colour=rng.choice(["red", "green"], len(rows)),
        kind=rng.integers(3, size=91)[rows.cell],
        start=born,
        since=rows.frame - born,
        phase=np.where(rows.cell < 30, "G1", "S"),
        position=rng.choice(["edge", "centre"], len(rows)),
        area=rng.integers(80, 99, len(rows)),
        top=rows.y // 10,
        total=rows.groupby("frame").x.transform("size"),
    )
    for order in (["cell", "frame"], ["frame", "cell"], ["frame", "y"]):
        assert counts(load(rows.sort_values(order))) == [[60, 66, 74, 90]]


@pytest.mark.parametrize("offset", [500, 9000])
def test_tiles_are_one_field_and_distant_wells_are_not(films, load, advice, offset):
    rows = films("tile", numbers=True)
    rows["x"] += offset * (rows.tile == "b")
    if offset == 500:
        assert counts(wells := load(rows)) == MERGED
        assert "tiles of one field" in " ".join(wells[0].remarks)
    else:
        assert advice(rows, "'tile'") == ["replicate=tile", "ignore=tile"]


def test_duplicate_rows_count_once(film, load):
    for copies in (film(), film()[3:5]):
        (well,) = load(pd.concat([film(), copies]))
        assert well.digest() == load(film())[0].digest()
        assert f"Duplicate rows were counted once, which left out {len(copies)}." in well.remarks


def test_dead_and_excluded_cells_are_left_out(film, load):
    rows = film().rename(columns={"frame": "frame_i", "cell": "Cell_ID"})
    rows = rows.assign(is_cell_dead=rows.Cell_ID == 1, is_cell_excluded=(rows.Cell_ID == 2).astype(int))
    assert counts(load(rows)) == [[8, 10, 12]]
    assert counts(load(rows, columns="dead=")) == [[9, 11, 13]]


def test_films_pasted_together_without_any_label_are_noted(films, film, load):
    assert "through the frames 2 times" in " ".join(load(films("dish").drop(columns="dish"))[0].remarks)
    for order in (["cell", "frame"], ["x"]):
        assert "through the frames" not in " ".join(load(film(counts=[50] * 9).sort_values(order))[0].remarks)


def test_films_in_stage_coordinates_each_get_their_own_field(films, load):
    rows = films("Position", (1, 2))
    rows["x"] += 9000 * (rows.Position == 2)
    wells = load(rows)
    assert [well.origin[0] for well in wells] == pytest.approx([0.05, 9.05], abs=0.04)
    assert wells[0].size == wells[1].size == pytest.approx((0.48, 0.48), abs=0.04)
    assert np.vstack(wells[1].cells)[:, 0].sum() + 36 * wells[1].origin[0] == pytest.approx(rows.x[36:].sum() / 1e3)


@pytest.mark.parametrize("typo", ["A", "a.", "ａ"])
def test_a_label_typed_in_two_ways(films, load, typo):
    rows = films("condition")
    rows.loc[0, "condition"] = typo
    with pytest.raises(CellpdeError, match="spell each one way"):
        load(rows)
