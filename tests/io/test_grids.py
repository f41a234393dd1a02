"""Densities in an .npz or a long table."""

import numpy as np
import pandas as pd
import pytest

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells

X, Y, T = np.array([25.0, 75, 125, 175, 225]), np.array([-10.0, 10]), np.array([0.0, 12, 24, 48])
U = np.arange(1, 41).reshape(5, 2, 4) * 1e-5
UNITS = Data(length_unit="um", time_unit="h")


@pytest.fixture
def read(tmp_path):
    def read(options=UNITS, **changes):
        arrays = {"x": X, "y": Y, "t": T, "u": U} | changes
        np.savez(tmp_path / "disc.npz", **{key: array for key, array in arrays.items() if array is not None})
        return read_wells(tmp_path / "disc.npz", options)[0]

    return read


def long_table():
    return pd.DataFrame({"density": U.ravel()}, pd.MultiIndex.from_product([X, Y, T], names=list("xyt"))).reset_index()


def test_a_grid_keeps_its_centres(read):
    well = read()
    assert (well.name, well.cells, well.t.tolist()) == ("disc", None, [0, 0.5, 1, 2])
    assert well.u == pytest.approx(U * 1e6)
    assert np.concatenate(well.centres) * 1e3 == pytest.approx([*X, *Y])


def test_a_profile_is_a_strip_one_millimetre_wide(read):
    for well in (read(y=None, u=U[:, 0]), read(y=Y[:1], u=U[:, :1])):
        assert well.u[:, 0] == pytest.approx(U[:, 0] * 1e6)
        assert well.size == pytest.approx((0.25, 1.0))


def test_order_and_layout_change_nothing(read):
    assert read(x=X[::-1], t=T[[2, 0, 1, 3]], u=U[::-1, :, [2, 0, 1, 3]]).digest() == read().digest()
    assert read_wells(long_table().sample(frac=1, random_state=0), UNITS)[0].u == pytest.approx(read().u)


def test_what_is_missing_is_not_observed():
    rows = long_table().query("x != 125").assign(density=lambda rows: rows.density.mask(rows.t == 12))
    rows.loc[0, "density"] = -1e-6
    (well,) = read_wells(rows, UNITS)
    assert well.t.tolist() == [0, 1, 2]
    assert np.isnan(well.u).any((1, 2)).tolist() == [False, False, True, False, False]
    assert well.u[0, 0, 0] == pytest.approx(-1)


def test_a_density_may_state_its_own_unit():
    assert read_wells(long_table().rename(columns={"density": "Density (cells/mm²)"}), UNITS)[0].u == pytest.approx(U)


def test_two_densities_for_one_bin_are_refused():
    with pytest.raises(CellpdeError, match="replicate=HEADER"):
        read_wells(pd.concat([long_table(), long_table().assign(density=1)]), UNITS)
    with pytest.raises(CellpdeError, match="replicate=dish"):
        read_wells(pd.concat([long_table().assign(dish=dish) for dish in "ab"]), UNITS)


def test_duplicate_rows_count_once():
    (well,) = read_wells(pd.concat([long_table()] * 2), UNITS)
    assert well.u == pytest.approx(U * 1e6)
    assert "left out 40" in well.remarks[-1]


def test_merged_populations_add_up_where_all_are_observed():
    rows = pd.concat([long_table().assign(population="G1")[1:], long_table().assign(population="S")])
    (well,) = read_wells(rows, UNITS.model_copy(update={"columns": "population="}))
    assert np.isnan(well.u[0, 0, 0])
    assert well.u.ravel()[1:] == pytest.approx(2e6 * U.ravel()[1:])


@pytest.mark.parametrize(("first", "inner", "rings"), [(25, 0, 5), (525, 0.5, 5), (0, 0.025, 4)])
def test_a_radius_gives_rings(read, first, inner, rings):
    rows = long_table().query("y == 10").drop(columns="y").assign(x=lambda rows: rows.x - 25 + first)
    (listed,) = read_wells(rows.rename(columns={"x": "Radius"}), UNITS)
    for well in (listed, read(x=None, y=None, radius=X - 25 + first, u=U[:, 1])):
        assert well.radial
        assert (well.origin[0], well.size[0]) == pytest.approx((inner, 0.05 * rings))
        assert well.u[:, 0] == pytest.approx(U[-rings:, 1] * 1e6)


@pytest.mark.parametrize(
    ("corner", "time", "turned"),
    [("", "{}", False), ("x (um)", "{} h", False), ("Position", "t={}", False), ("t", "{}", True)],
)
def test_a_profile_with_a_column_for_each_time(tmp_path, corner, time, turned):
    grid = pd.DataFrame(U[:, 0], X, [time.format(t) for t in T])
    (grid.T if turned else grid).to_csv(tmp_path / "wide.csv", index_label=corner)
    (well,) = read_wells(tmp_path / "wide.csv", UNITS)
    assert (well.t.tolist(), well.size[0]) == ([0, 0.5, 1, 2], pytest.approx(0.25))
    assert well.u[:, 0] == pytest.approx(U[:, 0] * 1e6)


def test_a_grid_that_may_be_turned_is_refused(tmp_path):
    pd.DataFrame(U[:, 0], X, T).T.to_csv(tmp_path / "wide.csv")
    with pytest.raises(CellpdeError, match="write x or t"):
        read_wells(tmp_path / "wide.csv", UNITS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"options": Data(time_unit="h")}, "--length-unit"),
        ({"options": Data(length_unit="um")}, "--time-unit"),
        ({"x": np.array([0, 10, 25, 70, 90])}, "unevenly"),
        ({"x": np.array([0, 10, 20, 40, 80])}, "unevenly"),
        ({"t": np.array([0, 12, 12, 48])}, "repeats"),
        ({"u": U.T}, r"u\[x, y, t\]"),
        ({"u": None}, "it holds"),
        ({"u": U.astype(object)}, "pickle"),
        ({"u": np.where(U > 1e-4, U, -9999)}, "NaN"),
        ({"u": U * np.nan}, "three frames"),
    ],
)
def test_mistakes_get_a_message(read, changes, message):
    with pytest.raises(CellpdeError, match=f"disc.npz: .*{message}"):
        read(**changes)
