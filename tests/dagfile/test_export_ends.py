"""An exported file, read back, ends as its scenario does."""

import random
from datetime import timedelta

import pytest

from tests.conformance.mixed_scenarios import make_scenario
from tests.conformance.predict import build
from tests.dagfile.real import VERSIONS, ask, load_each, write
from trigger_lab import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    Empty,
    LatestOnly,
    Now,
    Sensor,
    Task,
    TriggerDagRun,
    simulate,
    to_airflow,
)
from trigger_lab.dag.outcomes import Wait


def latest_only():
    with DAG("latest", dagrun_timeout=15) as dag:
        LatestOnly("latest") >> Task("load")
    return dag, {}, {}


def sensors():
    with DAG("sensors", dagrun_timeout=25) as dag:
        Sensor("deferred", deferrable=True) >> Sensor("at_once") >> Task("load")
    return dag, {"at_once": Wait(0)}, {}


def random_case(number):
    """A mix of features, with a run timeout that falls while its tasks run."""
    spec, rng = make_scenario(7, number), random.Random(number)
    for task in spec["tasks"]:  # a loaded DAG's ordinary runs have all its tasks, and say so
        task["args"] = {k: v for k, v in task["args"].items() if not k.endswith("_date")}
    dag, outcomes = build(spec)
    dag.dagrun_timeout = rng.choice([None, 5, 15, 25, 45])
    with dag:
        if rng.random() < 0.4:
            LatestOnly("latest", duration=rng.choice([1, 10, 30])) >> dag.tasks[0]
    return dag, outcomes, {"pools": spec["pools"], "runs": spec["runs"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_an_export_that_is_read_back_ends_the_same(version, tmp_path):
    cases = [latest_only(), sensors(), *map(random_case, range(20))]
    texts = {dag.dag_id: to_airflow(dag, given, version, **world) for dag, given, world in cases}
    paths = write(tmp_path, texts)
    dags_in = load_each(paths.values())
    for dag, outcomes, world in cases:
        again = simulate(dags_in(paths[dag.dag_id])[dag.dag_id], **world)
        assert ends(again) == ends(simulate(dag, outcomes, version, **world)), texts[dag.dag_id]


def chain_of_dags():
    orders, rates = Asset("orders"), Asset("s3://bank/rates")
    six = CronTriggerTimetable("0 6 * * *", timezone="Europe/Berlin")
    with DAG("shop", schedule=DeltaDataIntervalTimetable(timedelta(hours=1))) as shop:
        Task("load") >> Task("publish", outlets=[orders], trigger_rule="all_done")
        Empty("mark", outlets=[rates])
    with DAG("report", schedule=(orders & rates) | Asset("other")) as report:
        TriggerDagRun("mail", trigger_dag_id="mailer", wait_for_completion=True, failed_states=[])
        TriggerDagRun("page", trigger_dag_id="pager", logical_date="{{ ds }}", outcome="skipped")
    with DAG("mailer", schedule=None) as mailer:
        Task("send", outcome="failed")
    with DAG("pager", schedule=AssetOrTimeSchedule(timetable=six, assets=[orders])) as pager:
        Task("send")
    with DAG("late", schedule=rates, start_date=Now(midnight=True) - timedelta(1)) as late:
        Task("count")
    late.is_paused_upon_creation = True
    return [shop, report, mailer, pager, late]


@pytest.mark.parametrize("by_airflow", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_dags_that_start_each_other_share_a_file(request, by_airflow, version, tmp_path):
    python = request.getfixturevalue("airflow_python")(version) if by_airflow else None
    dags = chain_of_dags()
    [path] = write(tmp_path, {"all": to_airflow(dags, {"load": "failed"}, version)}).values()
    loaded = load_each([path], python)(path)
    meant, again = simulate(dags, {"load": "failed"}, version), simulate(loaded)
    for dag in dags:
        twin = loaded[dag.dag_id]
        assert (twin.schedule, twin.moving_start) == (dag.schedule, dag.moving_start)
        assert ends(again.of(dag.dag_id)) == ends(meant.of(dag.dag_id))
    assert not python or ask(python, "warnings", tmp_path) == {"all": []}


def ends(last):
    return [(run.state, run.states) for run in last.runs]
