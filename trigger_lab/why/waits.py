"""Why a task has not started: what holds it, and what would free it."""

from typing import cast

from ..engine.snapshot import Snapshot
from ..engine.states import BAD, FINAL, SKIPPED, SUCCESS, State
from ..engine.tasks import Sensor
from ..engine.trace import Cause, Event
from ..words import MEANING, happened, listing, names, span


def waiting(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    """The rest of a sentence that starts with the task's name, and the events that hold it."""
    ti, plan = event.ti, view.plan
    here = type(view)(view.trace, ti.run.index, view.time)
    name = ti.task.task_id
    if here.state is State.QUEUED:
        return f"has no state: its run is queued. {run_slot(view)}", []
    if here.run_event and here.run_event.cause is Cause.DAGRUN_TIMEOUT:
        return "has no state and never will: the run hit its `dagrun_timeout` first.", []
    if event.state is State.SCHEDULED:
        return _slot(here, event)
    if (
        event.state in (State.UP_FOR_RESCHEDULE, State.DEFERRED)
        and event.cause is Cause.POKE_SAID_NO
    ):
        task = cast(Sensor, ti.task)
        how = "the triggerer watches" if task.deferrable else "it pokes again"
        text = f"is {event.state} and holds no slot: {how} every {span(task.poke_interval)}"
        return f"{text} until it is true, or its `timeout` of {span(task.timeout)} is up.", []
    if event.cause is Cause.WAITS_FOR_PAST:
        return _past(here, event)
    needs = {
        Cause.WAITS_FOR_SETUP: (plan.indirect_setups, "it needs its setup, whatever its rule"),
        Cause.WAITS_FOR_SCOPE: (
            plan.teardown_scope,
            "a teardown waits for all work since its setup",
        ),
    }
    rule = f"`{ti.task.trigger_rule}` {MEANING[plan.rule[name]]}"
    table, need = needs.get(event.cause, (plan.parents, rule))
    open_ = [e for n in table[name] for e in here.by_task.get(n, ()) if e.state not in FINAL]
    facts = [happened([(e.ti.name, e.state) for e in open_])] if open_ else []
    absent = [parent for parent in table[name] if parent not in here.by_task]
    text = f"has no state yet: {need}"
    if here.state in FINAL:
        text = f"has no state, as the run ended in a deadlock first: {need}"
    text += f", and {facts[0]}." if facts else "."
    return " ".join([text, *(no_instance(here, parent) for parent in absent[:1])]), open_


def _past(view: Snapshot, event: Event) -> tuple[str, list[Event]]:
    before = type(view)(view.trace, event.ti.run.index - 1, view.time)
    held = [e for e in before.by_task[event.detail] if e.state not in (SUCCESS, SKIPPED)]
    own = event.detail == event.ti.task.task_id
    need = "`depends_on_past` needs it" if own else "`wait_for_downstream` needs its children"
    date = view.trace.runs[before.index].logical_date
    text = (
        f"has no state, though its rule is met: {need} to be successful or skipped in the previous "
        f"run ({date:%Y-%m-%d}), and there {happened([(e.ti.name, e.state) for e in held])}."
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
        text += f"it needs {_slots(task.pool_slots)} and {pool} has {limit.size} in all."
        return f"{text} Enlarge the pool{', or lower `pool_slots`' * (task.pool_slots > 1)}.", []
    several = len({holder.ti.run for holder in holders} | {event.ti.run}) > 1
    who = [f"`{e.ti.name}`" + f" of {e.ti.run.logical_date:%Y-%m-%d}" * several for e in holders]
    verb = "holds" if len(who) == 1 else "hold"
    if limit.pool:
        taken = sum(holder.ti.task.pool_slots for holder in holders)
        text += f"{pool} has {_slots(limit.size)}, and {listing(who)} {verb} {taken}."
    else:
        text += f"`{limit.name}` is {limit.size}"
        text += f", and {listing(who)} {verb} all of that." if who else "."
    sensors = [e.ti.name for e in holders if isinstance(e.ti.task, Sensor)]
    text += (
        f" It starts when enough is free, or if you raise the {'size' if limit.pool else 'limit'}."
    )
    if sensors:
        text += f" With `mode='reschedule'`, {names(sensors)} would let go between pokes."
    return text, []


def _slots(count: float) -> str:
    return f"{count} slot{'s' * (count != 1)}"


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
    running = [run.dag_run for run in view.runs if run.state is State.RUNNING]
    dates = listing([f"{run.logical_date:%Y-%m-%d}" for run in running if run])
    return (
        f"`max_active_runs` is {view.plan.dag.max_active_runs}"
        + (f", and still running: {dates}" if dates else "")
        + ". Finish a run, or raise the limit."
    )
