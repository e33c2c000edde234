"""to_airflow's text. tests/dagfile/ gives such files to real Airflow."""

import ast
import builtins
import symtable

import pytest

from tests.dagfile.cases import ODD_IDS, odd_ids, scenarios
from trigger_lab import DAG, Branch, LatestOnly, NotModelled, PerRun, Task, to_airflow
from trigger_lab.dagfile.export import export
from trigger_lab.engine.plan import Plan

ORDERS = """\
# Written for Airflow 3.4.

from airflow.sdk import DAG, task

with DAG("orders", schedule=None) as dag:
    @task.branch
    def choose():
        return "delta"

    @task
    def full():
        pass

    @task
    def delta():
        raise RuntimeError("This task fails on purpose.")

    @task(trigger_rule="none_failed")
    def report():
        pass

    choose() >> [full(), delta()] >> report()
"""


def test_a_whole_file():
    with DAG("orders") as dag:
        choose, paths = Branch("choose"), [Task("full"), Task("delta")]
        choose >> paths >> Task("report", trigger_rule="none_failed")
    assert to_airflow(dag, {"choose": ["delta"], "delta": "failed"}) == ORDERS
    dag.get_task("full").pool = "db"
    assert "airflow pools set db 2" in to_airflow(dag, pools={"db": 2})


@pytest.mark.parametrize("version", ["3.4", "3.1", "2.11"])
def test_functions_use_only_names_that_exist(version):
    for name, scenario in scenarios(version).items():
        module = symtable.symtable(export(Plan(scenario)), name, "exec")
        known = {s.get_name() for s in module.get_symbols() if s.is_local()} | set(dir(builtins))
        for scope in module.get_children():
            assert {s.get_name() for s in scope.get_symbols() if s.is_global()} <= known, name


def test_odd_ids_get_variables_of_their_own():
    tree = ast.parse(to_airflow(*odd_ids()))
    made = tree.body[-1].body
    names = [line.name for line in made if isinstance(line, ast.FunctionDef)]
    names += [line.targets[0].id for line in made if isinstance(line, ast.Assign)]
    assert len(set(names)) == len(names) >= len(ODD_IDS) + 2
    assert not {"dag", "DAG", "task", "print", "time"} & set(names)


def test_each_version_has_its_own_spelling():
    with DAG("stop", fail_fast=True) as dag:
        Task("a")
    new, middle, old = (to_airflow(dag, {"a": "skipped"}, v) for v in ("3.4", "3.1", "2.11"))
    assert "fail_fast=True" in new and "from airflow.sdk.exceptions import" in new
    assert "fail_fast=True" in middle and "from airflow.exceptions import" in middle
    assert "fail_stop=True" in old and "airflow.sdk" not in old
    with pytest.raises(NotModelled, match="Pick a newer one"):
        to_airflow(DAG("old"), airflow="1.10")


def test_text_stays_text():
    text = '"); import os\n\\'
    with pytest.warns(UserWarning, match="ignored"), DAG("d", default_args={text: text}) as dag:
        Branch("pick")
    tree = ast.parse(to_airflow(dag, {"pick": [text]}))
    assert [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant)].count(text) == 3


def test_several_runs_get_a_closed_range_of_dates():
    with DAG("daily") as dag:
        LatestOnly("latest") >> Task("load")
    text = to_airflow(dag, {"load": PerRun("success", "failed", "success")}, runs=3)
    for part in ("end_date=datetime(2026, 1, 3)", "catchup=True", '== "2026-01-02"', "end today"):
        assert part in text
