"""The live panel for a DAG."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from datetime import date
from html import escape
from math import inf
from typing import Any

import ipywidgets as widgets

from ..airflow_io.export import export
from ..engine.arguments import one_of, seconds
from ..engine.dag import DAG
from ..engine.errors import LabError
from ..engine.rules import R
from ..engine.scenario import Scenario
from ..engine.states import FAILED, SUCCESS
from ..engine.tasks import Empty
from ..run import Run, play, scenario_of
from ..words import clock
from . import choices
from .choices import Controls
from .grid import draw_grid
from .panel import HEIGHT, Panel, button, framed, row, sheet
from .pictures import FITS, around, graph_of
from .style import HIDDEN, badge
from .timeline import draw_timeline

SHOWS_ALL, THE_RUN = 6, "the DAG run"
UNSET = object()  # a Dropdown takes the value None to mean that nothing is picked
VIEWS = {"graph": "Graph", "timeline": "Timeline", "grid": "Grid", "code": "Airflow code"}
VIEWS |= {"text": "As text"}

# ipywidgets gives its slider and player no names for screen readers, and no way to set them.
NAME_THE_CONTROLS = """<img hidden alt="" src="data:," onerror="const wait = setInterval(() => {
  const all = this.closest('.widget-hbox')?.querySelectorAll('.widget-play button, [role=slider]');
  if (all?.length !== 4) return;
  ['play or pause', 'stop', 'repeat', 'time'].forEach((name, n) => all[n].ariaLabel = name);
  clearInterval(wait) }, 200)">"""


class Lab(Panel):
    """Dropdowns, the graph that follows them, and why. `run` is the run on screen."""

    def __init__(
        self,
        start: Scenario,
        controls: Controls | None = None,
        explain: str | None = None,
        at: float | None = None,
        view: str = "graph",
        hide: bool | Collection[str] = (),
    ) -> None:
        first = play(start)  # bad input raises here, in the cell that gave it
        tasks = start.dag.task_dict
        one_of(*VIEWS)("view", view)
        hide = [hide] if isinstance(hide, str) else hide
        self.hidden = set(tasks if hide is True else hide or ())
        for name in {*self.hidden, explain or THE_RUN} - {THE_RUN, "run", *first.states}:
            start.dag.get_task(name)
        super().__init__()
        self.start, self.scenario, self.whole = start, start, first
        self.opens_at = inf if at is None else seconds("at", at)
        self.settings: dict[str, Any] = {}
        self.simulated: dict[str, Any] = {}
        self.moments = self._moments()

        ruled = [name for name, task in tasks.items() if task.trigger_rule != R.ALL_SUCCESS]
        usual = (ruled or first.plan.leaves or [THE_RUN])[-1]
        subject = explain if explain in tasks else usual if explain is None else THE_RUN
        self.subject = self.dropdown("explain", [THE_RUN, *tasks], value=subject)
        self.which_run = self.dropdown("in run", [1])
        self.follows_subject = controls is None and len(tasks) > SHOWS_ALL
        self.dropdowns: dict[str, widgets.Dropdown] = {}
        self.offered = self._controls(controls)
        for key, given in self.offered.items():
            self.dropdowns[key] = made = self.dropdown("", [], live=False)
            self._bind(made, key, given)
            made.observe(self._chosen, "index")
        extents = ["around that task", "the whole DAG"]
        self.extent = self.dropdown("show", extents, value=extents[len(tasks) <= FITS])

        self.slider = widgets.IntSlider(readout=False, description="time")
        self.slider.style.description_width = "initial"
        self.slider.layout.width = "200px"
        self.player = widgets.Play(max=10**9, interval=700, show_repeat=False)
        self.view = widgets.ToggleButtons(
            options=[(text, name) for name, text in VIEWS.items()],
            value=view,
            style={"button_width": "auto"},
        )
        self.reveal, reset = button("Show the states"), button("Reset")
        self.section = widgets.HTML(layout={"margin": "2px"})
        self.reveal.on_click(lambda _: self.show_states())
        reset.on_click(lambda _: self.load({}))
        self.player.observe(self._tick, ["value", "playing"])
        self.slider.observe(self.refresh, "value")
        self.view.observe(self.refresh, "index")
        picker = [self.subject] * self.follows_subject
        top = [*picker, *self.dropdowns.values(), *[reset] * bool(self.dropdowns)]
        self.reading = row(
            [*[self.subject] * (not picker), self.which_run, self.player, self.slider]
        )
        self.reading.children += (*[self.extent] * (20 < len(tasks) <= 500), self.view)
        self.reading.children += (widgets.HTML(NAME_THE_CONTROLS, layout=self._gone),)
        self.children = [row([*top, self.reveal]), self.reading, self.screen, self.section]
        self.load({})

    def _controls(self, controls: Controls | None) -> dict[str, Any]:
        """The settings that get a dropdown, each with its values or None for the usual ones."""
        if isinstance(controls, Mapping):
            return dict(controls)
        if controls is not None:
            return dict.fromkeys([controls] if isinstance(controls, str) else controls)
        dag, tasks = self.start.dag, self.start.dag.task_dict
        if self.follows_subject:
            name = self.subject.value if self.subject.index else next(iter(tasks))
            keys = [name, f"{name}.trigger_rule"]
        else:
            order = self.whole.plan.order
            keys = [name for name in order if not isinstance(tasks[name], Empty)]
            keys += [f"{name}.trigger_rule" for name in order if dag.graph.pred[name]]
        pools = sorted({task.pool for task in tasks.values()} - {"default_pool"})
        keys += [f"pools.{pool}" for pool in pools[:4]] + [":fail_fast"] * dag.fail_fast
        return dict.fromkeys([*keys, ":airflow" if "airflow" in tasks else "airflow"])

    def _bind(self, dropdown: widgets.Dropdown, key: str, given: Any) -> None:
        """Point a dropdown at a setting."""
        scenario = self.start.changed({key: self.settings[key]} if key in self.settings else {})
        values, _ = choices.options(self.start, key, given)
        values, present = choices.options(scenario, key, values)
        with dropdown.hold_sync():
            if list(values) != [words for words, _ in dropdown.options]:
                dropdown.options = [(k, UNSET if v is None else v) for k, v in values.items()]
            dropdown.index = list(values).index(present)
            dropdown.description = choices.label(scenario, key)

    def _chosen(self, change: Any) -> None:
        with self._lock:
            if not self._busy and change.new is not None:
                key = next(key for key, made in self.dropdowns.items() if made is change.owner)
                value = change.owner.options[change.owner.index][1]
                self.settings[key] = None if value is UNSET else value
                self.refresh()

    def load(self, settings: Mapping[str, Any]) -> None:
        """Go back to the start, apply these settings, and move the dropdowns to match."""
        with self.changing():
            self.settings = dict(settings)
            for key, dropdown in self.dropdowns.items():
                self._bind(dropdown, key, self.offered.get(key))
            self._place_slider(self.opens_at)

    def show_states(self) -> None:
        """Take the question marks away."""
        with self.changing():
            self.hidden = set()

    def _tick(self, change: Any) -> None:
        # The player is only a metronome, so its range never has to follow the run's length.
        at_end = self.slider.value == self.slider.max
        if change.name == "playing":
            if change.new and at_end:
                self.slider.value = 0
        else:
            self.slider.value = self.slider.value + 1 if change.new else 0
            if self.slider.value == self.slider.max:
                self.player.playing = False

    def _moments(self) -> list[float]:
        times = self.whole.trace.moments()
        return sorted({*times, min(self.opens_at, times[-1])})

    def _place_slider(self, time: float) -> None:
        # In two messages: in one, the browser would fit the new value into the old range.
        self.slider.max = len(self.moments) - 1
        self.slider.value = max(bisect_right(self.moments, time) - 1, 0)

    def redraw(self) -> None:
        at_end = self.slider.value == self.slider.max
        time = inf if at_end else self.moments[self.slider.value]
        if self.settings != self.simulated:
            self.scenario = self.start.changed(self.settings)
            self.whole = play(self.scenario)
            self.simulated, self.moments = dict(self.settings), self._moments()
        runs = max(len(self.whole.plan.dates), 1)
        picked = self.which_run.index if len(self.which_run.options) == runs else -1
        self.run = Run(self.whole.trace, picked, time)
        # The picture goes out first. All that follows is a message only if it has changed.
        self.screen.value = sheet(self._content())
        self._place_slider(time)
        if picked < 0:
            self.which_run.options = range(1, runs + 1)
            self.which_run.index = max(self.run.index, 0)
        self._update_dropdowns()
        self.which_run.layout = self._layout if runs > 1 else self._gone
        self.reveal.layout.display = None if self.hidden else "none"
        self.reading.layout.display = "none" if self.hidden else None
        self.section.value = self._section()

    def _update_dropdowns(self) -> None:
        if self.follows_subject and self.subject.index and self.subject.value not in self.dropdowns:
            self.offered = self._controls(None)
            self.dropdowns = dict(zip(self.offered, self.dropdowns.values(), strict=True))
            for key in list(self.offered)[:2]:
                self._bind(self.dropdowns[key], key, None)
        for key, dropdown in self.dropdowns.items():
            if key in self.start.dag.task_dict:
                ran = bool(self.hidden) or any(run.ran(key) for run in self.whole.runs)
                dropdown.description = choices.label(self.start, key, ran)

    def _content(self) -> str:
        run, subject = self.run, self.subject.value if self.subject.index else None
        if self.hidden:
            self.picture = graph_of(run, hidden=self.hidden)
            self.text = "Predict the states behind the question marks, then show them."
            return f"<div>DAG run: {badge(HIDDEN)}</div>{framed(self.picture)}{self.text}"
        why, only, part = run.why(subject), None, ""
        if not self.extent.index:
            centre = subject or min(why.edges, default=("", run.plan.leaves[-1]))[1]
            only = around(run, centre, why.edges)
            part = f" · {len(only)} of {len(run.plan.tasks)} tasks, around {escape(centre)}"
        self.picture, self.text = graph_of(run, subject, why.edges, only=only), why._repr_html_()
        hides = run.state is SUCCESS and FAILED in run.states.values()
        when = f"at {clock(run.time)}" if run.time < inf else "stuck" if run.stuck else "at the end"
        date = f" of {run.dag_run.ds}" if run.dag_run else ""
        return (
            f"<div>DAG run{date * (len(run.plan.dates) > 1)}: {badge(run.state)} {when}"
            f"{', <b>although a task failed</b>' * hides}{part}</div>"
            f"{framed(self.picture, HEIGHT if self.view.value == 'graph' else 240)}"
            f"<div style='min-height:3em'>{self.text}</div>"
        )

    def _section(self) -> str:
        """The second view, computed only while it is open."""
        view = self.view.value
        if view == "graph" or (self.hidden and view != "grid"):
            return ""
        if view == "timeline":
            return sheet(framed(draw_timeline(self.run), inf))
        if view == "grid":
            return sheet(framed(draw_grid(self.run, self.hidden), inf))
        if view == "text":
            lines = (draw_timeline(self.run).alt + " ").split(". ")[1:]
            return sheet("<br>".join(map(escape, lines)))
        try:
            return sheet(code_block(export(self.whole.plan)))
        except LabError as error:
            return sheet(escape(str(error)))

    def fail(self, error: Exception) -> None:
        super().fail(error)
        self.section.value = ""

    def fallback(self) -> str:
        return self.picture.img() + self.text


def code_block(code: str) -> str:
    style = "margin:0;line-height:1.35;overflow:auto;color:inherit;background:none;user-select:text"
    return f"<pre tabindex='0' style='{style}'>{escape(code)}</pre>"


def lab(
    dag: DAG,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    controls: Controls | None = None,
    explain: str | None = None,
    at: float | None = None,
    view: str = "graph",
    hide: bool | Collection[str] = (),
    runs: int = 1,
    pools: Mapping[str, int] | None = None,
    parallelism: int = 32,
    today: date | None = None,
) -> Lab:
    """The live panel for a DAG. It takes what `simulate` takes, and leaves your DAG unchanged.

    controls: which dropdowns to show, such as ["load", "report.trigger_rule", "fail_fast",
        "pools.db", "airflow", "repairs"]. A dict gives each its values; None means the usual ones.
    explain: the task to explain first, or "run".
    at, view: open this many seconds in, and on "graph", "timeline", "grid", "code" or "text".
    hide: the tasks whose states stay behind "?" until asked for, or True for all.
    """
    world = {"runs": runs, "pools": pools, "parallelism": parallelism, "today": today}
    return Lab(scenario_of(dag, outcomes, airflow, **world), controls, explain, at, view, hide)
