"""Which cards and edges the graph of a run has."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product

from ..dag.states import NONE, State
from ..dag.tasks import Sensor, Task
from ..dag.trigger_rule import R
from ..engine.snapshot import Snapshot
from .folding import fold, folded_into, left_out, merged
from .graph import Card, draw_graph, rule_words
from .layout import Edge
from .shapes import Picture
from .style import HIDDEN, LEFT_OUT, labelled
from .tasks import state_of, tag, task_of

MOST_ITEMS = 5  # of a mapped task, to draw as a card each
MOST_RULES = 20  # with more cards than this, only unusual rules are named


@dataclass
class RunGraph:
    """What to show of a run. `draw` makes the picture, once."""

    view: Snapshot
    selected: str | None = None  # the task or item that gets a ring
    causes: Collection[Edge] = ()  # the edges that stand out
    hidden: Collection[str] = ()  # the tasks or items that show "?" in place of a state
    guesses: Mapping[str, str] | None = None  # the learner's, for hidden cards
    only: list[str] | None = None  # the tasks to draw, or None for all
    folded: Collection[str] = ()  # the groups that are one card each
    steady: Collection[str] = ()  # the tasks that keep room for any rule
    warn: bool = True  # whether a card says that timing decides its state
    before: Mapping[str, Card] = field(default_factory=dict)  # cards that lead to the first tasks

    def __post_init__(self) -> None:
        self.plan = self.view.plan
        self.folded_group = folded_into(self.plan, self.folded)
        self.hidden_tasks = {task_of(name) for name in self.hidden}
        self.timing_decides = self.view.timing if self.warn and not self.hidden else ()
        self.items: dict[str, list[str]] = {}  # of each task that has a card for each item

    def draw(self) -> Picture:
        names = self._tasks_to_draw()
        cards = self._cards(names)
        edges = [(name, child) for name in names for child in self.plan.children[name]]
        causes = list(self.causes)
        if self.only:
            for name, stretch in left_out(self.plan, set(names), self.causes).items():
                cards[name] = Card(LEFT_OUT)
                edges += stretch
                causes += stretch
        drawn = fold(self.plan, cards, self.folded_group) if self.plan.dag.groups else cards
        if self.items:
            edges = [pair for edge in edges for pair in self._item_edges(*edge)]
            edges += self._across_items(edges)
        arrows = self._between(cards, edges)
        if self.before:
            roots = [name for name in names if not self.plan.parents[name]]
            firsts = [name for root in roots for name in self.items.get(root, [root])]
            arrows += tuple(merged(list(product(self.before, firsts)), self.folded_group))
        strong = self._between(cards, causes)
        return draw_graph({**self.before, **drawn}, arrows, strong, self._ringed(drawn))

    def _across_items(self, edges: list[Edge]) -> list[Edge]:
        """Before Airflow 3.4, some rules in a mapped group count the other items too."""
        others = sorted(set(self.causes).difference(edges))
        return [(a, b) for a, b in others if task_of(a) in self.plan.parents.get(task_of(b), ())]

    def _tasks_to_draw(self) -> list[str]:
        if not (self.only and self.folded_group):
            return self.only or list(self.plan.tasks)
        wanted = set(map(self._after_folding, self.only))  # a group speaks for all of its tasks
        return [name for name in self.plan.tasks if self._after_folding(name) in wanted]

    def _after_folding(self, task_id: str) -> str:
        return self.folded_group.get(task_id, task_id)

    def _cards(self, names: list[str]) -> dict[str, Card]:
        is_large = len(set(map(self._after_folding, names))) > MOST_RULES
        cards = {}
        for name in names:
            task = self.plan.tasks[name]
            rule = task.trigger_rule
            if rule == Task.trigger_rule and (is_large or not self.plan.parents[name]):
                rule = ""
            states, label = self._states_and_tag(task)
            room_for = self._room_for(task)
            for shown, state in states.items():
                warning = "↳ timing decides" if shown in self.timing_decides else ""
                guess = self._guess(shown) if state == HIDDEN else ""
                cards[shown] = Card(state, rule, label, warning, guess, room_for)
        return cards

    def _states_and_tag(self, task: Task) -> tuple[dict[str, str], str]:
        """The state on each of the task's cards, and the words above them."""
        name, label = task.task_id, tag(task)
        items = self._item_names(task)
        if len(items) > MOST_ITEMS:
            label += f" × {len(items)}"
        elif items:
            self.items[name] = items
            return {item: self._item_state(item) for item in items}, label
        return {name: HIDDEN if name in self.hidden_tasks else state_of(self.view, name)}, label

    def _item_names(self, task: Task) -> list[str]:
        """A hidden task shows no items, since their number would give its state away."""
        if task.is_mapped and self.view.dag_run and task.task_id not in self.hidden:
            return [ti.name for ti in self.view.dag_run.tis([task.task_id])]
        return []

    def _item_state(self, item: str) -> str:
        return HIDDEN if item in self.hidden else self.view.states.get(item, NONE)

    def _guess(self, name: str) -> str:
        return self.guesses.get(name, "") if self.guesses else ""

    def _room_for(self, task: Task) -> str:
        if task.task_id in self.steady:
            return rule_words(R.NONE_FAILED_MIN_ONE_SUCCESS)
        return labelled(State.UP_FOR_RESCHEDULE) if isinstance(task, Sensor) else ""

    def _between(self, cards: Collection[str], edges: list[Edge]) -> tuple[Edge, ...]:
        """The edges between these cards, or between the groups that they are folded into."""
        edges = [(a, b) for a, b in edges if a in cards and b in cards]
        return tuple(merged(edges, self.folded_group) if self.folded_group else edges)

    def _item_edges(self, parent: str, child: str) -> Iterable[Edge]:
        """In a mapped group, each item has a row of its own. Elsewhere, all lead to all."""
        upstream, downstream = self.items.get(parent, [parent]), self.items.get(child, [child])
        if parent in self.plan.inner_parents.get(child, ()) and len(upstream) == len(downstream):
            return zip(upstream, downstream, strict=True)
        return product(upstream, downstream)

    def _ringed(self, cards: Collection[str]) -> list[str]:
        """The selected card, or else those of its task, or the group that it is folded into."""
        if not self.selected:
            return []
        if self.selected in cards:
            return [self.selected]
        wanted = self._after_folding(task_of(self.selected))
        return [name for name in cards if task_of(name) == wanted]
