"""`trigger-lab what-if` and `trigger-lab diff`, and what must never change a row or a finding."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import ROOT
from tests.work.brute_force import random_dag
from trigger_lab import cli, simulate, to_airflow, traps, what_if
from trigger_lab.dagfile.load import read_cell
from trigger_lab.run import scenario_of
from trigger_lab.work.diff import diff

ORDERS = """from airflow.exceptions import AirflowSkipException
from airflow.sdk import DAG, task

def job(name, **more):
    return task(task_id=name, **more)(lambda: print("working"))()

@task.branch
def choose(ds):
    return "full" if ds else "delta"

@task
def check(ds):
    print(ds)

with DAG("orders") as dag:
    full, delta = job("full"), job("delta")
    start, ready = job("start"), check()
    report = job("report", trigger_rule="none_failed_min_one_success")
    cleanup = job("cleanup", trigger_rule="all_success")
    start >> ready >> choose() >> [full, delta] >> report >> cleanup
"""
ALL_DONE = {'"all_success"': '"all_done"'}


def edited(changes, text=ORDERS):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*words):
        status = cli.main(list(words))
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out + err

    return command


@pytest.fixture
def compare(command):
    def compare(changes, *options, start=ORDERS):
        Path("old.py").write_text(start)
        Path("new.py").write_text(edited(changes, start))
        return command("diff", "old.py", "new.py", *options)

    return compare


def test_the_table_as_text_markdown_and_json(command):
    Path("orders.py").write_text(ORDERS)
    table = what_if(read_cell(ORDERS)["orders"])
    assert command("what-if", "orders.py") == (
        0,
        f"orders in orders.py, on Airflow 3.4\n{table}\n\n",
    )
    assert (
        "| `full` fails | ✓ | ✓ | ✓ | ✕ | » | ↑ | ↑ | failed | nobody |"
        in (command("what-if", "orders.py", "--markdown")[1])
    )
    [dag] = command("what-if", "orders.py", "--json")[1]["dags"]
    assert [(row["event"], row["states"]) for row in dag["rows"]] == [
        (row.event, row.run.states) for row in table
    ]
    assert command("what-if", "absent.py")[0] == 2


def test_red_to_green_comes_first_then_waits_then_traps(compare):
    status, said = compare(ALL_DONE)
    assert status == 1 and re.findall(r"(?m)^    (\w.*)", said) == [
        "DAG runs that failed, and now succeed",
        "Tasks that wait for something else",
        "New traps",
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"working": "FIXME: please raise a ticket", "with DAG": "# best effort\nwith DAG"},
        {'full, delta = job("full"), job("delta")': 'delta, full = job("delta"), job("full")'},
        {'"full" if ds else "delta"': '"delta" if not ds else "full"'},
        {">> report >> cleanup": ">> report\n    cleanup << report"},
        {"start >> ready >> choose()": "start >> ready >> (c := choose())\n    start >> c"},
        {', trigger_rule="all_success"': ""},
        {'"all_success"': '"one_success"'},  # it has one parent
        {'job("start")': 'job("start", trigger_rule="all_done", owner="me")'},  # it has none
    ],
)
def test_a_change_that_alters_no_behaviour_is_silent(compare, changes):
    assert compare(changes) == (0, "")


@pytest.mark.parametrize(
    ("start", "changes", "section", "words"),
    [
        (ALL_DONE, {'"all_done"': '"always"'}, "waits", "cleanup has always instead of all_done"),
        (ALL_DONE, {'"all_done"': '"all_success"'}, "rows", "run goes from success to failed"),
        (ALL_DONE, {">> cleanup": ">> cleanup\n    full >> cleanup"}, "waits", "waits for full"),
        (
            {},
            {"start >> ready >>": "[start, ready] >>"},
            "waits",
            "check no longer waits for start",
        ),
        ({}, {'"none_failed_min_one_success"': '"all_success"'}, "traps", "report never runs"),
        ({}, {'"full")': '"full", email="a@b.c")'}, "rows", "now sets off the email of full"),
        ({}, {'"start")': '"start", depends_on_past=True)'}, "waits", "for the previous run"),
        ({}, {">> cleanup": '>> cleanup >> job("mail")'}, "tasks", "New: mail, with all_success"),
        (
            {},
            {"@task\ndef check": "@task.short_circuit\ndef check", "print(ds)": "return ds"},
            "tasks",
            "check returns False",
        ),
        ({}, {"print(ds)": "if ds: raise AirflowSkipException"}, "tasks", "check skips itself"),
        ({}, {'"full" if': '"ful" if'}, "traps", "bad_choice"),
    ],
)
def test_a_change_in_behaviour_is_told(compare, start, changes, section, words):
    status, report = compare(changes, "--json", start=edited(start))
    assert status == 1 and words in " ".join(report["dags"][0]["changes"][section])


def test_a_changed_file_names_the_branch_whose_ids_are_not_read(compare):
    given = edited({"choose(ds)": "choose(ds, usual)", '"delta"\n': "usual\n"})
    given = edited({"choose()": "choose(usual='delta')"}, given)
    status, said = compare({"'delta'": "'detla'"}, start=given)
    assert status == 0 and "The ids that choose can return could not all be read" in said


def test_an_old_trap_is_not_told_again(compare):
    report = compare(
        {">> cleanup": '>> cleanup\n    job("more")'}, "--json", start=edited(ALL_DONE)
    )
    assert list(report[1]["dags"][0]["changes"]) == ["tasks"]


def test_text_from_the_file_stays_text_in_markdown(compare):
    said = compare({'"full" if': '"<b>@all|[x](y)" if'}, "--markdown")[1]
    assert r"picks \<b\>\@all\|\[x\](y)" in said and "**New traps**" in said


def test_what_cannot_be_read_is_an_error(compare, command):
    status, said = compare({"with DAG": "with with DAG"}, "--markdown")
    assert status == 2 and "Not compared" in said and "gone" not in said
    assert command("diff", "old.py")[0] == 2
    hidden = ORDERS + "    import company\n    company.add_tasks(dag, 1)\n"
    assert compare({"dag, 1)": "dag, 1)  # a comment"}, start=hidden) == (0, "")
    status, said = compare({"dag, 1": "dag, 2"}, start=hidden)
    assert status == 2 and "a change may be missed" in said


def test_the_diff_of_lesson_12_is_what_the_command_prints(command, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    lesson = Path("sources/12_your_own_dag.md").read_text("utf-8")
    said = command(*re.search("trigger-lab (diff examples.*)", lesson)[1].split())[1]
    assert said.replace(os.sep, "/").startswith(re.search(r"```text\n(.*?)```", lesson, re.S)[1])
    assert "publish goes from success to skipped" in said


def git(*words):
    config = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *config, *words], text=True)


@pytest.fixture
def repository(command):
    Path("dags").mkdir()
    Path("dags/orders.py").write_text(edited({'"all_success"': '__import__("rules").LAST'}))
    Path("dags/rules.py").write_text('LAST = "all_success"')
    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")
    git("update-ref", "refs/remotes/origin/main", "HEAD")


def test_since_reads_the_old_helpers_too_and_leaves_git_alone(repository, command):
    assert command("diff", "--since", "HEAD", "dags") == (0, "")
    Path("dags/rules.py").write_text('LAST = "all_done"')
    Path("dags/sales.py").write_text(edited({'"orders"': '"sales"'}))
    before = git("status", "--porcelain")
    for path, ids in [("dags", ["orders", "sales"]), ("dags/sales.py", ["sales"])]:
        status, report = command("diff", "--since", "HEAD", path, "--json")
        assert (status, [dag["dag_id"] for dag in report["dags"]]) == (1, ids)
    assert git("status", "--porcelain") == before
    Path("dags/orders.py").unlink()
    assert "The DAG was removed." in command("diff", "--since", "HEAD", "dags/orders.py")[1]
    assert "no commit 'mian'" in command("diff", "--since", "mian", "dags")[1]
    assert command("diff", "--since", "HEAD", "absent")[0] == 2


def test_since_outside_a_repository_says_so(command):
    status, said = command("diff", "--since", "HEAD", ".")
    assert status == 2 and "--since could not read" in said


def test_the_recipe_of_the_manual_fails_only_on_an_error(repository, monkeypatch):
    page = (ROOT / "docs/ci.md").read_text("utf-8")
    [recipe] = re.findall(r"```sh\n(trigger-lab diff --since origin/main .*?)```", page, re.S)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for rule, status, words in [("all_done", 0, "now succeed"), ("all_gone", 1, "Not compared")]:
        Path("dags/rules.py").write_text(f'LAST = "{rule}"')
        assert subprocess.run(["sh", "-ec", recipe], capture_output=True).returncode == status
        assert words in Path("diff.md").read_text("utf-8")


@pytest.mark.parametrize("seed", range(60))
def test_every_row_replays(seed):
    dag, airflow = random_dag(seed, 4 + seed % 5)
    for row in what_if(dag, airflow=airflow):
        run = simulate(dag, row.outcomes, airflow)
        assert (run.state, run.states) == (row.state, row.run.states)
        assert all(run.all_in(name, *states) for name, states in row.states.items())
        assert row.ran == set(filter(run.ran, dag.graph))


def report(dag, airflow=None):
    rows = [(row.words, row.state, row.states, row.heard_by) for row in what_if(dag, None, airflow)]
    return f"{rows} {traps(dag, airflow=airflow)}"


WORDS = "create_vm terminate_vm drop_table notify_slack cleanup alert watcher end start fallback_x"


@pytest.mark.parametrize("seed", range(60))
def test_other_ids_change_no_row_and_no_finding(seed):
    ids = [f"{word}_" for word in random.Random(seed).sample(WORDS.split(), 7)]
    text = report(*random_dag(seed, 7, ids))
    for letter, word in zip("abcdefg", ids, strict=True):
        text = re.sub(rf"\b{word * 2}\b", letter * 2, text)
    assert text == report(*random_dag(seed, 7))


@pytest.mark.parametrize("seed", range(12))
def test_comments_and_strings_change_no_row_and_no_finding(seed):
    dag, airflow = random_dag(seed, 7)
    text = to_airflow(dag, airflow=airflow)
    chatty = re.sub(r"(?m)([:)])$", r"\1  # FIXME: best effort, even if it fails", text)
    chatty = re.sub(r"(?m)^( +)(pass|return.*)$", r'\1print("please raise a ticket")\n\1\2', chatty)
    one, other = (read_cell(each, airflow)["random"] for each in (text, chatty))
    assert text != chatty and report(one) == report(other)


@pytest.mark.parametrize("seed", range(30))
def test_the_diff_of_a_dag_with_itself_or_its_export_is_empty(seed):
    dag, airflow = random_dag(seed, 7)
    assert what_if(dag, None, airflow).differences(what_if(dag, None, airflow)) == []
    exported = read_cell(to_airflow(dag, airflow=airflow), airflow)["random"]
    before, after = (scenario_of(each, None, airflow) for each in (dag, exported))
    assert diff(before, after) == diff(after, before) == {}
