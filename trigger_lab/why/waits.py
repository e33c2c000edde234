"""Why a task has not started: what holds it, and what would free it."""

from math import inf
from typing import cast

from ..dag.states import BAD, FINAL, GOOD, State
from ..dag.tasks import Sensor
from ..engine.gates import sees_all_items
from ..engine.rules import TABLE
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, TaskInstance
from .words import counted, day, listing, names, span, told


def waiting(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    """The rest of a sentence that starts with the task's name, and the events that hold it."""
    ti, plan = event.ti, view.plan
    here = view if ti.run is view.dag_run else type(view)(view.trace, ti.run.index, view.time)
    name = ti.task_id
    if here.state is State.QUEUED:
        return f"has no state: its run is queued. {run_slot(here)}", []
    if here.run_event and here.run_event.cause is Cause.DAGRUN_TIMEOUT:
        return "has no state and never will: the run hit its `dagrun_timeout` first.", []
    if event.state is State.SCHEDULED:
        return _slot(here, event)
    if event.cause is Cause.CREATED and _hold(here):
        return f"has no state. {_hold(here)}", []
    if event.cause is Cause.POKE_SAID_NO:
        task = cast(Sensor, ti.task)
        how = "the triggerer watches" if task.deferrable else "it pokes again"
        text = f"is {event.state} and holds no slot: {how} every {span(task.poke_interval)}"
        return f"{text} until it is true, or its `timeout` of {span(task.timeout)} is up.", []
    if event.cause is Cause.WAITS_FOR_PAST:
        return _past(here, event)
    table, need = plan.parents, f"`{ti.task.trigger_rule}` {TABLE[plan.rule[name]].meaning}"
    if event.cause is Cause.WAITS_FOR_SETUP:
        table, need = plan.indirect_setups, "it needs its setup, whatever its rule"
    elif event.cause is Cause.WAITS_FOR_SCOPE:
        table, need = plan.teardown_scope, "a teardown waits for all work since its setup"
    open_ = [e for n in table[name] for e in here.by_task.get(n, ()) if e.state not in FINAL]
    if ti.map_index >= 0 and not sees_all_items(plan, ti):
        apart = (e for e in open_ if e.ti.task.mapped_group == ti.task.mapped_group)
        others = {id(e) for e in apart if e.ti.map_index not in (-1, ti.map_index)}
        open_ = [e for e in open_ if id(e) not in others]
    absent = [parent for parent in table[name] if parent not in here.by_task]
    text = f"has no state yet: {need}"
    if here.state in FINAL:
        text = f"has no state, as the run ended in a deadlock first: {need}"
    text += f", and {told(open_)}." if open_ else "."
    return " ".join([text, *(no_instance(here, parent) for parent in absent[:1])]), open_


def _hold(view: Snapshot) -> str:
    """What holds a whole real run. It is known only for the moment at which the run was read."""
    return view.real.hold if view.real and view.time == inf else ""


def _past(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    before = type(view)(view.trace, event.ti.run.index - 1, view.time)
    held = [e for e in before.by_task[event.detail] if e.state not in GOOD]
    own = event.detail == event.ti.task_id
    need = "`depends_on_past` needs it" if own else "`wait_for_downstream` needs its children"
    date = view.trace.runs[before.index].ds
    text = (
        f"has no state, though its rule is met: {need} to be successful or skipped in the previous "
        f"run ({date}), and there {told(held)}."
    )
    if any(e.state in BAD for e in held):
        text += " To free it, clear what failed there so that it runs again, or mark it successful."
    return text, held


def holding(holders: list[Event], waiter: TaskInstance) -> str:
    """Those that have the slots, with their dates and DAGs where those differ."""
    several = len({holder.ti.run.ds for holder in holders} | {waiter.run.ds}) > 1

    def who(ti: TaskInstance) -> str:
        dag = "" if ti.run.plan is waiter.run.plan else f" of the DAG `{ti.run.plan.dag.dag_id}`"
        return f"`{ti.name}`" + (f" of {ti.run.ds}" if several else "") + dag

    return listing([who(holder.ti) for holder in holders])


def _slot(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    text, task = "is scheduled: its rule is met, but ", event.ti.task
    if _hold(view):
        return f"is scheduled. {_hold(view)}", []
    if not (found := view.obstacle(event.ti)):
        return "is scheduled, and waits for a slot.", []
    limit, holders = found
    pool = f"the pool `{limit.pool}`"
    if limit.size is None:
        return f"{text}{pool} does not exist. Create it, or name another.", []
    if limit.pool and task.pool_slots > limit.size:
        text += f"it needs {counted(task.pool_slots, 'slot')} and {pool} has {limit.size} in all."
        lower = ", or lower `pool_slots`" if task.pool_slots > 1 else ""
        return f"{text} Enlarge the pool{lower}.", []
    who = holding(holders, event.ti)
    verb = "holds" if len(holders) == 1 else "hold"
    if limit.pool:
        taken = sum(holder.ti.task.pool_slots for holder in holders)
        text += f"{pool} has {counted(limit.size, 'slot')}"
        text += f", and {who} {verb} {taken}." if who else "."
    else:
        text += f"`{limit.name}` is {limit.size}"
        text += f", and {who} {verb} all of that." if who else "."
    sensors = [e.ti.name for e in holders if isinstance(e.ti.task, Sensor)]
    what = "size" if limit.pool else "limit"
    text += f" It starts when enough is free, or if you raise the {what}."
    if sensors:
        text += f" With `mode='reschedule'`, {names(sensors)} would let go between pokes."
    return text, []


def is_outside_its_dates(view: Snapshot, name: str) -> bool:
    run, task = view.dag_run, view.plan.tasks[name]
    return run is not None and not view.plan.calendar.spans(task, run.logical_date)


def no_instance(view: Snapshot, name: str) -> str:
    """Why this run has no such task."""
    if not (view.dag_run and view.run_event):
        return f"`{name}` has no state. {no_run(view)}"
    if not is_outside_its_dates(view, name):
        return f"`{name}` has no instance in this run, which is unexplained. It may be newer."
    task, date = view.plan.tasks[name], view.dag_run.logical_date
    dag, label = view.plan.dag, view.dag_run.ds
    starts = [(d, whose) for d, whose in ((task.start_date, "task"), (dag.start_date, "DAG")) if d]
    ends = [(d, whose) for d, whose in ((task.end_date, "task"), (dag.end_date, "DAG")) if d]
    early = any(date < start for start, _ in starts)
    limit, whose = max(starts) if early else min(ends)
    setting, side = ("start_date", "before") if early else ("end_date", "after")
    return (
        f"`{name}` has no instance in this run: its date, {label}, is {side} the {whose}'s "
        f"`{setting}` of {day(limit)}. Move that date to include the run."
    )


def no_run(view: Snapshot) -> str:
    """Why Airflow has not created the run."""
    calendar, version = view.plan.calendar, view.plan.version
    if calendar.is_paused:
        return "The DAG is paused, so the scheduler creates no run. Unpause it."
    if view.plan.dates:
        return f"The run has not been created. {run_slot(view)}"
    if calendar.now and calendar.schedule is None:
        return "The DAG has no schedule, so it runs only when someone triggers it."
    if not (calendar.now and calendar.next_due and calendar.next_due > calendar.now):
        return f"No run is due: the DAG's `end_date` is {day(calendar.end)}. Move or remove it."
    if calendar.start is None:
        return (
            f"No run is due yet. With no `start_date`, Airflow {version.name} waits for the next "
            f"tick, on {day(calendar.next_due)}. Wait, or give it a `start_date` in the past."
        )
    rule = (
        "once its interval has ended" if version.run_starts_at_interval_end else "on its own date"
    )
    return (
        f"No run is due yet. Airflow {version.name} starts a run {rule}, and dates none before "
        f"the `start_date`: the first starts on {day(calendar.next_due)}. Wait, or move that "
        "date back."
    )


def run_exists(view: Snapshot) -> list[str]:
    """Why there is this run, where the calendar has decided that."""
    calendar, version, run = view.plan.calendar, view.plan.version, view.dag_run
    if run and run.is_manual:
        absent = [no_instance(view, name) for name in view.plan.order[:1] if not run.instances]
        return ["Someone started this run by hand.", *absent]
    if not (run and (calendar.passed_over or calendar.now)):
        return []
    default = f", the default on Airflow {version.name}" if view.plan.dag.catchup is None else ""
    if calendar.passed_over:
        return [
            f"`catchup` is False{default}: only the newest date that is due, {run.ds}, gets a run."
        ]
    if len(calendar.dates) - len(calendar.manual) < 2:
        return []
    first = calendar.label(calendar.dates[0])
    return [f"`catchup` is True{default}: each date of the schedule from {first} on gets a run."]


def run_slot(view: Snapshot) -> str:
    """Why no further run can start."""
    if view.real:
        return _hold(view) or "Nothing that we can see holds it."
    running = [view.trace.runs[run.index].ds for run in view.runs if run.state is State.RUNNING]
    still = f", and still running: {listing(running)}" if running else ""
    limit = view.plan.dag.max_active_runs
    return f"`max_active_runs` is {limit}{still}. Finish a run, or raise the limit."
