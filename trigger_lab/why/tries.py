"""Sentences for a task that started: how its try went, and why it could start when it did."""

from math import nextafter
from typing import cast

from ..dag.states import FAILED, FINAL, SKIPPED, SUCCESS, State
from ..dag.tasks import Branch, LatestOnly, Sensor, ShortCircuit
from ..engine.attempts import HEARTBEAT_TIMEOUT, End
from ..engine.gates import parents_of
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event
from .links import trigger_failure
from .waits import holding
from .words import names, ruling_in_words, span, time_in, time_of, told_with_time


def own_try(task: str, event: Event) -> str:
    """How the try went. `task` is the subject of the sentence."""
    when = time_of(event)
    if event.cause is Cause.STARTED:
        poking = " and poking" if isinstance(event.ti.task, Sensor) else ""
        return f"{task} has been running{poking} since {when}."
    if event.cause is Cause.EMPTY:
        return f"{task} succeeded at {when}: an empty task needs no slot and no time."
    if event.state is SUCCESS:
        on_try = f" on try {event.try_number}" if event.try_number > 1 else ""
        return f"{task} ran and succeeded{on_try} at {when}{_choice(event)}."
    reason = _reason(event)
    if event.state is State.UP_FOR_RETRY:
        again = time_in(event.ti.run, event.time + event.ti.task.retry_delay)
        return (
            f"{task} is up_for_retry until {again}: {reason}. For its children, it is unfinished."
        )
    if event.state is SKIPPED:
        return f"{task} ran and skipped itself at {when}: {reason}."
    if event.ti.task.retries and event.detail.may_retry:
        return (
            f"{task} ran and failed at {when}, on the last of {event.try_number} tries: {reason}."
        )
    return f"{task} ran and failed at {when}: {reason}."


def _reason(event: Event) -> str:
    """Why a try did not succeed."""
    task, end = event.ti.task, cast(End, event.detail)
    if not end.softened:
        return _error(event, end)
    argument = "never_fail" if cast(Sensor, task).never_fail else "soft_fail"
    error = _error(event, end._replace(state=FAILED, cause=end.softened, may_retry=True))
    return f"{error}, and `{argument}` turns that into a skip"


def _error(event: Event, end: End) -> str:
    task = event.ti.task
    match end.cause:
        case Cause.CODE | Cause.SOFT_FAIL:
            return _raised(end)
        case Cause.FAIL_EXCEPTION:
            return "it raised `AirflowFailException`, which is never retried"
        case Cause.EXECUTION_TIMEOUT:
            return f"it ran past its `execution_timeout` of {span(task.execution_timeout or 0)}"
        case Cause.HEARTBEAT_TIMEOUT:
            return f"its worker died, and {span(HEARTBEAT_TIMEOUT)} passed without a heartbeat"
        case Cause.SENSOR_TIMEOUT:
            timeout = span(cast(Sensor, task).timeout)
            return f"its condition was not met within its `timeout` of {timeout}"
        case Cause.RUN_EXISTS | Cause.TARGET_FAILED | Cause.TARGET_PAUSED | Cause.NO_DATE:
            return trigger_failure(event)
    children = list(task.dag.children(task.task_id))
    examples = f", such as {names(children)}" if children else ""
    return f"it returned {_returned(end)}, but a branch must return task ids of its DAG{examples}"


def _raised(end: End) -> str:
    in_hook = end.calls and end.calls[-1] in ("pre_execute", "post_execute")
    place = f"`{end.calls[-1]}`" if in_hook else "code"
    error = "`AirflowSkipException`" if end.state is SKIPPED else "an error"
    return f"its {place} raised {error}"


def _returned(end: End) -> str:
    ids = cast(tuple[str, ...], end.returned or ())
    return names([name.replace("`", "'") for name in ids]) or "nothing"


def _choice(event: Event) -> str:
    task, end = event.ti.task, cast(End, event.detail)
    if isinstance(task, Branch):
        return f", and picked {_returned(end)}"
    if isinstance(task, ShortCircuit) and not end.returned:
        skipped = "all downstream tasks" if task.ignore_downstream_trigger_rules else "its children"
        return f", and returned False, which skips {skipped}"
    if isinstance(task, LatestOnly) and not end.returned:
        return ", and found that this is not the latest run"
    return ""


def rule_and_parents(view: Snapshot, event: Event) -> str:
    """The rule behind this event, and the parents that decided it."""
    facts = told_with_time(event.by) or "none of its parents has an instance in this run"
    parents = parents_of(view.plan, event.ti) if event.detail.early else []
    late = [parent.name for parent in parents if parent.at(event.time).state not in FINAL]
    return ruling_in_words(event.ti.task.trigger_rule, view.plan.version, event.detail, facts, late)


def why_it_started(view: Snapshot, scheduled: Event) -> list[str]:
    """What let the task start, and what else it had to wait for."""
    ti = scheduled.ti
    if view.plan.parents[ti.task_id]:
        sentences = [f"It was allowed to start: {rule_and_parents(view, scheduled)}."]
    else:
        sentences = ["It has no parents, so no trigger rule held it back."]
    index = next(index for index, event in enumerate(ti.events) if event is scheduled)
    if ti.events[index - 1].cause is Cause.WAITS_FOR_PAST:
        sentences.append(f"It also waited for the previous run, until {time_of(scheduled)}.")
    if index + 1 < len(ti.events) and ti.events[index + 1].time > scheduled.time:
        sentences += _waited_for_slot(view, scheduled, ti.events[index + 1])
    return sentences


def _waited_for_slot(view: Snapshot, scheduled: Event, queued: Event) -> list[str]:
    ti, when = scheduled.ti, time_of(queued)
    at_first = view.at(scheduled.time).obstacle(ti)
    if not at_first:
        return []
    limit, holders = at_first
    name = f"the pool `{limit.pool}`" if limit.pool else f"`{limit.name}`"
    if not holders:
        return [f"Before it started, {name} made it wait until {when}."]
    _, last_holders = view.at(nextafter(queued.time, 0)).obstacle(ti) or at_first
    first_tis = {holder.ti for holder in holders}
    first = holding(holders, ti)
    later = holding([holder for holder in last_holders if holder.ti not in first_tis], ti)
    if later:
        held = (
            f"Before it started, {name} made it wait until {when}. At first {first} had the "
            f"slots, and in the end {later}."
        )
    else:
        held = f"Before it started, {name} made it wait until {when}: {first} had the slots."
    return [held, *_went_first(scheduled, holders)]


def _went_first(scheduled: Event, holders: list[Event]) -> list[str]:
    """Name a task that got its slot at the same moment, through a higher priority weight."""
    own = scheduled.ti.run.plan.weight[scheduled.ti.task_id]
    for holder in holders:
        weight = holder.ti.run.plan.weight[holder.ti.task_id]
        if holder.time >= scheduled.time and weight > own:
            name = holder.ti.name
            return [f"`{name}` went first, because its priority weight is {weight} against {own}."]
    return []
