"""What a user sees of several populations."""

from dataclasses import replace

import numpy as np
import pytest

from cellpde.analysis.record import Difference, Draws
from cellpde.errors import CellpdeError
from cellpde.physics.laws import Curves
from cellpde.physics.system import System
from cellpde.report import latex, methods, text
from cellpde.report.answer import opening
from cellpde.report.hues import hues
from cellpde.report.mathml import equation_of, pressure
from cellpde.report.page import notebook_view
from cellpde.report.phase import equilibria, flow_of
from cellpde.report.roles import Label, labelled

GREEN, MAGENTA = hues(["green", "red"])
CYCLE = System(("G1", "SG2M"), ((0, 1, 1), (1, 0, 2)))
U = np.linspace(0, 2500, 26)


def changed(record, **fields):
    return record.model_copy(update=fields)


def rivals(weight):
    """Lotka and Volterra's, with r = 1, K = 2000 and both coefficients this."""
    alone, crowding = 1 - U / 2000, np.full_like(U, (1 - weight) / 2000)
    return Curves(U, *[0.01 + 0 * U, alone] * 2, crowding, crowding, system=System(("green", "red")))


def test_the_terminal_opens_with_the_answers_and_shows_no_placeholder(co_culture):
    lines, answers = str(co_culture).splitlines(), co_culture.pooled[0].answers
    assert lines[:5] == [f"{'*' if own.differs else ' '} {own.statement}" for own in answers]
    assert "u2_t = Δ(d[red]·u2) + G[red]·u2" in lines and "u2 that of red" in str(co_culture)
    assert all(co_culture.pooled[0].D.bound not in shown for shown in (str(co_culture), latex.document(co_culture)))
    assert co_culture._repr_html_().count("<img") == 2


def with_pushing(entry, pushing=True, **fields):
    return changed(entry, system=replace(entry.system, pushing=pushing), **fields)


def test_cells_that_push_get_their_own_equation_wherever_it_is_printed(co_culture):
    pushed = changed(co_culture, pooled=[with_pushing(co_culture.pooled[0])])  # its wells show none
    for shown in (str(pushed), methods.paragraph(pushed), notebook_view(pushed)):
        assert "u2_t = D[red](0)·Δu2 + ∇·(u2∇φ[red]) + G[red]·u2" in shown and "∫₀ᵘ (D(v) - D(0))/v dv" in shown
        assert "Δ(d" not in shown and "mean of D" not in shown
    assert equation_of(pushed.pooled[0].system, 1, False).striptags() == "∂u2∂t= Dred(0)Δu2 +∇·(u2∇φred) +Gredu2"
    assert pressure().striptags() == "φ(u)=∫0uD(v)−D(0)vdv" and pressure() in notebook_view(pushed)
    tex = latex.document(pushed).replace(r"_{\mbox{\scriptsize red}}", "")
    assert r"D(0)\,\Delta u_2 + \nabla \cdot (u_2\nabla \varphi) + G\,u_2" in tex and r"\frac{D(v) - D(0)}{v}" in tex
    assert all(well.system.pushing for well in pushed.starts(None, "all wells"))


def test_a_condition_whose_equation_differs_is_named(co_culture):
    both = changed(co_culture, pooled=[with_pushing(co_culture.pooled[0], own, name=str(own)) for own in (False, True)])
    for shown in (str(both), methods.paragraph(both), latex.document(both)):
        assert "In False no pushing was seen" in shown and "D(0)" in shown


def test_real_effects_come_first_and_are_told_by_population(co_culture):
    names = {"condition": "drug", "control": "none", "law": "G"}
    slower = Difference(**names, population="red", estimate=-0.5, differs=True, statement="Slower net growth of red.")
    same = Difference(**names, population="green", estimate=0.1, lower=-0.2, upper=0.4, statement="")
    first, second, *_ = opening(changed(co_culture, differences=[same, slower]))
    assert (first.effect, first.rest) == (True, slower.statement)
    assert (second.effect, second.lead) == (False, "No clear difference in net growth of green")
    assert "0.1 1/day (-0.2 to 0.4)" in second.rest


def test_tables_name_populations_only_where_there_are_some(co_culture, result):
    for name in ("equations", "constants", "candidates", "curves", "counts", "differences", "doses", "motion"):
        assert "population" in co_culture.table(name) and "population" not in result.table(name)
    laws = co_culture.table("equations").query("pooled and population == 'red'")
    assert laws[["law", "other"]].values.tolist() == [["D", ""], ["G", ""], ["G alone", ""], ["C", "green"]]
    counts = co_culture.table("counts").query("name == 'well_1'")
    assert counts.groupby("t")["data"].sum().tolist() == pytest.approx(co_culture[0].counts.data)
    assert co_culture.table("answers")["statement"].tolist() == [own.statement for own in co_culture.pooled[0].answers]


def test_a_law_is_taken_from_its_population(co_culture, result):
    with pytest.raises(CellpdeError, match=r"\.population\('green'\)"):
        _ = co_culture.D
    assert co_culture.population("red") is co_culture.pooled[0].populations[1]
    for wrong in (
        lambda: co_culture.population("blue"),
        lambda: result.population("a"),
        lambda: result.figure("phase"),
    ):
        with pytest.raises(CellpdeError, match="population"):
            wrong()


@pytest.mark.parametrize(
    "names", [("GFP", "mCherry"), ("Green", "NucRed"), ("S/G2/M", "G1"), ("cultured", "RFP"), ("GFP pos", "GFP neg")]
)
def test_a_name_gets_its_hue_in_either_order(names):
    assert hues(names) == hues(names[::-1])[::-1] == [GREEN, MAGENTA]
    assert len(set(hues([*names, "green too", "red too"]))) == 4


def test_a_map_has_each_population_in_its_own_channels(co_culture):
    drawn = co_culture.figure("maps", 0).axes[0].images[0].get_array()
    for part, channels in zip(co_culture[0].parts, ([1], [0, 2])):
        data = part.maps.data[..., part.maps.shown]
        expected = (data[..., 0].T / np.quantile(data, 0.995)).clip(0, 1)[..., None]
        first = drawn[:, : drawn[0, :, 3].argmin()]  # up to the clear gap after it
        assert np.allclose(first[:, :: first.shape[1] // len(data), channels] / 255, expected, atol=2 / 255)


def test_a_population_that_a_well_lacks_is_not_shown(co_culture):
    green, red = co_culture[0].populations
    alone = changed(
        co_culture[0], populations=[green, changed(red, counts=changed(red.counts, data=0 * red.counts.data))]
    )
    assert {label.names[0] for label in labelled(alone)} == {"green"}
    assert len(changed(co_culture, replicates=[alone]).figure("density").axes[0].lines) == 2  # its data and its fit


@pytest.mark.parametrize("weight", [0.5, 1.5])
def test_equilibria_are_those_of_lotka_and_volterra(weight):
    found = {
        tuple(np.round(point)): stable for point, stable in equilibria(flow_of(rivals(weight), (0, 1)), 2500).items()
    }
    both = round(2000 / (1 + weight))
    assert found == {(0, 0): False, (2000, 0): weight > 1, (0, 2000): weight > 1, (both, both): weight < 1}


@pytest.mark.parametrize("identified", [True, False])
def test_a_portrait_marks_equilibria_only_for_identified_laws(co_culture, identified):
    pooled, verdict = co_culture.pooled[0], {"identified": identified, "bound": "" if identified else "about 1"}
    populations = [changed(own, G=changed(own.G, **verdict)) for own in pooled.populations]
    draws = Draws(u=U, laws=np.array(rivals(0.5).laws)[:, None])
    known = changed(co_culture, pooled=[changed(pooled, populations=populations, draws=draws, answers=[])])
    lines = known.figure("phase").axes[0].lines
    assert sum(line.get_gid() == "equilibrium" for line in lines) == 4 * identified
    assert lines[0].get_ydata() == pytest.approx(co_culture[0].populations[1].counts.data / (0.9 * 0.7), rel=0.02)


def test_a_cell_cycle_is_written_with_its_switches_and_no_growth():
    assert text.pde(CYCLE) == [
        "u1_t = Δ(d[G1]·u1) - S[G1→SG2M]·u1 + 2·S[SG2M→G1]·u2",
        "u2_t = Δ(d[SG2M]·u2) + S[G1→SG2M]·u1 - S[SG2M→G1]·u2",
    ]
    assert equation_of(CYCLE, 0, True).striptags() == "∂u1∂t= T(t)[Δ(dG1u1) −SG1→SG2Mu1 +2SSG2M→G1u2]"
    assert Label("S", 1, 0, CYCLE).aspect == "division of SG2M into two of G1"
