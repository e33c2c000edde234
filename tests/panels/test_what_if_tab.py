"""The what-if table as a picture, as a tab of the lab, and in the course."""

import threading
import time
from xml.etree import ElementTree

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox

from tests.course import check, text
from tests.engine.test_properties import random_run
from tests.lessons import exercises_of, run_magic
from tests.shapes import chain_of, layered, mixed
from trigger_lab import DAG, Branch, Sensor, ShortCircuit, Task, lab, what_if
from trigger_lab.course import exercise
from trigger_lab.course.lessons import find, lessons
from trigger_lab.course.repairs import FixCode
from trigger_lab.panels import what_if_tab
from trigger_lab.panels.lab import Lab, LabModel
from trigger_lab.pictures.table import TITLE, row_name


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(what_if_tab, "AFTER", 600)  # however slow the machine, a table is ready


def orders():
    with DAG("orders") as dag:
        report = Task("report", trigger_rule="none_failed_min_one_success")
        Branch("pick") >> [Task("full"), Task("delta")] >> report
    return dag


def every_kind():
    with DAG("kinds", dagrun_timeout=3000) as dag:
        wait = Sensor("wait_for_the_files_of_the_supplier", timeout=120, on_failure_callback=print)
        load = Task("load").expand([1, 2])
        wait >> ShortCircuit("any_new") >> Task("list", may_skip=True) >> load
        load >> Task("page", trigger_rule="one_failed")
    return dag


def rows(panel):
    """What the picture says of each row, by its event."""
    labels = (spot.label.removeprefix("If ") for spot in panel.page.main.spots)
    return dict(label.split(": ", 1) for label in labels)


def changed(panel):
    return {event for event, said in rows(panel).items() if "Changed." in said}


def click(panel, event):
    panel.act("task", row_name(list(rows(panel)).index(event)))


def has_tab(panel):
    return 'data-value="what_if"' in panel.page.bar


def is_open(panel):
    return getattr(panel.page.main, "title", "") == TITLE


# The picture


@pytest.mark.parametrize("dag", [orders(), every_kind(), mixed(30), chain_of(61)], ids=str)
def test_in_the_matplotlib_figure_no_text_is_cut_off_or_meets_another(dag):
    figure = what_if(dag).plot()
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = figure.axes[0].texts
    boxes = [each.get_window_extent(renderer).padded(-1.5) for each in texts]
    assert all(figure.bbox.count_contains(box.get_points()) == 2 for box in boxes)
    level = [box for box, each in zip(boxes, texts, strict=True) if not each.get_rotation()]
    assert all(Bbox.count_overlaps(box, level) == 1 for box in level)


def test_a_cell_shows_the_state_of_its_task_under_that_tasks_name():
    items = lab(orders(), view="what_if").page.main.items
    names = {item.x: item.text for item in items if item.text in orders().task_dict}
    [y] = [item.y for item in items if item.text == "delta fails"]
    cells = {names[item.x]: item.text for item in items if item.y == y and item.x in names}
    assert cells == {"pick": "✓", "full": "»", "delta": "✕", "report": "↑"}


def test_what_no_cell_can_say_is_said_in_words():
    said = " ".join(item.text for item in lab(every_kind(), view="what_if").page.main.items)
    assert "The items of load are failed and success" in said and "the task page" in said
    assert "Timing decides the state of" in what_if(mixed(30))._repr_html_()
    large = lab(chain_of(61), view="what_if").page.main
    assert "↳ task_59 failed; task_60 upstream_failed" in [item.text for item in large.items]


def test_a_notebook_shows_the_picture_with_alt_text():
    image = ElementTree.fromstring(what_if(orders())._repr_html_().replace('"></', '"/></', 1))
    assert "If full fails: full failed; delta skipped" in image.find(".//img").get("alt")


# The tab


@pytest.mark.parametrize(
    "scenario",
    [lab(every_kind()).run.plan.scenario, *(random_run(n).plan.scenario for n in range(12))],
    ids=range(13),
)
def test_a_click_on_any_row_sets_the_dropdowns_to_it(scenario):
    panel = Lab(LabModel(scenario, view="what_if"))
    for number, row in enumerate(panel.model.tab.table):
        panel.act("task", row_name(number))
        assert (panel.run.states, panel.run.state) == (row.run.states, row.state), row
        assert panel.page.focus == row_name(number) and panel.error is None


def test_a_click_keeps_the_rule_and_takes_back_other_outcomes():
    panel = lab(orders(), {"full": "failed"}, view="what_if", at=5)
    panel.dropdowns["report.trigger_rule"].value = "all_done"
    click(panel, "delta fails")
    picked = {key: each.label for key, each in panel.dropdowns.items()}
    assert [picked[key] for key in ("pick", "full", "delta", "report.trigger_rule")] == [
        "picks delta",
        "succeeds",
        "fails",
        "all_done",
    ]
    assert "at the end" in panel.page.bar


def test_in_a_large_dag_a_click_brings_the_dropdown_of_the_rows_task():
    click(panel := lab(layered(30), view="what_if"), "task_7 fails")
    assert panel.dropdowns["task_7"].value == "failed" and "The run failed" in text(panel)


def test_a_change_of_rule_marks_the_rows_that_differ_from_the_start():
    panel = lab(orders())
    panel.dropdowns["report.trigger_rule"].value = "one_success"
    panel.act("view", "what_if")
    assert is_open(panel) and changed(panel) == set()
    panel.dropdowns["report.trigger_rule"].value = "all_done"
    assert changed(panel) == {"pick fails", "full fails", "delta fails"}
    assert "3 of 6 rows changed" in text(panel)
    assert rows(panel)["full fails"].endswith("Before: report upstream_failed; DAG run failed")
    panel.dropdowns["report.trigger_rule"].value = "all_success"
    assert "pick picks full" in changed(panel) and "pick fails" not in changed(panel)
    panel.act("reset")
    assert changed(panel) == set()


def test_a_row_for_several_events_is_marked_if_any_of_them_has_changed():
    with DAG("gate") as dag:
        ShortCircuit("gate", outcome=False) >> Task("work")
    panel = lab(dag, view="what_if")
    panel.dropdowns["work.trigger_rule"].value = "one_failed"
    assert "gate returns False or gate returns True" in changed(panel)


def test_a_table_is_made_only_in_its_tab_and_not_again_for_an_outcome(monkeypatch):
    made, make = [], what_if_tab.WhatIf
    monkeypatch.setattr(what_if_tab, "WhatIf", lambda *given: made.append(1) or make(*given))
    panel = lab(orders())
    panel.dropdowns["full"].value = "failed"
    assert not made
    panel.act("view", "what_if")
    panel.dropdowns["pick"].label = "picks delta"
    click(panel, "report fails")
    assert len(made) == 1
    panel.dropdowns["report.trigger_rule"].value = "all_done"
    assert len(made) == 2
    panel.act("view", "graph")
    panel.dropdowns["report.trigger_rule"].value = "always"
    assert len(made) == 2


def test_a_slow_table_shows_its_progress_and_stops_when_its_tab_is_left(monkeypatch):
    go_on, ends, make = threading.Event(), [], what_if_tab.WhatIf

    def held_up(scenario, progress):
        go_on.wait()
        try:
            return make(scenario, progress)
        except Exception as error:
            ends.append(error)
            raise

    monkeypatch.setattr(what_if_tab, "WhatIf", held_up)
    monkeypatch.setattr(what_if_tab, "AFTER", 0)
    panel = lab(orders(), view="what_if")
    assert "<progress" in panel.page.main
    panel.act("view", "graph")
    go_on.set()
    panel.act("view", "what_if")
    while not (is_open(panel) and ends):
        time.sleep(0.01)
        panel.act("wait")
    assert len(rows(panel)) == 6 and len(ends) == 1


def test_a_refused_change_or_too_large_a_dag_shows_why_and_the_other_tabs_still_work(monkeypatch):
    panel = lab(orders(), view="what_if")
    panel.dropdowns["airflow"].value = "1.10"
    assert panel.error and not panel.rendered["shapes"]
    monkeypatch.setattr(what_if_tab, "MOST_TASKS", 3)
    panel.dropdowns["airflow"].value = "2.11"
    assert "This tab takes up to" in str(panel.error)
    panel.act("view", "graph")
    assert panel.error is None


def test_a_dropdown_offers_every_event_of_the_table():
    dag = every_kind()
    panel = lab(dag)
    for row in what_if(dag).every_row:
        for name, outcome in row.possibility.outcomes.items() if row.possibility else ():
            assert outcome in dict(panel.dropdowns[name].options).values()


# In the course


@pytest.mark.parametrize("number", lessons(), ids="lesson_{}".format)
def test_no_open_question_has_the_tab(number):
    for task in exercises_of(number):
        panel = run_magic(task.cell(task.dag)) if isinstance(task, FixCode) else exercise(task.name)
        for action in (["view", "what_if"], ["hint"], ["check"], ["view", "what_if"]):
            panel.act(*action)
            assert not has_tab(panel) and not is_open(panel), task.name


def test_a_lab_with_hidden_states_opens_its_table_once_they_are_shown():
    panel = lab(orders(), hide=["report"], view="what_if")
    assert not has_tab(panel) and panel.model.tab is None
    panel.show_states()
    assert is_open(panel)


def test_a_right_repair_of_a_file_shows_the_rows_that_it_changed():
    task = find("04.watcher")
    panel = run_magic(task.cell(task.solution))
    assert not has_tab(panel)
    assert check(panel, {}) and changed(panel) == {"create fails", "forecast fails"}
    again = run_magic(task.cell(task.solution))
    assert has_tab(again) and again.model.inner.tab is None


def test_a_click_on_a_row_leaves_an_answer_alone_and_another_answer_shuts_the_table():
    panel = exercise("03.quiet_night")
    assert check(panel, find("03.quiet_night").solution)
    assert changed(panel) == {"any_new returns False"}
    click(panel, "send fails")
    assert "sign_off is upstream_failed" in text(panel) and "Right." in text(panel)
    assert check(panel, {"sign_off.trigger_rule": "all_done"}) is False
    assert not has_tab(panel) and not is_open(panel)


def test_a_repair_that_changes_no_row_keeps_its_view():
    task = find("02.wait_for_both")
    answer = run_magic(task.cell(task.solution)) if isinstance(task, FixCode) else None
    panel = answer or exercise(task.name)
    assert check(panel, {} if answer else task.solution) and has_tab(panel) and not is_open(panel)


def test_the_tries_of_the_lessons_end_as_their_answers_say():
    panel = exercise("01.what_if")
    for event, states in [
        ("refunds fails", ("upstream_failed", "failed")),
        ("refunds skips itself", ("skipped", "success")),
    ]:
        click(panel, event)
        assert (panel.run.states["report"], panel.run.state) == states

    panel = exercise("03.fixes")
    for rule, events in {
        "one_success": {"stock fails"},
        "all_done": {"pick fails", "prices fails", "stock fails", "pick picks nothing"},
        "none_failed": {"pick picks nothing"},
    }.items():
        panel.dropdowns["publish.trigger_rule"].value = rule
        assert changed(panel) == events

    panel = exercise("04.blind_spot")
    assert check(panel, {"backup": "failed"})
    panel.act("view", "what_if")
    assert "nobody is alerted" in rows(panel)["backup fails"]

    panel = exercise("04.teardown")
    assert "DAG run success" in rows(panel)["delete fails"]
    panel.dropdowns["delete.on_failure_fail_dagrun"].label = "True"
    assert changed(panel) == {"forecast fails", "delete fails"}
    click(panel, "create fails")
    assert panel.run.states["delete"] == "upstream_failed"

    panel = run_magic("%%dag --view what_if\n" + find("14.bike_billing").dag)
    assert "DAG run success" in rows(panel)["send_invoices fails"]
