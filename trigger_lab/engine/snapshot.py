"""One DAG run of a trace, as it stands at one moment."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from math import inf
from typing import NoReturn, Self

from ..dag.arguments import seconds
from ..dag.errors import LabError, unknown
from ..dag.parameters import check_types
from ..dag.states import FINAL, NONE, RUNNING, SKIPPED, SUCCESS, State
from .attempts import BEFORE, CALLBACKS, End
from .slots import Limit
from .timing import other_states
from .trace import Cause, DagRun, Event, Real, RunEvent, RunType, TaskInstance, Trace


class NoSuchInstance(LabError, KeyError):
    __str__ = LabError.__str__  # a KeyError would put it in quotes


class StatesByName(dict[str, State]):
    def __missing__(self, name: str) -> NoReturn:
        if f"{name}[0]" in self:
            raise NoSuchInstance(
                f"{name} is mapped, so each item has a state, as in states['{name}[0]']. To ask "
                f"about them all, write run.any_in({name!r}, 'failed') or "
                f"run.all_in({name!r}, 'success')."
            )
        raise NoSuchInstance(str(unknown("task instance", name, self)))


class Snapshot:
    """Reads a trace. Nothing here decides a state."""

    def __init__(self, trace: Trace, index: int = -1, time: float = inf) -> None:
        self.trace, self.plan, self.time = trace, trace.plan, time
        self.dag_run: DagRun | None = trace.runs[index] if trace.runs[index:] else None
        self.index = self.dag_run.index if self.dag_run else index

    def at(self, time: float) -> Self:
        """The same run as it stood this many seconds in."""
        return type(self)(self.trace, self.index, time if time == inf else seconds("time", time))

    @property
    def runs(self) -> list[Self]:
        """Every DAG run that Airflow has created, oldest first."""
        created = (run for run in self.trace.runs if run.events[0].time <= self.time)
        return [type(self)(self.trace, run.index, self.time) for run in created]

    @cached_property
    def run_event(self) -> RunEvent | None:
        """The newest change in the state of the DAG run: None if it is not created yet."""
        events = self.dag_run.events if self.dag_run else []
        return next((event for event in reversed(events) if event.time <= self.time), None)

    @property
    def state(self) -> State:
        """The state of the DAG run: "none" if Airflow has not created it."""
        return self.run_event.state if self.run_event else NONE

    @property
    def logical_date(self) -> datetime | None:
        """The run's logical date, in UTC. On Airflow 3, a run that assets start has none."""
        date = self.dag_run.logical_date if self.dag_run else None
        return date.replace(tzinfo=UTC) if date else None

    @property
    def run_type(self) -> RunType | None:
        """What started it: "scheduled", "manual", "asset_triggered" or "operator_triggered"."""
        return self.dag_run.run_type if self.dag_run else None

    @property
    def started_by(self) -> tuple[Event, ...]:
        """The events of the tasks that started this run, by their assets or by a trigger."""
        return self.dag_run.started_by if self.dag_run else ()

    @property
    def emitted(self) -> list[str]:
        """The name of the asset, for each event that this run has emitted so far."""
        emitted = self.dag_run.emitted if self.dag_run else []
        return [asset.name for asset, event in emitted if event.time <= self.time]

    @property
    def started(self) -> list[Self]:
        """The runs that this one has started so far, by its assets or by a trigger."""
        return [
            type(self)(trace, run.index, self.time)
            for trace in self.trace.world.values()
            for run in trace.runs
            if any(by.ti.run is self.dag_run for by in run.started_by)
            and run.events[0].time <= self.time
        ]

    @cached_property
    def by_task(self) -> dict[str, list[Event]]:
        """The newest event of each task instance, by task id."""
        if not (self.dag_run and self.run_event):
            return {}
        if self.time == inf:
            return {n: [ti.events[-1] for ti in tis] for n, tis in self.dag_run.instances.items()}
        return {
            name: [ti.at(self.time) for ti in tis]
            if tis[0].events[0].time <= self.time
            else [self.dag_run.unexpanded[name].at(self.time)]
            for name, tis in self.dag_run.instances.items()
        }

    @cached_property
    def newest(self) -> dict[str, Event]:
        """The newest event of each task instance, by its name."""
        return {event.ti.name: event for events in self.by_task.values() for event in events}

    @cached_property
    def states(self) -> dict[str, State]:
        """Each task's state. Mapped instances are name[0], name[1], ..."""
        if not self.run_event:
            return StatesByName.fromkeys(self.plan.tasks, NONE)
        return StatesByName({name: event.state for name, event in self.newest.items()})

    def any_in(self, task_id: str, *states: str) -> bool:
        """Whether the task, or any of its items, is in one of these states. A typo is an error."""
        return any(self._are_in(task_id, states))

    def all_in(self, task_id: str, *states: str) -> bool:
        """Whether the task, or each of its items, is in one of these states. A typo is an error."""
        return all(self._are_in(task_id, states))

    def _are_in(self, task_id: str, states: tuple[str, ...]) -> list[bool]:
        self.plan.dag.get_task(task_id)
        known = [state.value for state in State]
        for state in states or [None]:
            if state not in known:
                raise unknown("state", state, known)
        found = [event.state for event in self.by_task.get(task_id, ())] or [NONE]
        return [state in states for state in found]

    @property
    def tries(self) -> dict[str, int]:
        """Each task's try_number: 0 if it was never scheduled.

        After Airflow 3.1, a task that is up_for_retry already shows the number of its next try.
        """
        counts_next_try = self.plan.version.try_counts_before_retry
        return {
            name: event.try_number + (counts_next_try and event.state is State.UP_FOR_RETRY)
            for name, event in self.newest.items()
        }

    @property
    def real(self) -> Real | None:
        """Set if this run was not simulated, but read from an Airflow."""
        return self.dag_run.real if self.dag_run else None

    @property
    def stuck(self) -> bool:
        """Whether this run never finishes. Of a real run, nobody knows."""
        return self.dag_run is not None and self.dag_run.state not in FINAL and not self.real

    @cached_property
    def timing(self) -> dict[str, set[State]]:
        """The tasks that timing decides, each with the other states it could end in.

        An empty set means that timing decides only whether the task's code runs.
        """
        return other_states(self.trace, self.dag_run) if self.dag_run and not self.real else {}

    @property
    def events(self) -> list[Event]:
        """Every state change of every run so far, in order, each with its time and cause."""
        return [event for event in self.trace.events if event.time <= self.time]

    def history(self, name: str) -> list[Event]:
        """The events of one task in this run so far, such as "load" or "load[1]"."""
        check_types(task_id=name)
        if name not in self.newest:
            raise unknown("task instance", name, self.newest)
        return [event for event in self.newest[name].ti.events if event.time <= self.time]

    def calls(self, task_id: str | None = None) -> list[str]:
        """The hooks and callbacks that fire, in order, if set: a task's, or else the DAG's."""
        if task_id is None:
            return self._dag_calls()
        calls: list[str] = []
        for event in self.history(task_id):
            if event.state is RUNNING:
                calls += BEFORE
            elif isinstance(event.detail, End) and event.state in CALLBACKS:
                calls[-len(BEFORE) :] = [*event.detail.calls, CALLBACKS[event.state]]
                if event.state is SKIPPED and self.plan.version.success_callback_after_skip:
                    calls.append(CALLBACKS[SUCCESS])
        return calls

    def _dag_calls(self) -> list[str]:
        events = self.dag_run.events if self.dag_run else []
        return [CALLBACKS[e.state] for e in events if e.state in FINAL and e.time <= self.time]

    def obstacle(self, ti: TaskInstance) -> tuple[Limit, list[Event]] | None:
        """The limit that holds a scheduled task back, and the tasks that have its slots."""
        for since, limit in reversed(ti.line.held_by if ti.line else []):
            if since <= self.time:
                return limit, list(self._holders(limit))
        return None

    def _holders(self, limit: Limit) -> Iterator[Event]:
        """The newest event of each task that has slots of this limit, in any run of any DAG."""
        for trace in self.trace.world.values():
            for run in type(self)(trace, -1, self.time).runs:
                for event in run.newest.values():
                    line = event.ti.line
                    if event.state in limit.held_in and line and limit in line.needs:
                        yield event

    def ran(self, task_id: str) -> bool:
        """Whether the code of this task, or of an item such as "load[1]", has started."""
        task = str(task_id).partition("[")[0]
        if task not in self.plan.tasks:
            raise unknown("task", task_id, self.plan.tasks)
        instances = (e.ti for e in self.by_task.get(task, ()) if task_id in (task, e.ti.name))
        started = (Cause.STARTED, Cause.EMPTY)
        return any(e.cause in started and e.time <= self.time for t in instances for e in t.events)
