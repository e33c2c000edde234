"""How tasks come together: `with` blocks, `>>` and `chain`.

The reader of real DAG files wires its tasks with this module too, so it imports nothing slow.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, Self, TypeVar

from .errors import LabError

MAX_TASKS = 20_000
LIST_TO_LIST = (
    "Python cannot wire a list to a list. Put one task between them, or wire each in turn: "
    "`for first in firsts: first >> seconds`."
)
Nodes = TypeVar("Nodes", bound="Node | Sequence[Node]")
OPEN: ContextVar[tuple[Any, ...]] = ContextVar("open", default=())  # the outermost block first


class Block:
    """A DAG or a group: it collects the tasks that are made inside its `with` block."""

    def __enter__(self) -> Self:
        OPEN.set((*OPEN.get(), self))
        return self

    def __exit__(self, error_type: type | None, error: object, _traceback: object) -> None:
        OPEN.set(OPEN.get()[:-1])
        if error_type is TypeError and re.search("(>>|<<): 'list' and 'list'", str(error)):
            raise LabError(LIST_TO_LIST) from error  # type: ignore[misc]


class Graph(Block):
    """What wiring needs of a DAG."""

    dag_id: str
    default_args: dict[str, Any]
    task_dict: dict[str, Any]
    groups: dict[str, list[str]]  # the ids of all tasks inside each, however deep
    bridges: frozenset[tuple[str, str]] = frozenset()  # the edges that pass an empty group

    def parents(self, task_id: str) -> Collection[str]:
        """The ids of a task's direct parents."""
        raise NotImplementedError

    def children(self, task_id: str) -> Collection[str]:
        """The ids of a task's direct children."""
        raise NotImplementedError

    def add_edges(self, edges: Iterable[tuple[str, str]]) -> None:
        """Add edges, each from a parent's id to a child's."""
        raise NotImplementedError

    def claim(self, name: str) -> None:
        """Refuse a new task or group if its id is taken or the DAG is full."""
        if name in self.task_dict or name in self.groups:
            raise LabError(f"The id {name!r} is used twice in {self.dag_id}. Rename one of them.")
        if len(self.task_dict) >= MAX_TASKS:
            raise LabError(f"A DAG may have {MAX_TASKS:,} tasks here. Study a part of it.")

    def roots_of(self, group_id: str) -> list[str]:
        """The tasks of a group that have no parent inside it."""
        inside = set(self.groups[group_id])
        return [name for name in self.groups[group_id] if inside.isdisjoint(self.parents(name))]


class Node:
    """Something that can be wired with `>>` and `<<`: a task or a group."""

    @property
    def roots(self) -> Sequence[Any]:
        """The tasks that an edge into this reaches."""
        return [self]

    @property
    def leaves(self) -> Sequence[Any]:
        """The tasks that an edge out of this starts from."""
        return self.roots

    def _wired(self, tasks: Sequence[Any], above: bool) -> None:
        """Called before `tasks` are put above or below this."""

    def _share_dag(self, other: Any) -> None:
        """Called on a task before it is wired to another."""
        if self.dag is not other.dag:  # type: ignore[attr-defined]
            raise LabError(f"{self!r} and {other!r} are in different DAGs. Make both in one.")

    def set_downstream(self, other: Node | Sequence[Node]) -> None:
        """Make `other` follow this: the same as `self >> other`."""
        put_below(self.leaves, other)

    def set_upstream(self, other: Node | Sequence[Node]) -> None:
        """Make this follow `other`: the same as `self << other`."""
        children = self.roots
        for node in nodes(other):
            node._wired(children, above=False)
            _connect(node.leaves, children)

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


def nodes(given: object) -> Sequence[Node]:
    """One node or a list of them, as a list."""
    found: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    for node in found:
        if not isinstance(node, Node):
            text = f"Only tasks, groups and flat lists of them can be wired, not {node!r}."
            if isinstance(node, str):
                text += " Give the task itself, not its id."
            elif callable(node):
                text += " Call it first, with ()."
            raise LabError(text)
    return found


def put_below(parents: Sequence[Any], other: Node | Sequence[Node]) -> None:
    for node in nodes(other):
        node._wired(parents, above=True)
        _connect(parents, node.roots)


def _connect(parents: Sequence[Any], children: Sequence[Any]) -> None:
    for parent in parents if children else ():
        for child in children:
            parent._share_dag(child)
        parent.dag.add_edges([(parent.task_id, child.task_id) for child in children])


def chain(*steps: Node | Sequence[Node]) -> None:
    """Wire each step to the next: `chain(a, [b, c], d)` is `a >> [b, c] >> d`.

    Two lists in a row are wired pair by pair, as in Airflow.
    """
    for first, second in pairwise(steps):
        if isinstance(first, Node):
            first.set_downstream(second)
        elif isinstance(second, Node):
            second.set_upstream(first)
        elif len(nodes(first)) != len(seconds := _steps(second)):
            raise LabError(
                f"chain() pairs lists item by item, but these have {len(first)} and {len(second)} "
                "items. Put one task between them."
            )
        else:
            for parent, child in zip(first, seconds, strict=True):
                parent.set_downstream(child)


def _steps(given: Any) -> Sequence[Any]:
    """A list whose items may be lists themselves."""
    return given if isinstance(given, list | tuple) else nodes(given)
