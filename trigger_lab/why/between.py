"""Notes on what is not modelled around a DAG run: other DAGs, what starts runs, and alerts."""

from collections.abc import Iterable, Iterator, Sequence

import networkx as nx

from ..dag.assets import Asset
from ..dag.dag import DAG
from ..dag.tasks import Task, TriggerDagRun
from ..engine.plan import Plan
from .words import listing, names


def world_of(plan: Plan) -> list[DAG]:
    return [plan.dag, *(other.dag for other in plan.others)]


def gaps_between(plan: Plan, task_id: str | None, world: Sequence[DAG]) -> Iterator[str]:
    """What other DAGs could change in this task, or in any. `world` has all that are simulated."""
    for task in absent_targets(plan.dag.tasks, world):
        is_upstream = not task_id or task_id in nx.descendants(plan.graph, task.task_id)
        if task.wait_for_completion and is_upstream:
            yield f"Not simulated: {_target(task)}, for whose run `{task.task_id}` waits."
    others = [dag for dag in world if dag.dag_id != plan.dag.dag_id]
    unsure = [dag.dag_id for dag in others if _is_unsure(dag)]
    if unsure:
        yield f"A part of {names(unsure)} is not modelled or not read, and it could change this."
    if others:
        yield from _start_gaps(world)


def around(plan: Plan, world: Sequence[DAG]) -> Iterator[str]:
    """What changes no state in a run, but can change which runs start or who is alerted."""
    version = f"Airflow {plan.version.name}"
    if plan.dag.airflow and not plan.calendar.now and plan.calendar.is_never_due:
        yield f"On {version}, its schedule never starts a run, because its `start_date` moves."
    if len(world) == 1:
        yield from _start_gaps(world)
    triggers = [t for t in absent_targets(plan.dag.tasks, world) if not t.wait_for_completion]
    if triggers:
        targets = listing(list(dict.fromkeys(map(_target, triggers))))
        yield f"Not simulated: {targets}. A trigger fails if its DAG does not exist."
    if alert := alert_of(plan):
        yield f"Not modelled: the DAG's `{alert}`. It changes no state, but it can send an alert."
    if plan.dag.sla_miss_callback and plan.version.has_task_sdk:
        yield f"{version} never calls `sla_miss_callback`. Give the DAG a `deadline` instead."


def alert_of(plan: Plan) -> str:
    """The argument with which this DAG reports a late run on this version, if it has one."""
    name = "deadline" if plan.version.has_task_sdk else "sla_miss_callback"
    return name if getattr(plan.dag, name) else ""


def absent_targets(tasks: Iterable[Task], world: Sequence[DAG]) -> list[TriggerDagRun]:
    """The tasks that trigger a DAG which is not simulated."""
    ids = {dag.dag_id for dag in world} if world[1:] else set()
    return [t for t in tasks if isinstance(t, TriggerDagRun) and t.trigger_dag_id not in ids]


def _target(task: TriggerDagRun) -> str:
    return f"the DAG `{task.trigger_dag_id}`" if task.trigger_dag_id else "the triggered DAG"


def _is_unsure(dag: DAG) -> bool:
    return not dag.origin.is_fully_read or any(task.may_end_otherwise for task in dag.tasks)


def _start_gaps(world: Sequence[DAG]) -> Iterator[str]:
    parts = list(dict.fromkeys(gap for dag in world for gap in dag.origin.start_gaps))
    if parts:
        yield f"Not modelled, and it could change which runs start: {listing(parts)}."
    known = {(asset.name, asset.uri) for dag in world for asset in _assets(dag) if asset.uri}
    clashes = sorted({a for a, uri in known for b, other in known if (a == b) != (uri == other)})
    if clashes:
        yield (
            f"Not modelled: assets that share only a name or only a URI ({names(clashes)}). "
            "Airflow can make one of them inactive. Write the same name and URI in each place."
        )


def _assets(dag: DAG) -> list[Asset]:
    awaited = dag.asset_condition.assets if dag.asset_condition else []
    return [*awaited, *(asset for task in dag.tasks for asset in task.outlets)]
