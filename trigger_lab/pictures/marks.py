"""The shapes that pictures are made of. matplotlib gives their outlines, and measures the words."""

import re
import threading
import unicodedata
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.patches import BoxStyle
from matplotlib.path import Path

INK, FAINT, PAPER = "#1c2430", "#566173", "#ffffff"
FONT, FONT_SIZE = "DejaVu Sans", 12  # all text has this one size
DASHES = (3, 1.6)  # in widths of the stroke
# Widget callbacks can run on another thread than cells, and matplotlib is not thread-safe.
LOCK = threading.RLock()


class Theme(StrEnum):
    """Colours that lie directly on the paper. A live panel can set each, as a CSS variable."""

    PAPER = "--tl-paper"
    INK = "--tl-ink"
    FAINT = "--tl-faint"
    LINE = "--tl-line"
    WARNING = "--tl-warning"
    BORDER = "--tl-border"
    ACCENT = "--tl-accent"
    TINT = "--tl-tint"


ON_WHITE: dict[str, str] = {
    Theme.PAPER: PAPER,
    Theme.INK: INK,
    Theme.FAINT: FAINT,
    Theme.LINE: "#8a94a6",
    Theme.WARNING: "#8a4b00",
    Theme.BORDER: "#cfd7e4",
    Theme.ACCENT: "#0b5fd0",
    Theme.TINT: "#e0ecfd",
}


class Box(NamedTuple):
    """A rectangle, placed by its top left corner. All sizes are pixels, and y grows downwards."""

    width: float
    height: float
    fill: str
    edge: str = "none"
    stroke: float = 1
    dashed: bool = False
    radius: float = 0

    def path(self) -> Path:
        if self.radius:
            return BoxStyle.Round(pad=0, rounding_size=self.radius)(0, 0, *self[:2], 1)
        return BoxStyle.Square(pad=0)(0, 0, *self[:2], 1)


class Line(NamedTuple):
    """A path, in matplotlib's vertices and codes."""

    points: tuple[tuple[float, float], ...]
    codes: tuple[int, ...] | None = None
    edge: str = Theme.LINE
    stroke: float = 1
    dashed: bool = False
    fill: str = "none"

    def path(self) -> Path:
        return Path(self.points, self.codes)


class Font(NamedTuple):
    """A style of text, placed by its baseline."""

    color: str = Theme.INK
    align: str = "center"
    bold: bool = False
    angle: float = 0  # in degrees, anticlockwise. It turns the whole part that it starts


class Item(NamedTuple):
    """A shape in its place. A font comes with the text that it sets."""

    shape: Box | Line | Font
    x: float = 0
    y: float = 0
    text: str = ""


class Spot(NamedTuple):
    """Something to click: a task, an item of one ("load[1]"), a DAG run (""), a group or a row."""

    name: str
    x: float
    y: float
    width: float
    height: float
    label: str
    run: int | None = None
    group: bool = False


@cache
def _advance(char: str, bold: bool) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.03
    file = f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    with LOCK:
        font = font_manager.get_font(file)
        font.set_size(100, 72)
        # A glyph that this font lacks comes from the browser: leave it a full em.
        known = font.get_char_index(ord(char))
        return font.load_char(ord(char)).linearHoriAdvance / 65536 / 100 if known else 1.03


@lru_cache(maxsize=4096)
def text_width(text: str, font: Font) -> float:
    return FONT_SIZE * sum(_advance(char, font.bold) for char in text)


@lru_cache(maxsize=4096)
def wrap(text: str, font: Font, width: float) -> tuple[str, ...]:
    """Break a name into lines no wider than `width`, after a separator where there is one."""
    lines = [""]
    for word in re.findall(r"[^_. -]*[_. -]+|.+", text):
        for piece in [word] if text_width(word, font) <= width else word:
            if lines[-1] and text_width(lines[-1] + piece, font) > width:
                lines.append("")
            lines[-1] += piece
    return tuple(lines)
