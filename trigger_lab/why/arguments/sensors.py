"""Accounts of the arguments of sensors."""

from ...dag.outcomes import SUCCEEDS
from ...dag.states import FAILED, FINAL, SKIPPED
from ...engine.external import states_seen, wanted_date
from ...engine.trace import Cause
from ..words import day, span
from .history import TOLD, Accounts, History

DID_NOT_WAIT = "had no effect, because the sensor did not wait between pokes"


def releases_slot(history: History, name: str) -> str:
    if name == "mode" and history.task.deferrable:
        return "had no effect, because the sensor is deferrable"
    if history.caused_by(Cause.POKE_SAID_NO):
        return "released the slot while the sensor waited"
    return DID_NOT_WAIT


def poke_interval(history: History, name: str) -> str:
    waited = history.caused_by(Cause.POKE_SAID_NO) or any(e.pokes and e.after for e in history.ends)
    if history.end and not waited:
        return DID_NOT_WAIT
    return f"set the time between pokes to {span(history.task.poke_interval)}"


def timeout(history: History, name: str) -> str:
    ran_out = [end for end in history.ends if Cause.SENSOR_TIMEOUT in (end.cause, end.softened)]
    if ran_out:
        return TOLD if ran_out[-1] is history.end else "ended an earlier try"
    if history.event.cause is Cause.POKE_SAID_NO:
        return TOLD
    return f"had no effect, because no poke found that {span(history.task.timeout)} had passed"


def soft_fail(history: History, name: str) -> str:
    task, end = history.task, history.end
    if end and end.softened:
        return TOLD
    if end and end.state is SKIPPED and _is_seen(history, "failed_states"):
        return "turned the failure into a skip"
    failures = [each for each in history.ends if each.state is FAILED]
    if not failures:
        return "had no effect, because the sensor did not fail by itself"
    if failures[-1].cause is Cause.SENSOR_TIMEOUT:
        deferred = f" of a deferred sensor on Airflow {history.view.plan.version.name}"
        return f"does not cover the `timeout`{deferred if task.deferrable else ''}"
    if failures[-1].cause is Cause.EXECUTION_TIMEOUT:
        return "does not cover an `execution_timeout` that runs out between two pokes"
    if failures[-1].cause is Cause.CODE and name == "soft_fail":
        return "does not cover an ordinary error. `never_fail` covers an error in a poke"
    return "does not cover this failure, because it did not happen in a poke on the worker"


def silent_fail(history: History, name: str) -> str:
    if any(end.hid_error for end in history.ends):
        return "hid an error in a poke, so the sensor continued"
    if not history.end:
        return "lets the sensor continue after an error in a poke"
    return "had no effect, because it only hides an ordinary error in a poke"


def _states(history: History) -> list[str] | None:
    """What an ExternalTaskSensor sees. None if a given outcome decides, and not the other DAG."""
    view, event = history.view, history.event
    other = view.trace.world.get(getattr(history.task, "external_dag_id", ""))
    if other is None or view.plan.scripts[event.ti.task_id] != SUCCEEDS:
        return None
    return [
        *(states_seen(event.ti, other, event.time if event.state in FINAL else view.time) or ())
    ]


def _is_seen(history: History, name: str) -> bool:
    return any(state in getattr(history.task, name) for state in _states(history) or ())


def other_dag(history: History, name: str) -> str:
    if _states(history) is None:
        return "had no effect, because the sensor's given outcome decides in this simulation"
    if name == "execution_delta":
        return f"made the sensor look for {day(wanted_date(history.ti))}, not for its own date"
    if name.endswith("_id"):
        return TOLD
    if _is_seen(history, name):
        return "matched a state that the sensor found"
    return "matched no state that the sensor found"


ACCOUNTS: Accounts = {
    "mode": releases_slot,
    "deferrable": releases_slot,
    "poke_interval": poke_interval,
    "timeout": timeout,
    "soft_fail": soft_fail,
    "never_fail": soft_fail,
    "silent_fail": silent_fail,
    **dict.fromkeys(("external_dag_id", "external_task_id", "execution_delta"), other_dag),
    **dict.fromkeys(("allowed_states", "failed_states", "skipped_states"), other_dag),
}
