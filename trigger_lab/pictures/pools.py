"""Who holds the slots of a pool, and when."""

from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple

from ..dag.states import HOLDS_SLOT
from ..engine.snapshot import Snapshot
from ..engine.trace import TaskInstance, Trace

MOST_SLOTS = 16


class Hold(NamedTuple):
    """A stretch of time in which one task instance has its slots. It may never end."""

    start: float
    end: float
    ti: TaskInstance


class Pool:
    """A pool in the timeline. `rows` has the holds of each slot, under the slot's label."""

    def __init__(self, name: str, size: int, holds: list[Hold]) -> None:
        self.name, self.size, self.holds = name, size, holds
        slots = _by_slot(holds) or [[]]
        self.rows = {self._label(number): held for number, held in enumerate(slots, 1)}
        self.is_whole = sum(map(len, slots)) >= sum(hold.ti.task.pool_slots for hold in holds)

    def _label(self, number: int) -> str:
        if self.size == 0:
            return f"pool {self.name}, no slots"
        if self.size < 0:
            return f"pool {self.name}, slot {number}"
        return f"pool {self.name}, slot {number} of {self.size}"


def pools_of(view: Snapshot, tis: list[TaskInstance], is_part: bool) -> list[Pool]:
    """The pools of these task instances. If they are a part of the runs: during that part."""
    used = {ti.task.pool for ti in tis}
    pools = []
    for name in view.plan.scenario.pools:
        if name in used:
            held = _holds_in(view.trace, name)
            if is_part:
                held = _during(held, tis, bool(view.stuck))
            pools.append(Pool(name, view.plan.pools[name], held))
    return pools


def _during(holds: list[Hold], tis: list[TaskInstance], is_stuck: bool) -> list[Hold]:
    first = min(ti.events[0].time for ti in tis)
    last = inf if is_stuck else max(ti.events[-1].time for ti in tis)
    return [hold for hold in holds if hold.end > first and hold.start < last]


def _holds_in(trace: Trace, pool: str) -> list[Hold]:
    """Those of every DAG and run on the scheduler, earliest first."""
    events = (event for each in trace.world.values() for event in each.events)
    users = dict.fromkeys(event.ti for event in events if event.ti.task.pool == pool)
    return sorted((hold for ti in users for hold in _holds_of(ti)), key=lambda hold: hold.start)


def _holds_of(ti: TaskInstance) -> Iterator[Hold]:
    stretches = groupby(ti.events, lambda event: event.state in HOLDS_SLOT)
    starts = [(next(events).time, is_held) for is_held, events in stretches]
    for (start, is_held), (end, _) in zip(starts, [*starts[1:], (inf, False)], strict=True):
        if is_held and start < end:
            yield Hold(start, end, ti)


def _by_slot(holds: list[Hold]) -> list[list[Hold]]:
    """The holds of each slot that is ever used. A holder takes the first free."""
    slots: list[list[Hold]] = [[] for _ in range(MOST_SLOTS)]
    for hold in holds:
        free = [slot for slot in slots if not slot or slot[-1].end <= hold.start]
        for slot in free[: hold.ti.task.pool_slots]:
            slot.append(hold)
    return [slot for slot in slots if slot]
