"""The graph: a card for each task, and arrows between them."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from ..dag.states import State
from .arrows import Arrows
from .layout import Edge, lay_out
from .marks import Box, Font, Item, Spot, Theme, text_width, wrap
from .shapes import Picture
from .style import LEFT_OUT, SMALL, labelled, look, ring

NAME, WARNING = Font(bold=True), Font(Theme.WARNING, "left")
MARGIN, LINE, WIDEST_NAME = 6, 15, 180
RULE, FOOT = Font(Theme.FAINT), 16  # a rule stands on bare paper at the foot of its card
NOTE = 19  # the height that a line above or below a card needs, clear of the ring
Place = tuple[float, float, float, float]


class Card(NamedTuple):
    """What the graph says about one task, or one folded group."""

    state: str
    rule: str = ""
    tag: str = ""  # above the card: what kind of task it is
    warning: str = ""  # below it
    guess: str = ""  # what the learner expects of a hidden state
    room_for: str = ""  # wide words that may come, so that nothing jumps when they do
    handles: tuple[str, ...] = ()  # the unfolded groups that begin here
    members: str = ""  # of a folded group: how many tasks it has

    @property
    def is_group(self) -> bool:
        return bool(self.members)

    @property
    def foot(self) -> str:
        return rule_words(self.rule) if self.rule else ""


def rule_words(rule: str) -> str:
    return f"rule: {rule}"


class Sizes(NamedTuple):
    """The room that the cards need, in pixels."""

    widths: tuple[int, ...]  # of each column
    height: int  # of a card
    top: int  # above the first row
    between: int  # between two rows


class Frame(NamedTuple):
    """The geometry of a graph, which most changes of state leave as it is."""

    width: float
    height: float
    places: dict[str, Place]
    arrows: Arrows
    backdrop: tuple[Item, ...]  # every arrow, and the outline of every card


def draw_graph(
    cards: Mapping[str, Card],
    edges: tuple[Edge, ...],
    strong: Collection[Edge] = (),
    selected: Collection[str] = (),
) -> Picture:
    """The cards in layers. `strong` edges stand out, and `selected` cards get a ring."""
    frame = _frame(tuple(cards), edges, _sizes(cards, edges))
    picture = Picture(frame.width, frame.height, "Graph of tasks", "; ", frame.backdrop)
    deciding = sorted(edge for edge in strong if edge in frame.arrows.layout.routes)
    picture.add(*frame.arrows.draw(deciding, Theme.INK, 2.4))
    for name, card in cards.items():
        items, line, spots = _card(name, card, frame.places[name])
        picture.add(*items)
        picture.lines.append(line)
        picture.spots += spots
    picture.add(*(ring(*frame.places[name], radius=7) for name in selected))
    return picture


def _sizes(cards: Mapping[str, Card], edges: tuple[Edge, ...]) -> Sizes:
    layout = lay_out(tuple(cards), edges)
    widths, height = [0] * layout.columns, 0
    tagged, warned = set(), set()
    for name, card in cards.items():
        column, (width, tall) = layout.places[name][0], _size(name, card)
        widths[column], height = max(widths[column], width), max(height, tall)
        if card.tag or card.handles:
            tagged.add(column)
        if card.warning:
            warned.add(column)
    top = NOTE + 1 if tagged else MARGIN
    between = 2 * NOTE + 2 if tagged & warned else NOTE + 5
    return Sizes(tuple(widths), height, top, between)


@lru_cache(maxsize=32)
def _frame(nodes: tuple[str, ...], edges: tuple[Edge, ...], sizes: Sizes) -> Frame:
    widths, height, top, between = sizes
    layout = lay_out(nodes, edges)
    gap = 48 if len(widths) < 4 else 33
    lefts = list(accumulate((width + gap for width in widths), initial=MARGIN))
    columns = [(left, left + width) for left, width in zip(lefts, widths, strict=False)]
    arrows = Arrows(layout, columns, top - between / 2, height + between)
    places: dict[str, Place] = {
        name: (lefts[column], arrows.y(row) - height // 2, widths[column], height)
        for name, (column, row) in layout.places.items()
    }
    size = lefts[-1] - gap + MARGIN, arrows.y(layout.rows) + NOTE + 1 - between // 2
    outlines = [
        Item(Box(w, h, Theme.PAPER, Theme.BORDER, radius=7), x, y) for x, y, w, h in places.values()
    ]
    return Frame(*size, places, arrows, (*arrows.draw(edges, Theme.LINE, 1.2), *outlines))


def _words(name: str, card: Card) -> list[tuple[Font, str]]:
    """The lines inside a card. Only a name may break."""
    ink = look(card.state).ink
    title = wrap(f"+ {name}" if card.is_group else name, NAME, WIDEST_NAME)
    rest = [f"{card.guess}?" if card.guess else labelled(card.state), card.members]
    lines = [(Font(ink, bold=True), line) for line in title]
    return lines + [(Font(ink), line) for line in rest if line]


def _handles(card: Card) -> list[tuple[str, str, int]]:
    """For each group that begins at this card: its id, the handle's text, and its width."""
    texts = {group: f"− {group.rpartition('.')[2]}" for group in card.handles}
    return [(group, text, ceil(text_width(text, SMALL)) + 12) for group, text in texts.items()]


@lru_cache(maxsize=4096)
def _size(name: str, card: Card) -> tuple[int, int]:
    words = _words(name, card)
    usual = "" if card.state == LEFT_OUT else labelled(State.UPSTREAM_FAILED)
    inside = [text_width(text, font) for font, text in [*words, (SMALL, usual)]]
    inside += [text_width(text, SMALL) - 4 for text in (card.foot, card.room_for)]
    above = sum(width + 4 for *_, width in _handles(card)) + text_width(card.tag, SMALL)
    width = max(max(inside) + 12, above + 2, text_width(card.warning, WARNING) + 2)
    return ceil(width), LINE * len(words) + 9 + (FOOT if card.rule else 0)


@lru_cache(maxsize=4096)
def _card(name: str, card: Card, place: Place) -> tuple[list[Item], str, list[Spot]]:
    """A card's shapes, the same in words, and its spots."""
    (x, y, width, height), words = place, _words(name, card)
    line = f"{name}: {card.state}"
    if card.guess:
        line += f" (your guess is {card.guess})"
    if card.is_group:
        line += f" (a folded group, {card.members})"
    spots = [] if card.state == LEFT_OUT else [Spot(name, *place, line, group=card.is_group)]
    coloured = height - FOOT if card.rule else height
    items = [Item(look(card.state).box(width, coloured, 7, 1.6), x, y)]
    first = y + (coloured - LINE * len(words)) // 2 + 12
    items += [Item(f, x + width / 2, first + LINE * n, text) for n, (f, text) in enumerate(words)]
    items.append(Item(RULE, x + width / 2, y + height - 4, card.foot))
    items.append(Item(WARNING, x + 2, y + height + 16, card.warning))
    for group, text, wide in _handles(card):
        items.append(Item(Box(wide, 14, Theme.PAPER, Theme.LINE, radius=4), x, y - NOTE))
        items.append(Item(SMALL, x + 6, y - 8, text))
        spots.append(Spot(group, x, y - NOTE, wide, NOTE, f"Fold the group {group}", group=True))
        x += wide + 4
    return [*items, Item(SMALL, x + 2, y - 8, card.tag)], line, spots
