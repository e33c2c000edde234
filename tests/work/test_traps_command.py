"""`trigger-lab traps` in CI, and the page that describes it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import ROOT, examples
from trigger_lab import Counterexample, cli, load, traps

ORDERS = """from airflow.sdk import DAG, task

@task
def work(): ...

for name in {names}:
    with DAG(name, {arguments}) as globals()[name]:
        extract = work.override(task_id="extract", pool="db")()
        cleanup = work.override(task_id="cleanup", trigger_rule="all_done")()
        extract >> cleanup
"""
WATCHER = """        @task(trigger_rule="one_failed")
        def watcher():
            raise RuntimeError
        [extract, cleanup] >> watcher()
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


def test_a_finding_has_its_line_and_a_comment_that_accepts_it(dags, command):
    dags("orders")
    status, said = command()
    assert status == 1 and said.startswith(
        f"{Path('dags/orders.py')}:9: hidden_failure: If extract"
    )
    dags("orders", more=re.search("# trigger-lab.*", said)[0])
    status, said = command()
    assert status == 0 and "1 set aside" in said
    [aside] = command("--json")[1]["dags"][0]["set_aside"]
    assert aside["reason"] == "the comment at orders.py:11 accepts it (your reason)"


def test_the_command_in_a_finding_opens_its_lesson(dags, command, monkeypatch):
    dags("orders")
    opened = []
    monkeypatch.setattr(cli, "open_course", lambda folder, options, page: opened.append(page) or 0)
    assert cli.main(re.search("run: trigger-lab (.*)", command()[1])[1].split()) == 0
    assert opened == ["04_cleanup_and_alerts.ipynb"]
    assert cli.main(["open", "44"]) == 2


@pytest.mark.parametrize(
    ("more", "status"),
    [
        (re.search("# trigger-lab.*", PAGE)[0], 0),
        ("x = 1  #trigger-lab:accept hidden_failure other, clean*", 0),
        ("# trigger-lab: accept hidden_failure other", 1),
        ("# trigger-lab: accept never_runs cleanup", 1),
        ("# trigger-lab: accept hidden_failure orders.cleanup", 0),
        ("# trigger-lab: accept hidden_failure sales.cleanup ord*", 1),
        ("# trigger-lab: accept past_stall cleanup: a kind that no check finds", 1),
        ("# FIXME: this is a bug. It is best effort, even if extract fails", 1),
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
    assert said.count("What to do:") == 1 and "It is in de, fr and it." in said
    status, report = command("--json")
    assert status == 2 and [error["dag_id"] for error in report["errors"]] == ["bad"]
    found = [finding for dag in report["dags"] for finding in dag["findings"]]
    assert [(f["line"], f["same_as_in"]) for f in found] == [(9, None), (9, "de"), (9, "de")]


def test_pools_can_be_listed(dags, command):
    dags("orders")
    assert "the pools exist" in command()[1]
    assert "the pools exist" not in command("--pool", "db=4")[1]
    assert "db does not exist" in command("--pool", "dB=4", "--upgrade")[1]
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
    dags("orders", more=WATCHER)
    run_test()
    assert command()[0] == 0


def test_findings_in_two_files_stay_apart(dags, command):
    dags("de"), dags("fr")
    status, said = command()
    assert status == 1 and "2 traps in 2 DAGs" in said
    assert "de.py:9: hidden_failure" in said and "fr.py:9: hidden_failure" in said


def test_clean_dags_share_a_line_and_what_was_not_checked_is_told_once(dags, command):
    dags(*(f"d{n}" for n in range(40)), arguments="default_args={'retrys': 2}", more=WATCHER)
    Path("dags/.airflowignore").write_text("old.py")
    Path("dags/old.py").write_text("from airflow import DAG")
    status, said = command()
    assert status == 0 and [line[:20] for line in said.splitlines()] == [
        "Found no traps in d0",
        "The key 'retrys' in ",
        "Ignored by .airflowi",
        "Not checked: runs wi",
        "In all: no traps in ",
    ]


TWO = """from airflow.sdk import DAG, task

def both():
    task(task_id="load")(print)() >> task(task_id="cleanup", trigger_rule="all_done")(print)()

{0}
with DAG("one") as one:
    {1}
    task(task_id="load")(print)() >> task(task_id="cleanup", trigger_rule="all_done")(print)()  {2}
    {3}

with DAG("two") as two:
    both()
"""


@pytest.mark.parametrize(("place", "left"), [(0, []), (1, ["two"]), (2, ["two"]), (3, ["two"])])
def test_a_comment_holds_only_for_the_dag_that_it_stands_in(dags, command, place, left):
    comments = ["# trigger-lab: accept hidden_failure cleanup" * (n == place) for n in range(4)]
    Path("dags/two.py").write_text(TWO.format(*comments))
    assert [dag["dag_id"] for dag in command("--json")[1]["dags"] if dag["findings"]] == left


def test_the_comment_that_is_offered_names_its_dag_if_the_file_has_others(dags, command):
    Path("dags/two.py").write_text(TWO.format("", "", "", ""))
    comment = re.search("# trigger-lab.*", command()[1])[0]
    Path("dags/two.py").write_text(TWO.format(comment, "", "", ""))
    assert [dag["dag_id"] for dag in command("--json")[1]["dags"] if dag["findings"]] == ["two"]


def test_an_argument_in_shared_default_args_is_one_finding_at_its_line(dags, command):
    shared = Path("dags/shared.py")
    shared.write_text("ARGS = {\n    'max_active_runs': 1,\n}\n")
    for name in ("de", "fr"):
        dags(name, arguments="default_args=__import__('shared').ARGS", more=WATCHER)
    status, said = command()
    assert status == 1 and said.startswith(f"{shared}:2: argument_is_ignored")
    assert "1 trap in 2 DAGs" in said and "Did you mean" not in said
    shared.write_text(shared.read_text() + re.search("# trigger-lab.*", said)[0])
    assert command()[0] == 0


def test_a_dag_that_was_read_only_in_part_is_never_all_clear(dags, command):
    text = (
        "from airflow import DAG\nimport company\nwith DAG('d') as dag:\n    company.tasks(dag)\n"
    )
    Path("dags/d.py").write_text(text)
    status, said = command()
    assert status == 2 and "were read only in part" in said and "Install company" in said
    assert "Found no traps" not in said
    Path("dags/d.py").write_text(text + re.search("# trigger-lab.*", said)[0])
    assert command()[0] == 0


def test_an_upgrade_reports_each_line_that_airflow_3_refuses(dags, command):
    Path("dags/old.py").write_text(
        "from airflow import DAG\nfrom airflow.operators.dummy import DummyOperator\n"
        "for name in 'ab':\n    with DAG(name, schedule_interval=None) as globals()[name]:\n"
        "        DummyOperator(task_id='start')\n"
    )
    assert command()[0] == 0
    status, report = command("--upgrade", "--json")
    found = [(each["kind"], each["line"]) for each in report["dags"][0]["findings"]]
    assert (status, found) == (1, [("refused_by_airflow_3", 2), ("refused_by_airflow_3", 4)])
    assert "2 traps in 2 DAGs" in command("--upgrade")[1]


def test_each_dag_of_a_loop_is_checked(dags, command):
    dags("de", "fr", "it", more="fr.get_task('cleanup').trigger_rule = 'all_success'")
    report = command("--json")[1]["dags"]
    assert [(dag["title"][:2], len(dag["findings"])) for dag in report] == [
        ("de", 1),
        ("fr", 0),
        ("it", 1),
    ]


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
    assert "exports.py:7: hidden_failure: If one fails" in command()[1]


def test_a_possible_trap_is_shown_in_full_and_fails_only_a_strict_job(dags, command):
    dags("de", arguments="default_args={'on_failure_callback': print}")
    status, said = command()
    assert status == 0 and "1 possible trap in 1 DAG" in said and "no traps" not in said
    assert "de.py:9: possible hidden_failure: If extract fails" in said
    assert "This is not a trap if that alert is enough" in said
    status, report = command("--json", "--strict")
    [dag] = report["dags"]
    assert (status, dag["findings"], len(dag["possible"])) == (1, [], 1)
    with Path("dags/de.py").open("a") as file:
        file.write(re.search("# trigger-lab.*", said)[0])
    assert command("--strict")[0] == 0


def test_a_sure_trap_is_never_a_copy_of_a_possible_one(dags, command):
    alert = "default_args={'on_failure_callback': print} if name == 'de' else {}"
    text = ORDERS.format(names=["de", "fr"], arguments=alert)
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


CHOOSES = """from airflow.sdk import DAG, task
with DAG("d"):
    @task.branch
    def choose(table, **context):
        if {}:
            return "lod"
        return "load"
    choose("orders") >> task(lambda: 1, task_id="load")()
"""


@pytest.mark.parametrize(("test", "is_found"), [("context['ti']", True), ("table == 'a'", False)])
def test_a_wrong_id_is_found_unless_a_constant_may_rule_it_out(tmp_path, test, is_found):
    (path := tmp_path / "d.py").write_text(CHOOSES.format(test))
    assert [each.kind for each in traps(load(path)["d"])] == ["bad_choice"] * is_found
