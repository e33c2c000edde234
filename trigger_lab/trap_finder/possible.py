"""Tell a sure trap from a possible one, which turns on something that only its author knows."""

from ..airflow_io.origin import origin
from ..dag.tasks import Branch, Empty
from ..run import Run
from . import intent, roles
from .cases import Gate
from .excuses import blind_report, failures, is_heard
from .kinds import Sign, skipper_of
from .roles import Ancestors


def unless(run: Run, sign: Sign, above: Ancestors) -> str:
    """What completes "It is no trap if". Nothing, if it is sure."""
    plan, name, cause = run.plan, sign.task_id, sign.causes[0]
    task = plan.tasks[name]
    match sign.kind:
        case "hidden_failure" if cause in plan.tasks:
            return _is_seen(run, name, cause, above) or _meets_a_skip(run, name, cause)
        case "starts_at_once" if roles.is_work(plan, name) and not roles.sums_up(task):
            return f"`{name}` need not come after its parents"
        case "outlives_cleanup":
            return f"that work does not use what `{cause}` removes"
        case "passes_gate" if isinstance(task, Empty):
            return f"the work below `{name}` may run then"
        case "forced_skip" if not (roles.releases(task) or roles.reports(task)):
            if not intent.outside_parents(plan, name, cause, above):
                return f"there is nothing left to do once `{cause}` says no"
        case "one_item_skips_all" if sign.other not in task.expands_over:
            return f"`{name}` needs every item"
        case "early_cleanup" if failures(run):
            if sign.other not in roles.rented_by(plan, name, above):  # or else that is leaked
                return "it need not wait in a run that has a failure"
        case "unwatched_failure":
            return f"`{cause}` is not meant for that"
        case "past_stall":
            return "that wait is what you want, and someone looks at the runs"
    return ""


def _is_seen(run: Run, name: str, stop: str, above: Ancestors) -> str:
    """Signs that its author knows of the failure, which are too weak to set it aside."""
    plan, clues = run.plan, origin(run.plan.tasks[stop]).clues
    if is_heard(run, name) and (report := blind_report(run, stop, above)):
        return f"the failed task's alert is enough, though `{report}` runs as on a good day"
    if clues.wants_green:
        return f"the comment on line {clues.comment} is about that failure"
    if plan.rule[stop] in intent.GO_ON and roles.has_shared_rule(plan, stop):
        return f"`{plan.rule[stop]}` in `default_args` is there to let the run succeed"
    later = (other for other in run.by_task if name in above[other] and run.ran(other))
    if looker := next((n for n in later if origin(plan.tasks[n]).clues.reads_states), None):
        return f"it is enough that `{looker}` looks at the states: no `raise` was found in it"
    return ""


def _meets_a_skip(run: Run, name: str, stop: str) -> str:
    if run.ran(stop):
        return ""
    first = skipper_of(run, stop)
    if len(failures(run)) > 1:
        return "those tasks never fail in the same run"
    if name in origin(run.plan.tasks[stop]).clues.results:
        return f"the failed task only feeds `{stop}`, which has nothing to do in that run"
    if not (first and origin(first).calls):  # with no file, there is no code to guess at
        return ""
    if isinstance(first, Branch):
        return "" if origin(first).choices.are_all else f"`{first.task_id}` never makes that choice"
    if first.may_skip and not isinstance(first, Gate):
        return "the other work does not matter in a run that has such a skip"
    return ""
