"""Where nodes go: columns from left to right, and a lane for each edge that skips a column."""

from collections.abc import Collection, Hashable
from functools import lru_cache
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from ..dag.errors import LabError

LANE = 0.3  # the height of an edge's lane, where a node's is 1
MOST_STEPS = 20_000  # from one column to the next, over all edges
Edge = tuple[str, str]


class TooDense(LabError):
    """A graph whose arrows would take long to draw, and could not be told apart."""


class Lane(NamedTuple):
    """The room that edges take in a column that they only pass through."""

    leads_to: str
    column: int


class Layout(NamedTuple):
    """Each node's column and row, and the same for each edge's stops from left to right."""

    places: dict[str, tuple[int, float]]
    routes: dict[Edge, list[tuple[int, float]]]
    columns: int
    rows: float


@lru_cache(maxsize=32)
def lay_out(nodes: tuple[str, ...], edges: tuple[Edge, ...]) -> Layout:
    _refuse_excess(len(edges), edges)
    column = _columns(nodes, edges)
    _refuse_excess(sum(abs(column[b] - column[a]) for a, b in edges), edges)
    routes = {edge: _route(edge, column) for edge in edges}
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    for route in routes.values():
        nx.add_path(graph, route)
    columns = _by_column(graph, column)
    rows = _rows(graph, _untangled(graph, columns))
    top, bottom = _top_and_bottom(rows)
    at = {item: (n, rows[item] - top) for n, items in enumerate(columns) for item in items}
    stops = {edge: [at[item] for item in route] for edge, route in routes.items()}
    return Layout({name: at[name] for name in nodes}, stops, len(columns), bottom - top)


def _route(edge: Edge, column: dict[str, int]) -> list[Hashable]:
    """An edge's ends and lanes. Edges to one task share lanes, which keeps a watcher's tidy."""
    left, right = sorted(edge, key=column.__getitem__)
    lanes = [Lane(right, each) for each in range(column[left] + 1, column[right])]
    return [left, *lanes, right]


def _by_column(graph: nx.DiGraph, column: dict[str, int]) -> list[list[Hashable]]:
    columns: list[list[Hashable]] = [[] for _ in range(max(column.values(), default=0) + 1)]
    for item in graph:
        columns[item.column if isinstance(item, Lane) else column[item]].append(item)
    return columns


def _top_and_bottom(rows: dict[Hashable, float]) -> tuple[float, float]:
    top = min((row - _height(item) / 2 for item, row in rows.items()), default=0)
    bottom = max((row + _height(item) / 2 for item, row in rows.items()), default=1)
    return top, bottom


def _refuse_excess(steps: int, edges: tuple[Edge, ...]) -> None:
    if steps > MOST_STEPS:
        raise TooDense(
            f"This graph is too densely wired to draw whole: it has {len(edges):,} edges. Look at "
            'its "timeline" or "grid" view, or at the part around one task in lab().'
        )


def _columns(nodes: tuple[str, ...], edges: tuple[Edge, ...]) -> dict[str, int]:
    """Each node lies right of its parents, and a root just left of its nearest child."""
    dag = _without_cycles(nodes, edges)
    column = {n: i for i, layer in enumerate(nx.topological_generations(dag)) for n in layer}
    for root in (n for n in nodes if not dag.pred[n] and dag[n]):
        column[root] = min(column[child] for child in dag[root]) - 1
    return column


def _without_cycles(nodes: tuple[str, ...], edges: tuple[Edge, ...]) -> nx.DiGraph:
    """Folded groups can form a cycle. Its edges that lead back are turned around."""
    dag = nx.DiGraph()
    dag.add_nodes_from(nodes)
    dag.add_edges_from(edges)
    for cycle in [part for part in nx.strongly_connected_components(dag) if len(part) > 1]:
        back = [(a, b) for a, b in dag.subgraph(cycle).edges if nodes.index(a) > nodes.index(b)]
        dag.remove_edges_from(back)
        dag.add_edges_from((b, a) for a, b in back)
    return dag


def _height(item: Hashable) -> float:
    return LANE if isinstance(item, Lane) else 1


def _untangled(graph: nx.DiGraph, columns: list[list[Hashable]]) -> list[list[Hashable]]:
    """Sort each column by where its neighbours are, to and fro, and keep the fewest crossings."""

    def ranks(columns: list[list[Hashable]]) -> dict[Hashable, float]:
        return {item: (i + 0.5) / len(col) for col in columns for i, item in enumerate(col)}

    def crossings(columns: list[list[Hashable]]) -> int:
        rank = ranks(columns)
        gaps = ([(rank[a], rank[b]) for a in col for b in graph[a]] for col in columns)
        return sum((a - c) * (b - d) < 0 for g in gaps for (a, b), (c, d) in combinations(g, 2))

    tried = [columns]
    for near, step in [(graph.pred, 1), (graph.succ, -1)] * 3:
        columns = [list(col) for col in columns]
        rank = ranks(columns)
        for col in columns[::step]:
            col.sort(key=lambda item: fmean([rank[other] for other in near[item] or [item]]))
            rank |= ranks([col])
        tried.append(columns)
    return min(tried, key=crossings) if graph.number_of_edges() < 600 else columns


def _rows(graph: nx.DiGraph, columns: list[list[Hashable]]) -> dict[Hashable, float]:
    """Move each item level with its neighbours, as far as its own column leaves room."""
    rows = {item: row for col in columns for item, row in _packed(col, [0] * len(col)).items()}
    for near, step in [(graph.pred, 1), (graph.succ, -1), (graph.pred, 1)]:
        for col in columns[::step]:
            rows |= _packed(col, [_level_with(near[item], item, rows) for item in col])
    return rows


def _level_with(
    neighbours: Collection[Hashable], item: Hashable, rows: dict[Hashable, float]
) -> float:
    """A task prefers to be level with tasks, and a lane with lanes."""
    alike = [other for other in neighbours if type(other) is type(item)]
    return fmean([rows[other] for other in alike or neighbours or [item]])


class Block(NamedTuple):
    """Items that touch each other, and so move as one."""

    pull: float  # the sum of the shifts that they want, each times its weight
    weight: float
    length: int

    @property
    def shift(self) -> float:
        return self.pull / self.weight

    def joined(self, other: "Block") -> "Block":
        return Block(self.pull + other.pull, self.weight + other.weight, self.length + other.length)


def _packed(column: list[Hashable], wanted: list[float]) -> dict[Hashable, float]:
    """The rows nearest to those wanted, in order and without overlap. Tasks outweigh lanes."""
    offsets = [0.0]
    for above, below in pairwise(column):
        offsets.append(offsets[-1] + (_height(above) + _height(below)) / 2)
    blocks: list[Block] = []
    for item, row, offset in zip(column, wanted, offsets, strict=False):
        weight = 0.001 if isinstance(item, Lane) else 1
        block = Block((row - offset) * weight, weight, 1)
        while blocks and blocks[-1].shift > block.shift:  # they would overlap
            block = block.joined(blocks.pop())
        blocks.append(block)
    shifts = [block.shift for block in blocks for _ in range(block.length)]
    return {item: a + b for item, a, b in zip(column, shifts, offsets, strict=False)}
