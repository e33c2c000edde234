"""Answers other than the solution: each right one passes, and each wrong one is told why."""

from itertools import product

import pytest

from trigger_lab import DAG, Sensor, Task, TaskGroup
from trigger_lab.course.lessons import find
from trigger_lab.course.progress import COURSE_VERSIONS

PAGER, JAM, NEXT_DOOR, GROUP = "08.silent_pager", "09.jam", "09.next_door", "10.hidden_in_a_group"
WEEK = 7 * 86400


def on_dag(arguments):
    return {'DAG("sales")': f'DAG("sales", {arguments})'}


def on_sensors(arguments):
    return {"timeout=110,": f"timeout=110, {arguments},"}


def sensors_in(pool):
    return {'.csv",\n        pool="db"': f'.csv", pool="{pool}"'}


def waiting(arguments, task='"load"'):
    return {'external_task_id="load"': f"external_task_id={task}, {arguments}"}


def ruled(command, rule):
    return {f'"{command}"': f'"{command}", trigger_rule="{rule}"'}


CHAIN = "orders() >> merge() >> report()"
ALERT = f'{CHAIN} >> task(page, task_id="alert", trigger_rule="one_failed")(None)'
RAISES = {'print("Paging whoever is on call")': 'raise RuntimeError("paged")'}
EVERY_TASK = on_dag('default_args={"on_failure_callback": page}')
RESCHEDULED = on_sensors('mode="reschedule"')
DELTA = "execution_delta=timedelta(minutes=30)"
BOTH = 'failed_states=["failed", "upstream_failed"]'
FOUND = waiting(f"{DELTA}, {BOTH}")

CHARTS, OUTLET = "16.empty_charts", {", outlets=[orders]": ""}
ON_LOAD = OUTLET | {"@task\n    def load": "@task(outlets=[orders])\n    def load"}
ANNOUNCE = '; done >> task(lambda: None, task_id="announce", outlets=[orders])()'

RIGHT = [
    (CHARTS, ON_LOAD | {'(trigger_rule="all_done")': "", ">> tidy()": ">> tidy().as_teardown()"}),
    (CHARTS, OUTLET | {">> load() >> tidy()": f">> (done := load()) >> tidy(){ANNOUNCE}"}),
    (PAGER, on_dag("on_failure_callback=page")),
    (PAGER, on_dag("on_failure_callback=[page]")),
    (PAGER, {CHAIN: ALERT} | RAISES),
    (JAM, sensors_in("sensors")),
    (JAM, sensors_in("default_pool")),
    (JAM, on_sensors("deferrable=True")),
    (JAM, {'DAG("jammed")': 'DAG("jammed", default_args={"mode": "reschedule"})'}),
    (JAM, {"[has_orders, has_stock]": "export >> [has_orders, has_stock]"}),
    (NEXT_DOOR, waiting(f'{DELTA}, failed_states=["failed"]', task=None)),
    (NEXT_DOOR, waiting(f'{DELTA}, {BOTH}, mode="reschedule"')),
    (NEXT_DOOR, waiting(f"{DELTA}, {BOTH}, deferrable=True")),
    (GROUP, {"stock >> report": "stock >> report; load >> report"}),
    (GROUP, {"stock >> report": "load >> report"}),
    (GROUP, {"stock >> report": "load >> report"} | ruled("write-report", "none_failed")),
]
# The edits, and words that the feedback must have.
WRONG = [
    (CHARTS, OUTLET | {"@task\n    def extr": "@task(outlets=[orders])\n    def extr"},
     "`extract` started"),
    (CHARTS, {"@task\n    def load": "@task(outlets=[orders])\n    def load"}, "`tidy` started"),
    (CHARTS, ON_LOAD | {"schedule=[orders]": "schedule=[orders], max_active_runs=2"}, "Undo"),
    (PAGER, on_dag('on_failure_callback="page"'), "Give it a function"),
    (PAGER, on_dag('on_failure_callback=["page"]'), "Give it a function"),
    (PAGER, on_dag('default_args={"on_failure_callback": "page"}'), "Give it a function"),
    (PAGER, on_dag("on_failure_callback=page(None)"), "someone is paged"),
    (PAGER, {"retries=1": "on_failure_callback=page, retries=1"}, "when `merge` fails"),
    (PAGER, {CHAIN: ALERT}, "the run is red"),
    (PAGER, EVERY_TASK | {"retries=1": "retries=0"}, "even after a retry"),
    (PAGER, EVERY_TASK | {CHAIN: "orders() >> merge(); report()"}, "runs only after"),
    (PAGER, on_dag('default_args={"on_execute_callback": page}'), "nobody is paged"),
    (PAGER, {"on_failure_callback=page": 'trigger_rule="always"'}, "runs only after"),
    (JAM, sensors_in("waiting"), "unless a poke raises"),
    (JAM, on_sensors("soft_fail=True"), "the deadlock remains"),
    (JAM, {"timeout=110": "timeout=10"}, "unless a poke raises"),
    (JAM, {"timeout=110": "timeout=3600"}, "`export` starts within"),
    (JAM, {"prepare() >> export": "prepare()"} | RESCHEDULED, "still waits for `prepare`"),
    (JAM, RESCHEDULED | ruled("write-report", "one_success"), "both sensors have succeeded"),
    (JAM, RESCHEDULED | ruled("write-report", "all_done"), "both sensors have succeeded"),
    (JAM, RESCHEDULED | {"[has_orders, has_stock]": "has_orders"}, "both sensors have succeeded"),
    (NEXT_DOOR, waiting(BOTH), "in run 1"),
    (NEXT_DOOR, waiting(DELTA), "in run 2"),
    (NEXT_DOOR, waiting(f'{DELTA}, failed_states=["failed"]'), "in run 3"),
    (NEXT_DOOR, waiting(f"{DELTA}, {BOTH}", task='"extract"'), "in run 1"),
    (NEXT_DOOR, waiting(DELTA) | {"seconds=130": "seconds=30"}, "in run 1"),
    (NEXT_DOOR, waiting(f"{DELTA}, {BOTH}, soft_fail=True"), "green run"),
    (NEXT_DOOR, FOUND | ruled("write-report", "all_done"), "follows the sensor"),
    (NEXT_DOOR, FOUND | {"has_orders >> ": ""}, "follows the sensor"),
    (NEXT_DOOR, waiting(BOTH) | {'"0 2 * * *"': '"30 2 * * *"'}, "stay as they are"),
    (GROUP, {"stock >> report": "fetch >> report"}, "and only then"),
    (GROUP, {"stock >> report": "pass"}, "and only then"),
    (GROUP, {"stock >> report": "load >> report >> tidy"}, "the run is red"),
    (GROUP, {"load >> tidy": "load"}, "after `stock.load`"),
    (GROUP, {"fetch >> load >> tidy": "[fetch, load] >> tidy"}, "after `stock.fetch`"),
    (GROUP, {"load >> tidy": "load >> tidy.as_teardown(setups=fetch)"}, "always runs"),
    (GROUP, {"stock >> report": "[load, tidy] >> report"} | ruled("write-report", "one_success"),
     "and only then"),
]  # fmt: skip


def judged(name, edits, airflow="3.4"):
    """The feedback on the starter with these pieces of its text replaced."""
    text = find(name).dag
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return find(name).judge({"dag": text}, airflow)


@pytest.mark.parametrize(("name", "edits"), RIGHT)
def test_another_right_answer_passes(name, edits):
    for airflow in COURSE_VERSIONS:
        feedback = judged(name, edits, airflow)
        assert feedback.right, (airflow, feedback.text)


@pytest.mark.parametrize(("name", "edits", "words"), WRONG)
def test_a_wrong_answer_fails_and_is_told_why(name, edits, words):
    feedback = judged(name, edits)
    assert feedback.right is False and words in feedback.text, feedback.text


@pytest.mark.parametrize(("callback", "is_right"), [(print, True), ("print", False)])
def test_the_pager_in_the_short_spelling_takes_a_function_and_no_string(callback, is_right):
    with DAG("paged_to_mend", default_args={"on_failure_callback": callback}) as dag:
        Task("orders", retries=1, retry_delay=30) >> Task("merge") >> Task("report")
    assert find(PAGER).judge({"dag": dag}, "3.4").right is is_right


@pytest.mark.parametrize("change", [{"pool": "sensors"}, {"mode": "reschedule"}])
def test_the_jam_can_be_cleared_in_the_short_spelling(change):
    arguments = {"pool": "db", "poke_interval": 20, "timeout": 110} | change
    with DAG("jammed") as dag:
        Task("prepare", duration=25) >> Task("export", pool="db")
        [Sensor(name, **arguments) for name in ("has_orders", "has_stock")] >> Task("report")
    assert find(JAM).judge({"dag": dag}, "3.4").right


def test_the_group_can_be_mended_in_the_short_spelling():
    with DAG("restock") as dag:
        with TaskGroup("stock") as stock:
            Task("fetch") >> Task("load") >> Task("tidy").as_teardown()
        stock >> Task("report")
    assert find(GROUP).judge({"dag": dag}, "3.4").right


def every_answer(name, airflow):
    """The feedback for each setting of the dropdowns."""
    task = find(name)
    return {
        values: task.judge(dict(zip(task.controls, values, strict=True)), airflow)
        for values in product(*task.controls.values())
    }


@pytest.mark.parametrize("airflow", COURSE_VERSIONS)
def test_on_a_holiday_only_a_sensor_that_gives_up_soon_passes(airflow):
    answers = every_answer("09.holiday", airflow)
    assert {values for values, found in answers.items() if found.right} == {(90, 50), (None, 50)}
    assert len(answers) == 12 and "only after a week" in answers[None, WEEK].text


def test_feedback_on_the_time_budget_speaks_of_the_task_that_its_evidence_shows():
    answers = every_answer("08.time_budget", "3.4")
    assert [values for values, found in answers.items() if found.right] == [(1, 50)]
    for (retries, limit), found in answers.items():
        if found.right is False:
            assert found.explain == ("report" if retries == 0 or limit == 20 else "alert")
            assert f"“`{found.explain}` " in found.text and f"See `{found.explain}`" in found.text
            assert not found.run.ran(found.explain)
