"""The live panel for a DAG."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from math import inf
from typing import Any

import ipywidgets as widgets

from ..dag.arguments import one_of, seconds
from ..dag.dag import DAG
from ..dag.parameters import check_types
from ..dag.trigger_rule import R
from ..engine.scenario import Kind, Scenario
from ..pictures.shapes import Picture
from ..pictures.table import WIDE_FROM, is_row
from ..pictures.tasks import task_of
from ..run import Run, play, scenario_of
from ..why.settings import label_of
from . import choices, parts
from .choices import Controls
from .extent import FEW
from .model import Choice, Page
from .panel import Panel
from .viewer import SUBJECT, THE_RUN, VIEWS, WHICH_RUN, Viewer
from .what_if_tab import WhatIfTab

NOT_REAL = (
    "This is a simulation, without marks, clears or other DAGs. Reset brings the real run back."
)
SHOWS_ALL = 6  # tasks: up to this many, each has its dropdowns from the start


def as_list(given: Any) -> list[Any]:
    """Names, where one alone is taken for a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


class LabModel(Viewer):
    """A `Viewer` with dropdowns that change the scenario. `settings` holds what they changed.

    It takes what `lab` takes, and passes further arguments on to `Viewer`. A run that is given to
    `show` stays until the next change.
    free: False is for exercises. A click then adds no dropdowns, and no button shows the states.
    real: a replayed run, which is on screen for as long as no dropdown differs from the start.
    """

    def __init__(
        self,
        start: Scenario,
        controls: Controls | None = None,
        explain: str | None = None,
        at: float | None = None,
        view: str = "graph",
        hide: bool | Collection[str] = (),
        *,
        free: bool = True,
        real: Run | None = None,
        **viewing: Any,
    ) -> None:
        check_types(controls=controls, explain=explain, hide=hide)
        first = play(start)  # bad input raises here, in the cell that gave it
        self.start, tasks = first.plan, first.plan.tasks
        self.real, first = real, real or first
        one_of(*VIEWS)("view", view)
        hide = hide if isinstance(hide, bool | None) else as_list(hide)
        hidden = set(tasks if hide is True else hide or ())
        for name in {*hidden, explain or THE_RUN} - {THE_RUN, "run", *first.states}:
            start.dag.get_task(name)
        if explain is None and not real:
            ruled = [name for name, task in tasks.items() if task.trigger_rule != R.ALL_SUCCESS]
            explain = (ruled or first.plan.leaves or [THE_RUN])[-1]
        subject = explain if explain in {*tasks, *first.states} else None
        self.opens_at = inf if at is None else seconds("at", at)
        viewing.setdefault("views", tuple(VIEWS))
        super().__init__(first.at(self.opens_at), subject, view, hidden=hidden, **viewing)

        self.free, self.settings = free, dict[Any, Any]()
        self.refusal: Exception | None = None
        self.tab: WhatIfTab | None = None
        self._tab_settings: dict[Any, Any] = {}
        # What the table is compared with, if not with that of the start.
        self.before: Scenario | None = None
        # The task whose dropdowns stand below the picture, unless `controls` has them above it.
        self.clicked: str | None = None
        is_given = controls is not None
        if controls is None:
            controls = choices.usual_controls(self.start, None)
            if len(tasks) > SHOWS_ALL:
                controls = choices.shared_controls(self.start)
                self.clicked = task_of(subject or next(iter(tasks)))
        given = controls if isinstance(controls, Mapping) else dict.fromkeys(as_list(controls))
        self.controls = dict(given)
        self.offers = {key: self._offer(key) for key in self.controls}
        if is_given:  # room for the longest rule on every card would make most graphs too wide
            self.steady = [name for name in tasks if f"{name}.trigger_rule" in self.controls]

    def _offer(self, key: Any) -> tuple[dict[str, Any], str]:
        """A setting's values by their words, and the words of the one that holds now."""
        start = self.start.scenario
        values, present = choices.options(start, key, self.controls.get(key))
        if key not in self.settings:
            return values, present
        return choices.options(start.changed({key: self.settings[key]}), key, values)

    def load(self, settings: Mapping[Any, Any] | None = None) -> None:
        """Go back to the start, and apply these settings."""
        self.settings = dict(settings or {})
        self.offers = {key: self._offer(key) for key in {*self.controls, *self.settings}}
        self.player.opens_at = self.player.time = self.opens_at
        self.player.playing = False
        self._simulate()

    def _simulate(self) -> None:
        try:
            real = None if self.real is None or self._changed() else self.real
            self.trace, self.refusal = (real or play(self.start.changed(self.settings))).trace, None
        except Exception as error:  # the last trace must not pass for that of these settings
            self.refusal = error
        self.player.follow(self.trace)

    def show(self, run: Run, subject: str | None = None) -> None:
        super().show(run, subject)
        self.refusal = None

    def on_task(self, name: str, run: str = "") -> None:
        if is_row(name):
            self._pick_row(name)
            return
        super().on_task(name, run)
        if name and self.free and not self.hidden:
            self.clicked = task_of(name)

    def _pick_row(self, spot: str) -> None:
        """Set the dropdowns to a row of the table. An exercise's hold its answer, and stay."""
        row = self.tab.row_at(spot) if self.tab and self.open_view == "what_if" else None
        if row is None:
            return
        if not self.free:
            self.show(row.run, self.subject)
            return
        given = self.start.scenario.outcomes
        as_written = {name: self.start.tasks[name].outcome for name in given}
        self.load(self._other_than_outcomes(self.settings) | as_written | row.outcomes)
        self.player.time, self.index = inf, -1
        if len(self.start.tasks) > FEW:  # any one task of so many may have no part in the event
            self.select(None)
        if row.possibility:
            self.clicked = next(iter(row.possibility.outcomes))

    def _other_than_outcomes(self, keys: Iterable[Any]) -> dict[Any, Any]:
        locate = self.start.scenario.locate
        return {key: self.settings[key] for key in keys if locate(key).kind is not Kind.OUTCOME}

    def _current_tab(self) -> WhatIfTab:
        """The table tries the outcomes itself, so only the other settings make a new one."""
        settings = self._other_than_outcomes(self._changed())
        if self.tab and self.tab.is_wanted and settings == self._tab_settings:
            return self.tab
        self._stop_tab()
        start = self.start.scenario.as_written()
        earlier = self.before or (start if settings else None)
        known = self.tab.first if self.tab and earlier else None
        before = known or earlier
        self.tab, self._tab_settings = WhatIfTab(start.changed(settings), before), settings
        return self.tab

    def show_changed_rows(self) -> None:
        """Open the table, unless all of its rows end as they did before."""
        if any(row.before for row in self._current_tab().rows):
            self.view = "what_if"

    def _stop_tab(self) -> None:
        if self.tab and self.tab.table is None:
            self.tab.is_wanted = False

    def _main(self, run: Run, view: str, *more: Any) -> Picture | str:
        if view == "what_if":
            return self._current_tab().picture(run)
        self._stop_tab()
        return super()._main(run, view, *more)

    def on_reset(self) -> None:
        self.load()

    def on_states(self) -> None:
        self.hidden = ()

    def choose(self, key: Any, value: Any) -> None:
        if key in (SUBJECT, WHICH_RUN):
            super().choose(key, value)
            return
        self.settings[key], (values, _) = value, self.offers.get(key, ({}, ""))
        words = next((words for words, each in values.items() if each is value), None)
        self.offers[key] = (values, words) if words else self._offer(key)
        self._simulate()

    def _clicked_keys(self) -> list[str]:
        return choices.usual_controls(self.start, self.clicked) if self.clicked else []

    def setting_choices(self) -> dict[Any, Choice]:
        """The dropdowns that change the scenario."""
        own, found = self._clicked_keys(), {}
        runs = Run(self.trace).runs
        for key in dict.fromkeys([*self.controls, *own]):
            if key not in self.offers:
                self.offers[key] = self._offer(key)
            is_told = key in self.start.tasks and self.tells_why and not self.refusal
            ran = not is_told or any(run.ran(key) for run in runs)
            label, under = label_of(self.start.scenario, key, ran), key not in self.controls
            found[key] = Choice(label, *self.offers[key], under, key in own and not under)
        return found

    def choices(self) -> dict[Any, Choice]:
        return super().choices() | self.setting_choices()

    def page(self) -> Page:
        page = Page(error=self.refusal) if self.refusal else super().page()
        below = page.below
        if self.tab and self.open_view == "what_if" and not self.refusal:
            page = page._replace(error=self.tab.error, focus=self.tab.ringed)
            below += parts.note(self.tab.advice)
            if not self.free and len(self.start.tasks) >= WIDE_FROM:  # the question needs room too
                page = page._replace(why="")
        elif self.hidden and self.free:
            below += parts.button("Show the states", "states", look="primary")
            below += parts.note("Predict the states behind the question marks first.")
        elif self.free and not self.clicked and len(self.start.tasks) <= FEW:
            below += parts.note("Click a task to see why, and to change it.")
        if self.controls or self.clicked:
            below += parts.button("Reset", "reset", look="quiet tl-last")
        why = (parts.note(NOT_REAL) if self.real and not self.run.real else "") + page.why
        return page._replace(why=page.why and why + self._out_of_sight(), below=below)

    def _changed(self) -> list[Any]:
        """The settings that differ from the start."""
        start = self.start.scenario
        return [k for k in self.settings if self.offers[k][1] != choices.options(start, k, ())[1]]

    def _out_of_sight(self) -> str:
        """The changes whose dropdowns went away with a click on another task."""
        shown, start = {*self.controls, *self._clicked_keys()}, self.start.scenario
        changes = [
            f"{label_of(start, key)} `{self.offers[key][1]}`"
            for key in self._changed()
            if key not in shown
        ]
        return parts.note(f"You also changed: {'; '.join(changes)}.") if changes else ""


class Lab(Panel[LabModel]):
    """Dropdowns, the graph that follows them, and why."""

    @property
    def run(self) -> Run:
        """The run on screen."""
        return self.model.run

    @property
    def settings(self) -> dict[Any, Any]:
        """What the dropdowns have changed."""
        return self.model.settings

    @property
    def dropdowns(self) -> dict[Any, widgets.Dropdown]:
        """The dropdowns on screen that change the scenario, by their settings."""
        return {k: each for k, each in super().dropdowns.items() if k not in (SUBJECT, WHICH_RUN)}

    def load(self, settings: Mapping[str, Any] | None = None) -> None:
        """Go back to the start, apply these settings, and move the dropdowns to match."""
        with self.changing():
            self.model.load(settings)

    def show_states(self) -> None:
        """Take the question marks away."""
        self.act("states")


def lab(
    dag: DAG | Sequence[DAG] | Run,
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    controls: Controls | None = None,
    explain: str | None = None,
    at: float | None = None,
    view: str = "graph",
    hide: bool | Collection[str] = (),
    runs: int | None = None,
    pools: Mapping[str, int] | None = None,
    parallelism: int | None = None,
    today: date | None = None,
    manual: Sequence[date] | None = None,
) -> Lab:
    """The live panel for a DAG. It takes what `simulate` takes, and leaves your DAG unchanged.

    dag: for a `replay`, the lab shows the real run until you change something.
    controls: which dropdowns to show, such as ["load", "report.trigger_rule", "fail_fast",
        "pools.db", "airflow", "repairs"]. A dict gives each its values; None means the usual ones.
    explain: the task to explain first, or "run".
    at, view: open this many seconds in, and on "graph", "what_if", "timeline", "grid", "code"
        or "text".
    hide: the tasks whose states stay behind "?" until asked for, or True for all.
    """
    world = {"runs": runs, "pools": pools, "parallelism": parallelism, "today": today}
    start = scenario_of(dag, outcomes, airflow, manual=manual, **world)
    is_changed = any([outcomes, airflow, manual, *world.values()])
    real = dag if isinstance(dag, Run) and dag.real and not is_changed else None
    explain = explain or getattr(real, "task", None)
    return Lab(LabModel(start, controls, explain, at, view, hide, real=real))
