"""Run the lessons' notebooks in this process, and collect the scenarios that they show."""

import ast
import contextlib
import io
import json
import shutil
import tempfile
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import trigger_lab.run
from trigger_lab.course import progress
from trigger_lab.course.exercises import OnDag, WithControls
from trigger_lab.course.lessons import NOTEBOOKS, NUMBERS, exercises_of, lesson
from trigger_lab.magic import DagMagic
from trigger_lab.panels import lab

FOLDER = Path(__file__).parents[2] / "notebooks"


def cells(path, kind):
    notebook = json.loads(path.read_bytes())
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == kind]


def run_magic(source, names=None):
    """What a %%dag cell shows. `names` stands for the notebook's variables."""
    names = {} if names is None else names
    line, _, cell = source.removeprefix("%%dag").partition("\n")
    magic = DagMagic()
    magic.shell = SimpleNamespace(user_ns=names)
    return magic.dag(line.format(**names).strip(), cell)


@cache
def run_notebook(name, airflow="3.4"):
    """What each cell displays, and the first scenario given to lab() or simulate() per DAG id."""
    shown, scenarios, names, real = [], {}, {}, trigger_lab.run.scenario_of

    def spy(*arguments, **options):
        scenario = real(*arguments, **options)
        scenarios.setdefault(scenario.dag.dag_id, scenario)
        return scenario

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore", category=UserWarning),
        mock.patch.object(trigger_lab.run, "scenario_of", spy),
        mock.patch.object(lab, "scenario_of", spy),
    ):
        shutil.copytree(FOLDER / "examples", "examples")
        progress.save(airflow=airflow)
        for source in cells(FOLDER / f"{name}.ipynb", "code"):
            if source.startswith("%%dag"):
                shown.append(run_magic(source, names))
                continue
            *body, last = ast.parse(source).body
            if isinstance(last, ast.Expr):
                exec(compile(ast.Module(body, []), name, "exec"), names)
                shown.append(eval(compile(ast.Expression(last.value), name, "eval"), names))
            else:
                exec(source, names)
    return shown, scenarios


def stated(number):
    """(scenario, the states that the prose gives for it, the versions it speaks of)."""
    _, scenarios = run_notebook(next(name for name in NOTEBOOKS if name.startswith(number)))
    rows = import_module(f".claims.lesson_{number}", __name__).CLAIMS
    return [
        (scenarios[dag_id].changed(settings), states, versions or progress.COURSE_VERSIONS)
        for dag_id, settings, states, *versions in rows
    ]


def lesson_scenarios():
    """Every scenario whose result a lesson states, by a name of its own."""
    found = {}
    for number in NUMBERS:
        found[f"lesson_{number}_opening"] = lesson(number).OPENING
        for index, (scenario, _, _) in enumerate(stated(number)):
            found[f"lesson_{number}_claim_{index}"] = scenario.changed({"airflow": "3.4"})
        for name, task in exercises_of(number).items():
            key = "lesson_" + name.replace(".", "_")
            if isinstance(task, OnDag):
                found[key] = task.scenario({}, "3.4")
            if isinstance(task, WithControls):
                found[f"{key}_solved"] = task.scenario(task.solve("3.4")[0], "3.4")
    return found
