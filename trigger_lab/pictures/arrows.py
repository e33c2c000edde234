"""The arrows of a graph. They bend only between columns, so they meet no card."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from matplotlib.path import Path

from .layout import Edge, Layout
from .marks import Item, Line

HEAD = 8
MOVE, TO, CURVE = int(Path.MOVETO), int(Path.LINETO), int(Path.CURVE4)


class Arrows(NamedTuple):
    """A layout in pixels: the left and right of each column, and the distance between rows."""

    layout: Layout
    columns: Sequence[tuple[float, float]]
    top: float
    pitch: float

    def y(self, row: float) -> float:
        return round(self.top + row * self.pitch)

    def draw(self, edges: Iterable[Edge], color: str, stroke: float) -> tuple[Item, ...]:
        """The strokes of these edges. Where they share a lane or a head, it is drawn once."""
        strokes: dict[Item, None] = {}
        for edge in edges:
            stops = self.layout.routes[edge]
            for (column, row), (_, next_row) in pairwise(stops):
                x, y, (left, right) = self.columns[column][1], self.y(row), self.columns[column + 1]
                end = left if column + 1 == stops[-1][0] else right
                line = _bend(left - x - HEAD, self.y(next_row) - y, end - x, color, stroke)
                strokes[Item(line, x, y)] = None
            column, row = self.layout.places[edge[1]]
            is_back = (column, row) == stops[0]
            x = self.columns[column][1] + 1 if is_back else self.columns[column][0] - 1
            strokes[Item(head(HEAD if is_back else -HEAD, color, stroke), x, self.y(row))] = None
        return tuple(strokes)


@lru_cache(maxsize=2048)
def _bend(across: float, down: float, length: float, color: str, stroke: float) -> Line:
    points = ((0, 0), (across / 2, 0), (across / 2, down), (across, down), (length, down))
    return Line(points, (MOVE, CURVE, CURVE, CURVE, TO), color, stroke)


def head(back: float, color: str, stroke: float) -> Line:
    return Line(((back, -4), (0, 0), (back, 4)), None, color, stroke)
