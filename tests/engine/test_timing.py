"""The search for what timing decides gives the same answer at any size, for a fair cost."""

import cProfile

import pytest

from trigger_lab import DAG, Branch, Outcome, PerItem, PerRun, Task, TaskGroup, simulate


@pytest.mark.parametrize("children", [1, 7, 8, 30])
def test_fail_fast_considers_every_task_that_could_fail_first(children):
    with DAG("d", fail_fast=True) as dag:
        Task("slow", duration=60) >> [Task(f"c{n}", outcome="failed") for n in range(children)]
        Task("one") >> Task("two") >> Task("three", outcome="failed")
    run, other = simulate(dag), simulate(dag, {"slow": Outcome(duration=1)})
    assert run.states["slow"] == "failed" and other.states["slow"] == "success"
    for name, state in other.states.items():
        assert state in {run.states[name], *run.timing.get(name, ())}, name


def test_a_teardown_that_the_previous_run_always_holds_back_is_not_flagged():
    with DAG("d", fail_fast=True) as dag:
        Task("held", pool="missing", depends_on_past=True).as_teardown()
        Task("work", outcome=PerRun("success", "failed")) >> Task("after")
        Task("first").as_setup() >> [dag.get_task("held"), dag.get_task("work")]
    assert simulate(dag, runs=2).timing == {}


def maps(size, fail_fast=False):
    with DAG("d", fail_fast=fail_fast) as dag:
        Task("a").expand(range(size)) >> Task("b").expand(range(size))
    return simulate(dag, {"a": PerItem(*["skipped", "failed"] * (size // 2))})


def branches(size):
    with DAG("d") as dag:
        last = Task("last")
        for n in range(size):
            Branch(f"pick_{n}") >> [Task(f"a_{n}", outcome="failed"), Task(f"b_{n}")] >> last
    return simulate(dag)


def test_every_item_of_a_long_list_is_flagged():
    assert maps(20).timing == {f"b[{n}]": {"skipped"} for n in range(20)}


@pytest.mark.parametrize("shape", [maps, lambda size: maps(size, True), branches])
def test_ten_times_the_size_takes_about_ten_times_the_calls(shape):
    def calls(size):
        profile = cProfile.Profile()
        profile.runcall(shape(size).why)
        return sum(function.callcount for function in profile.getstats())

    assert calls(200) < 15 * calls(20)  # the square would be near 100


def test_under_fail_fast_an_item_of_a_group_may_finish_before_another_item_fails():
    with DAG("d", fail_fast=True) as dag, TaskGroup("g").expand([1, 2]):
        Task("load") >> Task("report")
    run = simulate(dag, {"g.load": PerItem("success", "failed")})
    slow = simulate(dag, {"g.load": PerItem("success", Outcome("failed", duration=60))})
    assert run.states["g.report[0]"] == "skipped" and slow.states["g.report[0]"] == "success"
    assert "success" in run.timing["g.report[0]"] and "g.report[1]" not in run.timing
