"""Traps that a DAG's shape suggests, and one case shows which the search has no need to try."""

from itertools import islice
from typing import Any

from ..dag.outcomes import PerItem, Wait
from ..dag.tasks import Sensor
from ..dag.trigger_rule import R
from ..run import play
from . import roles
from .cases import HANDLER_RULES, slowed
from .kinds import Sign, skipper_of
from .search import Search, Signs, Witness

WORK, LEAST = 2_000, 12  # the most signs of a kind: WORK / tasks, and at least LEAST


def blind_spots(search: Search) -> Signs:
    """Each sign costs a run, so a large DAG gets only the first of a kind."""
    most = max(WORK // (len(search.plan.order) or 1), LEAST)
    for look in (unwatched, soft_timeouts, skipped_items, outlived):
        yield from islice(look(search), most)


def unwatched(search: Search) -> Signs:
    """Work that the DAG's one failure handler does not run for, and that tells nobody itself.

    A handler below sensors alone is for late data.
    """
    plan, above = search.plan, search.above
    handlers = {n for n in plan.order if plan.rule[n] in HANDLER_RULES and plan.parents[n]}
    tops = [name for name in handlers if above[name].isdisjoint(handlers)]
    if len(tops) != 1 or plan.dag.on_failure_callback:
        return
    (handler,) = tops
    is_alert = roles.words_in(plan.tasks[handler]) & (roles.REPORTS | roles.FAILURES)
    if not is_alert or all(isinstance(plan.tasks[p], Sensor) for p in plan.parents[handler]):
        return
    for name, task in plan.tasks.items():
        is_seen = name in above[handler] and plan.rule[handler] is R.ONE_FAILED
        is_silent = not (roles.sums_up(task) or roles.reporter(task))
        if is_seen or handler in above[name] or not (is_silent and roles.is_work(plan, name)):
            continue
        if (seen := _if_it(search, name, "failed")) and not seen.run.ran(handler):
            why = "`all_failed` needs every parent to fail"
            why = why if name in above[handler] else "it sees only what is above it"
            yield Sign("unwatched_failure", name, (handler,), why), seen


def soft_timeouts(search: Search) -> Signs:
    """A handler that waits for the failure of sensors which give up with a skip."""
    plan = search.plan
    for name in (name for name in plan.order if plan.rule[name] is R.ONE_FAILED):
        if name in search.watching:  # it is there for the run's state, and a skip needs none
            continue
        parents = [plan.tasks[parent] for parent in plan.parents[name]]
        if parents and all(isinstance(task, Sensor) and task.soft_fail for task in parents):
            sensor = parents[0].task_id
            if (seen := _if_it(search, sensor, Wait())) and not seen.run.ran(name):
                yield Sign("timeout_is_a_skip", name, (name,), sensor), seen


def skipped_items(search: Search) -> Signs:
    """One item skips itself, and the next step is skipped for the items that succeeded too."""
    plan = search.plan
    for name, task in plan.tasks.items():
        others = (task.map_length or 0) - 1
        if others < 1 or task.mapped_group or not task.may_skip:
            continue
        strict = [child for child in plan.children[name] if plan.rule[child] is R.ALL_SUCCESS]
        one_skips = PerItem("skipped", *["success"] * others)
        if not (strict and (seen := _if_it(search, name, one_skips))):
            continue
        for child in strict:
            if roles.matters(plan, child) and skipper_of(seen.run, child) is task:
                yield Sign("one_item_skips_all", child, (child,), name), seen


def outlived(search: Search) -> Signs:
    """Work below a setup, which the task that removes what the setup made does not wait for."""
    plan, above = search.plan, search.above
    for name, task in plan.tasks.items():
        takers = (roles.takers_of if task.is_teardown else roles.rented_by)(plan, name, above)
        for work in plan.order if takers and plan.rule[name] not in HANDLER_RULES else ():
            is_apart = work not in above[name] and name not in above[work]
            if is_apart and above[work].issuperset(takers) and roles.is_work(plan, work):
                seen = (slow := slowed(search.usual, work)) and _if_it(search, work, slow)
                if seen and seen.run.ran(name):
                    yield Sign("outlives_cleanup", work, (name,), takers[0]), seen


def _if_it(search: Search, name: str, outcome: Any) -> Witness | None:
    """The first case that runs this task, with this outcome for it. None if it cannot have one."""
    if "failed" not in search.options[name] or name not in search.ran:
        return None
    run = play(search.plan.changed(case := {**search.case_that_runs(name), name: outcome}))
    return Witness(case, run) if run.ran(name) else None
