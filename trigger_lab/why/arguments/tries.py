"""Accounts of the arguments that act during a try, or at its end."""

from ...dag.states import FAILED, FINAL, SKIPPED, State
from ...dag.tasks import HOOKS, TriggerDagRun
from ...engine.attempts import CALLBACKS
from ...engine.trace import Cause
from ..words import span
from .history import TOLD, Accounts, History

STATE_OF = {callback: state for state, callback in CALLBACKS.items()}
NO_FAILURE = "had no effect, because no try failed"


def _no_try_failed(history: History) -> bool:
    return history.event.state is not FAILED and all(e.state is not FAILED for e in history.ends)


def retries(history: History, name: str) -> str:
    task, state = history.task, history.event.state
    used = sum(event.state is State.UP_FOR_RETRY for event in history.events)
    if used and name == "retries":
        is_last = state is FAILED and history.end and not history.end.may_retry
        remark = ". Airflow does not retry a failure like the last one" if is_last else ""
        return f"let the task try again, with retry {used} of {task.retries}{remark}"
    if used:
        return f"put {span(task.retry_delay)} between the tries"
    if not task.retries:
        return "had no effect, because `retries` is 0"
    if state in FINAL and not history.end:
        return "had no effect, because the task's own code did not set this state"
    if state is FAILED:
        return "had no effect, because Airflow does not retry this kind of failure"
    if state is SKIPPED:
        return "had no effect, because Airflow does not retry a skip"
    return NO_FAILURE


def max_retry_delay(history: History, name: str) -> str:
    return "had no effect here, because it only limits a delay that grows with each try"


def execution_timeout(history: History, name: str) -> str:
    stopped = [end for end in history.ends if Cause.EXECUTION_TIMEOUT in (end.cause, end.softened)]
    if stopped:
        return TOLD if stopped[-1] is history.end else "stopped an earlier try"
    task, version = history.task, history.view.plan.version
    counts_deferral = version.execution_timeout_ends_deferral
    if history.caused_by(Cause.POKE_SAID_NO) and not (task.deferrable and counts_deferral):
        return "had no effect, because it does not count the time in which the task has no slot"
    waits = isinstance(task, TriggerDagRun) and task.wait_for_completion and history.ti.target
    if waits and not version.trigger_wait_times_out:
        return (
            f"had no effect, because on Airflow {version.name} it does not end the wait for a run"
        )
    return f"had no effect, because no try ran longer than {span(task.execution_timeout)}"


def hook(history: History, name: str) -> str:
    if name in history.view.calls(history.ti.name):
        return "ran"
    if name in ("on_failure_callback", "on_retry_callback") and _no_try_failed(history):
        return NO_FAILURE
    if name in STATE_OF:
        return f"did not run, because no try ended as {STATE_OF[name]} by itself"
    return "did not run, because no try reached that step"


def email(history: History, name: str) -> str:
    if _no_try_failed(history):
        return NO_FAILURE
    if not history.task.email:
        return "had no effect, because `email` is not set"
    if CALLBACKS[FAILED] not in history.view.calls(history.ti.name):
        return "caused no failure email, because no try ended as failed by itself"
    if history.task.email_on_failure:
        return "made Airflow send a failure email"
    return "caused no failure email, because `email_on_failure` is False"


def how_far_it_skips(history: History, name: str) -> str:
    if any(end.returned is False for end in history.ends):
        return "limited the forced skip to the task's children"
    return "had no effect, because the task did not return False"


ACCOUNTS: Accounts = {
    "retries": retries,
    "retry_delay": retries,
    "max_retry_delay": max_retry_delay,
    "execution_timeout": execution_timeout,
    "ignore_downstream_trigger_rules": how_far_it_skips,
    **dict.fromkeys(HOOKS, hook),
    "email": email,
    "email_on_failure": email,
}
