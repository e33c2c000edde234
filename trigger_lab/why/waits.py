"""Why a task has not started: what holds it, and what would free it."""

from collections.abc import Sequence
from datetime import datetime
from math import inf
from typing import NamedTuple, cast

from ..dag.states import BAD, FINAL, GOOD, State
from ..dag.tasks import Sensor, Task
from ..engine.calendar import Calendar
from ..engine.gates import sees_all_items
from ..engine.rules import TABLE
from ..engine.slots import Limit
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, DagRun, Event, TaskInstance
from .starts import no_run, run_slot
from .words import counted, day, listing, names, span, told


class Waiting(NamedTuple):
    """`words` follow the task's name. `held_by` are the events of the tasks that it waits for."""

    words: str
    held_by: Sequence[Event] = ()


def waiting(view: Snapshot, event: Event) -> Waiting:
    """Why the task of this event has not started."""
    if event.ti.run is not view.dag_run:
        view = type(view)(view.trace, event.ti.run.index, view.time)
    if view.state is State.QUEUED:
        return Waiting(f"has no state: its run is queued. {run_slot(view)}")
    if view.run_event and view.run_event.cause is Cause.DAGRUN_TIMEOUT:
        return Waiting("has no state and never will: the run hit its `dagrun_timeout` first.")
    if event.state is State.SCHEDULED:
        return Waiting(_for_slot(view, event.ti))
    if event.cause is Cause.CREATED and _hold(view):
        return Waiting(f"has no state. {_hold(view)}")
    if event.cause is Cause.POKE_SAID_NO:
        return Waiting(_between_pokes(event))
    if event.cause is Cause.WAITS_FOR_PAST:
        return _for_past(view, event)
    return _for_upstream(view, event)


def _between_pokes(event: Event) -> str:
    sensor = event.ti.task
    if not isinstance(sensor, Sensor):
        return "is deferred and holds no slot. The triggerer checks the run that it triggered."
    how = "The triggerer checks" if sensor.deferrable else "The sensor pokes"
    return (
        f"is {event.state} and holds no slot. {how} every {span(sensor.poke_interval)}, "
        f"until the condition is met or the `timeout` of {span(sensor.timeout)} runs out."
    )


def _for_upstream(view: Snapshot, event: Event) -> Waiting:
    need, upstream = _need(view, event)
    unfinished = _unfinished(view, event.ti, upstream)
    reason = f"{need}, and {told(unfinished)}" if unfinished else need
    if view.state in FINAL:
        words = f"has no state, because the run ended in a deadlock first: {reason}."
    else:
        words = f"has no state yet: {reason}."
    absent = [name for name in upstream if name not in view.by_task]
    if absent:
        return Waiting(f"{words} {no_instance(view, absent[0])}", unfinished)
    return Waiting(words, unfinished)


def _need(view: Snapshot, event: Event) -> tuple[str, list[str]]:
    """What the task needs, in words, and of which tasks."""
    plan, name = view.plan, event.ti.task_id
    if event.cause is Cause.WAITS_FOR_SETUP:
        return "with any trigger rule it needs its setup", plan.indirect_setups[name]
    if event.cause is Cause.WAITS_FOR_SCOPE:
        return "a teardown waits for all tasks between its setup and itself", plan.teardown_scope[
            name
        ]
    return f"`{event.ti.task.trigger_rule}` {TABLE[plan.rule[name]].meaning}", plan.parents[name]


def _unfinished(view: Snapshot, ti: TaskInstance, upstream: list[str]) -> list[Event]:
    events = [event for name in upstream for event in view.by_task.get(name, ())]
    events = [event for event in events if event.state not in FINAL]
    if ti.map_index < 0 or sees_all_items(view.plan, ti):
        return events
    return [event for event in events if not is_other_item(event.ti, ti)]


def is_other_item(other: TaskInstance, ti: TaskInstance) -> bool:
    """Whether `other` is in the mapped group of `ti`, but for another item of the list."""
    is_same_group = other.task.mapped_group == ti.task.mapped_group
    return is_same_group and other.map_index not in (-1, ti.map_index)


def _hold(view: Snapshot) -> str:
    """What holds a whole real run. It is known only for the moment at which the run was read."""
    return view.real.hold if view.real and view.time == inf else ""


def looks_back_by(event: Event) -> str:
    """The argument behind a wait for the previous run."""
    is_own = event.detail == event.ti.task_id and event.ti.task.depends_on_past
    return "depends_on_past" if is_own else "wait_for_downstream"


def _for_past(view: Snapshot, event: Event) -> Waiting:
    before = type(view)(view.trace, cast(DagRun, view.trace.before(event.ti.run)).index, view.time)
    held = [e for e in before.by_task[event.detail] if e.state not in GOOD]
    whom = "it" if event.detail == event.ti.task_id else "its children"
    need = f"`{looks_back_by(event)}` needs {whom}"
    date = view.trace.runs[before.index].ds
    text = (
        f"has no state, although its trigger rule is met: {need} to be successful or skipped in "
        f"the previous run ({date}). In that run, {told(held)}."
    )
    if any(e.state in BAD for e in held):
        text += " Clear the failed task in that run, or mark it as success."
    return Waiting(text, held)


def holding(holders: list[Event], waiter: TaskInstance) -> str:
    """Those that have the slots, with their dates and DAGs where those differ."""
    several = len({holder.ti.run.ds for holder in holders} | {waiter.run.ds}) > 1

    def who(ti: TaskInstance) -> str:
        dag = "" if ti.run.plan is waiter.run.plan else f" of the DAG `{ti.run.plan.dag.dag_id}`"
        return f"`{ti.name}`" + (f" of {ti.run.ds}" if several else "") + dag

    return listing([who(holder.ti) for holder in holders])


def _for_slot(view: Snapshot, ti: TaskInstance) -> str:
    if _hold(view):
        return f"is scheduled. {_hold(view)}"
    obstacle = view.obstacle(ti)
    if not obstacle:
        return "is scheduled, and waits for a slot."
    limit, holders = obstacle
    reason = _never_fits(ti, limit) or _full(ti, limit, holders)
    return f"is scheduled: its trigger rule is met, but {reason}"


def _never_fits(ti: TaskInstance, limit: Limit) -> str | None:
    pool, slots = limit.pool, ti.task.pool_slots
    if limit.size is None:
        return f"the pool `{pool}` does not exist. Create it, or use another pool."
    if not pool or slots <= limit.size:
        return None
    other_fix = ", or lower `pool_slots`" if slots > 1 else ""
    return (
        f"it needs {counted(slots, 'slot')} and the pool `{pool}` has {limit.size} in total. "
        f"Add slots to the pool{other_fix}."
    )


def _full(ti: TaskInstance, limit: Limit, holders: list[Event]) -> str:
    if limit.pool:
        size = f"the pool `{limit.pool}` has {counted(limit.size or 0, 'slot')}"
        taken = counted(sum(holder.ti.task.pool_slots for holder in holders), "slot")
        advice = "The task starts when enough slots are free, or when you add slots to the pool."
    else:
        size = f"`{limit.name}` is {limit.size}"
        taken = counted(len(holders), "slot")
        advice = "The task starts when a slot is free, or when you raise the limit."
    hold = "holds" if len(holders) == 1 else "hold"
    sentences = [
        f"{size}, and {holding(holders, ti)} {hold} {taken}." if holders else f"{size}.",
        advice,
    ]
    sensors = [holder.ti.name for holder in holders if isinstance(holder.ti.task, Sensor)]
    if sensors:
        sentences.append(
            f"With `mode='reschedule'`, {names(sensors)} would release the slot between pokes."
        )
    return " ".join(sentences)


def is_outside_its_dates(view: Snapshot, name: str) -> bool:
    run, task = view.dag_run, view.plan.tasks[name]
    return run is not None and not view.plan.calendar.spans(task, run.logical_date)


def no_instance(view: Snapshot, name: str) -> str:
    """Why this run has no such task."""
    if not (view.dag_run and view.run_event):
        return f"`{name}` has no state. {no_run(view)}"
    if not is_outside_its_dates(view, name):
        return f"`{name}` has no instance in this run, which is unexplained. The task may be new."
    date = cast(datetime, view.dag_run.logical_date)
    reason = _outside_dates(view.plan.tasks[name], view.plan.calendar, date)
    return (
        f"`{name}` has no instance in this run: the run's date, {view.dag_run.ds}, is {reason}. "
        "Change that setting to include the run."
    )


def _outside_dates(task: Task, calendar: Calendar, date: datetime) -> str:
    """The date of the task or of its DAG that leaves this run out."""
    for whose, start in (("task", task.start_date), ("DAG", calendar.dag_start)):
        if start and date < start:
            return f"before the {whose}'s `start_date` of {day(start)}"
    ends = (("task", task.end_date), ("DAG", calendar.dag.end_date))
    end, whose = min((end, whose) for whose, end in ends if end)
    return f"after the {whose}'s `end_date` of {day(end)}"
