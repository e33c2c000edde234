"""What every picture of a run needs to know about a task."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ..dag.states import concern
from ..dag.tasks import (
    Branch,
    Empty,
    ExternalTaskSensor,
    LatestOnly,
    Sensor,
    ShortCircuit,
    Task,
    TriggerDagRun,
)
from ..engine.plan import Plan
from ..engine.snapshot import Snapshot
from ..engine.trace import DagRun

NO_INSTANCE, NOT_CREATED, NO_RUN = "no instance", "not created", "no run"
MOST_ROWS = 50
Row = TypeVar("Row")
View = TypeVar("View", bound=Snapshot)
KINDS = {
    Branch: "branch",
    ShortCircuit: "short circuit",
    LatestOnly: "latest only",
    Sensor: "sensor",
    ExternalTaskSensor: "sensor of another DAG",
    Empty: "empty",
}


def tag(task: Task) -> str:
    """The few words that set this task apart from a plain one."""
    words = []
    if type(task) in KINDS:
        words.append(KINDS[type(task)])
    if task.is_setup:
        words.append("setup")
    if task.is_teardown:
        words.append("teardown")
    if task.is_mapped:
        words.append("in a mapped group" if task.mapped_group else "mapped")
    if task.pool != Task.pool:
        words.append(f"pool {task.pool[:24]}")
    if task.wait_for_downstream:
        words.append("wait_for_downstream")
    elif task.depends_on_past:
        words.append("depends_on_past")
    if isinstance(task, TriggerDagRun):
        words.append("trigger, waits" if task.wait_for_completion else "trigger")
    if task.outlets:
        words.append(
            f"outlet {task.outlets[0].name[-24:]}" if len(task.outlets) == 1 else "outlets"
        )
    if task.not_modelled:
        words.append("not modelled")
    return ", ".join(words)


def task_of(name: str) -> str:
    """The task's id, given its own name or that of an item, such as "load[1]"."""
    return name.partition("[")[0]


def name_in(view: Snapshot, plan: Plan, name: str) -> str:
    """What a picture of this view calls a task of any DAG, or for "" that DAG's run."""
    if plan is view.plan:
        return name
    return f"{plan.dag.dag_id}.{name}" if name else f"DAG {plan.dag.dag_id}"


def located(shown: Mapping[str, View], name: str | None) -> tuple[View, str]:
    """The reverse: which of these runs has that name, and what it is called there.

    An item that the run does not have gives way to its task, and any other name to the first run.
    """
    for dag_id, run in shown.items():
        for own in (name or "", (name or "").removeprefix(f"{dag_id}.")):
            if task_of(own) in run.plan.tasks:
                return run, own if own in run.states else task_of(own)
        if name == f"DAG {dag_id}":
            return run, ""
    return next(iter(shown.values())), ""


def runs_beside(view: View) -> dict[str, View]:
    """A run of each DAG by its id: this one, and one that it started or came from, or the last."""
    found = {view.plan.dag.dag_id: view}
    for dag_id, trace in view.trace.world.items():
        if dag_id not in found:
            runs = [run for run in trace.runs if run.events[0].time <= view.time]
            own = [r for r in runs if _led_to(view.dag_run, r) or _led_to(r, view.dag_run)] or runs
            found[dag_id] = type(view)(trace, own[-1].index if own else 0, view.time)
    return found


def _led_to(earlier: DagRun | None, later: DagRun | None) -> bool:
    causes = {event.ti.run for event in later.started_by} if later else set()
    if not (earlier and later and earlier.plan.dag.dag_id in later.lineage):
        return False
    return earlier in causes or any(_led_to(earlier, cause) for cause in causes)


def state_of(view: Snapshot, task_id: str) -> str:
    """One word for a task, even if it is mapped or absent."""
    if events := view.by_task.get(task_id):
        return events[0].state if len(events) == 1 else min((e.state for e in events), key=concern)
    return NO_INSTANCE if view.run_event else NOT_CREATED


def first_rows(rows: Sequence[Row], selected: Sequence[Row]) -> list[Row]:
    """As many rows as a picture takes, with the first selected one among them."""
    first = list(rows[:MOST_ROWS])
    if selected and selected[0] not in first:
        first[-1] = selected[0]
    return first
