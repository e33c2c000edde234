"""Pools and concurrency limits: which scheduled tasks get a slot, and in what order.

Airflow sorts all scheduled tasks in every loop, and starts each one that fits. We get the same
order with less work. Tasks that need the same slots stand in one line, and a line that a limit
has blocked is not asked again until that limit has room or another task joins the line.
"""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator
from datetime import datetime
from math import inf
from typing import NamedTuple

from ..dag.states import HOLDS_SLOT, SCHEDULED, State
from .plan import Plan
from .slots import Limit, Waiter, WaitingLine
from .trace import TaskInstance


class Turn(NamedTuple):
    """A line that is about to be asked, and the limit that blocked it until now, if any."""

    first: Waiter
    line: WaitingLine
    released_by: Limit | None = None


class Capacity:
    """All limits of one scheduler, and the lines that wait for them."""

    def __init__(self, plan: Plan) -> None:
        self.version, self.arrivals = plan.version, 0
        self.runs_can_follow = bool(plan.others or plan.calendar.now)
        self.limits: dict[tuple[object, ...], Limit] = {}
        self.lines: dict[tuple[object, ...], WaitingLine] = {}
        self.joined: set[WaitingLine] = set()  # the lines with a new task since the last `admit`
        self.blocking: set[Limit] = set()  # the limits that hold a line back

    def join(self, ti: TaskInstance) -> None:
        """Put a scheduled task in its line."""
        line = ti.line = ti.line or self._line_of(ti)
        if line.blocked_by:
            blocked = line.blocked_by.blocked
            del blocked[bisect_left(blocked, line.first(), key=WaitingLine.first)]
            line.blocked_by = None
        self.arrivals += 1
        weight, position = ti.run.plan.weight[ti.task_id], ti.run.plan.position[ti.task_id]
        date = ti.run.logical_date or datetime.max  # PostgreSQL sorts a missing one last
        waiter = Waiter(-weight, date, ti.map_index, position, self.arrivals, ti)
        heapq.heappush(line.waiting, waiter)
        self.joined.add(line)

    def admit(self, now: float) -> Iterator[TaskInstance]:
        """Yield each task that fits. The caller must take its slots before asking for the next."""
        turns = self._first_turns()
        blocked = []
        while turns:
            first, line, released_by = heapq.heappop(turns)
            is_waiting = first.ti.state is SCHEDULED  # it may have been skipped since it joined
            obstacle = line.obstacle()
            if is_waiting and obstacle:
                blocked.append((line, obstacle))
            else:
                heapq.heappop(line.waiting)
                if is_waiting:
                    yield first.ti
                if line.waiting:
                    heapq.heappush(turns, Turn(line.first(), line))
            if released_by:
                self._release_one(released_by, turns)
        for line, limit in blocked:
            self._block(line, limit, now)

    def _first_turns(self) -> list[Turn]:
        """A heap of the lines that a task has joined, and of the best behind each free slot."""
        turns = [Turn(line.first(), line) for line in self.joined]
        heapq.heapify(turns)
        self.joined.clear()
        self.blocking = {limit for limit in self.blocking if limit.blocked}
        for limit in self.blocking:
            self._release_one(limit, turns)
        return turns

    def _release_one(self, limit: Limit, turns: list[Turn]) -> None:
        """If this limit has room, give a turn to the best line that it holds back."""
        if limit.blocked and limit.has_room():
            line = limit.blocked.pop(0)
            line.blocked_by = None
            heapq.heappush(turns, Turn(line.first(), line, limit))

    def _block(self, line: WaitingLine, limit: Limit, now: float) -> None:
        if not line.held_by or line.held_by[-1][1] is not limit:
            line.held_by.append((now, limit))
        line.blocked_by = limit
        insort(limit.blocked, line, key=WaitingLine.first)
        self.blocking.add(limit)

    def _line_of(self, ti: TaskInstance) -> WaitingLine:
        """The line of the tasks in this run that need the same slots as this one."""
        own = self._own_limits(ti)
        key = (ti.run, ti.task.pool, ti.task.pool_slots, *own)
        if key in self.lines:
            return self.lines[key]
        task, plan = ti.task, ti.run.plan
        size = plan.pools.get(task.pool)
        scope = ti.run if self.version.max_active_tasks_per_run else plan
        needs = {
            self._limit("pool", inf if size == -1 else size, pool=task.pool): task.pool_slots,
            self._limit("max_active_tasks", plan.dag.max_active_tasks, scope): 1,
            **dict.fromkeys(own, 1),
            self._limit("parallelism", plan.scenario.parallelism): 1,
        }
        self.lines[key] = WaitingLine(needs)
        return self.lines[key]

    def _own_limits(self, ti: TaskInstance) -> list[Limit]:
        """The limits on this task alone. One that it can never reach needs no line of its own."""
        task, limits = ti.task, []
        per_dag, per_run = task.max_active_tis_per_dag, task.max_active_tis_per_dagrun
        if per_dag is not None and (task.is_mapped or per_dag < self._most_runs(ti.run.plan)):
            limits.append(self._limit("max_active_tis_per_dag", per_dag, task))
        if per_run is not None and (task.is_mapped or per_run == 0):
            limits.append(self._limit("max_active_tis_per_dagrun", per_run, task, ti.run))
        if self.version.deferred_counts_as_active:
            for limit in limits:
                limit.held_in = (*HOLDS_SLOT, State.DEFERRED)
        return limits

    def _most_runs(self, plan: Plan) -> float:
        return inf if self.runs_can_follow else len(plan.dates)

    def _limit(self, name: str, size: float | None, *scope: object, pool: str = "") -> Limit:
        """The limit of that name, which all tasks of this scope (a DAG, run or task) share."""
        return self.limits.setdefault((name, pool, *scope), Limit(name, size, pool))
