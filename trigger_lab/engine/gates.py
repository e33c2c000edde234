"""What must hold before a task is scheduled: Airflow's task instance dependencies."""

from typing import Any, NamedTuple

from ..dag.states import BAD, FINAL, GOOD, NONE, SKIPPED
from .decide import tally
from .plan import Plan
from .rules import BLOCK, IN_SETUP_SCOPE, RUN, SKIP, TEARDOWN, Clause, Verdict, first_match
from .trace import Cause, DagRun, Event, TaskInstance

WAIT = Verdict.WAIT


class Ruling(NamedTuple):
    """A verdict on one task instance, with its cause."""

    verdict: Verdict
    cause: Cause
    by: tuple[Event, ...] = ()
    detail: Any = None


WAITS_FOR_PARENTS = Ruling(WAIT, Cause.WAITS_FOR_PARENTS)


def judge(plan: Plan, ti: TaskInstance, previous: DagRun | None) -> Ruling:
    """Ask every gate. A final state outranks a wait, and a wait outranks a start."""
    rule = trigger_rule(plan, ti)
    others = (remembered_skip(ti), setups(plan, ti), list_to_map(ti), past(plan, ti, previous))
    if not any(others):
        return rule
    forced, setup, source, earlier = others
    rulings = [ruling for ruling in (forced, setup, source, rule, earlier) if ruling]
    return min(rulings, key=lambda ruling: {WAIT: 1, RUN: 2}.get(ruling.verdict, 0))


def _ruling(clause: Clause, cause: Cause, seen: list[Event]) -> Ruling:
    counted = clause.counted
    return Ruling(clause.verdict, cause, tuple([e for e in seen if e.state in counted]), clause)


def trigger_rule(plan: Plan, ti: TaskInstance) -> Ruling:
    """What the task's own rule says of its direct parents."""
    name, run = ti.task_id, ti.run
    clause = first_match(plan.version.rules[plan.rule[name]], run.parent_counts[name])
    if clause.verdict is WAIT:
        return WAITS_FOR_PARENTS
    parents, cause = run.newest(plan.parents[name]), Cause.RULE
    if name in plan.own_setups and (own := run.newest(plan.own_setups[name])):
        parents, cause = own, Cause.TEARDOWN_RULE
        clause = first_match(TEARDOWN, tally(event.state for event in own))
    scope = plan.teardown_scope.get(name)
    if scope and clause.verdict is RUN and any(e.state not in FINAL for e in run.newest(scope)):
        return Ruling(WAIT, Cause.WAITS_FOR_SCOPE)
    return _ruling(clause, cause, parents)


def remembered_skip(ti: TaskInstance) -> Ruling | None:
    """A finished parent's decision to skip this task still holds, even after a clear."""
    for parent in ti.run.skipped_by.get(ti.task_id, ()):
        if parent.state in FINAL and ti.task_id in parent.skips:
            return Ruling(SKIP, Cause.FORCED_SKIP, (parent.events[-1],))
    return None


def setups(plan: Plan, ti: TaskInstance) -> Ruling | None:
    """A task needs every setup whose scope it is in, whatever its own rule."""
    if not (names := plan.indirect_setups.get(ti.task_id)):
        return None
    seen = ti.run.newest(names)
    absent = [NONE for name in names if name not in ti.run.instances]
    clause = first_match(IN_SETUP_SCOPE, tally([event.state for event in seen] + absent))
    if clause.verdict is WAIT:
        return Ruling(WAIT, Cause.WAITS_FOR_SETUP)
    return None if clause.verdict is RUN else _ruling(clause, Cause.SETUP, seen)


def list_to_map(ti: TaskInstance) -> Ruling | None:
    """A mapped task needs its list, whatever its own rule."""
    if not ti.task.expands_over:
        return None
    sources = [e for e in ti.run.newest(ti.task.expands_over) if e.ti.map_index < 0]
    for states, verdict in ((BAD, BLOCK), ((SKIPPED,), SKIP)):
        if by := tuple(event for event in sources if event.state in states):
            return Ruling(verdict, Cause.NO_LIST, by)
    return None


def past(plan: Plan, ti: TaskInstance, previous: DagRun | None) -> Ruling | None:
    """depends_on_past and wait_for_downstream look at the previous run."""
    if previous is None or not ti.task.looks_back or ti.task_id not in previous.instances:
        return None
    for earlier in plan.looks_back_at(ti.task_id):
        if any(event.state not in GOOD for event in previous.newest([earlier])):
            return Ruling(WAIT, Cause.WAITS_FOR_PAST, detail=earlier)
    return None
