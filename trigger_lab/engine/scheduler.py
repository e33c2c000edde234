"""The scheduler's loop. Simulated time jumps from one alarm to the next."""

from collections.abc import Sequence
from functools import partial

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
from .capacity import Capacity
from .clock import Clock
from .gates import WAIT, Ruling
from .ledger import Ledger
from .plan import Plan
from .repairs import repair
from .rules import BLOCK, SKIP
from .scenario import Repair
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


class Scheduler:
    """Judges tasks, hands out slots and closes runs in every DAG, until nothing can change."""

    def __init__(self, plan: Plan) -> None:
        self.clock, self.capacity, plans = Clock(), Capacity(plan), [plan, *plan.others]
        ledgers = {each.dag.dag_id: Ledger(each, self.clock) for each in plans}
        self.dags = {
            each: DagScheduler(Worker(ledgers[each.dag.dag_id], self.capacity, ledgers))
            for each in plans
        }
        self.first = self.dags[plan]
        for ledger in ledgers.values():
            ledger.trace.world = {dag_id: each.trace for dag_id, each in ledgers.items()}

    def run(self) -> Trace:
        """Play the scenario to its end, then each repair in turn."""
        self.loop()
        for action in self.first.plan.scenario.repairs:
            self.clock.now += REPAIR_AFTER
            self.first.repair(action)
            self.loop()
        return self.first.ledger.trace

    def loop(self) -> None:
        """Do all that can be done now, then jump to the next alarm, until there is none."""
        while True:
            self.one_pass()
            if self.has_work_now() or self.close_runs():
                continue
            for dag in self.dags.values():
                dag.worker.poke_if_slots_are_full()
            next_alarm = self.clock.next_alarm()
            if next_alarm is None:
                return
            self.clock.now = next_alarm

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

    def __init__(self, worker: Worker) -> None:
        self.worker, self.plan, self.ledger = worker, worker.plan, worker.ledger
        self.clock, self.capacity, self.runs = worker.clock, worker.capacity, self.ledger.trace.runs
        self.active: set[DagRun] = set()
        self.requeued: list[DagRun] = []
        # Tasks that had started when a gate gave them a final state. See `is_deadlocked`.
        self.overruled: dict[TaskInstance, Ruling] = {}

    def repair(self, action: Repair) -> None:
        run, is_cleared = repair(self.worker, action)
        if is_cleared and run not in self.active and run not in self.requeued:
            self.ledger.set_run_state(run, State.QUEUED, Cause.WAITS_FOR_RUN_SLOT)
            self.requeued.append(run)

    def start_runs(self) -> None:
        """Start the runs that are due, as far as max_active_runs allows."""
        dag, ledger = self.plan.dag, self.ledger
        while len(self.active) < dag.max_active_runs:
            if self.requeued:
                run = self.requeued.pop(0)
            elif len(self.runs) < len(self.plan.dates):
                run = self.create_run()
            else:
                return
            self.active.add(run)
            ledger.set_run_state(run, RUNNING, Cause.STARTED)
            ledger.wake(run, run.instances)
            ledger.to_close[run] = None
            if dag.dagrun_timeout:
                at = self.clock.now + dag.dagrun_timeout
                self.clock.set_alarm(run, at, partial(self.time_out, run))

    def create_run(self) -> DagRun:
        """The next run, with an instance of each task whose dates include it."""
        plan = self.plan
        date = plan.dates[len(self.runs)]
        run = DagRun(
            plan, len(self.runs), date, plan.calendar.label(date), date in plan.calendar.manual
        )
        run.outer_counts = {name: {} for name in plan.outer_parents}
        run.parent_counts = {name: {} for name in plan.tasks}
        self.runs.append(run)
        for name, task in plan.tasks.items():
            if plan.calendar.includes(task, date):
                for index in self.first_indexes(task, run):
                    self.ledger.add(TaskInstance(task, run, index))
            else:
                self.ledger.count_absent(run, name)
        return run

    def first_indexes(self, task: Task, run: DagRun) -> Sequence[int]:
        """A map over a literal list has its items from the start. Other tasks have one instance."""
        if task.is_mapped and not task.expands_over:
            return range(self.plan.length(task, run.index)) or [-1]
        return [-1]

    def judge_tasks(self) -> None:
        """One pass. All tasks see the states of its start, so a skip travels one edge a pass."""
        due, self.ledger.to_judge = self.ledger.to_judge, {}
        shared: gates.Shared = {}
        rulings = {
            ti: gates.judge(self.plan, ti, self.ledger.trace.before(ti.run), shared)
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
        if isinstance(task, Empty) and not (task.on_execute_callback or task.on_success_callback):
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
