from dataclasses import replace

import numpy as np
import pytest

from cellpde.io.screening import screened
from cellpde.io.store import load_well, save_well
from cellpde.io.well import Well


def counted():
    """Cells of population b lie right of x = 0.4 mm, and so switch as they cross it. The third frame is bad."""
    rng = np.random.default_rng(0)
    walks = (rng.uniform(0, 1, (900, 2)) + rng.normal(0, 0.01, (8, 900, 2)).cumsum(0)).clip(0, 1)
    walks = walks[:, np.hypot(*(walks - 0.5).T).max(1) < 0.5]
    cells = tuple(xy[: 300 if frame == 2 else None] for frame, xy in enumerate(walks))
    well = Well.from_cells("w", "", np.arange(8.0), cells, (1.0, 1.0), (10, 10))
    kinds, tracks = tuple(1 * (xy[:, 0] > 0.4) for xy in cells), tuple(np.arange(len(xy)) for xy in cells)
    return replace(well, populations=("a", "b", "c"), kinds=kinds, tracks=tracks)


def gridded():
    layers = np.array([part.u for part in counted().parts])
    return replace(counted(), cells=None, kinds=None, tracks=None, layers=layers)


@pytest.mark.parametrize("outline", ["rectangle", "circle"])
@pytest.mark.parametrize("make", [counted, gridded])
def test_parts_add_up_through_screening_and_storage(make, outline, tmp_path):
    save_well(saved := screened(make(), outline).first(5), tmp_path / "well.npz")
    well = load_well(tmp_path / "well.npz")
    assert (well.digest(), well.populations, list(well.t)) == (saved.digest(), ("a", "b", "c"), [0, 1, 3, 4, 5])
    a, b, c = well.parts
    assert a.u + b.u == pytest.approx(well.u, nan_ok=True)
    assert np.isnan(well.u).any() == (outline == "circle")
    assert all(np.array_equal(np.isnan(part.u), np.isnan(well.u)) for part in (a, b, c))
    assert np.nansum(a.u[5:]) == np.nansum(b.u[:3]) == np.nansum(c.u) == 0
    assert a.parts == (a,)


def test_a_cell_that_switches_keeps_its_track():
    well = counted()
    a, b, _ = well.parts
    assert {*a.tracks[0]} & {*b.tracks[-1]}
    assert np.array_equal(b.cells[-1], well.cells[-1][b.tracks[-1]])


def test_the_digest_knows_who_is_who():
    well = counted()
    others = replace(well, populations=("a", "b", "d")), replace(well, kinds=tuple(1 - own for own in well.kinds))
    assert len({each.digest() for each in (well, *others)}) == 3
