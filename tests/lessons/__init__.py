"""Run the lessons' notebooks in this process, and collect the scenarios that they show."""

import ast
import json
from pathlib import Path
from types import SimpleNamespace

from tests.lessons.claims import claims_of, opening_of
from trigger_lab.course.cases import Case
from trigger_lab.course.exercises import Exercise
from trigger_lab.course.lessons import lessons
from trigger_lab.course.repairs import Change
from trigger_lab.magic import DagMagic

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


def run_cells(sources, names=None):
    """What each cell displays. `names` stands for the notebook's variables."""
    shown, names = [], {} if names is None else names
    names["display"] = lambda *some: shown.extend(some)
    for source in sources:
        if source.startswith("%%dag"):
            shown.append(run_magic(source, names))
            continue
        *body, last = ast.parse(source).body
        if isinstance(last, ast.Expr):
            exec(compile(ast.Module(body, []), "cell", "exec"), names)
            shown.append(eval(compile(ast.Expression(last.value), "cell", "eval"), names))
        else:
            exec(source, names)
    return shown


def everything(number):
    """A lesson's exercises and experiments, those of the drill and mysteries' repairs too."""
    return [each for made in lessons()[number].made.values() for each in made]


def exercises_of(number):
    return [each for each in everything(number) if isinstance(each, Exercise)]


def lesson_scenarios(numbers=None):
    """Every scenario whose result a lesson states or shows, by a name of its own."""
    found = {}
    for number in numbers or lessons():
        lesson = lessons()[number]
        if opening := opening_of(lesson):
            found[f"lesson_{number}_opening"] = opening.scenario("3.4")
        for index, (_, claim) in enumerate(claims_of(lesson)):
            if hasattr(claim, "scenario"):
                found[f"lesson_{number}_claim_{index}"] = claim.scenario("3.4")
        for each in everything(number):
            key = "lesson_" + each.name.replace(".", "_")
            if isinstance(each, Case) and (start := each.scenario("3.4")).dag.tasks:
                found[key] = start
            if isinstance(each, Change):
                found[f"{key}_solved"] = each.answered(each.solve("3.4")[0], "3.4")
    return found
