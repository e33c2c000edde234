"""What an ExternalTaskSensor finds in another DAG."""

from datetime import datetime, timedelta
from math import inf
from typing import cast

from ..dag.outcomes import Outcome
from ..dag.states import FAILED, NONE, SKIPPED, SUCCESS, State
from ..dag.tasks import ExternalTaskSensor
from .trace import TaskInstance, Trace


def wanted_date(ti: TaskInstance) -> datetime:
    return ti.run.date - (cast(ExternalTaskSensor, ti.task).execution_delta or timedelta())


def states_seen(ti: TaskInstance, other: Trace, time: float = inf) -> list[State] | None:
    """The states of what it waits for. None if that DAG has no run of the very date."""
    name, date = cast(ExternalTaskSensor, ti.task).external_task_id, wanted_date(ti)
    run = other.run_of(date)
    if run is None:
        return None
    if name is None:
        return [next((event.state for event in run.events[::-1] if event.time <= time), NONE)]
    return [target.at(time).state for target in run.tis([name])]


def ending(ti: TaskInstance, other: Trace) -> Outcome | None:
    """How a poke would end now. None means "not yet"."""
    task, states = cast(ExternalTaskSensor, ti.task), states_seen(ti, other) or []
    if any(state in task.failed_states for state in states):
        return Outcome(SKIPPED if task.soft_fail else FAILED)
    if any(state in task.skipped_states for state in states):
        return Outcome(SKIPPED)
    is_met = states and all(state in task.allowed_states for state in states)
    return Outcome(SUCCESS) if is_met else None
