"""Nothing that a learner typed is lost, and a slip of the hand costs no try. With real keys."""

import json
import secrets
import time
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import panel
from tests.browser.panels import assert_accessible, assert_fits, pick, press
from trigger_lab.copying import copy_lessons
from trigger_lab.course import progress
from trigger_lab.course.lessons import find
from trigger_lab.opening.plan import LOST_LINE, cells_of

LESSON, LINE = "02_the_rules.ipynb", "%%dag --exercise 02.postage"
IMPORTS = "from trigger_lab.course import *\n"


class Desk:
    """A learner with a folder of their own, at the last exercise of lesson 02."""

    def __init__(self, server):
        self.server, self.folder = server, server.folder / secrets.token_hex(4)
        copy_lessons(self.folder)
        self.task = find("02.postage")
        self.starter = self.task.cell(self.task.dag)
        self.answer = self.task.cell(self.task.solution + "# my own")
        self.index = cells_of(self.folder / LESSON).index(("code", self.starter))

    def open(self):
        if self.server.browser.contexts:
            self.server.close(self.page)
        self.page = self.server.open(f"{self.folder.name}/{LESSON}", run=False)
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        panel(self.page.locator(".jp-CodeCell").last).wait_for()
        self.cell = self.page.locator(".jp-Notebook .jp-Cell").nth(self.index)
        self.panel, self.output = panel(self.cell), self.cell.locator(".jp-OutputArea-output")

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def paste(self, text):
        """Over all of the cell."""
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.cell.locator(".cm-line").first.click()
        self.keys("Control+a", "Control+v")

    def text(self):
        cell = f"jupyterapp.shell.currentWidget.model.cells.get({self.index})"
        return self.page.evaluate(f"{cell}.sharedModel.getSource()")

    def check(self, words):
        expect(self.panel).to_contain_text("Press Check to see")
        press(self.panel, "Check")
        expect(self.panel).to_contain_text(words)

    def has_saved(self, text):
        for _ in range(100):
            if text in (self.folder / LESSON).read_text("utf-8"):
                return True
            time.sleep(0.1)
        return False

    def record(self, hours_ago=0, **entry):
        then = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
        line = {"format": 2, "time": then, "exercise": self.task.name, **entry}
        (self.folder / progress.FILE).write_text(json.dumps(line))

    def entries(self):
        return progress.parse((self.folder / progress.FILE).read_bytes())


@pytest.fixture
def desk(server):
    yield Desk(server)
    for context in server.browser.contexts:
        context.close()


def test_an_answer_is_saved_when_it_runs_and_reopens_solved_without_running(desk, need):
    mark = desk.folder / "mark"
    desk.open()
    desk.paste(f"{desk.answer}\nopen({str(mark)!r}, 'w')")
    desk.keys("Shift+Enter")
    assert desk.has_saved("# my own")
    desk.check("Right.")
    mark.unlink()

    desk.open()
    expect(desk.panel).to_contain_text("You have solved this one")
    expect(desk.panel).to_contain_text("Write a DAG with the tasks")
    expect(desk.page.get_by_role("note")).to_have_count(0)
    assert_fits(desk.page, desk.panel)
    assert_accessible(desk.page, need)
    desk.page.reload()
    expect(desk.panel).to_contain_text("Your code has not run yet", timeout=90_000)
    assert not mark.exists() and len(desk.entries()) == 1
    desk.cell.locator(".cm-line").first.click()
    desk.keys("Shift+Enter")
    expect(desk.panel.get_by_role("button", name="Check", exact=True)).to_be_visible()
    assert mark.exists()


def test_typing_that_was_never_run_is_saved_at_check_and_before_shut_down(desk):
    desk.open()
    desk.paste(f"{desk.starter}  # first")
    press(desk.page.locator(".trigger-lab-exercise").first, "Check")
    assert desk.has_saved("# first")
    desk.paste(f"{desk.starter}  # second")
    desk.page.get_by_role("menuitem", name="File", exact=True).click()
    desk.page.get_by_role("menuitem", name="Shut Down", exact=True).click()
    assert desk.has_saved("# second")


def test_a_lost_answer_is_restored_and_that_can_be_undone(desk):
    desk.record(right=True, code=desk.answer.partition("\n")[2])
    desk.open()
    desk.panel.get_by_role("button", name="Restore my answer").dblclick()
    expect(desk.panel).to_contain_text("The text is now in the cell")
    assert desk.text() == desk.answer
    desk.keys("Control+z")
    assert desk.text() == desk.starter
    desk.keys("Control+Shift+z", "Shift+Enter")
    expect(desk.panel).to_contain_text("You have solved this one")


def test_a_day_after_the_solution_the_exercise_starts_again(desk):
    desk.record(hours_ago=24, event="solution")
    desk.open()
    desk.paste(desk.answer)
    desk.keys("Shift+Enter")
    desk.check("does not count as solved")
    press(desk.panel, "Start again")
    expect(desk.panel).to_contain_text("The text is now in the cell")
    assert desk.text() == desk.starter
    desk.paste(desk.answer)
    desk.keys("Shift+Enter")
    desk.check("Right.")
    assert progress.standing(desk.entries()) == "later"


def test_a_lost_first_line_is_named_now_and_after_reopening(desk):
    desk.open()
    desk.paste(f"# my try\n{desk.answer}")
    desk.keys("Shift+Enter")
    expect(desk.output).to_contain_text("must be the first line")
    desk.paste(desk.task.solution)
    desk.keys("Shift+Enter")
    sentence = f"This cell is a DAG file, so make `{LINE}` its first line and run it again."
    expect(desk.output).to_have_text(sentence)
    assert desk.has_saved('"source": [\n    "from airflow.sdk')

    desk.open()
    expect(desk.cell.get_by_role("note")).to_have_text(LOST_LINE.format(LINE))
    desk.cell.locator(".cm-line").first.click()
    desk.keys("Control+Enter")
    expect(desk.output).to_have_text(sentence)
    desk.cell.locator(".cm-line").first.click()
    desk.keys("Control+Home", "Enter", "ArrowUp")
    desk.page.keyboard.type(LINE)
    desk.keys("Shift+Enter")
    desk.check("Right.")
    expect(desk.cell.get_by_role("note")).to_have_count(0)


def test_undo_and_redo_in_a_panel_leave_the_cells_alone(server):
    page = server.new(IMPORTS + "exercise('00.the_night')", "join_class()", "# ")
    line = page.locator(".jp-CodeCell .cm-line").last
    line.click()
    page.keyboard.type("typed")
    name = panel(page, 1).get_by_label("Your name")
    name.press_sequentially("Dara")
    places = [panel(page).locator(each).first for each in ("select", "button", ".tl-spot")]
    for place in [name, *places]:
        place.focus()
        for keys in ["Control+z"] * 7 + ["Meta+z", "Control+Shift+z", "Control+y", "Control+z"]:
            page.keyboard.press(keys)
            assert line.inner_text() == "# typed", keys
    line.click()
    page.keyboard.press("Control+z")
    expect(line).not_to_contain_text("typed")
    server.close(page)


def test_no_button_acts_twice_on_a_double_click_or_a_held_key(server):
    page = server.new(IMPORTS + "exercise('11.no_sales')", "drill()")
    mystery, drill, task = panel(page), panel(page, 1), find("11.no_sales")
    causes = mystery.get_by_label("the cause").locator("option").all_inner_texts()[1:]
    right = [task.is_guilty(suspect, "3.4") for suspect in task.suspects].index(True)

    def twice(within, name):
        within.get_by_role("button", name=name, exact=True).dblclick(delay=80)

    twice(mystery, "Solution")
    expect(mystery).to_contain_text("Are you sure?")
    twice(mystery, "Keep trying")
    twice(mystery, "Hint")
    expect(mystery).to_contain_text("Hint 1")
    pick(mystery, "the cause", causes[right - 1])
    twice(mystery, "Check")
    expect(mystery).to_contain_text("You have one more try")
    press(mystery, "Check")
    pick(mystery, "the cause", causes[right])
    twice(mystery, "Check")
    expect(mystery).to_contain_text("Right.")
    twice(drill, "Next question")
    expect(drill).to_contain_text("Question 2")
    drill.get_by_role("button", name="Next question").focus()
    for _ in range(4):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    press(drill, "Hint")
    expect(drill).to_contain_text("Hint 1")
    expect(drill).to_contain_text("Question 3")
    history = progress.histories(progress.parse((server.folder / progress.FILE).read_bytes()))
    assert [entry.event for entry in history[task.name]] == ["hint", "check", "check"]
    server.close(page)
