"""load(), in both readers, on the files and mistakes of everyday work."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import networkx
import psutil
import pytest

import trigger_lab
from tests.dagfile.real import VERSIONS, environment, load_each, write
from trigger_lab import Branch, LabError, simulate, traps, what_if
from trigger_lab.dagfile.load import load

HEAD = """from datetime import datetime, timedelta
from airflow import DAG
from airflow.decorators import dag, task
from airflow.operators.python import PythonOperator
def work(name, **arguments):
    return PythonOperator(task_id=name, python_callable=print, **arguments)
"""
PLAIN = HEAD + "with DAG('plain', schedule=None):\n    work('a') >> work('b')\n"
FILES = {
    "syntax": "x = 1\nif x\n",
    "missing_module": "\n\nimport no_such_module\n",
    "bad_sibling": "import syntax\n",
    "exits": "import sys\nsys.exit(3)\n",
    "variable": "from airflow.models import Variable\nVariable.get('bucket')\n",
    "provide_context": PLAIN + "    work('c', provide_context=True)\n",
    "no_dag": HEAD + "@dag\ndef never_called():\n    work('a')\n",
    "cycle": PLAIN + "    c = work('c')\n    c >> work('d') >> c\n",
    "twice": PLAIN + "    work('c')\n    work('a')\n",
    "after_setup": PLAIN
    + "    c = work('c', trigger_rule='all_done')\n    work('s').as_setup() >> c\n",
    "lists": PLAIN + "    [work('c')] >> [work('d')]\n",
    "misspelt": PLAIN + "    work('c', depend_on_past=True)\n",
    "no_slots": PLAIN + "    work('c', pool_slots=0)\n",
    "no_rule": PLAIN + "    work('c', trigger_rule='none_skiped')\n",
    "stops_fast": HEAD
    + """import airflow
name = "fail_fast" if airflow.__version__ >= "3" else "fail_stop"
with DAG("stops", schedule=None, **{name: True}):
    work("tidy", trigger_rule="all_done")
""",
    "marks": HEAD
    + """from airflow.operators.trigger_dagrun import TriggerDagRunOperator
with DAG("marks", schedule=None, max_consecutive_failed_dag_runs=3):
    TriggerDagRunOperator(task_id="waits", trigger_dag_id="x", wait_for_completion=True)
    TriggerDagRunOperator(task_id="fires", trigger_dag_id="x")
    work("first", depends_on_past=True, ignore_first_depends_on_past=True)
    work("past", depends_on_past=True, wait_for_past_depends_before_skipping=True)
    work("usual", depends_on_past=True, outlets=[])
    PythonOperator.partial(task_id="pools", python_callable=print).expand_kwargs([{"pool": "a"}])
""",
    "several": HEAD
    + """
@dag(schedule=None)
def called():
    @task.branch
    def pick(): ...
    @task
    def add(x, y): ...
    @task
    def numbers(): ...
    pick() >> [work("z"), work("y")]
    add.override(task_id="product").expand(x=[1, 2], y=[1, 2, 3])
    add.partial(y=0).expand(x=numbers())
called()
held = DAG("held", schedule=None)
if __name__ == "__main__":
    held.test()
""",
    "awkward": HEAD
    + """
with DAG(
    "awkward", schedule="*/5 * * * *", start_date=datetime(2099, 1, 1), catchup=True,
    end_date=datetime(2099, 6, 1), is_paused_upon_creation=True,
    default_args={"retrys": 3, "owner": "me", "op_args": []}, dagrun_timeout=timedelta(seconds=9),
):
    work("late", start_date=datetime(2099, 3, 1)) >> work("pooled", pool="db", pool_slots=4)
    work("quick", execution_timeout=timedelta(seconds=1))
    work("backoff", retries=1, retry_exponential_backoff=True)
    work("forever", retries=10**6)
""",
}


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def loaded(reader, tmp_path_factory):
    paths = write(tmp_path_factory.mktemp("dags"), FILES)
    dags_in = load_each(paths.values(), reader)
    return lambda name: dags_in(paths[name])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("syntax", "syntax.py, line 2: SyntaxError: expected ':'"),
        ("missing_module", r"missing_module.py.*no_such_module.*Install"),
        ("bad_sibling", "syntax.py, line 2: SyntaxError"),
        ("exits", "exits.py, line 2: SystemExit: 3"),
        ("variable", r"variable.py.*AIRFLOW_VAR_"),
        ("no_dag", "no_dag.py makes no DAG .* call its @dag function"),
        ("cycle", r"cycle.py, line \d+.*: plain has a cycle: [cd] >> [cd] >> [cd]"),
        ("twice", r"twice.py, line 6 \(from line 10\): .*'a'"),
        ("after_setup", "after_setup.py, line 6.*: .*c directly follows the setup s"),
        ("stops_fast", "stops_fast.py, line 6.*(tidy|Fail)"),
        ("lists", "lists.py, line 9: .*cannot wire a list to a list"),
        ("misspelt", "misspelt.py, line 9.*depend_on_past"),
        ("no_slots", "no_slots.py, line 9.*slots"),
        ("no_rule", "no_rule.py, line 9.*none_skiped"),
    ],
)
def test_a_broken_file_names_the_cause(loaded, name, message):
    with pytest.raises(LabError, match=f"(?s){message}"):
        loaded(name)


def test_provide_context_is_refused_by_airflow_3_only(loaded):
    if loaded("marks")["marks"].airflow == "2.11":
        assert list(loaded("provide_context")["plain"].task_dict) == ["a", "b", "c"]
    else:
        with pytest.raises(LabError, match=r"line 9.*`provide_context`.*Remove it"):
            loaded("provide_context")


def test_what_is_passed_over_is_marked(loaded):
    dag = loaded("marks")["marks"]
    assert dag.caveats == ("Not modelled: the DAG uses max_consecutive_failed_dag_runs.",)
    assert {task.task_id: task.not_modelled for task in dag.tasks if task.not_modelled} == {
        "first": "uses ignore_first_depends_on_past",
        "past": "uses wait_for_past_depends_before_skipping",
        "pools": "maps over its pool",
    }


def test_finds_dags_that_no_variable_holds(loaded):
    dags = loaded("several")
    assert list(dags) == ["called", "held"]
    task = dags["called"].get_task
    assert type(task("pick")) is Branch
    assert (task("product").map_length, task("product").expands_over) == (6, ())
    assert (task("add").map_length, task("add").expands_over) == (3, ("numbers",))
    states = simulate(dags["called"]).states
    assert (states["z"], states["y"]) == ("success", "skipped")


def test_makes_one_ordinary_run_and_names_what_it_drops(loaded):
    with pytest.warns(UserWarning, match="'retrys' in default_args is ignored") as caught:
        dag = loaded("awkward")["awkward"]
    assert len(caught) == 1
    run = simulate(dag)
    assert len(run.runs) == 1
    assert run.states == dict.fromkeys(dag.task_dict, "success")
    assert dag.pools == {"db": 128}
    for pools in ({"db": 2}, {}, {"db": None}, {"other": 4}):
        assert not simulate(dag, pools=pools).ran("pooled")
        assert "pooled" in what_if(dag, pools=pools).idle
        assert "pooled" in traps(dag, pools=pools).table.idle
    assert simulate(run, pools={"other": 4}).state == "success"  # a run keeps its pools
    assert not simulate(run, pools={"db": None}).ran("pooled")
    assert {task.task_id: task.not_modelled for task in dag.tasks if task.not_modelled} == {
        "late": "is absent from some runs by its start_date or end_date",
        "backoff": "uses retry_exponential_backoff",
        "forever": "has retries=1000000",
    }


def test_an_untidy_file_loads_and_nothing_is_written(reader, tmp_path, monkeypatch):
    folder, home = tmp_path / "мои dags 100% 数据", tmp_path / "airflow"
    folder.mkdir()
    home.mkdir()
    (folder / "source.py").write_text("NAME = 'загрузка'", encoding="utf-8")
    noise = "import os, threading\nprint('{é'); os.write(2, b'\\xff')\nopen('notes', 'w').close()\n"
    thread = "threading.Thread(target=threading.Event().wait).start()\n"
    text = f"import source\n{noise}{thread}{PLAIN}    work(source.NAME)  # ü\n"
    (folder / "my dag.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setenv("AIRFLOW_HOME", str(home))
    monkeypatch.setenv("AIRFLOW_CONFIG", str(home / "airflow.cfg"))
    monkeypatch.setenv("AIRFLOW__LOGGING__BASE_LOG_FOLDER", str(home / "logs"))
    monkeypatch.chdir(folder)
    before = set(tmp_path.rglob("*"))
    dag = load("my dag.py", reader, 600)["plain"]
    assert (list(dag.task_dict), list(dag.graph.edges)) == (["a", "b", "загрузка"], [("a", "b")])
    assert set(tmp_path.rglob("*")) == before


def test_a_live_dag_object(airflow_python, version, tmp_path):
    # That interpreter borrows the engine and its libraries from this one, after its own.
    borrowed = [str(Path(module.__file__).parents[1]) for module in (trigger_lab, networkx)]
    script = f"""{HEAD}
import sys; sys.path += {borrowed!r}
from trigger_lab import simulate
with DAG("live", schedule=None) as live:
    work("a") >> work("b")
run = simulate(live, {{"a": "failed"}})
print(run.plan.version.name, run.states["b"])
"""
    command, env = [airflow_python(version), "-c", script], environment(tmp_path, tmp_path)
    assert subprocess.check_output(command, env=env, text=True).endswith(
        f"{version} upstream_failed\n"
    )


@pytest.fixture
def bare_python(tmp_path):
    builder = venv.EnvBuilder(symlinks=os.name != "nt")
    builder.create(tmp_path / "venv")
    return builder.ensure_directories(tmp_path / "venv").env_exe


def test_without_airflow(bare_python, tmp_path):
    with pytest.raises(LabError, match=r"has no Airflow\. Name the Python that has"):
        load(write(tmp_path, {"plain": PLAIN})["plain"], bare_python)


def test_wrong_arguments(tmp_path):
    file = write(tmp_path, {"plain": PLAIN})["plain"]
    for arguments, message in [
        ([tmp_path / "gone.py"], "There is no file"),
        ([file, None, 60, "3"], "Unknown Airflow version"),
        ([None], "as paths"),
        ([file, tmp_path], "is not a program"),
        ([file, sys.executable, "soon"], "timeout must be seconds"),
    ]:
        with pytest.raises(LabError, match=message):
            load(*arguments)


def test_a_file_that_kills_its_interpreter(reader, tmp_path):
    file = write(tmp_path, {"dies": "import os\nos._exit(7)"})["dies"]
    with pytest.raises(LabError, match="exit code 7 before it had read dies"):
        load(file, reader, 600)


def test_the_time_limit_ends_the_whole_tree(reader, tmp_path):
    text = """import os, pathlib, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path(__file__).with_name("pids").write_text(f"{os.getpid()} {child.pid}")
child.wait()
"""
    file, pids = write(tmp_path, {"hangs": text})["hangs"], tmp_path / "pids"
    for limit in (4, 16, 64):  # until the limit is long enough for this machine to reach the file
        with pytest.raises(LabError, match=f"hangs.py was still importing after {limit} s"):
            load(file, reader, limit)
        if pids.exists():
            break
    left = [p for p in psutil.process_iter() if str(p.pid) in pids.read_text().split()]
    _, alive = psutil.wait_procs(left, timeout=2)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
