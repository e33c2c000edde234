"""Our own reader, on files that need packages, Variables or connections that are not there."""

import json
import textwrap

import pytest

from trigger_lab import Branch, LabError, Sensor, simulate, traps, what_if
from trigger_lab.dagfile.load import read_cell
from trigger_lab.dagfile.stand_in import operators
from trigger_lab.dagfile.stand_in.tables import OPERATORS

HEAD = """import json, os
from datetime import timedelta
from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.operators.bash import BashOperator
import company.tools
from company.ops import AuditOperator, ReadySensor, make_tasks
def work(name, command="x", **more): return BashOperator(task_id=name, bash_command=command, **more)
with DAG("d"):
    first = work("first")
"""
FIRST_LINE = HEAD.count("\n") + 1


def read(code):
    return read_cell(HEAD + textwrap.indent(code, "    "))["d"]


@pytest.mark.parametrize(
    "code",
    [
        "work('a', Variable.get('bucket'))",
        "work('a', f\"cp {Variable.get('bucket')}/x \" + Variable.get('b', default_var='y'))",
        "work('a', json.loads(Variable.get('settings'))['path'].strip())",
        "work('a', os.path.join(os.environ['NOT_SET_HERE'], 'x'))",
        "work('a', open(f\"{Variable.get('folder')}/x\").read())",
        "work('a', BaseHook.get_connection('db').password, env={'n': int(Variable.get('n'))})",
        "work('a', company.tools.COMMAND, on_failure_callback=company.tools.page)",
        "import boto3; work('a', boto3.client('s3').meta)",
        "work('a', f\"run {Variable.get('short', 'a')}\")",
        "work('a', 'cp ' + os.getenv('NOT_SET_HERE').lower())",
        "work('a', Variable.get('bucket', None) or 'x')",
        "work('a', 'live' if Variable.get('env') == 'prod' else 'test')",
        "if not os.environ.get('NOT_SET_HERE'): raise ValueError('set it')\nwork('a')",
        "assert Variable.get('bucket') != ''; work('a')",
        "import sys; sys.path.insert(0, os.getenv('NOT_SET_HERE', 'x')); import nil; work('a')",
        "work('a', f\"{Variable.get('bucket')}/x\".split('/')[0])",
        "import importlib; work('a', importlib.import_module('nil').COMMAND)",
        "work('a').timeout = Variable.get('seconds')",
    ],
)
def test_an_unknown_that_only_feeds_a_task_needs_no_word(code):
    dag = read(code)
    assert (list(dag.task_dict), dag.caveats) == (["first", "a"], ())


@pytest.mark.parametrize(
    ("code", "made", "words"),
    [
        (
            "for t in Variable.get('tables', deserialize_json=True): work(t)",
            1,
            "AIRFLOW_VAR_TABLES",
        ),
        (
            "for t in json.loads(Variable.get('t', '[\"a\", \"b\"]')): work(t)",
            2,
            "default was used",
        ),
        ("for k, v in Variable.get('t').items(): work(f'x_{k}')", 1, "loops over"),
        ("for n in range(int(Variable.get('n', default_var=3))): work(f'x{n}')", 3, "loops over"),
        ("for t in company.tools.TABLES: work(f'load_{t}')", 1, "Install `company`"),
        ("if Variable.get('env') == 'prod': work('a')", 1, "condition"),
        ("if Variable.get('env', default_var='dev') == 'prod': work('a')", 0, "condition"),
        ("if Variable.get('env', default_var=None) is not None: work('a')", 0, "condition"),
        ("if str(Variable.get('on', 'no')).lower() in ('yes', 'true'): work('a')", 0, "condition"),
        ("if Variable.get('env') in {'prod', 'stage'}: work('a')", 1, "condition"),
        ("if f\"{Variable.get('env', 'dev')}\" == 'prod': work('a')", 0, "condition"),
        ("if os.getenv('NOT_SET_HERE') == 'prod': work('a')", 0, "`NOT_SET_HERE`"),
        ("work('_'.join(['load', Variable.get('env', 'dev')]))", 1, "this task's id"),
        ("work('%s_%s' % ('load', Variable.get('env', 'dev')))", 1, "this task's id"),
        ("work('a' if Variable.get('env', 'dev') == 'prod' else 'b')", 1, "this task's id"),
        ("import glob; [work(p) for p in glob.glob(f\"{Variable.get('d')}/*\")]", 1, "loops"),
        ("import pathlib; [*(pathlib.Path() / Variable.get('d')).glob('*')]", 0, "loops"),
        ("{'dev': first}[Variable.get('env', 'dev')] >> work('a')", 1, "this line depends on"),
        ("for t in Variable.get('t'): made = {t: work(t)}; first >> made[t]", 1, "loops"),
        ("for t in f\"{Variable.get('t')},x\".split(','): work(t)", 1, "loops over"),
        ("if f\"{Variable.get('env')}_eu\".startswith('prod'): work('a')", 1, "condition"),
        ("import importlib; [work(t) for t in importlib.import_module('nil.x').T]", 1, "`nil`"),
        ("while company.tools.more: pass", 0, "condition"),
        ("work(f\"load_{Variable.get('env')}\")", 1, "this task's id"),
        ("work('load_%s' % Variable.get('env', default_var='dev'))", 1, "this task's id"),
        ("work({'dev': 'a'}[os.environ['NOT_SET_HERE']])", 1, "Set it in the environment"),
        ("work('a', retries=int(Variable.get('n')))", 1, "the `retries` of `a`"),
        ("work('a', retry_delay=timedelta(minutes=company.tools.N))", 1, "`retry_delay`"),
        ("work('a', **company.tools.ARGUMENTS)", 1, "the keys"),
        ("for x in BaseHook.get_connection('db').extra_dejson['t']: work(x)", 1, "python="),
        ("make_tasks(first)", 0, "may be added"),
        ("first >> make_tasks(group_id='dbt') >> work('last')", 2, "make_tasks"),
        ("AuditOperator(task_id='a', table=first.output)", 1, "simulated as an ordinary task"),
        ("task(print).expand(sep=company.tools.TABLES)", 1, "this list"),
        ("task.quantum(print)()", 1, "@task.quantum"),
    ],
)
def test_where_the_graph_could_depend_on_one_it_says_so_with_the_line(code, made, words):
    dag = read(code)
    assert len(dag.tasks) == 1 + made
    assert all(f"line {FIRST_LINE}" in caveat.partition(": ")[0] for caveat in dag.caveats)
    assert words in " ".join(dag.caveats)
    assert f"line {FIRST_LINE}" in simulate(dag).why("first")
    assert "in what could be read" in str(traps(dag)).partition("\n")[0]


def test_a_variable_in_the_environment_is_known(monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_TABLES", json.dumps(["a", "b"]))
    dag = read("for t in Variable.get('tables', deserialize_json=True): work(t)")
    assert (list(dag.task_dict), dag.caveats) == (["first", "a", "b"], ())


def test_what_is_missing_keeps_the_graph_connected_and_its_kind():
    dag = read(
        "class Mine(ReadySensor): ...\n"
        "first >> make_tasks(group_id='dbt') >> Mine(task_id='ready', soft_fail=True)"
    )
    assert list(dag.graph.edges) == [("first", "dbt"), ("dbt", "ready")]
    assert type(dag.get_task("ready")) is Sensor and dag.get_task("ready").soft_fail


def test_a_file_that_a_default_picks_is_read_with_a_word(tmp_path):
    (tmp_path / "dev.json").write_text('["a", "b"]')
    dag = read(
        f"folder, env = {str(tmp_path)!r}, Variable.get('env', 'dev')\n"
        "for t in json.load(open(f'{folder}/{env}.json')): work(t)"
    )
    assert list(dag.task_dict) == ["first", "a", "b"] and "AIRFLOW_VAR_ENV" in dag.caveats[0]


def test_a_missing_base_class_with_a_task_id_is_an_operator():
    dag = read(
        "class Mine(company.tools.Base):\n    def execute(self, context): raise ValueError\n"
        "first >> Mine(task_id='mine', retries=2)"
    )
    mine = dag.get_task("mine")
    assert (list(dag.graph.edges), mine.retries) == ([("first", "mine")], 2)
    assert mine.outcome.ending == "failed" and "company.tools.Base" in dag.caveats[0]


@pytest.mark.parametrize(
    "code",
    [
        "with company.TeamDAG('d', default_args={'retries': 2}): E(task_id='a')",
        "E(task_id='a', dag=company.make(dag_id='d', default_args={'retries': 2}))",
    ],
)
def test_a_plain_dag_stands_for_a_missing_one_that_is_given_tasks(code):
    dag = read_cell(
        f"import company\nfrom airflow.operators.empty import EmptyOperator as E\n{code}"
    )
    assert dag["d"].get_task("a").retries == 2 and "a plain DAG" in dag["d"].caveats[-1]


def test_a_provider_is_known_from_the_table():
    dag = read(
        "from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor\n"
        "from airflow.providers.common.sql.operators.sql import BranchSQLOperator\n"
        "key = S3KeySensor(task_id='key', bucket_key=first.output, deferrable=True)\n"
        "BranchSQLOperator(task_id='pick', sql='x', a_newer_argument=key.output,"
        "follow_task_ids_if_true=[], follow_task_ids_if_false=[])"
    )
    assert [type(task) for task in dag.tasks[1:]] == [Sensor, Branch]
    assert (list(dag.graph.edges), dag.caveats) == ([("first", "key")], ())


def test_every_class_of_the_table_can_be_made():
    made = [operators.operator(name) for name in OPERATORS]
    assert len(made) > 1400 and all(issubclass(kind, operators.BaseOperator) for kind in made)


def test_a_missing_factory_is_named_where_no_dag_is_made():
    with pytest.raises(LabError, match=r"makes no DAG.*line 2.*Install dagfactory"):
        read_cell("import dagfactory\ndagfactory.load_yaml_dags(globals())")


@pytest.mark.parametrize(
    ("text", "asked", "version"),
    [
        ("from airflow.sdk import DAG\nd = DAG('d')", None, "3.4"),
        ("from airflow import DAG\nd = DAG('d')", None, "2.11"),
        ("from airflow import DAG\nd = DAG('d', fail_fast=True)", "3.4", "3.4"),
        ("import airflow.providers.standard, airflow\nd = airflow.DAG('d')", None, "3.4"),
        ("from airflow import DAG\nd = DAG('d')", "3.1", "3.1"),
        ("from airflow.sdk import DAG\nd = DAG('d')", "2.11", "2.11"),
        (
            "from airflow.providers.standard.operators.empty import *\nimport airflow.models\n"
            "d = airflow.models.DAG('d', schedule_interval=None)\n"
            "EmptyOperator(task_id='a', dag=d)",
            None,
            "2.11",
        ),
    ],
)
def test_the_imports_choose_the_version_unless_the_user_does(text, asked, version):
    assert read_cell(text, asked)["d"].airflow == version


def test_what_airflow_3_dropped_is_refused_there():
    with pytest.raises(LabError, match=r"line 2: Airflow 3.4 .*Write `schedule`"):
        read_cell("from airflow.sdk import DAG\nd = DAG('d', schedule_interval=None)")


def test_a_group_that_a_missing_package_would_fill_makes_no_cycle():
    code = "from airflow.sdk import TaskGroup\nwith TaskGroup('g') as g: make_tasks()"
    assert "may be added" in read(f"{code}\ng >> work('end')").caveats[0]


def test_on_airflow_2_an_operator_need_not_take_the_dag():
    code = """
class Mine(BashOperator):
    def __init__(self, *, name, default_args=None):
        super().__init__(task_id=name, bash_command="true")
Mine(name="mine")"""
    assert "mine" in read(code).task_dict


def test_a_sub_dag_is_no_sensor():
    code = (
        "from airflow.operators.subdag import SubDagOperator\nSubDagOperator(task_id='s', subdag=1)"
    )
    assert not isinstance(read(code).get_task("s"), Sensor)


def test_a_private_name_of_a_missing_package_can_be_imported():
    assert "a" in read("from company.cli import _engine\nwork('a', _engine())").task_dict


def test_an_operator_can_have_a_missing_mixin():
    code = "class Mine(company.tools.Base, BashOperator): ...\nMine(task_id='a', bash_command='x')"
    assert not read(code).get_task("a").is_mapped


def test_a_missing_operator_may_work_its_own_id_out():
    dag = read("first >> AuditOperator(name='audit') >> AuditOperator() >> AuditOperator()")
    assert list(dag.task_dict) == ["first", "audit", "AuditOperator", "AuditOperator__1"]
    assert "is not available here" in dag.caveats[0]


def test_a_start_date_can_lie_an_unknown_number_of_days_ago():
    code = "from airflow.utils.dates import days_ago\n"
    dag = read(code + "first >> work('a', start_date=days_ago(int(Variable.get('days'))))")
    assert list(dag.graph.edges) == [("first", "a")]


def test_a_missing_task_function_can_be_overridden():
    dag = read("first >> company.tools.copy.override(task_id='copy')('a', 1) >> work('last')")
    assert list(dag.graph.edges) == [("first", "copy"), ("copy", "last")] and dag.caveats


def test_two_groups_with_unknown_ids_need_not_be_the_same():
    code = "from airflow.utils.task_group import TaskGroup\n"
    dag = read(code + "for _ in 'ab':\n    with TaskGroup(company.tools.name()): work('a')")
    assert len(dag.groups) == 2 and dag.caveats


def test_a_sensor_that_waits_for_the_clock_never_gives_up():
    def events(sensor):
        code = f"from airflow.sensors import filesystem, time_delta\nfirst >> {sensor}"
        return " ".join(row.event for row in what_if(read(code)))

    assert "s gives up" in events("filesystem.FileSensor(task_id='s', filepath='x')")
    assert "gives up" not in events("time_delta.TimeDeltaSensor(task_id='s', delta=timedelta(1))")


def test_a_written_list_that_holds_a_mapped_result_is_not_modelled():
    code = "use = task(print)\nuse.override(task_id='all').expand(end=[use.expand(end=['a'])])"
    assert "holds a mapped task's result" in read(code).get_task("all").not_modelled


def test_a_task_decorator_of_the_companys_own_may_take_any_argument():
    dag = read("first >> task.company_dbt(task_id='a', connection_id='db')(print)()")
    assert [*dag.parents("a")] == ["first"] and "@task.company_dbt is not available" in dag.caveats[
        0
    ]
