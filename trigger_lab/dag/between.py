"""Which DAGs can start which, by an asset or by a trigger."""

from collections.abc import Iterable
from typing import Any

import networkx as nx

from .dag import DAG
from .tasks import TriggerDagRun


def graph_of(dags: Iterable[DAG]) -> nx.DiGraph:
    """Its nodes are the DAGs. An edge leads to one that a task of the other can start."""
    graph, waiting = nx.DiGraph(), dict[object, list[DAG]]()
    graph.add_nodes_from(dags)
    for dag in graph:
        for cause in [dag.dag_id, *(dag.asset_condition.assets if dag.asset_condition else ())]:
            waiting.setdefault(cause, []).append(dag)
    for task in [task for dag in graph for task in dag.tasks]:
        target = task.trigger_dag_id if isinstance(task, TriggerDagRun) else None
        for cause in [target, *task.outlets]:
            graph.add_edges_from((task.dag, other) for other in waiting.get(cause, ()))
    return graph


def linked(dags: Iterable[DAG]) -> list[list[DAG]]:
    """The groups of DAGs that are joined. A DAG comes before those that it starts."""
    graph = graph_of(dags)
    place = {dag: (len(nx.ancestors(graph, dag)), index) for index, dag in enumerate(graph)}
    return [sorted(group, key=place.__getitem__) for group in nx.weakly_connected_components(graph)]


def as_one(given: Any) -> Any:
    """Loaded DAGs by id, as a list if they are all joined. Anything else stays as it is."""
    dags = list(given.values()) if isinstance(given, dict) else []
    groups = linked(dags) if all(isinstance(dag, DAG) for dag in dags) else []
    return groups[0] if len(groups) == 1 < len(dags) else given


def with_next(dag: DAG, graph: nx.DiGraph) -> list[DAG]:
    """The DAG, those that it can start, and the others whose assets those need too.

    It makes one ordinary run, as those others do, and nothing starts it again.
    """
    following = [each for each in graph.successors(dag) if each is not dag]
    needy = [each for each in following if each.asset_condition and each.asset_condition.has_and]
    others = [other for each in needy for other in graph.predecessors(each)]
    if not following:
        return [dag]
    copies = {each: each.copy() for each in [dag, *following, *others]}
    for each, twin in copies.items():
        if each.asset_condition and each not in following:
            twin.schedule = None
        for task in twin.tasks:
            if isinstance(task, TriggerDagRun) and task.trigger_dag_id == dag.dag_id:
                task.trigger_dag_id = None
    return list(copies.values())
