"""Task groups, and where a new task or group belongs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .arguments import key
from .errors import LabError, unknown
from .wiring import OPEN, Block, Graph, Node, put_below

LOOKS = ("tooltip", "ui_color", "ui_fgcolor", "group_display_name", "doc_md")


def where(dag: Any = None, group: Any = None) -> tuple[Any, Any]:
    """The DAG and the group that are given, or else open. Either can be None."""
    blocks = OPEN.get()[::-1]
    if dag is None:
        inner = group or next(iter(blocks), None)
        dag = inner.dag if isinstance(inner, TaskGroup) else inner
    if not isinstance(dag, Graph | None):
        raise LabError(f"dag= takes the DAG itself, as in `with DAG(...) as dag:`, not {dag!r}.")
    if not isinstance(group, TaskGroup | None):
        raise LabError(f"A group is given as the TaskGroup itself, not as {group!r}.")
    groups = (block for block in blocks if isinstance(block, TaskGroup) and block.dag is dag)
    return dag, group or next(groups, None)


def outside(name: str) -> LabError:
    return LabError(f'{name!r} is outside a DAG. Create it inside `with DAG("name") as dag:`.')


class TaskGroup(Node, Block):
    """Tasks under a common prefix: a task "load" inside `with TaskGroup("eu"):` is "eu.load".

    `x >> group` wires the group's first tasks, and `group >> x` its last ones. Arguments that
    change only its looks, such as `tooltip`, are accepted and dropped.
    """

    def __init__(
        self,
        group_id: str,
        *,
        prefix_group_id: bool = True,
        default_args: dict[str, Any] | None = None,
        parent_group: TaskGroup | None = None,
        dag: Graph | None = None,
        **looks: Any,
    ) -> None:
        for name in looks.keys() - LOOKS:
            raise unknown("TaskGroup argument", name, ["prefix_group_id", "default_args", *LOOKS])
        if not isinstance(default_args, dict | None):
            raise LabError(f"default_args must be a dict, not {default_args!r}.")
        self.dag, parent = where(dag, parent_group)
        if self.dag is None:
            raise outside(group_id)
        self.parent_group: TaskGroup | None = parent
        self.group_id: str = key("group_id", group_id)
        self.group_id = parent.child_id(group_id) if parent else group_id
        self.prefix_group_id = prefix_group_id
        self.default_args: dict[str, Any] = (parent.default_args if parent else {}) | (
            default_args or {}
        )
        self.lineage: list[str] = [*(parent.lineage if parent else []), self.group_id]
        self._above: list[Any] = []
        self.dag.claim(self.group_id)
        self.dag.groups[self.group_id] = []

    def __repr__(self) -> str:
        return f"<TaskGroup {self.group_id}>"

    def child_id(self, label: str) -> str:
        """The id of a task or group that is made with this label inside the group."""
        return f"{self.group_id}.{label}" if self.prefix_group_id else label

    @property
    def roots(self) -> list[Any]:
        """The tasks that have no parent inside the group."""
        return [self.dag.task_dict[name] for name in self.dag.roots_of(self.group_id)]

    @property
    def leaves(self) -> list[Any]:
        """The tasks that have no child inside the group. For a teardown, it is the work before."""
        dag, members = self.dag, self.dag.groups[self.group_id]
        inside, found = set(members), list[str]()
        for name in (name for name in members if inside.isdisjoint(dag.children(name))):
            found += self._work_before(name, inside) if dag.task_dict[name].is_teardown else [name]
        return [dag.task_dict[name] for name in dict.fromkeys(found)]

    def _work_before(self, teardown: str, inside: set[str]) -> Iterator[str]:
        """The last tasks before a teardown, or a row of teardowns, that are not its setups."""
        dag, tasks, row, seen = self.dag, self.dag.task_dict, [teardown], {teardown}
        for below in row:
            for name in (
                name for name in dag.parents(below) if name in inside and name not in seen
            ):
                seen.add(name)
                children = (tasks[child] for child in dag.children(name) if child in inside)
                if tasks[name].is_teardown:
                    row.append(name)
                elif not tasks[name].is_setup and all(child.is_teardown for child in children):
                    yield name

    def _wired(self, tasks: Sequence[Any], above: bool) -> None:
        self._above += tasks if above else []

    def set_upstream(self, other: Node | Sequence[Node]) -> None:
        """Make the group's first tasks follow `other`."""
        super().set_upstream(other)
        for node in other if isinstance(other, Sequence) else [other]:
            self._above += [] if isinstance(node, TaskGroup) else node.roots

    def set_downstream(self, other: Node | Sequence[Node]) -> None:
        """Make `other` follow the group's last tasks or, if it has none, what the group follows."""
        group: TaskGroup | None = self
        while group and not (parents := group.leaves or group._above):
            group = group.parent_group
        put_below(list(parents), other)
