"""From a run to its pictures."""

from collections.abc import Callable, Collection
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..dag.errors import LabError, unknown
from ..engine.snapshot import Snapshot
from .layout import Edge
from .marks import LOCK
from .run_graph import RunGraph
from .shapes import Picture
from .tasks import runs_beside, tag
from .timeline import draw_timeline
from .together import draw_graphs, draw_grids

__all__ = ["DRAWINGS", "figure_of", "graph_of", "plot", "tag"]

LONGEST_SIDE, MOST_PIXELS = 7680, 12_000_000  # of a figure, whose memory grows with its area


def graph_of(
    view: Snapshot, selected: str | None = None, causes: Collection[Edge] = (), **options: Any
) -> Picture:
    """The run's graph. The options are the other fields of `RunGraph`."""
    return draw_graphs(RunGraph(view, selected, causes, **options), runs_beside(view))


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, float]]:
        with LOCK:
            sharper = 2 if 4 * self.bbox.width * self.bbox.height <= MOST_PIXELS else 1
            self.savefig(out := BytesIO(), format="png", dpi=sharper * self.dpi)
        return out.getvalue(), {"width": self.bbox.width}


DRAWINGS: dict[str, Callable[[Snapshot], Picture]] = {
    "graph": graph_of,
    "timeline": draw_timeline,
    "grid": lambda view: draw_grids(view, runs_beside(view), None),
}


def plot(run: Snapshot, view: str, ax: Axes | None) -> Figure:
    if not isinstance(ax, Axes | None):
        raise LabError(f"The first argument is matplotlib's axes. For a view, write view={ax!r}.")
    if not isinstance(view, str) or view not in DRAWINGS:
        raise unknown("view", view, DRAWINGS)
    return figure_of(DRAWINGS[view](run), ax)


def figure_of(picture: Picture, ax: Axes | None) -> Figure:
    """The picture on these axes, or in a figure of its own size."""
    if ax is None:
        longest, area = max(picture.width, picture.height), picture.width * picture.height
        inches = min(1, LONGEST_SIDE / longest, (MOST_PIXELS / area) ** 0.5) / 96
        figure = NotebookFigure((picture.width * inches, picture.height * inches), dpi=96)
        ax = figure.add_axes((0, 0, 1, 1))
    picture.draw(ax)
    return ax.figure  # type: ignore[return-value]
