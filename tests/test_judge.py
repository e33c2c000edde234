"""`assert_always`, as a team would use it."""

import pytest

from trigger_lab import (
    DAG,
    Branch,
    Counterexample,
    LabError,
    NotModelled,
    Sensor,
    State,
    Task,
    assert_always,
    simulate,
)


def orders(watched=False):
    with DAG("orders") as dag:
        join = Task("join", trigger_rule="none_failed_min_one_success")
        Branch("choose") >> [Task("full"), Task("delta")] >> join
        join >> Task("cleanup", trigger_rule="all_done")
        if watched:
            dag.tasks >> Task("watcher", trigger_rule="one_failed", outcome="failed")
    return dag


def is_heard(run):
    return run.state == "failed" and run.ran("cleanup")


def test_a_goal_that_holds_is_tried_with_each_task_failing():
    failed = set()

    def goal(run):
        [name] = {name for name, state in run.states.items() if state == "failed"} - {"watcher"}
        failed.add(name)
        return is_heard(run)

    assert assert_always(orders(watched=True), goal, failures=1) > 5
    assert failed == {"choose", "full", "delta", "join", "cleanup"}


def test_the_counterexample_is_the_smallest_and_says_why():
    with pytest.raises(Counterexample, match=r"missed when join fails\.\nThe run succeeded"):
        assert_always(orders(), lambda run: is_heard(run) or run.states["join"] != "failed", 1)
    with pytest.raises(Counterexample, match="delta ran and failed") as caught:
        assert_always(orders(), lambda run: run.states["delta"] != "failed", explain="delta")
    assert caught.value.outcomes == {"choose": ["delta"], "delta": "failed"}
    assert simulate(orders(), caught.value.outcomes).states == caught.value.run.states


def test_two_failures_and_values_of_your_own():
    def goal(run):
        return run.state == "success"

    assert assert_always(orders(), goal, vary={"cleanup": ["success"]})
    with pytest.raises(Counterexample, match="join fails and cleanup fails"):
        assert_always(orders(), goal, failures=2)
    with pytest.raises(Counterexample, match="trigger_rule is 'all_success'"):
        vary = {"join.trigger_rule": ["none_failed", "all_success"]}
        assert_always(orders(), lambda run: run.ran("join"), 0, vary=vary)


def test_an_empty_list_and_a_slow_failure_are_tried():
    with DAG("maps") as dag:
        [Task("load").expand(Task("files")), Task("prices")] >> Task("publish")
    with pytest.raises(Counterexample, match="load maps over an empty list and prices fails after"):
        assert_always(dag, lambda run: run.state == "failed", failures=1)


def test_it_does_not_pass_where_timing_decides():
    with DAG("race") as dag:
        [Sensor("wait", soft_fail=True), Task("load")] >> Task("report")
    with pytest.raises(LabError, match="timing decides report when wait gives up waiting and"):
        assert_always(dag, lambda run: "failed" in run.states.values(), failures=1)
    assert (
        assert_always(
            dag, lambda run: "failed" in run.states.values(), failures=1, allow=["timing"]
        )
        == 4
    )


def test_it_does_not_pass_where_a_part_is_not_modelled():
    dag = orders(watched=True)
    dag.get_task("full").not_modelled = "is in a loop"
    with pytest.raises(NotModelled, match="full is in a loop"):
        assert_always(dag, is_heard, failures=1)
    assert assert_always(dag, is_heard, failures=1, allow=["not_modelled"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"failures": 9}, "Nothing was tested"),
        ({"failures": -1}, "whole number"),
        ({"failures": "one"}, "whole number"),
        ({"goal": lambda run: None}, "returned None"),
        ({"goal": True}, "must be a function"),
        ({"vary": {"ful": ["failed"]}}, "Did you mean 'full'"),
        ({"vary": {"full": "failed"}}, "needs a list"),
        ({"allow": ["time"]}, "timing"),
    ],
)
def test_bad_input_is_refused(arguments, said):
    with pytest.raises(LabError, match=said):
        assert_always(orders(), **{"goal": lambda run: True} | arguments)


def test_too_many_cases_are_refused():
    with DAG("wide") as dag:
        [Sensor(f"s{n}", soft_fail=True) for n in range(20)]
    with pytest.raises(LabError, match="over 20,000 cases"):
        assert_always(dag, lambda run: True)


def test_a_goal_that_names_no_task_does_not_pass():
    with pytest.raises(LabError, match="Did you mean 'cleanup'"):
        assert_always(orders(), lambda run: not run.ran("clean_up"))


def test_a_goal_can_ask_whether_one_item_ran():
    with DAG("items", max_active_tasks=1) as dag:
        Task("load").expand([1, 2])
    assert [simulate(dag).at(5).ran(f"load{n}") for n in ("", "[0]", "[1]")] == [True, True, False]


@pytest.mark.parametrize(
    "goal",
    [
        lambda run: run.states["join"] != "upstream-failed",
        lambda run: "upstream-failed" not in run.states.values(),
        lambda run: run.states["join"] not in ("skipped", "upstream-failed"),
        lambda run: not run.any_in("join", "upstream-failed"),
        lambda run: run.state != "UPSTREAM_FAILED",
    ],
)
def test_a_mistyped_state_does_not_pass(goal):
    with pytest.raises(LabError, match=r"Unknown state .* Did you mean 'upstream_failed'"):
        assert_always(orders(), goal)
    assert simulate(orders()).state != "no state"  # outside a goal, a state is a plain string


def test_a_state_is_still_a_member_of_its_enum_in_a_goal():
    assert assert_always(orders(), lambda run: run.state is State.SUCCESS, failures=0)
    assert assert_always(orders(), lambda run: "succeeded" in run.why(), failures=0)


def test_a_goal_asks_about_a_mapped_task():
    with DAG("maps") as dag:
        Task("load").expand(Task("files"))
    with pytest.raises(LabError, match=r"load is mapped.*run.any_in\('load', 'failed'\)"):
        assert_always(dag, lambda run: run.states["load"] != "failed")
    with pytest.raises(KeyError, match="Did you mean 'files'"):
        simulate(dag).states["file"]
    assert assert_always(dag, lambda run: run.all_in("load", "success", "skipped"), failures=0)
    assert assert_always(dag, lambda run: not run.any_in("load", "failed") or run.state == "failed")
    with pytest.raises(Counterexample, match="one item of load fails"):
        assert_always(dag, lambda run: run.any_in("load", "failed") == run.all_in("load", "failed"))


def test_a_growing_retry_delay_blocks_no_goal():
    with DAG("d", default_args={"retries": 2, "retry_exponential_backoff": True}) as dag:
        Task("a") >> Task("b")
    assert dag.get_task("a").not_modelled
    assert assert_always(dag, lambda run: run.state == "failed", failures=1)
