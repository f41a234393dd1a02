import csv
from xml.etree import ElementTree

HOSTILE = "<script>alert(1)</script>"


def test_the_report_opens_with_the_answer_offline_and_names_stay_text(fitted, result, page):
    requests, dialogs = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", dialogs.append)
    page.goto((fitted / "out/report.html").as_uri())
    answer = page.locator("table").first.inner_text()
    assert all(words in answer for words in (str(result.pooled[0].G), "µm²/h", "mm²/day", "Identified", "drug & <b>"))
    assert any(HOSTILE in summary for summary in page.locator("summary").all_inner_texts())
    page.locator("summary").first.click()
    for image in page.locator("img:visible").all():
        image.scroll_into_view_if_needed()
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert (page.locator("script").count(), dialogs) == (0, [])
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_no_cell_of_a_csv_is_a_formula(fitted):
    cells = [
        cell for path in fitted.glob("out/*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row
    ]
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


def test_names_stay_text_in_latex_and_file_names(fitted):
    assert r"{\$a\_1\$} &" in (fitted / "out/equations.tex").read_text()
    assert len(list(fitted.glob("out/figures/*/laws.svg"))) == 4


def test_names_stay_text_in_figures(fitted):
    assert "drug & <b>" in "".join(ElementTree.parse(fitted / "out/figures/laws.svg").getroot().itertext())
