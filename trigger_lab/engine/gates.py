"""What must hold before a task is scheduled: Airflow's task instance dependencies.

Each gate is a function that gives a `Ruling`, or None if it has no objection. `judge` asks them
all. What differs inside a mapped task group is at the end of the file.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..dag.states import BAD, FINAL, GOOD, NONE, SKIPPED, State
from ..dag.trigger_rule import R
from .decide import tally
from .plan import Plan
from .rules import (
    BLOCK,
    IN_SETUP_SCOPE,
    NO_PARENTS,
    RUN,
    SKIP,
    Clause,
    Verdict,
    first_match,
    with_setups,
)
from .trace import Cause, DagRun, Event, TaskInstance

WAIT = Verdict.WAIT
EARLY_RULES = (R.ONE_SUCCESS, R.ONE_FAILED, R.ONE_DONE)
NONE_FAILED_RULES = (R.NONE_FAILED, R.NONE_FAILED_MIN_ONE_SUCCESS)
NEED_A_SUCCESS = (R.NONE_FAILED_MIN_ONE_SUCCESS, R.ALL_DONE_MIN_ONE_SUCCESS)


class Ruling(NamedTuple):
    """A verdict on one task instance, with its cause."""

    verdict: Verdict
    cause: Cause
    by: tuple[Event, ...] = ()
    detail: Any = None


WAITS_FOR_PARENTS = Ruling(WAIT, Cause.WAITS_FOR_PARENTS)
PRECEDENCE = {SKIP: 0, BLOCK: 0, WAIT: 1, RUN: 2}
Shared = dict[tuple[DagRun, str], Ruling]  # within one pass, the items of a task get one ruling


def judge(plan: Plan, ti: TaskInstance, previous: DagRun | None, shared: Shared) -> Ruling:
    """Ask every gate. A final state outranks a wait, and a wait outranks a start."""
    rulings = (
        remembered_skip(ti),
        setups(plan, ti),
        list_to_map(ti),
        _shared_trigger_rule(plan, ti, shared),
        past(plan, ti, previous),
    )
    return min(filter(None, rulings), key=lambda ruling: PRECEDENCE[ruling.verdict])


def trigger_rule(plan: Plan, ti: TaskInstance) -> Ruling:
    """What the task's own rule says of its direct parents."""
    counts = ti.run.parent_counts[ti.task_id]
    if not sees_all_items(plan, ti):
        inner = _count_in_group(plan, ti)
        counts = inner + Counter(ti.run.outer_counts[ti.task_id])
        if ti.map_index < 0 and (ruling := _before_expansion(plan, ti, counts, inner.total())):
            return ruling
    clause = first_match(plan.version.rules[plan.rule[ti.task_id]], counts)
    if clause.verdict is WAIT or (clause.verdict is RUN and _waits_for_left_over(plan, ti)):
        return WAITS_FOR_PARENTS
    if ti.task_id in plan.own_setups or ti.task_id in plan.teardown_scope:
        return _teardown(plan, ti, clause)
    return _by_parents(plan, ti, clause)


def _shared_trigger_rule(plan: Plan, ti: TaskInstance, shared: Shared) -> Ruling:
    """Outside a mapped group, all items of a task have the same parents, so ask only once."""
    if ti.map_index < 0 or ti.task.mapped_group:
        return trigger_rule(plan, ti)
    if (ti.run, ti.task_id) not in shared:
        shared[ti.run, ti.task_id] = trigger_rule(plan, ti)
    return shared[ti.run, ti.task_id]


def _by_parents(plan: Plan, ti: TaskInstance, clause: Clause) -> Ruling:
    return ruling_of(clause, Cause.RULE, [parent.events[-1] for parent in parents_of(plan, ti)])


def _teardown(plan: Plan, ti: TaskInstance, clause: Clause) -> Ruling:
    """Once its parents are done, a teardown asks its setups, and waits for the work since them."""
    own = _newest(ti, plan.own_setups.get(ti.task_id, ()))
    clause = with_setups(clause, tally(event.state for event in own))
    work = _newest(ti, plan.teardown_scope.get(ti.task_id, ()))
    if clause.verdict is RUN and any(event.state not in FINAL for event in work):
        return Ruling(WAIT, Cause.WAITS_FOR_SCOPE)
    return ruling_of(clause, Cause.TEARDOWN_RULE, own) if own else _by_parents(plan, ti, clause)


def remembered_skip(ti: TaskInstance) -> Ruling | None:
    """A finished parent's decision to skip this task still holds, even after a clear."""
    stored = ti.run.skipped_by
    if not stored:
        return None
    for_all_items = stored.get((ti.task_id, None), [])
    for_this_item = stored.get((ti.task_id, ti.map_index), [])
    for parent in for_all_items + for_this_item:
        if parent.state in FINAL and ti.task_id in parent.skips:
            return Ruling(SKIP, Cause.FORCED_SKIP, (parent.events[-1],))
    return None


def setups(plan: Plan, ti: TaskInstance) -> Ruling | None:
    """A task needs every setup whose scope it is in, whatever its own rule."""
    names = plan.indirect_setups.get(ti.task_id)
    if not names:
        return None
    seen = _newest(ti, names)
    absent = [NONE for name in names if name not in ti.run.instances]
    clause = first_match(IN_SETUP_SCOPE, tally([event.state for event in seen] + absent))
    if clause.verdict is WAIT:
        return Ruling(WAIT, Cause.WAITS_FOR_SETUP)
    return None if clause.verdict is RUN else ruling_of(clause, Cause.SETUP, seen)


def list_to_map(ti: TaskInstance) -> Ruling | None:
    """A mapped task needs its list, whatever its own rule."""
    if not ti.task.expands_over:
        return None
    instances = ti.run.instances
    firsts = [instances[name][0] for name in ti.task.expands_over if instances.get(name)]
    sources = [source.events[-1] for source in firsts if source.map_index < 0]
    for states, verdict in ((BAD, BLOCK), ((SKIPPED,), SKIP)):
        by = tuple(event for event in sources if event.state in states)
        if by:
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


def ruling_of(clause: Clause, cause: Cause, seen: list[Event]) -> Ruling:
    """The ruling of a clause that has matched, with those of the events that made it match."""
    counted = clause.counted
    by = [event for event in seen if event.state in counted]
    return Ruling(clause.verdict, cause, tuple(by), clause)


def _newest(ti: TaskInstance, names: Iterable[str]) -> list[Event]:
    return [other.events[-1] for other in ti.run.beside(ti, names)]


def parents_of(plan: Plan, ti: TaskInstance) -> list[TaskInstance]:
    """The instances that a task's rule counts."""
    names = plan.parents[ti.task_id]
    found = ti.run.tis(names) if sees_all_items(plan, ti) else ti.run.beside(ti, names)
    return found + left_over(plan, ti)


# Mapped task groups


def sees_all_items(plan: Plan, ti: TaskInstance) -> bool:
    """Whether the rule of a task looks at every item of its parents, as outside a mapped group."""
    group = ti.task.mapped_group
    if not group:
        return True
    if plan.rule[ti.task_id] not in EARLY_RULES:
        return False
    if plan.version.early_rules_see_own_item:
        return ti.map_index < 0
    return plan.innermost[ti.task_id] == group


def _count_in_group(plan: Plan, ti: TaskInstance) -> Counter[State]:
    """The states of the parents that are in the task's own mapped group."""
    group = ti.task.mapped_group
    return tally(each.state for each in parents_of(plan, ti) if each.task.mapped_group == group)


def _before_expansion(
    plan: Plan, ti: TaskInstance, counts: dict[State, int], seen: int
) -> Ruling | None:
    """A task that is not expanded yet sees no item of a parent that is, and so no success."""
    rule, misses_items = plan.rule[ti.task_id], seen < len(plan.inner_parents[ti.task_id])
    if plan.version.join_in_group_waits_for_items:
        # It expands, and its items are judged.
        expands = misses_items and rule in NEED_A_SUCCESS
        return Ruling(RUN, Cause.RULE, (), NO_PARENTS) if expands else None
    if rule is R.ALL_DONE_MIN_ONE_SUCCESS and misses_items and not counts:
        return Ruling(BLOCK, Cause.SAW_NO_ITEM)
    has_inner = plan.inner_parents[ti.task_id]
    if rule is R.NONE_FAILED_MIN_ONE_SUCCESS and has_inner and set(counts) <= {SKIPPED}:
        return Ruling(RUN, Cause.SAW_NO_ITEM)  # it is skipped, and expanded all the same
    return None


def left_over(plan: Plan, ti: TaskInstance) -> list[TaskInstance]:
    """On 3.1: parents that were skipped as a whole, and then expanded all the same."""
    if not ti.run.unexpanded:
        return []
    wholes = map(ti.run.unexpanded.get, plan.parents[ti.task_id])
    return [whole for whole in wholes if whole and whole.state is SKIPPED]


def _waits_for_left_over(plan: Plan, ti: TaskInstance) -> bool:
    """A left-over parent is `removed` once an item starts, which none_failed rules never accept."""
    if plan.rule[ti.task_id] not in NONE_FAILED_RULES or ti.map_index >= 0:
        return False
    return any(item.try_number for item in ti.run.tis(p.task_id for p in left_over(plan, ti)))
