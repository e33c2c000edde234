"""What users of earlier releases have stored keeps working.

Each archive in `released/` was written by the commit that it is named after. It has the code cells
of the notebooks, the Python examples of the manual, and what some learners stored.
"""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.course import text
from tests.lessons import FOLDER, run_cells, run_magic
from trigger_lab import cli, load, traps
from trigger_lab.course import exercise, progress
from trigger_lab.panels.panel import Panel

RELEASED = Path(__file__).with_name("released")
COMMITS = ("c1e1482", "b89beaa")


def stored(commit, name):
    return json.loads(zipfile.Path(RELEASED / f"{commit}.zip", name).read_bytes())


NOTEBOOKS = {
    f"{commit}/{name}": cells
    for commit in COMMITS
    for name, cells in stored(commit, "cells.json").items()
}
FIRST, EXAMPLES = (stored(commit, "examples.json") for commit in COMMITS)
STANDINGS = stored("b89beaa", "standings.json")
# The example of a test needs a task `cleanup`, which the README's DAG lacks.
WITH_CLEANUP = """
    @task(trigger_rule="all_done")
    def cleanup(): ...

    paths = choose() >> [full(), delta()]
    paths >> report()
    paths >> cleanup()
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(FOLDER / "examples", "examples")
    for commit in COMMITS:
        shutil.unpack_archive(RELEASED / f"{commit}.zip")
    for file in Path().rglob(progress.FILE):  # the class folder was /srv/class
        moved = file.read_text("utf-8").replace("/srv/", f"{tmp_path.as_posix()}/")
        file.write_text(moved, "utf-8")


@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.filterwarnings("ignore:The key .* in default_args")
def test_the_code_of_a_released_notebook_runs(name):
    shown = run_cells(NOTEBOOKS[name])
    for panel in (each for each in shown if isinstance(each, Panel)):
        if "trigger-lab-exercise" in panel._dom_classes:
            panel.act("check")
            assert "✓ Right" not in panel.page.status
        assert panel.error is None
        panel.close()


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_a_released_example_runs_and_its_dag_can_be_searched(page, capsys):
    names = {}
    for code in [*FIRST[page], *FIRST["docs/traps.md"], *EXAMPLES["docs/traps.md"]]:
        exec(code, names)
    assert names["run"].states["report"] == "upstream_failed" and names["found"] == []
    assert "report is upstream_failed" in capsys.readouterr().out


def test_the_released_examples_export_a_dag_and_load_it(airflow_python):
    Path("airflow-venv").symlink_to(Path(airflow_python("2.11")).parents[1])
    Path("dags").mkdir()
    (loading, exporting), names = FIRST["docs/your-own-dag.md"], {}
    exec(FIRST["README.md"][0] + exporting, names)
    shutil.move("orders.py", "dags")
    exec(loading, names)
    assert set(names["dags"]["orders"].graph.edges) == set(names["dag"].graph.edges)


def test_the_released_examples_of_a_dag_file_run():
    [cell], names = EXAMPLES["README.md"], {}
    assert run_magic(cell).run.states["report"] == "upstream_failed"
    Path("dags").mkdir()
    code = cell.partition("\n")[2].partition("    choose() >> ")[0]
    Path("dags/orders.py").write_text(code + WITH_CLEANUP)
    for example in [*EXAMPLES["docs/your-own-dag.md"], *EXAMPLES["docs/ci.md"]]:
        exec(example, names)
    names["test_any_failure_is_heard_and_cleaned_up"]()
    assert set(load("orders.py")["orders"].graph.edges) == set(names["dags"]["orders"].graph.edges)


def test_the_released_examples_for_instructors_run():
    board, poll, *own = run_cells(
        [*EXAMPLES["docs/instructors.md"], *EXAMPLES["docs/writing-lessons.md"]]
    )
    assert "3 learners" in text(board) and poll.error is None and len(own) == 2
    assert all("Check" in text(exercise(name)) for name in ("team.silent_night", "team.red_night"))
    board.close(), poll.close()


@pytest.mark.filterwarnings("ignore:Assumed")
def test_the_released_example_of_a_real_run_runs(capsys):
    shutil.copy("examples/sales_report.json", "night.json")
    run_cells(EXAMPLES["docs/real-runs.md"])
    assert "picked delta_load" in capsys.readouterr().out
    assert "send_report" in exercise("team.last_night").dropdowns


def test_a_released_accept_comment_holds_beside_one_of_a_retired_kind():
    [dag] = load("examples/shop_sync.py").values()
    found = traps(dag)
    comments = [f"# trigger-lab: accept {each.kind} *: it is meant\n" for each in found]
    with open("examples/shop_sync.py", "a") as file:
        file.writelines([*comments, "# trigger-lab: accept past_stall load\n"])
    [dag] = load("examples/shop_sync.py").values()
    assert found and traps(dag) == [] and len(traps(dag).set_aside) >= len(found)


def test_a_finished_course_in_format_1_opens_solved_with_its_answers():
    shutil.copy("progress.jsonl", progress.FILE)
    histories = progress.histories()
    assert len(histories) == 73
    assert {progress.standing(history) for history in histories.values()} == {"first try"}
    picked = [name for name, history in histories.items() if history[-1].labels]
    stale = [name for name in picked if "You have solved" not in text(exercise(name))]
    assert stale == ["07.staging_table"]  # its case is another now, and it stays solved
    assert "You solved this earlier" in text(exercise(stale[0]))


@pytest.mark.parametrize("learner", STANDINGS)
def test_progress_in_format_2_opens_with_the_same_standings(learner, monkeypatch):
    monkeypatch.chdir(Path("homes", learner))
    found = {name: progress.standing(each) for name, each in progress.histories().items()}
    assert found == STANDINGS[learner]


def test_a_released_class_folder_is_reported_and_its_learners_are_still_in_it(monkeypatch):
    with monkeypatch.context() as desk:
        desk.chdir("homes/b")
        exercise("01.a_failure").act("hint")
    assert "01.a_failure" in Path("class/b", progress.FILE).read_text()
    cli.main(["report", "class", "--csv", "class.csv"])
    with open("class.csv", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    for learner, standings in STANDINGS.items():
        own = [row for row in rows if learner in row]
        for name, standing in standings.items():
            assert any(name in row and standing in row for row in own), (learner, name)
