"""The record of a simulation: every change of state, with its time and its cause."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import auto
from operator import attrgetter
from typing import Any, NamedTuple

from ..dag.assets import Asset
from ..dag.states import NONE, State, Word
from ..dag.tasks import Task
from .plan import Plan
from .slots import WaitingLine


class Cause(Word):
    """Why a state was set, or why it stays. The comments say what an event's `detail` holds."""

    CREATED = auto()
    # The scheduler's verdicts; the detail is the clause that matched
    RULE = auto()
    TEARDOWN_RULE = auto()
    SETUP = auto()
    # Waiting
    WAITS_FOR_PARENTS = auto()
    WAITS_FOR_SETUP = auto()
    WAITS_FOR_SCOPE = auto()
    WAITS_FOR_PAST = auto()  # the id of the task in the previous run
    WAITS_FOR_RUN_SLOT = auto()
    SLOT = auto()
    STARTED = auto()
    POKE_SAID_NO = auto()
    RESUMED = auto()
    # Mapping
    NO_LIST = auto()
    EMPTY_LIST = auto()
    SAW_NO_ITEM = auto()
    # How a try ended; the detail is the try's End
    CODE = auto()
    EMPTY = auto()
    FAIL_EXCEPTION = auto()
    BAD_CHOICE = auto()
    EXECUTION_TIMEOUT = auto()
    HEARTBEAT_TIMEOUT = auto()
    SENSOR_TIMEOUT = auto()
    SOFT_FAIL = auto()
    RUN_EXISTS = auto()
    TARGET_FAILED = auto()
    TARGET_PAUSED = auto()
    NO_DATE = auto()
    # Marked from outside
    FORCED_SKIP = auto()
    FAIL_FAST = auto()
    DAGRUN_TIMEOUT = auto()
    CLEARED = auto()
    MARKED = auto()
    # The end of a DAG run
    LEAVES = auto()
    DEADLOCK = auto()
    # In a real run
    REPORTED = auto()  # Airflow's replies say how it came to this state; the detail has the words
    UNEXPLAINED = auto()  # the rules do not give this state; the detail says what they give


class Event(NamedTuple):
    """One line of the record. `by` holds the earlier events that brought it about."""

    time: float
    ti: TaskInstance
    state: State
    try_number: int
    cause: Cause
    by: tuple[Event, ...] = ()
    detail: Any = None

    def __repr__(self) -> str:
        return f"<{self.time:g}s {self.ti.name} {self.state} ({self.cause})>"


class AssetEvent(NamedTuple):
    """An update of an asset, and the success of the task that emitted it."""

    asset: Asset
    event: Event


class RunType(Word):
    """What started a DAG run, as Airflow 3.4 calls it."""

    SCHEDULED = auto()
    MANUAL = auto()
    ASSET_TRIGGERED = auto()
    OPERATOR_TRIGGERED = auto()


class RunEvent(NamedTuple):
    """A change in the state of a DAG run."""

    time: float
    state: State
    cause: Cause
    by: tuple[Event, ...] = ()


@dataclass(eq=False, slots=True, repr=False)
class TaskInstance:
    """One task in one DAG run, or one item of a mapped task."""

    task: Task
    run: DagRun
    map_index: int = -1
    state: State = NONE
    try_number: int = 0
    events: list[Event] = field(default_factory=list)
    target: DagRun | None = None  # of a trigger task: the run that it started, or found
    # The scheduler's working notes
    first_try: int = 1  # a cleared task gets fresh retries
    tried: bool = False  # whether try_number has been used up
    alarm: int = -1  # the number of its alarm in the Clock, if it has one
    line: WaitingLine | None = None
    skips: frozenset[str] = frozenset()  # the tasks that it has decided to skip
    pokes: int = 0  # over all tries
    poking_since: float = 0
    timeout_from: float | None = None  # when a sensor that gave its slot back first poked
    task_id: str = field(init=False)
    name: str = field(init=False)  # "load", or "load[1]" for an item

    def __post_init__(self) -> None:
        self.task_id = self.task.task_id
        self.name = self.task_id if self.map_index < 0 else f"{self.task_id}[{self.map_index}]"

    @property
    def next_try(self) -> int:
        """The try_number that it gets when it is next scheduled."""
        return self.try_number + 1 if self.tried or not self.try_number else self.try_number

    def at(self, time: float) -> Event:
        """The newest event up to that time."""
        return self.events[max(bisect_right(self.events, time, key=lambda e: e.time) - 1, 0)]


class Real(NamedTuple):
    """What a run has that really happened. Its times count from `began`."""

    began: datetime
    today: date | None = None  # the day of the run that was asked about
    hold: str = ""  # a sentence, if something keeps the scheduler from this run, such as a pause


@dataclass(eq=False, repr=False)
class DagRun:
    """One run of the DAG. A task outside its own dates has no instances in it."""

    plan: Plan
    index: int
    run_after: datetime  # when it became due
    ds: str  # its `date` as text
    logical_date: datetime | None
    run_type: RunType = RunType.SCHEDULED
    started_by: tuple[Event, ...] = ()  # of the tasks that emitted its assets, or triggered it
    run_id: str | None = None  # if a trigger task has fixed it
    real: Real | None = None
    state: State = NONE
    events: list[RunEvent] = field(default_factory=list)
    instances: dict[str, list[TaskInstance]] = field(default_factory=dict)
    unexpanded: dict[str, TaskInstance] = field(default_factory=dict)
    emitted: list[AssetEvent] = field(default_factory=list)
    # The scheduler's working notes
    is_late: bool = False  # it fell due after the start, or such a run led to it
    lineage: frozenset[str] = frozenset()  # the DAGs whose runs led to it
    parent_counts: dict[str, dict[State, int]] = field(default_factory=dict)
    outer_counts: dict[str, dict[State, int]] = field(default_factory=dict)  # in a mapped group
    unfinished: int = 0
    deadlock_exempt: int = 0  # unfinished tasks that switch Airflow's deadlock check off
    in_flight: dict[TaskInstance, None] = field(default_factory=dict)
    code_ended: set[str] = field(default_factory=set)
    skipped_by: dict[tuple[str, int | None], list[TaskInstance]] = field(default_factory=dict)
    alarm: int = -1

    @property
    def date(self) -> datetime:
        """Its logical date, or else the moment at which it became due."""
        return self.logical_date or self.run_after

    @property
    def is_manual(self) -> bool:
        """Whether this version of Airflow counts it as a manual run."""
        if self.run_type is RunType.OPERATOR_TRIGGERED:
            return self.plan.version.triggered_run_is_manual
        return self.run_type is RunType.MANUAL

    def tis(self, names: Iterable[str]) -> list[TaskInstance]:
        """The instances of these tasks."""
        return [ti for name in names for ti in self.instances.get(name, ())]

    def beside(self, ti: TaskInstance, names: Iterable[str]) -> list[TaskInstance]:
        """The instances of these tasks that count for `ti`. In its own group, one item does."""
        group, found = ti.task.mapped_group, []
        for name in names:
            tis = self.instances.get(name, [])
            is_same_group = group and tis and tis[0].task.mapped_group == group
            if not is_same_group or tis[0].map_index < 0:
                found += tis
            elif ti.map_index >= 0:
                found += tis[ti.map_index : ti.map_index + 1]
        return found

    def newest(self, names: Iterable[str]) -> list[Event]:
        """The newest event of each instance of these tasks."""
        return [ti.events[-1] for name in names for ti in self.instances.get(name, ())]


@dataclass(eq=False, repr=False)
class Trace:
    """All that happened, in order."""

    plan: Plan
    runs: list[DagRun] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    world: dict[str, Trace] = field(default_factory=dict)  # of every DAG on the scheduler, by id
    dated: list[DagRun] = field(default_factory=list)  # the runs with a logical date, in its order
    queue: list[AssetEvent] = field(default_factory=list)  # those that have started no run yet
    repaired_at: list[float] = field(default_factory=list)  # the second of each repair
    is_cut: bool = False  # it is in a loop of DAGs, which we stopped following

    def add(self, run: DagRun) -> DagRun:
        """Take in a new run."""
        run.outer_counts = {name: {} for name in self.plan.outer_parents}
        run.parent_counts = {name: {} for name in self.plan.tasks}
        self.runs.append(run)
        if run.logical_date:
            insort(self.dated, run, key=attrgetter("date"))
        return run

    def run_of(self, date: datetime | None) -> DagRun | None:
        """The run with this very logical date."""
        index = bisect_left(self.dated, date or datetime.max, key=attrgetter("date"))
        return next((r for r in self.dated[index : index + 1] if r.logical_date == date), None)

    def before(self, run: DagRun) -> DagRun | None:
        """The previous run by logical date. With catchup, Airflow passes over manual runs."""
        skips_manual = self.plan.calendar.catchup
        earlier = self._neighbours(run, -1)
        return next((each for each in earlier if not (skips_manual and each.is_manual)), None)

    def after(self, run: DagRun) -> Iterator[DagRun]:
        """The runs whose previous run this one can be."""
        for each in self._neighbours(run, +1):
            yield each
            if not each.is_manual:
                return

    def _neighbours(self, run: DagRun, step: int) -> Iterator[DagRun]:
        if run.logical_date:
            first = bisect_left(self.dated, run.logical_date, key=attrgetter("date"))
            index = self.dated.index(run, first)
            for other in range(index + step, len(self.dated) if step > 0 else -1, step):
                yield self.dated[other]

    def moments(self) -> list[float]:
        """Each time at which something happened."""
        traces = self.world.values()
        of_runs = (event.time for trace in traces for run in trace.runs for event in run.events)
        return sorted({0, *(event.time for trace in traces for event in trace.events), *of_runs})
