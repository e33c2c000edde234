"""Why a task has not started: what holds it, and what would free it."""

from typing import cast

from ..dag.states import BAD, FINAL, GOOD, State
from ..dag.tasks import Sensor
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event
from .words import MEANING, counted, listing, names, span, told


def waiting(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    """The rest of a sentence that starts with the task's name, and the events that hold it."""
    ti, plan = event.ti, view.plan
    here = type(view)(view.trace, ti.run.index, view.time)
    name = ti.task_id
    if here.state is State.QUEUED:
        return f"has no state: its run is queued. {run_slot(view)}", []
    if here.run_event and here.run_event.cause is Cause.DAGRUN_TIMEOUT:
        return "has no state and never will: the run hit its `dagrun_timeout` first.", []
    if event.state is State.SCHEDULED:
        return _slot(here, event)
    if event.cause is Cause.POKE_SAID_NO:
        task = cast(Sensor, ti.task)
        how = "the triggerer watches" if task.deferrable else "it pokes again"
        text = f"is {event.state} and holds no slot: {how} every {span(task.poke_interval)}"
        return f"{text} until it is true, or its `timeout` of {span(task.timeout)} is up.", []
    if event.cause is Cause.WAITS_FOR_PAST:
        return _past(here, event)
    table, need = plan.parents, f"`{ti.task.trigger_rule}` {MEANING[plan.rule[name]]}"
    if event.cause is Cause.WAITS_FOR_SETUP:
        table, need = plan.indirect_setups, "it needs its setup, whatever its rule"
    elif event.cause is Cause.WAITS_FOR_SCOPE:
        table, need = plan.teardown_scope, "a teardown waits for all work since its setup"
    open_ = [e for n in table[name] for e in here.by_task.get(n, ()) if e.state not in FINAL]
    absent = [parent for parent in table[name] if parent not in here.by_task]
    text = f"has no state yet: {need}"
    if here.state in FINAL:
        text = f"has no state, as the run ended in a deadlock first: {need}"
    text += f", and {told(open_)}." if open_ else "."
    return " ".join([text, *(no_instance(here, parent) for parent in absent[:1])]), open_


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


def _slot(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    text, task = "is scheduled: its rule is met, but ", event.ti.task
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
    several = len({holder.ti.run for holder in holders} | {event.ti.run}) > 1
    who = [f"`{e.ti.name}`" + (f" of {e.ti.run.ds}" if several else "") for e in holders]
    verb = "holds" if len(who) == 1 else "hold"
    if limit.pool:
        taken = sum(holder.ti.task.pool_slots for holder in holders)
        text += f"{pool} has {counted(limit.size, 'slot')}, and {listing(who)} {verb} {taken}."
    else:
        text += f"`{limit.name}` is {limit.size}"
        text += f", and {listing(who)} {verb} all of that." if who else "."
    sensors = [e.ti.name for e in holders if isinstance(e.ti.task, Sensor)]
    what = "size" if limit.pool else "limit"
    text += f" It starts when enough is free, or if you raise the {what}."
    if sensors:
        text += f" With `mode='reschedule'`, {names(sensors)} would let go between pokes."
    return text, []


def no_instance(view: Snapshot, name: str) -> str:
    """Why this run has no such task."""
    if not (view.dag_run and view.run_event):
        return f"`{name}` has no state. {no_run(view)}"
    task, date = view.plan.tasks[name], view.dag_run.logical_date
    early = task.start_date is not None and date < task.start_date
    setting, side = ("start_date", "before") if early else ("end_date", "after")
    return (
        f"`{name}` has no instance in this run: its date, {date:%Y-%m-%d}, is {side} the task's "
        f"`{setting}` of {getattr(task, setting):%Y-%m-%d}. Move that date to include the run."
    )


def no_run(view: Snapshot) -> str:
    """Why Airflow has not created the run."""
    dag, version = view.plan.dag, view.plan.version
    if dag.is_paused_upon_creation:
        return "The DAG is paused, so the scheduler creates no run. Unpause it."
    if view.plan.dates:
        return f"The run has not been created. {run_slot(view)}"
    if dag.end_date and dag.end_date < view.plan.latest:
        return f"No run is due: the DAG's `end_date` is {dag.end_date:%Y-%m-%d}. Move or remove it."
    rule = "once its day has ended" if version.run_starts_at_interval_end else "on its own date"
    return (
        f"No run is due yet. Airflow {version.name} starts a run {rule}, and the first date is the "
        "`start_date`. Wait, or move that date back."
    )


def run_slot(view: Snapshot) -> str:
    """Why no further run can start."""
    running = [view.trace.runs[run.index].ds for run in view.runs if run.state is State.RUNNING]
    still = f", and still running: {listing(running)}" if running else ""
    limit = view.plan.dag.max_active_runs
    return f"`max_active_runs` is {limit}{still}. Finish a run, or raise the limit."
