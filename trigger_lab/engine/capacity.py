"""Pools and concurrency limits: which scheduled tasks get a slot, and in what order."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from .plan import Plan
from .states import HOLDS_SLOT, SCHEDULED, State
from .trace import TaskInstance


@dataclass(eq=False, slots=True)
class Limit:
    """A number of slots. `name` is Airflow's setting, and a pool that is missing has no size."""

    name: str
    size: float | None
    pool: str = ""
    held_in: tuple[State, ...] = HOLDS_SLOT  # the states in which a task takes slots
    used: int = 0


@dataclass(eq=False, slots=True)
class Line:
    """Scheduled tasks that need the same slots, so that only the first needs to be asked."""

    needs: dict[Limit, int]
    waiting: list[tuple[tuple[int, ...], int, TaskInstance]] = field(default_factory=list)
    held_by: list[tuple[float, Limit]] = field(default_factory=list)

    def obstacle(self) -> Limit | None:
        """The first limit that has no room for one more task of this line."""
        for limit, slots in self.needs.items():
            if limit.size is None or limit.used + slots > limit.size:
                return limit
        return None

    def move(self, old: State, new: State) -> None:
        """Take or free slots for a task of this line whose state changes."""
        for limit, slots in self.needs.items():
            if (new in limit.held_in) != (old in limit.held_in):
                limit.used += slots if new in limit.held_in else -slots


class Capacity:
    """All limits of one simulation, and the lines that wait for them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.arrivals = plan, 0
        self.limits: dict[tuple[object, ...], Limit] = {}
        self.lines: dict[tuple[object, ...], Line] = {}
        self.occupied: dict[Line, None] = {}

    def _limit(self, name: str, size: float | None, *scope: object, pool: str = "") -> Limit:
        limit = self.limits.setdefault((name, pool, *scope), Limit(name, size, pool))
        if name.startswith("max_active_tis") and self.plan.version.deferred_counts_as_active:
            limit.held_in = (*HOLDS_SLOT, State.DEFERRED)
        return limit

    def _line(self, ti: TaskInstance) -> Line:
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
