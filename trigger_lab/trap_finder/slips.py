"""Slips of the pen, which a task shows without any search."""

from collections.abc import Iterator

from ..airflow_io.origin import origin
from ..dag.tasks import Task
from ..engine.plan import Plan
from .cases import HANDLER_RULES
from .intent import has_own_rule
from .kinds import Sign


def slips(plan: Plan) -> Iterator[Sign]:
    for name, task in plan.tasks.items():
        picks = [ids for ids in origin(task).choices.known if ids]
        names_children = all(set(ids) <= set(plan.children[name]) for ids in picks)
        if type(task) is Task and len(picks) > 1 and names_children:
            yield Sign("not_a_branch", name, (name,))
        lost = origin(task).lost_rule
        if lost and lost != plan.rule[name] and plan.parents[name]:
            yield Sign("rule_is_ignored", name, (name,), lost)
        is_alone = not plan.parents[name] and len(plan.tasks) > 1
        if is_alone and plan.rule[name] in HANDLER_RULES and has_own_rule(plan, name):
            yield Sign("handler_without_parent", name, (name,))
