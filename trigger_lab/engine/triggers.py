"""What a TriggerDagRunOperator does to the other DAG, and how it ends."""

from datetime import datetime, time
from math import ceil, inf
from typing import cast

from ..dag.errors import NotModelled
from ..dag.states import FAILED, SKIPPED
from ..dag.tasks import NOW, OWN_DATE, OWN_DAY, TriggerDagRun
from .attempts import BEFORE, KILLED, End
from .starts import Starter
from .trace import Cause, DagRun, RunType, TaskInstance


def trigger(ti: TaskInstance, other: Starter, success: End) -> End | None:
    """Start the run, and give the end of this try. None means that it waits for `ti.target`."""
    task = cast(TriggerDagRun, ti.task)
    failure = success._replace(state=FAILED, calls=BEFORE)
    if task.logical_date in (OWN_DATE, OWN_DAY) and not ti.run.logical_date:
        return failure._replace(cause=Cause.NO_DATE, calls=())
    if task.fail_when_dag_is_paused and other.calendar.is_paused:
        return failure._replace(cause=Cause.TARGET_PAUSED)
    if other.is_cut(ti.events[-1]):
        return success
    if not _reconnects(ti, task):
        date = _date(ti, task, other)
        ti.target = _existing(task, other, date)
        if ti.target is None:
            ti.target = other.trigger(ti.events[-1], date, task.trigger_run_id)
        elif end := _meet_existing(ti, ti.target, other, failure._replace(cause=Cause.RUN_EXISTS)):
            return end
    return None if task.wait_for_completion else success


def _meet_existing(ti: TaskInstance, run: DagRun, other: Starter, failure: End) -> End | None:
    """The run exists already. Clear it if the task asks for that, and else give its end."""
    task, version = cast(TriggerDagRun, ti.task), other.plan.version
    if not task.reset_dag_run:
        state = SKIPPED if task.skip_when_already_exists else FAILED
        return failure._replace(state=state, may_retry=version.existing_run_is_retried)
    has_same_id = run.run_type is RunType.OPERATOR_TRIGGERED and run.run_id == task.trigger_run_id
    if version.reset_needs_same_id and not has_same_id:
        ti.target = None
        return failure
    for each in run.tis(run.instances):
        other.ledger.clear(each, (ti.events[-1],))
    other.reopen(run)
    return None


def _reconnects(ti: TaskInstance, task: TriggerDagRun) -> bool:
    """A retry goes on with the run that it started, unless that one has failed."""
    run = ti.target
    if not (run and run.plan.version.trigger_retry_reconnects):
        return False
    is_fixed = task.trigger_run_id or task.logical_date not in (NOW, None)
    return run.state not in task.failed_states and not (is_fixed and task.reset_dag_run)


def _date(ti: TaskInstance, task: TriggerDagRun, other: Starter) -> datetime | None:
    given, now = task.logical_date, other.moment(other.clock.now)
    if given is None:
        return now if other.plan.version.asset_run_has_date else None
    if isinstance(given, str):
        own = ti.run.logical_date or now
        return {NOW: now, OWN_DATE: own, OWN_DAY: datetime.combine(own, time())}[given]
    if other.calendar.now and given > now:
        raise NotModelled(f"{task.task_id} triggers a run with a date in the future. Move it back.")
    return given


def _existing(task: TriggerDagRun, other: Starter, date: datetime | None) -> DagRun | None:
    """No two runs of a DAG have the same id, or the same logical date."""
    runs = other.trace.runs if task.trigger_run_id else []
    same_id = (run for run in runs if run.run_id == task.trigger_run_id)
    return next(same_id, None) or other.trace.run_of(date)


def end_of_wait(ti: TaskInstance, success: End, now: float) -> End | None:
    """How the try ends if the awaited run stays as it is. None if it never does."""
    task, run = cast(TriggerDagRun, ti.task), cast(DagRun, ti.target)
    version, interval = run.plan.version, task.poke_interval or 1
    pokes = ceil((now - ti.poking_since - success.after) / interval - 1e-9)
    after = success.after + max(pokes, 0 if task.deferrable else 1) * interval  # it sleeps first
    if run.state not in (*task.failed_states, *task.allowed_states):
        after = inf
    times_out = (
        version.execution_timeout_ends_deferral
        if task.deferrable
        else version.trigger_wait_times_out
    )
    if times_out and task.execution_timeout and after > task.execution_timeout:
        return End(task.execution_timeout, FAILED, Cause.EXECUTION_TIMEOUT, KILLED)
    if run.state in task.failed_states:
        may_retry = version.failed_target_is_retried or task.deferrable
        return End(after, FAILED, Cause.TARGET_FAILED, may_retry=may_retry)
    return success._replace(after=after) if after < inf else None
