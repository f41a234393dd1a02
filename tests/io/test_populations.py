"""Several populations in one well, as labs save them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from cellpde.cli import main
from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.inspection import notes
from cellpde.io.read import read_wells

GREEN, RED, NONE, ALL = [20, 22, 24, 26, 28], [11, 12, 13, 14, 15], [0] * 5, [31, 34, 37, 40, 43]
UNITS = {"length_unit": "mm", "time_unit": "day"}
X, T = np.arange(4) + 0.5, np.arange(3.0)
U = {"G1": np.outer(X, T + 1), "S": np.outer(X[::-1], T + 2)}


@pytest.fixture(scope="module")
def both(film):
    """Each colour's cells are numbered from 1."""
    return pd.concat([film(1, RED).assign(population="red"), film(0, GREEN).assign(population="green")]).reset_index(
        drop=True
    )


def counts(well):
    return [[len(xy) for xy in part.cells] for part in well.parts]


def noted(well, words):
    return any(words in note for note in notes(well))


@pytest.mark.parametrize("header", ["population", "Channel", "Cell Type", "colour", "Metadata_Color"])
def test_populations_are_read_or_merged_or_split(both, load, header):
    rows = both.rename(columns={"population": header})
    (well,) = load(rows)
    assert (well.populations, counts(well)) == (("green", "red"), [GREEN, RED])
    assert [len(set(np.concatenate(part.tracks))) for part in (well, *well.parts)] == [43, 28, 15]
    assert load(rows.sample(frac=1, random_state=0))[0].digest() == well.digest()
    assert counts(*load(rows, columns="population=")) == [ALL]
    assert [counts(well) for well in load(rows, columns=f"condition={header}")] == [[GREEN], [RED]]


def test_one_value_is_one_population(film, load):
    assert load(film().assign(population="red", colour="red"))[0].digest() == load(film())[0].digest()


def test_case_and_spaces_make_no_new_population(both, load):
    typed = both.assign(population=both.population.mask(both.index % 7 == 0, " " + both.population.str.upper()))
    assert load(typed)[0].digest() == load(both)[0].digest()


def test_the_column_that_divides_the_well_is_taken(both, load):
    rows = both.rename(columns={"population": "cell type"})
    for extra in ({"channel": 1}, {"colour": both.population.str[0]}, {"channel": both.x + both.y}):
        assert counts(*load(rows.assign(**extra))) == [GREEN, RED]
    assert counts(*load(both.rename(columns={"population": "phase"}), columns="population=phase")) == [GREEN, RED]


def test_a_cell_that_switches_keeps_its_track(film, load):
    rows = film(0, GREEN)
    (well,) = load(rows.assign(population=np.where((rows.cell <= 12) & (rows.frame > 0), "S", "G1")))
    assert counts(well) == [[20, 10, 12, 14, 16], [0, 12, 12, 12, 12]]
    assert set(well.parts[1].tracks[1]) < set(well.parts[0].tracks[0])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a", "b", ""], "line 4 has nothing"),
        (["a", "NA"], "line 3"),
        (list("abcde"), "at most 4"),
        (["red"] * 35 + ["rde"], "only 1 of all rows"),
    ],
)
def test_blanks_and_too_many_are_refused_until_merged(film, load, advice, names, cause):
    rows = film().assign(population=np.resize(names, 36))
    assert counts(*load(rows, columns=advice(rows, cause)[-1])) == [[10, 12, 14]]


@pytest.mark.parametrize("labels", [{"header": "cell type"}, {"header": "population", "condition": True}])
def test_a_type_that_differs_only_between_wells_is_no_population(both, load, labels):
    plain = both.assign(well=both.population, condition=both.population if "condition" in labels else "")
    wells = load(plain.rename(columns={"population": labels["header"]}))
    assert [well.digest() for well in wells] == [well.digest() for well in load(plain.drop(columns="population"))]
    assert noted(wells[0], "No well mixes") == ("condition" not in labels)


def test_cells_listed_for_each_channel_count_once(both, load):
    rows = both.drop(columns="cell").rename(columns={"population": "cell type"})
    (well,) = load(pd.concat([rows.assign(Channel=channel) for channel in (1, 2, 3)]))
    assert counts(well) == [GREEN, RED] and noted(well, "counted once")


def test_a_channel_that_shows_all_nuclei_is_refused(film, load):
    rows = film(0, [200] * 3).drop(columns="cell")
    marked = rows[::2].assign(channel="GFP", x=rows.x + 0.3)
    with pytest.raises(CellpdeError, match="of 'GFP' lie on cells of 'H2B'"):
        load(pd.concat([rows.assign(channel="H2B"), marked]))
    others = film(1, [130] * 3).drop(columns="cell").assign(channel="GFP")
    assert noted(*load(pd.concat([rows.assign(channel="RFP"), marked, others])), "lie on cells")


@pytest.mark.parametrize("frame", [0, 2, 4])
def test_a_frame_without_a_colour_is_left_out(both, load, frame):
    (well,) = load(both.query(f"population == 'green' or frame != {frame}"))
    assert counts(well) == np.delete([GREEN, RED], frame, 1).tolist()
    assert noted(well, f"without 'red': {frame + 1};")


def test_channels_imaged_in_turn(both, load):
    def stamped(seconds):
        t = 1800 * both.frame + seconds * (both.population == "red")
        return load(both.drop(columns="frame").assign(**{"t (s)": t}), frame_interval=None, time_unit=None)

    assert counts(*stamped(5)) == [GREEN, RED]
    with pytest.raises(CellpdeError, match="the same time or frame number"):
        stamped(300)


@pytest.mark.parametrize("pattern", ["{replicate}_{population}.csv", "{population}/{replicate}_{frame}.csv", None])
def test_folders_with_a_monoculture(both, load, pattern):
    rows = pd.concat(
        [both.assign(replicate="A"), both.query("population == 'red'").assign(replicate="B", population="Red")]
    )
    roles = [role for role in ("replicate", "population", "frame") if role in (pattern or "replicate")]
    for labels, own in rows.groupby(roles):
        path = Path("films", (pattern or "{replicate}.csv").format(**dict(zip(roles, labels))))
        path.parent.mkdir(exist_ok=True, parents=True)
        own.drop(columns=roles).to_csv(path, index=False)
    mixed, alone = load("films", name_pattern=pattern, field="600x600")
    assert (mixed.name, alone.name, mixed.populations) == ("A", "B", alone.populations)
    assert dict(zip(map(str.lower, alone.populations), zip(counts(mixed), counts(alone)))) == {
        "green": (GREEN, NONE),
        "red": (RED, RED),
    }
    assert counts(load("films", name_pattern=pattern, columns="population=")[0]) == [ALL]


def test_a_file_without_populations_among_others_is_refused(both, film, load):
    Path("films").mkdir()
    both.to_csv("films/A.csv", index=False)
    film().to_csv("films/B.csv", index=False)
    with pytest.raises(CellpdeError, match="'B' names none of them"):
        load("films")


def test_masks_of_each_channel(load):
    Path("masks").mkdir()
    for name, cells in (("gfp", 12), ("rfp", 9)):
        masks = np.zeros((3, 300, 300), np.uint16)
        for label, (x, y) in enumerate(np.random.default_rng(cells).integers(0, 297, (cells, 2)), 1):
            masks[:, y : y + 3, x : x + 3] = label
        tifffile.imwrite(f"masks/{name}.tif", masks, photometric="minisblack")
    (well,) = load("masks", name_pattern="{population}.tif")
    assert (well.name, well.populations, counts(well)) == ("masks", ("gfp", "rfp"), [[12] * 3, [9] * 3])


def test_grids_in_each_layout():
    def table(name, u):
        return pd.DataFrame({"population": name, "x": X.repeat(3), "t": np.tile(T, 4), "density": u.ravel()})

    Path("each").mkdir()
    np.savez("one.npz", x=X, t=T, population=["S", "G1"], u=[U["S"], U["G1"]])
    for name, u in U.items():
        np.savez(f"each/{name}.npz", x=X, t=T, u=u)
    rows = pd.concat([table(name, u) for name, u in (U | {"Total": sum(U.values())}).items()])
    for source, pattern in ((rows, None), ("one.npz", None), ("each", "{population}.npz")):
        (well,) = read_wells(source, Data(**UNITS, name_pattern=pattern))
        assert {name: part.u[:, 0].tolist() for name, part in zip(well.populations, well.parts)} == {
            name: u.tolist() for name, u in U.items()
        }
        (merged,) = read_wells(source, Data(**UNITS, name_pattern=pattern, columns="population="))
        assert well.populations == ("G1", "S") and not merged.populations and np.array_equal(merged.u, well.u)
    (rings,) = read_wells(rows.assign(x=rows.x - 0.5).rename(columns={"x": "radius"})[:23], Data(**UNITS))
    assert rings.parts[0].u.ravel() == pytest.approx([*U["G1"].ravel()[3:-1], np.nan], nan_ok=True)


def test_inspect_shows_them(both, capsys):
    both.to_csv("cells.csv", index=False)
    command = ["inspect", "cells.csv", "--pixel-size", "1", "--frame-interval", "1", "--time-unit", "h"]
    main([*command, "--json"])
    (well,) = json.loads(capsys.readouterr().out)["replicates"]
    assert well["populations"] == [{"name": "green", "cells": GREEN}, {"name": "red", "cells": RED}]
    main([*command, "--picture", "cells.svg"])
    assert "11 to 15 of red" in capsys.readouterr().out and "cells  red" in Path("cells.svg").read_text("utf-8")
