"""Building DAGs, and what bad input is told."""

from datetime import datetime, timedelta
from enum import Enum

import pytest

from tests.shapes import chain_of
from trigger_lab import (
    DAG,
    Branch,
    Empty,
    LabError,
    Outcome,
    PerItem,
    PerTry,
    Repair,
    Sensor,
    Task,
    TaskGroup,
    TriggerRule,
    Wait,
    assert_always,
    chain,
    decide,
    explore_rules,
    lab,
    simulate,
    to_airflow,
)


def test_every_way_to_wire():
    with DAG("d") as dag:
        a, b, c, d, e, f, g, h = map(Task, "abcdefgh")
        a >> [b, c] >> d
        e << d
        [f] << e
        f.set_downstream(g)
        h.set_upstream([g])
        chain(a, [e, f], [g, h])
    assert " ".join(sorted(map("".join, dag.graph.edges))) == "ab ac ae af bd cd de ef eg fg fh gh"


def test_a_group_is_wired_by_its_roots_and_by_its_work_leaves():
    with DAG("d") as dag:
        with TaskGroup("g") as group:
            setup = Task("up")
            setup >> Task("work") >> Task("down").as_teardown(setups=setup)
            with TaskGroup("inner"):
                Task("lone")
        Task("before") >> group >> Task("after")
    assert set(dag.graph["before"]) == {"g.up", "g.inner.lone"}
    assert set(dag.graph.pred["after"]) == {"g.work", "g.inner.lone"}


def test_default_args_apply_and_a_misspelt_key_warns_and_does_nothing():
    defaults = {"retries": 2, "owner": "me", "depend_on_past": True}
    with pytest.warns(UserWarning, match="Did you mean 'depends_on_past'") as caught:
        dag = DAG("d", default_args=defaults)
    task = Task("a", dag=dag, retry_delay=timedelta(minutes=1))
    assert (len(caught), task.retries, task.retry_delay, task.depends_on_past) == (1, 2, 60, False)
    assert Task("b", dag=dag, retries=0).retries == 0


def test_a_run_does_not_follow_later_changes_to_its_dag():
    dag = chain_of(2)
    run = simulate(dag, {"task_0": "failed"})
    dag.get_task("task_1").trigger_rule = TriggerRule.ALL_DONE
    dag.get_task("task_1") >> Task("more", dag=dag)
    assert "all_success" in run.why("task_1") and "more" not in run.plan.graph
    assert simulate(dag, {"task_0": "failed"}).states["more"] == "success"


def build(make, **arguments):
    with DAG("d", **arguments) as dag:
        make()
    return dag


def cycle():
    a = Task("a")
    a >> Task("b") >> Task("c") >> a


TWO = chain_of(2)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: build(cycle), "cycle: a >> b >> c >> a"),
        (lambda: build(lambda: (Task("a"), Task("a"))), "'a' is used twice"),
        (lambda: Task("a"), "outside a DAG"),
        (lambda: build(lambda: Task("a", trigger_rule="none_skiped")), "mean 'none_skipped'"),
        (lambda: build(lambda: Task("a", trigger_rule="ALL_DONE")), "mean 'all_done'"),
        (lambda: build(lambda: Task("a", depend_on_past=True)), "mean 'depends_on_past'"),
        (lambda: build(lambda: Task("a", task_concurrency=1)), "max_active_tis_per_dag"),
        (lambda: build(lambda: Task("a", retries=-1)), "retries must be a whole number"),
        (lambda: build(lambda: Task("a", duration=float("nan"))), "duration must be"),
        (lambda: build(lambda: Task("<b>")), "letters, digits"),
        (lambda: build(lambda: Task("a", pool="$x$")), "pool must be a name"),
        (lambda: build(lambda: Task("a") >> "b"), "Only tasks"),
        (lambda: build(lambda: Task("a") >> TWO.tasks[0]), "different DAGs"),
        (lambda: build(lambda: Task("a", trigger_rule="all_done"), fail_fast=True), "allows only"),
        (lambda: chain("a", "b"), "task itself, not its id"),
        (lambda: build(lambda: [Task("a")] >> [Task("b")]), "list to a list"),
        (lambda: build(lambda: TaskGroup("g", tool_tip="x")), "mean 'tooltip'"),
        (lambda: build(lambda: Task("a").expand(x="ab")), "a task or a list"),
        (lambda: build(lambda: Task("a", dag="d")), "the DAG itself"),
        (lambda: build(lambda: Task("a", retry_policy=print)), "not modelled"),
        (lambda: lab(cycle), "call it first"),
        (lambda: lab({"d": TWO}), r"dags\['d'\]"),
        (lambda: lab(TWO, controls=TWO.tasks), "such as 'task_0'"),
        (lambda: lab(TWO, controls=TWO.tasks[0]), "such as 'task_0'"),
        (lambda: lab(TWO, explain=TWO.tasks[0]), "by its id"),
        (lambda: lab(TWO, hide=TWO.tasks[0]), "by its id"),
        (lambda: simulate(TWO, {TWO.tasks[0]: "failed"}), "by its id"),
        (lambda: simulate(TWO).plot("timeline"), "view='timeline'"),
        (lambda: simulate(TWO, {"task1": "failed"}), "mean 'task_1'"),
        (lambda: simulate(TWO, {"task_1": "upstream_failed"}), "cannot choose"),
        (lambda: simulate(TWO, {"task_1": "fail"}), "mean 'failed'"),
        (lambda: simulate(TWO, {"task_0": ["task_1"]}), "A Branch takes a list"),
        (lambda: simulate(TWO, {"task_0": Wait()}), "Only a Sensor"),
        (lambda: simulate(TWO, {"task_0": PerItem()}), "not mapped"),
        (lambda: simulate(TWO, ["task_0"]), "must be a dict"),
        (lambda: simulate(TWO).clear(["task_0"]), "task_id must be the id of one task"),
        (lambda: simulate(TWO).clear("task_0", downstream="no"), "True or False"),
        (lambda: simulate(TWO).mark_failed(["task_0"]), "id of one task"),
        (lambda: simulate(TWO).why(["task_0"]), "id of one task"),
        (lambda: simulate(TWO).calls(["task_0"]), "id of one task"),
        (lambda: simulate(TWO).of(["chain"]), "id of one DAG"),
        (lambda: lab(TWO, explain=["task_0"]), "explain must be the id of one task"),
        (lambda: lab(TWO, hide=[["task_0"]]), "hide must be"),
        (lambda: lab(TWO, controls={"repairs": [[Repair("claer", "task_0")]]}), "mean 'clear'"),
        (lambda: assert_always(TWO, bool, vary=["task_0"]), "vary must be a dict"),
        (lambda: decide(["all_done"], []), "name of one rule"),
        (lambda: simulate(simulate(TWO, today=datetime(2026, 1, 2)), runs=3), "Leave runs= out"),
        (lambda: simulate(TWO, airflow=3.4), "these strings: '3.4'"),
        (lambda: simulate(TWO, runs=10**9), "runs must be"),
        (lambda: simulate(TWO, airflow="2.11", today=datetime(2200, 1, 1)), "runs due must be"),
        (lambda: simulate(chain_of(100), runs=5000), "task instances"),
        (lambda: simulate(TWO).why("task"), "Unknown task"),
        (lambda: simulate(build(lambda: Branch("b") >> Task("x")), {"b": "x"}), "in a list"),
        (lambda: simulate(build(lambda: Empty("e")), {"e": Outcome("failed")}), "has no code"),
        (lambda: simulate(build(lambda: Sensor("s")), {"s": Wait("nobody")}), "Unknown task"),
        (lambda: simulate(build(lambda: Task("a"), fail_fast=True), {}, "1.10"), "no fail_fast"),
        (lambda: decide("one_done", [], "1.10"), "came with Airflow 2.5"),
        (lambda: decide("all_done_min_one_success", [], "2.11"), "came with Airflow 3.1"),
        (lambda: decide("dummy", []), "today is 'always'"),
        (lambda: decide("none_failed_or_skipped", [], "1.10"), "none_failed_min_one_success"),
        (lambda: decide("all_done", ["sucess"]), "mean 'success'"),
        (lambda: decide("all_done", "success"), "as a list"),
    ],
)
def test_bad_input_names_the_cause_and_the_way_out(act, message):
    with pytest.raises(LabError, match=message):
        act()


def test_airflows_own_enums_and_arguments_are_taken():
    words = Enum("Words", {"ALL_DONE": "all_done", "UP": "upstream", "BAD": "failed"}, type=str)
    defaults = {"weight_rule": words.UP, "retries": 1, "retry_exponential_backoff": True}
    with (
        DAG("d", default_args=defaults) as dag,
        TaskGroup("g", tooltip="x", default_args={"pool_slots": 2}),
    ):
        task = Task("a", trigger_rule=words.ALL_DONE, outlets=["x"]).expand(x=[1, 2], y=[1, 2, 3])
    assert (task.trigger_rule, task.weight_rule) == ("all_done", "upstream")
    assert (task.map_length, task.pool_slots) == (6, 2)
    assert task.not_modelled == "uses retry_exponential_backoff"
    assert "Words" not in to_airflow(dag) + simulate(dag, {"g.a": words.BAD}).why("g.a")
    assert decide(words.ALL_DONE, [words.BAD]).verdict == "run"
    assert explore_rules(words.ALL_DONE, rules=[words.ALL_DONE]).model.rule == "all_done"


def test_work_after_a_teardown_is_the_only_leaf_of_its_group():
    with DAG("d") as dag:
        with TaskGroup("g") as group:
            Task("work") >> Task("down").as_teardown() >> Task("more")
        group >> Task("end")
    assert list(dag.graph.pred["end"]) == ["g.more"]


def test_old_rule_names_work_where_airflow_takes_them():
    assert decide("dummy", ["running"], "1.10").verdict == "run"
    assert decide("none_failed_or_skipped", ["skipped"], "2.11").verdict == "skipped"


def test_an_empty_group_passes_an_edge_on_only_on_airflow_3():
    with DAG("d") as dag:
        Task("a", outcome="failed") >> TaskGroup("empty") >> Task("b")
    assert [simulate(dag, {}, v).states["b"] for v in ("3.4", "2.11")] == [
        "upstream_failed",
        "success",
    ]


def test_what_is_too_large_is_refused_before_it_is_simulated():
    with DAG("d") as dag:
        for n in range(301):
            Task(f"t{n}").expand(range(1000))
    with pytest.raises(LabError, match="shorter lists"):
        simulate(dag)
    with pytest.raises(LabError, match="fewer retries"):
        simulate(build(lambda: Task("a", retries=1000).expand(range(1000))), {"a": "failed"})
    with pytest.raises(LabError, match="PerTry inside PerItem"):
        simulate(dag, {"t0": PerTry(PerItem("failed"), PerItem())})


def test_a_copy_has_its_own_default_args_and_pools():
    dag = DAG("d", default_args={"retries": 1})
    twin = dag.copy()
    twin.default_args["retries"], twin.pools["db"] = 5, 2
    assert (Task("a", dag=dag).retries, dag.pools) == (1, {})
    assert Task("a", dag=twin).retries == 5


def test_what_is_given_with_a_run_changes_its_case_and_the_rest_stays():
    first = simulate(TWO, {"task_1": "failed"}, "2.11", runs=2, parallelism=1)
    more = simulate(first, runs=3)
    assert [run.states["task_1"] for run in more.runs] == ["failed"] * 3
    assert (more.plan.version.name, more.trace.moments()[-1]) == ("2.11", 60)
    assert [len(simulate(first, runs=runs).runs) for runs in (None, 1)] == [2, 1]
    assert simulate(first, parallelism=32).trace.moments()[-1] == 20
    dated = simulate(first, today=datetime(2026, 1, 5), manual=[datetime(2026, 1, 4, 12)])
    assert [run.dag_run.is_manual for run in dated.runs] == [False] * 4 + [True]
    assert len(lab(first).model.trace.runs) == 2 and len(lab(first, runs=3).model.trace.runs) == 3
