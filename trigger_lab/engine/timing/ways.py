"""One way in which a task can reach a state."""

from typing import NamedTuple

from ...dag.outcomes import step_for
from ...dag.states import FAILED, FINAL, SKIPPED, State
from ..attempts import End, attempt
from ..plan import Plan
from ..rules import NO_PARENTS, Clause
from ..trace import TaskInstance

Need = tuple[TaskInstance, State | None]  # that task ends in that state; None is any final one


class Way(NamedTuple):
    """The task gets `state`, `passes` scheduler passes after all of its `needs` are met.

    In `[a, b] >> c`, one way of c is skipped, which needs a to be skipped. `ran` says that its
    own code gives the state, and `clause` is the part of its rule that applies.
    """

    state: State
    needs: tuple[Need, ...] = ()
    ran: bool = False
    passes: int = 1
    clause: Clause = NO_PARENTS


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
