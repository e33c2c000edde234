"""Slips of the pen, which a task shows without any search."""

from ..airflow_io.origin import origin
from ..dag.tasks import Empty, Task
from ..dag.trigger_rule import R
from ..run import play
from .cases import HANDLER_RULES
from .kinds import Sign
from .roles import has_own_rule
from .search import Search, Signs, Witness

STOPPED_BY_A_FAILURE = (R.ALL_SUCCESS, R.NONE_FAILED, R.NONE_FAILED_MIN_ONE_SUCCESS)


def slips(search: Search) -> Signs:
    plan, usual = search.plan, Witness({}, search.usual)
    for name, task in plan.tasks.items():
        clues, lost, rule = origin(task).clues, origin(task).lost_rule, plan.rule[name]
        picks = [ids for ids in origin(task).choices.known if ids]
        names_children = all(set(ids) <= set(plan.children[name]) for ids in picks)
        if type(task) is Task and len(picks) > 1 and names_children:
            yield Sign("not_a_branch", name, (name,)), usual
        if not plan.parents[name]:
            if rule in HANDLER_RULES and has_own_rule(plan, name) and len(plan.tasks) > 1:
                yield Sign("handler_without_parent", name, (name,)), usual
            continue
        if rule is R.ALWAYS and not isinstance(task, Empty):
            yield Sign("starts_at_once", name, (name,)), usual
        if lost and lost != rule:
            witness = usual if lost in STOPPED_BY_A_FAILURE else _failure_above(search, name)
            yield Sign("rule_is_ignored", name, (name,), lost), witness
        if clues.expects_to_go_on and rule in STOPPED_BY_A_FAILURE:
            sign = Sign("rule_defies_comment", name, (name,), str(clues.comment))
            yield sign, _failure_above(search, name)


def _failure_above(search: Search, name: str) -> Witness:
    """A run in which the nearest task above that can fail does, to show what the slip costs."""
    above = (other for other in reversed(search.plan.order) if other in search.above[name])
    can_fail = [n for n in above if "failed" in search.options[n] and search.usual.ran(n)]
    case = dict.fromkeys(can_fail[:1], "failed")
    return Witness(case, play(search.plan.changed(case)))
