"""Several DAGs in one picture: a band for each, joined by their assets and triggers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import ceil

from ..dag.tasks import TriggerDagRun
from ..engine.snapshot import Snapshot
from .arrows import HEAD, head
from .graph import Card, draw_graph
from .grid import draw_grid
from .marks import Font, Item, Line, Spot, Theme, text_width
from .run_graph import RunGraph
from .shapes import Picture
from .style import EMITTED, HIDDEN, LEFT_OUT, SMALL, add_note, labelled, look, ring
from .tasks import NO_RUN, located, name_in, task_of

MOST_DAGS, MOST_TASKS = 8, 60  # to draw, and of another DAG
TITLE, BETWEEN, LANE = 24, 12, 5  # the heights of a title and of a gap, and the room for a link
NO_EVENT = "no event"


def draw_graphs(first: RunGraph, shown: Mapping[str, Snapshot]) -> Picture:
    """The graph of the `first` DAG, above those of the other runs that are `shown`."""
    return first.draw() if len(shown) == 1 else Bands(first, shown).draw()


def draw_grids(view: Snapshot, shown: Mapping[str, Snapshot], selected: str | None) -> Picture:
    """The grid of each DAG, one below the other."""
    if len(shown) == 1:
        return draw_grid(view, selected=selected)
    whole = Picture(0, 0, "Grid of runs by tasks")
    ringed, own = located(shown, selected)
    for dag_id, run in list(shown.items())[:MOST_DAGS]:
        grid = draw_grid(run, selected=own if run is ringed else None, title=f"DAG {dag_id}")
        grid.spots = [spot._replace(name=name_in(view, run.plan, spot.name)) for spot in grid.spots]
        whole.add_below(grid)
    return whole


class Bands:
    """`first` says what is selected or hidden, in any of the DAGs."""

    def __init__(self, first: RunGraph, shown: Mapping[str, Snapshot]) -> None:
        self.first, self.view, self.count = first, first.view, len(shown)
        self.shown = dict(list(shown.items())[:MOST_DAGS])
        self.runs = {run.dag_run for run in shown.values()}
        self.links = [link for dag_id in self.shown for link in self._links_from(dag_id)]
        self.left = 4 + (LANE * len(self.links) + HEAD + 6 if self.links else 0)
        self.picture = Picture(0, 4, "Graph of DAGs", "; ")
        self.places: dict[tuple[str, str], Spot] = {}  # by DAG and card. A title's card is ""
        self.bottoms: dict[str, float] = {}

    def _links_from(self, dag_id: str) -> Iterator[tuple[str, str, str, str]]:
        """From this DAG and a task of it, to a DAG and its asset's card or its title."""
        for name, task in self.shown[dag_id].plan.tasks.items():
            for other, run in self.shown.items():
                if isinstance(task, TriggerDagRun) and task.trigger_dag_id == other:
                    yield dag_id, name, other, ""
                for asset in task.outlets:
                    if asset.name in _assets(run):
                        yield dag_id, name, other, f"asset {asset}"

    def draw(self) -> Picture:
        for dag_id, run in self.shown.items():
            self._add_title(dag_id, run)
            self._add_graph(dag_id, run)
            self.bottoms[dag_id] = self.picture.height
            self.picture.height += BETWEEN + LANE * sum(link[0] == dag_id for link in self.links)
        for number, link in enumerate(self.links):
            self._add_link(number, *link)
        self.picture.width += 4 * LANE + 8
        if self.count > MOST_DAGS:
            add_note(self.picture, f"{MOST_DAGS} of {self.count} DAGs", aloud=True)
        return self.picture

    def _add_title(self, dag_id: str, run: Snapshot) -> None:
        picture, name = self.picture, name_in(self.view, run.plan, "")
        state = HIDDEN if self.first.hidden else run.state if run.run_event else NO_RUN
        guess = (self.first.guesses or {}).get(name) if self.first.hidden else None
        text = f"DAG {dag_id}: {f'{guess}?' if guess else labelled(state)}"
        font, remark = Font(look(state).ink, "left", bold=True), "; ".join(self._remarks(run))
        x, y, width = self.left + 6, picture.height + 2, ceil(text_width(text, font)) + 16
        picture.add(
            Item(look(state).box(width, 20, 10, 1.6), x, y),
            Item(font, x + 8, y + 14, text),
            Item(SMALL, x + width + 8, y + 14, remark),
            *([ring(x, y, width, 20, 10)] if name and name == self.first.selected else []),
        )
        picture.lines.append(f"DAG {dag_id}: {state}" + (f" ({remark})" if remark else ""))
        self.places[dag_id, ""] = Spot(name, x, y, width, 20, picture.lines[-1])
        picture.spots.append(self.places[dag_id, ""])
        picture.width = max(picture.width, ceil(x + width + 8 + text_width(remark, SMALL)))
        picture.height += TITLE

    def _remarks(self, run: Snapshot) -> Iterator[str]:
        if run.plan.calendar.is_paused:
            yield "paused"
        if len(_assets(run)) > 1:
            yield f"schedule: {run.plan.dag.asset_condition}"
        if self.first.hidden or not run.run_event:
            return
        if len(run.runs) > 1:
            yield f"run {run.index + 1} of {len(run.runs)}"
        if run.started_by and self.runs.isdisjoint(event.ti.run for event in run.started_by):
            yield "started by another run than the one shown"

    def _add_graph(self, dag_id: str, run: Snapshot) -> None:
        first, (ringed, own) = self.first, located(self.shown, self.first.selected)
        selected, causes = (own, first.causes) if run is ringed else (None, ())
        assets = {f"asset {name}": Card(self._asset_state(name, run)) for name in _assets(run)}
        if run is self.view:
            graph = replace(first, selected=selected, causes=causes, before=assets).draw()
        elif len(run.plan.tasks) <= MOST_TASKS:
            hidden = run.plan.tasks if first.hidden else ()
            graph = RunGraph(run, selected, causes, hidden, warn=first.warn, before=assets).draw()
        else:
            graph = draw_graph(assets | {f"{len(run.plan.tasks)} tasks": Card(LEFT_OUT)}, ())
        cards, graph.spots = graph.spots, []
        for spot in cards:
            placed = spot._replace(x=spot.x + self.left, y=spot.y + self.picture.height)
            self.places.setdefault((dag_id, task_of(spot.name)), placed)
            if not spot.group or run is self.view:  # a click on an asset explains its DAG's run
                name = name_in(self.view, run.plan, "" if spot.name in assets else spot.name)
                graph.spots.append(spot._replace(name=name))
        self.picture.add_below(graph, self.left)

    def _asset_state(self, name: str, consumer: Snapshot) -> str:
        """Whether a run that is shown has emitted it, or one that started the consumer's run."""
        if self.first.hidden:
            return HIDDEN
        causes = consumer.started_by if consumer.run_event else ()
        emitted = [asset.name for event in causes for asset in event.ti.task.outlets]
        emitted += [each for run in self.shown.values() for each in run.emitted]
        return EMITTED if name in emitted else NO_EVENT

    def _add_link(self, number: int, dag_id: str, task_id: str, other: str, card: str) -> None:
        """Down between two columns, left below the band, and along the margin to its end."""
        start, end = self.places.get((dag_id, task_id)), self.places.get((other, task_of(card)))
        if not (start and end):
            return
        lane = sum(link[0] == dag_id for link in self.links[:number])
        x, y, margin = start.x + start.width, start.y + start.height - 8, 4 + LANE * number
        turn, below = x + 8 + LANE * (lane % 4), self.bottoms[dag_id] + 4 + LANE * lane
        tip = end.x - 1, end.y + end.height // 2
        points = (x, y), (turn, y), (turn, below), (margin, below), (margin, tip[1]), tip
        has_acted = self._has_acted(self.shown[dag_id], task_id, self.shown[other])
        color, stroke = (Theme.ACCENT, 2) if has_acted else (Theme.LINE, 1.2)
        line = Line(points, None, color, stroke, dashed=not has_acted)
        self.picture.add(Item(line), Item(head(-HEAD, color, stroke), *tip))

    def _has_acted(self, run: Snapshot, task_id: str, other: Snapshot) -> bool:
        if self.first.hidden or not run.dag_run:
            return False
        events = [*(each.event for each in run.dag_run.emitted), *other.started_by]
        own = (e for e in events if e.ti.run is run.dag_run and e.ti.task_id == task_id)
        return any(event.time <= run.time for event in own)


def _assets(run: Snapshot) -> list[str]:
    condition = run.plan.dag.asset_condition
    return [asset.name for asset in condition.assets] if condition else []
