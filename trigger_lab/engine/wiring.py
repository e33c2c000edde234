"""How tasks come together: `with` blocks, groups, `>>` and `chain`."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from .arguments import key
from .errors import LabError

if TYPE_CHECKING:
    from .dag import DAG

Nodes = TypeVar("Nodes", bound="Node | Sequence[Node]")
_open: ContextVar[tuple[Any, ...]] = ContextVar("open", default=())


class Block:
    """A DAG or a group: it collects the tasks that are made inside its `with` block."""

    def __enter__(self) -> Self:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        _open.set(_open.get()[:-1])


def where(dag: DAG | None, name: str) -> tuple[DAG, TaskGroup | None]:
    """The DAG and the group that a new task or group belongs to."""
    inner = _open.get()[-1] if _open.get() else None
    if isinstance(inner, TaskGroup) and dag in (None, inner.dag):
        return inner.dag, inner
    found: Any = dag or inner
    if isinstance(found, Block) and not isinstance(found, TaskGroup):
        return cast("DAG", found), None
    raise LabError(f'{name!r} is outside a DAG. Create it inside `with DAG("name") as dag:`.')


class Node:
    """Something that can be wired with `>>` and `<<`: a task or a group."""

    dag: DAG

    def _roots(self) -> list[str]:
        raise NotImplementedError

    def _leaves(self) -> list[str]:
        return self._roots()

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
        children = [child for node in self._partners(other) for child in node._roots()]
        self.dag.editable_graph().add_edges_from([(p, c) for p in self._leaves() for c in children])

    def set_upstream(self, other: Node | Sequence[Node]) -> None:
        """Make this follow `other`: the same as `self << other`."""
        for node in self._partners(other):
            node.set_downstream(self)

    def __rshift__(self, other: Nodes) -> Nodes:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: Nodes) -> Nodes:
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Sequence[Node]) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Sequence[Node]) -> Self:
        self.set_downstream(other)
        return self


class TaskGroup(Node, Block):
    """Tasks under a common prefix: a task "load" inside `with TaskGroup("eu"):` is "eu.load".

    `x >> group` wires the group's first tasks, and `group >> x` its last ones.
    """

    def __init__(self, group_id: str, *, prefix_group_id: bool = True) -> None:
        self.dag, parent = where(None, key("group_id", group_id))
        self.group_id: str = (parent.prefix if parent else "") + group_id
        self.prefix: str = f"{self.group_id}." if prefix_group_id else ""
        self.lineage: list[str] = [*(parent.lineage if parent else []), self.group_id]
        self.dag.claim(self.group_id)
        self.dag.groups[self.group_id] = []

    def __repr__(self) -> str:
        return f"<TaskGroup {self.group_id}>"

    def _roots(self) -> list[str]:
        return self.dag.roots_of(self.group_id)

    def _leaves(self) -> list[str]:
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
    """Wire each step to the next: `chain(a, [b, c], d)` is `a >> [b, c] >> d`.

    Two lists in a row are wired pair by pair, as in Airflow.
    """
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
