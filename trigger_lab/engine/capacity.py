"""Pools and concurrency limits: which scheduled tasks get a slot, and in what order."""

import heapq
from collections.abc import Iterator
from math import inf

from ..dag.states import HOLDS_SLOT, SCHEDULED, State
from .plan import Plan
from .slots import Limit, Line
from .trace import TaskInstance


class Capacity:
    """All limits of one simulation, and the lines that wait for them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.arrivals = plan, 0
        self.limits: dict[tuple[object, ...], Limit] = {}
        self.lines: dict[tuple[object, ...], Line[TaskInstance]] = {}
        self.occupied: dict[Line[TaskInstance], None] = {}

    def _limit(self, name: str, size: float | None, *scope: object, pool: str = "") -> Limit:
        limit = self.limits.setdefault((name, pool, *scope), Limit(name, size, pool))
        if name.startswith("max_active_tis") and self.plan.version.deferred_counts_as_active:
            limit.held_in = (*HOLDS_SLOT, State.DEFERRED)
        return limit

    def _line(self, ti: TaskInstance) -> Line[TaskInstance]:
        task, plan, run = ti.task, self.plan, ti.run.index
        per_dag, per_run = task.max_active_tis_per_dag, task.max_active_tis_per_dagrun
        if not task.is_mapped:  # a limit that can never be reached needs no line of its own
            per_run = None if per_run else per_run
            per_dag = None if per_dag and per_dag >= len(plan.dates) else per_dag
        limited = task.task_id if (per_dag, per_run) != (None, None) else ""
        if (key := (run, task.pool, task.pool_slots, limited)) not in self.lines:
            size = plan.pools.get(task.pool)
            scope = run if plan.version.max_active_tasks_per_run else None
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
        name = ti.task_id
        rank = (-self.plan.weight[name], ti.run.index, ti.map_index, self.plan.position[name])
        self.arrivals += 1
        heapq.heappush(line.waiting, (rank, self.arrivals, ti))
        self.occupied[line] = None

    def admit(self, now: float) -> Iterator[TaskInstance]:
        """Yield each task that fits. The caller must take its slots before asking for the next."""
        fronts = [(line.waiting[0], line) for line in self.occupied]
        heapq.heapify(fronts)
        while fronts:
            (_, _, ti), line = heapq.heappop(fronts)
            wanted = ti.state is SCHEDULED  # it may have been skipped while it waited
            if wanted and (limit := line.obstacle()):
                if not line.held_by or line.held_by[-1][1] is not limit:
                    line.held_by.append((now, limit))
                continue
            heapq.heappop(line.waiting)
            if wanted:
                yield ti
            if line.waiting:
                heapq.heappush(fronts, (line.waiting[0], line))
            else:
                del self.occupied[line]
