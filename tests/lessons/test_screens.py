"""Each thing that a lesson tells the learner to click or look at is there."""

import re
import shutil

import pytest

from tests.course import check
from tests.lessons import FOLDER, run_cells
from tests.lessons.build import all_sources, parts
from tests.lessons.screens import broken_promises, out_of_reach
from trigger_lab.course import exercise
from trigger_lab.course.lessons import find
from trigger_lab.panels.panel import Panel

# Those two show more than panels, and have tests in a browser.
LESSONS = {k: v for k, v in all_sources().items() if k not in ("workshop", "cheat_sheet")}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FOLDER / "examples", "examples")


def sections(lesson):
    """The prose of each section, and the panels that its cells show."""
    found, names = [["", []]], {"exercise": exercise}
    for kind, text in parts(lesson):
        if kind == "prose" and text.startswith("## "):
            found.append(["", []])
        if kind == "prose":
            found[-1][0] += text + "\n"
        elif named := re.match(r"%%dag --(?:lab|exercise) (\S+)\n", text):
            found[-1][1].append(exercise(named[1], find(named[1]).dag))  # it is read only once
        else:
            found[-1][1] += [each for each in run_cells([text], names) if isinstance(each, Panel)]
    return found


@pytest.mark.parametrize("name", LESSONS, ids="lesson_{}".format)
def test_what_the_prose_names_is_on_screen(name):
    found, broken = sections(LESSONS[name]), []
    for at, (prose, panels) in enumerate(found):
        if not prose.startswith("## Take it to work"):  # that is about Airflow's own screens
            following = next((later for _, later in found[at + 1 :] if later), [])
            broken += [(prose[:40], each) for each in broken_promises(prose, panels or following)]
    assert broken + list(out_of_reach(LESSONS[name])) == []


@pytest.mark.parametrize(
    "prose",
    ["Press **Undo**.", "Look at the **Gantt** tab.", "Click the row “x fails”.",
     "On the timeline, look at `load`.", "Click a task to see why."],
)  # fmt: skip
def test_a_false_promise_is_caught(prose):
    assert list(broken_promises(prose, [exercise("00.nightly")]))
    kept = "Press **Show the states**, click a task, and open the **What if** tab."
    assert not list(broken_promises(kept, [exercise("00.nightly")]))


def test_a_prediction_about_two_dags_is_answered_on_their_titles_and_keeps_their_order():
    panel = exercise("16.no_orders")
    for title, state in {"": "success", "DAG dashboard": "no run"}.items():
        panel.act("task", title)
        panel.act("pick", state)
    assert "DAG sales: success?" in panel.page.main.svg()
    assert panel.dropdowns["run"].description == "the DAG sales"
    panel.act("check")
    titles = [line for line in panel.page.main.lines if line.startswith("DAG")]
    assert titles == ["DAG sales: success", "DAG dashboard: no run"]
    assert "Right" in panel.page.status and "No run has started" in panel.page.why


@pytest.mark.parametrize(
    ("name", "key", "words"),
    [
        ("11.never_began_repair", "start_date", "five minutes ago"),
        ("11.no_charts_repair", "schedule", "[orders, rates]"),
    ],
)
def test_a_dropdown_opens_on_the_value_that_the_file_has(name, key, words):
    panel = exercise(name)
    assert panel.dropdowns[key].label == words and "Press Check" not in panel.page.bar
    assert check(panel, find(name).solution)
    assert "Changed. Before: no run" in panel.page.main.alt
