"""DAGs that others wrote: Airflow's own examples, and one made from YAML."""

import subprocess
from pathlib import Path

import pytest

from tests.dagfile.compare import both_readings, verdict
from tests.dagfile.real import VERSIONS
from trigger_lab import Branch, Sensor, ShortCircuit, Task, load, simulate

EXCEPTIONS = {
    # Its weight_rule is a class from Airflow's own example plugins, which we lack.
    "3.4": {"example_custom_weight.py": "differs, with a message"},
    # Real Airflow queries its database to import these.
    "2.11": dict.fromkeys(
        (
            "example_dataset_alias.py",
            "example_dataset_alias_with_no_taskflow.py",
            "example_subdag_operator.py",
        ),
        "only we read",
    ),
}
YAML = """
from_yaml:
  default_args: {start_date: 2026-01-01, retries: 2}
  schedule: "0 3 * * *"
  tasks:
    - task_id: extract
      operator: airflow.providers.standard.operators.bash.BashOperator
      bash_command: echo
    - task_id: alert
      operator: airflow.providers.standard.operators.empty.EmptyOperator
      trigger_rule: one_failed
      dependencies: [extract]
"""


def folder_of(python, package):
    code = f"import importlib.util as u; print((s := u.find_spec({package!r})) and s.origin or '')"
    origin = subprocess.check_output([python, "-c", code], text=True).strip()
    return origin and Path(origin).parent


@pytest.fixture(scope="module")
def readings(airflow_python, need, request):
    """By file: what real Airflow reads, and what we read."""
    python = airflow_python(request.param)
    for package in ("kubernetes", *["virtualenv"] * (request.param == "2.11")):
        need(folder_of(python, package), f"pip install {package} beside Airflow {request.param}")
    root = folder_of(python, "airflow")
    folders = (root / "example_dags", root / "providers/standard/example_dags")
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return request.param, both_readings(python, paths)


@pytest.fixture(scope="module")
def examples(readings):
    """Real Airflow's DAGs, by id."""
    read = (real for real, _ in readings[1].values() if isinstance(real, dict))
    return {dag_id: dag for dags in read for dag_id, dag in dags.items()}


@pytest.mark.parametrize("readings", VERSIONS, indirect=True)
def test_our_reader_gives_what_airflow_gives(readings):
    version, pairs = readings
    verdicts = {path.name: verdict(*pair) for path, pair in pairs.items()}
    odd = {name: word for name, word in verdicts.items() if word not in ("the same", "no DAG")}
    assert odd == EXCEPTIONS[version]
    assert list(verdicts.values()).count("the same") >= {"3.4": 70, "2.11": 49}[version]


@pytest.mark.parametrize("readings", VERSIONS, indirect=True)
def test_every_example_runs_and_is_explained(examples):
    assert len(examples) >= 55
    for dag_id, dag in examples.items():
        run = simulate(dag)
        assert len(run.runs) == 1 and str(run.why())
        fails = any(task.assumed is False and task.outcome != Task.outcome for task in dag.tasks)
        assert run.state == "success" or fails, dag_id


@pytest.mark.parametrize("readings", ["3.4"], indirect=True)
def test_kinds_and_gaps_of_examples(examples):
    dags = examples

    def gaps(dag_id):
        return {task.not_modelled for task in dags[dag_id].tasks}

    assert type(dags["example_branch_python_operator_decorator"].get_task("branching")) is Branch
    assert ShortCircuit in map(type, dags["example_short_circuit_decorator"].tasks)
    assert Sensor in map(type, dags["example_sensor_decorator"].tasks)
    assert gaps("example_task_group_mapping") == {""}
    assert "is in a loop" in gaps("fixed_task_loop")
    assert all("waits for a person" in gap for gap in gaps("example_hitl_operator") - {""})
    assert "in its own way (ApprovalOperator)" in " ".join(gaps("example_hitl_operator"))
    assert gaps("tutorial") == {""}
    assert len(simulate(dags["example_task_group_mapping"]).states) == 2 * 3


def test_dag_factory(airflow_python, need, tmp_path):
    python = airflow_python("3.4")
    need(folder_of(python, "dagfactory"), "pip install dag-factory in the Airflow 3.4 environment")
    (tmp_path / "orders.yml").write_text(YAML)
    (tmp_path / "dags.py").write_text("import dagfactory\ndagfactory.load_yaml_dags(globals())")
    dag = load(tmp_path / "dags.py", python)["from_yaml"]
    assert dag.get_task("extract").retries == 2
    assert simulate(dag).states == {"extract": "success", "alert": "skipped"}
