"""What must hold before a task is scheduled: Airflow's task instance dependencies."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..dag.states import BAD, FINAL, GOOD, NONE, SKIPPED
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


Shared = dict[tuple[DagRun, str], Ruling]  # within one pass, the items of a task get one ruling


def judge(plan: Plan, ti: TaskInstance, previous: DagRun | None, shared: Shared) -> Ruling:
    """Ask every gate. A final state outranks a wait, and a wait outranks a start."""
    if ti.map_index < 0 or ti.task.mapped_group:
        rule = trigger_rule(plan, ti)
    elif (rule := shared.get((ti.run, ti.task_id))) is None:  # type: ignore[assignment]
        rule = shared[ti.run, ti.task_id] = trigger_rule(plan, ti)
    others = (remembered_skip(ti), setups(plan, ti), list_to_map(ti), past(plan, ti, previous))
    if not any(others):
        return rule
    forced, setup, source, earlier = others
    rulings = [ruling for ruling in (forced, setup, source, rule, earlier) if ruling]
    return min(rulings, key=lambda ruling: {WAIT: 1, RUN: 2}.get(ruling.verdict, 0))


def _newest(ti: TaskInstance, names: Iterable[str]) -> list[Event]:
    return [other.events[-1] for other in ti.run.beside(ti, names)]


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


def parents_of(plan: Plan, ti: TaskInstance) -> list[TaskInstance]:
    """The instances that a task's rule counts."""
    names = plan.parents[ti.task_id]
    found = ti.run.tis(names) if sees_all_items(plan, ti) else ti.run.beside(ti, names)
    return found + left_over(plan, ti)


def left_over(plan: Plan, ti: TaskInstance) -> list[TaskInstance]:
    """On 3.1: parents that were skipped as a whole, and then expanded all the same."""
    before = map(ti.run.unexpanded.get, plan.parents[ti.task_id]) if ti.run.unexpanded else ()
    return [whole for whole in before if whole and whole.state is SKIPPED]


def ruling_of(clause: Clause, cause: Cause, seen: list[Event]) -> Ruling:
    counted = clause.counted
    return Ruling(clause.verdict, cause, tuple([e for e in seen if e.state in counted]), clause)


def trigger_rule(plan: Plan, ti: TaskInstance) -> Ruling:
    """What the task's own rule says of its direct parents."""
    name, run = ti.task_id, ti.run
    rule, counts = plan.rule[name], run.parent_counts[name]
    if not sees_all_items(plan, ti):
        inner = tally(
            p.state for p in parents_of(plan, ti) if p.task.mapped_group == ti.task.mapped_group
        )
        counts = inner + Counter(run.outer_counts[name])
        # Not expanded yet, it sees no item of a parent that is. These rules then miss a success.
        is_blind = ti.map_index < 0 and inner.total() < len(plan.inner_parents[name])
        if is_blind and rule in NEED_A_SUCCESS and plan.version.join_in_group_waits_for_items:
            return Ruling(RUN, Cause.RULE, (), NO_PARENTS)
        if is_blind and not counts and rule is R.ALL_DONE_MIN_ONE_SUCCESS:
            return Ruling(BLOCK, Cause.SAW_NO_ITEM)
        if is_blind and set(counts) <= {SKIPPED} and rule is R.NONE_FAILED_MIN_ONE_SUCCESS:
            return Ruling(RUN, Cause.SAW_NO_ITEM)  # it is skipped, and expanded all the same
    clause = first_match(plan.version.rules[rule], counts)
    if clause.verdict is WAIT:
        return WAITS_FOR_PARENTS
    if (
        clause.verdict is RUN
        and rule in NONE_FAILED_RULES
        and ti.map_index < 0
        and left_over(plan, ti)
    ):
        return WAITS_FOR_PARENTS  # by then it is `removed`, which these rules never accept
    parents, cause = [parent.events[-1] for parent in parents_of(plan, ti)], Cause.RULE
    if name in plan.own_setups and (own := _newest(ti, plan.own_setups[name])):
        parents, cause = own, Cause.TEARDOWN_RULE
        clause = with_setups(clause, tally(event.state for event in own))
    scope = plan.teardown_scope.get(name)
    if scope and clause.verdict is RUN and any(e.state not in FINAL for e in _newest(ti, scope)):
        return Ruling(WAIT, Cause.WAITS_FOR_SCOPE)
    return ruling_of(clause, cause, parents)


def remembered_skip(ti: TaskInstance) -> Ruling | None:
    """A finished parent's decision to skip this task still holds, even after a clear."""
    stored = ti.run.skipped_by
    if not stored:
        return None
    for parent in [
        *stored.get((ti.task_id, None), ()),
        *stored.get((ti.task_id, ti.map_index), ()),
    ]:
        if parent.state in FINAL and ti.task_id in parent.skips:
            return Ruling(SKIP, Cause.FORCED_SKIP, (parent.events[-1],))
    return None


def setups(plan: Plan, ti: TaskInstance) -> Ruling | None:
    """A task needs every setup whose scope it is in, whatever its own rule."""
    if not (names := plan.indirect_setups.get(ti.task_id)):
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
    firsts = (tis[0] for name in ti.task.expands_over if (tis := ti.run.instances.get(name)))
    sources = [source.events[-1] for source in firsts if source.map_index < 0]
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
