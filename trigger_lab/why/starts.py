"""Why a DAG run exists and has its date, or why there is none."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import cast

from ..dag.states import State
from ..dag.tasks import NOW, TriggerDagRun
from ..engine.calendar import ONCE, Calendar
from ..engine.snapshot import Snapshot
from ..engine.ticks import Cron
from ..engine.trace import DagRun, RunType
from .links import asset_events, task_of, waiting_events, why_not_started
from .words import day, listing, span

PAUSED = "The DAG is paused, so the scheduler creates no run. Unpause it."


def no_run(view: Snapshot) -> str:
    """Why Airflow has not created the run."""
    calendar, condition = view.plan.calendar, view.plan.dag.asset_condition
    if calendar.is_paused:
        lost = " An asset event during the pause is lost, and starts no run later."
        return PAUSED + (lost if condition else "")
    coming = view.dag_run
    if coming and coming.is_late and not coming.started_by:
        return f"The run has not been created yet. It is due on {day(coming.run_after)} UTC."
    is_due = view.plan.dates and not (coming and coming.started_by)
    if is_due or (condition and condition.is_met(waiting_events(view))):
        return f"The run has not been created. {run_slot(view)}"
    is_timed = calendar.timetable() or calendar.schedule == ONCE
    if is_timed or not (calendar.only_waits or calendar.now):
        return " ".join([_not_due(view, calendar), *why_not_started(view)])
    if condition:
        answer = (
            f"No run has started: the DAG waits for asset events. Its schedule is `{condition}`."
        )
    else:
        answer = "The DAG has no schedule, so it runs only when someone triggers it."
    return " ".join([answer, *why_not_started(view)])


def _not_due(view: Snapshot, calendar: Calendar) -> str:
    version, timetable = view.plan.version.name, calendar.timetable()
    at_end = timetable and timetable.at_interval_end
    rule = f"On Airflow {version}, this schedule starts a run " + (
        "once its interval has ended" if at_end else "on its own date"
    )
    if calendar.is_never_due:
        return (
            "No run is ever due. The `start_date` is computed from the present, so it moves each "
            f"time Airflow reads the file. {rule}, and by then the `start_date` has moved past "
            "that run's date. Write a fixed `start_date`."
        )
    due = calendar.first_due(calendar.now) if calendar.now else None
    if due is None:
        return f"No run is due: the DAG's `end_date` is {day(calendar.end)}. Move or remove it."
    if calendar.start_at(due.at) is None:
        return (
            f"No run is due yet. With no `start_date`, Airflow {version} waits for the next "
            f"scheduled time, {day(due.at)} UTC. Wait, or give it a `start_date` in the past."
        )
    return (
        f"No run is due yet. {rule}, and dates none before the `start_date`: the first starts on "
        f"{day(due.at)} UTC. Wait, or move that date back."
    )


def run_slot(view: Snapshot) -> str:
    """Why no further run can start."""
    if view.real:
        hold = view.real.hold if view.time == float("inf") else ""
        return hold or "Nothing that we can see holds it."
    if view.plan.calendar.is_paused:
        return "The DAG is paused. Unpause it."
    running = [view.trace.runs[run.index].ds for run in view.runs if run.state is State.RUNNING]
    still = f", and still running: {listing(running)}" if running else ""
    limit = view.plan.dag.max_active_runs
    return f"`max_active_runs` is {limit}{still}. Raise the limit, or let a run end first."


def run_exists(view: Snapshot) -> list[str]:
    """What started this run, which logical date it has, and why that one."""
    run = cast(DagRun, view.dag_run)
    if run.run_type is RunType.ASSET_TRIGGERED:
        return [*asset_events(view, run), _dated(run, _asset_date(run))]
    if run.run_type is RunType.OPERATOR_TRIGGERED:
        task = cast(TriggerDagRun, run.started_by[0].ti.task)
        is_now = task.logical_date in (NOW, None) and run.logical_date
        reason = "the moment of the trigger" if is_now else "that task's `logical_date` says so"
        return [f"{task_of(run.started_by[0].ti)} triggered this run.", _dated(run, reason)]
    if run.run_type is RunType.MANUAL:
        return [_dated(run, "someone started this run by hand, and gave it that date")]
    return [_dated(run, _scheduled_date(run)), *_catchup(run), *_clock_change(run)]


def _dated(run: DagRun, reason: str) -> str:
    if run.logical_date is None:
        return f"The run has no logical date: {reason}."
    timetable = run.plan.calendar.timetable()
    zone = timetable.zone if isinstance(timetable, Cron) else run.plan.dag.timezone
    local = run.logical_date.replace(tzinfo=UTC).astimezone(zone)
    there = f" ({local:%Y-%m-%d %H:%M} in {zone})" if local.utcoffset() else ""
    return f"The run's logical date is {run.ds} UTC{there}: {reason}."


def _asset_date(run: DagRun) -> str:
    if run.logical_date is None:
        return f"Airflow {run.plan.version.name} gives none to a run that assets start"
    return "the time of its newest asset event" if run.started_by else "it is only an example"


def _scheduled_date(run: DagRun) -> str:
    calendar, timetable = run.plan.calendar, run.plan.calendar.timetable()
    has_start = calendar.start or (calendar.now and run.plan.dag.moving_start)
    if not (calendar.now or (has_start and (timetable or calendar.schedule == ONCE))):
        return "it is only an example"
    if timetable is None:
        return "`@once` takes the `start_date`" if has_start else "`@once` takes the present"
    if timetable.at_interval_end:
        return f"the start of its data interval. It is due when that ends, {day(run.run_after)} UTC"
    if isinstance(timetable, Cron):
        return f"it is one of the times of the schedule `{timetable.expression}`"
    return f"the schedule starts a run every {span(timetable.step.total_seconds())}"


def _catchup(run: DagRun) -> Iterator[str]:
    calendar, version = run.plan.calendar, run.plan.version.name
    default = f", the default on Airflow {version}" if run.plan.dag.catchup is None else ""
    if run.is_late:
        yield "It fell due after the DAG was switched on."
    elif calendar.passed_over:
        yield f"`catchup` is False{default}: only the newest date that is due gets a run."
    elif calendar.now and len(calendar.scheduled) > 1:
        first = calendar.label(calendar.scheduled[0])
        yield f"`catchup` is True{default}: each date of the schedule from {first} on gets a run."


def _clock_change(run: DagRun) -> Iterator[str]:
    cron, date = run.plan.calendar.timetable(), cast(datetime, run.logical_date)
    if not isinstance(cron, Cron) or cron.zone is UTC:
        return
    here, before = (d.replace(tzinfo=UTC).astimezone(cron.zone) for d in (date, cron.before(date)))
    shift = abs(cast(timedelta, here.utcoffset()) - cast(timedelta, before.utcoffset()))
    if not shift:
        return
    yield (
        f"The clocks changed in {cron.zone} since the previous scheduled time. If a schedule "
        "names the hour, a time that comes twice runs only the second time, and a missing time "
        "moves forward with the clocks."
    )
    has_several_minutes = any(sign in cron.expression.split()[0] for sign in "*,-/")
    if shift != timedelta(hours=1) or has_several_minutes:
        yield "Not modelled: for this schedule, Airflow's dates around the change can differ."
