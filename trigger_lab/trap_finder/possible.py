"""Tell a sure trap from a possible one, which turns on something that only its author knows."""

from ..airflow_io.origin import origin
from ..dag.states import FAILED
from ..dag.tasks import Branch, Empty
from ..run import Run
from . import intent, roles
from .cases import Gate
from .excuses import blind_report, is_heard
from .kinds import Sign, skipper_of
from .roles import Ancestors


def unless(run: Run, sign: Sign, above: Ancestors) -> str:
    """What completes "It is no trap if". Nothing, if it is sure."""
    plan, name, cause = run.plan, sign.task_id, sign.causes[0]
    task = plan.tasks[name]
    match sign.kind:
        case "hidden_failure" if cause in plan.tasks:
            if is_heard(run, name) and (report := blind_report(run, cause, above)):
                return f"the failed task's alert is enough, though `{report}` runs as on a good day"
            return "" if run.ran(cause) else _meets_a_skip(run, name, cause)
        case "passes_gate" if isinstance(task, Empty):
            return f"the work below `{name}` may run then"
        case "forced_skip" if not (roles.releases(task) or roles.reports(task)):
            if not intent.outside_parents(plan, name, cause, above):
                return f"there is nothing left to do once `{cause}` says no"
        case "one_item_skips_all" if sign.other not in task.expands_over:
            return f"`{name}` needs every item"
        case "early_cleanup" if _failures(run):
            if sign.other not in roles.rented_by(plan, name, above):  # or else that is leaked
                return "it need not wait in a run that has a failure"
        case "unwatched_failure":
            return f"`{cause}` is not meant for that"
        case "past_stall":
            return "that wait is what you want, and someone looks at the runs"
    return ""


def _failures(run: Run) -> set[str]:
    return {event.ti.task_id for event in run.newest.values() if event.state is FAILED}


def _meets_a_skip(run: Run, name: str, stop: str) -> str:
    first = skipper_of(run, stop)
    if len(_failures(run)) > 1:
        return "those tasks never fail in the same run"
    if name in origin(run.plan.tasks[stop]).clues.results:
        return f"the failed task only feeds `{stop}`, which has nothing to do in that run"
    if not (first and origin(first).calls):  # with no file, there is no code to guess at
        return ""
    if isinstance(first, Branch):
        return "" if origin(first).choices.are_all else f"`{first.task_id}` never makes that choice"
    if first.may_skip and not isinstance(first, Gate):
        return f"`{first.task_id}` skips itself only when the other work does not matter"
    return ""
