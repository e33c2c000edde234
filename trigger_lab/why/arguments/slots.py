"""Accounts of the arguments that decide when a scheduled task gets its slot."""

from collections.abc import Iterator
from math import inf, nextafter

from ...dag.states import SCHEDULED
from ...engine.slots import Limit
from ...engine.trace import Cause, Event, TaskInstance
from ..words import counted
from .history import TOLD, Accounts, History


def _waits(history: History) -> list[tuple[Event, float]]:
    """Each time that the task was scheduled and got no slot at once, with the end of that wait."""
    ends = [event.time for event in history.events[1:]] + [inf]
    pairs = zip(history.events, ends, strict=True)
    return [(event, end) for event, end in pairs if event.state is SCHEDULED and end > event.time]


def _limits(ti: TaskInstance, start: float, end: float) -> list[Limit]:
    """The limits that held this task back at `start`, and from then until `end`."""
    held_by = ti.line.held_by if ti.line else []
    at_start = [limit for since, limit in held_by if since <= start][-1:]
    return at_start + [limit for since, limit in held_by if start < since < end]


def limit(history: History, name: str) -> str:
    waits, after_now = _waits(history), nextafter(history.view.time, inf)
    if not waits:
        return "did not delay the task, because a slot was free"
    held_by = {
        each for e, end in waits for each in _limits(history.ti, e.time, min(end, after_now))
    }
    if not any(each.name == name.removesuffix("_slots") for each in held_by):
        return "did not cause the wait, because another limit was reached"
    if name == "pool_slots":
        return f"made the task wait for {counted(history.task.pool_slots, 'free slot')}"
    is_told = len(held_by) == 1 and waits[-1][0] is history.ruling
    return TOLD if is_told else "made the task wait for a slot"


def _weight(ti: TaskInstance) -> int:
    return ti.run.plan.weight[ti.task_id]


def _left_waiting(history: History) -> Iterator[TaskInstance]:
    """The tasks that waited for one of the same slots, when this task last got its own."""
    needs = history.ti.line.needs if history.ti.line else {}
    runs = [run for trace in history.view.trace.world.values() for run in trace.runs]
    for got_slot in history.caused_by(Cause.SLOT)[-1:]:
        time = got_slot.time
        for other in (ti for run in runs for ti in run.tis(run.instances) if ti is not history.ti):
            if other.at(time).state is SCHEDULED and needs.keys() & _limits(other, time, time):
                yield other


def weight(history: History, name: str) -> str:
    ti, own = history.ti, _weight(history.ti)
    waits, waiting = _waits(history), list(_left_waiting(history))
    obstacle = history.view.at(waits[-1][0].time).obstacle(ti) if waits else None
    holders = [event.ti for event in obstacle[1]] if obstacle else []
    if not (holders or waiting):
        return "had no effect, because no other task competed for the slot"
    family = history.task.weight_rule
    total = f"{own}" if own == history.task.priority_weight else f"{own} with its {family} tasks"
    sentences = [f"gave the task a weight of {total}"]
    if holder := next((other for other in holders if _weight(other) < own), None):
        sentences.append(
            f"`{holder.name}` has only {_weight(holder)}, but it already had its slot. A weight "
            "only orders the waiting tasks"
        )
    if passed := next((other for other in waiting if _weight(other) < own), None):
        sentences.append(f"That put it ahead of `{passed.name}`, which has {_weight(passed)}")
    if not (holder or passed):
        rival = max(holders or waiting, key=_weight)
        sentences.append(f"That is not more than the {_weight(rival)} of `{rival.name}`")
    return ". ".join(sentences)


ACCOUNTS: Accounts = {
    "pool": limit,
    "pool_slots": limit,
    "max_active_tis_per_dag": limit,
    "max_active_tis_per_dagrun": limit,
    "priority_weight": weight,
    "weight_rule": weight,
}
