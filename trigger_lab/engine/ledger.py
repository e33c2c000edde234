"""The one place where a state changes and is recorded."""

from collections.abc import Callable, Iterable
from typing import Any

from ..dag.errors import LabError
from ..dag.states import FINAL, NONE, State
from ..dag.tasks import Task
from .clock import Clock
from .plan import Plan
from .trace import Cause, DagRun, Event, RunEvent, TaskInstance, Trace

MAX_EVENTS = 3_000_000


def _is_exempt(task: Task) -> bool:
    """While such a task is unfinished, Airflow does not check its run for a deadlock."""
    limits = (task.max_active_tis_per_dag, task.max_active_tis_per_dagrun)
    return task.looks_back or limits != (None, None)


class Ledger:
    """Keeps the trace, and the counts that spare the scheduler from looking at every task."""

    def __init__(self, plan: Plan, clock: Clock) -> None:
        self.plan, self.clock, self.trace = plan, clock, Trace(plan)
        self.on_end: list[Callable[[], None]] = []  # called once, when a task or a run next ends
        self.to_judge: dict[TaskInstance, None] = {}  # dicts, as sets that keep their order
        self.concerned: dict[str, None] = {}  # the children that the last count() matters to
        self.to_close: dict[DagRun, None] = {}
        self.deadlock_exempt = {name for name, task in plan.tasks.items() if _is_exempt(task)}

    def set_run_state(
        self, run: DagRun, state: State, cause: Cause, by: tuple[Event, ...] = ()
    ) -> None:
        run.state, run.alarm = state, -1
        run.events.append(RunEvent(self.clock.now, state, cause, by))
        self._tell_other_dags()

    def _tell_other_dags(self) -> None:
        listeners, self.on_end = self.on_end, []
        for listener in listeners:
            listener()

    def add(self, ti: TaskInstance) -> None:
        """Bring a new task instance into its run."""
        ti.run.instances.setdefault(ti.task_id, []).append(ti)
        ti.events.append(Event(self.clock.now, ti, NONE, 0, Cause.CREATED))
        self.count(ti, NONE, +1)

    def count_absent(self, run: DagRun, name: str) -> None:
        """A parent without an instance never finishes.

        Airflow overlooks it only beside a mapped parent, where it counts instances and not tasks.
        """
        plan = self.plan
        for child in plan.children[name]:
            if not any(plan.tasks[parent].is_mapped for parent in plan.parents[child]):
                for counts in (run.parent_counts[child], run.outer_counts.get(child, {})):
                    counts[NONE] = counts.get(NONE, 0) + 1

    def count(self, ti: TaskInstance, state: State, sign: int) -> None:
        """Add this instance to the counts of its run and of its children, or take it out."""
        run = ti.run
        if state not in FINAL:
            state = NONE
            run.unfinished += sign
            if ti.task_id in self.deadlock_exempt:
                run.deadlock_exempt += sign
        for child in self.plan.children[ti.task_id]:
            tables = [run.parent_counts[child]]
            if (
                child in run.outer_counts
                and self.plan.tasks[child].mapped_group != ti.task.mapped_group
            ):
                tables.append(run.outer_counts[child])
            for counts in tables:
                counts[state] = counts.get(state, 0) + sign
                # A rule asks only which states occur, so most changes concern no child.
                is_first_or_last = counts[state] == (1 if sign > 0 else 0)
                if is_first_or_last:
                    self.concerned[child] = None

    def set_state(
        self,
        ti: TaskInstance,
        state: State,
        cause: Cause,
        by: tuple[Event, ...] = (),
        detail: Any = None,
    ) -> Event:
        """Record a state with its cause, and have the tasks that it concerns looked at."""
        old, run = ti.state, ti.run
        event = Event(self.clock.now, ti, state, ti.try_number, cause, by, detail)
        ti.events.append(event)
        self.trace.events.append(event)
        if state is old:
            return event
        ti.state, ti.alarm = state, -1
        if ti.line:
            ti.line.move(old, state)
        if state in FINAL or state is NONE:
            run.in_flight.pop(ti, None)
        else:
            run.in_flight[ti] = None
        if state in FINAL or old in FINAL:
            self.concerned.clear()
            self.count(ti, old, -1)
            self.count(ti, state, +1)
            self._wake_dependants(ti)
            if self.on_end:
                self._tell_other_dags()
        return event

    def clear(self, ti: TaskInstance, by: tuple[Event, ...] = ()) -> Event:
        """Take a task's state away, and give it fresh retries."""
        ti.first_try, ti.timeout_from, ti.target = ti.next_try, None, None
        if self.plan.version.try_counts_before_retry and ti.state is not NONE:
            ti.try_number, ti.tried = ti.next_try, False
        self.to_judge[ti] = None
        return self.set_state(ti, NONE, Cause.CLEARED, by)

    def _wake_dependants(self, ti: TaskInstance) -> None:
        if len(self.trace.events) > MAX_EVENTS:
            raise LabError(f"This needs over {MAX_EVENTS:,} events. Use fewer runs or retries.")
        plan, run, name = self.plan, ti.run, ti.task_id
        self.to_close[run] = None
        # A stored skip, a list and an item of the same group count beside the rule.
        one_by_one = ti.skips or ti.map_index < 0 or name in plan.inner_parents or ti.task.is_setup
        for child in plan.children[name]:
            if child in self.concerned:
                self.wake(run, [child])
            elif one_by_one:
                self.wake(run, [child], ti)
        if name in plan.also_wakes:
            self.wake(run, plan.also_wakes[name])
        if self.deadlock_exempt:  # it includes each task that looks back
            self._wake_next_run(ti)

    def _wake_next_run(self, ti: TaskInstance) -> None:
        """There, the same task may depend on its past, and a parent may wait for downstream."""
        names = (ti.task_id, *self.plan.parents[ti.task_id])
        looking_back = [name for name in names if self.plan.tasks[name].looks_back]
        for run in self.trace.after(ti.run) if looking_back else ():
            self.wake(run, looking_back)

    def wake(self, run: DagRun, names: Iterable[str], beside: TaskInstance | None = None) -> None:
        """Have the next pass look at these tasks: in a mapped group, at the item `beside`."""
        tis = run.beside(beside, names) if beside and beside.map_index >= 0 else run.tis(names)
        for ti in tis:
            if ti.state not in FINAL:
                self.to_judge[ti] = None
