"""The one place where DAG runs are created: by the clock, by assets, or by a trigger task."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime
from math import inf

from ..dag.errors import LabError
from ..dag.states import FINAL, QUEUED
from ..dag.tasks import Task
from .calendar import MAX_RUNS, Due
from .ledger import Ledger
from .ticks import INSTANT
from .trace import AssetEvent, Cause, DagRun, Event, RunType, TaskInstance

MOST_RUNS_IN_A_LOOP = 20


class Starter:
    """Knows which runs of one DAG are due, and creates them."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.trace, self.clock = ledger, ledger.trace, ledger.clock
        self.plan, self.calendar = ledger.plan, ledger.plan.calendar
        self.condition = self.plan.dag.asset_condition
        self.queued: list[DagRun] = []  # those that exist, and wait to start
        self.first_dates = deque(self.plan.dates)
        self.last_scheduled = max(self.calendar.scheduled, default=None)
        self.due = self._following()

    def next_run(self) -> DagRun | None:
        """The run to start, now that max_active_runs has room for one."""
        if self.calendar.is_paused:
            return None
        if self.queued:
            run = min(self.queued, key=lambda run: run.run_after)
            self.queued.remove(run)
            return run
        return self._by_assets() or self._due_at_start() or self._by_clock()

    # The clock

    def _due_at_start(self) -> DagRun | None:
        while self.first_dates:
            date = self.first_dates.popleft()
            if date in self.calendar.manual:
                return self._create(RunType.MANUAL, date, date)
            if self.condition and not self.calendar.timetable():  # we take its assets as given
                return self._create(RunType.ASSET_TRIGGERED, self._asset_date(date), date)
            if not self.trace.run_of(date):
                return self._create(RunType.SCHEDULED, date, self.calendar.due_at(date))
        return None

    def _by_clock(self) -> DagRun | None:
        """Without catchup, the dates that fell due while there was no room are passed over."""
        now = self.clock.date(self.clock.open_until)
        while self.due and self.due.at <= now:
            self.due = self._following()
            if self.due and self.due.at <= now:
                date, at = self.due
                self.last_scheduled = date
                self.due = self._following()
                if not self.trace.run_of(date):
                    run = self._create(RunType.SCHEDULED, date, at)
                    run.is_late = True
                    return run
        return None

    def _following(self) -> Due | None:
        if not self.calendar.now or self.calendar.is_paused:
            return None
        return self.calendar.next_run(self.last_scheduled, self.clock.date(self.clock.open_until))

    def next_tick(self) -> float:
        """The second at which the schedule's next run falls due."""
        return self.clock.seconds(self.due.at) if self.due else inf

    # Assets

    def receive(self, update: AssetEvent) -> None:
        """Queue an event of an asset that this DAG waits for. A paused DAG loses it."""
        is_awaited = self.condition and update.asset in self.condition.assets
        if is_awaited and not self.calendar.is_paused and not self.is_cut(update.event):
            self.trace.queue.append(update)

    def _by_assets(self) -> DagRun | None:
        queue, condition = self.trace.queue, self.condition
        if not (condition and queue and condition.is_met({update.asset for update in queue})):
            return None
        one_by_one = self.plan.version.run_for_each_asset_event and not condition.has_and
        taken = queue[: 1 if one_by_one else None]
        del queue[: len(taken)]
        at = self.moment(taken[-1].event.time)
        by = tuple(update.event for update in taken)
        return self._create(RunType.ASSET_TRIGGERED, self._asset_date(at), at, by)

    def _asset_date(self, date: datetime) -> datetime | None:
        return date if self.plan.version.asset_run_has_date else None

    # Triggers and clears

    def trigger(self, by: Event, date: datetime | None, run_id: str | None) -> DagRun:
        """The run exists at once, even in a paused DAG, and waits as queued."""
        run = self._create(RunType.OPERATOR_TRIGGERED, date, self.moment(self.clock.now), (by,))
        run.run_id = run_id
        self._queue(run)
        return run

    def reopen(self, run: DagRun) -> None:
        """A finished run in which a task was cleared waits as queued again."""
        if run.state in FINAL:
            self._queue(run)

    def _queue(self, run: DagRun) -> None:
        self.ledger.set_run_state(run, QUEUED, Cause.WAITS_FOR_RUN_SLOT)
        self.queued.append(run)

    # Any run

    def moment(self, seconds: float) -> datetime:
        """That second as a date that no run has. In Airflow, two moments are never the same."""
        date = max(self.clock.date(seconds), self.clock.began + INSTANT)
        while self.trace.run_of(date):
            date += INSTANT
        return date

    def is_cut(self, by: Event) -> bool:
        """DAGs that start each other would never end, so we follow them only so far."""
        is_loop = self.plan.dag.dag_id in by.ti.run.lineage
        self.trace.is_cut |= is_loop and len(self.trace.runs) >= MOST_RUNS_IN_A_LOOP
        return is_loop and self.trace.is_cut

    def _create(
        self, kind: RunType, date: datetime | None, at: datetime, by: tuple[Event, ...] = ()
    ) -> DagRun:
        """A run with an instance of each task whose dates include it."""
        plan, count = self.plan, len(self.trace.runs)
        if count >= 2 * MAX_RUNS:
            raise LabError(f"{plan.dag.dag_id} would get over {count:,} runs. Simulate fewer.")
        run = DagRun(plan, count, at, self.calendar.label(date or at), date, kind, by)
        run.lineage = frozenset([plan.dag.dag_id]).union(*(each.ti.run.lineage for each in by))
        run.is_late = any(each.ti.run.is_late for each in by)
        self.trace.add(run)
        for name, task in plan.tasks.items():
            if self.calendar.includes(task, date):
                for index in self._first_indexes(task, run):
                    self.ledger.add(TaskInstance(task, run, index))
            else:
                self.ledger.count_absent(run, name)
        return run

    def _first_indexes(self, task: Task, run: DagRun) -> Sequence[int]:
        """A map over a literal list has its items from the start. Other tasks have one instance."""
        if task.is_mapped and not task.expands_over:
            return range(self.plan.length(task, run.index)) or [-1]
        return [-1]
