"""Behaviour that no recording covers. The expected values follow Airflow's source."""

from datetime import date, datetime

import networkx as nx
import pytest

from tests.shapes import chain_of, layered
from trigger_lab import (
    DAG,
    Branch,
    LatestOnly,
    Outcome,
    PerRun,
    PerTry,
    Sensor,
    ShortCircuit,
    Task,
    TaskGroup,
    Wait,
    simulate,
)


def sensor_dag(**arguments):
    with DAG("d") as dag:
        Sensor("s", **arguments) >> Task("next") >> Task("end", trigger_rule="all_done")
    return dag


def ended(run, name):
    return run.states[name], run.history(name)[-1].time, run.tries[name]


@pytest.mark.parametrize("how", [{}, {"mode": "reschedule"}, {"deferrable": True}])
def test_a_week_of_waiting_takes_a_handful_of_events(how):
    run = simulate(sensor_dag(**how), {"s": Wait()})
    assert ended(run, "s") == ("failed", 7 * 86400, 1) and len(run.events) < 30


@pytest.mark.parametrize(
    ("airflow", "soft_fail", "state", "tries"),
    [("3.4", False, "failed", 1), ("3.4", True, "skipped", 1), ("3.1", True, "failed", 1),
     ("2.11", False, "failed", 2), ("2.11", True, "skipped", 1)],
)  # fmt: skip
def test_a_deferred_sensor_times_out_as_its_version_does(airflow, soft_fail, state, tries):
    dag = sensor_dag(deferrable=True, timeout=100, retries=1, soft_fail=soft_fail)
    run = simulate(dag, {"s": Wait()}, airflow)
    assert (run.at(50).states["s"], run.states["s"], run.tries["s"]) == ("deferred", state, tries)


def test_a_rescheduled_sensor_needs_a_slot_for_each_poke():
    with DAG("d") as dag:
        Sensor("s", mode="reschedule", pool="p")
        Task("first", duration=100) >> Task("hog", pool="p", duration=500)
    run = simulate(dag, {"s": Wait(200)}, pools={"p": 1})
    assert [run.at(t).states["s"] for t in (110, 130)] == ["up_for_reschedule", "scheduled"]
    assert ended(run, "s") == ("success", 600, 1)


@pytest.mark.parametrize(
    ("airflow", "end", "tries"), [("1.10", "skipped", 3), ("2.11", "success", 1)]
)
def test_soft_fail_skipped_even_all_done_in_1_10(airflow, end, tries):
    run = simulate(sensor_dag(soft_fail=True, timeout=60, retries=2), {"s": Wait()}, airflow)
    assert (run.states["s"], run.tries["s"], run.states["end"]) == ("skipped", tries, end)


@pytest.mark.parametrize(("airflow", "end"), [("1.10", "skipped"), ("2.11", "success")])
def test_latest_only_skipped_all_descendants_in_1_10(airflow, end):
    with DAG("d") as dag:
        LatestOnly("l") >> Task("a") >> Task("end", trigger_rule="all_done")
    assert simulate(dag, runs=2, airflow=airflow).runs[0].states["end"] == end


def test_a_dead_worker_is_noticed_after_five_minutes_and_retried():
    run = simulate(chain_of(1, retries=1), {"task_0": PerTry(Outcome(worker_dies=True), "success")})
    assert [run.at(t).states["task_0"] for t in (309, 310)] == ["running", "up_for_retry"]
    assert ended(run, "task_0") == ("success", 620, 2)


@pytest.mark.parametrize("airflow", ["3.4", "2.11"])
def test_a_stall_ends_when_the_failed_task_is_cleared_or_marked(airflow):
    outcomes = {"task_0": PerRun("failed", "success")}
    stalled = simulate(chain_of(2, depends_on_past=True), outcomes, airflow, runs=3)
    first = stalled.runs[0]
    assert stalled.stuck and first.clear("task_0").stuck
    for mended in (first.clear("task_0", outcome="success"), first.mark_success("task_0")):
        assert [run.state for run in mended.runs] == ["success"] * 3
    assert first.clear("task_0").runs[0].tries["task_0"] == 2
    assert first.clear("task_0", outcome="success", downstream=False).states["task_1"] == "none"


def test_a_cleared_run_waits_for_max_active_runs():
    dag = chain_of(1, depends_on_past=True)
    dag.max_active_runs = 1
    run = simulate(dag, {"task_0": "failed"}, runs=2).runs[0].clear("task_0", outcome="success")
    assert [each.state for each in run.runs] == ["queued", "running"]
    assert "max_active_runs is 1" in run.runs[0].why("task_0")


def test_a_forced_skip_is_remembered_by_children_only():
    with DAG("d") as dag:
        ShortCircuit("gate") >> Task("child") >> Task("grandchild", trigger_rule="all_done")
    run = simulate(dag, {"gate": False}).clear("child")
    assert (run.states["child"], run.states["grandchild"]) == ("skipped", "success")


def test_clearing_work_takes_its_setup_and_teardown_along():
    with DAG("d") as dag:
        up = Task("up")
        up >> Task("work") >> Task("down").as_teardown(setups=up)
    assert simulate(dag).clear("work", downstream=False).tries == {"up": 2, "work": 2, "down": 2}


def test_a_branch_can_pick_a_group():
    with DAG("d") as dag:
        with TaskGroup("g") as group:
            Task("a") >> Task("b")
        Branch("pick") >> [Task("other"), group]
    states = simulate(dag, {"pick": ["g"]}).states
    assert (states["g.b"], states["other"]) == ("success", "skipped")


@pytest.mark.parametrize(
    ("arguments", "airflow", "days"),
    [
        ({"catchup": True}, "3.4", [1, 2, 3, 4]),
        ({"catchup": True}, "2.11", [1, 2, 3]),
        ({"catchup": False}, "3.4", [4]),
        ({"catchup": True, "end_date": datetime(2026, 3, 2)}, "3.4", [1, 2]),
        ({"start_date": datetime(2026, 4, 1)}, "3.4", []),
        ({"is_paused_upon_creation": True}, "3.4", []),
    ],
)
def test_dates_decide_which_runs_exist(arguments, airflow, days):
    dag = DAG("d", **{"start_date": datetime(2026, 3, 1)} | arguments)
    Task("a", dag=dag)
    run = simulate(dag, airflow=airflow, today=date(2026, 3, 4))
    assert [each.dag_run.logical_date.day for each in run.runs] == days
    assert run.states == {"a": "success" if days else "none"}


def test_depth_meets_no_recursion_limit():
    run = simulate(chain_of(5000), {"task_0": "failed"})
    assert "task_0 ran and failed" in run.why("task_4999") and len(run.why()) < 2000


def test_timing_is_flagged_only_where_order_can_differ():
    with DAG("d") as dag:
        join = Task("join")
        pick = Branch("pick")
        pick >> Task("a") >> Task("a2") >> join
        pick >> Task("b") >> Task("b2") >> join
        [Task("x"), Task("y")] >> Task("both") >> Task("below")
    run = simulate(dag, {"a": "failed", "x": "failed", "y": "skipped"})
    assert run.timing == {"both": {"skipped"}, "below": {"skipped"}}


@pytest.mark.parametrize("rule", ["downstream", "upstream", "absolute"])
def test_a_weight_sums_each_relative_once(rule):
    dag = layered(30)
    for number, task in enumerate(dag.tasks):
        task.priority_weight, task.weight_rule = number * 37 % 23 - 7, rule
    relatives = {"downstream": nx.descendants, "upstream": nx.ancestors}.get(rule, lambda *_: ())
    assert simulate(dag).plan.weight == {
        name: sum(dag.get_task(n).priority_weight for n in {name, *relatives(dag.graph, name)})
        for name in dag.task_dict
    }


def test_a_mapped_task_whose_source_has_no_instance_is_explained():
    with DAG("d", start_date=datetime(2026, 1, 1)) as dag:
        source = Task("source", start_date=datetime(2026, 1, 2))
        Task("each", trigger_rule="all_done").expand(source)
    first = simulate(dag, runs=2).runs[0]
    assert first.timing == {} and "each" in first.why("each")
