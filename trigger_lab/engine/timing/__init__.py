"""Which states does timing decide? They are read off one trace, without trying other orders.

A race starts where two things compete for one task:
- all_success sees a failed and a skipped parent,
- a forced skip meets a task that may have started,
- a task's rule disagrees with its list or its setup,
- or fail_fast stops the run (`fail_fast.py`).

Its result is then unknown to the downstream tasks too. `races.py` lists the candidates for each
task's state, and `passes.py` drops those that always come too late. `items.py` keeps long lists
out of that search.
"""

from ...dag.states import GOOD, State
from ..scenario import general
from ..scheduler import Scheduler
from ..trace import Cause, DagRun, Trace
from .candidates import PossibleStates
from .fail_fast import states_under_fail_fast
from .races import states_in_races


def other_states(trace: Trace, run: DagRun) -> dict[str, set[State]]:
    """For each task that timing decides, the other states it could end in."""
    plan = trace.plan
    if plan.scenario.repairs:
        return _from_before_repairs(trace, run)
    if run.events[-1].cause is Cause.DAGRUN_TIMEOUT:
        return {}
    looks_back = any(task.looks_back for task in plan.tasks.values())
    find = states_under_fail_fast if plan.dag.fail_fast else states_in_races
    possible: PossibleStates = {}
    for each in trace.runs[: run.index + 1] if looks_back else [run]:
        possible = find(plan, each, _may_wait_for_past(trace, possible))
    return {ti.name: states - {ti.state} for ti, states in possible.items()}


def _may_wait_for_past(trace: Trace, previous: PossibleStates) -> set[str]:
    """The tasks that the previous run holds back in some orders of events, but not in all."""
    good = set(GOOD)
    undecided = {ti.task_id for ti, states in previous.items() if states & good and states - good}
    plan = trace.plan
    return {name for name in plan.tasks if not undecided.isdisjoint(plan.looks_back_at(name))}


def _from_before_repairs(trace: Trace, run: DagRun) -> dict[str, set[State]]:
    """What timing decided before a clear or a mark stays flagged."""
    before = Scheduler(trace.plan.changed({general("repairs"): ()})).run()
    if run.index >= len(before.runs):
        return {}
    flagged = other_states(before, before.runs[run.index])
    now = {ti.name: ti.state for ti in run.tis(run.instances)}
    return {name: states - {now[name]} for name, states in flagged.items() if name in now}
