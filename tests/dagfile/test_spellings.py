"""Less usual ways to use Airflow's objects, in both readers."""

import pytest

from tests.dagfile.real import load_each, write
from trigger_lab import LabError
from trigger_lab.dagfile.load import read_cell

HEAD = """from airflow import DAG
from airflow.decorators import task
from airflow.models.param import Param
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator
from airflow.utils.edgemodifier import Label
from airflow.utils.state import State
from airflow.utils.task_group import TaskGroup
from airflow.utils.trigger_rule import TriggerRule
def E(name, **more): return EmptyOperator(task_id=name, **more)
d = DAG("d", schedule=None, params={"tables": Param(["x", "y"], type="array")})
a, b = E("a", dag=d), E("b", dag=d)
a >> b
"""
# The code after HEAD, and the edges that it adds.
EDGES = {
    "dag_set_later": ("c = E('c'); c.dag = d; d.get_task('c') << b", "b>c"),
    "params": ("for name in d.params['tables']: b >> E(name)", "b>x b>y"),
    "label": ("b.set_downstream(task_or_task_list=E('c'), edge_modifier=Label('x'))", "b>c"),
    "relatives": ("b >> E('c'); a.get_flat_relatives(upstream=False) >> E('w')", "b>c b>w c>w"),
    "sorted": ("d.topological_sort()[-1] >> E('c')", "b>c"),
    "top_group": (
        "c = E('c', dag=d, task_group=TaskGroup('g', dag=d, parent_group=d.task_group))\n"
        "d.task_group.get_child_by_label('g') >> E(c.label)",
        "g.c>c",
    ),
    "group_set_first": (
        "g, c = TaskGroup('g', dag=d), E('c'); c.task_group = g; g.add(c); c.dag = d; b >> g",
        "b>c",
    ),
    "signature": (
        "import inspect; from airflow.models import BaseOperator\n"
        "taken = inspect.signature(BaseOperator.__init__).parameters\n"
        "b >> EmptyOperator(**{k: v for k, v in dict(task_id='c', x=1).items() if k in taken})",
        "b>c",
    ),
    "enums": (
        "assert TriggerRule.is_valid('always') and 'failed' in State.finished\n"
        "b >> E(f'{TriggerRule.ALL_DONE}')",
        "b>all_done",
    ),
    "attributes": (
        "print(d.max_active_runs, d.timezone, a.retry_delay.total_seconds(), a.owner.upper())\n"
        "a.params['x'] = 1; a.outlets.append(1)",
        "",
    ),
}


@pytest.fixture(scope="module")
def read(reader, tmp_path_factory):
    texts = {name: HEAD + code for name, (code, _) in EDGES.items()}
    paths = write(tmp_path_factory.mktemp("spellings"), texts)
    dags_of = load_each(paths.values(), reader)
    return lambda name: dags_of(paths[name])["d"]


@pytest.mark.parametrize("name", EDGES)
def test_the_edges(read, name):
    dag = read(name)
    assert {">".join(edge) for edge in dag.graph.edges} == {"a>b", *EDGES[name][1].split()}
    assert dag.caveats == ()


def test_an_operator_can_be_imported_by_its_name():
    code = (
        "from airflow.utils.module_loading import import_string\n"
        "b >> import_string('airflow.operators.empty.EmptyOperator')(task_id='c')"
    )
    assert list(read_cell(HEAD + code)["d"].graph.edges) == [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("PythonOperator(task_id='c', python_callable=print(), dag=d)", "c must be a function"),
        ("task(print) >> task(len)", "@task function print. Call it first"),
        ("E('c', trigger_rule=TriggerRule.ALL_DONES)", "has no ALL_DONES.*ALL_DONE,"),
        ("a >> EmptyOperator.partial(task_id='c')", "with no .expand"),
    ],
)
def test_a_slip_is_refused_with_the_way_out(code, words):
    with pytest.raises(LabError, match=f"line 14: .*{words}"):
        read_cell(HEAD + code)
