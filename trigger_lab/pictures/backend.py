"""A small matplotlib back end. It writes what an artist draws as SVG, and keeps text as text.

matplotlib's own SVG back end writes a whole figure each time, which is too slow for a dropdown.
This one draws one shape at the origin, and the result is kept for every later picture. It uses only
the documented interface of `RendererBase`: an artist calls `draw_path` or `draw_text`.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Transform

from .marks import LOCK, Box, Font, Line, Theme

COMMANDS = {Path.MOVETO: "m", Path.LINETO: "l", Path.CURVE3: "q", Path.CURVE4: "c"}
ANCHORS = {"left": "start", "center": "middle", "right": "end"}
VARIABLES = {color.value: f"--tl-{color.name.lower()}" for color in Theme}
FIGURE = Figure(dpi=72)  # a Text needs one. At this resolution, a point is a pixel


class Piece(NamedTuple):
    """What one artist drew."""

    css: tuple[str, ...]
    outline: str = ""  # of a patch, in relative steps, so that it can start anywhere
    angle: float = 0  # of a text


class SvgRenderer(RendererBase):
    """It holds the `piece` that was drawn last. If `live`, its colours follow the panel's theme."""

    piece: Piece

    def __init__(self, live: bool) -> None:
        super().__init__()
        self.live = live

    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        css = [
            f"fill:{_rgba_as_css(rgbFace, self.live)}",
            f"stroke:{_rgba_as_css(gc.get_rgb(), self.live)}",
            f"stroke-width:{gc.get_linewidth():g}",
            f"stroke-linejoin:{gc.get_joinstyle()}",
        ]
        dashes: Any = gc.get_dashes()[1]
        if dashes is not None:
            css.append("stroke-dasharray:" + ",".join(f"{length:g}" for length in dashes))
        self.piece = Piece(tuple(css), outline=_outline(transform.transform_path(path)))

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        """The browser sets the letters and aligns them, so only the style is kept."""
        css = (
            f"fill:{_rgba_as_css(gc.get_rgb(), self.live)}",
            f"font-family:'{prop.get_family()[0]}',Verdana,sans-serif",
            f"font-size:{prop.get_size_in_points():g}px",
            f"font-weight:{prop.get_weight()}",
            f"text-anchor:{ANCHORS[mtext.get_horizontalalignment()]}",
        )
        self.piece = Piece(css, angle=angle)


@lru_cache(maxsize=2048)
def piece_of(shape: Box | Line | Font, live: bool) -> Piece:
    """Let the shape's artist draw itself. A font draws a sample, which stands for any words."""
    with LOCK:
        artist: Artist
        if isinstance(shape, Font):
            artist = shape.artist("sample")
            artist.set_figure(FIGURE)
        else:
            artist = shape.pen.artist(shape.path())
        renderer = _renderer(live)
        artist.draw(renderer)
        return renderer.piece


def as_css(color: str, live: bool) -> str:
    """In a live panel, a colour of the theme is a variable that panel.css sets."""
    if live and color in VARIABLES:
        return f"var({VARIABLES[color]},{color})"
    return color


@cache
def _renderer(live: bool) -> SvgRenderer:
    return SvgRenderer(live)


@cache
def _rgba_as_css(rgba: tuple[float, float, float, float] | None, live: bool) -> str:
    if rgba is None or rgba[3] == 0:
        return "none"
    return as_css(to_hex(rgba), live)


def _outline(path: Path) -> str:
    steps, at = [], [0.0, 0.0]
    for vertices, code in path.iter_segments(simplify=False):
        if code == Path.CLOSEPOLY:
            steps.append("z")
            continue
        ends = [round(number, 1) for number in vertices.tolist()]
        steps.append(COMMANDS[code] + " ".join(f"{e - at[n % 2]:g}" for n, e in enumerate(ends)))
        at = ends[-2:]
    return "".join(steps)
