"""We refuse what that Airflow refuses, at the line of the mistake, and say what to write."""

from collections import Counter

import pytest

from tests.dagfile import slips
from tests.dagfile.compare import both_readings, verdict
from tests.dagfile.real import VERSIONS, ask, load_each, write
from trigger_lab import LabError, load, simulate
from trigger_lab.dagfile.load import read_cell

FILE = """from datetime import date, datetime, timedelta
from airflow.sdk import DAG, dag, task
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
"""
TASK = "with DAG('d', schedule=None):\n    @task\n    def publish({}): pass\n    {}  # here"
OPERATOR = (
    "with DAG('d', schedule=None):\n    {}(\n        task_id='a',\n        {},  # here\n    )"
)
A_DAG = "with DAG(\n    'd',\n    {},  # here\n):\n    BashOperator(task_id='a', bash_command='x')"
START = "start_date=datetime(2026, 1, 1)"
# Each has the words that the error must have. The comment marks the line that it must name.
ON_EVERY_VERSION = {
    "from airflow.skd import DAG  # here": "Write `from airflow.* import DAG`",
    "import airflow.utils.trigger_rules  # here": "Did you mean `airflow.utils.trigger_rule`",
    "from airflow.exceptions import AirflowSkipExeption  # here": "mean .*AirflowSkipException`",
    "from airflow.operators.bash import BashOperater  # here": "Did you mean `BashOperator`",
    "import airflw  # here": "Did you mean `airflow`",
    "from airflow.providers.standart.operators import bash  # here": "providers.standard.operators",
    TASK.format("", "publish(trigger_rule='all_done')"): r"write `@task\(trigger_rule=...\)`",
    TASK.format("", "publish(1, 2)"): "too many positional arguments.* wire them with >>",
    TASK.format("context", "publish()"): r"write `\*\*context`",
    TASK.format("x", "publish.expand(y=[1])"): "has no parameter `y`",
    TASK.format("x", "publish.partial(trigger_rule='all_done').expand(x=[1])"): "publish.override",
    TASK.format("ds='today'", "publish()"): "default can only be None",
    "with DAG('d', schedule=None):\n    BashOperator(task_id='a')  # here": "`bash_command`",
    "with DAG('d', schedule=None):\n    PythonOperator(task_id='a')  # here": "`python_callable`",
    OPERATOR.format("BashOperator", "bash_command='x', pool=2"): "`pool` .* a string",
    OPERATOR.format("BashOperator", "bash_command='x', weight_rule='upstrem'"): "mean 'upstream'",
    OPERATOR.format("BashOperator", "bash_command='x', retrys=2"): "Did you mean 'retries'",
    OPERATOR.format("ExternalTaskSensor", "external_dag_id='e', failed_states=['skipped']"): (
        "skipped is not a state of a DAG run"
    ),
    OPERATOR.format("BashOperator", "bash_command='x', timeout=5"): "Only a sensor takes it",
    A_DAG.format("dagrun_timeout=3600"): "must be a timedelta",
    A_DAG.format("start_date='2026-01-01'"): r"datetime\(2026, 1, 1\), not '2026-01-01'",
    A_DAG.format("start_date=date(2026, 1, 1)"): "must be a datetime",
    A_DAG.format(f"{START}, schedule='0 2 * *'"): "five fields",
    A_DAG.format(f"{START}, schedule='daily'"): "Did you mean '@daily'",
    A_DAG.format("retries=2"): "argument of a task.*`default_args`",
    "@task(\n    retries=1,\n    trigger_rul='all_done',  # here\n)\ndef a(): pass\n"
    "with DAG('d', schedule=None):\n    a()": "Did you mean 'trigger_rule'",
    "SHARED = {\n    'pool': 2,  # here\n}\n"
    + A_DAG.format("default_args=SHARED").replace("  # here", ""): "`pool` .* a string",
    "@dag(\n    catchupp=False,  # here\n)\ndef d(): pass\nd()": "Did you mean 'catchup'",
}
SLIPS = {
    "3.4": ON_EVERY_VERSION
    | {
        "from airflow.sdk import EmptyOperator  # here": "standard.operators.empty import Empty",
        "from airflow.operators.dummy import DummyOperator  # here": "import EmptyOperator`",
        "from airflow.utils.dates import days_ago  # here": "Write a fixed date",
        A_DAG.format("schedule_interval=None"): "Write `schedule`",
    },
    "2.11": ON_EVERY_VERSION
    | {
        "from airflow.sdk import task  # here": "Write `from airflow.decorators import task`",
        A_DAG.format("fail_fast=True"): "Write `fail_stop`",
        A_DAG.format("schedule='@daily'"): "needs a `start_date`",
        "@task(retries=1)  # here\n@task\ndef a(): pass": "only one @task",
    },
}


def files_of(version):
    head = slips.for_version(FILE, version)
    return {f"slip_{n}": f"{head}\n{code}\n" for n, code in enumerate(SLIPS[version])}


@pytest.mark.parametrize("version", VERSIONS)
def test_an_error_names_and_quotes_the_line_and_says_what_to_write(version, tmp_path):
    texts = files_of(version)
    paths = write(tmp_path, texts)
    dags_in = load_each(paths.values(), None, version)
    for (name, text), words in zip(texts.items(), SLIPS[version].values(), strict=True):
        [(number, line)] = [each for each in enumerate(text.split("\n"), 1) if "# here" in each[1]]
        with pytest.raises(LabError, match=f"^{name}.py, line {number}: .*{words}") as error:
            dags_in(paths[name])
        assert str(error.value).endswith(f"\n    {line.strip()}")


@pytest.mark.parametrize("version", VERSIONS)
def test_real_airflow_refuses_those_too(airflow_python, version, tmp_path):
    write(tmp_path, files_of(version))
    refusals = ask(airflow_python(version), "refusals", tmp_path)
    assert [name for name, why in refusals.items() if why in (None, "It makes no DAG.")] == []


@pytest.mark.parametrize("version", VERSIONS)
def test_seeded_slips_are_refused_exactly_when_airflow_refuses_them(
    airflow_python, version, tmp_path
):
    python, texts = airflow_python(version), slips.files(version, range(400))
    assert len(slips.solutions()) * 8 < len(texts)
    found = slips.refusals(python, version, texts)
    assert {name: both for name, both in found.items() if bool(both[0]) != bool(both[1])} == {}
    paths = write(tmp_path, {name: texts[name] for name in found if not found[name][0]})
    verdicts = Counter(verdict(*pair) for pair in both_readings(python, paths.values()).values())
    assert list(verdicts) == ["the same"] and 50 < verdicts["the same"] < 200


@pytest.mark.parametrize("version", ["3.4", "2.11"])
def test_a_real_airflow_that_refuses_gets_our_line_and_advice(airflow_python, version, tmp_path):
    code = TASK.format("", "publish(trigger_rule='all_done')")
    [path] = write(tmp_path, {"d": f"{slips.for_version(FILE, version)}\n{code}"}).values()
    with pytest.raises(LabError, match=r"write `@task\(trigger_rule=.*Your Airflow says: TypeE"):
        load(path, airflow_python(version), 600)


OLD = """from airflow import DAG
from airflow.decorators import task
from airflow.operators.python import PythonOperator
from airflow.sensors.external_task import ExternalTaskSensor
with DAG('d', schedule=None):
"""


def test_a_number_for_execution_delta_is_refused_by_both_readers(reader, tmp_path):
    code = "    ExternalTaskSensor(task_id='a', external_dag_id='e',\n    execution_delta=1800)"
    with pytest.raises(LabError, match=r"line 7: The `execution_delta` .* must be a timedelta"):
        load(write(tmp_path, {"d": OLD + code})["d"], reader, 600)


def test_a_function_that_airflow_cannot_call_fails_its_task_and_says_why(reader, tmp_path):
    code = """    def bad(context): pass
    def good(rows, ds, ti, **more): pass
    def forgot(): raise AirflowSkipException
    PythonOperator(task_id='bad', python_callable=bad)
    PythonOperator(task_id='good', python_callable=good, op_kwargs={'rows': 1})
    task(good, task_id='mapped').expand(more=[1])
    PythonOperator(task_id='forgot', python_callable=forgot)
"""
    with pytest.warns(
        UserWarning,
        match=r"\*\*context|gets no rows|does not import",
    ):
        dag = load(write(tmp_path, {"d": OLD + code})["d"], reader, 600)["d"]
    failed = dict.fromkeys(("bad", "mapped[0]", "forgot"), "failed")
    assert (simulate(dag).states, len(dag.caveats)) == (failed | {"good": "success"}, 3)


def test_of_stacked_decorators_the_inner_one_wins_on_airflow_3():
    code = "@task.branch(retries=1)\n@task(trigger_rule='all_done')\ndef a(): pass\n"
    [task] = read_cell(f"{FILE}{code}with DAG('d'): a()")["d"].tasks
    assert (type(task).__name__, task.retries, task.trigger_rule) == ("Task", 0, "all_done")


@pytest.mark.parametrize(("airflow", "waits"), [("3.4", False), ("3.1", False), ("2.11", True)])
def test_wait_for_downstream_alone_does_nothing_in_a_mapped_operator_on_airflow_3(airflow, waits):
    code = "BashOperator.partial(task_id='a', wait_for_downstream=True).expand(bash_command=['x'])"
    text = slips.for_version(f"{FILE}with DAG('d', schedule=None): {code}", airflow)
    dag = read_cell(text, airflow)["d"]
    assert simulate(dag, {"a": "failed"}, runs=2).stuck == waits
    assert any("has no effect" in fault for fault in dag.origin.faults) != waits


def test_task_concurrency_is_a_limit_on_airflow_2():
    dag = read_cell(OLD + "    task(print, task_concurrency=1)()")["d"]
    assert (dag.airflow, dag.tasks[0].max_active_tis_per_dag) == ("2.11", 1)


def test_the_imports_of_airflow_2_decide_and_the_error_says_so():
    with pytest.raises(LabError, match=r"Write `fail_stop`. The imports .* choose Airflow 3.4"):
        read_cell("from airflow import DAG\nd = DAG('d', fail_fast=True)")


def test_an_old_import_is_refused_also_before_the_one_that_decides():
    with pytest.raises(LabError, match=r"line 1: Airflow 3.4 has no `days_ago`"):
        read_cell("from airflow.utils.dates import days_ago\nfrom airflow.sdk import DAG")


def test_what_airflow_3_would_refuse_is_noted_unless_the_file_allows_for_it():
    dag = read_cell("""from airflow import DAG
from airflow.operators.dummy import DummyOperator
from airflow.utils.dates import days_ago
try:
    from airflow.hooks.base_hook import BaseHook
except ImportError:
    from airflow.hooks.base import BaseHook
with DAG("d", start_date=days_ago(1),
         schedule_interval="@daily"):
    DummyOperator(task_id="a", trigger_rule="dummy")
""")["d"]
    lines = [note.partition(":")[0] for note in dag.upgrade_notes]
    assert lines == [f"Cell, line {number}" for number in (2, 3, 9, 10)]


@pytest.mark.parametrize("version", ["2.11", "3.4"])
def test_a_file_can_catch_a_failed_import(version, tmp_path):
    text = """try:
    from airflow.sdk import DAG
    from airflow.operators.dummy import DummyOperator
except ImportError:
    from airflow import DAG
d = DAG("d", schedule=None)"""
    assert load(write(tmp_path, {"d": text})["d"], airflow=version)["d"].airflow == version


def test_a_cell_with_newer_imports_gets_those_of_its_version_and_they_work(tmp_path):
    body = "with DAG('d', schedule=None):\n    task(print)()"
    dag = read_cell(f"from airflow.sdk import DAG, task\n{body}", "2.11")["d"]
    assert dag.own_imports == ("from airflow import DAG", "from airflow.decorators import task")
    [path] = write(tmp_path, {"d": "\n".join([*dag.own_imports, body])}).values()
    assert load(path, airflow="2.11")["d"].own_imports == ()


@pytest.mark.parametrize("folder", ["include", "plugins"])
def test_a_pasted_file_is_sent_to_load_for_its_own_folders(folder):
    code = f"from {folder}.tables import ALL\n{OLD}    for name in ALL: task(print)()"
    [caveat] = read_cell(code)["d"].caveats
    assert "load(PATH)" in caveat and "Install" not in caveat


def test_a_missing_package_in_a_type_is_no_caveat():
    head = "from typing import Optional, Union\nimport pandas as pd\nRows = Optional[pd.Series]\n"
    code = "    def a(x: Union[pd.DataFrame, None] = None) -> Union[pd.Series, pd.Index]: pass\n"
    assert read_cell(f"{head}{OLD}{code}    task(a)()")["d"].caveats == ()


def test_what_goes_wrong_only_in_a_run_is_simulated_so_and_named(reader, tmp_path):
    code = """    def no_context(): pass
    def sets():
        global LATER
        LATER = 1
    def typo(): print(f"{nowhere}")
    def maybe(): return LATER or nowhere
    def card(): pass
    def pick(): return card
    task(typo)(), task(maybe)(), task(sets, on_failure_callback=no_context)()
    task.branch(pick)() >> task(card)()
"""
    with pytest.warns(UserWarning, match="fails at nowhere|returns card|cannot call"):
        dag = load(write(tmp_path, {"d": OLD + code})["d"], reader, 600)["d"]
    failed = [name for name, state in simulate(dag).states.items() if state == "failed"]
    assert (failed, len(dag.caveats)) == (["typo", "pick"], 3)
    assert not dag.get_task("sets").on_failure_callback
