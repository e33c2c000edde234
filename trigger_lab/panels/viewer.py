"""The model of a run on screen: its views, the task that is explained, and the moment."""

from collections.abc import Collection, Mapping, Sequence
from math import inf
from typing import Any

from ..dag.errors import LabError
from ..dag.states import FAILED, SKIPPED, SUCCESS, UPSTREAM_FAILED
from ..dagfile.changes import is_cell, place_of
from ..dagfile.export import export
from ..pictures.grid import draw_grid
from ..pictures.run_graph import RunGraph
from ..pictures.shapes import Picture
from ..pictures.style import HIDDEN, badge
from ..pictures.tasks import NO_RUN, located, name_in, runs_beside, task_of
from ..pictures.timeline import draw_timeline
from ..pictures.together import draw_graphs, draw_grids
from ..run import Run
from ..why import Explanation
from ..why.explanation import assumptions
from ..why.first_causes import beginnings
from ..why.words import clock, names, time_in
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
MOST_CAUSES, MOST_NAMED = 4, 12  # in the sentences on what was held back
THE_RUN = "the DAG run"
SUBJECT, WHICH_RUN = "(explain)", "(in run)"  # keys of dropdowns. No task can have such a name.


def title_of(run: Run) -> str:
    """Which run this is."""
    title = "Real run" if run.real else "DAG run"
    if run.dag_run and len(run.trace.runs) > 1:
        return f"{title} of {run.dag_run.ds}"
    return title


def moment_of(run: Run) -> str:
    if run.time < inf:
        return f"at {time_in(run.dag_run, run.time) if run.real else clock(run.time)}"
    if run.real:
        return "as it was read"
    return "stuck" if run.stuck else "at the end"


class Viewer(Model):
    """Shows any `Run`, at that run's own time. Each argument is also an attribute to change.

    subject: the task or item ("load[1]") to explain, or None for the DAG run. Those of another
        DAG are "dag_id.task_id" and "DAG dag_id".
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
        self.pinned: dict[str, int] = {}  # the run of another DAG that was clicked, by that DAG
        if subject:
            self.extent.uncover(task_of(subject))

    @property
    def run(self) -> Run:
        """The run on screen, at the moment on screen."""
        index = self.index if self.index < len(self.trace.runs) else -1
        wanted = self.trace, index, self.player.time
        if wanted != self._wanted:
            self._wanted, self._run = wanted, Run(*wanted)  # a Run keeps what it has worked out
        return self._run

    @property
    def shown(self) -> dict[str, Run]:
        """The run on screen of each DAG, by its id."""
        run = self.run
        shown = runs_beside(run)
        for dag_id in self.pinned.keys() & shown.keys():
            if self.pinned[dag_id] < len(shown[dag_id].trace.runs):
                shown[dag_id] = Run(shown[dag_id].trace, self.pinned[dag_id], run.time)
        return shown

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
        plan = located(self.shown, name)[0].plan
        if run and plan is self.trace.plan:
            self.index = int(run)
        elif run:
            self.pinned = {plan.dag.dag_id: int(run)}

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
            names: dict[str, str | None] = {}
            for each in self.shown.values():
                for own in ["", *each.plan.tasks, *each.states]:
                    name = name_in(run, each.plan, own)
                    names[name or THE_RUN] = name or None
            found[SUBJECT] = Choice("explain", names, self._subject_in(run) or THE_RUN, True)
        count = len(run.trace.runs)
        if count > 1 and not self.hidden:
            numbers = {str(index + 1): index for index in range(count)}
            found[WHICH_RUN] = choice("in run", numbers, max(run.index, 0), True)
        return found

    def choose(self, key: Any, value: Any) -> None:
        if key == SUBJECT:
            self.on_task(value or "")
        elif key == WHICH_RUN:
            self.index = value

    def _subject_in(self, run: Run) -> str | None:
        of_subject, own = located(self.shown, self.subject)
        return name_in(run, of_subject.plan, own) or None

    def page(self) -> Page:
        run = self.run
        subject = self._subject_in(run)
        view = self.open_view
        of_subject, own = located(self.shown, subject)
        why = of_subject.why(own or None) if self.tells_why else None
        player = "" if self.hidden else self.player.html()
        bar = self._headline(run, subject, why) + self._tabs()
        try:
            main = self._main(run, view, subject, why)
        except LabError as error:  # the other views can still be opened
            return Page(bar=bar, error=error)
        zoom = parts.render_once("zoom") if isinstance(main, Picture) else ""
        return Page(
            bar=bar,
            main=main,
            why=_explained(of_subject, own, why) if why and view != "code" else "",
            below=player + zoom + self.extent.html(view == "graph"),
            focus=subject or next(iter(self.steady), "") or self._first_failed(run),
            lines=_lines_in_cell(of_subject, own),
        )

    def _headline(self, run: Run, subject: str | None, why: Explanation | None) -> str:
        if self.hidden:
            title, state, when = "DAG run", HIDDEN, ""
        else:
            title, state, when = (
                title_of(run),
                run.state if run.run_event else NO_RUN,
                moment_of(run),
            )
        return parts.render_once(
            "headline",
            title=title,
            badge=badge(state),
            when=when,
            hides_failure=state is SUCCESS and FAILED in run.states.values(),
            explains=bool(why),
            pressed=subject is None,
        )

    def _tabs(self) -> str:
        names = {view: VIEWS[view] for view in self.offered_views}
        return parts.tabs("View", "view", names, self.open_view) if len(names) > 1 else ""

    def _first_failed(self, run: Run) -> str:
        if self.hidden:
            return ""
        return next((name for name, state in run.states.items() if state is FAILED), "")

    def _main(
        self, run: Run, view: str, subject: str | None, why: Explanation | None
    ) -> Picture | str:
        if view == "graph":
            return self._graph(run, subject, why)
        if view == "grid" and self.hidden:  # another DAG's grid would tell whether it has a run
            return draw_grid(run, self.hidden, selected=subject)
        if view == "grid":
            return draw_grids(run, self.shown, subject)
        if view == "timeline":
            return draw_timeline(run, subject, self.shown)
        if view == "text":
            return parts.render("lines", lines=draw_timeline(run).lines)
        return parts.code(export(run.plan), f"{run.plan.dag.dag_id}.py")

    def _graph(self, run: Run, subject: str | None, why: Explanation | None) -> Picture:
        causes = why.edges if why else ()
        is_own = located(shown := self.shown, subject)[0] is run
        centre = task_of(subject) if subject and is_own else None
        only, folded = self.extent.drawn(run, centre, causes if is_own else ())
        graph = RunGraph(
            run,
            selected=subject,
            causes=causes,
            hidden=self.hidden,
            guesses=self.guesses,
            only=only,
            folded=folded,
            steady=self.steady,
            warn=bool(why),
        )
        return draw_graphs(graph, shown)


def _lines_in_cell(run: Run, subject: str | None) -> Sequence[int]:
    dag = run.plan.dag
    place = place_of(dag, task_of(subject)) if subject and dag.origin.cell else None
    return place.lines if place and is_cell(dag, place.file) else ()


def _held_back(run: Run, subject: str) -> list[str]:
    """A sentence for each task that kept others from running, since they may be out of view."""
    passed_over = [e.ti for e in run.newest.values() if e.state in (UPSTREAM_FAILED, SKIPPED)]
    first = beginnings(run) if passed_over else {}
    held: dict[str, list[str]] = {}
    for ti in passed_over:
        cause = first[ti].ti
        if cause is not ti and cause.run is ti.run and not ti.try_number:
            held.setdefault(cause.name, []).append(ti.name)
    causes = sorted(held, key=lambda name: (name != subject, -len(held[name])))
    return [
        f"{names(held[name], MOST_NAMED)} did not run because of `{name}`."
        for name in causes[:MOST_CAUSES]
        if held[name] != [subject]  # its explanation says so
    ]


def _explained(run: Run, subject: str | None, why: Explanation) -> str:
    """The explanation, and what a simulation had to assume."""
    steps = parts.explanation(why, run.states.keys() | run.plan.tasks.keys())
    if subject:  # the explanation of a run says this itself
        steps += "".join(parts.render_once("sentence", text=t) for t in _held_back(run, subject))
    if run.real:
        return steps
    return steps + "".join(map(parts.note, assumptions(run.plan)))
