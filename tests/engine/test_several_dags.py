"""Several DAGs on one scheduler. tests/conformance holds this to real schedulers as well."""

from datetime import datetime, timedelta

import pytest

from trigger_lab import DAG, ExternalTaskSensor, LabError, Outcome, Task, lab, simulate, to_airflow
from trigger_lab.dagfile.load import read_cell


def pair(schedule="@daily", **arguments):
    with DAG("orders", schedule="@daily", start_date=datetime(2026, 1, 1)) as orders:
        Task("load", pool="db", duration=100)
    with DAG("report", schedule=schedule, start_date=datetime(2026, 1, 1)) as report:
        target = {"external_dag_id": "orders", "external_task_id": "load"}
        ExternalTaskSensor("wait", timeout=600, **target, **arguments)
        Task("start") >> Task("query", pool="db")
    return [report, orders]


def test_why_names_the_other_dag_that_holds_the_slot():
    run = simulate(pair(), pools={"db": 1})
    assert "load of the DAG orders holds 1" in run.at(50).why("query")
    assert "load of the DAG orders had the slots" in run.why("query")
    assert run.of("orders").states == {"load": "success"} and "succeeded" in run.why("orders.load")
    timeline = lab(pair(), pools={"db": 1}, view="timeline", at=50).page.main
    assert any("pool db" in line and "load" in line for line in timeline.lines)


def test_a_sensor_ends_at_its_first_poke_after_the_other_task():
    run = simulate(pair(), {"load": Outcome(duration=130)}, pools={"db": 2})
    assert (run.states["wait"], run.history("wait")[-1].time) == ("success", 180)


def test_a_failure_over_there_goes_unheard_without_failed_states():
    unheard = simulate(pair(), {"orders.load": "failed"}, pools={"db": 2})
    assert unheard.history("wait")[-1].time == 600 and "failed_states" in unheard.why("wait")
    heard = simulate(pair(failed_states=["failed"]), {"load": "failed"}, pools={"db": 2})
    assert (heard.states["wait"], heard.history("wait")[-1].time) == ("failed", 120)


def test_logical_dates_must_match():
    run = simulate(pair("0 6 * * *"), pools={"db": 2})
    assert run.states["wait"] == "failed" and "Set execution_delta" in run.why("wait")
    shifted = pair("0 6 * * *", execution_delta=timedelta(hours=6))
    assert simulate(shifted, pools={"db": 2}).states["wait"] == "success"


@pytest.mark.parametrize("airflow", ["3.4", "2.11"])
def test_both_read_back(airflow):
    dags = pair("0 6 * * *", execution_delta=timedelta(hours=6), failed_states=["failed"])
    again = [read_cell(to_airflow(dag, {}, airflow))[dag.dag_id] for dag in dags]
    assert again[0].get_task("wait").given() == dags[0].get_task("wait").given()
    assert simulate(again, {"load": "failed"}).states["wait"] == "failed"


def test_an_id_that_two_dags_share_needs_its_dag():
    report, _ = pair()
    Task("start", dag=(other := DAG("other")))
    with pytest.raises(LabError, match=r"Write 'report\.start'"):
        simulate([report, other], {"start": "failed"})
