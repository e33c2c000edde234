"""A state that a task could end in, and what must happen first."""

from typing import NamedTuple

from ...dag.outcomes import step_for
from ...dag.states import FAILED, FINAL, SKIPPED, State
from ..attempts import End, attempt
from ..plan import Plan
from ..rules import NO_PARENTS, Clause
from ..trace import TaskInstance

PossibleStates = dict[TaskInstance, set[State]]


class Condition(NamedTuple):
    """That task ends in that state. None stands for any final state."""

    ti: TaskInstance
    state: State | None


class Candidate(NamedTuple):
    """The task gets `state`, `passes` scheduler passes after all `conditions` are met.

    In `[a, b] >> c`, one candidate of c is skipped, on the condition that a is skipped.
    """

    state: State
    conditions: tuple[Condition, ...] = ()
    ran: bool = False  # whether the task's own code gives the state
    passes: int = 1
    clause: Clause = NO_PARENTS  # the part of its rule that applies

    @property
    def trigger(self) -> TaskInstance:
        """Of a forced skip or an early clause: the one task that sets it off."""
        return self.conditions[0].ti


def own_end(plan: Plan, ti: TaskInstance) -> End:
    """How the task's last try ends, or would end if it were left to run."""
    for event in reversed(ti.events):
        if isinstance(event.detail, End) and event.state in FINAL:
            return event.detail
    if ti.task.is_mapped and not plan.length(ti.task, ti.run.index):
        return End(0, SKIPPED)
    trial = TaskInstance(ti.task, ti.run, ti.map_index)
    for number in range(1, ti.task.retries + 2):
        step = step_for(plan.scripts[ti.task_id], ti.run.index, ti.map_index, number)
        end = attempt(plan, trial, step, 0)
        if end.state is not FAILED or not end.may_retry:
            break
    return end
