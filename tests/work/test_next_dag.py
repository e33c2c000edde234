"""Assets and triggers in the table, the diff and the traps, and marks on what is not modelled."""

import json

import pytest

from trigger_lab import NotModelled, assert_always, load, simulate, traps, what_if
from trigger_lab.cli import main
from trigger_lab.what_if import legend

HEAD = """from datetime import datetime, timedelta
from airflow.providers.standard.operators.hitl import ApprovalOperator, request_input
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import *
def job(name, **more):
    return task(lambda: None, task_id=name, **more)()
orders, rates = Asset("orders"), Asset("rates")
"""
CHAIN = """
with DAG("shop", schedule=[Asset("files")]):
    job("load") >> job("publish", outlets=[orders], trigger_rule="all_done")
with DAG("bank", schedule="@daily"):
    job("fetch", outlets=[rates])
with DAG("a_report", schedule=orders & rates):
    job("write") >> TriggerDagRunOperator(task_id="mail", trigger_dag_id="mailer")
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="dags"):
        (path := tmp_path / f"{name}.py").write_text(HEAD + text, encoding="utf-8")
        return str(path)

    return write


@pytest.fixture
def command(capsys):
    return lambda *words: (main(list(words)), capsys.readouterr().out)


def test_the_dags_of_a_file_run_together(write):
    dags = load(write(CHAIN.replace('[Asset("files")]', "None")))
    assert simulate(dags).of("a_report").state == "success"
    assert simulate(dags, {"fetch": "skipped"}).of("a_report").runs == []
    assert simulate(dags).plan.dag.dag_id == "bank"


def test_the_table_says_what_starts(write, command):
    path = write(CHAIN)
    tables = {
        dag["dag_id"]: dag for dag in json.loads(command("what-if", "--json", path)[1])["dags"]
    }
    rows = [(r["event"], r["state"], r["emitted"], r["started"]) for r in tables["shop"]["rows"]]
    assert rows == [
        ("load fails", "success", ["orders"], ["a_report"]),
        ("nothing goes wrong", "success", ["orders"], ["a_report"]),
        ("publish fails", "failed", [], []),
    ]
    assert [row["started"] for row in tables["a_report"]["rows"]] == [["mailer"], [], []]
    assert "Not simulated: the DAG mailer" in tables["a_report"]["notes"][0]
    assert "success  nobody          emits orders; starts a_report" in command("what-if", path)[1]
    assert (
        "| nobody | emits `orders`; starts `a_report` |"
        in command("what-if", "--markdown", path)[1]
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "outlets=[orders], ",
            "",
            "the run no longer emits orders; the run no longer starts a_report",
        ),
        ("orders & rates", "orders", "now waits for orders. Before, it waited for orders & rates."),
        (
            "orders & rates",
            "orders & rates, is_paused_upon_creation=True",
            "no longer starts a_rep",
        ),
        ('"mailer"', '"pager"', "the run now starts pager; the run no longer starts mailer"),
        ('[Asset("files")]', '[Asset("other")]', "now waits for other"),
        ('"@daily"', "None", "now waits for a trigger. Before, it waited for its timetable."),
        ('"mailer"', '"mailer", wait_for_completion=True', "mail now waits for the run that it"),
    ],
)
def test_the_diff_sees_what_starts(write, command, old, new, said):
    status, text = command("diff", write(CHAIN), write(CHAIN.replace(old, new), "new"))
    assert status == 1
    assert said in text


def test_the_diff_is_silent_on_assets_in_another_order(write, command):
    other = CHAIN.replace("orders & rates", "[rates, orders]")
    assert command("diff", write(CHAIN), write(other, "new"))[0] == 0


def test_the_table_names_each_dag_that_starts_and_what_it_assumes_of_an_and(write, command):
    more = "for n in range(4):\n    with DAG(f'r{n}', schedule=orders | rates): job('a')"
    text = command("what-if", write(CHAIN + more))[1]
    assert "emits orders; starts a_report, r0, r1, r2 and r3" in text
    assert "a_report waits for orders & rates. Each row assumes one usual run" in text
    assert "r0 waits for" not in text


def test_a_trigger_that_waits_for_ever_is_not_said_to_succeed(write):
    other = "\nwith DAG('other', is_paused_upon_creation=True): job('b')"
    table = what_if([*load(write(f"with DAG('d'): {WAITS}{other}")).values()])
    assert table.usual.event == "a is running" and legend(table).endswith(" running")


def test_an_asset_that_follows_a_failure_is_a_possible_trap(write):
    found = {each.kind: each for each in traps(load(write(CHAIN))["shop"])}
    assert found["goes_on_after_failure"].sentence.startswith("If `load` fails, `publish`")


@pytest.mark.parametrize(
    ("start", "version", "is_trap"),
    [
        ("datetime.now() - timedelta(minutes=5)", "2.11", True),
        ("datetime.now() - timedelta(minutes=5)", "3.4", False),
        ("datetime.now() - timedelta(days=2)", "2.11", False),
        ("datetime(2026, 1, 1)", "2.11", False),
    ],
)
def test_a_start_date_that_moves_is_a_trap_where_no_run_starts(write, start, version, is_trap):
    dag = load(write(f"with DAG('d', schedule='0 * * * *', start_date={start}): job('a')"))["d"]
    assert [each.kind for each in traps(dag, airflow=version)] == ["never_starts"] * is_trap
    assert ("never starts a run" in simulate(dag, airflow=version).why()) == is_trap


LOOP = "\n    @task_group\n    def body(): job('a')\n    body.loop(max_iterations=2)"
WAITS = "TriggerDagRunOperator(task_id='a', trigger_dag_id='other', wait_for_completion=True)"
# The DAG's arguments, its tasks, a word of the mark, and whether it could change a state.
LEFT_OUT = [
    ("deadline=DeadlineAlert()", "job('a')", "deadline", False),
    ("schedule=[Asset('x', watchers=[AssetWatcher()])]", "job('a')", "watchers", False),
    ("schedule=PartitionedAssetTimetable(assets=orders)", "job('a')", "Partitioned", False),
    ("schedule=[AssetAlias('x')]", "job('a')", "alias", False),
    ("allowed_run_types=['backfill']", "job('a')", "allowed_run_types", False),
    ("schedule=[orders]", "job('a', outlets=[Asset('orders', 's3://x')])", "only a URI", False),
    ("", "ApprovalOperator(task_id='a', subject='Go?')", "a person's answer", True),
    ("", "task(lambda: request_input(subject='Go?'), task_id='a')()", "a person's answer", True),
    ("", WAITS, "Not simulated", True),
    ("", LOOP, "loop", True),
]


@pytest.mark.filterwarnings("ignore:.*loop")
@pytest.mark.parametrize(("arguments", "tasks", "mark", "changes_states"), LEFT_OUT)
def test_what_is_not_modelled_is_marked(write, command, arguments, tasks, mark, changes_states):
    path = write(f"with DAG('d', {arguments}): {tasks}")
    dag = load(path)["d"]
    diff = command("diff", "--json", write("with DAG('d'): job('a')", "old"), path)[1]
    for answer in (simulate(dag).why(), what_if(dag), traps(dag), diff):
        assert mark in str(answer)
    if changes_states:
        with pytest.raises(NotModelled, match=mark):
            assert_always(dag, lambda run: run.state != "running")
    else:
        assert assert_always(dag, lambda run: run.state != "running")


def test_a_gap_in_the_producer_is_marked_for_the_consumer(write):
    text = CHAIN.replace('job("fetch", ', 'ApprovalOperator(task_id="fetch", subject="Go?", ')
    assert "A part of bank is not modelled" in simulate(load(write(text))).of("a_report").why()


def test_an_sla_callback_may_report_a_hidden_failure_only_on_airflow_2(tmp_path):
    (path := tmp_path / "old.py").write_text(
        "from airflow import DAG\nfrom airflow.operators.bash import BashOperator as B\n"
        "with DAG('d', sla_miss_callback=lambda *five: 1):\n"
        "    B(task_id='a', bash_command='a') >> "
        "B(task_id='b', bash_command='b', trigger_rule='all_done')"
    )
    dag = load(path)["d"]
    assert [each.label for each in traps(dag)] == ["possible hidden_failure"]
    assert what_if(dag)[0].who_hears == "nobody, unless `sla_miss_callback` alerts"
    assert [each.label for each in traps(dag, airflow="3.4")] == ["hidden_failure"]
    assert "never calls sla_miss_callback" in str(what_if(dag, airflow="3.4"))
    assert "which only Airflow 2 calls" in traps(dag, airflow="3.4").doubts[-1]
