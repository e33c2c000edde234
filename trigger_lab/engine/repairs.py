"""What clearing a task, or marking it, does to a run."""

import networkx as nx

from ..dag.arguments import one_of
from ..dag.errors import LabError, unknown
from ..dag.outcomes import to_script
from ..dag.states import BAD, FAILED, NONE, SUCCESS
from .plan import Plan
from .scenario import Repair
from .trace import Cause, DagRun, Event, TaskInstance
from .worker import Worker

MARKS = {"mark_success": SUCCESS, "mark_failed": FAILED}


def repair(worker: Worker, action: Repair) -> tuple[DagRun, bool]:
    """Carry out the action. Gives its run, and whether a task was cleared, which reopens that."""
    ledger, plan, runs = worker.ledger, worker.plan, worker.ledger.trace.runs
    one_of("clear", *MARKS)("repair", action.action)
    if action.run not in range(len(runs)):
        raise LabError(f"There is no run {action.run!r}: {len(runs)} exist, counted from 0.")
    run = runs[action.run]
    named = run.instances | {ti.name: [ti] for ti in run.tis(run.instances)}
    if action.task_id not in named:
        raise unknown("task in that run", action.task_id, named)
    targets = named[action.task_id]
    task = targets[0].task
    if action.outcome is not None:
        task.check_script(script := to_script(action.outcome))
        worker.mended |= dict.fromkeys(targets, script)
    if state := MARKS.get(action.action):
        if plan.version.marking_twice_is_refused and all(ti.state is state for ti in targets):
            return run, False
        by = tuple(ledger.set_state(ti, state, Cause.MARKED) for ti in targets)
        others = [ti for ti in run.tis(taken_along(plan, task.task_id, True)) if ti.state in BAD]
    else:
        by = tuple(_clear(worker, ti, ()) for ti in targets)
        others = run.tis(taken_along(plan, task.task_id, action.downstream))
    for ti in others:
        _clear(worker, ti, by)
    return run, state is None or bool(others)


def taken_along(plan: Plan, name: str, downstream: bool) -> list[str]:
    """The tasks below, if asked for. Work also takes its setups along, and their teardowns."""
    if not (downstream or plan.version.clear_alone_takes_setups):
        return []
    tasks = plan.tasks
    found = set(nx.descendants(plan.graph, name)) if downstream else set()
    work = [n for n in (name, *found) if not (tasks[n].is_setup or tasks[n].is_teardown)]
    setups = {s for s, scope in plan.scope_of.items() if s == name or not scope.isdisjoint(work)}
    found |= setups | {c for s in setups for c in plan.children[s] if tasks[c].is_teardown}
    return sorted(found - {name})


def _clear(worker: Worker, ti: TaskInstance, by: tuple[Event, ...]) -> Event:
    ti.first_try, ti.timeout_from = ti.next_try, None
    if worker.plan.version.try_counts_before_retry and ti.state is not NONE:
        ti.try_number, ti.tried = ti.next_try, False
    worker.ledger.to_judge[ti] = None
    return worker.ledger.set_state(ti, NONE, Cause.CLEARED, by)
