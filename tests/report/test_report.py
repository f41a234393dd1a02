import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
import yaml

from cellpde.config import Settings
from cellpde.io.outline.record import Circle, Outline
from cellpde.io.screening import screened
from cellpde.likelihood.tracks.motion import motion_of
from cellpde.report import latex, methods
from cellpde.report.answer import opening
from cellpde.report.laws import overview
from cellpde.report.maps import maps, preview
from cellpde.report.mathml import typeset
from cellpde.report.names import labels
from cellpde.report.page import page as html
from cellpde.report.profiles import density
from cellpde.report.write import draw_well, write_report
from cellpde.result import Result
from cellpde.simulation.scenario import Scenario

HOSTILE = "<script>alert(1)</script>"
SPLIT_NUMBERS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
    while (texts.nextNode()) {
        const node = texts.currentNode, range = document.createRange();
        if (node.parentElement.closest('code, pre, .pairs')) continue;
        for (const found of node.data.matchAll(/-?\\d[\\d,.]*\\d(e[+-]\\d+)?/g)) {
            range.setStart(node, found.index), range.setEnd(node, found.index + found[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) split.push(found[0]);
        }
    }
    return split;
}"""


def changed(record, **fields):
    return record.model_copy(update=fields)


def check_both_widths(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (1200, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SPLIT_NUMBERS) == []
        box = page.locator("img").first.bounding_box()
        assert (box["height"] > box["width"]) == (width == 390)  # its panels fold into a column


@pytest.fixture(scope="module")
def figures(fitted):
    folder = min(fitted.glob("out/figures/*/"))
    return {path.stem: path.read_text("utf-8") for path in folder.iterdir()}


@pytest.fixture(scope="module")
def eventful(result, figures, tmp_path_factory):
    """One condition with simulated tracks, a lag and a rejected well; and its report's folder."""
    film = Scenario("constant", frames=17, hours=8, size=(0.9, 0.7), persistence_hours=1.5, tracks=True, turnover=0.3)
    first, second, third = (changed(well, condition="") for well in result.replicates[:3])
    wells = [
        changed(first, name="a_very_long_name_without_any_space_" * 2, motion=motion_of(film.simulate())),
        changed(second, rate_factor=np.linspace(0.4, 1, len(second.t))),
        changed(third, name="murky", check=changed(third.check, problems=["it misses the counts"])),
    ]
    eventful, folder = Result.of(wells, wells, Settings(seed=7), "cells.csv"), tmp_path_factory.mktemp("eventful")
    write_report(eventful, [figures] * 3, folder)
    return eventful, folder


def test_the_report_opens_with_the_answer_offline_and_names_stay_text(fitted, result, page):
    requests, dialogs = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", dialogs.append)
    page.goto((fitted / "out/report.html").as_uri())
    assert "drug & <b>, against control" in page.locator("h1 + #answer").inner_text()
    laws = page.locator("#laws")
    assert all(words in laws.inner_text() for words in ("µm²/h", "mm²/day", "Identified", "drug & <b>"))
    assert laws.locator("math").first.bounding_box()["width"] > 0 and result.pooled[0].G.latex in laws.text_content()
    assert any(HOSTILE in summary for summary in page.locator("summary").all_inner_texts())
    assert "Read as" not in page.content() and "T is a lag" not in page.content()
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    files = {path.relative_to(fitted / "out").as_posix() for path in fitted.glob("out/**/*.*")}
    assert {name for name in files if name.endswith((".svg", ".tex", ".bib"))} <= set(links) <= files
    assert (page.locator("script").count(), dialogs) == (0, [])
    assert all(url.startswith(("file:", "data:")) for url in requests)

    # In print, the wells that are closed on screen show too, with every figure.
    assert not page.locator(".well img").first.is_visible()
    page.emulate_media(media="print")
    assert page.locator(".well img").evaluate_all("images => images.every(image => image.checkVisibility())")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > len(result.replicates)
    assert page.locator("img").evaluate_all("images => images.every(image => image.naturalWidth > 0)")


def test_the_report_reads_at_both_widths(eventful, page):
    page.goto((eventful[1] / "report.html").as_uri())
    check_both_widths(page)
    assert page.locator("#pde").text_content().count("T(t)") == 1
    assert "It was left out of the pooled law" in page.locator(".warning").first.inner_text()
    assert all(name in page.locator("#motion").text_content() for name in ("persistence", "own D", "division", "death"))


def test_a_co_culture_reads_at_both_widths_and_in_print(co_culture, page):
    stored = co_culture.model_dump_json().replace("green", HOSTILE).replace('"red"', f'"{"a_long_name_" * 5}"')
    renamed = Result.model_validate_json(stored)
    write_report(renamed, [draw_well(renamed[0])] * 2, folder := Path("out").resolve())
    page.goto((folder / "report.html").as_uri())
    assert " ".join(page.locator("h1 + #answer p").all_inner_texts()) == " ".join(
        own.statement for own in renamed.pooled[0].answers
    )
    assert page.locator("#answer .effect").count() == sum(own.differs for own in renamed.pooled[0].answers)
    assert page.locator("#pde p").count() == 2 and HOSTILE in page.locator("#legend").inner_text()
    assert "add wells at" in page.locator("#laws").inner_text()
    assert renamed.pooled[0].D.bound not in page.content() and page.locator("script").count() == 0
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert {"answers.csv", "figures/phase_1.svg"} <= set(links) and all((folder / link).exists() for link in links)
    check_both_widths(page)
    page.emulate_media(media="print")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 2
    assert page.locator("img").evaluate_all("images => images.filter(image => image.naturalWidth).length") == 10


def test_a_large_plate_links_most_figures(result, figures):
    plate = changed(result, replicates=[result[0]] * 30)
    text = html(plate, {"laws": figures["laws"]}, {str(k): figures for k in range(30)})
    assert text.count("<img") == 31 and 'href="figures/29/maps.svg"' in text


def test_a_trend_is_claimed_only_beyond_the_band(result):
    pooled = result.pooled[0]
    rising = np.linspace(1, 2, len(pooled.u))
    for spread, words in ((0.1, "rises"), (0.6, "no clear trend")):
        law = changed(pooled.D, identified=True, mean=rising, lower=rising - spread, upper=rising + spread)
        assert words in opening(changed(result, differences=[], pooled=[changed(pooled, D=law)]))[0].lead


def test_the_pooled_law_of_one_condition_is_drawn(eventful):
    (pooled,), figure = eventful[0].pooled, overview(eventful[0])
    drawn = [line.get_ydata() for line in figure.axes[1].lines]
    assert all(any(np.array_equal(y, own) for y in drawn) for own in (pooled.G.mean[::3], pooled.G(pooled.u[::3])))
    assert " murky (left out)" in [text.get_text() for text in figure.axes[-1].get_legend().texts]


def test_a_figure_is_a_fresh_one_in_the_current_style(result):
    density(result[0]).axes[0].set_yscale("log")
    with mpl.rc_context({"axes.facecolor": "k"}):
        assert density(result[0]).axes[0].get_facecolor() == (0, 0, 0, 1)
    axes = density(result[0]).axes[0]
    assert (axes.get_yscale(), axes.get_facecolor()) == ("linear", (1, 1, 1, 1))


def test_tracks_reach_the_terminal_the_table_and_a_figure(eventful):
    result, folder = eventful
    found, table = result[0].motion, result.table("motion").set_index("quantity")
    assert f"persistence time: {24 * found.persistence.value:.3g} h" in str(result) and "equation's D" in str(result)
    assert list(table.index) == ["persistence", "diffusion", "variety", "division", "death"]
    assert table.loc["death", "upper"] == found.death.upper
    assert "Fürth" in (folder / "figures/motion.svg").read_text("utf-8")


def test_the_methods_follow_the_settings_and_cite_what_was_used(eventful):
    result, folder = eventful
    assert all(words in (folder / "methods.txt").read_text("utf-8") for words in ("seed 7", "1 well failed", "Operon"))
    paper = changed(result, settings=Settings.build({"preset": "paper", "symbolic.engine": "pysr"}).of_method())
    assert all(words in methods.paragraph(paper) for words in ("PySR", "after 500", "not calibrated"))
    assert "{pysr," in methods.bibtex(paper) and "Operon" not in methods.bibtex(paper)
    cited = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8"))
    assert cited["references"][0]["url"] in methods.bibtex(paper)


def test_latex_has_the_equation_its_lag_units_and_intervals(eventful):
    text = (eventful[1] / "equations.tex").read_text("ascii")
    assert all(part in text for part in (r"{\partial t} = T(t)", "mm$^2$/day", " to ", "(left out,", r"\allowbreak"))
    bounded = changed(well := eventful[0][0], G=changed(well.G, bound="about 1.5·(1 - u/1774)"))
    assert latex.document(changed(eventful[0], replicates=[bounded])).isascii()


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("1.5e-05*u**2 - 0.25", "1.5×10−5u2 −0.25"),
        ("1.4*(1 - u/1800.4)", "1.4(1−u1800)"),
        ("-(u + 1)**0.5*2 - (3 - log(u))", "−(u+1)0.5·2 −(3−ln(u))"),
    ],
)
def test_typesetting_keeps_signs_and_brackets(expression, shown):
    assert "".join(ElementTree.fromstring(f"<p>{typeset(expression)}</p>").itertext()) == shown


@pytest.mark.parametrize("around", ["", "a long description of the medium " * 4])
def test_long_names_stay_distinct(around):
    names = [f"{around}cytochalasin D at {dose} nM in serum-free medium {around}" for dose in (10, 100)]
    first, second = labels(names)
    assert first != second and (around or "100 nM" in second)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_profile_runs_across_the_wound(result, axis):
    data = result[0].maps.data.copy()
    np.moveaxis(data, axis, 0)[:] = 1000
    np.moveaxis(data, axis, 0)[3:5] = 0
    figure = density(changed(result[0], maps=changed(result[0].maps, data=data)))
    assert {axes.get_xlabel() for axes in figure.axes} == {f"{'xy'[axis]} (mm)"}
    assert np.ptp(figure.axes[0].lines[0].get_ydata()) == 1000


def test_maps_have_a_true_scale_bar_and_the_outline(result):
    circle = Circle(centre=(0.45, 0.35), radius=0.3)
    well = changed(result[0], outline=Outline.box((0.15, 0.05), (0.75, 0.65), circle=circle))
    round_well = screened(Scenario("constant", frames=6, hours=16, seeding="even", round_well=1.0).simulate())
    for figure, diameter in ((maps(well), 0.6), (preview([round_well]), 1.0)):
        lines = {line.get_gid(): line for line in figure.axes[0].lines}
        (microns,) = (float(text.get_text()[:-3]) for text in figure.axes[0].texts if text.get_text().endswith("µm"))
        across = np.nanmax(y := lines["outline"].get_ydata()) - np.nanmin(y)
        assert across / np.ptp(lines["scale-bar"].get_xdata()) * microns / 1e3 == pytest.approx(diameter, rel=0.01)


def test_no_cell_of_a_csv_is_a_formula(fitted):
    cells = [
        cell for path in fitted.glob("out/*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row
    ]
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


def test_names_stay_text_in_latex_figures_and_file_names(fitted):
    assert r"{\$a\_1\$} (" in (fitted / "out/equations.tex").read_text()
    assert len(list(fitted.glob("out/figures/*/laws.svg"))) == 4
    assert "drug & <b>" in "".join(ElementTree.parse(fitted / "out/figures/laws.svg").getroot().itertext())
