"""report.html in headless Chromium."""

import re
import shutil

import pytest
import studies
from conftest import ROOT
from playwright.sync_api import sync_playwright

AXE = ROOT / "target/ci/node_modules/axe-core/axe.min.js"
NAMES = ["smallest", "students", "adults", "large", "hostile"]
LAYOUT_FAULTS = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
  return labels.flatMap(([text, box], index) => [
    ...(box.left < frame.left - 0.5 || box.right > frame.right + 0.5 || box.top < frame.top || box.bottom > frame.bottom
      ? [`clipped: ${text}`] : []),
    ...labels.slice(0, index).filter(([, other]) => meet(box, other)).map(([other]) => `${text} overlaps ${other}`),
  ]);
})"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return {name: getattr(studies, name)(tmp_path_factory.mktemp(name) / "out") for name in NAMES}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, results):
    """Opens a report. Afterwards, its console must be clean, and it must have requested nothing but itself."""
    pages, noise = [], []

    def open_report(name, width=1200, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        address = results[name].report.as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.on("request", lambda request: request.url == address or noise.append(request))
        page.goto(address)
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not noise


@pytest.mark.parametrize("name", NAMES)
def test_it_passes_the_accessibility_check(show, name):
    page = show(name)
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")["violations"]
    assert [(fault["id"], fault["nodes"][0]["html"]) for fault in violations] == []


@pytest.mark.parametrize("name", NAMES)
def test_without_javascript_it_is_whole_fits_a_phone_and_no_label_is_clipped_or_overlaps(show, results, name):
    page = show(name, 375, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("svg:visible").count() == len(list((results[name].folder / "figures").iterdir())) > 0
    assert page.locator("figure").count() == page.locator("figure > figcaption").count()
    for font in ("Liberation Sans", "DejaVu Sans"):
        page.evaluate(
            "(font) => document.querySelectorAll('svg').forEach((svg) => svg.setAttribute('font-family', font))", font
        )
        assert page.evaluate(LAYOUT_FAULTS) == []


def test_a_large_study_is_filtered_and_sorted(show):
    page = show("large")
    table = page.locator(".exhibit", has_text="Bias against the humans")
    rows = table.locator("tbody tr:visible")
    assert rows.count() == 24
    page.get_by_label("Model").first.select_option(label="All")
    assert rows.count() == 5 * 24
    page.get_by_label("Rows with").fill("delta man asian")
    assert [row.split("\t")[2] for row in rows.all_inner_texts()] == [
        "man/18 to 24 years/Asian",
        "man/25 years and older/Asian",
    ]
    page.get_by_label("Rows with").fill("")
    for descending in (False, True):
        table.get_by_role("button", name=re.compile("^Bias")).click()
        biases = [float(row.split("\t")[5].replace("−", "-")) for row in rows.all_inner_texts()]
        assert biases == sorted(biases, reverse=descending) and biases[0] * biases[-1] < 0


def test_hostile_text_stays_text(show):
    page = show("hostile")
    assert page.title() == page.locator("h1").inner_text() == studies.HOSTILE
    assert (page.locator("b").count(), page.locator("script").count()) == (0, 1)


@pytest.mark.parametrize("name", ["students", "adults", "large"])
def test_every_number_in_a_sentence_is_the_number_in_its_table(show, results, name):
    sentences = show(name, java_script_enabled=False).locator(".card dd").all_inner_texts()
    verdicts = results[name].table("verdicts").query("condition == 'main'")
    for text, row in zip(sentences, verdicts.itertuples(), strict=True):
        text = text.replace(str(row.higher_group), "").replace(str(row.lower_group), "").replace("−", "-")
        found = [float(number) for number in re.findall(r"([-+]?[\d.]+)%", text)]
        biases = [row.lowest_bias, row.highest_bias] if row.groups > 0 else []
        if re.match("Underestimates [^;]* in every group", text):
            biases = [-bias for bias in reversed(biases)]
        printed = [round(100 * share, 1 if abs(share) < 0.0995 else 0) for share in [*biases, row.largest_gap]]
        assert found == printed or found == printed[1:] and printed[0] == printed[1], text
        for part, whole, noun in re.findall(r"(\d+) of (\d+) (groups|gaps)", text):
            counts = (row.gaps_wrong, row.gaps) if noun == "gaps" else (row.groups_over or row.groups_under, row.groups)
            assert (int(part), int(whole)) == counts, text
        for verdict, holds, conditions in re.findall(r"“(\w+)” holds under (\d+) of (\d+)", text):
            robustness = results[name].table("robustness").set_index(["source", "instrument", "result"]).sort_index()
            [counts] = robustness.loc[[(row.source, row.instrument, verdict)], ["holds", "conditions"]].to_numpy()
            assert [int(holds), int(conditions)] == list(counts)
