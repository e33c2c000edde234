"""`why` accounts for each argument on the task, and for each decision that did not skip it."""

from datetime import datetime

import pytest

import trigger_lab
from tests.engine.test_properties import HOLE
from tests.why.samples import VALUES, answers
from trigger_lab import (
    DAG,
    Asset,
    Branch,
    Empty,
    LatestOnly,
    Outcome,
    PerRun,
    PerTry,
    Sensor,
    ShortCircuit,
    Task,
    TriggerDagRun,
    Wait,
    simulate,
)
from trigger_lab.why.arguments import WITHOUT_ACCOUNT, accounts_of

PUBLIC = [getattr(trigger_lab, name) for name in trigger_lab.__all__]
KINDS = [kind for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, Task)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_argument_has_an_account_and_a_sample(kind):
    arguments = kind.CHECKS.keys() - WITHOUT_ACCOUNT
    assert arguments <= accounts_of(kind).keys() and arguments <= VALUES.keys()


def test_every_answer_names_every_argument_that_is_written_and_has_no_hole():
    met = set()
    for run, name, why in answers(range(200)):
        task, text = run.newest[name].ti.task, " ".join(why.lines)
        for argument in task.given().keys() - WITHOUT_ACCOUNT:
            words = [f"`{argument}", f"`{getattr(task, argument)}`", argument.replace("_r", " r")]
            words += ["`orders`"] if argument == "outlets" else []
            assert any(each in text for each in words), (argument, why)
            met.add(argument)
        assert not HOLE.search(why) and not HOLE.search(run.why()), why
    assert met == VALUES.keys()


RETRIED, NEVER = PerTry("failed", "success"), Wait()
ALONE = [
    (Task, {"retries": 2}, RETRIED, "retries let the task try again, with retry 1 of 2"),
    (Task, {"retries": 2}, "success", "retries had no effect, because no try failed"),
    (Task, {"retries": 2}, "skipped", "does not retry a skip"),
    (Task, {"retries": 2}, Outcome("failed", retry=False), "does not retry this kind"),
    (Task, {"retry_delay": 5}, "failed", "retry_delay had no effect, because retries is 0"),
    (Task, {"execution_timeout": 60}, "success", "no try ran longer than 1 min"),
    (Task, {"pool": "db"}, "success", "pool did not delay the task, because a slot was free"),
    (Task, {"priority_weight": 9}, "success", "no other task competed"),
    (Task, {"depends_on_past": True}, "success", "there is no previous run"),
    (Task, {"trigger_rule": "all_done"}, "success", "no effect, because the task has no parents"),
    (Task, {"on_failure_callback": print}, "failed", "on_failure_callback ran"),
    (Task, {"on_failure_callback": print, "retries": 1}, RETRIED, "callback did not run"),
    (Task, {"email": "a@example.com"}, "failed", "made Airflow send a failure email"),
    (Empty, {"retries": 1}, "success", "does not run an empty task"),
    (Sensor, {"retries": 1, "timeout": 90}, NEVER, "does not retry this kind"),
    (Sensor, {"mode": "reschedule"}, Wait(100), "mode released the slot"),
    (Sensor, {"mode": "reschedule"}, Wait(0), "did not wait between pokes"),
    (Sensor, {"mode": "reschedule", "execution_timeout": 30}, Wait(99), "does not count the time"),
    (Sensor, {"soft_fail": True}, NEVER, "timeout of 7 days, and soft_fail turns that into"),
    (Sensor, {"soft_fail": True}, "failed", "soft_fail does not cover an ordinary error"),
    (Sensor, {"soft_fail": True}, "skipped", "soft_fail had no effect"),
    (Sensor, {"never_fail": True}, NEVER, "never_fail does not cover the timeout"),
    (Sensor, {"silent_fail": True}, Wait(pokes=2, then="failed"), "silent_fail hid an error"),
    (Sensor, {"silent_fail": True}, NEVER, "silent_fail had no effect"),
]


@pytest.mark.parametrize(("kind", "arguments", "outcome", "words"), ALONE)
def test_an_argument_acted_or_the_answer_says_why_not(kind, arguments, outcome, words):
    with DAG("d") as dag:
        kind("a", **arguments)
    assert words in simulate(dag, {"a": outcome}, pools={"db": 1}).why("a")


def test_the_cause_comes_first_and_arguments_with_one_reason_share_a_sentence():
    with DAG("d", default_args={"retries": 2, "retry_delay": 5, "pool": "db"}) as dag:
        Task("a", outcome="failed") >> Task("b")
    run = simulate(dag, pools={"db": 1})
    first, _, last = run.why("b").splitlines()
    assert first.startswith("b is upstream_failed") and last not in run.why()
    assert last == (
        "Arguments of b: pool, retries and retry_delay had no effect, "
        "because the task did not start."
    )


def test_depends_on_past_says_what_the_previous_run_had():
    with DAG("d", start_date=datetime(2026, 3, 1), schedule="@daily", catchup=True) as dag:
        Task("new", depends_on_past=True, start_date=datetime(2026, 3, 2))
        Task("old", depends_on_past=True, outcome=PerRun("skipped", "success"))
    dag.max_active_runs = 1
    run = simulate(dag, runs=2)
    assert "the previous run (2026-03-01) has no instance of the task" in run.why("new")
    assert "did not delay the task: in the previous run (2026-03-01), old was skip" in run.why(
        "old"
    )


def test_depends_on_past_in_a_run_that_assets_started():
    with DAG("d", schedule=[Asset("orders")]) as dag:
        Task("a", depends_on_past=True)
    assert "a run without a logical date has no previous run" in simulate(dag).why("a")


def test_a_heavy_task_takes_no_slot_away_and_goes_first_of_those_that_wait():
    with DAG("d") as dag:
        Task("light", pool="db", duration=60), Task("other", pool="db")
        Task("start") >> Task("heavy", pool="db", priority_weight=100)
    run = simulate(dag, pools={"db": 1})
    waits = "a weight of 100. light has only 1, but it already had its slot"
    assert waits in run.at(30).why("heavy") and "ahead of" not in run.at(30).why("heavy")
    assert waits in run.why("heavy") and "put it ahead of other, which has 1" in run.why("heavy")


FIXED = {"trigger_run_id": "fixed"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"poke_interval": 5}, "poke_interval had no effect without wait_for_completion"),
        ({"reset_dag_run": True}, "reset_dag_run had no effect, because no run with that id"),
        ({"fail_when_dag_is_paused": True}, "because the other DAG is not paused"),
        ({"wait_for_completion": True, "execution_timeout": 9}, "does not end the wait"),
        (FIXED, "trigger_run_id matched a run that already existed"),
        (FIXED | {"reset_dag_run": True}, "cleared the run that already existed"),
        (FIXED | {"skip_when_already_exists": True}, "turned the failure into a skip"),
        (FIXED | {"outlets": [Asset("orders")]}, "emitted no asset event for orders"),
    ],
)
def test_the_arguments_of_a_trigger_in_its_second_run(arguments, words):
    with DAG("d", max_active_runs=1) as dag:
        TriggerDagRun("start", trigger_dag_id="next", **arguments)
    with DAG("next") as target:
        Task("work", duration=30)
    assert words in simulate([dag, target], runs=2).why("start")


def test_a_branch_says_why_it_spared_a_child():
    with DAG("d") as dag:
        pick, join = Branch("pick"), Task("join")
        pick >> [Task("work") >> join, dag.get_task("work"), Task("eager", trigger_rule="always")]
    run = simulate(dag, {"pick": ["work"], "eager": Outcome(duration=1)})
    assert "pick did not skip work: the branch picked it" in run.why("work")
    assert "spares a child that is downstream of a picked task" in run.why("join")
    assert "it had already started when the decision came at 0:10" in run.why("eager")
    assert "decides nothing unless it succeeds" in simulate(dag, {"pick": "failed"}).why("work")


@pytest.mark.parametrize(
    ("kind", "arguments", "outcome", "words"),
    [
        (ShortCircuit, {}, True, "the condition was True"),
        (ShortCircuit, {"ignore_downstream_trigger_rules": False}, False, "only its children"),
        (LatestOnly, {}, "success", "this is the latest run"),
        (LatestOnly, {}, False, "not the latest run, but a LatestOnly task skips only its"),
    ],
)
def test_a_gate_says_why_it_did_not_skip_a_task_further_downstream(kind, arguments, outcome, words):
    with DAG("d") as dag:
        kind("gate", **arguments) >> Task("child") >> Task("last", trigger_rule="all_done")
    line = simulate(dag, {"gate": outcome}).why("last").splitlines()[-1]
    assert line.startswith("gate did not skip last: ") and words in line
