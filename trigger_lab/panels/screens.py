"""A run as HTML: its graph with the explanation, and the second view below them."""

from collections.abc import Collection
from html import escape
from math import inf
from typing import NamedTuple

from ..airflow_io.export import export
from ..dag.errors import LabError
from ..dag.states import FAILED, SUCCESS
from ..pictures.grid import draw_grid
from ..pictures.of_run import around, graph_of
from ..pictures.shapes import FAINT, Picture
from ..pictures.style import HIDDEN, badge
from ..pictures.timeline import draw_timeline
from ..run import Run
from ..why.explanation import assumptions
from ..why.words import clock, html
from .markup import HEIGHT, code_block, framed, sheet

VIEWS = {"graph": "Graph", "timeline": "Timeline", "grid": "Grid", "code": "Airflow code"}
VIEWS |= {"text": "As text"}


class Screen(NamedTuple):
    """`html` is the whole of it. The picture and the text also serve where no kernel runs."""

    html: str
    picture: Picture
    text: str


def headline(run: Run) -> str:
    """Which run this is, its state, and the moment."""
    date = f" of {run.dag_run.ds}" if run.dag_run and len(run.plan.dates) > 1 else ""
    when = f"at {clock(run.time)}" if run.time < inf else "stuck" if run.stuck else "at the end"
    if run.state is SUCCESS and FAILED in run.states.values():
        when += ", <b>although a task failed</b>"
    return f"DAG run{date}: {badge(run.state)} {when}"


def main(run: Run, subject: str | None, hidden: Collection[str], part: bool, view: str) -> Screen:
    """The graph, or the `part` around the subject, and why the subject is as it is."""
    if hidden:
        top, picture = f"DAG run: {badge(HIDDEN)}", graph_of(run, hidden=hidden)
        text = "Predict the states behind the question marks, then show them."
    else:
        top, why, only = headline(run), run.why(subject), None
        if part:
            centre = subject or min(why.edges, default=("", run.plan.leaves[-1]))[1]
            only = around(run, centre, why.edges)
            top += f" · {len(only)} of {len(run.plan.tasks)} tasks, around {escape(centre)}"
        picture, text = graph_of(run, subject, why.edges, only=only), why._repr_html_()
        if known := assumptions(run.plan):
            text += (
                f"<div style='color:{FAINT};font-size:13px'>{'<br>'.join(map(html, known))}</div>"
            )
    graph = framed(picture, HEIGHT if view == "graph" or hidden else 240)
    return Screen(f"<div>{top}</div>{graph}<div style='min-height:3em'>{text}</div>", picture, text)


def second(run: Run, view: str, hidden: Collection[str] = ()) -> str:
    """The view that is open beside the graph. Only the grid can keep states hidden."""
    if view == "grid":
        return sheet(framed(draw_grid(run, hidden), inf))
    if view == "graph" or hidden:
        return ""
    if view == "timeline":
        return sheet(framed(draw_timeline(run), inf))
    if view == "text":
        lines = (draw_timeline(run).alt + " ").split(". ")[1:]
        return sheet("<br>".join(map(escape, lines)))
    try:
        return sheet(code_block(export(run.plan)))
    except LabError as error:
        return sheet(escape(str(error)))
