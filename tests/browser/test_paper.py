"""What Chromium prints: how many pages, what is on which, and how large the text is."""

import re

import pytest

from tests.browser.jupyter import IDLE
from trigger_lab.course import cheat_sheet
from trigger_lab.engine.versions import VERSIONS
from trigger_lab.teach.printables import write_worksheet

WIDTHS = {"A4": 718, "Letter": 740}  # pixels between the margins
each_paper = pytest.mark.parametrize("paper", WIDTHS)
SIZES = """() => [...document.body.querySelectorAll('*')]
    .filter(e => [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()))
    .map(e => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1) * 0.75)"""
# A PDF says where the target of each link is, so this links to all that we want to find.
MARK = """selector => [...document.querySelectorAll(selector)].forEach((e, n) => {
    e.id = `mark${n}`;
    document.body.insertAdjacentHTML('afterbegin', `<a href="#${e.id}"></a>`) })"""
# The real print() runs, and tells the document that it prints.
WATCH = "addEventListener('beforeprint', () => top.printed = document.documentElement.outerHTML)"


@pytest.fixture
def page(server):
    page = server.browser.new_page()
    page.emulate_media(media="print")
    yield page
    page.close()


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    return write_worksheet(tmp_path_factory.mktemp("paper"))


def pages(pdf):
    return re.findall(rb"(\d+) 0 obj\s*<</Type /Page\b", pdf)


def places(page, paper, selector):
    """The page of each element, from 1, and how many points above the paper's foot it starts."""
    page.evaluate(MARK, selector)
    numbers = pages(pdf := page.pdf(format=paper))
    found = re.findall(rb"/mark(\d+) \[(\d+) 0 R /XYZ \S+ (\S+)", pdf)
    assert len(found) == page.locator(selector).count() > 0
    found.sort(key=lambda each: int(each[0]))
    return [(numbers.index(at) + 1, float(height)) for _, at, height in found]


def check_legible(page, paper):
    """Chromium would shrink every page to fit anything that is too wide."""
    page.set_viewport_size({"width": WIDTHS[paper], "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") == WIDTHS[paper]
    assert min(page.evaluate(SIZES)) == pytest.approx(9, abs=0.01)


@each_paper
def test_the_cheat_sheet_is_one_page_for_each_version(page, paper, tmp_path):
    for airflow in VERSIONS:
        page.goto(cheat_sheet(airflow).save(tmp_path / f"{airflow}.html").as_uri())
        check_legible(page, paper)
        assert len(pages(page.pdf(format=paper))) == 1, airflow


@each_paper
def test_handouts_are_legible_and_compact_and_a_lesson_starts_a_page(page, paper, handouts):
    for path, most in zip(handouts, (0.8, 0.5), strict=True):
        page.goto(path.as_uri())
        check_legible(page, paper)
        first, *others = places(page, paper, "h2")
        assert first[0] == 1 and all(height > 740 for _, height in others)
        assert len(pages(page.pdf(format=paper))) <= most * page.locator("section").count()


@each_paper
def test_the_workshop_takes_a_few_pages(page, paper, tmp_path):
    for path in write_worksheet(tmp_path, ["workshop"], "2.11"):
        page.goto(path.as_uri())
        check_legible(page, paper)
        assert 2 <= len(pages(page.pdf(format=paper))) <= 6


@each_paper
def test_a_mystery_is_whole_on_one_page_and_its_repair_is_on_the_next(page, paper, handouts):
    page.goto(handouts[0].as_uri())
    parts = "section:has(+ .overleaf), section:has(+ .overleaf) .tl-note:last-child, .overleaf"
    found = [number for number, _ in places(page, paper, parts)]
    for start, end, repair in zip(found[::3], found[1::3], found[2::3], strict=True):
        assert start == end == repair - 1


def test_the_button_prints_the_cheat_sheet_alone(server, page):
    lab = server.new("from trigger_lab.course import cheat_sheet\ncheat_sheet('2.11')")
    lab.context.add_init_script(WATCH)
    lab.wait_for_function(IDLE)
    for _ in range(2):
        lab.evaluate("window.printed = ''")
        lab.get_by_role("button", name="Print", exact=True).press("Enter")
        printed = lab.wait_for_function("window.printed").json_value()
    shown = lab.locator(".tl-print").inner_text()
    server.close(lab)
    page.set_content(f"<!doctype html>{printed}")
    assert "Airflow 2.11" in shown and page.inner_text("body").split() == shown.split()
    assert [len(pages(page.pdf(format=paper))) for paper in WIDTHS] == [1, 1]
