"""What clearing a task, or marking it successful, does to a run."""

import networkx as nx

from ..dag.arguments import one_of
from ..dag.errors import LabError, unknown
from ..dag.outcomes import to_script
from ..dag.states import BAD, NONE, SUCCESS
from .plan import Plan
from .scenario import Repair
from .trace import Cause, DagRun, Event, TaskInstance
from .worker import Worker


def repair(worker: Worker, action: Repair) -> DagRun:
    """Carry out the action, and return the run that it touched."""
    ledger, plan, runs = worker.ledger, worker.plan, worker.ledger.trace.runs
    one_of("clear", "mark_success")("repair", action.action)
    if action.run not in range(len(runs)):
        raise LabError(f"There is no run {action.run!r}: {len(runs)} exist, counted from 0.")
    run = runs[action.run]
    named = run.instances | {ti.name: [ti] for ti in run.tis(run.instances)}
    if action.task_id not in named:
        raise unknown("task in that run", action.task_id, named)
    targets = named[action.task_id]
    task = targets[0].task
    below = nx.descendants(plan.graph, task.task_id) if action.downstream else set()
    if action.action == "mark_success":
        by = tuple(ledger.set_state(ti, SUCCESS, Cause.MARKED) for ti in targets)
        others = [ti for ti in run.tis(sorted(below)) if ti.state in BAD]
    else:
        by = tuple(_clear(worker, ti, ()) for ti in targets)
        below |= _setups_and_teardowns(plan, {task.task_id, *below})
        others = run.tis(sorted(below - {task.task_id}))
    for ti in others:
        _clear(worker, ti, by)
    if action.outcome is not None:
        task.check_script(script := to_script(action.outcome))
        worker.mended |= dict.fromkeys(targets, script)
    return run


def _setups_and_teardowns(plan: Plan, names: set[str]) -> set[str]:
    """Clearing work takes its setups along, and their teardowns."""
    above = {s for n in names for s in (n, *plan.parents[n], *plan.indirect_setups.get(n, ()))}
    setups = {name for name in above if plan.tasks[name].is_setup}
    return setups | {c for s in setups for c in plan.children[s] if plan.tasks[c].is_teardown}


def _clear(worker: Worker, ti: TaskInstance, by: tuple[Event, ...]) -> Event:
    ti.first_try = ti.next_try
    ti.timeout_from = None
    worker.begin_next_try(ti)
    worker.ledger.to_judge[ti] = None
    return worker.ledger.set_state(ti, NONE, Cause.CLEARED, by)
