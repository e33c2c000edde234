"""The what-if table: one simulated run for each single thing that can happen."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any

import networkx as nx

from .dag.dag import DAG
from .dag.errors import LabError
from .dag.outcomes import Wait, with_duration
from .dag.states import FAILED, SUCCESS, State
from .dag.tasks import Branch, Empty, ExternalTaskSensor, Task, TriggerDagRun
from .dag.trigger_rule import R
from .engine.plan import Plan
from .engine.scenario import Scenario
from .engine.trace import Cause
from .possibilities import Outcomes, Possibility, does, is_handler, picks_of, possibilities
from .progress_bar import Progress, ProgressBar
from .run import Run, play, scenario_of
from .why.between import absent_targets, alert_of, around, world_of
from .why.explanation import gaps
from .why.words import SYMBOLS, listing, names, plain, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .pictures.shapes import Picture
    from .pictures.table import TableRow

States = tuple[State, ...]  # of one task: several if its items differ, none if it has no instance
PASS_A_FAILURE_ON = (R.ALL_SUCCESS, R.NONE_FAILED, R.NONE_FAILED_MIN_ONE_SUCCESS)
OWN_ENDS = (Cause.CODE, Cause.EMPTY)
MOST_MIXES = 256  # that are tried to find a path to one task
WIDEST = 130  # characters; a wider table is printed as sentences
KEEPS_RUNS_UP_TO = 100  # tasks; the runs of a larger table would fill the memory
_play = lru_cache(maxsize=4)(play)  # so a large table runs a row again only when it returns to it


@dataclass(eq=False)
class Row:
    """One thing that can happen, and what follows. `simulate(dag, row.outcomes)` replays it.

    words: the `event`, with its names in backticks.
    state, states: the state of the DAG run, and the states of each task.
    ran, failed: the tasks that started, and those that failed.
    heard_by: the callbacks, e-mails and tasks that a failure sets off, in words.
    emitted, started: the assets that get an event, and the DAGs that this run starts.
    possibility: what its task does. None for the usual run and for the run's timeout.
    """

    words: str
    plan: Plan
    state: State
    states: dict[str, States]
    ran: frozenset[str]
    failed: list[str]
    heard_by: list[str]
    emitted: list[str]
    started: list[str]
    times_out: bool
    possibility: Possibility | None = None
    kept_run: Run | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"<What if {self.event}: {self.state}>"

    @property
    def event(self) -> str:
        """What happens, such as "load fails"."""
        return plain(self.words)

    @property
    def outcomes(self) -> dict[str, Any]:
        """The event and the path that leads to it, with the outcomes that were given."""
        return dict(self.plan.scenario.outcomes)

    @property
    def run(self) -> Run:
        """The simulated DAG run."""
        return self.kept_run or _play(self.plan)

    @cached_property
    def timing(self) -> list[str]:
        """The task instances that could end in another state, in another order of events."""
        return [name for name, others in self.run.timing.items() if others]

    @property
    def hides_failure(self) -> bool:
        """Whether a task fails and the DAG run succeeds."""
        return self.state is SUCCESS and bool(self.failed)

    @property
    def who_hears(self) -> str:
        """`heard_by` as a phrase: "nobody" if it is empty, and "" if nothing went wrong."""
        if self.heard_by:
            return listing(self.heard_by, 3)
        alert = alert_of(self.plan)
        nobody = f"nobody, unless `{alert}` alerts" if alert else "nobody"
        return nobody if self.failed or self.state is FAILED else ""

    @property
    def starts(self) -> str:
        """`emitted` and `started` as a phrase: "" if the DAG has no outlet and no trigger."""
        verbs = {"emits": self.emitted, "starts": self.started}
        parts = [f"{verb} {names(ids, 10)}" for verb, ids in verbs.items() if ids]
        return "; ".join(parts) or ("nothing" if starts_dags(self.plan.dag) else "")

    @property
    def effects(self) -> tuple[object, ...]:
        """All that follows from the run, apart from the states of its tasks."""
        return self.state, *map(frozenset, (self.heard_by, self.emitted, self.started))

    def drawn(self) -> TableRow:
        """What a picture shows of this row."""
        from .pictures.table import TableRow  # matplotlib loads only when a picture is wanted

        hears, starts = plain(self.who_hears), plain(self.starts)
        return TableRow(self.event, self.state, self.states, hears, self.timing, starts=starts)


@dataclass(frozen=True)
class Difference:
    """One event's rows in two DAGs. It is true only if they end differently."""

    before: Row
    after: Row

    @property
    def tasks(self) -> list[str]:
        """The tasks of both DAGs that end in other states."""
        old, new = self.before.states, self.after.states
        return [name for name in new if name in old and old[name] != new[name]]

    def __bool__(self) -> bool:
        return bool(self.tasks) or self.before.effects != self.after.effects


class WhatIf(list[Row]):
    """The rows of a what-if table. A green run with a failed task comes first.

    tasks: the ids of the columns, upstream first.
    usual: the row in which each task does what it does as written.
    every_row: one for each event, before the rows that end alike are merged.
    starts_dags: whether a task has outlets or triggers a DAG. The rows then have `starts`.
    paths: those of them whose event is not a failure or a timeout.
    """

    def __init__(
        self, scenario: Scenario, progress: Progress | None = None, plain_failures: bool = True
    ) -> None:
        """The table of a scenario, whose outcomes stay fixed.

        plain_failures: False leaves out the failures that only turn the run red, to save time.
        """
        self.scenario, self.plan = scenario, Plan(scenario)
        self.tasks, self.starts_dags = self.plan.order, starts_dags(self.plan.dag)
        self.possibilities = {name: self._free(task) for name, task in self.plan.tasks.items()}
        self.every_row: list[Row] = []
        self._known: dict[str, Row] = {}
        self._path_to: dict[str, Outcomes] = {}  # for each task, outcomes with which it runs
        self._knows_paths = False
        self._progress = progress
        self._total = 1 + sum(map(len, self.possibilities.values()))

        self.usual = self._add(self.row_for(self._own_past_is_found(), ""))
        self.usual.words = _usual_words(self.usual)
        self._add_paths()
        self._knows_paths = True
        self.paths = list(self.every_row)
        self._add_failures(() if plain_failures else self._plain_failures())
        self._add_timeout()
        if progress:
            progress(self._total, self._total)
        super().__init__(sorted(_merged(self.every_row), key=lambda row: not row.hides_failure))

    def __repr__(self) -> str:
        return plain("\n".join([*_as_text(self), *self.notes]))

    def _repr_html_(self) -> str:
        return self._picture().scrolling_img()

    def plot(self, ax: Axes | None = None) -> Figure:
        """The table as a matplotlib figure, drawn on `ax` if given."""
        from .pictures.of_run import figure_of

        return figure_of(self._picture(), ax)

    def _picture(self) -> Picture:
        from .pictures.table import draw_table

        return draw_table([row.drawn() for row in self], self.notes)

    @cached_property
    def idle(self) -> list[str]:
        """The tasks that start in no row."""
        ran = set[str]().union(*(row.ran for row in self.every_row))
        return [name for name in self.tasks if name not in ran]

    @property
    def notes(self) -> list[str]:
        """What the reader must know before trusting the table."""
        notes = [f"No row runs {names(self.idle)}."] if self.idle else []
        paused = [other.dag.dag_id for other in self.plan.others if other.calendar.is_paused]
        if paused:
            notes.append(f"No row starts {names(paused)}, because of `is_paused_upon_creation`.")
        for dag in (other.dag for other in self.plan.others):
            if dag.asset_condition and dag.asset_condition.has_and:
                notes.append(
                    f"`{dag.dag_id}` waits for `{dag.asset_condition}`. Each row assumes one usual "
                    "run of the other given DAGs that emit these assets, and no earlier event."
                )
        return notes + left_out(self.plan)

    def changed_rows(self, before: WhatIf) -> list[Row]:
        """The rows of this table whose event ends differently in that one."""
        return [row for row in self if self._compare(row, before)]

    def differences(self, before: WhatIf) -> list[Difference]:
        """Each event of either table that ends differently in the two."""
        ours = {row.words for row in self.every_row}
        only_theirs = [row for row in before.every_row if row.words not in ours]
        found = list(self._differences(self.every_row, before))
        found += [Difference(d.after, d.before) for d in before._differences(only_theirs, self)]
        return list({_key(each.after.outcomes): each for each in found}.values())

    def _differences(self, rows: list[Row], other: WhatIf) -> Iterator[Difference]:
        """Each row that ends differently than in `other`.

        An event whose task never starts in `other` is left out: the row of its path shows that.
        """
        for row in rows:
            found = self._compare(row, other)
            if found and (not row.possibility or row.possibility.task.task_id in found.before.ran):
                yield found

    def row_for(self, outcomes: Outcomes, words: str) -> Row:
        """The row for any outcomes. It is not added to the table."""
        outcomes = {**self.scenario.outcomes, **outcomes}
        known = self._known.get(_key(outcomes))
        if known:
            return replace(known, words=words)
        plan = self.plan.changed(outcomes)
        run = _play(plan)
        states = {name: _states(run, name) for name in self.tasks}
        ran = frozenset(name for name in self.tasks if _has_started(run, name))
        failed = [name for name in self.tasks if FAILED in states[name]]
        heard_by = list(self._listeners(run, ran, failed))
        times_out = bool(run.run_event and run.run_event.cause is Cause.DAGRUN_TIMEOUT)
        kept = run if len(self.tasks) <= KEEPS_RUNS_UP_TO else None
        effects = heard_by, sorted({*run.emitted}), _started(run) if self.starts_dags else []
        return Row(words, plan, run.state, states, ran, failed, *effects, times_out, None, kept)

    def mixes_upstream(self, task_id: str, may_fail: Container[str] = ()) -> Iterator[Row]:
        """A row for each mix of what the tasks upstream of this one could do, the plainest first.

        A task does something only in a mix that starts it, and fails only if it is in `may_fail`.
        """
        upstream = nx.ancestors(self.plan.graph, task_id)
        todo = deque([(self.usual.outcomes, [name for name in self.tasks if name in upstream])])
        while todo:
            outcomes, free = todo.popleft()
            row = self.row_for(outcomes, self._in_words(outcomes))
            yield row
            for index, name in enumerate(free):
                for each in self.possibilities[name] if name in row.ran else ():
                    if name in may_fail or not each.is_failure:
                        todo.append(({**outcomes, **each.outcomes}, free[index + 1 :]))

    def _free(self, task: Task) -> list[Possibility]:
        fixed = self.scenario.outcomes.keys()
        if task.task_id in fixed:
            return []
        return [each for each in possibilities(task) if fixed.isdisjoint(each.outcomes)]

    def _own_past_is_found(self) -> Outcomes:
        """A sensor that waits for an earlier run of its own DAG is taken to find it."""
        if len(self.plan.dates) > 1:
            return {}
        sensors = [task for task in self.plan.dag.tasks if isinstance(task, ExternalTaskSensor)]
        own = [task for task in sensors if task.external_dag_id == self.plan.dag.dag_id]
        free = [task for task in own if task.task_id not in self.scenario.outcomes]
        return {task.task_id: Wait(0) for task in free if task.execution_delta}

    def _add(self, row: Row, possibility: Possibility | None = None) -> Row:
        row.possibility = possibility
        self.every_row.append(row)
        self._known[_key(row.outcomes)] = row
        if self._progress and len(self.every_row) < self._total:
            self._progress(len(self.every_row), self._total)
        return row

    def _note_path(self, row: Row) -> None:
        """Keep this row's outcomes as the way to reach each task that it is the first to run."""
        outcomes = row.outcomes
        for name in row.ran.difference(self._path_to):
            self._path_to[name] = outcomes

    def _add_paths(self) -> None:
        """Each pick, closed gate, skip and empty list, in a run in which its task starts."""
        self._note_path(self.usual)
        for name in self.tasks:
            if name not in self._path_to:
                self._seek_path(name)
            for each in self._possible(name, failures=False):
                row = self.row_for({**self._path_to[name], **each.outcomes}, each.words)
                self._note_path(self._add(row, each))

    def _seek_path(self, name: str) -> None:
        """A task may need several picks at once, such as one of each of two branches."""
        parents = self.plan.parents[name]
        if is_handler(self.plan.tasks[name]) or any(p not in self._path_to for p in parents):
            return
        for row in islice(self.mixes_upstream(name), MOST_MIXES):
            if name in row.ran:
                self._note_path(self._add(row))
                return

    def _add_failures(self, left_out: Container[str]) -> None:
        for name in (name for name in self.tasks if name not in left_out):
            for each in self._possible(name, failures=True):
                self._add(self.row_for({**self._path_to[name], **each.outcomes}, each.words), each)

    def _plain_failures(self) -> set[str]:
        """The tasks whose failure starts no task and reaches a leaf. Most DAGs have no others."""
        plan, passing, found = self.plan, set[str](), set[str]()
        for name in reversed(self.tasks) if not plan.dag.fail_fast else ():
            children = plan.children[name]
            if passing.issuperset(children) and not plan.tasks[name].is_teardown:
                if plan.rule[name] in PASS_A_FAILURE_ON:
                    passing.add(name)
                reaches_leaf = not children or not found.isdisjoint(children)
                if reaches_leaf and self.usual.states[name] == (SUCCESS,):
                    found.add(name)
        return found

    def _possible(self, name: str, failures: bool) -> list[Possibility]:
        if name not in self._path_to:
            return []
        return [each for each in self.possibilities[name] if each.is_failure == failures]

    def _add_timeout(self) -> None:
        """Once the setups are done, each task takes as long as it may."""
        limit, tasks = self.plan.dag.dagrun_timeout, self.plan.tasks
        if not limit or self.usual.times_out:
            return
        setups = [name for name in self.usual.ran if tasks[name].is_setup]
        quick = set(setups).union(*(nx.ancestors(self.plan.graph, name) for name in setups))
        slow = {}
        for name in self.tasks:
            if name in self.usual.ran - quick and self.possibilities[name]:
                seconds = min(limit + 60, tasks[name].execution_timeout or inf)
                slow[name] = with_duration(self.usual.plan.scripts[name], seconds)
        words = f"the run times out after {span(limit)}"
        started = self.row_for(self.usual.outcomes | slow, words).ran
        slow = {name: script for name, script in slow.items() if name in started}
        row = self.row_for(self.usual.outcomes | slow, words)
        if row.times_out:
            self._add(row)

    def _in_words(self, outcomes: Outcomes) -> str:
        own = [name for name in outcomes if name not in self.usual.outcomes]
        return listing([does(self.plan.tasks[name], outcomes[name]) for name in own])

    def _listeners(self, run: Run, ran: frozenset[str], failed: list[str]) -> Iterator[str]:
        """Who is alerted. A task is if it has code, and runs on no path without a failure."""
        for name in failed:
            task = self.plan.tasks[name]
            calls = {call for event in run.by_task[name] for call in run.calls(event.ti.name)}
            for callback in ("on_failure_callback", "on_retry_callback"):
                if callback in calls and getattr(task, callback):
                    yield f"the `{callback}` of `{name}`"
            if task.email and task.email_on_failure:
                yield f"the `email` of `{name}`"
        if run.state is FAILED and self.plan.dag.on_failure_callback:
            yield "the `on_failure_callback` of the DAG"
        for name in self.tasks if failed else ():
            task = self.plan.tasks[name]
            is_extra = is_handler(task) or (self._knows_paths and name not in self._path_to)
            if name in ran and is_extra and has_code(task):
                yield f"the task `{name}`"

    def _compare(self, row: Row, other: WhatIf) -> Difference | None:
        """The row's event in that table's DAG and in this one.

        The result is false if both end alike, and None if the event cannot happen there.
        """
        fitting = {name: value for name, value in row.outcomes.items() if other._fits(name, value)}
        if row.possibility and not row.possibility.outcomes.keys() <= fitting.keys():
            return None
        picks = self._shared_picks(other)
        theirs = other.row_for(other.usual.outcomes | picks | fitting, row.words)
        return Difference(theirs, self.row_for(picks | row.outcomes, row.words))

    def _fits(self, name: str, outcome: Any) -> bool:
        try:
            script = replace(self.scenario, outcomes={name: outcome}).script(name)
        except LabError:
            return False
        picked = getattr(script, "returns", None)
        known = self.plan.tasks.keys() | self.plan.dag.groups.keys()
        return not isinstance(picked, tuple) or known.issuperset(picked)

    def _shared_picks(self, other: WhatIf) -> dict[str, Any]:
        """A branch's usual pick is only its first one, so both DAGs are given the same."""
        shared = {}
        for name, branch in self.plan.tasks.items():
            twin = other.plan.tasks.get(name)
            if not (isinstance(branch, Branch) and isinstance(twin, Branch)):
                continue
            ours, theirs = picks_of(branch), picks_of(twin)
            is_read = branch.assumed is False and twin.assumed is False
            common = [pick for pick in ours if pick in theirs]
            if common and ours[0] != theirs[0] and not is_read:
                shared[name] = common[0]
        return shared


def what_if(
    dag: DAG | Sequence[DAG],
    outcomes: Mapping[str, Any] | None = None,
    airflow: str | None = None,
    *,
    pools: Mapping[str, int] | None = None,
) -> WhatIf:
    """A row for each single thing that can happen: its states, and who is alerted.

    The events are each pick, closed gate, empty list and skip that the code allows, each task
    or one of its items failing, a sensor giving up, and the run's timeout.
    dag: with a list, the table is that of the first DAG, and says which of the others start.
    outcomes: these stay fixed in every row.
    airflow, pools: as for `simulate`.
    """
    return WhatIf(scenario_of(dag, outcomes, airflow, pools=pools), ProgressBar("Simulating"))


def has_code(task: Task) -> bool:
    """Whether anything happens when this task runs."""
    return not isinstance(task, Empty) or bool(task.on_execute_callback or task.on_success_callback)


def starts_dags(dag: DAG) -> bool:
    return any(task.outlets or isinstance(task, TriggerDagRun) for task in dag.tasks)


def left_out(plan: Plan) -> list[str]:
    """Notes on all that is not modelled or not read, and that could change a row."""
    return [*gaps(plan, of_states=True), *around(plan, world_of(plan))]


def _started(run: Run) -> list[str]:
    """A trigger that succeeds counts even if its DAG is not simulated."""
    ids = {each.plan.dag.dag_id for each in run.started if not each.plan.calendar.is_paused}
    for task in absent_targets(run.plan.dag.tasks, world_of(run.plan)):
        if task.trigger_dag_id and SUCCESS in _states(run, task.task_id):
            ids.add(task.trigger_dag_id)
    return sorted(ids)


def _key(outcomes: Outcomes) -> str:
    return repr(sorted(outcomes.items()))


def _states(run: Run, name: str) -> States:
    return tuple(dict.fromkeys(event.state for event in run.by_task.get(name, ())))


def _has_started(run: Run, name: str) -> bool:
    ends = run.by_task.get(name, ())
    return any(end.cause in OWN_ENDS or (end.try_number and run.ran(name)) for end in ends)


def _usual_words(usual: Row) -> str:
    """What the branches pick, and what else does not simply succeed."""
    plan, told = usual.plan, []
    for name in filter(usual.ran.__contains__, plan.order):
        task = plan.tasks[name]
        is_plain = usual.states[name] == (SUCCESS,) and not usual.run.by_task[name][0].ti.skips
        if isinstance(task, TriggerDagRun) and not is_plain:  # the other DAG can decide its state
            told.append(f"`{name}` is {in_words(usual.states[name])}")
        elif (isinstance(task, Branch) or not is_plain) and not is_handler(task):
            told.append(does(task, plan.scripts[name]))
    if len(told) > 2:
        return "the run takes its usual path"
    return listing(told) or "nothing goes wrong"


def _merged(rows: list[Row]) -> Iterator[Row]:
    """One row for the events that end alike."""
    alike: dict[object, list[Row]] = {}
    for row in rows:
        alike.setdefault((*row.effects, *row.states.values()), []).append(row)
    for first, *others in alike.values():
        events = list(dict.fromkeys(row.words for row in (first, *others)))
        yield replace(first, words=listing(events, 3, "or")) if others else first


def symbols(states: States) -> str:
    """A task's cell in a table of text."""
    return "".join(SYMBOLS.get(state, "?") for state in states) or "∅"


def changes(row: Row, start: Row) -> str:
    """The states of a row that differ from those of another: "failed: `a`; skipped: `b`"."""
    by_states: dict[States, list[str]] = {}
    for name, states in row.states.items():
        if states != start.states.get(name, states):
            by_states.setdefault(states, []).append(name)
    return "; ".join(f"{in_words(states)}: {names(ids, 6)}" for states, ids in by_states.items())


def in_words(states: States) -> str:
    return listing(states) or "no instance"


def _as_text(table: WhatIf) -> list[str]:
    """A column for each task if they fit. If not, each row names the states that change."""
    events = ["What if", *(row.event for row in table)]
    width = max(map(len, events))
    fits = width + sum(len(name) + 2 for name in table.tasks) <= WIDEST - 30
    columns = table.tasks if fits else []
    heard = max(len("who is alerted"), *(len(plain(row.who_hears)) for row in table))
    title = f"{'who is alerted':{heard}}  {'assets and DAGs' if table.starts_dags else ''}"
    lines = [f"{'What if':{width}}  {'  '.join(columns)} │ DAG run  {title}".rstrip()]
    all_succeed = replace(table.usual, states=dict.fromkeys(table.tasks, (SUCCESS,)))
    for row in table:
        cells = "  ".join(symbols(row.states[name]).center(len(name)) for name in columns)
        effects = f"{row.state:7}  {plain(row.who_hears):{heard}}  {row.starts}"
        lines.append(f"{row.event:{width}}  {cells} │ {effects}".rstrip())
        if not fits:
            lines.append(f"    {changes(row, all_succeed) or 'every task succeeds'}")
        if row.timing:
            lines.append(f"    Timing decides the state of {names(row.timing)}.")
    return [*lines, "", legend(table) if fits else "A task that a row does not name succeeds."]


def legend(table: WhatIf) -> str:
    used = {state for row in table for states in row.states.values() for state in states}
    in_order = dict.fromkeys([*SYMBOLS, *sorted(used)])
    return "   ".join(f"{symbols((state,))} {state}" for state in in_order if state in used)
