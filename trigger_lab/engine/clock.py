"""Simulated time, which jumps from one alarm to the next."""

import heapq
from collections.abc import Callable

from .trace import DagRun, TaskInstance


class Clock:
    def __init__(self) -> None:
        self.now: float = 0
        self.alarms: list[tuple[float, int, TaskInstance | DagRun, Callable[[], None]]] = []
        self.alarms_set = 0

    def set_alarm(self, owner: TaskInstance | DagRun, at: float, ring: Callable[[], None]) -> None:
        """Call `ring` at that time, unless the owner changes state or sets another alarm first."""
        owner.alarm = self.alarms_set = self.alarms_set + 1
        heapq.heappush(self.alarms, (at, owner.alarm, owner, ring))

    def next_alarm(self) -> float | None:
        while self.alarms and self.alarms[0][1] != self.alarms[0][2].alarm:
            heapq.heappop(self.alarms)
        return self.alarms[0][0] if self.alarms else None

    def ring_alarms(self) -> None:
        """Ring all that are due. At equal times, the one set first rings first."""
        while (at := self.next_alarm()) is not None and at <= self.now:
            _, _, owner, ring = heapq.heappop(self.alarms)
            owner.alarm = -1
            ring()
