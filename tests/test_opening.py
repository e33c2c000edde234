"""Which cells may run unasked. tests/browser/test_opening.py shows that the page obeys."""

from pathlib import Path

import pytest

from trigger_lab.copying import copy_lessons
from trigger_lab.opening.plan import EDITED, LOADS_AN_EXAMPLE, cells_of, plan
from trigger_lab.shipped import NOTEBOOKS

LESSONS = {path.name: cells_of(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
NAME, CELLS = next(iter(LESSONS.items()))
CODE = [cell for cell in CELLS if cell[0] == "code"]
POSTAGE = "%%dag --exercise 02.postage"


@pytest.fixture
def folder(tmp_path):
    copy_lessons(tmp_path / "work/lessons")
    return tmp_path / "work/lessons"


def runs(path, cells=CELLS):
    found = plan(path, cells)
    return [cell for cell, why in zip(cells, found.waits, strict=True) if not why]


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")


@pytest.mark.parametrize("name", LESSONS)
def test_every_shipped_notebook_runs_whole_under_any_name(folder, name):
    code = [cell for cell in LESSONS[name] if cell[0] == "code"]
    for path in (folder / name, folder / "a copy.ipynb", NOTEBOOKS / name):
        assert runs(path, LESSONS[name]) == code
        assert plan(path, LESSONS[name]).imports == ""


@pytest.mark.parametrize("change", [" ", "\n", "\nprint()", "\u200b"])
def test_the_least_edit_makes_a_cell_wait(folder, change):
    cells = [(kind, text + change * ((kind, text) == CODE[1])) for kind, text in CELLS]
    assert runs(folder / NAME, cells) == [CODE[0], *CODE[2:]]
    assert plan(folder / NAME, cells).waits[CELLS.index(CODE[1])] == EDITED


def test_shipped_cells_run_once_in_their_order_and_only_in_their_lesson(folder):
    assert runs(folder / NAME, CODE + CODE) == CODE
    assert runs(folder / NAME, [*CODE[1:], CODE[0]]) == CODE[1:]
    others = [cell for cells in LESSONS.values() for cell in cells if cell not in CELLS]
    assert runs(folder / NAME, CELLS + others) == CODE


def with_answer(source):
    """Lesson 02 with this in its last exercise's cell, and that cell's index."""
    cells = [*LESSONS["02_the_rules.ipynb"]]
    index = next(n for n, (_, text) in enumerate(cells) if text.startswith(POSTAGE))
    cells[index] = ("code", source)
    return cells, index


def test_an_answer_gets_a_stand_in_that_runs_none_of_it(folder, monkeypatch):
    monkeypatch.chdir(folder)
    cells, index = with_answer(f"{POSTAGE} {{open('mark', 'w')}}\n'), open('mark', 'w'), ('\\")
    found = plan(folder / "02_the_rules.ipynb", cells)
    assert list(found.stand_ins) == [index] and found.waits[index]
    assert "carrier_a" in eval(found.stand_ins[index]).page.above and not Path("mark").exists()
    put(folder / "trigger_lab.py")
    assert not plan(folder / "02_the_rules.ipynb", cells).stand_ins


@pytest.mark.parametrize("source", ["from airflow.sdk import DAG", f"# mine\n{POSTAGE}\n"])
def test_a_cell_that_lost_its_first_line_is_told_that_line(folder, source):
    cells, index = with_answer(source)
    found = plan(folder / "02_the_rules.ipynb", cells)
    assert f"`{POSTAGE}`" in found.waits[index] and found.lost_lines == {index: POSTAGE}


def test_shipped_prose_is_not_code(folder):
    assert runs(folder / NAME, [("code", source) for _, source in CELLS]) == CODE


def test_another_notebook_is_no_lesson(folder):
    assert plan(folder / "mine.ipynb", CODE[:1]) is None
    assert plan(folder / NAME, [("code", "print(1)")]) is None
    assert plan(folder / NAME, []) is None


@pytest.mark.parametrize(
    "name",
    [
        "trigger_lab.py",
        "networkx.py",
        "scipy.pyc",
        "numpy.cpython-311-x86_64-linux-gnu.so",
        "ipywidgets/__init__.py",
        "mpl_toolkits/mplot3d/axes3d.py",
        "include/helpers.py",
        "plugin-1.dist-info",
        "matplotlibrc",
    ],
)
def test_nothing_runs_beside_a_file_that_python_could_load(folder, name):
    put(folder / name)
    assert all(str(Path(name)) in why for why in plan(folder / NAME, CELLS).waits)
    assert plan(folder / NAME, CELLS).imports == ""


@pytest.mark.parametrize("name", ["dags/orders.py", "my-work/orders.py", "notes/a.txt", "../a.py"])
def test_other_files_stop_nothing(folder, name):
    put(folder / name)
    assert runs(folder / NAME) == CODE


def test_a_link_to_a_folder_is_not_followed(folder):
    (folder / "networkx").symlink_to(folder)
    assert runs(folder / NAME) == []


@pytest.mark.parametrize("name", ["time_machine.py", "plugins/time_machine.py"])
def test_a_dag_cell_could_import_from_the_repository_around_it(folder, monkeypatch, name):
    put(folder.parent / "airflow.cfg")
    put(folder.parent / name)
    assert runs(folder / NAME) == []
    monkeypatch.setattr(Path, "home", lambda: folder.parent)
    assert runs(folder / NAME) == CODE


@pytest.mark.parametrize("is_new", [False, True])
def test_a_cell_that_loads_an_example_waits_if_the_examples_are_not_ours(folder, is_new):
    example = next((folder / "examples").glob("*.py"))
    put(example.with_stem("helper") if is_new else example)
    waiting = []
    for name, cells in LESSONS.items():
        running = runs(folder / name, cells)
        waiting += [cell[1] for cell in cells if cell[0] == "code" and cell not in running]
        assert not [source for _, source in running if example.name in source]
    assert waiting and all("examples" in source for source in waiting)


def test_shipped_cells_load_no_file_but_an_example():
    """The guards know only examples/. A cell that reads other code needs a guard of its own."""
    code = [text for cells in LESSONS.values() for kind, text in cells if kind == "code"]
    for source in code:
        if source.startswith(("%run", "%load")) or ("load(" in source and source[:5] != "%%dag"):
            assert LOADS_AN_EXAMPLE.search(source), source
