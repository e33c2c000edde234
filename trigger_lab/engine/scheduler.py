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
from .rules import BLOCK, RUN, SKIP
from .scenario import Repair
from .trace import Cause, DagRun, Event, TaskInstance, Trace
from .worker import Worker

REPAIR_AFTER = 60


def has_returned(ti: TaskInstance) -> bool:
    """False for a task that is only marked successful: its code has left no list."""
    ends = (event for event in reversed(ti.events) if event.cause is not Cause.MARKED)
    return ti.state is not SUCCESS or next(ends).state is SUCCESS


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
        clock, dags = self.clock, self.dags.values()
        while True:
            clock.ring_alarms()
            for dag in dags:
                dag.start_runs()
                dag.judge_tasks()
            for ti in self.capacity.admit(clock.now):
                self.dags[ti.run.plan].worker.start(ti)
            if any(dag.ledger.to_judge for dag in dags) or clock.next_alarm() == clock.now:
                continue
            if closing := [dag for dag in dags if dag.ledger.to_close]:
                closing[0].close_runs()
                continue
            for dag in dags:
                dag.worker.rouse()
            if (at := clock.next_alarm()) is None:
                return
            clock.now = at


class DagScheduler:
    """The scheduler's work on the runs of one DAG."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.plan, self.ledger = worker, worker.plan, worker.ledger
        self.clock, self.capacity, self.runs = worker.clock, worker.capacity, self.ledger.trace.runs
        self.active: set[DagRun] = set()
        self.requeued: list[DagRun] = []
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
                literal = task.is_mapped and not task.expands_over
                for index in range(plan.length(task, run.index) if literal else 0) or [-1]:
                    self.ledger.add(TaskInstance(task, run, index))
            else:
                self.ledger.count_absent(run, name)
        return run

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
            verdict, cause, by, detail = ruling
            if verdict is SKIP or verdict is BLOCK:
                if ti.state in SCHEDULABLE:
                    self.ledger.set_state(ti, State(verdict), cause, by, detail)
                else:
                    self.overruled[ti] = ruling
            elif ti.state not in SCHEDULABLE or ti.alarm >= 0:
                continue
            elif verdict is RUN:
                if ti.task.is_mapped and ti.map_index < 0:
                    self.expand(ti, ruling)
                else:
                    self.schedule(ti, ruling)
            elif verdict is WAIT and (ti.events[-1].cause, ti.events[-1].detail) != (cause, detail):
                self.ledger.set_state(ti, ti.state, cause, by, detail)

    def expand(self, ti: TaskInstance, ruling: Ruling) -> None:
        """Replace a mapped task by one instance for each item of its list."""
        task, run, ledger = ti.task, ti.run, self.ledger
        sources = run.newest(task.expands_over)
        early = tuple(e for e in sources if e.state not in FINAL or not has_returned(e.ti))
        if lost := gates.list_to_map(ti):  # its source got a verdict in this very pass
            ledger.set_state(ti, State(lost.verdict), *lost[1:])
        elif early or any(name not in run.instances for name in task.expands_over):
            ledger.set_state(ti, State.UPSTREAM_FAILED, Cause.NO_LIST, early)
        elif not (length := self.length(ti)):
            ledger.set_state(ti, SKIPPED, Cause.EMPTY_LIST)
        else:
            is_skipped = ruling.cause is Cause.SAW_NO_ITEM
            skips_items = is_skipped and self.plan.version.join_in_group_is_skipped
            if is_skipped and not skips_items:  # it lingers beside its items, and children see it
                ledger.set_state(ti, SKIPPED, Cause.SAW_NO_ITEM)
            else:
                ledger.count(ti, NONE, -1)
            ledger.to_judge.pop(ti, None)
            run.unexpanded[task.task_id], run.instances[task.task_id] = ti, []
            for index in range(length):
                ledger.add(TaskInstance(task, run, index))
            if skips_items:
                for item in run.instances[task.task_id]:
                    ledger.set_state(item, SKIPPED, Cause.SAW_NO_ITEM)
            ledger.wake(run, [task.task_id, *self.plan.children[task.task_id]])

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
        event = self.ledger.set_state(ti, SCHEDULED, *ruling[1:])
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
            elif not run.patient and self.is_deadlocked(run):
                self.close(run, FAILED, Cause.DEADLOCK)

    def is_deadlocked(self, run: DagRun) -> bool:
        """Airflow's check asks each started task, in order of id, whether it could still run.

        Asking overrules a task that a branch passed over while it ran. The first yes ends it.
        """
        if not any(ti in run.in_flight for ti in self.overruled):
            return not run.in_flight
        for ti in sorted(run.in_flight, key=lambda ti: (ti.task_id, ti.map_index)):
            if (ruling := self.overruled.pop(ti, None)) is None:
                return False
            self.ledger.set_state(ti, State(ruling.verdict), *ruling[1:])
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
