"""Accounts of the arguments of a TriggerDagRunOperator. `links.py` tells what it started."""

from typing import cast

from ...dag.states import SKIPPED, SUCCESS
from ...engine.trace import Cause, DagRun
from ..words import span
from .history import TOLD, Accounts, History


def _ended_by(history: History, cause: Cause) -> bool:
    return any(end.cause is cause for end in history.ends)


def _without_run(history: History) -> str:
    """The account of most arguments, until the task has started a run or found one."""
    run = history.ti.target
    if history.task.trigger_dag_id not in history.view.trace.world:
        return "had no effect here, because the other DAG is not simulated"
    if run is None or run.events[0].time > history.view.time:
        return "had no effect, because the task has not triggered a run"
    return ""


def _has_reset(history: History) -> bool:
    run, ti = cast(DagRun, history.ti.target), history.ti
    events = (e for each in run.tis(run.instances) for e in each.events if e.cause is Cause.CLEARED)
    return any(e.time <= history.view.time and e.by and e.by[0].ti is ti for e in events)


def other_dag(history: History, name: str) -> str:
    return f"chose the DAG `{history.task.trigger_dag_id}`" if _without_run(history) else TOLD


def paused(history: History, name: str) -> str:
    if _ended_by(history, Cause.TARGET_PAUSED):
        return "made the task fail"
    return _without_run(history) or "had no effect, because the other DAG is not paused"


def which_run(history: History, name: str) -> str:
    if name == "logical_date" and _ended_by(history, Cause.NO_DATE):
        return "made the task fail"
    if words := _without_run(history):
        return words
    run = cast(DagRun, history.ti.target)
    if _ended_by(history, Cause.RUN_EXISTS) or _has_reset(history):
        by_id = bool(run.run_id) and run.run_id == history.task.trigger_run_id
        if by_id == (name == "trigger_run_id"):
            return "matched a run that already existed"
        return "did not choose the run, because a run with that id or date already existed"
    if name == "trigger_run_id":
        return "gave the new run its id"
    return f"gave the new run the date {run.ds}" if run.logical_date else "gave the new run no date"


def existing_run(history: History, name: str) -> str:
    if words := _without_run(history):
        return words
    if _has_reset(history):
        if name == "reset_dag_run":
            return "cleared the run that already existed, so it ran again"
        return "had no effect, because `reset_dag_run` comes first"
    if any(end.cause is Cause.RUN_EXISTS and end.state is SKIPPED for end in history.ends):
        return "turned the failure into a skip"
    return "had no effect, because no run with that id or date was in the way"


def waiting(history: History, name: str) -> str:
    if not history.task.wait_for_completion:
        return "had no effect without `wait_for_completion`"
    if words := _without_run(history):
        return words
    if history.ends and all(end.cause is Cause.RUN_EXISTS for end in history.ends):
        return "had no effect, because the run already existed"
    matched = {
        "allowed_states": any(end.state is SUCCESS for end in history.ends),
        "failed_states": _ended_by(history, Cause.TARGET_FAILED),
    }
    if name in matched:
        return f"matched {'the' if matched[name] else 'no'} state that the task found"
    return {
        "wait_for_completion": "made the task wait for that run",
        "deferrable": "released the slot while the task waited",
        "poke_interval": f"set the time between checks to {span(history.task.poke_interval)}",
    }[name]


ACCOUNTS: Accounts = {
    "trigger_dag_id": other_dag,
    "fail_when_dag_is_paused": paused,
    **dict.fromkeys(("trigger_run_id", "logical_date"), which_run),
    **dict.fromkeys(("reset_dag_run", "skip_when_already_exists"), existing_run),
    **dict.fromkeys(("wait_for_completion", "deferrable", "poke_interval"), waiting),
    **dict.fromkeys(("allowed_states", "failed_states"), waiting),
}
