"""Pools and concurrency limits: which scheduled tasks get a slot, and in what order."""

import heapq
from collections.abc import Iterator
from math import inf
from typing import Any

from ..dag.states import HOLDS_SLOT, SCHEDULED, State
from .plan import Plan
from .slots import Limit, Line
from .trace import TaskInstance

# A line's rank and ticket, the line, and the limit that has just let it go.
Entry = tuple[Any, int, Line[TaskInstance], Limit | None]


class Capacity:
    """All limits of one scheduler, and the lines that wait for them."""

    def __init__(self, plan: Plan) -> None:
        self.version, self.arrivals = plan.version, 0
        self.limits: dict[tuple[object, ...], Limit] = {}
        self.lines: dict[tuple[object, ...], Line[TaskInstance]] = {}
        self.ready: list[Entry] = []  # a heap of the lines that are worth asking
        self.blocking: dict[Limit, None] = {}  # the limits that have lines parked

    def _limit(self, name: str, size: float | None, *scope: object, pool: str = "") -> Limit:
        limit = self.limits.setdefault((name, pool, *scope), Limit(name, size, pool))
        if name.startswith("max_active_tis") and self.version.deferred_counts_as_active:
            limit.held_in = (*HOLDS_SLOT, State.DEFERRED)
        return limit

    def _line(self, ti: TaskInstance) -> Line[TaskInstance]:
        task, plan, run = ti.task, ti.run.plan, ti.run
        per_dag, per_run = task.max_active_tis_per_dag, task.max_active_tis_per_dagrun
        if not task.is_mapped:  # a limit that can never be reached needs no line of its own
            per_run = None if per_run else per_run
            per_dag = None if per_dag and per_dag >= len(plan.dates) else per_dag
        limited = task if (per_dag, per_run) != (None, None) else None
        if (key := (run, task.pool, task.pool_slots, limited)) not in self.lines:
            size = plan.pools.get(task.pool)
            scope = run if plan.version.max_active_tasks_per_run else plan
            needs = {
                self._limit("pool", inf if size == -1 else size, pool=task.pool): task.pool_slots,
                self._limit("max_active_tasks", plan.dag.max_active_tasks, scope): 1,
            }
            if per_dag is not None:
                needs[self._limit("max_active_tis_per_dag", per_dag, limited)] = 1
            if per_run is not None:
                needs[self._limit("max_active_tis_per_dagrun", per_run, limited, run)] = 1
            needs[self._limit("parallelism", plan.scenario.parallelism)] = 1
            self.lines[key] = Line(needs)
        return self.lines[key]

    def join(self, ti: TaskInstance) -> None:
        """Line up by weight, then the older run, the lower map index and the DAG's order."""
        ti.line = line = ti.line or self._line(ti)
        name, plan = ti.task_id, ti.run.plan
        rank = (-plan.weight[name], ti.run.logical_date, ti.map_index, plan.position[name])
        self.arrivals += 1
        heapq.heappush(line.waiting, (rank, self.arrivals, ti))
        self._enter(self.ready, line)

    def _enter(self, heap: list[Entry], line: Line[TaskInstance], at: Limit | None = None) -> None:
        line.ticket = self.arrivals = self.arrivals + 1
        heapq.heappush(heap, (line.waiting[0][:2], line.ticket, line, at))

    def _recall(self, limit: Limit) -> None:
        """If this limit has room, let the first line that it holds back ask again."""
        while limit.parked and limit.size is not None and limit.used < limit.size:
            _, ticket, line, _ = heapq.heappop(limit.parked)
            if ticket == line.ticket:
                self._enter(self.ready, line, limit)
                return

    def admit(self, now: float) -> Iterator[TaskInstance]:
        """Yield each task that fits. The caller must take its slots before asking for the next."""
        for limit in self.blocking:
            self._recall(limit)
        blocked = []
        while self.ready:
            _, ticket, line, recalled_by = heapq.heappop(self.ready)
            if ticket != line.ticket:
                pass
            elif (ti := line.waiting[0][2]).state is SCHEDULED and (obstacle := line.obstacle()):
                blocked.append((line, obstacle))
            else:
                heapq.heappop(line.waiting)
                if ti.state is SCHEDULED:  # it may have been skipped while it waited
                    yield ti
                if line.waiting:
                    self._enter(self.ready, line)
            if recalled_by:
                self._recall(recalled_by)
        for line, limit in blocked:
            if not line.held_by or line.held_by[-1][1] is not limit:
                line.held_by.append((now, limit))
            self._enter(limit.parked, line)
            self.blocking[limit] = None
        self.blocking = {limit: None for limit in self.blocking if limit.parked}
