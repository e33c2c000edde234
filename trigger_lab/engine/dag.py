"""A DAG, its groups, and the operators that wire tasks together."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from copy import copy
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import networkx as nx

from .arguments import INERT, Arguments, Check, anything, flag, key, moment, seconds, whole
from .errors import LabError, suggest, unknown
from .rules import R
from .versions import known_rule

if TYPE_CHECKING:
    from .tasks import Task

MAX_TASKS = 20_000
T = TypeVar("T")
_open: ContextVar[tuple[DAG | TaskGroup, ...]] = ContextVar("open", default=())


def where(dag: DAG | None, name: str) -> tuple[DAG, TaskGroup | None]:
    """The DAG and the group that a new task or group belongs to."""
    inner = _open.get()[-1] if _open.get() else None
    if isinstance(inner, TaskGroup) and dag in (None, inner.dag):
        return inner.dag, inner
    if isinstance(found := dag or inner, DAG):
        return found, None
    raise LabError(f'{name!r} is outside a DAG. Create it inside `with DAG("name") as dag:`.')


class Block:
    """Something that collects the tasks made inside its `with` block."""

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))  # type: ignore[arg-type]
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        _open.set(_open.get()[:-1])
        if error_type is None and isinstance(self, DAG):
            self.validate()


class DAG(Arguments, Block):
    """A DAG, in Airflow's spelling: `with DAG("orders") as dag:`.

    Arguments: default_args, fail_fast, dagrun_timeout, max_active_tasks, max_active_runs,
    schedule, start_date, end_date, catchup, is_paused_upon_creation, and the two callbacks.
    """

    OWN = ("dag_id", "default_args", "task_dict", "groups", "graph", "airflow", "pools")
    CHECKS: ClassVar[dict[str, Check]] = {
        **dict.fromkeys(("fail_fast", "catchup", "is_paused_upon_creation"), flag),
        **dict.fromkeys(("max_active_tasks", "max_active_runs"), whole(0)),
        **dict.fromkeys(("start_date", "end_date"), moment),
        **dict.fromkeys(("schedule", "on_success_callback", "on_failure_callback"), anything),
        "dagrun_timeout": seconds,
    }
    fail_fast = is_paused_upon_creation = False
    max_active_tasks = max_active_runs = 16
    catchup: bool | None = None
    dagrun_timeout: float | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    schedule: Any = None
    on_success_callback: Any = None
    on_failure_callback: Any = None
    airflow: str | None = None  # the version that a loaded DAG came from

    def __init__(
        self, dag_id: str, *, default_args: dict[str, Any] | None = None, **arguments: Any
    ) -> None:
        from .tasks import TASK_ARGUMENTS

        self.dag_id = key("dag_id", dag_id)
        if not isinstance(default_args, dict | None):
            raise LabError(f"default_args must be a dict, not {default_args!r}.")
        self.default_args = dict(default_args or {})
        self.task_dict: dict[str, Task] = {}
        self.groups: dict[str, list[str]] = {}
        self.graph = nx.DiGraph()
        self.pools: dict[str, int] = {}  # the sizes assumed for a loaded DAG
        dates = {k: v for k, v in self.default_args.items() if k in ("start_date", "end_date")}
        self.set_arguments(dates | arguments)
        for name in self.default_args.keys() - TASK_ARGUMENTS - INERT:
            warnings.warn(
                f"The key {name!r} in default_args is ignored. Airflow ignores a key that it does "
                f"not know too, without a word. {suggest(name, sorted(TASK_ARGUMENTS))}",
                stacklevel=2,
            )

    def __repr__(self) -> str:
        return f"<DAG {self.dag_id}: {len(self.task_dict)} tasks>"

    @property
    def tasks(self) -> list[Task]:
        """The tasks, in the order they were made."""
        return list(self.task_dict.values())

    def get_task(self, task_id: str) -> Task:
        """The task with this id."""
        if not isinstance(task_id, str) or task_id not in self.task_dict:
            raise unknown("task", task_id, self.task_dict)
        return self.task_dict[task_id]

    def claim(self, name: str) -> None:
        if name in self.task_dict or name in self.groups:
            raise LabError(f"The id {name!r} is used twice in {self.dag_id}. Rename one of them.")
        if len(self.task_dict) >= MAX_TASKS:
            raise LabError(f"A DAG may have {MAX_TASKS:,} tasks here. Study a part of it.")

    def editable_graph(self) -> nx.DiGraph:
        if nx.is_frozen(self.graph):
            self.graph = nx.DiGraph(self.graph)
        return self.graph

    def copy(self) -> DAG:
        """An independent copy. The two share a frozen graph until one of them is rewired."""
        twin = copy(self)
        nx.freeze(self.graph)
        twin.groups = {name: list(members) for name, members in self.groups.items()}
        twin.task_dict = {task_id: task.copy_into(twin) for task_id, task in self.task_dict.items()}
        return twin

    def roots_of(self, group_id: str) -> list[str]:
        """The tasks of a group that have no parent inside it."""
        inside = set(self.groups[group_id])
        return [name for name in self.groups[group_id] if inside.isdisjoint(self.graph.pred[name])]

    def validate(self) -> list[str]:
        """Refuse what Airflow refuses on import. Returns the task ids, parents first."""
        try:
            order = list(nx.topological_sort(self.graph))
        except nx.NetworkXUnfeasible:
            loop = [parent for parent, _ in nx.find_cycle(self.graph)]
            path = " >> ".join([*loop, loop[0]])
            raise LabError(f"{self.dag_id} has a cycle: {path}. Remove one edge of it.") from None
        for name, task in self.task_dict.items():
            if task.trigger_rule == R.ALL_SUCCESS:
                continue
            rule = known_rule(task.trigger_rule)
            if self.fail_fast and rule is not R.ALL_DONE_SETUP_SUCCESS:
                raise LabError(
                    f"Airflow refuses this DAG (FailFastDagInvalidTriggerRule): {name} has the "
                    f"rule {rule}, but fail_fast allows only all_success and "
                    "all_done_setup_success. Change the rule, or turn fail_fast off."
                )
            setups = [p for p in self.graph.pred[name] if self.task_dict[p].is_setup]
            if setups and not task.is_teardown:
                raise LabError(
                    f"Airflow refuses this DAG: {name} directly follows the setup {setups[0]}, so "
                    f"its rule must be all_success, not {rule}."
                )
        return order


class Node:
    """Something that can be wired with `>>` and `<<`: a task or a group."""

    dag: DAG

    def roots(self) -> list[str]:
        raise NotImplementedError

    def leaves(self) -> list[str]:
        raise NotImplementedError

    def _partners(self, other: object) -> Sequence[Node]:
        nodes: Sequence[Any] = other if isinstance(other, list | tuple) else [other]
        for node in nodes:
            if not isinstance(node, Node):
                raise LabError(f"Only tasks, groups and flat lists of them can be wired: {node!r}.")
            if node.dag is not self.dag:
                raise LabError(f"{self!r} and {node!r} are in different DAGs. Make both in one.")
        return nodes

    def set_downstream(self, other: Node | Sequence[Node]) -> None:
        """Make `other` follow this: the same as `self >> other`."""
        children = [child for node in self._partners(other) for child in node.roots()]
        self.dag.editable_graph().add_edges_from([(p, c) for p in self.leaves() for c in children])

    def set_upstream(self, other: Node | Sequence[Node]) -> None:
        """Make this follow `other`: the same as `self << other`."""
        for node in self._partners(other):
            node.set_downstream(self)

    def __rshift__(self, other: T) -> T:
        self.set_downstream(other)  # type: ignore[arg-type]
        return other

    def __lshift__(self, other: T) -> T:
        self.set_upstream(other)  # type: ignore[arg-type]
        return other

    def __rrshift__(self, other: Sequence[Node]) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Sequence[Node]) -> Self:
        self.set_downstream(other)
        return self


class TaskGroup(Node, Block):
    """Tasks under a common prefix. `x >> group` wires its roots, `group >> x` its leaves."""

    def __init__(self, group_id: str, *, prefix_group_id: bool = True) -> None:
        self.dag, parent = where(None, key("group_id", group_id))
        self.group_id: str = (parent.prefix if parent else "") + group_id
        self.prefix: str = f"{self.group_id}." if prefix_group_id else ""
        self.lineage: list[str] = [*(parent.lineage if parent else []), self.group_id]
        self.dag.claim(self.group_id)
        self.dag.groups[self.group_id] = []

    def __repr__(self) -> str:
        return f"<TaskGroup {self.group_id}>"

    def roots(self) -> list[str]:
        return self.dag.roots_of(self.group_id)

    def leaves(self) -> list[str]:
        # What follows a group follows its work, not its teardowns nor their setups.
        tasks, graph = self.dag.task_dict, self.dag.graph
        work = [name for name in self.dag.groups[self.group_id] if not tasks[name].is_teardown]
        inside = set(work)
        return [
            name
            for name in work
            if inside.isdisjoint(graph[name])
            and not (tasks[name].is_setup and any(tasks[c].is_teardown for c in graph[name]))
        ]


def chain(*steps: Node | Sequence[Node]) -> None:
    """Wire each step to the next. Two lists in a row are wired pair by pair, as in Airflow."""
    for first, second in pairwise(steps):
        if isinstance(first, Node):
            first.set_downstream(second)
        elif isinstance(second, Node):
            second.set_upstream(first)
        elif len(first) != len(second):
            raise LabError(
                f"chain() pairs lists item by item, but these have {len(first)} and {len(second)} "
                "items. Put one task between them."
            )
        else:
            for parent, child in zip(first, second, strict=True):
                chain(parent, child)
