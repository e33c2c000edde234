"""From a run to its pictures."""

from collections.abc import Callable, Collection, Iterable, Mapping
from io import BytesIO
from itertools import product

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..dag.errors import LabError, unknown
from ..dag.states import NONE, State
from ..dag.tasks import Branch, Empty, ExternalTaskSensor, LatestOnly, Sensor, ShortCircuit, Task
from ..dag.trigger_rule import R
from ..engine.snapshot import Snapshot
from .folding import around, fold, folded_into, left_out, merged
from .graph import Card, draw_graph
from .grid import draw_grid
from .layout import Edge
from .marks import LOCK
from .shapes import Picture
from .style import ANY, HIDDEN, LEFT_OUT, labelled
from .tasks import state_of, task_of
from .timeline import draw_timeline

__all__ = ["DRAWINGS", "around", "figure_of", "graph_of", "plot"]

MOST_ITEMS = 5  # of a mapped task, to draw as a card each
MOST_RULES = 20  # with more cards than this, only unusual rules are named
LONGEST_SIDE, MOST_PIXELS = 7680, 12_000_000  # of a figure, whose memory grows with its area
KINDS = {
    Branch: "branch",
    ShortCircuit: "short circuit",
    LatestOnly: "latest only",
    Sensor: "sensor",
    ExternalTaskSensor: "sensor of another DAG",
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
        "in a mapped group" if task.mapped_group else "mapped": task.is_mapped,
        f"pool {task.pool[:24]}": task.pool != Task.pool,
        "depends_on_past": task.depends_on_past and not task.wait_for_downstream,
        "wait_for_downstream": task.wait_for_downstream,
        "not modelled": bool(task.not_modelled),
    }
    return ", ".join(word for word, applies in words.items() if applies)


def graph_of(
    view: Snapshot,
    selected: str | None = None,
    causes: Collection[Edge] = (),
    hidden: Collection[str] = (),
    only: list[str] | None = None,
    states: Mapping[str, str] | None = None,
    warn: bool = True,
    folded: Collection[str] = (),
    guesses: Mapping[str, str] | None = None,
    steady: Collection[str] = (),
) -> Picture:
    """The run's graph, or the part with `only` these tasks. Given `states`, it shows just those.

    Each `folded` group is one card. A hidden card shows the learner's guess, if `guesses` has one.
    The `steady` tasks keep room for any rule.
    """
    plan, cards, items = view.plan, {}, {}
    names, home = only or list(plan.tasks), folded_into(plan, folded)
    if only and home:  # a folded group speaks for all of its tasks
        wanted = {home.get(name, name) for name in only}
        names = [name for name in plan.tasks if home.get(name, name) in wanted]
    timing = view.timing if warn and not hidden and not states else ()
    is_large = len({home.get(name, name) for name in names}) > MOST_RULES
    secret = {task_of(name) for name in hidden}
    for name in names:
        task = plan.tasks[name]
        found: Mapping[str, str] = {name: HIDDEN if name in secret else state_of(view, name)}
        label, rule = tag(task), task.trigger_rule
        if task.is_mapped and view.dag_run and name not in hidden:  # their number would tell
            instances = view.dag_run.tis([name])
            if len(instances) > MOST_ITEMS:
                label += f" × {len(instances)}"
            elif instances:
                found = items[name] = {ti.name: view.states.get(ti.name, NONE) for ti in instances}
        if states or (rule == Task.trigger_rule and (is_large or not plan.parents[name])):
            rule = ""
        room = labelled(State.UP_FOR_RESCHEDULE) if isinstance(task, Sensor) else ""
        room = R.NONE_FAILED_MIN_ONE_SUCCESS if name in steady else room
        for shown, state in found.items():
            state = states.get(shown, ANY) if states else state
            state = HIDDEN if name in hidden or shown in hidden else state
            warning = "↳ timing decides" if shown in timing else ""
            guess = guesses.get(shown, "") if guesses and state == HIDDEN else ""
            cards[shown] = Card(state, rule, label, warning, guess, room)
    gaps = left_out(plan, set(names), causes) if only else {}
    cards |= dict.fromkeys(gaps, Card(LEFT_OUT))

    def pairs(parent: str, child: str) -> Iterable[Edge]:
        """In a mapped group, each item has a row of its own."""
        above, below = items.get(parent, [parent]), items.get(child, [child])
        is_split = parent in plan.inner_parents.get(child, ()) and len(above) == len(below)
        return zip(above, below, strict=True) if is_split else product(above, below)

    def spread(edges: list[Edge]) -> tuple[Edge, ...]:
        """An edge for each item of a mapped task, and none to a task that is not drawn."""
        edges += [edge for gap in gaps.values() for edge in gap]
        if items:
            edges = [pair for a, b in edges for pair in pairs(a, b)]
        edges = [(a, b) for a, b in edges if a in cards and b in cards]
        return tuple(merged(edges, home) if home else edges)

    edges = spread([(name, child) for name in names for child in plan.children[name]])
    drawn = fold(plan, cards, home) if plan.dag.groups else cards
    ringed = _ringed(selected, drawn, home) if selected else []
    return draw_graph(drawn, edges, spread(list(causes)), ringed)


def _ringed(selected: str, cards: Collection[str], home: Mapping[str, str]) -> list[str]:
    """The card of that name, or else those of its task, or the group that it is folded into."""
    if selected in cards:
        return [selected]
    task_id = task_of(selected)
    return [name for name in cards if task_of(name) == home.get(task_id, task_id)]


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
    "grid": draw_grid,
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
