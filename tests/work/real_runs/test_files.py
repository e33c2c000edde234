"""Saved runs, replies saved from a browser, and the output of Airflow's command line."""

import json
import re
import shlex
import shutil

import pytest

from tests.lessons import FOLDER
from tests.test_docs import ROOT, examples
from tests.work.real_runs.mock import TOKEN, answer, serving
from tests.work.real_runs.servers import HERE
from trigger_lab import LabError, replay
from trigger_lab.cli import main

SALES = FOLDER / "examples/sales_report.json"


def without_pages(text):
    return [line for line in text.splitlines() if not line.startswith("http://")]


def test_a_saved_run_gives_the_same_and_holds_no_more(airflow, tmp_path, capsys):
    for reply in (reply for reply in airflow.replies.values() if isinstance(reply, dict)):
        for row in [*reply.get("task_instances", ()), *reply.get("dag_runs", ())]:
            row |= dict.fromkeys(["conf", "note", "hostname"], "private")
            row["rendered_fields"] = (row.get("rendered_fields") or {}) | {"sql": "private"}
    for dag_id in [path.split("/")[2] for path in airflow.replies if path.endswith("/dagRuns")]:
        file = tmp_path / f"{dag_id}.json"
        assert main(["why", f"{airflow.root}/dags/{dag_id}", "--save", str(file)]) == 0
        online = re.sub(r" \(Peru\)", "", capsys.readouterr().out)
        online = re.sub(": ModuleNotFoundError.*", ".", online)
        assert main(["why", str(file)]) == 0
        assert capsys.readouterr().out.splitlines() == without_pages(online)
        assert not re.search(f"private|{TOKEN}|127.0.0.1|team|Peru|no_such|\\.py", file.read_text())


@pytest.mark.parametrize("dag_id", ["sales_report", "stock_levels", "invoices"])
def test_the_lessons_runs_end_as_those_that_airflow_made(dag_id, monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    with serving("3.4") as airflow:
        real = replay(f"{airflow.root}/dags/{dag_id}")
    saved = replay(FOLDER / f"examples/{dag_id}.json")
    assert (saved.states, saved.unexplained) == (real.states, real.unexplained)


@pytest.mark.parametrize("file", sorted((HERE / "format_1").glob("*_*.json")), ids=lambda f: f.stem)
def test_a_run_that_the_release_with_format_1_saved_opens_whole(file, tmp_path):
    """expected.json has what that release read from each file."""
    real, then = replay(file), json.loads((HERE / "format_1/expected.json").read_bytes())[file.stem]
    assert [real.states, real.tries, real.state, real.heading] == then
    assert all(real.why(name) for name in [None, *real.states])
    real.save(tmp_path / "again.json")
    old, new = (json.loads(each.read_bytes()) for each in (file, tmp_path / "again.json"))
    assert (old["trigger_lab_run"], new) == (1, old | {"trigger_lab_run": 2})


def test_saving_replaces_only_a_saved_run_of_the_same_dag_and_keeps_it_private(tmp_path):
    real, file = replay(SALES), tmp_path / "mine.json"
    real.save(file)
    file.chmod(0o600)
    mode, text = file.stat().st_mode, file.read_text()
    real.save(file)
    with pytest.raises(LabError, match="has a run of another DAG, sales_report"):
        replay(FOLDER / "examples/invoices.json").save(file)
    assert (file.stat().st_mode, file.read_text()) == (mode, text)
    file.write_text("{}")
    with pytest.raises(LabError, match="is not a saved run"):
        real.save(file)
    assert file.read_text() == "{}"


def from_a_browser(airflow, folder, *ends):
    """Save those replies on sales_report whose paths end so, and its instances in two pages."""
    for number, (path, reply) in enumerate(airflow.replies.items()):
        if "sales_report/" in path and path.endswith(ends):
            (folder / f"{number}.json").write_text(json.dumps(reply))
        for offset in (0, 5) if "sales_report/" in path and path.endswith("Instances") else ():
            page = answer(airflow.replies, path, {"limit": [5], "offset": [offset]})
            (folder / f"page{offset}.json").write_text(json.dumps(page, indent=2))


@pytest.mark.parametrize("more", [(), ("/dagRuns", "/details", "map_index=-1")])
def test_replies_saved_from_a_browser(airflow, tmp_path, more):
    from_a_browser(airflow, tmp_path, "/tasks", *more)
    real, online = replay(tmp_path), replay(f"{airflow.root}/dags/sales_report")
    assert list(real.why().lines) == without_pages("\n".join(online.why().lines[:-1]))
    assert real.dag.airflow == airflow.version
    assert "Not in these files" in real.why()
    assert ("the run's own state" in real.why()) == (not more)
    assert replay(sorted(tmp_path.iterdir())).states == online.states
    (tmp_path / "page5.json").unlink()
    with pytest.raises(LabError, match=r"5 of the run's 8 .*offset=5"):
        replay(tmp_path)


def test_the_output_of_states_for_dag_run_with_the_dag_file(airflow, tmp_path):
    file = tmp_path / "states.json"
    file.write_text(
        f"[2027-01-04] INFO - a log\n{json.dumps(airflow.replies['states-for-dag-run'])}\n"
    )
    with pytest.raises(LabError, match="Add the DAG file"):
        replay(file)
    real, online = replay(file, HERE / "incidents.py"), replay(f"{airflow.root}/dags/sales_report")
    assert set(real.why().lines) < set(online.why().lines) and real.unexplained == []
    assert "Not in these files: the tries" in real.why()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not JSON"),
        ("<html>Sign in</html>", "is not JSON"),
        ('{"detail": "Not authenticated"}', "neither a saved run nor a supported reply"),
        ("[]", "No file lists task instances"),
        ("[1]", "is not in Airflow's format"),
        ('{"trigger_lab_run": 3}', "newer Trigger Lab"),
        (SALES.read_text().replace('"skipped"', '"odd"'), r"runs.0.instances.0.state"),
        (SALES.read_text().replace('["cleanup"]', '["pick_load"]'), "has a cycle"),
        (SALES.read_text().replace('"all_done"', '"newer_rule"'), "trigger rule 'newer_rule'"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_named(tmp_path, text, words):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(LabError, match=words):
        replay(tmp_path / "run.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_writes_it(tmp_path, encoding):
    (tmp_path / "run.json").write_text(SALES.read_text(), encoding, newline="\r\n")
    assert replay(tmp_path / "run.json").why() == replay(SALES).why()


def in_general(text):
    """Without the times and the host of one recording."""
    return re.sub("[0-9]+", "0", re.sub("https?://[^/]+", "", text))


def test_what_the_manual_and_the_lesson_say_to_type(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIRFLOW_TOKEN", TOKEN)
    monkeypatch.setattr(
        "trigger_lab.work.real_runs.client.getpass", lambda prompt: "a-secret-password"
    )
    shutil.copytree(FOLDER / "examples", "examples")
    with serving("3.4") as airflow:
        for page in ("docs/real-runs.md", "notebooks/sources/15_your_own_incident.md"):
            text = (ROOT / page).read_text("utf-8")
            for line in re.findall("^trigger-lab (why .*)", text, re.M):
                line = line.replace("ADDRESS", f"{airflow.root}/dags/sales_report")
                assert main(shlex.split(line, comments=True)) == 0
            for code in examples(page):
                exec(code, {})
            printed = capsys.readouterr().out
            for shown in re.findall("```text\n(.*?)```", text, re.S):
                assert in_general(shown) in in_general(printed)
