"""Why a task is in its state: one sentence for each event, from the newest back to the first."""

from collections.abc import Iterable, Sequence
from math import nextafter
from typing import cast

from ..dag.errors import unknown
from ..dag.states import FAILED, FINAL, NONE, SKIPPED, SUCCESS, State
from ..dag.tasks import Branch, LatestOnly, Sensor, ShortCircuit
from ..engine.attempts import HEARTBEAT_TIMEOUT, End
from ..engine.gates import parents_of
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event
from .explanation import Explanation, notes_on
from .missed import missed
from .real import Report, unexplained
from .waits import holding, no_instance, waiting
from .words import names, ruling_in_words, span, time_in, time_of, told

LONGEST_CHAIN = 5
RANKS = {SUCCESS: 4, SKIPPED: 3, State.UPSTREAM_FAILED: 2, FAILED: 1}


def explain_task(view: Snapshot, name: str) -> Explanation:
    """The answer for a task, or for one instance of a mapped task such as "load[1]"."""
    if not isinstance(name, str) or (name not in view.newest and name not in view.plan.tasks):
        raise unknown("task", name, [*view.plan.tasks, *view.newest])
    if name not in view.newest and name not in view.by_task:
        return Explanation([no_instance(view, name)], notes_on(view, name))
    lines = []
    if name in view.newest:
        event = view.newest[name]
    else:
        instances = view.by_task[name]
        lines.append(f"`{name}` is mapped: {told(instances)}.")
        event = most_telling(instances)
    chain, edges = causes(view, event)
    lines.append(sentence(view, chain.pop(0)))
    if len(chain) > LONGEST_CHAIN:
        lines.append(sentence(view, chain[0], brief=True))
        lines.append(f"It goes on like this through {len(chain) - 3} more tasks.")
        chain = chain[-2:]
    lines += [sentence(view, link, brief=True) for link in chain]
    return Explanation(
        [*lines, *missed(view, event, scheduling(event) or event)],
        notes_on(view, event.ti.task_id),
        edges,
    )


def most_telling(events: Iterable[Event]) -> Event:
    """The one to follow: what holds things up or failed says more than what succeeded."""
    return min(events, key=lambda event: RANKS.get(event.state, 0))


def causes(view: Snapshot, event: Event) -> tuple[list[Event], set[tuple[str, str]]]:
    """The chain of events back to the first cause, and the edges along which they acted."""
    chain, edges, met = [event], set[tuple[str, str]](), {id(event)}
    while True:
        start = scheduling(event)
        by = start.by if start else grounds(view, event)
        # A task that ran is its own cause, unless it is the one that was asked about.
        if not by or (start and len(chain) > 1):
            return chain, edges
        if event.ti.run is view.dag_run:
            edges |= {(cause.ti.task_id, event.ti.task_id) for cause in by}
        event = most_telling(by)
        if id(event) in met or (start and event.state is SUCCESS):
            return chain, edges
        met.add(id(event))
        chain.append(event)


def grounds(view: Snapshot, event: Event) -> Sequence[Event]:
    """The events that gave a task this state, or that keep it waiting."""
    return waiting(view, event)[1] if is_waiting(event) else event.by


def is_waiting(event: Event) -> bool:
    states = (NONE, State.SCHEDULED, State.UP_FOR_RESCHEDULE, State.DEFERRED)
    return event.state in states and event.cause not in (Cause.REPORTED, Cause.UNEXPLAINED)


def scheduling(event: Event) -> Event | None:
    """For an event of a task's own try: the ruling that let the task start."""
    own = (Cause.STARTED, Cause.EMPTY, Cause.REPORTED)
    if event.cause not in own and not isinstance(event.detail, End):
        return None
    rulings = (e for e in reversed(event.ti.events) if e.cause in (Cause.RULE, Cause.TEARDOWN_RULE))
    return next((e for e in rulings if e.state is State.SCHEDULED and e.time <= event.time), None)


def sentence(view: Snapshot, event: Event, brief: bool = False) -> str:
    """One event and its cause. `brief` leaves out why a task that ran was allowed to."""
    ti, when = event.ti, time_of(event)
    who = f"`{ti.name}`" + ("" if ti.run is view.dag_run else f" of {ti.run.ds}")
    if event.cause is Cause.UNEXPLAINED:
        return f"{who} {unexplained(view, event)}"
    if is_waiting(event):
        return f"{who} {waiting(view, event)[0]}"
    start = scheduling(event)
    if start or isinstance(event.detail, Report):
        text = event.detail.cause if isinstance(event.detail, Report) else _ending(event)
        return f"{who} {text}" + (f" {_permission(view, start)}" if start and not brief else "")
    by, state = event.by, event.state
    match event.cause:
        case Cause.RULE | Cause.TEARDOWN_RULE:
            how = "was skipped by its own rule" if state is SKIPPED else "is upstream_failed"
            text = f"{how} and never ran: {_rule(view, event)}."
        case Cause.SETUP:
            text = f"is {state}, whatever its rule: it needs its setup, and {_facts(by)}."
        case Cause.SAW_NO_ITEM:
            text = f"is {state} and never ran, whatever its parents did. Airflow "
            text += f"{view.plan.version.name} judged it before expanding it, found no item of "
            text += f"theirs to count, and `{ti.task.trigger_rule}` needs a success."
        case Cause.NO_LIST:
            facts = _facts(by) if by else "the task that makes it has no instance"
            if by and by[0].cause is Cause.MARKED and by[0].state is SUCCESS:
                facts = f"`{by[0].ti.name}` was only marked successful and returned nothing"
            text = f"is {state}, whatever its rule: it has no list to map over, as {facts}."
        case Cause.EMPTY_LIST:
            text = "was skipped: the list that it maps over is empty."
            if mapped := [n for n in ti.task.expands_over if view.plan.tasks[n].is_mapped]:
                text += f" Only the successful items of {names(mapped)} count."
        case Cause.FORCED_SKIP:
            text = f"was skipped by `{by[0].ti.name}` at {when}. This skip is forced: "
            text += f"its own rule, `{ti.task.trigger_rule}`, had no say.{_overwritten(event)}"
        case Cause.FAIL_FAST:
            was = "marked failed while it ran" if state is FAILED else "skipped"
            text = f"was {was}: the DAG has `fail_fast=True`, and {_facts(by)}."
        case Cause.DAGRUN_TIMEOUT:
            text = "was skipped: it was unfinished when the run hit its `dagrun_timeout` "
            text += f"at {when}."
        case _:
            mark = "successful" if state is SUCCESS else "failed"
            text = f"was marked {mark} by hand at {when}; its code did not run again."
    return f"{who} {text}"


def _facts(events: tuple[Event, ...]) -> str:
    text = told(events)
    timed = len(events) == 1 and events[0].state in (SUCCESS, FAILED, SKIPPED)
    timed = timed and events[0].cause is not Cause.UNEXPLAINED  # a mark keeps the old time
    return text + (f" at {time_of(events[0])}" if timed else "")


def _rule(view: Snapshot, event: Event) -> str:
    """The rule, and the parents that decided it."""
    facts = _facts(event.by) or "none of its parents has an instance in this run"
    parents = parents_of(view.plan, event.ti) if event.detail.early else []
    late = [parent.name for parent in parents if parent.at(event.time).state not in FINAL]
    return ruling_in_words(event.ti.task.trigger_rule, view.plan.version, event.detail, facts, late)


def _permission(view: Snapshot, start: Event) -> str:
    ti, text = start.ti, "It has no parents, so no rule held it back."
    if view.plan.parents[ti.task_id]:
        text = f"It was allowed to start: {_rule(view, start)}."
    index = next(index for index, event in enumerate(ti.events) if event is start)
    if ti.events[index - 1].cause is Cause.WAITS_FOR_PAST:
        text += f" It also waited for the previous run, until {time_of(start)}."
    after = ti.events[index + 1 :]
    if after and after[0].time > start.time and (held := view.at(start.time).obstacle(ti)):
        limit, holders = held
        text += f" Then {f'the pool `{limit.pool}`' if limit.pool else f'`{limit.name}`'} held it "
        text += f"back until {time_of(after[0])}"
        text += f", while {holding(holders, ti)} had the slots" if holders else ""
        _, last = view.at(nextafter(after[0].time, 0)).obstacle(ti) or held
        later = [event for event in last if all(event.ti is not e.ti for e in holders)]
        text += f" at first, and {holding(later, ti)} in the end." if holders and later else "."
        own, queued = view.plan.weight[ti.task_id], (e.ti for e in holders if e.time >= start.time)
        if first := [o for o in queued if o.run.plan.weight[o.task_id] > own]:
            text += f" `{first[0].name}` went first, as its priority weight is "
            text += f"{first[0].run.plan.weight[first[0].task_id]} against {own}."
    return text


def _overwritten(event: Event) -> str:
    before = [e for e in event.ti.events if e.time <= event.time and e.state is not SKIPPED][-1]
    if before.state in (NONE, State.SCHEDULED):
        return ""
    return f" It was already {before.state}, and Airflow overwrote that."


def _ending(event: Event) -> str:
    """How the task's own try went."""
    task, when, end = event.ti.task, time_of(event), cast(End, event.detail)
    if event.cause is Cause.STARTED:
        return f"has been running since {when}" + (", poking." if isinstance(task, Sensor) else ".")
    if event.cause is Cause.EMPTY:
        return f"succeeded at {when}: an empty task needs no slot and no time."
    if event.state is SUCCESS:
        retried = f" on try {event.try_number}" if event.try_number > 1 else ""
        return f"ran and succeeded{retried} at {when}{_choice(event)}."
    hook = next((hook for hook in end.calls[-1:] if hook.endswith("_execute")), "code")
    limit, silence = span(getattr(task, "timeout", 0)), span(HEARTBEAT_TIMEOUT)
    softener = "never_fail" if getattr(task, "never_fail", False) else "soft_fail"
    reasons = {
        Cause.CODE: f"its own {hook} raised "
        + ("`AirflowSkipException`" if event.state is SKIPPED else "an error"),
        Cause.FAIL_EXCEPTION: "it raised `AirflowFailException`, which is never retried",
        Cause.EXECUTION_TIMEOUT: f"it ran past its `execution_timeout` "
        f"of {span(task.execution_timeout or 0)}",
        Cause.HEARTBEAT_TIMEOUT: f"its worker died, and {silence} passed without a heartbeat",
        Cause.SENSOR_TIMEOUT: f"it was not true within its `timeout` of {limit}"
        + ("" if end.may_retry or not task.retries else ", and that is never retried"),
        Cause.SOFT_FAIL: f"the sensor gave up, and `{softener}` turns that into a skip",
    }
    reason = reasons.get(event.cause) or (
        f"it returned {_returned(end)}, but a branch may name only ids of its DAG, "
        f"such as {names(list(task.dag.children(task.task_id)) or [task.task_id])}"
    )
    if event.state is State.UP_FOR_RETRY:
        again = time_in(event.ti.run, event.time + task.retry_delay)
        return f"is up_for_retry until {again}, which no child counts as finished: {reason}."
    verb = "skipped itself" if event.state is SKIPPED else "failed"
    spent = f", on the last of {event.try_number} tries" if task.retries and end.may_retry else ""
    return f"ran and {verb} at {when}{spent if event.state is FAILED else ''}: {reason}."


def _returned(end: End) -> str:
    ids = cast(tuple[str, ...], end.returned or ())
    return names([name.replace("`", "'") for name in ids]) or "nothing"


def _choice(event: Event) -> str:
    task, end = event.ti.task, cast(End, event.detail)
    if isinstance(task, Branch):
        return f", and picked {_returned(end)}"
    if isinstance(task, ShortCircuit) and not end.returned:
        far = task.ignore_downstream_trigger_rules
        return f", and returned False, which skips {'all below it' if far else 'its children'}"
    if isinstance(task, LatestOnly) and not end.returned:
        return ", and found that this is not the latest run"
    return ""
