"""One file never changes how another is read, in either reader and on a system like Windows."""

import os
import sys
from pathlib import Path

import psutil
import pytest

from tests.dagfile.test_folders import dag_file, repository
from trigger_lab import LabError, load
from trigger_lab.dagfile import readers

CHANGES_AIRFLOW = """import builtins, datetime
datetime.LEAK = builtins.LEAK = 'leak'
EmptyOperator.priority_weight = 7
open('notes', 'w').close()"""
LOOKS = "import builtins, datetime, os"
SEES = "f\"{hasattr(datetime, 'LEAK')}{hasattr(builtins, 'LEAK')}{os.path.exists('notes')}\""
ORPHAN = """import os, pathlib, time
if os.fork() == 0:
    if os.fork() == 0:
        pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
        time.sleep(600)
    os._exit(0)
while not pathlib.Path(__file__).with_name("pid").exists():
    time.sleep(0.01)
time.sleep({})"""


@pytest.fixture(params=["this system", "no fork and no links"])
def system(request, tmp_path_factory, monkeypatch):
    if request.param != "this system":
        folder = tmp_path_factory.mktemp("site")
        (folder / "sitecustomize.py").write_text("import os\ndel os.fork\nos.symlink = None")
        monkeypatch.setenv("PYTHONPATH", str(folder))


def task_ids(dags):
    return {dag_id: list(dag.task_dict) for dag_id, dag in dags.items()}


def assert_nothing_leaks(folder, reader):
    files = {"a.py": dag_file("a", CHANGES_AIRFLOW), "b.py": dag_file("b", LOOKS, SEES)}
    [task] = load(repository(folder, files), reader, 600)["b"].tasks
    assert (task.task_id, task.priority_weight) == ("FalseFalseFalse", 1)


def test_what_a_file_changes_does_not_reach_the_next(reader, tmp_path):
    assert_nothing_leaks(tmp_path, reader)


def test_nor_does_it_without_fork(system, tmp_path):
    assert_nothing_leaks(tmp_path, None)


def test_data_files_are_found_with_or_without_links(system, tmp_path):
    top = """import glob, os
NAME = open('beside').read() + open('include/name').read()
NAME += open(os.environ['AIRFLOW_HOME'] + '/include/name').read() + glob.glob('sql/*')[0][-1]
NAME += str(os.path.exists('include/name'))"""
    files = {"dags/a.py": dag_file("a", top, "NAME"), "dags/beside": "b", "include/name": "i"}
    repository(tmp_path, files | {"dags/sql/q": ""})
    assert task_ids(load(tmp_path)) == {"a": ["biiqTrue"]}


def test_a_file_that_forks_gives_one_report(reader, tmp_path):
    tops = {"a": "import os; os.fork()", "b": "", "c": ""}
    repository(tmp_path, {f"{n}.py": dag_file(n, top, repr(n)) for n, top in tops.items()})
    dags = load(tmp_path, reader, 600)
    assert task_ids(dags) == {name: [name] for name in tops} and dags.errors == {}


def has_ended(pid_file):
    left = [p for p in psutil.process_iter() if str(p.pid) == pid_file.read_text()]
    return all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(left, timeout=2)[1])


def test_a_process_that_a_file_leaves_behind_is_ended(tmp_path):
    repository(tmp_path, {"a.py": dag_file("a", ORPHAN.format(0.2))})
    assert list(load(tmp_path)) == ["a"] and has_ended(tmp_path / "pid")


def test_such_a_process_does_not_defeat_the_time_limit(tmp_path):
    repository(tmp_path, {"a.py": dag_file("a", ORPHAN.format(600)), "b.py": dag_file("b")})
    with pytest.warns(UserWarning, match="a.py was still importing"):
        assert list(load(tmp_path, timeout=4)) == ["b"]
    assert has_ended(tmp_path / "pid")


@pytest.mark.parametrize("method", ["read_bytes", "iterdir"])
def test_what_cannot_be_read_stops_nothing_else(tmp_path, monkeypatch, method):
    files = {"a.py": dag_file("a"), "locked/b.py": "raise PermissionError(13, 'no access')"}
    usual = getattr(Path, method)

    def refuse(path):  # permissions do not stop root, who may run the tests
        if "locked" in path.parts:
            raise PermissionError(13, "Permission denied", str(path))
        return usual(path)

    repository(tmp_path, files)
    monkeypatch.setattr(Path, method, refuse)
    with pytest.warns(UserWarning, match="left out: locked"):
        dags = load(tmp_path)
    assert list(dags) == ["a"] and len(dags.errors) == 1


def test_a_pattern_that_the_shell_did_not_expand(tmp_path):
    repository(tmp_path, {"a.py": dag_file("a"), "b.py": dag_file("b"), "helper.py": "X = 1"})
    assert list(load(tmp_path / "*.py")) == ["a", "b"]
    with pytest.raises(LabError, match="There is no file or folder"):
        load(tmp_path / "x*.py")


def test_an_airflow_that_cannot_be_imported_stops_only_who_names_it(tmp_path, monkeypatch):
    files = {"dags/a.py": dag_file("a"), "site/airflow/__init__.py": "import pwd_of_unix"}
    monkeypatch.setenv("PYTHONPATH", str(repository(tmp_path, files) / "site"))
    monkeypatch.setattr(readers, "_own_airflow", lambda: sys.executable)
    for path in (tmp_path / "dags", tmp_path / "dags/a.py"):
        with pytest.warns(UserWarning, match="could not import Airflow.*own reader instead"):
            assert list(load(path)) == ["a"]
    with pytest.raises(LabError, match=r"could not import Airflow .*pwd_of_unix"):
        load(tmp_path / "dags", sys.executable)


def test_a_file_does_not_get_the_token(reader, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", "secret")
    sees = "dict(os.environ).get('AIRFLOW_TOKEN', 'none')"
    repository(tmp_path, {"a.py": dag_file("a", "import os", sees)})
    assert task_ids(load(tmp_path, reader, 600)) == {"a": ["none"]}
    assert os.environ["AIRFLOW_TOKEN"] == "secret"


def test_a_large_folder_is_read_side_by_side_and_keeps_its_order(tmp_path):
    names = [f"d{n:02}" for n in range(45)]
    tops = {"d07": "import os; os._exit(3)", "d30": "1 / 0"}
    repository(tmp_path, {f"{n}.py": dag_file(n, tops.get(n, ""), repr(n)) for n in names})
    with pytest.warns(UserWarning, match="left out"):
        dags = load(tmp_path)
    assert list(task_ids(dags).items()) == [(n, [n]) for n in names if n not in tops]
    assert [path.stem for path in dags.errors] == list(tops)
