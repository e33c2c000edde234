"""The capstone's check finds each trap alone, and takes any right repair."""

import pytest

from trigger_lab.course.cases import read
from trigger_lab.course.lessons import find, lessons
from trigger_lab.course.progress import COURSE_VERSIONS

CAPSTONE = find("14.bike_billing")
MENDS, mended = (lessons()["14"].namespace[name] for name in ("MENDS", "mended"))
each_version = pytest.mark.parametrize("airflow", COURSE_VERSIONS)

JOIN = '"none_failed_min_one_success"'
CLEAN_UP = '"all_done")\n    def stop_cluster'
RAISE = '\n        raise RuntimeError("An upstream task has failed.")'
LEDGER = "@task(depends_on_past=True)"
PAGER = "[sent, posted, paid, stop] >> page_on_call()"
EMPTY = "from airflow.providers.standard.operators.empty import EmptyOperator\nwith DAG("
WATCHER = """@task(trigger_rule="one_failed")
    def watcher():
        raise RuntimeError("An upstream task has failed.")

    [sent, posted, paid, stop] >> watcher()
    """

# Each is a set of edits to the solution.
RIGHT = {
    "none_failed on the join": {JOIN: '"none_failed"'},
    "an empty task as the join": {
        "with DAG(": EMPTY,
        f"(trigger_rule={JOIN})": "",
        "] >> priced": f'] >> EmptyOperator(task_id="loaded", trigger_rule={JOIN}) >> priced',
    },
    "a teardown": {
        f"(trigger_rule={CLEAN_UP}": "\n    def stop_cluster",
        "] >> stop\n": "] >> stop.as_teardown(setups=start)\n",
    },
    "a watcher beside the pager": {RAISE: "", PAGER: WATCHER + PAGER},
    "a leaf that fails with the work": {
        "with DAG(": EMPTY,
        RAISE: "",
        PAGER: PAGER + "\n    [sent, posted, paid, stop] >> "
        'EmptyOperator(task_id="end", trigger_rule="none_failed")',
    },
    "another hour": {'"@daily"': '"30 23 * * *"'},
    "one slot": {", pool_slots=3": ""},
    "more retries": {'"owner": "billing"': '"retries": 2'},
}
WRONG = {
    "the default rule on the join": ({f"(trigger_rule={JOIN})": ""}, "send_invoices"),
    "no prices": ({", fetch_prices()] >> start": "] >> start; fetch_prices()"}, "send_invoices"),
    "invoices after the clean-up": ({PAGER: f"stop >> sent; {PAGER}"}, "send_invoices"),
    "invoices after the ledger": ({PAGER: f"posted >> sent; {PAGER}"}, "send_invoices"),
    "daily refunds": (
        {"any_refunds() >> refunds": "refunds; any_refunds(); refunds"},
        "pay_refunds",
    ),
    "no look at the past": ({LEDGER: "@task"}, "post_ledger"),
    "one run at a time": ({"catchup=True": "catchup=True, max_active_runs=1"}, "run"),
    "no catching up": ({"catchup=True": "catchup=False"}, "run"),
    "no schedule": ({'"@daily"': "None"}, "run"),
    "working days only": ({'"@daily"': '"0 0 * * 1-5"'}, "run"),
    "an eager clean-up": ({CLEAN_UP: CLEAN_UP.replace("all", "one")}, "stop_cluster"),
    "a stop after the refunds": ({"[invoices, refunds] >>": "refunds >>"}, "stop_cluster"),
    "a stop after the invoices": ({"[invoices, refunds] >>": "invoices >>"}, "stop_cluster"),
    "a stop after the ledger": ({"[invoices, refunds] >>": "[posted, refunds] >>"}, "stop_cluster"),
    "a teardown in place of the short circuit's argument": (
        {"(ignore_downstream_trigger_rules=False)": "", **RIGHT["a teardown"]},
        "page_on_call",
    ),
    "a pager that ignores the refunds": ({"paid, stop]": "stop]"}, "page_on_call"),
    "a pager on every night": ({'"one_failed"': '"all_done"'}, "page_on_call"),
    "a load outside the pool": ({'(pool="warehouse", pool_slots=3)': ""}, "load_full"),
    "a pool of one's own": ({'"warehouse", pool_slots=3': '"full_loads"'}, "send_invoices"),
}


def judge(edits, airflow):
    text = CAPSTONE.solution
    for old, new in edits.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return CAPSTONE.judge({"dag": text}, airflow)


def test_the_file_has_fifteen_tasks_and_its_test_run_meets_every_goal():
    run = CAPSTONE.play(CAPSTONE.scenario("3.4"))
    assert len(read(CAPSTONE.dag)[0].tasks) == 15
    assert all(goal.holds(run) for goal in CAPSTONE.goals.values())


@each_version
@pytest.mark.parametrize(
    ("trap", "victim"),
    [
        ("the join", "send_invoices"),
        ("the short circuit", "stop_cluster"),
        ("the pager", "run"),
        ("the pool", "send_invoices"),
        ("the past", "send_invoices"),
    ],
)
def test_each_trap_alone_fails_the_check(trap, victim, airflow):
    others = MENDS.keys() - {trap}
    feedback = CAPSTONE.judge({"dag": mended(*others)}, airflow)
    assert (len(others), feedback.right, feedback.explain) == (4, False, victim), feedback.text


@each_version
@pytest.mark.parametrize("name", RIGHT)
def test_other_right_repairs_pass(name, airflow):
    feedback = judge(RIGHT[name], airflow)
    assert feedback.right, feedback.text


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_repair_fails_on_the_need_that_it_breaks(name):
    edits, victim = WRONG[name]
    feedback = judge(edits, "3.4")
    assert (feedback.right, feedback.explain) == (False, victim), feedback.text


@each_version
def test_a_limit_that_keeps_a_run_from_starting_is_named(airflow):
    feedback = judge(WRONG["one run at a time"][0], airflow)
    assert "when `" in feedback.text and "`max_active_runs` is 1" in feedback.text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"load_full" if ds.endswith("-28") else ', "", "can no longer pick `load_full`"),
        ('Path(f"/data/complaints/{ds}.csv").exists()', "False", "no longer checks"),
        ('Path(f"/data/complaints/{ds}.csv").exists()', "True", "no longer checks"),
        (
            'print("Mailing the invoices")',
            "from airflow.exceptions import AirflowSkipException; raise AirflowSkipException",
            "`send_invoices` skips itself",
        ),
    ],
)
def test_code_that_can_no_longer_do_its_work_is_refused(old, new, words):
    feedback = judge({old: new}, "3.4")
    assert feedback.right is False and words in feedback.text, feedback.text
