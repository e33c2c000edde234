"""Slips of the pen, which a task shows without any search."""

from collections.abc import Iterator

from ..airflow_io.origin import origin
from ..dag.tasks import Task
from ..dag.trigger_rule import R
from ..engine.plan import Plan
from .cases import HANDLER_RULES
from .kinds import Sign
from .roles import has_own_rule

STOPPED_BY_A_FAILURE = (R.ALL_SUCCESS, R.NONE_FAILED, R.NONE_FAILED_MIN_ONE_SUCCESS)


def slips(plan: Plan) -> Iterator[Sign]:
    for name, task in plan.tasks.items():
        picks = [ids for ids in origin(task).choices.known if ids]
        names_children = all(set(ids) <= set(plan.children[name]) for ids in picks)
        if type(task) is Task and len(picks) > 1 and names_children:
            yield Sign("not_a_branch", name, (name,))
        lost = origin(task).lost_rule
        if lost and lost != plan.rule[name] and plan.parents[name]:
            yield Sign("rule_is_ignored", name, (name,), lost)
        if origin(task).clues.expects_to_go_on and plan.rule[name] in STOPPED_BY_A_FAILURE:
            yield Sign("rule_defies_comment", name, (name,), str(origin(task).clues.comment))
        is_alone = not plan.parents[name] and len(plan.tasks) > 1
        if is_alone and plan.rule[name] in HANDLER_RULES and has_own_rule(plan, name):
            yield Sign("handler_without_parent", name, (name,))
