"""load() on a repository, in both readers."""

import warnings

import pytest

from trigger_lab import LabError, load
from trigger_lab.dagfile.readers import Readers, job


def dag_file(dag_id, top="", task_id="'a'"):
    return f"""from airflow import DAG
from airflow.operators.empty import EmptyOperator
{top}
with DAG({dag_id!r}, schedule=None):
    EmptyOperator(task_id={task_id})
"""


def repository(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


IMPORTS = """import json, beside, in_plugins, in_include, by_path
from common.names import SHARED
from include.tables import TABLE
from company import ROOT
NAME = json.load(open("include/t.json"))["name"]"""
PARTS = "'.'.join([beside.X, in_plugins.X, in_include.X, by_path.X, SHARED, TABLE, ROOT, NAME])"
FILES = {
    "dags/team/orders.py": dag_file("orders", IMPORTS, PARTS),
    "dags/team/beside.py": "X = 'a'",
    "plugins/in_plugins.py": "X = 'b'",
    "include/in_include.py": "X = 'c'",
    "elsewhere/by_path.py": "X = 'd'",
    "dags/common/names.py": "SHARED = 'e'  # of every airflow dag",
    "include/tables.py": "TABLE = 'f'",
    "company/__init__.py": "ROOT = 'g'",
    "include/t.json": '{"name": "h"}',
    "dags/.airflowignore": "# old ones\r\nattic/  \r\n\r\n*_draft.py\r\n",
    "dags/attic/old.py": dag_file("old"),
    "dags/new_draft.py": dag_file("draft"),
    "dags/script.py": "raise SystemExit('it names neither of the two words')",
    "dags/broken.py": dag_file("broken", "1 / 0"),
    "dags/second.py": dag_file("second"),
    "dags/third.py": dag_file("third", "import second"),
    "dags/twin.py": "\n" + dag_file("second"),
    "tests/test_dags.py": dag_file("in_a_test"),
}


def test_a_whole_repository(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path, FILES) / "elsewhere")
    monkeypatch.setenv("PYTHONPATH", ".")
    before = set(tmp_path.rglob("*"))
    with pytest.warns(UserWarning, match="Left out|Ignored") as caught:
        dags = load("..", reader, 600)
    assert sorted(dags) == ["orders", "second", "third"]
    assert list(dags["orders"].task_dict) == ["a.b.c.d.e.f.g.h"]
    broken, twin = dags.errors.values()
    assert (
        broken.startswith("broken.py, line 3: ZeroDivisionError")
        and "also has a DAG second" in twin
    )
    assert "2 files (attic/old.py and new_draft.py)" in str(caught[0].message)
    assert len(caught) == 3 and set(tmp_path.rglob("*")) == before
    with pytest.raises(LabError, match="Did you mean 'orders'") as wrong:
        dags["order"]
    assert isinstance(wrong.value, KeyError)


@pytest.mark.parametrize(
    ("airflow", "left"),
    [("2.11", ["kept"]), ("3.4", ["gold_sales", "kept", "test_1"]), (None, ["gold_sales", "kept"])],
)
def test_airflow_2_reads_the_ignore_file_as_regular_expressions(tmp_path, airflow, left):
    files = {f"{name}.py": dag_file(name) for name in ("gold_sales", "kept", "test_1")}
    repository(tmp_path, files | {".airflowignore": "\ufeffold\ntest_\\d+\n"})
    with warnings.catch_warnings(action="ignore"):
        assert sorted(load(tmp_path, airflow=airflow)) == left


def test_with_no_version_named_a_glob_is_not_taken_for_a_regular_expression(tmp_path):
    files = {f"{name}.py": dag_file(name) for name in ("latest_orders", "test_orders")}
    repository(tmp_path, files | {".airflowignore": "test_*"})
    with pytest.warns(UserWarning, match=r"Ignored by .airflowignore: 1 file \(test_orders.py"):
        assert list(load(tmp_path)) == ["latest_orders"]


def test_a_file_that_hangs_or_dies_stops_no_other(tmp_path):
    tops = {"a": "", "b": "while True: pass", "c": "import os; os._exit(3)", "d": ""}
    repository(tmp_path, {f"{name}.py": dag_file(name, top) for name, top in tops.items()})
    with pytest.warns(UserWarning, match="left out"):
        dags = load(tmp_path, timeout=4)
    hangs, dies = dags.errors.values()
    assert list(dags) == ["a", "d"] and "still importing" in hangs and "exit code 3" in dies


def test_one_file_leaves_nothing_to_the_next(reader, tmp_path):
    sets, asks = "import os; os.environ['TEAM'] = 'x'", "dict(os.environ).get('TEAM', 'none')"
    repository(tmp_path, {"a.py": dag_file("a", sets), "b.py": dag_file("b", "import os", asks)})
    assert list(load(tmp_path, reader, 600)["b"].task_dict) == ["none"]


def test_a_dags_text_is_no_path():
    with pytest.raises(LabError, match="%%dag"):
        load(dag_file("a") * 10)


def test_a_folder_hides_no_missing_package(tmp_path):
    top = "import docker\nfrom docker.types import Mount\ndocker.from_env()"
    repository(tmp_path, {"dags/a.py": dag_file("a", top), "docker/Dockerfile": ""})
    assert load(tmp_path)["a"].caveats == ()


def test_a_part_of_the_dag_folder_keeps_its_ignore_file_and_container_paths(tmp_path):
    top = "NAME = open('/opt/airflow/include/name').read()"
    files = {"dags/team/a.py": dag_file("a", top, "NAME"), "dags/team/b_draft.py": dag_file("b")}
    repository(tmp_path, files | {"dags/.airflowignore": "*_draft.py", "include/name": "x"})
    with pytest.warns(UserWarning, match="b_draft.py"):
        dags = load(tmp_path / "dags/team")
    assert {k: list(v.task_dict) for k, v in dags.items()} == {"a": ["x"]}


def test_a_folder_with_no_dag(tmp_path):
    with pytest.raises(LabError, match=r"No file in .* makes a DAG"):
        load(repository(tmp_path, {"a.py": "# airflow dag"}))


def test_what_a_real_airflow_lacks_does_not_stop_it(airflow_python, tmp_path):
    top = "from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook"
    repository(tmp_path, {"a.py": dag_file("a", top)})
    with pytest.warns(UserWarning, match="line 3: your Airflow stopped .* own reader instead"):
        assert load(tmp_path / "a.py", airflow_python("3.4"), 600)["a"].airflow == "3.4"


def test_dags_that_lie_in_a_package_can_import_it(tmp_path):
    files = {
        "shop/__init__.py": "NAME = 'a'",
        "shop/dags/d.py": dag_file("d", "import shop", "shop.NAME"),
    }
    assert list(load(repository(tmp_path, files) / "shop")["d"].task_dict) == ["a"]


def test_a_file_does_not_hide_the_folder_that_has_its_name(reader, tmp_path):
    files = {
        "dags/sales/sales.py": dag_file("sales", "from sales.names import X", "X"),
        "dags/sales/names.py": "X = 'x'",
    }
    assert list(load(repository(tmp_path, files), reader, 600)["sales"].task_dict) == ["x"]


def test_a_dag_that_a_file_makes_twice_is_refused_only_if_the_two_differ(reader, tmp_path):
    # Airflow 3 itself takes two DAGs with the same task ids for one.
    other = dag_file("d", "", "'b'" if reader else "'a', retries=2")
    repository(tmp_path, {"same.py": dag_file("d") * 2, "other.py": dag_file("d") + other})
    assert list(load(tmp_path / "same.py", reader, 600)) == ["d"]
    with pytest.raises(LabError, match="makes the DAG d twice"):
        load(tmp_path / "other.py", reader, 600)


def test_two_dags_with_unknown_ids_need_not_be_the_same(tmp_path):
    text = dag_file("x", "import company").replace("'x'", "company.NAME")
    with pytest.warns(UserWarning, match="the DAG's id"):
        dags = load(repository(tmp_path, {"a.py": text, "b.py": text}))
    assert len(dags) == 2 and dags.errors == {}


def test_a_time_limit_that_strikes_after_an_answer_does_not_blame_the_next_file(tmp_path):
    request = job(repository(tmp_path, {"a.py": dag_file("a")}) / "a.py")
    with Readers(None, 600, None) as readers:
        readers.ask(None, request)
        readers.started[0]._time_out()
        assert readers.ask(None, dict(request))["dags"][0]["dag_id"] == "a"
