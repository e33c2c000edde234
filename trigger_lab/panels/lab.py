"""The live panel for a DAG."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from itertools import starmap
from math import inf
from typing import Any, NamedTuple

import ipywidgets as widgets

from ..dag.arguments import one_of, seconds
from ..dag.between import as_one
from ..dag.dag import DAG
from ..dag.parameters import check_types
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..engine.scenario import Scenario, Setting
from ..pictures.shapes import Picture
from ..pictures.table import WIDE_FROM, is_row
from ..pictures.tasks import located, name_in, runs_beside, task_of
from ..run import Run, play, scenario_of
from ..why.settings import label_of
from . import choices, parts
from .choices import Controls
from .code_tab import DOUBLE, OWN, double_of, edits_for, file_of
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


def _hidden_tasks(hide: bool | Collection[str] | None, tasks: Collection[str]) -> set[str]:
    if hide is True:
        return set(tasks)
    if hide is False or hide is None:
        return set()
    return set(as_list(hide))


def _most_worth_explaining(plan: Plan) -> str:
    """The last task with a rule of its own, or else the last leaf."""
    ruled = [name for name, task in plan.tasks.items() if task.trigger_rule != R.ALL_SUCCESS]
    return (ruled or plan.leaves or [THE_RUN])[-1]


def _with_values(controls: Controls) -> dict[Any, Any]:
    """Each control with the values that it offers, where None means the usual ones."""
    return dict(controls) if isinstance(controls, Mapping) else dict.fromkeys(as_list(controls))


class Offer(NamedTuple):
    """A setting's values by their words, and the words of the one that holds now."""

    values: dict[str, Any]
    picked: str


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
        hidden = _hidden_tasks(hide, tasks)
        is_known = located(runs_beside(first), explain) != (first, "")
        for name in {*hidden, THE_RUN if is_known else explain or THE_RUN} - {
            THE_RUN,
            "run",
            *first.states,
        }:
            start.dag.get_task(name)  # an unknown name raises
        if explain is None and not real:
            explain = _most_worth_explaining(first.plan)
        subject = explain
        self.opens_at = inf if at is None else seconds("at", at)
        viewing.setdefault("views", tuple(VIEWS))
        super().__init__(first.at(self.opens_at), subject, view, hidden=hidden, **viewing)

        self.free, self.settings = free, dict[Any, Any]()
        self.refusal: Exception | None = None
        self.code = OWN  # which of the two the tab "Airflow code" shows
        self.tab: WhatIfTab | None = None
        self._tab_settings: dict[Any, Any] = {}
        # What the table is compared with, if not with that of the start.
        self.before: Scenario | None = None
        # The task whose dropdowns stand below the picture, unless `controls` has them above it.
        self.clicked: str | None = None
        if controls is not None:
            self.controls = _with_values(controls)
            # Room for the longest rule on every card would make most graphs too wide.
            self.steady = [name for name in tasks if f"{name}.trigger_rule" in self.controls]
        else:
            self._use_usual_controls()
        self.offers = {key: self._offer(key) for key in self.controls}

    def _use_usual_controls(self) -> None:
        """A small DAG has dropdowns for every task, and a larger one for one task at a time."""
        if len(self.start.tasks) <= SHOWS_ALL:
            self.controls = dict.fromkeys(choices.usual_controls(self.start, None))
        else:
            self.controls = dict.fromkeys(choices.shared_controls(self.start))
            self.clicked = self._task_named(self.subject) or next(iter(self.start.tasks))

    def _task_named(self, name: str | None) -> str | None:
        """The task, of any DAG, that this is the name or an item of."""
        run, own = located(self.shown, name)
        return name_in(self.run, run.plan, task_of(own)) if own else None

    def _offer(self, key: Any) -> Offer:
        start = self.start.scenario
        offer = Offer(*choices.options(start, key, self.controls.get(key)))
        if key not in self.settings:
            return offer
        changed = choices.changed(start, {key: self.settings[key]})
        return Offer(*choices.options(changed, key, offer.values))

    def load(self, settings: Mapping[Any, Any] | None = None) -> None:
        """Go back to the start, and apply these settings."""
        self.settings = dict(settings or {})
        self.offers = {key: self._offer(key) for key in {*self.controls, *self.settings}}
        self.player.opens_at = self.player.time = self.opens_at
        self.player.playing = False
        self._simulate()

    def _simulate(self) -> None:
        try:
            if self.real and not self._changed():
                self.trace = self.real.trace
            else:
                self.trace = play(self._plan_now()).trace
            self.refusal = None
        except Exception as error:  # the last trace must not pass for that of these settings
            self.refusal = error
        self.player.follow(self.trace)

    def _plan_now(self) -> Plan | Scenario:
        start = self.start
        return (
            choices.changed(start.scenario, self.settings)
            if start.others
            else start.changed(self.settings)
        )

    def show(self, run: Run, subject: str | None = None) -> None:
        super().show(run, subject)
        self.refusal = None

    def on_task(self, name: str, run: str = "") -> None:
        if is_row(name):
            self._pick_row(name)
            return
        super().on_task(name, run)
        if name and self.free and not self.hidden:
            self.clicked = self._task_named(name) or self.clicked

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
        """The table tries only the first DAG's outcomes, so those of the others stay."""
        return {key: self.settings[key] for key in keys if key not in self.start.tasks}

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
        self.tab, self._tab_settings = WhatIfTab(choices.changed(start, settings), before), settings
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
        dag = self.start.dag
        if view == "code" and any(task.origin.calls for task in dag.tasks):
            return self._own_code(run)
        if view == "code" and (dag.airflow or dag.real_run):
            return double_of(run.plan)
        return super()._main(run, view, *more)

    def _own_code(self, run: Run) -> str:
        tabs = parts.tabs("Code", "code", {OWN: "Your code", DOUBLE: "Test double"}, self.code)
        if self.code == DOUBLE:
            return tabs + double_of(run.plan)
        start = self.start.scenario
        changed: dict[DAG, dict[Setting, Any]] = {}
        for key in self._changed():
            owner, own = choices.owner_of(start, key)
            changed.setdefault(owner.dag, {})[owner.locate(own)] = self.settings[key]
        of_subject, name = located(self.shown, self.subject)
        edits = "".join(starmap(edits_for, changed.items()))
        return tabs + (edits or file_of(of_subject.plan.dag, task_of(name)))

    def on_code(self, which: str) -> None:
        self.code = which

    def on_reset(self) -> None:
        self.load()

    def on_states(self) -> None:
        self.hidden = ()

    def choose(self, key: Any, value: Any) -> None:
        if key in (SUBJECT, WHICH_RUN):
            super().choose(key, value)
            return
        self.settings[key] = value
        values = self.offers[key].values if key in self.offers else {}
        words = next((words for words, each in values.items() if each is value), None)
        self.offers[key] = Offer(values, words) if words else self._offer(key)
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
            label, under = (
                label_of(*choices.owner_of(self.start.scenario, key), ran),
                key not in self.controls,
            )
            found[key] = Choice(label, *self.offers[key], under, key in own and not under)
        return found

    def choices(self) -> dict[Any, Choice]:
        return super().choices() | self.setting_choices()

    def page(self) -> Page:
        page = Page(error=self.refusal) if self.refusal else super().page()
        if self.tab and self.open_view == "what_if" and not self.refusal:
            page = self._with_table(page, self.tab)
        else:
            page = page._replace(below=page.below + self._what_to_do())
        if self.controls or self.clicked:
            reset = parts.button("Reset", "reset", look="quiet tl-last")
            page = page._replace(below=page.below + reset)
        if page.why:
            page = page._replace(why=self._not_real() + page.why + self._out_of_sight())
        return page

    def _with_table(self, page: Page, tab: WhatIfTab) -> Page:
        if not self.free and len(self.start.tasks) >= WIDE_FROM:  # the question needs room too
            page = page._replace(why="")
        below = page.below + parts.note(tab.advice)
        return page._replace(error=tab.error, focus=tab.ringed, below=below)

    def _what_to_do(self) -> str:
        if not self.free:
            return ""
        if self.hidden:
            show = parts.button("Show the states", "states", look="primary")
            return show + parts.note("Predict the states behind the question marks first.")
        if not self.clicked and len(self.start.tasks) <= FEW:
            return parts.note("Click a task to see why, and to change it.")
        return ""

    def _not_real(self) -> str:
        return parts.note(NOT_REAL) if self.real and not self.run.real else ""

    def _changed(self) -> list[Any]:
        """The settings that differ from the start."""
        start = self.start.scenario
        at_start = {key: Offer(*choices.options(start, key, ())) for key in self.settings}
        return [key for key in self.settings if self.offers[key].picked != at_start[key].picked]

    def _out_of_sight(self) -> str:
        """The changes whose dropdowns went away with a click on another task."""
        shown, start = {*self.controls, *self._clicked_keys()}, self.start.scenario
        changes = [
            f"{label_of(*choices.owner_of(start, key))} `{self.offers[key].picked}`"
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
    start = scenario_of(as_one(dag), outcomes, airflow, manual=manual, **world)
    is_changed = any([outcomes, airflow, manual, *world.values()])
    real = dag if isinstance(dag, Run) and dag.real and not is_changed else None
    explain = explain or getattr(real, "task", None)
    return Lab(LabModel(start, controls, explain, at, view, hide, real=real))
