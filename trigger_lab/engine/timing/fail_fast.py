"""Under fail_fast, a task's state depends on how far it got before the first failure."""

from collections import defaultdict
from collections.abc import Iterator

import networkx as nx

from ...dag.states import FAILED, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ...dag.tasks import Empty, Sensor, Task
from ..plan import Plan
from ..rules import RUN, TEARDOWN, possible
from ..trace import DagRun, TaskInstance
from .candidates import PossibleStates, own_end

MOST_FAILURES = 8  # that are tried as the first one: more add nothing new in practice
OwnStates = dict[TaskInstance, State]


def states_under_fail_fast(plan: Plan, run: DagRun, may_wait_for_past: set[str]) -> PossibleStates:
    """The tasks that timing decides, each with all the states that it could end in."""
    tis = run.tis(plan.order)
    if not may_wait_for_past and not any(ti.state is FAILED for ti in tis):
        return {}
    own = _own_states(plan, tis)
    states: PossibleStates = defaultdict(set)
    for ti in run.tis(_with_downstream(plan, may_wait_for_past)):
        states[ti] |= {NONE, own.get(ti, SKIPPED)}
    for first in _first_failures(plan, own):
        for ti, state in _if_first_to_fail(plan, first, own):
            states[ti].add(state)
    for ti in tis:
        if ti.task.is_teardown:
            states[ti] |= _teardown_states(plan, ti, states)
    return {ti: states[ti] | {ti.state} for ti in tis if states[ti] - {ti.state}}


def _with_downstream(plan: Plan, names: set[str]) -> set[str]:
    return names.union(*(nx.descendants(plan.graph, name) for name in names))


def _own_states(plan: Plan, tis: list[TaskInstance]) -> OwnStates:
    """The tasks that can start while nothing has failed, with the state that their code gives."""
    own: OwnStates = {}
    for ti in tis:
        parents = ti.run.tis(plan.parents[ti.task_id])
        if ti.try_number or all(own.get(parent) is SUCCESS for parent in parents):
            own[ti] = own_end(plan, ti).state
    return own


def _first_failures(plan: Plan, own: OwnStates) -> Iterator[TaskInstance]:
    """The tasks that could be the first to fail, since none of their upstream tasks fails."""
    failing = [ti for ti, state in own.items() if state is FAILED]
    names = {ti.task_id for ti in failing}
    for ti in failing[:MOST_FAILURES]:
        if names.isdisjoint(nx.ancestors(plan.graph, ti.task_id)):
            yield ti


def _if_first_to_fail(
    plan: Plan, first: TaskInstance, own: OwnStates
) -> Iterator[tuple[TaskInstance, State]]:
    """Each state that another task can get when this one stops the run."""
    upstream = nx.ancestors(plan.graph, first.task_id)
    downstream = nx.descendants(plan.graph, first.task_id)
    for ti in first.run.tis(name for name in plan.order if name not in upstream):
        if ti is first or ti.task.is_teardown:
            continue
        parents = plan.parents[ti.task_id]
        if _may_wait(ti.task) or not upstream.issuperset(parents):
            yield ti, SKIPPED  # it has not started yet
        if ti in own and ti.task_id not in downstream:
            yield from ((ti, state) for state in _once_started(ti.task, own[ti]))
        if plan.version.fail_fast_races_rule and first.task_id in parents:
            yield ti, UPSTREAM_FAILED


def _may_wait(task: Task) -> bool:
    """Whether the task can be waiting after its rule is met: for a retry, a slot or a poke."""
    return bool(task.retries) or task.pool != Task.pool or isinstance(task, Sensor)


def _once_started(task: Task, own: State) -> set[State]:
    """It has finished, or is marked failed while it runs. An empty task takes no time."""
    return {own} if isinstance(task, Empty) else {own, FAILED}


def _teardown_states(plan: Plan, teardown: TaskInstance, states: PossibleStates) -> set[State]:
    """fail_fast leaves a teardown alone, so it follows from each state of its setups."""
    setups = [ti for ti in teardown.run.tis(plan.parents[teardown.task_id]) if ti.task.is_setup]
    found = set()
    for state in {state for setup in setups for state in states[setup]} - {NONE}:
        verdict = next(possible(TEARDOWN, [{state}])).verdict
        found.add(own_end(plan, teardown).state if verdict is RUN else State(verdict))
    return found
