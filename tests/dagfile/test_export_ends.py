"""An exported file, read back, ends as its scenario does."""

import random

import pytest

from tests.conformance.mixed_scenarios import make_scenario
from tests.conformance.predict import build
from tests.dagfile.real import load_each, write
from trigger_lab import DAG, LatestOnly, Sensor, Task, simulate, to_airflow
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


@pytest.mark.parametrize("version", ["3.4", "2.11"])
def test_an_export_that_is_read_back_ends_the_same(version, tmp_path):
    cases = [latest_only(), sensors(), *map(random_case, range(20))]
    texts = {dag.dag_id: to_airflow(dag, given, version, **world) for dag, given, world in cases}
    paths = write(tmp_path, texts)
    dags_in = load_each(paths.values())
    for dag, outcomes, world in cases:
        again = simulate(dags_in(paths[dag.dag_id])[dag.dag_id], **world)
        assert ends(again) == ends(simulate(dag, outcomes, version, **world)), texts[dag.dag_id]


def ends(last):
    return [(run.state, run.states) for run in last.runs]
