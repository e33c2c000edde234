"""The live panel for a DAG."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from math import inf
from typing import Any

import ipywidgets as widgets

from ..dag.arguments import one_of, seconds
from ..dag.dag import DAG
from ..dag.trigger_rule import R
from ..engine.scenario import Scenario
from ..run import Run, play, scenario_of
from . import choices, screens
from .choices import Controls
from .controls import button, make, row, show
from .markup import sheet
from .panel import Panel
from .player import Player

SHOWS_ALL, THE_RUN = 6, "the DAG run"
FITS, MOST_DRAWN = 60, 500  # tasks: past the first a lab opens on a part, past the second it must
UNSET = object()  # a Dropdown takes the value None to mean that nothing is picked


def as_list(given: Any) -> list[Any]:
    """Names, where one alone is taken for a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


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
        self.whole = first = play(start)  # bad input raises here, in the cell that gave it
        self.start, tasks = first.plan, first.plan.tasks
        one_of(*screens.VIEWS)("view", view)
        hide = hide if isinstance(hide, bool | None) else as_list(hide)
        self.hidden = set(tasks if hide is True else hide or ())
        for name in {*self.hidden, explain or THE_RUN} - {THE_RUN, "run", *first.states}:
            start.dag.get_task(name)
        super().__init__()
        self.settings: dict[str, Any] = {}
        self.simulated: dict[str, Any] = {}

        ruled = [name for name, task in tasks.items() if task.trigger_rule != R.ALL_SUCCESS]
        usual = (ruled or first.plan.leaves or [THE_RUN])[-1]
        subject = explain if explain in tasks else usual if explain is None else THE_RUN
        self.subject = self.dropdown("explain", [THE_RUN, *tasks], value=subject)
        self.which_run = self.dropdown("in run", [1], visible=False)
        extents = ["around that task", "the whole DAG"]
        self.extent = self.dropdown("show", extents, value=extents[len(tasks) <= FITS])
        self.player = Player(first, inf if at is None else seconds("at", at), self.refresh)
        views = {text: name for name, text in screens.VIEWS.items()}
        self.view = make(widgets.ToggleButtons, options=views, value=view)
        self.view.observe(self.refresh, "index")
        self.opening = subject, view

        self.follows_subject = controls is None and len(tasks) > SHOWS_ALL
        self.offered = self._offer(controls)
        self.dropdowns: dict[str, widgets.Dropdown] = {}
        for key in self.offered:
            text, options, index = self._offer_for(key)
            self.dropdowns[key] = self.dropdown(text, options, self._chosen, index=index)
        top = [self.subject] if self.follows_subject else []
        top += [*self.dropdowns.values(), button("Reset", self.load)] if self.dropdowns else []
        self.reveal = button("Show the states", self.show_states, bool(self.hidden))
        reading = [] if self.follows_subject else [self.subject]
        reading += [self.which_run, *self.player.parts]
        reading += [self.extent] if 20 < len(tasks) <= MOST_DRAWN else []
        self.reading = row([*reading, self.view])
        self.section = make(widgets.HTML)
        self.children = [row([*top, self.reveal]), self.reading, self.screen, self.section]
        self.refresh()

    def _offer(self, controls: Controls | None) -> dict[str, Any]:
        """The settings that get a dropdown, each with its values or None for the usual ones."""
        if controls is None:
            one = self.subject.value if self.subject.index else next(iter(self.start.tasks), None)
            controls = choices.usual_controls(self.start, one if self.follows_subject else None)
        if isinstance(controls, Mapping):
            return dict(controls)
        return dict.fromkeys(as_list(controls))

    def _offer_for(self, key: str) -> tuple[str, list[tuple[str, Any]], int]:
        """A setting's label, its options, and which of them holds now."""
        start = self.start.scenario
        scenario = start.changed({key: self.settings[key]} if key in self.settings else {})
        values, _ = choices.options(start, key, self.offered[key])
        values, present = choices.options(scenario, key, values)
        options = [(words, UNSET if value is None else value) for words, value in values.items()]
        return choices.label(scenario, key), options, list(values).index(present)

    def _bind(self, key: str) -> None:
        """Make a dropdown show its setting."""
        dropdown, (text, options, index) = self.dropdowns[key], self._offer_for(key)
        with dropdown.hold_sync():
            if [words for words, _ in options] != [words for words, _ in dropdown.options]:
                dropdown.options = options
            dropdown.index, dropdown.description = index, text

    def _chosen(self, change: Any) -> None:
        with self._lock:
            if not self._busy and change.new is not None:
                key = next(key for key, made in self.dropdowns.items() if made is change.owner)
                value = change.owner.options[change.owner.index][1]
                self.settings[key] = None if value is UNSET else value
                self.refresh()

    def load(self, settings: Mapping[str, Any] | None = None) -> None:
        """Go back to the start, apply these settings, and move the dropdowns to match."""
        with self.changing():
            self.settings = dict(settings or {})
            for key in self.dropdowns:
                self._bind(key)
            self.player.follow(self.whole, self.player.opens_at)

    def show_states(self) -> None:
        """Take the question marks away."""
        with self.changing():
            self.hidden = set()

    def redraw(self) -> None:
        time, is_new = self.player.time, self.settings != self.simulated
        if is_new:
            self.whole = play(self.start.changed(self.settings))
            self.simulated = dict(self.settings)
        runs = max(len(self.whole.plan.dates), 1)
        picked = self.which_run.index if len(self.which_run.options) == runs else -1
        self.run = Run(self.whole.trace, picked, time)
        subject, view = self.subject.value if self.subject.index else None, self.view.value
        self.main = screens.main(self.run, subject, self.hidden, not self.extent.index, view)
        # The picture goes out first. All that follows is a message only if it has changed.
        self.screen.value = sheet(self.main.html)
        self.section.value = screens.second(self.run, view, self.hidden)
        if is_new:
            self.player.follow(self.whole, time)
        if picked < 0:
            self.which_run.options = range(1, runs + 1)
            self.which_run.index = max(self.run.index, 0)
        self._update_dropdowns()
        show(self.which_run, runs > 1)
        show(self.reveal, bool(self.hidden))
        show(self.reading, not self.hidden)

    def _update_dropdowns(self) -> None:
        if self.follows_subject and self.subject.index and self.subject.value not in self.dropdowns:
            self.offered = self._offer(None)
            self.dropdowns = dict(zip(self.offered, self.dropdowns.values(), strict=True))
            for key in list(self.offered)[:2]:
                self._bind(key)
        runs = self.whole.runs
        for key in self.dropdowns.keys() & self.start.tasks.keys():
            ran = bool(self.hidden) or any(run.ran(key) for run in runs)
            self.dropdowns[key].description = choices.label(self.start.scenario, key, ran)

    def fail(self, error: Exception) -> None:
        super().fail(error)
        self.section.value = ""

    def fallback(self) -> str:
        return self.main.picture.img() + self.main.text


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
    manual: Sequence[date] = (),
) -> Lab:
    """The live panel for a DAG. It takes what `simulate` takes, and leaves your DAG unchanged.

    controls: which dropdowns to show, such as ["load", "report.trigger_rule", "fail_fast",
        "pools.db", "airflow", "repairs"]. A dict gives each its values; None means the usual ones.
    explain: the task to explain first, or "run".
    at, view: open this many seconds in, and on "graph", "timeline", "grid", "code" or "text".
    hide: the tasks whose states stay behind "?" until asked for, or True for all.
    """
    world: dict[str, Any] = {
        "runs": runs,
        "pools": pools,
        "parallelism": parallelism,
        "today": today,
    }
    world["manual"] = manual
    return Lab(scenario_of(dag, outcomes, airflow, **world), controls, explain, at, view, hide)
