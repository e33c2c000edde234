"""Imports run one way, and what users meet is documented and typed."""

import ast
import inspect
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import networkx as nx
import pytest

import trigger_lab
import trigger_lab.course
from trigger_lab.trap_finder import Finding, Findings

PACKAGE = Path(trigger_lab.__file__).parent
LAYERS = ["engine", "words", "why", "airflow_io", "run", "trap_finder", "views", "course"]
LAYERS += ["setup_check", "cli", "__main__"]
# A run and a list of findings show themselves, and load the views only then.
UPWARDS = {("run", "views.pictures"), ("trap_finder.findings", "views.findings")}


def imports():
    """(module, what it imports from the package), in functions too, but not for types alone."""
    for path in PACKAGE.rglob("*.py"):
        *folder, name = path.relative_to(PACKAGE).with_suffix("").parts
        tree = ast.parse(path.read_bytes())
        typing = [n for n in tree.body if ast.unparse(n).startswith("if TYPE_CHECKING")]
        for node in (n for top in tree.body if top not in typing for n in ast.walk(top)):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                start = folder[: len(folder) - node.level + 1]
                yield ".".join([*folder, name]), ".".join([*start, node.module])


def test_a_module_imports_only_its_own_layer_and_those_below():
    def rank(module):
        return LAYERS.index(module.split(".")[0])

    assert {(a, b) for a, b in imports() if rank(b) > rank(a)} == UPWARDS
    assert list(nx.simple_cycles(nx.DiGraph(list(set(imports()) - UPWARDS)))) == []


def test_simulating_loads_neither_matplotlib_nor_widgets():
    code = """
import sys
from trigger_lab import DAG, Task, simulate, traps
Task("a", dag=(dag := DAG("d")))
simulate(dag).why(), str(traps(dag))
print([name for name in ("matplotlib", "ipywidgets", "airflow") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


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
