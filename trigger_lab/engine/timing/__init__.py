"""Which states does timing decide? They are read off one trace, without trying other orders.

Doubt starts where two things compete for one task:
- all_success sees a failed and a skipped parent,
- a forced skip meets a task that may have started,
- a task's rule disagrees with its list or its setup,
- or fail_fast stops the run (`fail_fast.py`).

From there it flows downstream. `doubt.py` lists every way in which each task could end, and
`order.py` strikes out the ways that always come too late.
"""

from ...dag.states import GOOD, State
from ..scenario import general
from ..scheduler import Scheduler
from ..trace import Cause, DagRun, Trace
from .doubt import Doubt
from .fail_fast import stopped


def other_states(trace: Trace, run: DagRun) -> dict[str, set[State]]:
    """For each task that timing decides, the other states it could end in."""
    plan = trace.plan
    if plan.scenario.repairs:  # what timing decided before them stays in doubt
        before = Scheduler(plan.changed({general("repairs"): ()})).run()
        doubts = other_states(before, before.runs[run.index]) if before.runs[run.index :] else {}
        now = {ti.name: ti.state for ti in run.tis(run.instances)}
        return {name: states - {now[name]} for name, states in doubts.items() if name in now}
    if run.events[-1].cause is Cause.DAGRUN_TIMEOUT:
        return {}
    looks_back = any(task.looks_back for task in plan.tasks.values())
    found: dict[str, set[State]] = {}
    unsure: set[str] = set()
    for earlier in trace.runs[: run.index + 1] if looks_back else [run]:
        shaky = {name for name in plan.tasks if not unsure.isdisjoint(plan.looks_back_at(name))}
        if plan.dag.fail_fast:
            ends = stopped(plan, earlier, shaky)
        else:
            ends = Doubt(plan, earlier, shaky).ends
        found = {ti.name: states - {ti.state} for ti, states in ends.items()}
        unsure = {t.task_id for t, s in ends.items() if len({x in GOOD for x in s}) > 1}
    return found
