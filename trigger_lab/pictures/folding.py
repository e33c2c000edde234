"""Large graphs made small: a group as one card, and the part of a DAG around one task."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import networkx as nx

from ..dag.states import FAILED, concern
from ..engine.plan import Plan
from ..engine.snapshot import Snapshot
from ..why.words import counted
from .graph import Card
from .layout import Edge
from .style import HIDDEN
from .tasks import state_of, task_of

MOST_NEIGHBOURS = 4  # to draw on each side of a task
LONGEST_CHAIN = 5  # of causes, to draw


def around(
    view: Snapshot, task_id: str, causes: Collection[Edge], also: Iterable[str] = ()
) -> list[str]:
    """A task, the tasks that decided it back to the first, its neighbours, and those of `also`."""
    plan, task_id = view.plan, task_of(task_id)
    deciders = _deciders(view, causes)
    chain = _chain_back(task_id, deciders)
    parents = list(dict.fromkeys([*deciders.get(task_id, ()), *plan.parents[task_id]]))
    children = plan.children[task_id]
    near = {*chain, *parents[:MOST_NEIGHBOURS], *children[:MOST_NEIGHBOURS], *map(task_of, also)}
    return sorted(near & plan.tasks.keys(), key=plan.position.__getitem__)


def _deciders(view: Snapshot, causes: Collection[Edge]) -> dict[str, list[str]]:
    """For each task, those that decided its state. An explanation follows the first."""
    plan = view.plan
    deciders: dict[str, list[str]] = {}
    for cause, effect in sorted(causes):
        if cause != effect and {cause, effect} <= plan.tasks.keys():  # not in another run or DAG
            deciders.setdefault(effect, []).append(cause)
    for effect, found in deciders.items():
        order = {name: index for index, name in enumerate(plan.parents[effect])}
        found.sort(key=lambda n: (n not in deciders, concern(state_of(view, n)), order.get(n, 0)))
    return deciders


def _chain_back(task_id: str, deciders: Mapping[str, list[str]]) -> list[str]:
    """From the task to its first cause. A long chain loses its middle."""
    chain = [task_id]
    while earlier := [name for name in deciders.get(chain[-1], ()) if name not in chain]:
        chain.append(earlier[0])
    if len(chain) > LONGEST_CHAIN:
        del chain[LONGEST_CHAIN - 2 : -1]
    return chain


def left_out(plan: Plan, drawn: Collection[str], causes: Collection[Edge]) -> dict[str, list[Edge]]:
    """Each stretch of causes that lies between drawn tasks: a name for it, and its edges."""
    graph = nx.DiGraph([edge for edge in sorted(causes) if plan.graph.has_edge(*edge)])
    between = [name for name in graph if name not in drawn and graph.pred[name] and graph[name]]
    gaps: dict[str, list[Edge]] = {}
    for stretch in nx.weakly_connected_components(graph.subgraph(between)):
        name = counted(len(stretch), "task")
        while name in gaps:  # two stretches of one length still need two names
            name += " "
        edges = _edges_through(name, stretch, graph, drawn)
        if edges:
            gaps[name] = edges
    return gaps


def _edges_through(
    name: str, stretch: set[str], graph: nx.DiGraph, drawn: Collection[str]
) -> list[Edge]:
    """The edges of the card that stands for a stretch, if that has drawn tasks on both sides."""
    incoming = {(parent, name) for parent, _ in graph.in_edges(stretch) if parent in drawn}
    outgoing = {(name, child) for _, child in graph.out_edges(stretch) if child in drawn}
    return sorted(incoming) + sorted(outgoing) if incoming and outgoing else []


def folded_into(plan: Plan, folded: Collection[str]) -> dict[str, str]:
    """For each task in a folded group, the outermost such group."""
    groups = reversed(plan.dag.groups.items())  # a group is listed before those inside it
    return {name: group for group, members in groups if group in folded for name in members}


def fold(plan: Plan, cards: Mapping[str, Card], folded_group: Mapping[str, str]) -> dict[str, Card]:
    """The cards with each folded group as one, and a handle where each other group begins."""
    inside: dict[str, dict[str, Card]] = {}
    for name, card in cards.items():
        inside.setdefault(folded_group.get(task_of(name), name), {})[name] = card
    shown = {
        name: _group_card(plan, members) if name in plan.dag.groups else members[name]
        for name, members in inside.items()
    }
    first_card = {task_of(name): key for key in reversed(inside) for name in reversed(inside[key])}
    _add_handles(plan, shown, first_card)
    return shown


def _add_handles(plan: Plan, cards: dict[str, Card], first_card: Mapping[str, str]) -> None:
    """Each open group gets its handle on the card of its first task."""
    rank = {name: index for index, name in enumerate(plan.order)}
    shut: set[str] = set()  # the folded groups met so far: those inside them come later
    for group, members in plan.dag.groups.items():
        drawn = [name for name in members if name in first_card]
        if group in cards:
            shut.add(group)
        elif drawn:
            key = first_card[min(drawn, key=rank.__getitem__)]
            if key not in shut:
                cards[key] = cards[key]._replace(handles=(*cards[key].handles, group))


def merged(edges: Sequence[Edge], folded_group: Mapping[str, str]) -> list[Edge]:
    """The edges between what is left after folding, each once."""
    pairs = ((folded_group.get(task_of(a), a), folded_group.get(task_of(b), b)) for a, b in edges)
    return [(a, b) for a, b in dict.fromkeys(pairs) if a != b]


def _group_card(plan: Plan, members: Mapping[str, Card]) -> Card:
    """The most telling state, and how many of the group's tasks have it."""
    tasks = {task_of(name) for name in members}
    states = dict.fromkeys(card.state for card in members.values())
    state, count = min(states, key=concern), counted(len(tasks), "task")
    if HIDDEN in states:
        state = FAILED if FAILED in states else HIDDEN
    elif len(states) > 1:
        alike = {task_of(name) for name, card in members.items() if card.state == state}
        count = f"in {len(alike)} of {count}"
    tag = "mapped group" if all(plan.tasks[name].mapped_group for name in tasks) else "group"
    return Card(state, "", tag, max(card.warning for card in members.values()), members=count)
