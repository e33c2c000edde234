"""The course in real JupyterLab: every panel fits a small screen, before and after its verdict."""

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import panel
from tests.browser.panels import assert_accessible, assert_fits, in_view, pick, press, sees, spot
from tests.lessons import FOLDER
from trigger_lab.course.lessons import find

SIZES = [{"width": 1280, "height": 640}, {"width": 1366, "height": 768}]
IMPORTS = "from trigger_lab.course import *\n"


def press_and_see(within, name):
    """Press a button, and wait for the panel to answer where the learner can see it."""
    status = within.get_by_role("status")
    before = status.inner_text()
    press(within, name)
    expect(status).not_to_have_text(before)
    assert in_view(status) and in_view(within.get_by_role("button", name="Check", exact=True))


def see_solution(within):
    press_and_see(within, "Solution")
    if within.get_by_text("Are you sure?").count():
        assert in_view(within.get_by_role("button", name="Show the solution"))
        press_and_see(within, "Show the solution")


def assert_all_fit(page):
    panels = page.locator(".trigger-lab").all()
    for step in ("as it opens", "Solution"):
        for each in panels if step == "Solution" else ():
            each.scroll_into_view_if_needed()
            if each.get_by_role("button", name="Solution", exact=True).count():
                see_solution(each)
            elif each.get_by_role("button", name="Show the states").count():
                press(each, "Show the states")
        for size in SIZES:
            page.set_viewport_size(size)
            assert_fits(page, *panels)
        page.set_viewport_size(SIZES[0])


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.ipynb")))
def test_every_panel_of_a_notebook_is_live_and_fits(server, name):
    page = server.open(name, size=(1280, 640))
    expect(page.locator(".jp-Notebook")).not_to_contain_text("Loading widget")
    outputs = " ".join(page.locator(".jp-OutputArea").all_inner_texts())
    for trouble in ("Traceback", "LabError", "went wrong:", "Error displaying widget"):
        assert trouble not in outputs
    assert_all_fit(page)
    server.close(page)


def test_a_learner_answers_on_the_graph_misses_twice_and_solves_a_variant(server):
    page = server.new(IMPORTS + "exercise('00.the_night')", "exercise('01.a_failure')")
    night, failure = panel(page), panel(page, 1)
    for state in ("failed", "running"):
        pick(night, "the DAG run", state)
        press_and_see(night, "Check")
    expect(night).to_contain_text("The answer: the DAG run is success")
    press(night, "Try a fresh variant")
    expect(night).to_contain_text("another run of a DAG")
    pick(night, "the DAG run", "failed")
    press_and_see(night, "Check")
    expect(night).to_contain_text("Right.")
    for task, state in find("01.a_failure").solve("3.4")[0].items():
        spot(failure, task).press("Enter")
        failure.get_by_role("menuitemradio", name=state).first.press("Enter")
        expect(failure.get_by_label(task, exact=True)).to_have_value(state)
    press_and_see(failure, "Check")
    sees(failure, "merge: upstream_failed")
    server.close(page)


def test_a_solution_is_copied_pasted_and_run_as_it_says(server):
    task = find("03.old_prices")
    page = server.new(IMPORTS, task.cell(task.dag))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    see_solution(panel(page))
    press(panel(page), "Copy")
    page.locator(".jp-CodeCell .cm-line").last.click()
    for keys in ("Control+a", "Control+v"):
        page.keyboard.press(keys)
    expect(panel(page).get_by_text("You edited the cell")).to_be_visible()
    expect(panel(page).get_by_role("button", name="Check", exact=True)).to_have_count(0)
    page.keyboard.press("Shift+Enter")
    sees(panel(page), "publish: ?")
    expect(panel(page).get_by_text("You edited the cell")).to_be_hidden()
    press_and_see(panel(page), "Check")
    expect(panel(page)).to_contain_text("Right.")
    expect(panel(page)).to_contain_text("does not count as solved")
    server.close(page)


def test_a_learner_joins_and_votes_while_the_board_and_the_poll_follow(server, need):
    (server.folder / "class").mkdir()
    (server.folder / "desk").mkdir()
    own = "poll('02.no_rates', 'class')", "poll('07.whose_past')", "course_map()"
    teacher = server.new(IMPORTS + "board('class')", *own, size=(1280, 640))
    cells = "import os\nos.chdir('desk')\n" + IMPORTS + "join_class()", "exercise('02.no_rates')"
    learner = server.new(*cells)
    board, poll, hands = (panel(teacher, n) for n in range(3))
    panel(learner).get_by_label("The class's folder").press_sequentially("../class")
    panel(learner).get_by_label("Your name").press_sequentially("Dara")
    press(panel(learner), "Join")
    expect(board).to_contain_text("1 learner.")
    press(poll, "Open the vote")
    expect(poll).to_contain_text("0 of 1 learner voted")
    for task in find("02.no_rates").ask:
        pick(panel(learner, 1), task, "skipped")
    press_and_see(panel(learner, 1), "Check")
    expect(poll).to_contain_text("1 of 1 learner voted")
    press(poll, "Show the spread")
    expect(board).not_to_contain_text("convert: skipped")
    press(hands, "Open the vote")
    hands.get_by_label("run failed").press_sequentially("12")
    assert_fits(teacher, board, poll, hands)
    press(hands, "Show the spread")
    expect(hands.locator("meter[value='12']")).to_have_count(1)
    press(poll, "Play the run")
    sees(poll, "convert: upstream_failed")
    expect(board).to_contain_text("convert: skipped")
    press(panel(learner, 1), "Hint")
    for page in (teacher, learner):
        assert_accessible(page, need)
        server.close(page)
