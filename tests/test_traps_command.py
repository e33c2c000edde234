"""`trigger-lab traps` in CI, and the page that describes it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import ROOT, examples
from trigger_lab import Counterexample, cli

ORDERS = """from airflow.sdk import DAG, task

@task
def work(): ...

for name in {names}:
    with DAG(name, {arguments}) as globals()[name]:
        extract = work.override(task_id="extract", pool="db")()
        cleanup = work.override(task_id="cleanup", trigger_rule="all_done")()
        extract >> cleanup
"""
PAGE = (ROOT / "docs/ci.md").read_text("utf-8")


@pytest.fixture
def dags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dags").mkdir()

    def write(*names, arguments="", more=""):
        text = ORDERS.format(names=list(names), arguments=arguments) + more
        (tmp_path / f"dags/{names[0]}.py").write_text(text)

    return write


@pytest.fixture
def command(capsys):
    def command(*options):
        status = cli.main(["traps", "dags", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in options else out + err

    return command


def test_a_finding_has_its_line_its_lesson_and_a_comment_that_accepts_it(dags, command):
    dags("orders")
    status, said = command()
    assert status == 1 and f"\n{Path('dags/orders.py')}:9: hidden_failure: extract can" in said
    assert Path(re.search("Lesson: (.*)", said)[1]).is_file()
    dags("orders", more=re.search("# trigger-lab.*", said)[0])
    status, said = command()
    assert status == 0 and "1 set aside" in said and "orders.py:11 accepts it (your reason)" in said


@pytest.mark.parametrize(
    ("more", "status"),
    [
        (re.search("# trigger-lab.*", PAGE)[0], 0),
        ("x = 1  #trigger-lab:accept hidden_failure other, clean*", 0),
        ("# trigger-lab: accept hidden_failure other", 1),
        ("# trigger-lab: accept never_runs cleanup", 1),
        ("x = '# trigger-lab: accept hidden_failure cleanup'", 1),
        ("# trigger-lab: accept hidden-failure cleanup", 2),
        ("# trigger-lab: accept", 2),
    ],
)
def test_a_comment_accepts_just_what_it_names(dags, command, more, status):
    dags("orders", more=more)
    assert command()[0] == status


def test_a_comment_is_read_from_a_file_of_an_old_windows_editor(dags, command):
    dags("orders")
    with Path("dags/orders.py").open("ab") as file:
        file.write(b"# trigger-lab: accept hidden_failure cleanup: M\xfcller said so\r\n")
    status, said = command()
    if sys.version_info < (3, 14):
        assert status == 0
    else:  # Python itself now refuses such a file
        assert status == 2 and "orders.py, line" in said and "Non-UTF-8" in said


def test_a_bad_dag_stops_no_other_and_a_loop_is_one_finding(dags, command):
    dags("bad", arguments="max_active_runs=0")
    dags("de", "fr", "it")
    status, said = command()
    assert status == 2 and "bad starts no run" in said and "1 trap in 3 DAGs" in said
    assert said.count("Fix:") == 1
    status, report = command("--json")
    assert status == 2 and [error["dag_id"] for error in report["errors"]] == ["bad"]
    found = [finding for dag in report["dags"] for finding in dag["findings"]]
    assert [(f["line"], f["same_as_in"]) for f in found] == [(9, None), (9, "de"), (9, "de")]


def test_pools_can_be_listed(dags, command):
    dags("orders")
    assert "its pools exist" in command()[1]
    assert "its pools exist" not in command("--pool", "db=4")[1]
    assert "the pool db does not exist" in command("--pool", "dB=4", "--upgrade")[1]
    assert command("--pool", "db") == (
        2,
        "trigger-lab: Write --pool as NAME=SLOTS, such as db=4, not 'db'.\n",
    )


def test_the_test_in_the_manual_fails_until_the_fix_is_in(dags, command):
    def run_test():
        exec(examples("docs/ci.md")[0], names := {})
        names["test_any_failure_is_heard_and_cleaned_up"]()

    dags("orders")
    with pytest.raises(Counterexample) as caught:
        run_test()
    assert f"```text\n{str(caught.value).splitlines()[0]}\n```" in PAGE
    code = command("--json")[1]["dags"][0]["findings"][0]["fix_code"]
    dags("orders", more=f"dag = orders\n{code}")
    run_test()
    assert command()[0] == 0


def test_copies_of_one_mistake_in_several_files_count_once_and_each_has_its_line(dags, command):
    dags("de"), dags("fr")
    status, said = command()
    assert status == 1 and "1 trap in 2 DAGs" in said
    assert re.search(r"fr.py:9: hidden_failure: the same as in de", said)


def test_a_warning_is_one_line_that_names_the_dag(dags, command):
    dags("orders", arguments="default_args={'retrys': 2}")
    assert "trigger-lab: The key 'retrys' in default_args is ignored in orders" in command()[1]


def test_the_dags_of_a_loop_share_a_search_only_while_they_are_alike(dags, command):
    dags("de", "fr", "it", more="fr.get_task('cleanup').trigger_rule = 'all_success'")
    report = command("--json")[1]["dags"]
    assert [(dag["title"][:2], len(dag["findings"])) for dag in report] == [
        ("de", 1),
        ("fr", 0),
        ("it", 1),
    ]


def test_the_last_line_counts_what_is_set_aside(dags, command):
    dags("de", "fr", arguments="default_args={'on_failure_callback': print}")
    status, said = command()
    assert status == 0 and "In all: no traps in 2 DAGs; 2 set aside" in said


FACTORY = """from airflow.sdk import DAG, task

class Export(DAG):
    def __init__(self, name):
        super().__init__(name)
        first = task(dag=self, task_id=name)(print)()
        first >> task(dag=self, task_id="cleanup", trigger_rule="all_done")(print)()

one, two = Export("one"), Export("two")
"""


def test_a_finding_points_into_the_class_that_builds_its_dag(dags, command):
    Path("dags/exports.py").write_text(FACTORY)
    assert "exports.py:7: hidden_failure: one can" in command()[1]


def test_a_possible_trap_is_shown_in_full_and_fails_only_a_strict_job(dags, command):
    text = ORDERS.format(names=["de"], arguments="default_args={'on_failure_callback': print}")
    Path("dags/de.py").write_text(text.replace("cleanup", "notify"))
    status, said = command()
    assert status == 0 and "de: 1 possible trap found" in said and "no traps" not in said
    assert "de.py:9: possible hidden_failure: extract can" in said and "Fix:" in said
    assert "It is no trap if the failed task's alert is enough" in said
    status, report = command("--json", "--strict")
    [dag] = report["dags"]
    assert (status, dag["findings"], len(dag["possible"])) == (1, [], 1)
    with Path("dags/de.py").open("a") as file:
        file.write(re.search("# trigger-lab.*", said)[0])
    assert command("--strict")[0] == 0


def test_a_sure_trap_is_never_a_copy_of_a_possible_one(dags, command):
    alert = "default_args={'on_failure_callback': print} if name == 'de' else {}"
    text = ORDERS.format(names=["de", "fr"], arguments=alert).replace("cleanup", "notify")
    Path("dags/both.py").write_text(text)
    status, said = command()
    assert status == 1 and "In all: 1 trap and 1 possible trap in 2 DAGs" in said


def test_a_reader_that_leaves_early_gets_no_complaint(dags):
    dags("orders")
    words = [sys.executable, "-m", "trigger_lab", "traps", "dags"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
