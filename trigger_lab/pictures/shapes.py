"""Pictures as lists of shapes, and matplotlib's two ways of drawing them.

For a live panel, matplotlib draws each distinct shape once, as a piece of SVG, and a redraw only
places those pieces. For `run.plot()`, the same shapes become artists on an ordinary Axes.
"""

import re
import threading
import unicodedata
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache, lru_cache
from html import escape
from io import StringIO
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

INK, FAINT, PAPER = "#1c2430", "#566173", "#ffffff"
FONT = "DejaVu Sans"
FONTS = f"'{FONT}',Verdana,sans-serif"
SHARED = (f"font-family:{FONTS}", "font-size:12px", "text-anchor:middle")  # said once a picture
OTHER_SCRIPTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")
# Widget callbacks can run on another thread than cells, and matplotlib is not thread-safe.
LOCK = threading.RLock()


class Box(NamedTuple):
    """A rectangle, placed by its top left corner. All sizes are pixels, and y grows downwards."""

    width: float
    height: float
    fill: str
    edge: str = "none"
    stroke: float = 1
    dashed: bool = False
    radius: float = 0


class Line(NamedTuple):
    """A path, in matplotlib's vertices and codes."""

    points: tuple[tuple[float, float], ...]
    codes: tuple[int, ...] | None = None
    edge: str = FAINT
    stroke: float = 1
    dashed: bool = False
    fill: str = "none"


class Font(NamedTuple):
    """A style of text, placed by its baseline."""

    size: float = 12
    color: str = INK
    align: str = "center"
    bold: bool = False


Shape = Box | Line | Font


@dataclass
class Picture:
    """Shapes with their places and words, and a description for those who cannot see them."""

    width: float
    height: float
    alt: str
    items: list[tuple[Shape, float, float, str]] = field(default_factory=list)

    def add(self, shape: Shape, x: float = 0, y: float = 0, text: str = "") -> None:
        """Words lie above all outlines, and outlines in the order that their looks first came."""
        self.items.append((shape, x, y, text))

    def svg(self, style: str = "") -> str:
        """The picture as SVG. It has no ids and no style sheet, so many can share a page."""
        outlines: dict[str, list[str]] = {}
        words = []
        for item in self.items:
            pen, piece = _placed(*item)
            if item[3]:
                words.append(piece)
            else:  # one element for each pen: a browser's time grows with their number
                outlines.setdefault(pen, []).append(piece)
        paths = [f'<path d="{"".join(parts)}" style="{pen}"/>' for pen, parts in outlines.items()]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(self.alt)}" '
            f'viewBox="0 0 {self.width:g} {self.height:g}" width="{self.width:g}" '
            f'style="background:{PAPER};stroke-linejoin:round;{";".join(SHARED)};{style}">'
            f"{''.join(paths + words)}</svg>"
        )

    def img(self) -> str:
        """The picture as an <img>, which notebook viewers let through where they drop SVG."""
        data = b64encode(self.svg().encode()).decode()
        return f'<img alt="{escape(self.alt)}" src="data:image/svg+xml;base64,{data}">'

    def draw(self, ax: Axes) -> None:
        """Draw on an Axes, scaling text and strokes to the room that it has."""
        with LOCK:
            ax.set(xlim=(0, self.width), ylim=(self.height, 0), aspect="equal")
            ax.set_axis_off()
            ax.apply_aspect()
            scale = ax.bbox.width * 72 / ax.figure.dpi / self.width
            installed = set(font_manager.get_font_names())
            family = [FONT, *(name for name in OTHER_SCRIPTS if name in installed)]
            for shape, x, y, text in [(Box(self.width, self.height, PAPER), 0, 0, ""), *self.items]:
                artist = _artist(shape, Affine2D().translate(x, y) + ax.transData, scale)
                if isinstance(artist, Text):
                    artist.set(text=text, fontfamily=family)
                ax.add_artist(artist)


def _artist(shape: Shape, transform: Transform, scale: float = 1) -> Artist:
    # Spelt out, so that the learner's own matplotlib settings change nothing here.
    common: dict[str, Any] = {"transform": transform, "path_effects": [], "zorder": 1}
    artist: Artist
    if isinstance(shape, Font):
        weight = "bold" if shape.bold else "normal"
        font = font_manager.FontProperties(family=[FONT], style="normal", weight=weight)
        font.set_size(shape.size * scale)
        text: dict[str, Any] = {"ha": shape.align, "usetex": False, "parse_math": False}
        artist = Text(0, 0, "x", color=shape.color, fontproperties=font, **text, **common)
    else:
        if isinstance(shape, Line):
            path = Path(shape.points, shape.codes)
        elif shape.radius:
            path = BoxStyle.Round(pad=0, rounding_size=shape.radius)(0, 0, *shape[:2], 1)
        else:
            path = Path.unit_rectangle().transformed(Affine2D().scale(shape.width, shape.height))
        dashes = (0, (3, 1.6)) if shape.dashed else "solid"
        pen: dict[str, Any] = {"linewidth": shape.stroke * scale, "linestyle": dashes}
        artist = PathPatch(path, facecolor=shape.fill, edgecolor=shape.edge, **pen, **common)
    artist.set_sketch_params(None)
    return artist


@cache
def _press() -> tuple[Figure, RendererSVG, StringIO]:
    out = StringIO()
    return Figure(dpi=72), RendererSVG(0, 0, out), out  # type: ignore[no-untyped-call]


@lru_cache(maxsize=1024, typed=True)
def _stamp(shape: Shape) -> tuple[str, str]:
    """The style and the outline of the one SVG element that matplotlib makes of this shape."""
    with LOCK:
        figure, renderer, out = _press()
        out.seek(0)
        out.truncate()
        artist = _artist(shape, Affine2D().scale(1, -1))
        artist.set_figure(figure)
        # Real text lets the browser supply any script. The setting is global, so put it back.
        before, mpl.rcParams["svg.fonttype"] = mpl.rcParams["svg.fonttype"], "none"
        try:
            artist.draw(renderer)
        finally:
            mpl.rcParams["svg.fonttype"] = before
        drawn = dict(re.findall(r'\b(d|style)="([^"]*)"', out.getvalue()))
    style = drawn["style"].replace(": ", ":").replace(f"'{FONT}'", FONTS).split("; ")
    return ";".join(part for part in style if part not in SHARED), _relative(drawn.get("d", ""))


def _relative(outline: str) -> str:
    """An SVG path in relative steps, so that it can start anywhere."""
    steps, at = "", [0.0, 0.0]
    for command, numbers in re.findall("([MLQCz])([^MLQCz]*)", outline):
        ends = [round(float(number), 1) for number in numbers.split()]
        steps += command.lower() + " ".join(f"{end - at[n % 2]:g}" for n, end in enumerate(ends))
        at = ends[-2:] or at
    return steps


@lru_cache(maxsize=4096, typed=True)
def _placed(shape: Shape, x: float, y: float, text: str) -> tuple[str, str]:
    style, outline = _stamp(shape)
    if text:
        return style, f'<text x="{x:g}" y="{y:g}" style="{style}">{escape(text)}</text>'
    return style, f"M{x:g} {y:g}{outline}"


@cache
def _advance(char: str, bold: bool) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.03
    file = f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    with LOCK:
        font = font_manager.get_font(file)
        font.set_size(100, 72)
        # A glyph that this font lacks comes from the browser: leave it a full em.
        known = font.get_char_index(ord(char))
        return font.load_char(ord(char)).linearHoriAdvance / 65536 / 100 if known else 1.03


@lru_cache(maxsize=4096)
def text_width(text: str, font: Font) -> float:
    return font.size * sum(_advance(char, font.bold) for char in text)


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
