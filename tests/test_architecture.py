"""Imports run one way, and what users meet is documented and typed."""

import ast
import inspect
import os
import subprocess
import sys
from importlib.resources import files
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

import trigger_lab
import trigger_lab.course
from trigger_lab.work.traps import Finding, Findings

PACKAGE = Path(trigger_lab.__file__).parent
ROOMS = ["shipped", "dag", "files", "engine", "why", "pictures", "dagfile", "run"]
ROOMS += ["progress_bar", "possibilities", "what_if", "goals"]
ROOMS += ["panels", "course", "teach", "work", "copying", "opening", "setup_check", "magic"]
ROOMS += ["__init__", "cli", "__main__"]
DRAW = ("pictures", "run", "what_if")


def imported(node, package):
    """The dotted names that one statement or call imports: modules, or names inside them."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        start = resolve_name("." * node.level + (node.module or ""), package)
        return [f"{start}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
        ("import_module", "__import__")
    ):
        texts = [n.value for n in ast.walk(node.args[0]) if isinstance(n, ast.Constant)]
        return [resolve_name(text, package) for text in texts[:1] if isinstance(text, str)]
    return []


def imports(folder):
    """(module, a module of the package that it imports): anywhere in it, and for types too."""
    paths = [*folder.rglob("*.py"), *folder.rglob("*.pyi")]
    names = {p: ".".join(p.relative_to(folder.parent).with_suffix("").parts) for p in paths}
    modules = {name.removesuffix(".__init__"): name for name in names.values()}
    for path, name in names.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            for target in imported(node, name.rpartition(".")[0]):
                while target and target not in modules:
                    target = target.rpartition(".")[0]
                if target and modules[target] != name:
                    yield name.partition(".")[2], modules[target].partition(".")[2]


def test_a_module_imports_only_its_own_room_and_those_below():
    def rank(module):
        if module == "course.__init__":  # it offers some names of `teach`, which load on first use
            return ROOMS.index("teach")
        return ROOMS.index(module.split(".")[0])

    edges = set(imports(PACKAGE))
    assert {(a, b) for a, b in edges if rank(b) > rank(a)} == set()
    assert list(nx.simple_cycles(nx.DiGraph(list(edges)))) == []


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("from .. import high", "high"),
        ("from .. import a_public_name", "__init__"),
        ("from ..high import name", "high"),
        ("from . import beside", "low.beside"),
        ("import kit.high as high", "high"),
        ("from kit import high", "high"),
        ("if TYPE_CHECKING:\n    from ..high import name", "high"),
        ("def f():\n    importlib.import_module('kit.high')", "high"),
    ],
)
def test_every_form_of_import_is_seen(tmp_path, line, target):
    (tmp_path / "kit/low").mkdir(parents=True)
    for name in ("__init__", "high", "low/beside"):
        (tmp_path / f"kit/{name}.py").touch()
    (tmp_path / "kit/low/one.py").write_text(line)
    assert list(imports(tmp_path / "kit")) == [("low.one", target)]


def test_the_rooms_below_the_panels_import_no_widgets_and_the_engine_no_matplotlib():
    for room in ROOMS[: ROOMS.index("panels")]:
        banned = ("ipywidgets",) if room in DRAW else ("ipywidgets", "matplotlib")
        for path in [*PACKAGE.glob(f"{room}.py"), *(PACKAGE / room).rglob("*.py")]:
            nodes = ast.walk(ast.parse(path.read_bytes()))
            names = [name for node in nodes for name in imported(node, "a.b.c.d.e")]
            assert not [name for name in names if name.startswith(banned)], path


def test_simulating_loads_neither_matplotlib_nor_widgets():
    code = """
import sys
from trigger_lab import DAG, Task, simulate, traps
Task("a", dag=(dag := DAG("d")))
simulate(dag).why(), str(traps(dag))
print([name for name in ("matplotlib", "ipywidgets", "airflow") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_lesson_that_uses_no_tool_for_teaching_or_for_work_loads_none(tmp_path):
    code = """
import re, sys
from tests.lessons import FOLDER, cells, run_cells

def loaded():
    return sorted({name.split(".")[1] for name in sys.modules if name.startswith("trigger_lab.")})

for path in sorted(FOLDER.glob("*.ipynb")):
    if not re.search("traps|replay|cheat_sheet|pick_class", "".join(cells(path, "code"))):
        for panel in run_cells(cells(path, "code")):
            if "trigger-lab-exercise" in getattr(panel, "_dom_classes", ()):
                panel.act("check"), panel.act("solution")
print(*loaded())
from trigger_lab.course import board, cheat_sheet, poll
print(*loaded())
"""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env)
    in_lessons, later = (set(line.split()) for line in printed.decode().splitlines()[-2:])
    assert "course" in in_lessons and in_lessons.isdisjoint(["teach", "work"])
    assert later - in_lessons == {"teach"}


PUBLIC = [getattr(m, name) for m in (trigger_lab, trigger_lab.course) for name in m.__all__]


@pytest.mark.parametrize("public", [*PUBLIC, Finding, Findings], ids=lambda each: each.__name__)
def test_every_public_name_and_its_methods_have_a_docstring(public):
    ours = [c for c in getattr(public, "__mro__", ()) if c.__module__.startswith("trigger_lab")]
    members = {n: m for c in ours for n, m in vars(c).items() if not n.startswith("_")}
    code = {n: m for n, m in members.items() if callable(m) or hasattr(m, "fget")}
    code |= {n: m.func for n, m in members.items() if hasattr(m, "func")}
    assert public.__doc__ and [name for name, m in code.items() if not m.__doc__] == []


def test_shift_tab_lists_airflows_arguments_with_their_defaults():
    sensor = inspect.signature(trigger_lab.Sensor).parameters
    assert (sensor["retries"].default, sensor["poke_interval"].default) == (0, 60)
    assert inspect.signature(trigger_lab.DAG).parameters["max_active_runs"].default == 16


def test_the_package_ships_its_types():
    assert all((files("trigger_lab") / name).is_file() for name in ("py.typed", "__init__.pyi"))
