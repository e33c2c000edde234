"""The shapes that pictures are made of, and the matplotlib artist of each.

An artist spells out its whole style, so that the learner's own matplotlib settings change nothing.
"""

import re
import threading
import unicodedata
from enum import StrEnum
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

# Ink on a coloured box. A theme must not change it, so it differs slightly from Theme's colours.
DARK, LIGHT = "#1c2431", "#fefefe"
FONT, FONT_SIZE = "DejaVu Sans", 12  # all text has this one size
DASHES = (3, 1.6)  # in widths of the stroke
# Widget callbacks can run on another thread than cells, and matplotlib is not thread-safe.
LOCK = threading.RLock()


class Theme(StrEnum):
    """Colours that lie directly on the paper. A panel in a dark theme replaces each of them."""

    PAPER = "#ffffff"
    INK = "#1c2430"
    FAINT = "#566173"
    LINE = "#8a94a6"
    WARNING = "#8a4b00"
    BORDER = "#cfd7e4"
    ACCENT = "#0b5fd0"
    TINT = "#e0ecfd"


class Pen(NamedTuple):
    """How an outline is filled and stroked."""

    fill: str
    edge: str
    stroke: float
    dashed: bool

    def artist(self, path: Path, scale: float = 1) -> PathPatch:
        width = self.stroke * scale
        unit = 1 if mpl.rcParams["lines.scale_dashes"] else width
        patch = PathPatch(
            path,
            facecolor=self.fill,
            edgecolor=self.edge,
            linewidth=width,
            linestyle=(0, [length * unit for length in DASHES]) if self.dashed else "solid",
            joinstyle="round",
        )
        patch.set_path_effects([])
        patch.set_sketch_params(None)
        return patch


class Box(NamedTuple):
    """A rectangle, placed by its top left corner. All sizes are pixels, and y grows downwards."""

    width: float
    height: float
    fill: str
    edge: str = "none"
    stroke: float = 1
    dashed: bool = False
    radius: float = 0

    @property
    def pen(self) -> Pen:
        return Pen(self.fill, self.edge, self.stroke, self.dashed)

    def path(self) -> Path:
        style = BoxStyle.Round(0, self.radius) if self.radius else BoxStyle.Square(0)
        return style(0, 0, self.width, self.height, 1)


class Line(NamedTuple):
    """A path, in matplotlib's vertices and codes."""

    points: tuple[tuple[float, float], ...]
    codes: tuple[int, ...] | None = None
    edge: str = Theme.LINE
    stroke: float = 1
    dashed: bool = False
    fill: str = "none"

    @property
    def pen(self) -> Pen:
        return Pen(self.fill, self.edge, self.stroke, self.dashed)

    def path(self) -> Path:
        return Path(self.points, self.codes)


class Font(NamedTuple):
    """A style of text, placed by its baseline."""

    color: str = Theme.INK
    align: Literal["left", "center", "right"] = "center"
    bold: bool = False
    angle: float = 0  # in degrees, anticlockwise. It turns the whole part that it starts

    def artist(self, text: str, scale: float = 1) -> Text:
        weight = "bold" if self.bold else "normal"
        font = FontProperties(family=[FONT], style="normal", weight=weight, size=FONT_SIZE * scale)
        artist = Text(
            text=text,
            color=self.color,
            fontproperties=font,
            horizontalalignment=self.align,
            rotation=self.angle,
            rotation_mode="anchor",
            usetex=False,
            parse_math=False,
        )
        artist.set_path_effects([])
        artist.set_sketch_params(None)
        return artist


class Item(NamedTuple):
    """A shape in its place. A font comes with the text that it sets."""

    shape: Box | Line | Font
    x: float = 0
    y: float = 0
    text: str = ""


Part = tuple[Item, ...]  # items that belong together, such as a card or a row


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
