"""Tell a trap from what its author meant. A reason in words sets a finding aside."""

from collections.abc import Sequence

import networkx as nx

from ..airflow_io.origin import origin
from ..dag.states import SUCCESS
from ..dag.tasks import Branch, Empty
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from ..run import Run
from .cases import HANDLER_RULES, Gate
from .roles import (
    CHECKS,
    Ancestors,
    has_own_rule,
    has_shared_rule,
    is_work,
    joins_paths,
    leads_to_work,
    releases,
    reports,
    sums_up,
    takers_of,
    undoes,
    words_in,
)

GO_ON = (R.ALL_DONE, R.ONE_DONE)
NEED_ONE = (R.ONE_SUCCESS, R.ONE_DONE, R.ALL_DONE_MIN_ONE_SUCCESS)


def may_stay(plan: Plan, name: str, taker: str) -> str:
    """Why this clean-up need not run after a failure."""
    if origin(plan.tasks[taker]).expires:
        return f"`{taker}` sets a time after which it is handed back anyway"
    is_chosen = plan.rule[name] is R.ALL_SUCCESS and has_own_rule(plan, name)
    return f"`{name}` has `all_success` written out" if is_chosen else ""


def carries_on(run: Run, name: str) -> bool:
    """Whether it is work that is told to go on, whatever became of the work above."""
    plan, task = run.plan, run.plan.tasks[name]
    is_gated = any(isinstance(plan.tasks[parent], Gate) for parent in plan.parents[name])
    if plan.rule[name] not in GO_ON or releases(task) or is_gated or joins_paths(plan, name):
        return False
    if has_shared_rule(plan, name):  # nobody chose it for this task
        return False
    is_step = is_work(plan, name) and not sums_up(task)
    return leads_to_work(plan, name) or (is_step and ends_row(plan, name))


def ends_row(plan: Plan, name: str) -> bool:
    """Whether the work right above it goes on after a failure too."""
    return any(plan.rule[p] in GO_ON and is_work(plan, p) for p in plan.parents[name])


def falls_back(plan: Plan, name: str) -> str:
    """Why a failure is mended: it starts this task, whose path then joins the usual work."""
    if plan.rule[name] not in HANDLER_RULES or reports(plan.tasks[name]):
        return ""
    joins = (n for n in nx.descendants(plan.graph, name) if plan.rule[n] in NEED_ONE)
    goes_on = any(is_work(plan, join) or leads_to_work(plan, join) for join in joins)
    return f"`{name}` is a fallback, after which the work goes on" if goes_on else ""


def may_well_fail(plan: Plan, name: str) -> str:
    """Why a handler below this one is a further step, for when this one fails too."""
    is_check = CHECKS & words_in(plan.tasks[name])
    return f"`{name}` is a check or a second try by its name, and may fail too" if is_check else ""


def tolerated(run: Run, name: str, stops: Sequence[str], above: Ancestors) -> str:
    """Why this task may fail in a green run."""
    plan = run.plan
    if plan.dag.fail_fast:
        return "it has an `on_failure_callback`" if plan.tasks[name].on_failure_callback else ""
    for stop in filter(run.ran, stops):
        others = (p for p in plan.parents[stop] if p not in above[name])
        spares = (p for p in others if not isinstance(plan.tasks[p], Empty | Branch | Gate))
        ends = (event.state for spare in spares for event in run.by_task.get(spare, ()))
        if plan.rule[stop] in NEED_ONE and SUCCESS in ends and not joins_paths(plan, stop):
            return f"`{plan.rule[stop]}` on `{stop}` asks for just one good parent"
        if reason := falls_back(plan, stop):
            return reason
        # A DAG's own callback waits for a red run, so its author does not want a green one.
        if carries_on(run, stop) and not plan.dag.on_failure_callback:
            return f"`{plan.rule[stop]}` on `{stop}` tells the work to carry on"
        if plan.rule[stop] in HANDLER_RULES and ends_row(plan, stop):
            return f"the work is told to carry on, and `{stop}` reports what failed"
    return ""


def held_back(run: Run, name: str, skipper: str, above: Ancestors) -> str:
    """Why the skipper is right to overrule this task."""
    plan, task = run.plan, run.plan.tasks[name]
    if "ignore_downstream_trigger_rules" in origin(plan.tasks[skipper]).written and getattr(
        plan.tasks[skipper], "ignore_downstream_trigger_rules", False
    ):
        return f"`{skipper}` has `ignore_downstream_trigger_rules=True` written out"
    if isinstance(task, Empty) and not plan.children[name]:
        return f"`{name}` has no code, and no task below it"
    path = [other for other in above[name] if skipper in above[other]]
    if (takers := takers_of(plan, name, above)) and set(takers) <= set(path):
        return f"`{skipper}` skips `{takers[0]}` too, so there is nothing to hand back"
    if has_shared_rule(plan, name) and not releases(task):
        return f"`{name}` has its rule only from `default_args`"
    if path and all(plan.rule[other] is plan.rule[name] for other in path) and not releases(task):
        return f"all the work that `{skipper}` holds back has `{plan.rule[name]}`"
    # A parent above the skipper only hands data on, and one on a path not taken asks for nothing.
    if any(map(run.ran, set(outside_parents(plan, name, skipper, above)) - above[skipper])):
        return ""
    is_join = plan.rule[name] is not R.ALL_DONE and any(
        isinstance(plan.tasks[other], Branch | Gate) for other in path
    )
    is_step = leads_to_work(plan, name) and not reports(task)
    if not releases(task) and (skipper in plan.parents[name] or is_join or is_step):
        return f"holding `{name}` back is what `{skipper}` is for"
    return ""


def outside_parents(plan: Plan, name: str, skipper: str, above: Ancestors) -> list[str]:
    return [p for p in plan.parents[name] if skipper != p and skipper not in above[p]]


def need_not_wait(plan: Plan, name: str, other: str, above: Ancestors) -> str:
    """Why this clean-up may start while another one above it runs."""
    task = plan.tasks[name]
    if not undoes(task):
        return "" if reports(task) else f"`{name}` is no clean-up or report by its name"
    if releases(plan.tasks[other]):
        return f"`{other}` is a clean-up too"
    takers = takers_of(plan, name, above)
    if takers and other not in takers and above[other].isdisjoint(takers):
        return f"`{other}` is not below `{takers[0]}`, so it does not use what `{name}` removes"
    return ""
