"""The scheduler's loop. Simulated time jumps from one alarm to the next."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from math import inf

from ..dag.arguments import moment
from ..dag.errors import LabError
from ..dag.states import (
    BAD,
    FAILED,
    FINAL,
    NONE,
    RUNNING,
    SCHEDULABLE,
    SCHEDULED,
    SKIPPED,
    SUCCESS,
    State,
)
from ..dag.tasks import Empty, Task
from . import gates
from .calendar import FIRST_DAY
from .capacity import Capacity
from .clock import Clock
from .gates import WAIT, Ruling
from .ledger import Ledger
from .plan import Plan
from .repairs import repair
from .rules import BLOCK, SKIP
from .starts import Starter
from .trace import Cause, DagRun, Event, TaskInstance, Trace
from .worker import Worker

REPAIR_AFTER = 60


def has_returned(ti: TaskInstance) -> bool:
    """False for a task that is only marked successful: its code has left no list."""
    ends = (event for event in reversed(ti.events) if event.cause is not Cause.MARKED)
    return ti.state is not SUCCESS or next(ends).state is SUCCESS


def missing_list(ti: TaskInstance) -> Ruling | None:
    """Expanding fails if a source of the list is unfinished, has not returned, or is absent."""
    sources = ti.run.newest(ti.task.expands_over)
    by = tuple(each for each in sources if each.state not in FINAL or not has_returned(each.ti))
    if by or any(name not in ti.run.instances for name in ti.task.expands_over):
        return Ruling(BLOCK, Cause.NO_LIST, by)
    return None


def _beginning(plans: list[Plan]) -> datetime:
    """The date of second 0: `today`, or else the moment at which all the first runs are due."""
    due = (plan.calendar.due_at(plan.dates[-1]) for plan in plans if plan.dates)
    return plans[0].calendar.now or max(due, default=FIRST_DAY)


def _until(plan: Plan, clock: Clock) -> float | None:
    if plan.scenario.until is None:
        return None
    until = clock.seconds(moment("until", plan.scenario.until))
    if not plan.calendar.now or until < 0:
        raise LabError("until= needs an earlier today=, which says when the DAG is switched on.")
    return until


class Scheduler:
    """Judges tasks, hands out slots and closes runs in every DAG, until nothing can change."""

    def __init__(self, plan: Plan) -> None:
        plans = [plan, *plan.others]
        self.clock, self.capacity = Clock(_beginning(plans)), Capacity(plan)
        self.until = _until(plan, self.clock)
        world = {each.dag.dag_id: Starter(Ledger(each, self.clock)) for each in plans}
        self.dags = {
            starter.plan: DagScheduler(Worker(starter.ledger, self.capacity, world), starter)
            for starter in world.values()
        }
        self.first = self.dags[plan]
        for starter in world.values():
            starter.trace.world = {dag_id: each.trace for dag_id, each in world.items()}

    def run(self) -> Trace:
        """Play the scenario to its end, with each repair in turn."""
        for action in self.first.plan.scenario.repairs:
            action.check()
            if action.at is None:
                self.loop()
                self.clock.now += REPAIR_AFTER
            elif action.at < self.clock.now:
                raise LabError(
                    f"The last repair was at second {self.clock.now:g}. Pick a later one."
                )
            else:
                self.loop(stop=action.at)
                self.clock.now = action.at
            self.first.ledger.trace.repaired_at.append(self.clock.now)
            for run in repair(self.first.worker, action):
                self.first.starter.reopen(run)
        self.loop()
        return self.first.ledger.trace

    def loop(self, stop: float = inf) -> None:
        """Do all that can be done now, then jump to the next moment, until there is none."""
        while True:
            self.one_pass()
            if self.has_work_now() or self.close_runs():
                continue
            for dag in self.dags.values():
                dag.worker.poke_if_slots_are_full()
            if not self.jump(stop):
                return

    def jump(self, stop: float) -> bool:
        """Go to the next alarm, or to the next run that falls due. False if there is neither.

        With no `until`, schedules go on for as long as the runs that were due at the start do.
        """
        clock, horizon = self.clock, self.until
        if horizon is None:
            goes_on = self.first.plan.calendar.now and clock.has_alarm_of_first_runs()
            horizon = inf if goes_on else clock.open_until
        ticks = (dag.starter.next_tick() for dag in self.dags.values())
        alarm = clock.next_alarm()
        moments = [*(t for t in ticks if clock.open_until < t <= horizon and t < inf), alarm]
        first = min((each for each in moments if each is not None), default=None)
        if first is None or first > stop:
            return False
        clock.now = max(clock.now, first)
        clock.open_until = min(clock.now, horizon)
        return True

    def one_pass(self) -> None:
        """End the tries that are due, start runs, judge tasks, and hand out slots."""
        self.clock.ring_alarms()
        for dag in self.dags.values():
            dag.start_runs()
            dag.judge_tasks()
        for ti in self.capacity.admit(self.clock.now):
            self.dags[ti.run.plan].worker.start(ti)

    def has_work_now(self) -> bool:
        has_tasks_to_judge = any(dag.ledger.to_judge for dag in self.dags.values())
        return has_tasks_to_judge or self.clock.next_alarm() == self.clock.now

    def close_runs(self) -> bool:
        """Check the runs of the first DAG that has any to check. False if no DAG has."""
        for dag in self.dags.values():
            if dag.ledger.to_close:
                dag.close_runs()
                return True
        return False


class DagScheduler:
    """The scheduler's work on the runs of one DAG."""

    def __init__(self, worker: Worker, starter: Starter) -> None:
        self.worker, self.starter, self.plan = worker, starter, worker.plan
        self.clock, self.capacity, self.ledger = worker.clock, worker.capacity, worker.ledger
        self.active: set[DagRun] = set()
        # Tasks that had started when a gate gave them a final state. See `is_deadlocked`.
        self.overruled: dict[TaskInstance, Ruling] = {}

    def start_runs(self) -> None:
        """Start the runs that are due, as far as max_active_runs allows."""
        dag, ledger = self.plan.dag, self.ledger
        while len(self.active) < dag.max_active_runs and (run := self.starter.next_run()):
            self.active.add(run)
            ledger.set_run_state(run, RUNNING, Cause.STARTED)
            ledger.wake(run, run.instances)
            ledger.to_close[run] = None
            if dag.dagrun_timeout:
                at = self.clock.now + dag.dagrun_timeout
                self.clock.set_alarm(run, at, partial(self.time_out, run))

    def judge_tasks(self) -> None:
        """One pass. All tasks see the states of its start, so a skip travels one edge a pass."""
        due, self.ledger.to_judge = self.ledger.to_judge, {}
        shared: gates.Shared = {}
        before = self.ledger.trace.before
        rulings = {
            ti: gates.judge(self.plan, ti, before(ti.run) if ti.task.looks_back else None, shared)
            for ti in due
            if ti.state not in FINAL and ti.run.state is RUNNING
        }
        for ti, ruling in rulings.items():
            self.apply(ti, ruling)

    def apply(self, ti: TaskInstance, ruling: Ruling) -> None:
        """Do what the gates have ruled."""
        if ruling.verdict is SKIP or ruling.verdict is BLOCK:
            if ti.state in SCHEDULABLE:
                self.record(ti, State(ruling.verdict), ruling)
            else:
                self.overruled[ti] = ruling
        elif ti.state not in SCHEDULABLE or ti.alarm >= 0:
            return  # it has started, or its next try or poke is not due yet
        elif ruling.verdict is WAIT:
            if (ti.events[-1].cause, ti.events[-1].detail) != (ruling.cause, ruling.detail):
                self.record(ti, ti.state, ruling)
        elif ti.task.is_mapped and ti.map_index < 0:
            self.expand(ti, ruling)
        else:
            self.schedule(ti, ruling)

    def record(self, ti: TaskInstance, state: State, ruling: Ruling) -> Event:
        return self.ledger.set_state(ti, state, ruling.cause, ruling.by, ruling.detail)

    def expand(self, ti: TaskInstance, ruling: Ruling) -> None:
        """Replace a mapped task by one instance for each item of its list."""
        # A source may have got its verdict in this very pass, so ask that gate again.
        no_list = gates.list_to_map(ti) or missing_list(ti)
        if no_list:
            self.record(ti, State(no_list.verdict), no_list)
            return
        length = self.length(ti)
        if not length:
            self.ledger.set_state(ti, SKIPPED, Cause.EMPTY_LIST)
            return
        if ruling.cause is not Cause.SAW_NO_ITEM:
            self.ledger.count(ti, NONE, -1)
            self.add_items(ti, length)
        elif self.plan.version.join_in_group_is_skipped:
            self.ledger.count(ti, NONE, -1)
            for item in self.add_items(ti, length):
                self.ledger.set_state(item, SKIPPED, Cause.SAW_NO_ITEM)
        else:  # it stays beside its items, where children see it: `gates.left_over`
            self.ledger.set_state(ti, SKIPPED, Cause.SAW_NO_ITEM)
            self.add_items(ti, length)
        self.ledger.wake(ti.run, [ti.task_id, *self.plan.children[ti.task_id]])

    def add_items(self, whole: TaskInstance, length: int) -> list[TaskInstance]:
        run, name = whole.run, whole.task_id
        self.ledger.to_judge.pop(whole, None)
        run.unexpanded[name], run.instances[name] = whole, []
        for index in range(length):
            self.ledger.add(TaskInstance(whole.task, run, index))
        return run.instances[name]

    def length(self, ti: TaskInstance) -> int:
        """A mapped task gives the tasks that map over it an item for each of its successes."""

        def successes(source: Task) -> int:
            return sum(event.state is SUCCESS for event in ti.run.newest([source.task_id]))

        return self.plan.length(ti.task, ti.run.index, successes)

    def schedule(self, ti: TaskInstance, ruling: Ruling) -> None:
        """Put a task in line for a slot. An empty one needs none."""
        task = ti.task
        if ti.state is not State.UP_FOR_RESCHEDULE:
            ti.try_number = ti.next_try
        ti.tried = True
        event = self.record(ti, SCHEDULED, ruling)
        if isinstance(task, Empty) and not task.needs_slot:
            self.ledger.set_state(ti, State.SUCCESS, Cause.EMPTY, (event,))
        else:
            self.capacity.join(ti)

    def close_runs(self) -> None:
        """A run ends when no task is unfinished, or when none of those could ever start."""
        runs, self.ledger.to_close = self.ledger.to_close, {}
        for run in runs:
            if run.state is not RUNNING:
                continue
            if not run.unfinished:
                leaves = run.newest(self.plan.leaves)
                bad = tuple(event for event in leaves if event.state in BAD)
                self.close(run, FAILED if bad else State.SUCCESS, Cause.LEAVES, bad or leaves)
            elif not run.deadlock_exempt and self.is_deadlocked(run):
                self.close(run, FAILED, Cause.DEADLOCK)

    def is_deadlocked(self, run: DagRun) -> bool:
        """Airflow's check asks each started task, in order of id, whether it could still run.

        Asking overrules a task that a branch passed over while it ran. The first yes ends it.
        """
        if not any(ti in run.in_flight for ti in self.overruled):
            return not run.in_flight
        for ti in sorted(run.in_flight, key=lambda ti: (ti.task_id, ti.map_index)):
            ruling = self.overruled.pop(ti, None)
            if ruling is None:
                return False
            self.record(ti, State(ruling.verdict), ruling)
            if ruling.cause is not Cause.FORCED_SKIP and not run.unfinished:
                return False
        return True

    def time_out(self, run: DagRun) -> None:
        """dagrun_timeout skips what is unfinished and fails the run."""
        spared = FINAL if self.plan.version.timeout_skips_unstarted else (*FINAL, NONE)
        for ti in run.tis(run.instances):
            if ti.state not in spared:
                self.ledger.set_state(ti, SKIPPED, Cause.DAGRUN_TIMEOUT)
        self.close(run, FAILED, Cause.DAGRUN_TIMEOUT)

    def close(self, run: DagRun, state: State, cause: Cause, by: Sequence[Event] = ()) -> None:
        self.ledger.set_run_state(run, state, cause, tuple(by))
        self.active.remove(run)
