"""One try of a task: how long it takes, how it ends, and which hooks fire."""

from math import ceil, inf
from typing import NamedTuple, cast

import networkx as nx

from ..dag.outcomes import Outcome, Wait
from ..dag.states import FAILED, SKIPPED, SUCCESS, State
from ..dag.tasks import Branch, LatestOnly, Sensor, ShortCircuit
from .plan import Plan, reach
from .trace import Cause, TaskInstance

HEARTBEAT_TIMEOUT = 300
BEFORE = ("pre_execute", "on_execute_callback", "execute")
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


def attempt(plan: Plan, ti: TaskInstance, step: Outcome | Wait, now: float) -> End:
    """The end of a try that starts now."""
    task = ti.task
    if not isinstance(task, Sensor):
        return work(plan, ti, cast(Outcome, step))
    if task.silent_fail and isinstance(step, Outcome) and step.ending is FAILED:
        step = Wait(pokes=1, then=step)
    end = sense(plan, ti, step, now) if isinstance(step, Wait) else work(plan, ti, step)
    return soften(plan, task, end)


def work(plan: Plan, ti: TaskInstance, step: Outcome) -> End:
    """A try of code that does not poke. The earliest thing to go wrong ends it."""
    task, ending = ti.task, cast(State, step.ending)
    duration = task.duration if step.duration is None else cast(float, step.duration)
    cause = Cause.CODE if step.retry or ending is not FAILED else Cause.FAIL_EXCEPTION
    end = End(duration, ending, cause, (*BEFORE, "post_execute"), step.retry)
    if ending is not SUCCESS and step.raised_in == "pre_execute":
        return end._replace(after=0, calls=BEFORE[:1])
    if task.execution_timeout and duration > task.execution_timeout:
        return End(task.execution_timeout, FAILED, Cause.EXECUTION_TIMEOUT, (*BEFORE, "on_kill"))
    if step.worker_dies:
        return End(duration + HEARTBEAT_TIMEOUT, FAILED, Cause.HEARTBEAT_TIMEOUT)
    if ending is not SUCCESS and step.raised_in == "execute":
        return end._replace(calls=BEFORE)
    if isinstance(task, Branch | ShortCircuit | LatestOnly):
        returned, skips = choose(plan, ti, step)
        if skips is None:
            return End(duration, FAILED, Cause.BAD_CHOICE, returned=returned)
        if skips and not plan.version.post_execute_after_skipping:
            return End(duration, SUCCESS, returned=returned, skips=skips)
        return end._replace(returned=returned, skips=skips)
    return end


def choose(
    plan: Plan, ti: TaskInstance, step: Outcome
) -> tuple[bool | tuple[str, ...], frozenset[str] | None]:
    """What a skipping task returns and which tasks it skips: None if it names an unknown one."""
    task, graph = ti.task, plan.graph
    children = plan.children[task.task_id]
    if isinstance(task, Branch):
        returned = task.picks(step.returns)
        groups = plan.dag.groups
        chosen = [n for r in returned for n in (plan.dag.roots_of(r) if r in groups else [r])]
        if any(name not in plan.tasks for name in chosen):
            return returned, None
        # A child that is also below a chosen task is spared: the direct edge to a join.
        skips = set(children).difference(chosen)
        last = max((plan.depth[c] for c in skips if len(plan.parents[c]) > 1), default=-1)
        for name in chosen:
            skips -= reach(name, plan.children, lambda other: plan.depth[other] <= last)
        return returned, frozenset(skips)
    if isinstance(task, ShortCircuit):
        if step.returns is not False:
            return True, frozenset()
        far = task.ignore_downstream_trigger_rules
        below = nx.descendants(graph, task.task_id) if far else children
        return False, frozenset(name for name in below if not plan.tasks[name].is_teardown)
    is_latest = ti.run.is_manual or ti.run.logical_date >= plan.calendar.latest
    if is_latest and step.returns is None:
        return True, frozenset()
    far = plan.version.skips_reach_all_descendants
    return False, frozenset(nx.descendants(graph, task.task_id) if far else children)


def poke_interval(task: Sensor) -> float:
    return task.poke_interval or 1


def sense(plan: Plan, ti: TaskInstance, wait: Wait, now: float) -> End:
    """Work out which poke decides, so that a week of pokes costs no more than one."""
    task, since, version = cast(Sensor, ti.task), ti.poking_since, plan.version
    interval, then = poke_interval(task), cast(Outcome, wait.then)

    def first_poke(time: float) -> float:
        return max(0, ceil((time - since) / interval - 1e-9))

    true_at = scripted = inf
    if isinstance(wait.until, str):
        true_at = first_poke(now) if wait.until in ti.run.code_ended else inf
    elif wait.until is not None:
        true_at = first_poke(ti.run.events[0].time + cast(float, wait.until))
    if wait.pokes and not (task.silent_fail and then.ending is FAILED and then.retry):
        scripted = max(0, wait.pokes - ti.pokes - 1)
    # The clock is read only after a poke that said no.
    deadline = (since if ti.timeout_from is None else ti.timeout_from) + task.timeout
    poke = int(min(true_at, scripted, first_poke(deadline)))
    after, limit = poke * interval, task.execution_timeout
    if task.deferrable:
        after = min(after, max(0, deadline - since))
    is_cut = version.execution_timeout_ends_deferral if task.deferrable else task.mode == "poke"
    if limit and after >= limit and is_cut:
        calls, pokes = (*BEFORE, "on_kill"), ceil(limit / interval)
        return End(limit, FAILED, Cause.EXECUTION_TIMEOUT, calls, pokes=pokes)
    if poke in (scripted, true_at) and after == poke * interval:
        end = work(plan, ti, then if poke == scripted else Outcome())
        return end._replace(after=after, pokes=poke + 1)
    retried = version.sensor_timeout_is_retried or (
        task.deferrable and version.deferred_timeout_is_retried
    )
    return End(after, FAILED, Cause.SENSOR_TIMEOUT, may_retry=retried, pokes=poke + 1)


def soften(plan: Plan, task: Sensor, end: End) -> End:
    """soft_fail and never_fail turn some failures into a skip."""
    timed_out = end.cause is Cause.SENSOR_TIMEOUT
    in_poke = end.state is FAILED and "execute" in end.calls and "post_execute" not in end.calls
    # An execution_timeout that strikes between pokes is not caught.
    fatal = end.cause is Cause.FAIL_EXCEPTION or (
        end.cause is Cause.EXECUTION_TIMEOUT and not end.pokes
    )
    if timed_out:
        soft = task.soft_fail and (
            not task.deferrable or plan.version.deferred_timeout_honours_soft_fail
        )
        soft |= (
            task.never_fail and task.deferrable and plan.version.deferred_timeout_honours_never_fail
        )
    elif end.state is SKIPPED:
        soft = task.soft_fail and "execute" in end.calls
    else:
        has_deferred = task.deferrable and end.pokes > 1
        error = task.never_fail and end.cause is Cause.CODE and not has_deferred
        soft = in_poke and (error or (fatal and (task.soft_fail or task.never_fail)))
    if not soft:
        return end
    far = plan.version.skips_reach_all_descendants
    return end._replace(
        state=SKIPPED,
        cause=Cause.SOFT_FAIL,
        may_retry=timed_out and plan.version.sensor_timeout_is_retried,
        skips=frozenset(nx.descendants(plan.graph, task.task_id) if far else ()),
    )
