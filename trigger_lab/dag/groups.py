"""Task groups, and where a new task or group belongs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

from .arguments import key
from .errors import LabError, NotModelled, unknown
from .mapping import expansion
from .wiring import OPEN, Block, Graph, Node, nodes, put_below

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


def leaves_among(dag: Graph, members: Collection[str]) -> list[Any]:
    inside, found = set(members), list[str]()
    for name in (name for name in members if inside.isdisjoint(dag.children(name))):
        found += _work_before(dag, name, inside) if dag.task_dict[name].is_teardown else [name]
    return [dag.task_dict[name] for name in dict.fromkeys(found)]


def _work_before(dag: Graph, teardown: str, inside: set[str]) -> Iterator[str]:
    """The last tasks before a teardown, or a row of teardowns, that are not its setups."""
    tasks, teardowns = dag.task_dict, [teardown]
    for current in teardowns:  # the list grows as we go
        for name in filter(inside.__contains__, dag.parents(current)):
            if tasks[name].is_teardown:
                if name not in teardowns:
                    teardowns.append(name)
            elif not tasks[name].is_setup and _only_teardowns_follow(dag, name, inside):
                yield name


def _only_teardowns_follow(dag: Graph, name: str, inside: set[str]) -> bool:
    return all(dag.task_dict[child].is_teardown for child in dag.children(name) if child in inside)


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
        inherited = parent.default_args if parent else {}
        self.default_args: dict[str, Any] = inherited | (default_args or {})
        self.lineage: list[str] = [*(parent.lineage if parent else []), self.group_id]
        self._above: list[Any] = []
        self._expansion: tuple[int, list[Any]] | None = None
        self.dag.claim(self.group_id)
        self.dag.groups[self.group_id] = []

    def __repr__(self) -> str:
        return f"<TaskGroup {self.group_id}>"

    def __exit__(self, error_type: type | None, error: object, traceback: object) -> None:
        super().__exit__(error_type, error, traceback)
        if error_type is None:
            self._map_members()

    def expand(self, over: Any = None, **lists: Any) -> Self:
        """Give each task of the group an instance for each item, as `Task.expand` does for one.

        Inside the group, an instance looks only at the parents that have its own index.
        """
        self._expansion = expansion(over, lists)
        self._map_members()
        return self

    def _map_members(self) -> None:
        if self._expansion is None:
            return
        length, sources = self._expansion
        for task in (self.dag.task_dict[name] for name in self.dag.groups[self.group_id]):
            if task.is_mapped and task.mapped_group != self.group_id:
                raise NotModelled(f"{task.task_id} is mapped inside a mapped group. Map only one.")
            task.mapped_group, task.map_length = self.group_id, length
            task.expands_over = tuple(source.task_id for source in sources)
        self.set_upstream(sources)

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
        return leaves_among(self.dag, self.dag.groups[self.group_id])

    def _wired(self, tasks: Sequence[Any], above: bool) -> None:
        self._above += tasks if above else []

    def set_upstream(self, other: Node | Sequence[Node]) -> None:
        """Make the group's first tasks follow `other`."""
        super().set_upstream(other)
        for node in other if isinstance(other, Sequence) else [other]:
            self._above += [] if isinstance(node, TaskGroup) else node.roots

    def set_downstream(self, other: Node | Sequence[Node]) -> None:
        """Make `other` follow the group's last tasks or, if it has none, what the group follows."""
        ends = self.ends()
        around = (
            []
            if self.leaves
            else [(a.task_id, b.task_id) for a in ends for node in nodes(other) for b in node.roots]
        )
        new = {
            (parent, child) for parent, child in around if child not in self.dag.children(parent)
        }
        put_below(ends, other)
        self.dag.bridges |= new

    def ends(self) -> list[Any]:
        """Where an edge out of the group starts on Airflow 3. An empty group passes it upwards."""
        above = self.parent_group.ends if self.parent_group else list
        return self.leaves or list(self._above) or above()
