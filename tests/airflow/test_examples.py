"""DAGs that others wrote: Airflow's own examples, and one made from YAML."""

import subprocess
from pathlib import Path

import pytest

from trigger_lab import Branch, Sensor, ShortCircuit, simulate
from trigger_lab.airflow_io.load import dags_of, load, read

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
def examples(airflow_python, request):
    """The DAGs by id, and the errors by file."""
    python = airflow_python(request.param)
    root = folder_of(python, "airflow")
    folders = (root / "example_dags", root / "providers/standard/example_dags")
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    dags, errors = {}, {}
    for path, report in zip(paths, read(paths, python, 600), strict=True):
        if isinstance(report, dict):
            errors[path.name] = report["error"]
        elif report:  # plugins make no DAG, and a few examples need Kubernetes to make one
            dags |= dags_of(report, path)
    return dags, errors


@pytest.mark.parametrize(
    ("examples", "at_least", "need_database"),
    [("3.4", 120, 0), ("2.11", 55, 3)],
    indirect=["examples"],
)
def test_every_example_loads_and_runs(examples, at_least, need_database):
    dags, errors = examples
    assert len(dags) >= at_least
    assert ["no such table" in error for error in errors.values()] == [True] * need_database, errors
    for dag_id, dag in dags.items():
        run = simulate(dag)
        assert (len(run.runs), run.state) == (1, "success"), dag_id
        assert str(run.why())


@pytest.mark.parametrize("examples", ["3.4"], indirect=True)
def test_kinds_and_gaps_of_examples(examples):
    dags, _ = examples

    def gaps(dag_id):
        return {task.not_modelled for task in dags[dag_id].tasks}

    assert type(dags["example_branch_python_operator_decorator"].get_task("branching")) is Branch
    assert ShortCircuit in map(type, dags["example_short_circuit_decorator"].tasks)
    assert Sensor in map(type, dags["example_sensor_decorator"].tasks)
    assert gaps("example_task_group_mapping") == {"is in a mapped task group"}
    assert "is in a loop" in gaps("fixed_task_loop")
    assert "can skip other tasks in its own way (ApprovalOperator)" in gaps("example_hitl_operator")
    assert gaps("tutorial") == {""}
    assert "mapped task group" in str(simulate(dags["example_task_group_mapping"]).why())


def test_dag_factory(airflow_python, need, tmp_path):
    python = airflow_python("3.4")
    need(folder_of(python, "dagfactory"), "pip install dag-factory in the Airflow 3.4 environment")
    (tmp_path / "orders.yml").write_text(YAML)
    (tmp_path / "dags.py").write_text("import dagfactory\ndagfactory.load_yaml_dags(globals())")
    dag = load(tmp_path / "dags.py", python)["from_yaml"]
    assert dag.get_task("extract").retries == 2
    assert simulate(dag).states == {"extract": "success", "alert": "skipped"}
