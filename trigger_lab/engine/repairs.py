"""What clearing a task, or marking it, does to a run."""

import networkx as nx

from ..dag.errors import LabError, unknown
from ..dag.outcomes import to_script
from ..dag.states import BAD, FAILED, SUCCESS, State
from .plan import Plan
from .scenario import Repair
from .trace import Cause, DagRun, TaskInstance, Trace
from .worker import Worker

MARKS = {"mark_success": SUCCESS, "mark_failed": FAILED}


def repair(worker: Worker, action: Repair) -> list[DagRun]:
    """Carry out the action. Gives the runs in which a task was cleared, which reopens them."""
    targets = _targets(worker.ledger.trace.runs, action)
    if action.action in MARKS:
        _give_outcome(worker, targets, action)
        return [targets[0].run] if _mark(worker, targets, MARKS[action.action]) else []
    task_id, cleared = targets[0].task_id, []
    for run in _runs_along(worker.ledger.trace, targets[0].run, action):
        own = [ti for ti in run.tis([task_id]) if action.task_id in (task_id, ti.name)]
        _give_outcome(worker, own, action)
        by = tuple(worker.ledger.clear(ti) for ti in own)
        others = run.tis(taken_along(worker.plan, task_id, action.downstream))
        for ti in others:
            worker.ledger.clear(ti, by)
        cleared += [run] if own or others else []
    return cleared


def _give_outcome(worker: Worker, targets: list[TaskInstance], action: Repair) -> None:
    for ti in targets if action.outcome is not None else ():
        worker.new_outcomes[ti] = to_script(action.outcome)
        ti.task.check_script(worker.new_outcomes[ti])


def _runs_along(trace: Trace, run: DagRun, action: Repair) -> list[DagRun]:
    """The run, with those of earlier or later logical dates if the clear asks for them."""
    if not (action.past or action.future):
        return [run]
    if not run.logical_date:
        raise LabError("This run has no logical date, so it has no past or future. Clear each run.")
    index = trace.dated.index(run)
    return trace.dated[0 if action.past else index : None if action.future else index + 1]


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
        worker.ledger.clear(ti, by)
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
