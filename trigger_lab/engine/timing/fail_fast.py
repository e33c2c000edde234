"""Under fail_fast, a task's state depends on how far it got before the first failure."""

from collections import defaultdict
from collections.abc import Iterator

from ...dag.states import FAILED, NONE, SKIPPED, SUCCESS, UPSTREAM_FAILED, State
from ...dag.tasks import Empty, Sensor, Task
from ..plan import Plan
from ..rules import RUN, TEARDOWN, possible
from ..trace import DagRun, TaskInstance
from .candidates import PossibleStates, own_end

OwnStates = dict[TaskInstance, State]


def states_under_fail_fast(plan: Plan, run: DagRun, may_wait_for_past: set[str]) -> PossibleStates:
    """The tasks that timing decides, each with all the states that it could end in."""
    tis = run.tis(plan.order)
    if not may_wait_for_past and not any(ti.state is FAILED for ti in tis):
        return {}
    own = _own_states(plan, run)
    states: PossibleStates = defaultdict(set)
    for ti in run.tis(may_wait_for_past | _downstream(plan, may_wait_for_past)):
        states[ti] |= {NONE, own.get(ti, SKIPPED)}
    failures = FirstFailures(plan, own)
    for ti in tis:
        if ti.task.is_teardown:
            states[ti] |= _teardown_states(plan, ti, states)
        else:
            states[ti].update(failures.states_of(ti))
    return {ti: states[ti] | {ti.state} for ti in tis if states[ti] - {ti.state}}


def _downstream(plan: Plan, names: set[str]) -> set[str]:
    found: set[str] = set()
    for name in plan.order:
        if name in names or name in found:
            found.update(plan.children[name])
    return found


def _own_states(plan: Plan, run: DagRun) -> OwnStates:
    """The tasks that can start while nothing has failed, with the state that their code gives."""
    own: OwnStates = {}

    def all_succeed(parents: list[TaskInstance]) -> bool:
        return all(own.get(parent) is SUCCESS for parent in parents)

    for name in plan.order:
        parents = plan.parents[name]
        can_all_start = all_succeed(run.tis(parents))  # once, since a map can be long
        for ti in run.tis([name]):
            # In a mapped group, an item waits only for the same item of its parents.
            in_group = ti.task.mapped_group
            if (
                can_all_start
                or ti.try_number
                or (in_group and all_succeed(run.beside(ti, parents)))
            ):
                own[ti] = own_end(plan, ti).state
    return own


class FirstFailures:
    """The tasks that could be the first to fail, since none of their upstream tasks fails.

    There can be thousands, so a set of them is a bit set: an int with a bit for each.
    """

    def __init__(self, plan: Plan, own: OwnStates) -> None:
        self.plan, self.own = plan, own
        failing = [ti for ti, state in own.items() if state is FAILED]
        too_late = _downstream(plan, {ti.task_id for ti in failing})
        self.bit: dict[TaskInstance, int] = {}
        self.of_task = dict.fromkeys(plan.tasks, 0)
        for ti in failing:
            # Two items stand for all the items of a task: each item needs only one other.
            if ti.task_id not in too_late and self.of_task[ti.task_id].bit_count() < 2:
                self.bit[ti] = 1 << len(self.bit)
                self.of_task[ti.task_id] |= self.bit[ti]
        self.downstream = dict.fromkeys(plan.order, 0)
        for name in reversed(plan.order):
            for child in plan.children[name]:
                self.downstream[name] |= self.downstream[child] | self.of_task[child]

    def states_of(self, ti: TaskInstance) -> Iterator[State]:
        """Each state that this task gets when one of them stops the run."""
        name, parents = ti.task_id, self.plan.parents[ti.task_id]
        if ti in self.own and (ti in self.bit or self.downstream[name]):
            yield self.own[ti]  # it is that task, or that task has waited for it
        others = (1 << len(self.bit)) - 1 - self.bit.get(ti, 0) - self.downstream[name]
        if (others and _may_wait(ti.task)) or any(others & ~self.downstream[p] for p in parents):
            yield SKIPPED  # it has not started yet
        if ti in self.own and others:
            yield from _once_started(ti.task, self.own[ti])
        if self.plan.version.fail_fast_races_rule and any(self.of_task[p] for p in parents):
            yield UPSTREAM_FAILED


def _may_wait(task: Task) -> bool:
    """Whether the task can be waiting after its rule is met: for a retry, a slot or a poke."""
    return bool(task.retries) or task.pool != Task.pool or isinstance(task, Sensor)


def _once_started(task: Task, own: State) -> set[State]:
    """It has finished, or is marked failed while it runs. An empty task takes no time."""
    return {own} if isinstance(task, Empty) else {own, FAILED}


def _teardown_states(plan: Plan, teardown: TaskInstance, states: PossibleStates) -> set[State]:
    """fail_fast leaves a teardown alone, so it follows from each state of its setups."""
    setups = [ti for ti in teardown.run.tis(plan.parents[teardown.task_id]) if ti.task.is_setup]
    undecided = [setup for setup in setups if states[setup] - {setup.state}]
    found = set()
    for state in {state for setup in undecided for state in states[setup]} - {NONE}:
        verdict = next(possible(TEARDOWN, [{state}])).verdict
        found.add(own_end(plan, teardown).state if verdict is RUN else State(verdict))
    return found
