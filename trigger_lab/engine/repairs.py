"""What clearing a task, or marking it, does to a run."""

import networkx as nx

from ..dag.errors import LabError, unknown
from ..dag.outcomes import to_script
from ..dag.states import BAD, FAILED, NONE, SUCCESS, State
from .plan import Plan
from .scenario import Repair
from .trace import Cause, DagRun, Event, TaskInstance
from .worker import Worker

MARKS = {"mark_success": SUCCESS, "mark_failed": FAILED}


def repair(worker: Worker, action: Repair) -> tuple[DagRun, bool]:
    """Carry out the action. Gives its run, and whether a task was cleared, which reopens that."""
    action.check()
    targets = _targets(worker.ledger.trace.runs, action)
    run, task = targets[0].run, targets[0].task
    if action.outcome is not None:
        script = to_script(action.outcome)
        task.check_script(script)
        worker.new_outcomes |= dict.fromkeys(targets, script)
    if action.action in MARKS:
        return run, _mark(worker, targets, MARKS[action.action])
    by = tuple(_clear(worker, ti, ()) for ti in targets)
    for ti in run.tis(taken_along(worker.plan, task.task_id, action.downstream)):
        _clear(worker, ti, by)
    return run, True


def _targets(runs: list[DagRun], action: Repair) -> list[TaskInstance]:
    """All instances of the task that is named, or one item such as "load[1]"."""
    if action.run not in range(len(runs)):
        raise LabError(f"There is no run {action.run!r}: {len(runs)} exist, counted from 0.")
    run = runs[action.run]
    named = run.instances | {ti.name: [ti] for ti in run.tis(run.instances)}
    if action.task_id not in named:
        raise unknown("task in that run", action.task_id, named)
    return named[action.task_id]


def _mark(worker: Worker, targets: list[TaskInstance], state: State) -> bool:
    """A mark also clears the failed and upstream_failed tasks downstream. Says if it found any."""
    plan, first = worker.plan, targets[0]
    if plan.version.marking_twice_is_refused and all(ti.state is state for ti in targets):
        return False
    by = tuple(worker.ledger.set_state(ti, state, Cause.MARKED) for ti in targets)
    others = first.run.tis(taken_along(plan, first.task_id, downstream=True))
    failed = [ti for ti in others if ti.state in BAD]
    for ti in failed:
        _clear(worker, ti, by)
    return bool(failed)


def taken_along(plan: Plan, name: str, downstream: bool) -> list[str]:
    """The downstream tasks, if asked for. Work also takes its setups along, and their teardowns."""
    if not (downstream or plan.version.clear_alone_takes_setups):
        return []
    found = nx.descendants(plan.graph, name) if downstream else set()
    tasks = [plan.tasks[each] for each in (name, *found)]
    work = [task.task_id for task in tasks if not (task.is_setup or task.is_teardown)]
    for setup, scope in plan.scope_of.items():
        if setup == name or not scope.isdisjoint(work):
            found |= {setup, *plan.teardowns_of(setup)}
    return sorted(found - {name})


def _clear(worker: Worker, ti: TaskInstance, by: tuple[Event, ...]) -> Event:
    ti.first_try, ti.timeout_from = ti.next_try, None
    if worker.plan.version.try_counts_before_retry and ti.state is not NONE:
        ti.try_number, ti.tried = ti.next_try, False
    worker.ledger.to_judge[ti] = None
    return worker.ledger.set_state(ti, NONE, Cause.CLEARED, by)
