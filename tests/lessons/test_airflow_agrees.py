"""An answer is right only if its Airflow takes it, and a right one is not refused."""

import pytest

from tests.course import sheet, text
from tests.lessons import run_magic
from trigger_lab import load
from trigger_lab.course import exercise, progress
from trigger_lab.course.lessons import find
from trigger_lab.panels.parts import alert

RAISES = 'raise RuntimeError("a task of this run failed")'
HELPERS = """import sys
def give_up():
    print("Giving up")
    raise RuntimeError
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def feedback_on(name, code):
    panel = run_magic(f"%%dag --exercise {name}\n{code}")
    panel.act("check")
    return sheet(panel).attempt.feedback, text(panel)


def pager_that_ends_in(line):
    assert RAISES in find("04.backup").solution
    return HELPERS + find("04.backup").solution.replace(RAISES, line)


@pytest.mark.parametrize(
    "line", ["sys.exit(1)", "give_up()", "send(); sys.exit(1)", "raise SystemExit('no')"]
)
def test_a_pager_may_fail_in_any_way(line):
    assert feedback_on("04.backup", pager_that_ends_in(line))[0].right


def test_a_verdict_that_turns_on_unread_code_says_so_first():
    feedback, _ = feedback_on("04.backup", pager_that_ends_in("sys.exit(len('no'))"))
    assert feedback.text.startswith("Trigger Lab cannot tell from its code how `page` ends")
    feedback, _ = feedback_on("04.backup", pager_that_ends_in("print('done')"))
    assert feedback.text.startswith("This goal is missed")


def with_old_imports(code):
    for old, new in [
        ("airflow.sdk import DAG", "airflow import DAG"),
        ("airflow.providers.standard", "airflow"),
    ]:
        code = code.replace(old, new)
    return code


def test_an_exercise_reads_an_answer_with_its_own_airflow(tmp_path):
    code = with_old_imports(find("13.monday").solution)
    assert feedback_on("13.monday", code)[0].right
    old = code.replace("schedule=", "schedule_interval=")
    refused = run_magic(f"%%dag --exercise 13.monday\n{old}")
    assert "Airflow 3.4 does not take `schedule_interval`" in str(refused.error)
    (tmp_path / "sales.py").write_text(old)
    panel = exercise("13.monday", load(tmp_path / "sales.py")["sales"])
    panel.act("check")
    assert "does not take `schedule_interval`" in sheet(panel).attempt.feedback.text


def test_a_learner_on_airflow_2_can_use_its_arguments_and_is_given_its_imports(monkeypatch):
    monkeypatch.setattr("trigger_lab.course.my_airflow", lambda: "2.11")
    monkeypatch.setattr(progress, "my_airflow", lambda: "2.11")
    new = find("06.after_the_outage").solution
    feedback, _ = feedback_on("06.after_the_outage", new)
    assert feedback.right and "`from airflow.decorators import task`" in feedback.text
    old = new.replace("max_active_tis_per_dag", "task_concurrency").replace(
        "from airflow.sdk import DAG, task",
        "from airflow import DAG\nfrom airflow.decorators import task",
    )
    assert "task_concurrency" in old and feedback_on("06.after_the_outage", old)[0].right


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("08.silent_pager", "(context)", "()", "one parameter, as in `def alert(context):`"),
        (
            "03.refunds",
            "def method():",
            "def method():\n        return card",
            "must return a task's id, in quotes",
        ),
        (
            "04.backup",
            '"Copying the database"',
            "datetime.now()",
            "`from datetime import datetime`",
        ),
        ("04.backup", 'print("Copying', 'prnt("Copying', "fails at `prnt`"),
    ],
)
def test_an_answer_that_imports_and_then_goes_wrong_is_not_right(name, old, new, words):
    assert old in find(name).solution
    feedback, _ = feedback_on(name, find(name).solution.replace(old, new))
    assert feedback.right is False and words in feedback.text


def test_a_missing_import_gets_its_line_and_the_quote_stands_apart():
    code = find("04.backup").solution.replace('"one_failed"', "TriggerRule.ONE_FAILED")
    shown = alert(run_magic(f"%%dag --exercise 04.backup\n{code}").error)
    assert "<pre>@task(trigger_rule=TriggerRule.ONE_FAILED)</pre>" in shown
    assert "<code>from airflow.sdk import TriggerRule</code>" in shown
