"""Under fail_fast, a task's state depends on how far it got before the first failure."""

from collections import defaultdict

import networkx as nx

from ...dag.states import FAILED, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ...dag.tasks import Empty, Sensor, Task
from ..plan import Plan
from ..rules import RUN, TEARDOWN, possible
from ..trace import DagRun, TaskInstance
from .ways import own_end


def stopped(plan: Plan, run: DagRun, shaky: set[str]) -> dict[TaskInstance, set[State]]:
    """The states that each task could end in, for those that have more than one."""
    tis = run.tis(plan.order)
    if not shaky and not any(ti.state is FAILED for ti in tis):
        return {}
    own: dict[TaskInstance, State] = {}  # of those that can start while nothing has failed
    for ti in tis:
        parents = run.newest(plan.parents[ti.task_id])
        if ti.try_number or all(own.get(event.ti) is SUCCESS for event in parents):
            own[ti] = own_end(plan, ti).state
    failing = [ti for ti, state in own.items() if state is FAILED]
    ends: dict[TaskInstance, set[State]] = defaultdict(set)
    for ti in run.tis(shaky.union(*(nx.descendants(plan.graph, name) for name in shaky))):
        ends[ti] |= {NONE, own.get(ti, SKIPPED)}
    for first in failing[:8]:  # more failures add nothing new in practice
        name = first.task.task_id
        before, after = nx.ancestors(plan.graph, name), nx.descendants(plan.graph, name)
        if any(ti.task_id in before for ti in failing):
            continue
        for ti in tis:
            task_id = ti.task_id
            if ti is first or ti.task.is_teardown or task_id in before:
                continue
            may_wait = ti.task.retries or ti.task.pool != Task.pool or isinstance(ti.task, Sensor)
            if task_id in after or may_wait or not before.issuperset(plan.parents[task_id]):
                ends[ti].add(SKIPPED)
            if task_id not in after and ti in own:
                ends[ti] |= {own[ti]} if isinstance(ti.task, Empty) else {own[ti], FAILED}
            if plan.version.fail_fast_races_rule and name in plan.parents[task_id]:
                ends[ti].add(UPSTREAM_FAILED)
    for ti in (ti for ti in tis if ti.task.is_teardown):
        setups = [parent for parent in run.tis(plan.parents[ti.task_id]) if parent.task.is_setup]
        for state in {state for setup in setups for state in ends.get(setup, ())} - {NONE}:
            verdict = next(possible(TEARDOWN, [{state}])).verdict
            ends[ti].add(own_end(plan, ti).state if verdict is RUN else State(verdict))
    return {ti: ends[ti] | {ti.state} for ti in tis if ends[ti] - {ti.state}}
