"""The tab "Airflow code" of a DAG that came from a file: its change is made, and read back."""

import re
from html import unescape

import pytest

from trigger_lab import lab, load, simulate

FILE = '''\
"""Prices in €."""
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, TaskGroup, task


@task
def twice(): ...


with DAG(
    "shop",  # é
    max_active_runs=3,
):

    @task.branch
    def choose():
        return "tall"

    @task(task_id="renamed", trigger_rule="one_failed")  # a remark
    def plain():
        print("the real body")

    @task()
    def each(item): ...

    tall = BashOperator(
        task_id="tall",
        bash_command="true",  # a, b
    )
    short = BashOperator(task_id="short", bash_command="echo €", retries=1)
    with TaskGroup("eu"):
        inner = BashOperator(task_id="inner", bash_command="true",)
    choose() >> [tall, short, plain()] >> inner >> each.expand(item=[1, 2])
    inner >> [twice(), twice(), twice.override(task_id="own")()]
    for name in ("a", "b"):
        inner >> BashOperator(task_id=name, bash_command="true")
    inner >> BashOperator(task_id="starred", **{"bash_command": "true"})
'''


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    (path := tmp_path_factory.mktemp("dags") / "shop.py").write_text(
        FILE, "utf-8-sig", None, "\r\n"
    )
    return load(path)["shop"]


def tab(dag, settings):
    panel = lab(dag, view="code")
    panel.load(settings)
    assert panel.error is None
    return panel


def arguments(dag):
    return [dag.given(), *({name: getattr(t, name) for name in t.CHECKS} for t in dag.tasks)]


def test_the_changed_file_has_just_these_settings_and_keeps_all_else(shop, tmp_path):
    names = ("renamed", "each", "tall", "short", "eu.inner", "own")
    settings = {f"{name}.trigger_rule": "all_done" for name in names}
    settings |= {"choose.retries": 2, "short.retries": 0, "tall.execution_timeout": 600}
    panel = tab(shop, settings | {"max_active_runs": 1, "max_active_tasks": 2, "tall": "failed"})
    shown = panel.page.main
    assert "Make this change in <code>shop.py</code>" in shown
    text = unescape(re.search('data-copy="(.*?)"', shown, re.DOTALL)[1])
    (tmp_path / "shop.py").write_text(text, "utf-8")
    assert arguments(load(tmp_path / "shop.py")["shop"]) == arguments(panel.run.plan.dag)

    lines = FILE.split("\n")
    for number, old in re.findall(r'<del data-number="(\d+)">(.*?)</del>', shown):
        assert lines[int(number) - 1] == unescape(old)
    assert all(kept in text for kept in ("the real body", "# a remark", '"true",  # a, b'))


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("a", "line 36. That line also makes <code>b</code>"),
        ("twice", "line 6. That line also makes <code>twice__1</code>"),
        ("starred", "line 37."),
    ],
)
def test_a_task_with_no_place_of_its_own_gets_words_and_no_edit(shop, task, said):
    shown = tab(shop, {f"{task}.retries": 2}).page.main
    assert f"Give <code>{task}</code> the argument <code>retries=2</code>" in shown
    assert said in shown and "<ins" not in shown


def test_with_no_change_it_shows_the_file_and_marks_the_task(shop):
    (panel := tab(shop, {"tall": "failed"})).act("task", "renamed")
    assert re.findall(r'<mark data-number="(\d+)"', panel.page.main) == ["19", "20"]
    assert "the real body" in panel.page.main and "data-save" not in panel.page.main


def test_the_test_double_has_its_own_id_and_file_name_and_acts_the_run_out(shop, tmp_path):
    (panel := tab(shop, {"tall": "failed"})).act("code", "double")
    name = re.search('data-save="(.*?)"', panel.page.main)[1]
    text = unescape(re.search("<pre.*?>(.*)</pre>", panel.page.main, re.DOTALL)[1])
    assert name == "shop_test_double.py" and text.startswith("# This is a test double")
    (tmp_path / name).write_text(text, "utf-8")
    [double] = load(tmp_path / name).values()
    assert double.dag_id == "shop_test_double" and simulate(double).states == panel.run.states
