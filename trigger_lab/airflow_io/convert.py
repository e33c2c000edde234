"""Turn the reader's description of a real DAG into a DAG of the simulator."""

from math import inf, prod
from typing import Any

from ..dag import tasks
from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.outcomes import MAX_MAP_LENGTH
from ..engine.plan import DEFAULT_POOL_SLOTS
from ..engine.versions import nearest
from . import reader

# The calendar is left out, so that a loaded DAG always makes one ordinary run.
CALENDAR = {"schedule", "start_date", "end_date", "catchup", "is_paused_upon_creation"}
NAMES = (
    sorted(DAG.CHECKS.keys() - CALENDAR),
    sorted(tasks.TASK_ARGUMENTS - CALENDAR - {"duration", "outcome"}),
)


def from_airflow(dag: Any) -> DAG:
    """The simulator's copy of a live Airflow DAG object."""
    return build(reader.describe(dag, *NAMES))


def build(spec: dict[str, Any]) -> DAG:
    """The DAG that a description stands for. What a file cannot tell gets a usual value."""
    defaults = spec["default_args"]
    ignored = {k: v for k, v in defaults.items() if k not in tasks.TASK_ARGUMENTS}
    given = {name: value for name, value in spec["arguments"].items() if value is not None}
    dag = DAG(spec["dag_id"], default_args=ignored, **given)
    dag.airflow = nearest(spec["version"])
    first = min((task["start_date"] for task in spec["tasks"]), default=0)
    last = max((task["end_date"] for task in spec["tasks"]), default=0)
    for task in spec["tasks"]:
        if task["start_date"] > first or task["end_date"] < last:
            task["gaps"].append("is absent from some runs by its start_date or end_date")
        add_task(dag, task)
    # Children in the order they were made, since a branch picks its first by default.
    edges = [(p, task["task_id"]) for task in spec["tasks"] for p in sorted(task["parents"])]
    dag.editable_graph().add_edges_from(edges)
    used = {k: v for k, v in defaults.items() if any(t.given().get(k, inf) == v for t in dag.tasks)}
    dag.default_args = used | ignored
    dag.pools = {t.pool: DEFAULT_POOL_SLOTS for t in dag.tasks if t.pool != tasks.Task.pool}
    # A file does not tell durations, and our guess must not trip a timeout.
    count = sum(task.map_length or 1 for task in dag.tasks)
    for task in dag.tasks:
        room = min(task.execution_timeout or inf, (dag.dagrun_timeout or inf) / count)
        if room <= task.duration:
            task.duration = room / 2
    dag.validate()
    return dag


def add_task(dag: DAG, spec: dict[str, Any]) -> None:
    """Make one task. What the simulator cannot follow goes into its `not_modelled`."""
    task, gaps = getattr(tasks, spec["kind"])(spec["task_id"], dag=dag), spec["gaps"]
    for name, value in spec["arguments"].items():
        if name in task.CHECKS and value not in (None, getattr(task, name)):
            try:
                setattr(task, name, value)
            except LabError:
                gaps.append(f"has {name}={value!r}")
    for group_id in spec["groups"]:
        dag.groups.setdefault(group_id, []).append(task.task_id)
    if spec["lengths"] is not None:
        task.expands_over = tuple(spec["sources"])
        # A task that maps over a mapped task has an instance for each of that one's.
        known = (dag.task_dict[name].map_length for name in task.expands_over)
        guess = next((length for length in known if length is not None), tasks.USUAL_MAP_LENGTH)
        length = prod(guess if length is None else length for length in spec["lengths"])
        task.map_length = min(length, MAX_MAP_LENGTH)
        if length > MAX_MAP_LENGTH:
            gaps.append(f"has more than {MAX_MAP_LENGTH:,} instances")
    task.not_modelled = " and ".join(dict.fromkeys(gaps))
