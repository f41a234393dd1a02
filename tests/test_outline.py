"""Walls are found, and fronts are left alone."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from cellpde.errors import CellpdeError
from cellpde.io.outline.crop import cropped
from cellpde.io.outline.find import find_outline
from cellpde.io.outline.record import Circle, Mask, Outline, Strip
from cellpde.io.well import Well
from cellpde.simulation.scenario import Scenario

SIZE = (1.41, 1.05)
CENTRE = np.divide(SIZE, 2)
FILM = Scenario("constant", frames=8, hours=16)
SHAPES = {
    "scratch": lambda xy: np.abs(xy[:, 0] - 0.7) > 0.2,
    "half": lambda xy: xy[:, 0] < 0.7,
    "disc": lambda xy: np.linalg.norm(xy - CENTRE, axis=1) < 0.4,
}


def well_of(cells, origin=(0.0, 0.0)):
    return Well.from_cells("well", "", np.arange(len(cells)) / 6, tuple(cells), SIZE, (15, 11), origin)


def mixed(allowed, seed=0, count=1500):
    """Cells that take new places in every frame, wherever they are allowed."""
    return [xy[allowed(xy)] for xy in np.random.default_rng(seed).random((10, count, 2)) * SIZE]


def enclosed(path):
    return abs(path[:-1, 0] @ path[1:, 1] - path[1:, 0] @ path[:-1, 1]) / 2


@pytest.mark.parametrize("figures", [{"seeding": name} for name in ("scratch", "disc", "even")] + [{"lattice": 0.02}])
def test_an_ordinary_well_is_its_own_rectangle(figures):
    well = replace(FILM, **figures).simulate()
    outline = find_outline(well)
    assert outline.describe() == "Cells can be in the whole field, 1.410 x 1.050 mm."
    assert cropped(well, outline) is well


@pytest.mark.parametrize(("figures", "margin"), [({"oversize": 0.06}, 0), ({"border": 0.015}, 0.015)])
def test_empty_margins_are_trimmed(figures, margin):
    outline = find_outline(replace(FILM, **figures).simulate())
    assert [*outline.low, *outline.high] == pytest.approx([margin, margin, 1.41 - margin, 1.05 - margin], abs=0.002)
    assert outline.is_rectangle and not outline.strays


@pytest.mark.parametrize("seeding", ["even", "disc"])
def test_a_stray_row_moves_nothing(seeding):
    plain, well = (replace(FILM, seeding=seeding, stray=stray, tracks=True).simulate() for stray in (0, 0.3))
    outline = find_outline(well)
    assert outline.high[0] == pytest.approx(np.vstack(plain.cells)[:, 0].max()) and outline.strays == 1
    well = cropped(well, outline)
    assert all(map(np.array_equal, well.cells, plain.cells)) and all(map(np.array_equal, well.tracks, plain.tracks))


@pytest.mark.parametrize(("diameter", "off_centre"), [(1.0, (0, 0)), (1.5, (0, 0)), (2.4, (0.6, 0.25))])
def test_a_round_well_is_found_whole_or_in_arcs(diameter, off_centre):
    well = replace(FILM, seeding="scratch", round_well=diameter, off_centre=off_centre).simulate()
    outline = find_outline(well)
    assert [*outline.circle.centre, outline.circle.radius] == pytest.approx(
        [*CENTRE + off_centre, diameter / 2], abs=0.01
    )
    assert not outline.strips and Outline.model_validate_json(outline.model_dump_json()) == outline


def test_a_gap_between_tiles_is_inside_but_not_observed():
    outline = find_outline(replace(FILM, tile_gap=0.19).simulate())
    (strip,) = outline.strips
    assert (strip.axis, strip.low, strip.high) == pytest.approx((0, 0.61, 0.8), abs=0.002)
    assert outline.inside(CENTRE) and not outline.observed(CENTRE) and "is not imaged" in outline.describe()


def test_four_tiles_a_blurred_wall_and_a_speck():
    cells = mixed(lambda xy: (np.abs(xy - CENTRE) > 0.03).all(1) & (xy[:, 0] < 1.3))
    rng = np.random.default_rng(1)
    outline = find_outline(well_of([np.vstack([xy + rng.normal(0, 0.003, xy.shape), [1.35, 0.2]]) for xy in cells]))
    assert [strip.axis for strip in outline.strips] == [0, 1]
    assert outline.high[0] == pytest.approx(1.3, abs=0.01)


def released(shape, step, seed):
    """Cells that start within a stencil, and then walk."""
    start = mixed(SHAPES[shape], seed, 2500)[0]
    walked = start + np.cumsum(np.random.default_rng(seed).normal(0, step, (10, *start.shape)), axis=0)
    return well_of(SIZE - np.abs(SIZE - np.abs(walked)))


@given(st.sampled_from(list(SHAPES)), st.sampled_from([0, 0.0003, 0.001, 0.003, 0.01, 0.03]), st.integers(0, 999))
def test_a_stencilled_front_is_no_wall_at_any_speed(shape, step, seed):
    outline = find_outline(released(shape, step, seed))
    assert outline.is_rectangle and max(outline.trimmed) < 0.035


@pytest.mark.parametrize("seed", [29, 47, 66])
def test_a_colonys_leaders_are_no_strays_in_a_thin_margin(seed):
    outline = find_outline(released("disc", 0.03, seed))
    assert (outline.size, outline.strays) == (SIZE, 0)


def test_a_still_but_irregular_front_is_no_wall():
    outline = find_outline(well_of(mixed(lambda xy: xy[:, 0] < 0.8 + 0.05 * np.sin(20 * xy[:, 1]))))
    assert outline.is_rectangle and max(outline.trimmed) < 0.005


@given(st.tuples(*[st.floats(0.02, 0.3)] * 4), st.floats(-50, 50), st.integers(0, 999))
@example((0.257, 0.068, 0.065, 0.02), 0, 1034)  # by chance, the twenty cells nearest one wall come late
def test_any_walled_rectangle_is_found_on_the_datas_own_axes(margins, offset, seed):
    low, high = np.array(margins[:2]), np.subtract(SIZE, margins[2:])
    well = well_of(mixed(lambda xy: ((xy > low) & (xy < high)).all(1), seed), (offset, -offset))
    outline = find_outline(well)
    assert np.subtract([outline.low, outline.high], well.origin) == pytest.approx(np.array([low, high]), abs=0.002)
    small = cropped(well, outline)
    assert small.cells[3] + small.origin == pytest.approx(well.cells[3] + well.origin)


@given(st.integers(0, 40), st.sampled_from([None, "circle"]), st.booleans())
def test_a_few_cells_cut_nothing(count, choice, in_line):
    cells = mixed(lambda xy: xy[:, 0] >= 0, count, count)
    well = well_of([xy * [1, not in_line] for xy in cells])
    outline = find_outline(well, choice)
    assert outline.strays <= 1 if choice else outline.is_rectangle and not outline.strays


def test_cropping_gives_the_density_over_the_open_area():
    circle, strip = Circle(centre=(0.7, 0.5), radius=0.5), Strip(axis=0, low=0.53, high=0.72)
    outline = Outline.box((0.2, 0), (1.2, 1), circle=circle, strips=[strip])
    u = cropped(well_of(mixed(outline.observed, count=100_000)), outline).u.mean(-1)
    assert u.shape == (10, 10) and np.isnan(u[[0, 3, 4], [0, 5, 5]]).all()
    assert u[np.isfinite(u)] == pytest.approx(100_000 / np.prod(SIZE), rel=0.06)
    assert list(map(enclosed, outline.paths())) == pytest.approx([np.pi / 4, 0.19], rel=0.001)


def test_clearance_is_the_distance_to_what_is_not_observed():
    points = np.array([[0.5, 0.5], [0.5, 0.05], [0.75, 0.5], [0.65, 0.5]])
    circle, strip = Circle(centre=(0.5, 0.4), radius=0.5), Strip(axis=0, low=0.7, high=0.8)
    outline = Outline.box((0, 0), (1, 1), circle=circle, strips=[strip])
    assert outline.clearance(points) == pytest.approx([0.2, 0.05, -0.05, 0.05])
    pixels = np.ones((100, 100), bool)
    pixels[70:80] = False
    masked = Outline.box((0, 0), (1, 1), mask=Mask.of(pixels))
    assert masked.clearance(points) == pytest.approx([0.2, 0.05, 0, 0.05], abs=0.011)


def test_a_given_outline_overrides_the_search():
    still = well_of([mixed(SHAPES["disc"], count=6000)[0]] * 4)
    assert find_outline(still).circle is None
    assert find_outline(still, "circle").circle.radius == pytest.approx(0.4, abs=0.003)
    colony = replace(FILM, seeding="disc", motility=0.1).simulate()
    assert find_outline(colony, "circle").circle.radius == pytest.approx(0.525)
    assert find_outline(well_of(mixed(SHAPES["half"])), "rectangle").size == SIZE


def test_an_image_is_stretched_over_the_field():
    pixels = np.zeros((10, 20), np.uint8)
    pixels[:5, :10] = pixels[5:8, :2] = 1
    Image.fromarray(pixels).save("mask.png")
    well = well_of(mixed(lambda xy: (xy < CENTRE).all(1)))
    outline = Outline.model_validate_json(find_outline(well, "mask.png").model_dump_json())
    assert outline.size == pytest.approx((0.705, 0.84))
    assert outline.inside(np.array([[0.1, 0.8], [0.5, 0.8], [0.5, 0.2]])).tolist() == [True, False, True]
    assert enclosed(*outline.paths()) == pytest.approx(0.28 * np.prod(SIZE), rel=0.02)
    for name, image, message in [("flipped.png", pixels[::-1], "zero pixels"), ("dark.png", 0 * pixels, "every pixel")]:
        Image.fromarray(image).save(name)
        with pytest.raises(CellpdeError, match=message):
            find_outline(well, name)
    with pytest.raises(CellpdeError, match="rectangle, circle or an image"):
        find_outline(well, "oval")


def test_a_grid_keeps_its_bins_and_loses_those_outside():
    grid = Well("grid", "", np.arange(3.0), np.ones((10, 10, 3)), (1.0, 1.0))
    assert np.array_equal(cropped(grid, find_outline(grid)).u, grid.u)
    u = cropped(grid, find_outline(grid, "circle")).u
    assert np.isnan(u[0, 0]).all() and (u[2:8, 2:8] == 1).all()
    with pytest.raises(CellpdeError, match="a profile has no outline"):
        find_outline(replace(grid, u=np.ones((10, 1, 3))), "circle")
