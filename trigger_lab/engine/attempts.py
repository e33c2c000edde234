"""One try of a task: how long it takes, how it ends, and which hooks fire."""

from math import ceil, inf
from typing import NamedTuple, cast

import networkx as nx

from ..dag.outcomes import Outcome, Wait
from ..dag.states import FAILED, SKIPPED, SUCCESS, State
from ..dag.tasks import Branch, LatestOnly, Sensor, ShortCircuit, Task
from .plan import Plan, reach
from .trace import Cause, RunType, TaskInstance
from .versions import Version

HEARTBEAT_TIMEOUT = 300
BEFORE = ("pre_execute", "on_execute_callback", "execute")
KILLED = (*BEFORE, "on_kill")
CALLBACKS = {
    SUCCESS: "on_success_callback",
    FAILED: "on_failure_callback",
    SKIPPED: "on_skipped_callback",
    State.UP_FOR_RETRY: "on_retry_callback",
}


class End(NamedTuple):
    """How a try will end, `after` seconds from its start."""

    after: float
    state: State
    cause: Cause = Cause.CODE
    calls: tuple[str, ...] = BEFORE
    may_retry: bool = True
    returned: bool | tuple[str, ...] | None = None
    skips: frozenset[str] = frozenset()
    pokes: int = 0
    softened: Cause | None = None  # the failure that soft_fail or never_fail made a skip
    hid_error: bool = False  # whether silent_fail hid an error in a poke


class Choice(NamedTuple):
    """What a skipping task returns, and the tasks that it skips: None if it names an unknown id."""

    returned: bool | tuple[str, ...]
    skips: frozenset[str] | None


CONTINUES = Choice(True, frozenset())


def attempt(plan: Plan, ti: TaskInstance, step: Outcome | Wait, now: float) -> End:
    """The end of a try that starts now."""
    task = ti.task
    if not isinstance(task, Sensor):
        return work(plan, ti, cast(Outcome, step))
    if task.silent_fail and isinstance(step, Outcome) and step.ending is FAILED:
        step = Wait(pokes=1, then=step)
    end = sense(plan, ti, step, now) if isinstance(step, Wait) else work(plan, ti, step)
    if isinstance(step, Wait) and step.pokes and _is_silenced(task, step):
        end = end._replace(hid_error=step.pokes <= ti.pokes + end.pokes)
    return _as_skip(plan, task, end) if _is_softened(plan.version, task, end) else end


def work(plan: Plan, ti: TaskInstance, step: Outcome) -> End:
    """A try of code that does not poke. The earliest thing to go wrong ends it."""
    task, ending = ti.task, cast(State, step.ending)
    duration = task.duration if step.duration is None else cast(float, step.duration)
    cause = Cause.CODE if step.retry or ending is not FAILED else Cause.FAIL_EXCEPTION
    end = End(duration, ending, cause, (*BEFORE, "post_execute"), step.retry)
    raised_in = None if ending is SUCCESS else step.raised_in
    if raised_in == "pre_execute":
        return end._replace(after=0, calls=("pre_execute",))
    if task.execution_timeout and duration > task.execution_timeout:
        return End(task.execution_timeout, FAILED, Cause.EXECUTION_TIMEOUT, KILLED)
    if step.worker_dies:
        return End(duration + HEARTBEAT_TIMEOUT, FAILED, Cause.HEARTBEAT_TIMEOUT)
    if raised_in == "execute":
        return end._replace(calls=BEFORE)
    if isinstance(task, Branch | ShortCircuit | LatestOnly):
        return _with_choice(plan, end, choose(plan, ti, step))
    return end


def _with_choice(plan: Plan, end: End, choice: Choice) -> End:
    returned, skips = choice
    if skips is None:
        return End(end.after, FAILED, Cause.BAD_CHOICE, returned=returned)
    if skips and not plan.version.post_execute_after_skipping:
        return End(end.after, SUCCESS, returned=returned, skips=skips)
    return end._replace(returned=returned, skips=skips)


def choose(plan: Plan, ti: TaskInstance, step: Outcome) -> Choice:
    """What a branch, a short circuit or a LatestOnly task decides."""
    task = ti.task
    if isinstance(task, Branch):
        return _branch(plan, task, task.picks(step.returns))
    if isinstance(task, ShortCircuit):
        if step.returns is not False:
            return CONTINUES
        names = _downstream(plan, task, all_of_it=task.ignore_downstream_trigger_rules)
        return Choice(False, frozenset(name for name in names if not plan.tasks[name].is_teardown))
    date = ti.run.logical_date if ti.run.run_type is RunType.SCHEDULED else None
    is_latest = date is None or plan.calendar.is_latest(date, ti.poking_since)
    if is_latest and step.returns is None:
        return CONTINUES
    return Choice(False, _downstream(plan, task, plan.version.skips_reach_all_descendants))


def _branch(plan: Plan, task: Branch, returned: tuple[str, ...]) -> Choice:
    chosen: list[str] = []
    for name in returned:
        chosen += plan.dag.roots_of(name) if name in plan.dag.groups else [name]
    if any(name not in plan.tasks for name in chosen):
        return Choice(returned, None)
    skips = set(plan.children[task.task_id]).difference(chosen)
    # A child that is also downstream of a chosen task is spared: the direct edge to a join.
    last_join = max((plan.depth[name] for name in skips if len(plan.parents[name]) > 1), default=-1)
    for name in chosen:
        skips -= reach(name, plan.children, lambda other: plan.depth[other] <= last_join)
    return Choice(returned, frozenset(skips))


def _downstream(plan: Plan, task: Task, all_of_it: bool) -> frozenset[str]:
    """Every downstream task, or only the children."""
    if all_of_it:
        return frozenset(nx.descendants(plan.graph, task.task_id))
    return frozenset(plan.children[task.task_id])


def poke_interval(task: Sensor) -> float:
    return task.poke_interval or 1


def sense(plan: Plan, ti: TaskInstance, wait: Wait, now: float) -> End:
    """Work out which poke decides, so that a week of pokes costs no more than one."""
    task, since = cast(Sensor, ti.task), ti.poking_since
    interval, limit = poke_interval(task), task.execution_timeout
    # Pokes are numbered from 0, at `since`. The clock is read only after a poke that said no.
    deadline = (since if ti.timeout_from is None else ti.timeout_from) + task.timeout
    true_poke, scripted_poke = _true_poke(ti, wait, now), _scripted_poke(ti, wait)
    poke = int(min(true_poke, scripted_poke, _first_poke_from(ti, deadline)))
    after = poke * interval
    if task.deferrable:
        after = min(after, max(0, deadline - since))
    if limit and after >= limit and _execution_timeout_spans_pokes(plan.version, task):
        return End(limit, FAILED, Cause.EXECUTION_TIMEOUT, KILLED, pokes=ceil(limit / interval))
    if poke in (scripted_poke, true_poke) and after == poke * interval:
        outcome = cast(Outcome, wait.then) if poke == scripted_poke else Outcome()
        return work(plan, ti, outcome)._replace(after=after, pokes=poke + 1)
    may_retry = _timeout_is_retried(plan.version, task)
    return End(after, FAILED, Cause.SENSOR_TIMEOUT, may_retry=may_retry, pokes=poke + 1)


def _first_poke_from(ti: TaskInstance, time: float) -> int:
    """The number of the first poke at or after that time."""
    intervals = (time - ti.poking_since) / poke_interval(cast(Sensor, ti.task))
    return max(0, ceil(intervals - 1e-9))  # a rounding error must not cost a whole poke


def _true_poke(ti: TaskInstance, wait: Wait, now: float) -> float:
    """The poke that finds `wait.until` true: inf if none does, as far as is known now."""
    if wait.until is None:
        return inf
    if isinstance(wait.until, str):
        return _first_poke_from(ti, now) if wait.until in ti.run.code_ended else inf
    return _first_poke_from(ti, ti.run.events[0].time + cast(float, wait.until))


def _scripted_poke(ti: TaskInstance, wait: Wait) -> float:
    """The poke that ends as `wait.then`: inf if there is none, or if silent_fail hides it."""
    if not wait.pokes or _is_silenced(cast(Sensor, ti.task), wait):
        return inf
    return max(0, wait.pokes - ti.pokes - 1)


def _is_silenced(task: Sensor, wait: Wait) -> bool:
    then = cast(Outcome, wait.then)
    return bool(task.silent_fail and then.ending is FAILED and then.retry)


def _execution_timeout_spans_pokes(version: Version, task: Sensor) -> bool:
    return version.execution_timeout_ends_deferral if task.deferrable else task.mode == "poke"


def _timeout_is_retried(version: Version, task: Sensor) -> bool:
    if task.deferrable and version.deferred_timeout_is_retried:
        return True
    return version.sensor_timeout_is_retried


def _is_softened(version: Version, task: Sensor, end: End) -> bool:
    """Whether soft_fail or never_fail turns this end into a skip."""
    if end.cause is Cause.SENSOR_TIMEOUT:
        return _timeout_is_softened(version, task)
    if end.state is SKIPPED:
        return bool(task.soft_fail) and "execute" in end.calls
    failed_in_poke = "execute" in end.calls and "post_execute" not in end.calls
    return end.state is FAILED and failed_in_poke and _error_is_softened(task, end)


def _timeout_is_softened(version: Version, task: Sensor) -> bool:
    if not task.deferrable:
        return bool(task.soft_fail)
    if task.soft_fail:
        return version.deferred_timeout_honours_soft_fail
    return bool(task.never_fail) and version.deferred_timeout_honours_never_fail


def _error_is_softened(task: Sensor, end: End) -> bool:
    if end.cause is Cause.CODE:
        has_deferred = task.deferrable and end.pokes > 1
        return bool(task.never_fail) and not has_deferred
    # An execution_timeout that strikes between pokes is not caught.
    timed_out_in_poke = end.cause is Cause.EXECUTION_TIMEOUT and not end.pokes
    is_caught = end.cause is Cause.FAIL_EXCEPTION or timed_out_in_poke
    return is_caught and bool(task.soft_fail or task.never_fail)


def _as_skip(plan: Plan, task: Sensor, end: End) -> End:
    version = plan.version
    may_retry = end.cause is Cause.SENSOR_TIMEOUT and version.sensor_timeout_is_retried
    skips = frozenset[str]()
    if version.skips_reach_all_descendants:
        skips = _downstream(plan, task, all_of_it=True)
    end = end._replace(softened=end.cause if end.state is FAILED else None)
    return end._replace(state=SKIPPED, cause=Cause.SOFT_FAIL, may_retry=may_retry, skips=skips)
