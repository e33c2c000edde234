"""Runs and code on paper. No picture is shrunk: a table stands in for one that is too wide."""

from difflib import ndiff
from math import inf

from markupsafe import Markup

from ...course.markup import NOTHING, table, words
from ...pictures.grid import draw_grid
from ...pictures.of_run import graph_of, tag
from ...pictures.shapes import Picture
from ...pictures.style import HIDDEN, badge
from ...pictures.tasks import state_of
from ...pictures.timeline import draw_timeline
from ...run import Run
from ...why.words import names
from .spelling import spelled_for
from .templates import Macros

HTML = Macros("evidence.html")
LOOKS = {" ": "kept", "+": "new", "-": "gone"}  # by the signs of ndiff
WIDEST = 718  # pixels between the margins of A4, which is narrower than Letter


def code(text: str, airflow: str, before: str | None = None) -> Markup:
    """A DAG file. Given what it was `before`, it shows the lines that came and went."""
    old, new = (spelled_for(airflow, each).strip().splitlines() for each in (before or text, text))
    lines = []
    for change in ndiff(old, new):
        sign, line = change[0], change[2:]
        if sign in LOOKS:
            lines.append((LOOKS[sign] if line.strip() else "gap", line))
    return HTML.code(lines)


def unknown_run(run: Run) -> Markup:
    """The DAG, and the grid of its runs if there are several, with no states."""
    return _graph(run, hide=True) + _grid(run, hide=True)


def known_run(run: Run, view: str) -> Markup:
    """What Airflow would show of the run."""
    date = run.dag_run.ds if run.dag_run and len(run.plan.dates) > 1 else None
    page = HTML.headline(run, date, run.time if run.time < inf else None)
    page += _graph(run, hide=False) + _grid(run, hide=False)
    if view == "timeline":
        page += _fitted(draw_timeline(run))
    return page


def _graph(run: Run, hide: bool) -> Markup:
    picture = graph_of(run, hidden=run.plan.tasks if hide else (), warn=False)
    if picture.width <= WIDEST:
        return Markup(picture.svg())
    rows = [_task_row(run, name, hide) for name in run.plan.order]
    return table(["Task", "Its parents", "Its rule", "State"], rows)


def _task_row(run: Run, name: str, hide: bool) -> list[Markup]:
    task, parents = run.plan.tasks[name], list(run.plan.parents[name])
    return [
        words(f"`{name}` ({tag(task)})" if tag(task) else f"`{name}`"),
        words(names(parents, len(parents))),
        words(task.trigger_rule if parents else ""),
        Markup(badge(HIDDEN if hide else state_of(run, name))),
    ]


def _grid(run: Run, hide: bool) -> Markup:
    if len(run.plan.dates) < 2:
        return NOTHING
    return HTML.grid(_fitted(draw_grid(run, run.plan.tasks if hide else ())))


def _fitted(picture: Picture) -> Markup:
    if picture.width <= WIDEST:
        return Markup(picture.svg())
    rows = (line.partition(": ") for line in picture.lines)
    return table([picture.title, "What happened"], [(words(a), words(b)) for a, _, b in rows])
