"""The sentences."""

from datetime import datetime
from functools import partial

from tests.shapes import chain_of
from trigger_lab import (
    DAG,
    Branch,
    Outcome,
    PerItem,
    PerRun,
    Sensor,
    ShortCircuit,
    Task,
    TaskGroup,
    Wait,
    simulate,
)


def branching(rule="all_success"):
    with DAG("d") as dag:
        Branch("choose") >> [Task("full"), Task("delta")] >> Task("report", trigger_rule=rule)
    return dag


def test_a_skip_by_rule_is_told_from_a_forced_one_back_to_the_first_cause():
    assert simulate(branching(), {"choose": ["delta"]}).why("report").splitlines() == [
        "report was skipped by its own rule and never ran: all_success needs every parent to "
        "succeed, but full was skipped at 0:10. It did not wait for delta.",
        "full was skipped by choose at 0:10. This skip is forced: it ignores the task's "
        "trigger rule, all_success.",
        "choose ran and succeeded at 0:10, and picked delta.",
    ]


def test_a_task_that_ran_is_explained_with_its_deciding_edges():
    why = simulate(branching("one_success")).why("report")
    assert "ran and succeeded" in why and "needs one successful parent, and full succeeded" in why
    assert why.edges == {("full", "report")}


def test_a_green_run_names_the_failure_that_it_hides():
    why = simulate(branching("all_done"), {"full": "failed"}).why()
    assert "only its leaves count" in why and "hides a failure: full failed" in why


def test_a_full_pool_names_who_holds_it_at_that_moment():
    with DAG("d") as dag:
        Task("a", pool="db", priority_weight=9), Sensor("b", pool="db", priority_weight=5)
        Task("c", pool="db")
    run = simulate(dag, {"b": Wait(100)}, pools={"db": 1})
    assert "pool db has 1 slot, and a holds 1" in run.at(5).why("c")
    assert "b holds 1" in run.at(50).why("c") and "reschedule" in run.at(50).why("c")
    assert "the pool db made it wait until 2:10" in run.why("c")
    assert "does not exist. Create it" in simulate(dag).why("c") and "stuck" in simulate(dag).why()


def test_a_stall_names_the_earlier_run_and_what_to_do():
    run = simulate(chain_of(1, depends_on_past=True), {"task_0": PerRun("failed")}, runs=3)
    assert "task_0 of 2026-01-01 ran and failed" in run.why("task_0")
    assert "mark it as success" in run.why("task_0")


def test_a_missing_instance_names_the_date():
    with DAG("d", start_date=datetime(2026, 3, 1)) as dag:
        Task("late", start_date=datetime(2026, 3, 5)) >> Task("child")
    why = simulate(dag).why()
    assert "deadlocked" in why and "before the task's start_date of 2026-03-05" in why


def test_timing_is_named_with_the_other_state():
    outcomes = {
        "choose": ["full", "delta"],
        "full": "skipped",
        "delta": Outcome("failed", duration=30),
    }
    assert "report could end as upstream_failed" in simulate(branching(), outcomes).why("report")


def test_what_a_branch_returns_stays_text():
    why = simulate(branching(), {"choose": ["<b>$x$"]}).why("choose")
    assert "<b>$x$" in why and "&lt;b&gt;$x$" in why._repr_html_()


def two(first=None, second=None, **arguments):
    with DAG("d", **arguments) as dag:
        (first or partial(Task, "a"))() >> (second or partial(Task, "b"))()
    return dag


def test_a_task_that_was_not_cleared_with_its_parent():
    run = simulate(two(), {"a": "failed"}).clear("a", downstream=False, outcome="success")
    assert "Since then a succeeded, but b was not cleared" in run.why("b")


def test_a_stored_skip_applies_again():
    run = simulate(two(partial(ShortCircuit, "a")), {"a": False}).clear("b")
    assert "the stored decision of a applies again" in run.why("b")


def test_a_mark_that_reopens_no_run():
    run = simulate(two(), {"b": "failed"}).mark_success("b")
    assert run.state == "failed" and "did not look at the run again" in run.why()


def test_soft_fail_does_not_cover_an_execution_timeout():
    dag = two(partial(Sensor, "a", soft_fail=True, execution_timeout=90))
    assert "not cover an execution_timeout that runs out between" in simulate(
        dag, {"a": Wait()}
    ).why("a")


def test_a_sibling_that_failed_stops_nothing_without_fail_fast():
    with DAG("d") as dag:
        Task("a", outcome="failed"), Task("b", duration=60)
    assert "unless the DAG has fail_stop=True" in simulate(dag, {}, "2.11").why("b")


def test_after_a_wait_it_names_who_had_the_slot_and_why():
    with DAG("d", default_args={"pool": "db"}) as dag:
        Task("light"), Task("heavy", priority_weight=5)
    why = simulate(dag, pools={"db": 1}).why("light")
    assert "heavy had the slots" in why and "weight is 5 against 1" in why


def test_on_2_11_one_failed_counts_every_item_of_a_group():
    with DAG("d") as dag, TaskGroup("g").expand([1, 2]):
        Task("a") >> Task("alert", trigger_rule="one_failed")
    outcomes = {"g.a": PerItem("success", "failed")}
    assert simulate(dag, outcomes).states["g.alert[0]"] == "skipped"
    assert "counts every item, including g.a[1]" in simulate(dag, outcomes, "2.11").why(
        "g.alert[0]"
    )


def test_a_long_wait_names_who_had_the_slot_at_first_and_in_the_end():
    with DAG("d", default_args={"pool": "db"}) as dag:
        Task("first", priority_weight=3), Task("second", priority_weight=2), Task("last")
    why = simulate(dag, pools={"db": 1}).why("last")
    assert "At first first had the slots, and in the end second" in why


def test_a_green_run_is_explained_by_the_lowest_task_that_stops_the_failure():
    with DAG("d") as dag:
        work, page = Task("work"), Task("page", trigger_rule="one_failed")
        work >> [Task("stop", trigger_rule="all_done"), Task("send")] >> page
    assert simulate(dag, {"work": "failed"}).why().lines[1].startswith("`page` ran and succeeded")
