"""The one table of how states look. The colours are those of Airflow 3's UI."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..dag.states import State
from .backend import as_css
from .marks import DARK, LIGHT, Box, Font, Item, Theme, text_width
from .shapes import Picture


class Look(NamedTuple):
    """Solid means that code ran to this end; pale and dashed, that the task was passed over."""

    symbol: str
    edge: str
    fill: str
    ink: str = DARK
    dashed: bool = False

    def box(self, width: float, height: float, radius: float = 0, stroke: float = 1) -> Box:
        return Box(width, height, self.fill, self.edge, stroke, self.dashed, radius)


HIDDEN, LEFT_OUT, EMITTED = "?", "not drawn", "emitted"
ABSENT = Look("∅", Theme.LINE, Theme.PAPER, Theme.FAINT, dashed=True)
HELD = Look("", Theme.PAPER, "#4a5870", LIGHT)  # a slot of a pool
LOOKS: dict[str, Look] = {
    State.SUCCESS: Look("✓", "#007600", "#007600", LIGHT),
    State.FAILED: Look("✕", "#e7000b", "#e7000b", LIGHT),
    State.UPSTREAM_FAILED: Look("↑", "#e17100", "#ffd9a8", dashed=True),
    State.SKIPPED: Look("»", "#e60076", "#fde3f0", dashed=True),
    State.RUNNING: Look("▸", "#0092b8", "#8fdcf0"),
    State.QUEUED: Look("…", "#57534d", "#d9d6d2"),
    State.SCHEDULED: Look("‖", "#52525c", "#dcdce1"),
    State.UP_FOR_RETRY: Look("↻", "#d08700", "#ffe98a"),
    State.UP_FOR_RESCHEDULE: Look("◔", "#0084d1", "#dbeeff"),
    State.DEFERRED: Look("☾", "#9810fa", "#eedcff"),
    State.NONE: Look("○", Theme.FAINT, Theme.PAPER, Theme.INK),
    EMITTED: Look("◆", Theme.ACCENT, Theme.TINT, Theme.INK),
    LEFT_OUT: ABSENT._replace(symbol="⋯"),
    HIDDEN: Look("", Theme.INK, "#eef1f5"),
}
SMALL, BESIDE, LABEL = Font(Theme.FAINT, "left"), Font(align="left"), Font(align="right")


def look(state: str) -> Look:
    return LOOKS.get(state, ABSENT)


@lru_cache(maxsize=64)
def labelled(state: str) -> str:
    """The state as a symbol and a word, since colour alone fails many readers."""
    return f"{look(state).symbol} {state}".strip()


@lru_cache(maxsize=64)
def badge(state: str, text: str = "") -> str:
    """The same look, for a state in a line of HTML."""
    style = look(state)
    fill, ink, edge = (as_css(color, live=True) for color in (style.fill, style.ink, style.edge))
    return (
        f"<span style='background:{fill};color:{ink};padding:0 6px;border-radius:4px;"
        f"white-space:nowrap;border:1px {'dashed' if style.dashed else 'solid'} {edge}'>"
        f"{text or labelled(state)}</span>"
    )


def ring(x: float, y: float, width: float, height: float, radius: float) -> Item:
    """What marks a box as selected."""
    return Item(Box(width + 6, height + 6, "none", Theme.INK, 2, radius=radius + 3), x - 3, y - 3)


def paper(x: float, y: float, width: float, height: float) -> Item:
    """What lies under labels that stay in sight, and hides what scrolls beneath them."""
    return Item(Box(width, height, Theme.PAPER, stroke=0), x, y)


def add_note(picture: Picture, text: str, aloud: bool = False) -> None:
    """Add a line below the picture and, if `aloud`, to its words."""
    picture.add(Item(SMALL, 8, picture.height + 13, text))
    picture.height += 20
    if aloud:
        picture.lines.append(f"Shown: {text}")


def add_legend(picture: Picture, states: Iterable[str]) -> None:
    """Add rows that give the word for each look in use."""
    x, items = picture.width, []
    for state in dict.fromkeys(states):
        width = 38 + round(text_width(state, SMALL))
        if x + width > picture.width:
            x, picture.height = 8, picture.height + 24
        y, style = picture.height - 20, look(state)
        items += [Item(style.box(18, 18, 3), x, y), Item(SMALL, x + 23, y + 13, state)]
        items.append(Item(Font(style.ink), x + 9, y + 13, style.symbol))
        x += width
    picture.add(*items)
