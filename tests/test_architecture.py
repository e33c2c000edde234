"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "trigger_lab"
LAYERS = ["engine", "words", "why", "run", "airflow_io", "trap_finder", "views", "course"]


def test_a_module_imports_only_its_own_layer_and_those_below():
    for rank, layer in enumerate(LAYERS):
        files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/*.py")]
        assert files, layer
        for path in files:
            depth = len(path.relative_to(PACKAGE).parts)
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.ImportFrom) and node.level == depth:
                    assert node.module.split(".")[0] in LAYERS[: rank + 1], (path, node.module)


def test_simulating_loads_neither_matplotlib_nor_widgets():
    code = """
import sys
from trigger_lab import DAG, Task, simulate, traps
Task("a", dag=(dag := DAG("d")))
simulate(dag).why(), str(traps(dag))
print([name for name in ("matplotlib", "ipywidgets", "airflow") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
