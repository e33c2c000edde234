"""What every picture of a run needs to know about a task."""

from collections.abc import Sequence
from typing import TypeVar

from ..dag.states import concern
from ..dag.tasks import Branch, Empty, ExternalTaskSensor, LatestOnly, Sensor, ShortCircuit, Task
from ..engine.snapshot import Snapshot

NO_INSTANCE, NOT_CREATED = "no instance", "not created"
MOST_ROWS = 50
Row = TypeVar("Row")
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
    if task.not_modelled:
        words.append("not modelled")
    return ", ".join(words)


def task_of(name: str) -> str:
    """The task's id, given its own name or that of an item, such as "load[1]"."""
    return name.partition("[")[0]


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
