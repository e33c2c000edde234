"""Runs and code on paper. No picture is shrunk: a table stands in for one that is too wide."""

from difflib import ndiff
from html import escape
from math import inf

from ...course.markup import table
from ...pictures.grid import draw_grid
from ...pictures.of_run import graph_of, tag
from ...pictures.shapes import Picture
from ...pictures.style import HIDDEN, badge
from ...pictures.tasks import state_of
from ...pictures.timeline import draw_timeline
from ...run import Run
from ...why.words import clock, html, names

LOOKS = {" ": "kept", "+": "new", "-": "gone"}  # by the signs of ndiff
WIDEST = 718  # pixels between the margins of A4, which is narrower than Letter


def code(text: str, before: str | None = None) -> str:
    """A DAG file. Given what it was `before`, it shows the lines that came and went."""
    rows = ""
    for change in ndiff((before or text).strip().splitlines(), text.strip().splitlines()):
        sign, line = change[0], change[2:]
        if sign in LOOKS:
            look = LOOKS[sign] if line.strip() else "gap"
            rows += f"<span class='{look}'>{escape(line)}\n</span>"
    return f"<pre>{rows}</pre>"


def unknown_run(run: Run) -> str:
    """The DAG, and the grid of its runs if there are several, with no states."""
    return _graph(run, hide=True) + _grid(run, hide=True)


def known_run(run: Run, view: str) -> str:
    """What Airflow would show of the run."""
    date = f" of {run.dag_run.ds}" if run.dag_run and len(run.plan.dates) > 1 else ""
    at_the_end = ", and nothing moves" if run.stuck else ""
    when = f" at {clock(run.time)}" if run.time < inf else at_the_end
    page = f"<p>As things stand, the DAG run{date} is {badge(run.state)}{when}.</p>"
    page += _graph(run, hide=False) + _grid(run, hide=False)
    return page + (_fitted(draw_timeline(run)) if view == "timeline" else "")


def _graph(run: Run, hide: bool) -> str:
    tasks, parents = run.plan.tasks, run.plan.parents
    picture = graph_of(run, hidden=tasks if hide else (), warn=False)
    if picture.width <= WIDEST:
        return picture.svg()
    rows = [
        (
            html(f"`{name}`" + (f" ({tag(tasks[name])})" if tag(tasks[name]) else "")),
            html(names(list(parents[name]), len(tasks))),
            html(tasks[name].trigger_rule if parents[name] else ""),
            badge(HIDDEN if hide else state_of(run, name)),
        )
        for name in run.plan.order
    ]
    return table(["Task", "Its parents", "Its rule", "State"], rows)


def _grid(run: Run, hide: bool) -> str:
    if len(run.plan.dates) < 2:
        return ""
    grid = _fitted(draw_grid(run, run.plan.tasks if hide else ()))
    return f"<p class='tl-note'>The runs, in order. Run 1 is the earliest.</p>{grid}"


def _fitted(picture: Picture) -> str:
    if picture.width <= WIDEST:
        return picture.svg()
    rows = (line.partition(": ") for line in picture.lines)
    return table([picture.title, "What happened"], [(html(a), html(b)) for a, _, b in rows])
