"""Simulated time, which jumps from one alarm to the next."""

import heapq
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from .trace import DagRun, TaskInstance


class Alarm(NamedTuple):
    time: float
    number: int  # counts up, so that at equal times the one set first rings first
    owner: TaskInstance | DagRun
    ring: Callable[[], None]


class Clock:
    def __init__(self, began: datetime = datetime.min) -> None:
        self.began = began  # the date of second 0
        self.now: float = 0
        self.open_until: float = 0  # schedules create the runs that are due up to this second
        self.alarms: list[Alarm] = []  # a heap
        self.alarms_set = 0

    def date(self, seconds: float) -> datetime:
        return self.began + timedelta(seconds=seconds)

    def seconds(self, date: datetime) -> float:
        return (date - self.began).total_seconds()

    def set_alarm(self, owner: TaskInstance | DagRun, at: float, ring: Callable[[], None]) -> None:
        """Call `ring` at that time, unless the owner changes state or sets another alarm first."""
        self.alarms_set += 1
        owner.alarm = self.alarms_set
        heapq.heappush(self.alarms, Alarm(at, owner.alarm, owner, ring))

    def next_alarm(self) -> float | None:
        """The time of the first alarm that its owner still wants."""
        while self.alarms:
            first = self.alarms[0]
            if first.number == first.owner.alarm:
                return first.time
            heapq.heappop(self.alarms)
        return None

    def has_alarm_of_first_runs(self) -> bool:
        """Whether something still moves in the runs that were due at the start."""
        owners = (alarm.owner for alarm in self.alarms if alarm.number == alarm.owner.alarm)
        return any(not (o.run if isinstance(o, TaskInstance) else o).is_late for o in owners)

    def ring_alarms(self) -> None:
        """Ring all that are due."""
        while self.next_alarm() is not None and self.alarms[0].time <= self.now:
            alarm = heapq.heappop(self.alarms)
            alarm.owner.alarm = -1
            alarm.ring()
