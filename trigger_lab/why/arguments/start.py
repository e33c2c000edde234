"""Accounts of the arguments that can act before a task is scheduled, or without that."""

from ...dag.states import FINAL, SCHEDULED
from ...engine.trace import Cause
from ..waits import looks_back_by
from ..words import told
from .history import TOLD, Accounts, History

# The sentences for these causes say what the rule did.
NAME_THE_RULE = (
    *(Cause.RULE, Cause.TEARDOWN_RULE, Cause.SETUP, Cause.NO_LIST),
    *(Cause.FORCED_SKIP, Cause.SAW_NO_ITEM),
)
WAITS = (Cause.WAITS_FOR_PARENTS, Cause.WAITS_FOR_SETUP, Cause.WAITS_FOR_PAST)


def trigger_rule(history: History, name: str) -> str:
    cause = history.ruling.cause
    if not history.view.plan.parents[history.ti.task_id]:
        return "had no effect, because the task has no parents"
    if cause in NAME_THE_RULE or (cause in WAITS and not history.is_over):
        return TOLD
    return "allowed the task to start" if history.was_scheduled else "did not decide this state"


def past(history: History, name: str) -> str:
    ti, waits = history.ti, history.caused_by(Cause.WAITS_FOR_PAST)
    previous = history.view.trace.before(ti.run)
    if ti.run.logical_date is None:
        return "had no effect, because a run without a logical date has no previous run"
    if previous is None:
        return "had no effect, because there is no previous run"
    if ti.task_id not in previous.instances:
        return (
            f"had no effect, because the previous run ({previous.ds}) has no instance of the task"
        )
    if not (waits or history.was_scheduled):
        return "had no effect, because the task has not been ready to start"
    watched = [ti.task_id] if name == "depends_on_past" else ti.run.plan.looks_back_at(ti.task_id)
    if any(wait.detail in watched for wait in waits):
        is_told = waits[-1] is history.event and looks_back_by(history.event) == name
        words = f"made the task wait for the previous run ({previous.ds})"
        return TOLD if is_told and not history.is_over else words
    time = next((e.time for e in history.events if e.state is SCHEDULED), history.event.time)
    states = told(each.at(time) for each in previous.tis(watched))
    return f"did not delay the task: in the previous run ({previous.ds}), {states}"


def dates(history: History, name: str) -> str:
    return f"did not exclude the task from this run ({history.ti.run.ds})"


def teardown(history: History, name: str) -> str:
    if history.ti.task_id in history.view.plan.leaves:
        return "left this task as a leaf, so its state counts for the run"
    if history.task.counts_for_run:
        return "did not make this task a leaf, so its state does not count for the run"
    return "kept this task's state from counting for the run"


def outlets(history: History, name: str) -> str:
    if history.event.state in FINAL:
        return TOLD  # by `links.py`
    return "had no effect, because a task emits its assets only when it succeeds"


ACCOUNTS: Accounts = {
    "trigger_rule": trigger_rule,
    "depends_on_past": past,
    "wait_for_downstream": past,
    "start_date": dates,
    "end_date": dates,
    "is_teardown": teardown,
    "on_failure_fail_dagrun": teardown,
    "outlets": outlets,
}
