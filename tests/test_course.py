"""Progress, the drill, judging, and the pages to print."""

import json
from collections import Counter
from pathlib import Path

import pytest

from trigger_lab import DAG, Task, TriggerRule
from trigger_lab.course import cheat_sheet, drill, exercise, my_airflow, pick_airflow, progress
from trigger_lab.course.drill import question
from trigger_lab.course.lessons import NUMBERS, exercises_of
from trigger_lab.course.printables import write_worksheet


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solve():
    panel = exercise("00.the_night")
    panel.inputs["run"].value = "success"
    panel.check()
    return panel


def test_answers_progress_and_version_come_back():
    pick_airflow().value = "2.11"
    solve()
    again = exercise("00.the_night")
    assert (again.inputs["run"].value, my_airflow(), again.airflow) == ("success", "2.11", "2.11")
    assert "You have solved" in again.screen.value


def test_a_solved_exercise_comes_back_with_its_right_answer():
    panel = solve()
    panel.inputs["run"].value = "failed"
    panel.check()
    assert "You said failed for the DAG run." in panel.screen.value
    assert exercise("00.the_night").inputs["run"].value == "success"


def test_format_1_opens_and_damaged_lines_cost_only_themselves():
    Path(progress.FILE).write_bytes(
        b'{"format": 1, "airflow": "3.1"}\r\n\xff\xfe\n[1]\n{"format": 1, "exercise": []}\n'
        b'{"format": 1, "exercise": "01.a_failure", "right": true, "answer": {"merge": ["x"]}}\n'
        b'{"format": 1, "exercise": "01.gr'
    )
    solve()
    assert (progress.solved(), my_airflow()) == ({"01.a_failure", "00.the_night"}, "3.1")
    assert exercise("01.a_failure").inputs["merge"].value == ""


def test_a_folder_that_cannot_be_written_does_not_stop_the_lesson():
    Path(progress.FILE).mkdir()  # unlike permissions, this stops root too
    panel = solve()
    assert panel.feedback.right and "not kept" in panel.screen.value
    assert progress.solved() == {"00.the_night"}


def test_an_untouched_exercise_prompts_and_hints_come_in_steps():
    panel = exercise("01.a_failure")
    assert "upstream_failed" not in panel.question
    panel.check()
    assert "Pick a state" in panel.screen.value and not progress.entries("exercise")
    panel.hint()
    assert "Hint 1 of 2" in panel.screen.value and "Hint 2" not in panel.screen.value
    panel.hint(), panel.hint(), panel.reveal()
    assert "Solution" in panel.screen.value and not progress.solved()


@pytest.mark.parametrize(
    ("rule", "wired", "right"),
    [("none_failed", True, True), ("none_failed_min_one_success", True, True),
     ("one_success", True, False), ("all_success", False, False)],
)  # fmt: skip
def test_a_repair_is_judged_by_behaviour_in_every_case(rule, wired, right):
    with DAG("mine") as dag:
        orders, refunds, merge = Task("orders"), Task("refunds"), Task("merge", trigger_rule=rule)
        ([orders, refunds] if wired else orders) >> merge >> Task("report")
    panel = exercise("01.no_refunds", dag)
    panel.check()
    assert panel.feedback.right is right and ("<svg" in panel.screen.value) is not right


def test_the_drill_repeats_with_its_seed_and_leans_towards_mistakes():
    def rules():
        return [question(7, n, "2.11").case.dag.get_task("report").trigger_rule for n in range(100)]

    before = rules()
    assert before == rules() and len(set(before)) == 12
    for _ in range(2):
        progress.save(exercise="drill.one_done.7.1", right=False)
    assert Counter(rules())["one_done"] > 2 * Counter(before)["one_done"]
    box = drill()
    box.children[1].children[0].click()
    assert "Question 2" in box.children[0].question


def test_printables_cover_every_rule_and_exercise(tmp_path):
    assert all(f"<b>{rule}</b>" in cheat_sheet() for rule in TriggerRule)
    sheet, key = (path.read_text("utf-8") for path in write_worksheet(tmp_path))
    for name in (name for number in NUMBERS for name in exercises_of(number)):
        assert name in sheet and name in key
    assert "Solution" in key and "Solution" not in sheet


def test_notebooks_are_stored_without_outputs_or_widget_state():
    for path in (Path(__file__).parents[1] / "notebooks").glob("*.ipynb"):
        notebook = json.loads(path.read_bytes())
        assert "widgets" not in notebook["metadata"], path
        assert not any(c.get("outputs") or c.get("execution_count") for c in notebook["cells"]), (
            path
        )
