"""Why a branch, a short circuit or a LatestOnly task did not skip a task that it could have."""

from collections.abc import Iterator

from ..dag.states import BAD, SKIPPED
from ..dag.tasks import Branch, LatestOnly, ShortCircuit
from ..engine.attempts import End
from ..engine.plan import reach
from ..engine.skips import reaches
from ..engine.snapshot import Snapshot
from ..engine.trace import Cause, Event, TaskInstance
from .words import names, time_of


def not_skipped(view: Snapshot, event: Event) -> list[str]:
    """One line, if there is such a task upstream. Those with the same reason share a sentence."""
    alike: dict[str, list[str]] = {}
    for decider in _deciders(view, event.ti) if event.state is not SKIPPED else ():
        if reason := _reason(view, event.ti, decider.at(view.time)):
            alike.setdefault(reason, []).append(decider.name)
    task = event.ti.name
    sentences = [f"{names(ids)} did not skip `{task}`: {reason}." for reason, ids in alike.items()]
    return [" ".join(sentences)] if sentences else []


def _deciders(view: Snapshot, ti: TaskInstance) -> Iterator[TaskInstance]:
    """A branch that is a parent, and each short circuit or LatestOnly task that is upstream."""
    plan, parents = view.plan, view.plan.parents[ti.task_id]
    found = [name for name in parents if isinstance(plan.tasks[name], Branch)]
    gates = [n for n, task in plan.tasks.items() if isinstance(task, ShortCircuit | LatestOnly)]
    upstream = reach(ti.task_id, plan.parents, lambda name: True) if gates else ()
    yield from ti.run.beside(ti, found + [name for name in gates if name in upstream])


def _reason(view: Snapshot, ti: TaskInstance, decision: Event) -> str:
    """`decision` is the newest event of the deciding task."""
    if decision.state in (*BAD, SKIPPED):
        return "a task decides nothing unless it succeeds"
    end, decider = decision.detail, decision.ti.task
    if not isinstance(end, End) or end.returned is None:
        return ""
    if ti.task_id in end.skips:
        return _skip_did_not_reach(view, ti, decision)
    if isinstance(end.returned, tuple):
        dag = view.plan.dag
        picked = [
            n
            for name in end.returned
            for n in (dag.roots_of(name) if name in dag.groups else [name])
        ]
        if ti.task_id in picked:
            return "the branch picked it"
        return "it was not picked, but a branch spares a child that is downstream of a picked task"
    if end.returned and isinstance(decider, ShortCircuit):
        return "the condition was True"
    if end.returned:
        return "the run was triggered by hand" if ti.run.is_manual else "this is the latest run"
    if isinstance(decider, LatestOnly):
        return "this is not the latest run, but a LatestOnly task skips only its children"
    if ti.task.is_teardown:
        return "a short circuit never skips a teardown"
    return "with `ignore_downstream_trigger_rules=False`, a short circuit skips only its children"


def _skip_did_not_reach(view: Snapshot, ti: TaskInstance, decision: Event) -> str:
    """The decision was to skip the task."""
    if not reaches(view.plan, decision.ti, ti):
        if decision.ti.map_index >= 0:
            return "a mapped task skips only those items of its children that have its own index"
        return f"on Airflow {view.plan.version.name}, this decision skips no mapped item"
    before = ti.at(decision.time)
    if before.try_number and before.cause is not Cause.CLEARED and before.state is not SKIPPED:
        return f"it had already started when the decision came at {time_of(decision)}"
    return ""
