"""The order in which an exported file makes its tasks, and its lines of `>>`."""

from collections import defaultdict
from itertools import pairwise

import networkx as nx

from ..dag.dag import DAG
from ..dag.tasks import Empty
from ..engine.plan import Plan


class Nesting:
    """The groups around each task, and the ids that a file gives tasks and groups inside them."""

    def __init__(self, dag: DAG) -> None:
        self.groups_of: dict[str, list[str]] = defaultdict(list)  # the outermost comes first
        for group, members in dag.groups.items():
            for name in members:
                self.groups_of[name].append(group)
        paths = ([*groups, name] for name, groups in self.groups_of.items())
        self.parent = {child: group for path in paths for group, child in pairwise(path)}
        self.unprefixed = {g for child, g in self.parent.items() if not child.startswith(f"{g}.")}

    def label(self, name: str) -> str:
        """The id of a task or a group, without the prefix that its group adds."""
        group = self.parent.get(name)
        return name if group is None or group in self.unprefixed else name[len(group) + 1 :]


def in_blocks(plan: Plan) -> list[str]:
    """The tasks, each after the lists that it needs, and a mapped group's side by side."""
    tasks, blocks = plan.tasks, dict[str, list[str]]()
    for name in plan.order:
        blocks.setdefault(tasks[name].mapped_group or name, []).append(name)
    needs = nx.DiGraph(
        (tasks[s].mapped_group or s, block)
        for block, names in blocks.items()
        for s in tasks[names[0]].expands_over
    )
    needs.add_nodes_from(blocks)
    place = {block: index for index, block in enumerate(blocks)}
    return [
        name
        for block in nx.lexicographical_topological_sort(needs, place.get)
        for name in blocks[block]
    ]


def _parents_to_wire(plan: Plan, name: str, group: str) -> frozenset[str]:
    task, inner = plan.tasks[name], plan.inner_parents.get(name, [])
    if group:
        return frozenset(inner if task.mapped_group == group else ())
    # Mapping over a result has made that edge, to a task or to the roots of a group.
    has_no_edge = inner or (isinstance(task, Empty) and not task.mapped_group)
    return frozenset(plan.parents[name]).difference(inner, () if has_no_edge else task.expands_over)


def wiring(plan: Plan, group: str = "") -> list[list[list[str]]]:
    """Lines of steps. Tasks with the same parents share a step, and steps that follow on a line.

    They hold the edges inside the mapped group that is given, or else all others.
    """
    together: dict[frozenset[str], list[str]] = {}
    for name in plan.order:
        parents = _parents_to_wire(plan, name, group)
        if parents:
            together.setdefault(parents, []).append(name)
    lines: list[list[list[str]]] = []
    ending_in: dict[frozenset[str], list[list[str]]] = {}
    for above, children in together.items():
        first = sorted(above, key=plan.position.__getitem__)
        if len(first) > 1 and len(children) > 1:  # Python has no list >> list
            lines += [[first, [child]] for child in children]
            continue
        line = ending_in.pop(above, None)
        names = [name for step in [*(line or ()), children] for name in step]
        if line is None or sum(len(name) + 8 for name in names) > 84:
            lines.append(line := [first])
        line.append(sorted(children, key=plan.position.__getitem__))
        ending_in[frozenset(children)] = line
    return lines
