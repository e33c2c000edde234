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

BESIDE, LONGEST_CHAIN = 4, 5  # the most neighbours on each side, and causes in a row, to draw


def around(
    view: Snapshot, task_id: str, causes: Collection[Edge], also: Iterable[str] = ()
) -> list[str]:
    """A task, the tasks that decided it back to the first, its neighbours, and those of `also`."""
    plan, task_id, sources = view.plan, task_of(task_id), dict[str, list[str]]()
    for cause, effect in sorted(causes):
        if cause != effect and {cause, effect} <= plan.tasks.keys():  # not in another run or DAG
            sources.setdefault(effect, []).append(cause)
    for effect, found in sources.items():  # first the one that an explanation follows
        order = {name: index for index, name in enumerate(plan.parents[effect])}
        found.sort(key=lambda n: (n not in sources, concern(state_of(view, n)), order.get(n, 0)))
    chain = [task_id]
    while earlier := [name for name in sources.get(chain[-1], ()) if name not in chain]:
        chain.append(earlier[0])
    if len(chain) > LONGEST_CHAIN:
        del chain[LONGEST_CHAIN - 2 : -1]
    parents = list(dict.fromkeys([*sources.get(task_id, ()), *plan.parents[task_id]]))
    near = {*chain, *parents[:BESIDE], *plan.children[task_id][:BESIDE], *map(task_of, also)}
    return sorted(near & plan.tasks.keys(), key=plan.position.__getitem__)


def left_out(plan: Plan, drawn: Collection[str], causes: Collection[Edge]) -> dict[str, list[Edge]]:
    """Each stretch of causes that lies between drawn tasks: a name for it, and its edges."""
    graph = nx.DiGraph([edge for edge in sorted(causes) if plan.graph.has_edge(*edge)])
    between = [name for name in graph if name not in drawn and graph.pred[name] and graph[name]]
    gaps: dict[str, list[Edge]] = {}
    for stretch in nx.weakly_connected_components(graph.subgraph(between)):
        above = sorted({a for a, _ in graph.in_edges(stretch) if a in drawn})
        below = sorted({b for _, b in graph.out_edges(stretch) if b in drawn})
        if above and below:
            name = counted(len(stretch), "task")
            while name in gaps:  # two stretches of one length still need two names
                name += " "
            gaps[name] = [*((a, name) for a in above), *((name, b) for b in below)]
    return gaps


def folded_into(plan: Plan, folded: Collection[str]) -> dict[str, str]:
    """For each task in a folded group, the outermost such group."""
    groups = reversed(plan.dag.groups.items())  # a group is listed before those inside it
    return {name: group for group, members in groups if group in folded for name in members}


def fold(plan: Plan, cards: Mapping[str, Card], home: Mapping[str, str]) -> dict[str, Card]:
    """The cards with each folded group as one, and a handle where each other group begins."""
    inside: dict[str, dict[str, Card]] = {}
    for name, card in cards.items():
        inside.setdefault(home.get(task_of(name), name), {})[name] = card
    shown = {
        name: _group_card(plan, members) if name in plan.dag.groups else members[name]
        for name, members in inside.items()
    }
    first_card = {task_of(name): key for key in reversed(inside) for name in reversed(inside[key])}
    rank = {name: index for index, name in enumerate(plan.order)}
    shut: set[str] = set()  # the folded groups met so far: those inside them come later
    for group, members in plan.dag.groups.items():
        drawn = [name for name in members if name in first_card]
        if group in shown:
            shut.add(group)
        elif drawn and (key := first_card[min(drawn, key=rank.__getitem__)]) not in shut:
            shown[key] = shown[key]._replace(handles=(*shown[key].handles, group))
    return shown


def merged(edges: Sequence[Edge], home: Mapping[str, str]) -> list[Edge]:
    """The edges between what is left after folding, each once."""
    pairs = ((home.get(task_of(a), a), home.get(task_of(b), b)) for a, b in edges)
    return [(a, b) for a, b in dict.fromkeys(pairs) if a != b]


def _group_card(plan: Plan, members: Mapping[str, Card]) -> Card:
    """The most telling state, and how many of the group's tasks have it."""
    tasks = {task_of(name) for name in members}
    states = dict.fromkeys(card.state for card in members.values())
    state, count = min(states, key=concern), counted(len(tasks), "task")
    if HIDDEN in states:
        state = FAILED if FAILED in states else HIDDEN
    elif len(states) > 1:
        count = f"in {len({task_of(n) for n, c in members.items() if c.state == state})} of {count}"
    tag = "mapped group" if all(plan.tasks[name].mapped_group for name in tasks) else "group"
    return Card(state, count, tag, max(card.warning for card in members.values()), is_group=True)
