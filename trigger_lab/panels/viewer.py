"""The model of a run on screen: its views, the task that is explained, and the moment."""

from collections.abc import Collection, Mapping, Sequence
from html import escape
from math import inf
from typing import Any

from ..airflow_io.export import export
from ..dag.errors import LabError
from ..dag.states import FAILED, SUCCESS
from ..pictures.grid import draw_grid
from ..pictures.of_run import graph_of
from ..pictures.shapes import Picture
from ..pictures.style import HIDDEN, badge
from ..pictures.tasks import task_of
from ..pictures.timeline import draw_timeline
from ..run import Run
from ..why import Explanation
from ..why.explanation import assumptions
from ..why.words import clock, time_in
from . import parts
from .extent import Extent
from .model import Choice, Model, Page, choice
from .player import Player

VIEWS = {
    "graph": "Graph",
    "what_if": "What if",
    "timeline": "Timeline",
    "grid": "Grid",
    "code": "Airflow code",
    "text": "As text",
}
OF_ONE_RUN = tuple(view for view in VIEWS if view != "what_if")  # a lab adds that one
CAN_HIDE = ("graph", "grid")
THE_RUN = "the DAG run"
SUBJECT, WHICH_RUN = "(explain)", "(in run)"  # keys of dropdowns. No task can have such a name.


def headline(run: Run) -> str:
    """Which run this is, its state, and the moment."""
    date = f" of {run.dag_run.ds}" if run.dag_run and len(run.plan.dates) > 1 else ""
    when = f"at {clock(run.time)}" if run.time < inf else "stuck" if run.stuck else "at the end"
    if run.real:
        when = f"at {time_in(run.dag_run, run.time)}" if run.time < inf else "as it was read"
    if run.state is SUCCESS and FAILED in run.states.values():
        when += ", <b>although a task failed</b>"
    return f"{'Real' if run.real else 'DAG'} run{date}: {badge(run.state)} {when}"


class Viewer(Model):
    """Shows any `Run`, at that run's own time. Each argument is also an attribute to change.

    subject: the task or item ("load[1]") to explain, or None for the DAG run.
    views: those of `VIEWS` that it offers.
    hidden: the tasks behind "?". While there are any, nothing is explained and time stands still.
    guesses: states by task, which the hidden cards show as the learner's own.
    explains: False shows the states, but not why they are so.
    also: tasks that are drawn even if only a part of a large DAG is.
    """

    def __init__(
        self,
        run: Run,
        subject: str | None = None,
        view: str = "graph",
        *,
        views: Sequence[str] = OF_ONE_RUN,
        hidden: Collection[str] = (),
        guesses: Mapping[str, str] | None = None,
        explains: bool = True,
        also: Collection[str] = (),
    ) -> None:
        self.view, self.views, self.hidden = view, views, hidden
        self.guesses, self.explains = guesses, explains
        self.extent = Extent(run.plan, also)
        self.steady: Collection[str] = ()  # the cards that keep room for any rule
        self._wanted: object = None
        self.show(run, subject)

    def show(self, run: Run, subject: str | None = None) -> None:
        """Put this run on screen, such as a counterexample, and explain this task of it."""
        self.trace, self.player = run.trace, Player(run.trace, run.time)
        self.index = run.index if run.index < len(run.trace.runs) - 1 else -1
        self.select(subject)

    def select(self, subject: str | None) -> None:
        self.subject = subject
        if subject:
            self.extent.uncover(task_of(subject))

    @property
    def run(self) -> Run:
        """The run on screen, at the moment on screen."""
        index = self.index if self.index < len(self.trace.plan.dates) else -1
        if (wanted := (self.trace, index, self.player.time)) != self._wanted:
            self._wanted, self._run = wanted, Run(*wanted)  # a Run keeps what it has worked out
        return self._run

    @property
    def tells_why(self) -> bool:
        return self.explains and not self.hidden

    @property
    def offered_views(self) -> list[str]:
        return [view for view in self.views if view in CAN_HIDE or not self.hidden]

    @property
    def open_view(self) -> str:
        return self.view if self.view in self.offered_views else "graph"

    def on_task(self, name: str, run: str = "") -> None:
        self.select(name or None)
        if run:
            self.index = int(run)

    def on_group(self, group: str) -> None:
        self.extent.folded ^= {group}

    def on_whole(self) -> None:
        self.extent.whole = not self.extent.whole

    def on_find(self, text: str) -> None:
        if found := self.extent.find(text, self.subject):
            self.on_task(found)

    def on_view(self, view: str) -> None:
        self.view = view

    def on_play(self) -> None:
        self.player.toggle()

    def on_time(self, place: str) -> None:
        self.player.playing = False
        self.player.go(int(place))

    def on_step(self, place: str) -> None:
        if self.player.playing:
            self.player.go(int(place))

    def choices(self) -> dict[Any, Choice]:
        """Below the picture, the dropdowns that do what a click does."""
        run, found = self.run, {}
        if self.tells_why:
            names = {THE_RUN: None} | {name: name for name in run.plan.tasks}
            names |= {name: name for name in run.states}
            found[SUBJECT] = Choice("explain", names, self._subject_in(run) or THE_RUN, True)
        if (count := len(run.plan.dates)) > 1 and not self.hidden:
            numbers = {str(index + 1): index for index in range(count)}
            found[WHICH_RUN] = choice("in run", numbers, max(run.index, 0), True)
        return found

    def choose(self, key: Any, value: Any) -> None:
        if key == SUBJECT:
            self.on_task(value or "")
        elif key == WHICH_RUN:
            self.index = value

    def _subject_in(self, run: Run) -> str | None:
        """An item that this run does not have gives way to its task."""
        if self.subject is None or self.subject in run.states:
            return self.subject
        return task if (task := task_of(self.subject)) in run.plan.tasks else None

    def page(self) -> Page:
        run = self.run
        subject = self._subject_in(run)
        views, view = self.offered_views, self.open_view
        why = run.why(subject) if self.tells_why else None
        bar, text = f"DAG run: {badge(HIDDEN)}" if self.hidden else headline(run), ""
        if why:
            bar = parts.button(bar, "task", "", "quiet", subject is None)
            text = parts.explanation(why, run.states.keys() | run.plan.tasks.keys())
            text += "".join(map(parts.note, () if run.real else assumptions(run.plan)))
        bar = f'<div class="tl-headline">{bar}</div>'
        if len(views) > 1:
            bar += parts.tabs("View", "view", {name: VIEWS[name] for name in views}, view)
        main = self._main(run, view, subject, why)
        below = ("" if self.hidden else self.player.html()) + self.extent.html(view == "graph")
        text = "" if view == "code" else text
        failed = (name for name, state in run.states.items() if state is FAILED)
        focus = subject or ("" if self.hidden else next(failed, ""))
        return Page(bar=bar, main=main, why=text, below=below, focus=focus)

    def _main(
        self, run: Run, view: str, subject: str | None, why: Explanation | None
    ) -> Picture | str:
        if view == "graph":
            causes = why.edges if why else ()
            only, folded = self.extent.drawn(run, subject and task_of(subject), causes)
            looks: dict[str, Any] = {"folded": folded, "guesses": self.guesses}
            looks |= {"warn": bool(why), "steady": self.steady}
            return graph_of(run, subject, causes, hidden=self.hidden, only=only, **looks)
        if view == "grid":
            return draw_grid(run, self.hidden, selected=subject)
        if view == "timeline":
            return draw_timeline(run, selected=subject)
        if view == "text":
            lines = "".join(f"<li>{escape(line)}</li>" for line in draw_timeline(run).lines)
            return f'<ul class="tl-lines">{lines}</ul>'
        try:
            return parts.code(export(run.plan), f"{run.plan.dag.dag_id}.py")
        except LabError as error:
            return escape(str(error))
