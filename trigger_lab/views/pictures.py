"""From a run to its pictures."""

from collections.abc import Callable, Collection, Mapping
from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..engine.errors import unknown
from ..engine.rules import R
from ..engine.snapshot import Snapshot
from ..engine.states import NONE
from ..engine.tasks import Branch, Empty, LatestOnly, Sensor, ShortCircuit, Task
from .graph import ROOMY, Card, draw_graph
from .grid import draw_grid, state_of
from .layout import Edge
from .shapes import LOCK, Picture
from .style import HIDDEN
from .timeline import draw_timeline

AROUND, MOST_ITEMS = 18, 5
KINDS = {
    Branch: "branch",
    ShortCircuit: "short circuit",
    LatestOnly: "latest only",
    Sensor: "sensor",
    Empty: "empty",
}


def tag(task: Task) -> str:
    """The few words that set this task apart from a plain one."""
    if type(task) is Task and len(vars(task)) == 2:  # only an id and a DAG
        return ""
    words = {
        KINDS.get(type(task), ""): type(task) in KINDS,
        "setup": task.is_setup,
        "teardown": task.is_teardown,
        "mapped": task.is_mapped,
        f"pool {task.pool[:24]}": task.pool != Task.pool,
        "depends_on_past": task.depends_on_past and not task.wait_for_downstream,
        "wait_for_downstream": task.wait_for_downstream,
        "not modelled": bool(task.not_modelled),
    }
    return ", ".join(word for word, applies in words.items() if applies)


def around(view: Snapshot, task_id: str, causes: Collection[Edge]) -> list[str]:
    """A task, the tasks that decided it, and as many neighbours as fit."""
    plan, sources = view.plan, dict[str, list[str]]()
    for cause, effect in sorted(causes):
        sources.setdefault(effect, []).append(cause)
    chain = [task_id]
    for name in chain:  # nearest first
        chain += [cause for cause in sources.get(name, ())[:4] if len(chain) < 6]
    near = dict.fromkeys([*chain, *plan.parents[task_id][:6], *plan.children[task_id][:6]])
    return sorted(list(near)[:AROUND], key=plan.position.__getitem__)


def graph_of(
    view: Snapshot,
    selected: str | None = None,
    causes: Collection[Edge] = (),
    hidden: Collection[str] = (),
    only: list[str] | None = None,
    states: Mapping[str, str] | None = None,
    warn: bool = True,
) -> Picture:
    """The run's graph, or the part with `only` these tasks. Given `states`, it shows just those."""
    plan, cards, drawn = view.plan, {}, {}
    names = only or list(plan.tasks)
    timing = view.timing if warn and not hidden and not states else ()
    for name in names:
        task = plan.tasks[name]
        found, label = {name: state_of(view, name)}, tag(task)
        if task.is_mapped and view.dag_run:
            instances = view.dag_run.instances.get(name, [])
            if name in hidden:  # their number would give the answer away
                instances = []
            if 0 < len(instances) <= MOST_ITEMS:
                found = {ti.name: view.states.get(ti.name, NONE) for ti in instances}
            elif instances:
                label += f" × {len(instances)}"
        plain = task.trigger_rule == R.ALL_SUCCESS and (
            len(names) > ROOMY or not plan.parents[name]
        )
        for shown, state in found.items():
            warning = "timing decides" if shown in timing else ""
            state = states.get(shown, "any state") if states else state
            state = HIDDEN if name in hidden or shown in hidden else state
            cards[shown] = Card(state, "" if plain or states else task.trigger_rule, label, warning)
        drawn[name] = list(found)

    def spread(edges: Collection[Edge]) -> tuple[Edge, ...]:
        return tuple((x, y) for a, b in edges for x in drawn.get(a, ()) for y in drawn.get(b, ()))

    edges = spread([(name, child) for name in names for child in plan.children[name]])
    return draw_graph(cards, edges, spread(causes), drawn.get(selected or "", ()))


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, float]]:
        with LOCK:
            self.savefig(out := BytesIO(), format="png", dpi=2 * self.dpi)
        return out.getvalue(), {"width": self.bbox.width}


DRAWINGS: dict[str, Callable[[Snapshot], Picture]] = {
    "graph": graph_of,
    "timeline": draw_timeline,
    "grid": draw_grid,
}


def plot(run: Snapshot, view: str, ax: Axes | None) -> Figure:
    if view not in DRAWINGS:
        raise unknown("view", view, DRAWINGS)
    picture = DRAWINGS[view](run)
    if ax is None:
        inches = min(1 / 96, 40 / max(picture.width, picture.height))
        figure = NotebookFigure((picture.width * inches, picture.height * inches), dpi=96)
        ax = figure.add_axes((0, 0, 1, 1))
    picture.draw(ax)
    return ax.figure  # type: ignore[return-value]
