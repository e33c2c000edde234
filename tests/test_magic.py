"""%%dag, and the sandbox that starts from it."""

import subprocess
import sys

import pytest

from tests.lessons import FOLDER, cells, run_cells, run_magic
from trigger_lab import LabError, Outcome, Wait, lab, simulate
from trigger_lab.course import progress

CELL = """from airflow.sdk import DAG, task
for name in NAMES:
    with DAG(name):
        task(print, task_id="a")() >> task(print, task_id="b", trigger_rule="all_done")()
"""


def cell(line="", names=("one",)):
    return f"%%dag {line}\n" + CELL.replace("NAMES", repr(names))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("start", ["import trigger_lab", "%load_ext trigger_lab"])
def test_in_ipython_it_binds_a_name_and_leaves_no_airflow_behind(start):
    script = f"""
import sys
from IPython import InteractiveShell
shell = InteractiveShell.instance()
for source in [{start!r}, "V = '2.11'", {cell("mine --quiet --airflow {V}")!r}]:
    shell.run_cell(source).raise_error()
print(shell.user_ns["mine"], shell.user_ns["mine"].airflow, "airflow" in sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said == "<DAG one: 2 tasks> 2.11 False\n"


def test_a_lost_or_misplaced_first_line_gets_one_sentence():
    line, _, file = cell("--quiet").partition("\n")
    cells = [("a", f"{line}\n{file}"), ("a", f'"""Mine."""\nimport os\n{file}')]
    cells += [("a", f"# my try\n{line}\n{file}"), ("b", file)]
    cells += [("a", f"text = {file!r}"), ("a", "try: import airflow\nexcept ImportError: pass")]
    script = f"""
from IPython import InteractiveShell
shell = InteractiveShell.instance()
import trigger_lab
for cell_id, source in {cells!r}:
    shell.run_cell(source, cell_id=cell_id)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines() == [
        "This cell is a DAG file, so make `%%dag --quiet` its first line and run it again.",
        "The line with %%dag must be the first line of its cell, so move or delete everything "
        "above it, comments too.",
        "This cell is a DAG file, so make `%%dag` its first line and run it again.",
    ]


def test_it_shows_the_lab_or_the_traps():
    panel = run_magic(cell("--controls a 'b.trigger_rule' --explain a --view code"))
    assert (list(panel.dropdowns), panel.model.subject) == (["a", "b.trigger_rule"], "a")
    assert "hidden_failure" in run_magic(cell("--traps")).fallback()


def test_several_dags_get_a_dropdown_and_a_dict():
    names = {}
    picker = run_magic(cell("found", ("one", "two")), names)
    picker.dropdowns["(DAG)"].value = "two"
    assert picker.model.inner.run.plan.dag.dag_id == "two" and list(names["found"]) == [
        "one",
        "two",
    ]
    assert run_magic(cell("--id two", ("one", "two"))).run.plan.dag.dag_id == "two"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (cell() + "        1 / 0", "Cell, line 6: ZeroDivisionError"),
        (cell("--id on"), "Did you mean 'one'"),
        (cell("2.11"), "no name for a variable"),
        (cell("class"), "no name for a variable"),
        (cell("--id 'one"), "opens a quote"),
        (cell("--airflow 3"), "Unknown Airflow version"),
        ("%%dag --timeout 1\nimport time; time.sleep(600)", "still importing after 1 s"),
        ("%%dag\nfrom trigger_lab import DAG", "import from airflow"),
        ("%%dag\n", "makes no DAG"),
        ("%%dag\n" + cell(), "second line with %%dag"),
    ],
)
def test_a_bad_cell_names_the_cause(source, message):
    with pytest.raises(LabError, match=message):
        run_magic(source)


def test_a_cell_that_was_pasted_with_an_indent_reads_the_same():
    line, _, text = cell().partition("\n")
    indented = "".join(f"    {each}\r\n" for each in text.splitlines())
    assert run_magic(f"{line}\n{indented}").run.states == run_magic(cell()).run.states


@pytest.mark.parametrize("airflow", ["3.4", "3.1", "2.11"])
@pytest.mark.parametrize("pasted", [None, cell("mine", ("one", "two"))])
def test_the_sandbox_runs_whatever_is_pasted_into_it(airflow, pasted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    progress.save(airflow=airflow)
    first, own, *others = cells(FOLDER / "sandbox.ipynb", "code")
    panel, *rest = run_cells([first, pasted or own, *others])
    assert panel.error is None and rest[-1].axes
    if pasted:
        return
    assert (panel.error, panel.run.plan.version.name) == (None, airflow)
    assert (panel.run.states["full"], panel.run.states["report"]) == ("skipped", "success")


@pytest.mark.parametrize(
    ("old", "new", "task_id", "outcome"),
    [
        ('print("Merging")', 'raise RuntimeError("no data")', "merge", Outcome("failed")),
        ('print("Merging")', "raise AirflowSkipException()", "merge", Outcome("skipped")),
        ('return "delta"', 'return ["full", "delta"]', "pick", Outcome(returns=["full", "delta"])),
        ('return "delta"', "return None", "pick", Outcome(returns=[])),
        (
            'branch\n    def pick():\n        return "delta"',
            "sensor\n    def pick():\n        return False",
            "pick",
            Wait(),
        ),
    ],
)
def test_the_sandboxs_table_does_as_it_says(old, new, task_id, outcome):
    text = "\n".join(cells(FOLDER / "sandbox.ipynb", "markdown"))
    assert f"`{new.rpartition('  ')[2]}`" in text
    source = cells(FOLDER / "sandbox.ipynb", "code")[1].replace(" --airflow {AIRFLOW}", "")
    run_magic(source.replace(old, new), names := {})
    assert names["mine"].get_task(task_id).outcome == outcome
    assert simulate(names["mine"]).plot()
    assert lab(names["mine"], pools={"db": 1}, runs=3, view="timeline").error is None
