"""A `%%dag` cell beside its lab, and pictures that are larger than their pane."""

import pytest
from playwright.sync_api import expect

from tests.browser.panels import assert_accessible, assert_fits, in_view, pick, press, sees, spot
from tests.test_docs import examples

NAMES = ["start", "fetch_exchange_rates", *(f"step_number_{n}" for n in range(22))]
LARGE = "\n".join(
    [
        "%%dag large\nfrom airflow.sdk import DAG, chain",
        "from airflow.providers.standard.operators.bash import BashOperator\nwith DAG('large'):",
        *(
            f"    {n} = BashOperator(\n        task_id='{n}', bash_command='true'\n    )"
            for n in NAMES
        ),
        f"    chain({', '.join(NAMES[:11])})\n    chain(start, {', '.join(NAMES[11:])})",
    ]
)
SMALL = examples("README.md")[0]
EXERCISE = (
    "%%dag --exercise 03.old_prices\nfrom airflow.sdk import DAG\n\nwith DAG('d'):\n    pick()"
)
CELLS = {
    "small": SMALL,
    "large": LARGE,
    "timeline": "trigger_lab.lab(large, view='timeline', explain='start')",
    "chooser": "trigger_lab.choose_rule()",
    "exercise": EXERCISE,
    "error": SMALL.replace("min_one_success", "min_one"),
}


@pytest.fixture(scope="module")
def opened(server):
    page = server.new("import trigger_lab", *CELLS.values())
    expect(page.locator(".tl-stage")).to_have_count(len(CELLS) - 1)
    page.set_default_timeout(30_000)
    yield page
    server.close(page)


@pytest.fixture
def page(opened):
    opened.set_viewport_size({"width": 1280, "height": 640})
    return opened


def cell(page, name):
    found = page.locator(".jp-CodeCell").nth(1 + list(CELLS).index(name))
    found.evaluate("cell => cell.scrollIntoView()")
    return found


def marked(within):
    return within.locator(".trigger-lab-line")


@pytest.mark.parametrize("size", [(1366, 768), (1280, 640), (853, 480)])
def test_the_lab_stands_beside_its_numbered_code_where_the_window_allows(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.wait_for_timeout(300)
    for name in ("small", "large", "exercise"):
        editor, lab = (cell(page, name).locator(each) for each in (".cm-editor", ".trigger-lab"))
        expect(editor.locator(".cm-lineNumbers")).to_be_visible()
        if size[0] > 1000:
            assert in_view(editor) and in_view(lab)
            assert_fits(page, lab)
        else:
            assert lab.bounding_box()["y"] > editor.bounding_box()["y"] + 90


def test_a_timeline_fits_beside_its_code_and_a_key_gives_it_more_room(page):
    page.set_viewport_size({"width": 1366, "height": 768})
    press(small := cell(page, "small"), "Timeline")
    expect(timeline := small.locator("[data-kind=Timeline]")).to_be_visible()
    assert in_view(spot(small, "report"))
    usual = timeline.bounding_box()["width"]
    press(small, "Graph")
    page.keyboard.press("Escape")
    page.keyboard.press("Control+b")
    expect(page.locator(".jp-FileBrowser")).to_be_hidden()
    assert small.locator(".tl-main").bounding_box()["width"] > usual + 50
    page.keyboard.press("Control+b")


def test_a_task_and_an_error_mark_their_lines(page):
    spot(small := cell(page, "small"), "choose").click()
    expect(marked(small)).to_have_text(["@task.branch", "def choose():"])
    small.get_by_role("button", name="DAG run").click()
    expect(marked(small)).to_have_count(0)
    large = cell(page, "large")
    large.get_by_role("searchbox").fill("number 14")
    expect(marked(large).first).to_have_text("step_number_14 = BashOperator(")
    assert in_view(marked(large).first) and in_view(large.locator(".trigger-lab"))
    expect(marked(cell(page, "exercise"))).to_have_text(["pick()"])
    expect(marked(cell(page, "error"))).to_have_text(['@task(trigger_rule="none_failed_min_one")'])


def test_the_changed_cell_is_copied_pasted_and_run(page, need):
    small = cell(page, "small")
    pick(small, "report's rule", "all_done")
    press(small, "Airflow code")
    expect(small.locator("ins")).to_have_text('@task(trigger_rule="all_done")')
    page.evaluate(
        "document.querySelector('[data-mime-type$=stderr]').closest('.jp-Cell').hidden = true"
    )
    assert_accessible(page, need)
    page.evaluate("document.querySelector('.jp-Cell[hidden]').hidden = false")
    press(small, "Copy the changed cell")
    small.locator(".cm-line").first.click()
    for key in ("Control+a", "Control+v", "Shift+Enter"):
        page.keyboard.press(key)
    sees(small, "report: success")
    expect(marked(small).first).to_have_text('@task(trigger_rule="all_done")')


def test_a_wide_graph_is_fitted_and_zoomed_and_says_what_a_failure_held_back(page):
    large = cell(page, "large")
    large.get_by_role("searchbox").fill("exchange rates")
    pick(large, "if fetch_exchange_rates runs", "fails")
    expect(said := large.locator("p", has_text="did not run because of")).to_be_visible()
    assert in_view(said.locator("code").first)
    card, last = spot(large, NAMES[1]), spot(large, NAMES[-1])
    picture = large.locator(".tl-main > svg")
    usual = picture.bounding_box()["width"]
    assert not in_view(last)
    press(large, "Fit")
    assert in_view(last) and in_view(spot(large, "start"))
    card.focus()
    page.keyboard.press("0")
    assert picture.bounding_box()["width"] == usual and in_view(card)
    page.keyboard.press("+")
    assert picture.bounding_box()["width"] == pytest.approx(usual * 1.25, rel=0.01)
    press(large, "Zoom out")
    card.hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.wait_for_timeout(200)
    assert picture.bounding_box()["width"] == pytest.approx(usual * 0.8, rel=0.01)
    last.click()
    press(large, "Timeline")
    expect(large.locator("[data-kind=Timeline]")).to_have_js_property("scrollLeft", 0)


def test_in_a_small_window_keys_scroll_the_timeline_and_its_names_stay(page):
    page.set_viewport_size({"width": 853, "height": 480})
    pane = cell(page, "timeline").locator(".tl-main")
    pane.focus()
    for key in ["ArrowDown"] * 13 + ["ArrowRight"] * 4:
        page.keyboard.press(key)
    page.wait_for_timeout(200)
    height, left, top = pane.evaluate("p => [p.clientHeight, p.scrollLeft, p.scrollTop]")
    assert height > 200 and left > 100 and top > 0
    name = pane.locator(":focus").get_attribute("data-task")
    assert in_view(pane.locator("tspan").get_by_text(name, exact=True))


def test_the_choosers_real_answer_is_in_view_and_in_one_piece(page):
    chooser = cell(page, "chooser")
    pick(chooser, "I want to", "start only if no parent succeeded")
    expect(answer := chooser.locator("p", has_text="This pattern does it")).to_be_visible()
    assert (
        in_view(answer) and answer.bounding_box()["height"] < 60 and in_view(chooser.locator("pre"))
    )
