"""Shapes as SVG with real text. Each piece is written once, and reused between redraws."""

from collections.abc import Iterable
from functools import lru_cache
from html import escape

from matplotlib.path import Path

from .marks import DASHES, FONT, FONT_SIZE, ON_WHITE, Box, Font, Item, Line, Spot

# Said once, by the root. Every other element says only how it differs.
ROOT_STYLE = (
    f"stroke-linejoin:round;font-family:'{FONT}',Verdana,sans-serif;"
    f"font-size:{FONT_SIZE}px;text-anchor:middle"
)
COMMANDS = {Path.MOVETO: "m", Path.LINETO: "l", Path.CURVE3: "q", Path.CURVE4: "c"}
ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def paint(color: str, live: bool) -> str:
    """A colour in CSS. Only a live picture follows the theme."""
    if color not in ON_WHITE:
        return color
    return f"var({color},{ON_WHITE[color]})" if live else ON_WHITE[color]


def drawing(parts: Iterable[tuple[Item, ...]], live: bool) -> list[str]:
    """One element with all outlines, then one for each part that has words."""
    by_pen: dict[str, list[str]] = {}  # a browser's time grows with the number of elements
    texts = []
    for part in parts:
        outlines, text = _written(part, live)
        for pen, outline in outlines:
            by_pen.setdefault(pen, []).append(outline)
        if text:
            texts.append(text)
    paths = (f'<path d="{"".join(steps)}" style="{pen}"/>' for pen, steps in by_pen.items())
    return [f"<g>{''.join(paths)}</g>", *texts]


@lru_cache(maxsize=4096)
def button(spot: Spot) -> str:
    """An invisible rectangle that takes the clicks."""
    run = "" if spot.run is None else f' data-run="{spot.run}"'
    return (
        f'<rect class="tl-spot" data-{"group" if spot.group else "task"}="{escape(spot.name)}"{run}'
        f' role="button" tabindex="-1" aria-label="{escape(spot.label)}" x="{spot.x:g}"'
        f' y="{spot.y:g}" width="{spot.width:g}" height="{spot.height:g}" fill="transparent"/>'
    )


@lru_cache(maxsize=4096)
def _written(part: tuple[Item, ...], live: bool) -> tuple[list[tuple[str, str]], str]:
    """A part's outlines, each with its pen, and its words as one element."""
    outlines, words = [], []
    for shape, x, y, text in part:
        if not isinstance(shape, Font):
            outlines.append((_pen(shape, live), f"M{x:g} {y:g}{_outline(shape)}"))
        elif text:
            turn = f' transform="rotate({-shape.angle:g} {x:g} {y:g})"' if shape.angle else ""
            words.append((f'x="{x:g}" y="{y:g}"{turn}', _font(shape, live), escape(text)))
    if not words:
        return outlines, ""
    (place, first, text), *others = words
    for other_place, font, other_text in others:
        text += f'<tspan {other_place} style="{_style(font, first)}">{other_text}</tspan>'
    return outlines, f'<text {place} style="{_style(first, _font(Font(""), live))}">{text}</text>'


def _font(font: Font, live: bool) -> list[str]:
    return [
        f"fill:{paint(font.color, live)}",
        f"text-anchor:{ANCHORS[font.align]}",
        f"font-weight:{700 if font.bold else 400}",
    ]


def _style(wanted: list[str], inherited: list[str]) -> str:
    return ";".join(rule for rule in wanted if rule not in inherited)


def _pen(shape: Box | Line, live: bool) -> str:
    pen = f"fill:{paint(shape.fill, live)};stroke:{paint(shape.edge, live)}"
    dashes = ",".join(f"{length * shape.stroke:g}" for length in DASHES)
    pen += f";stroke-width:{shape.stroke:g}"
    return f"{pen};stroke-dasharray:{dashes}" if shape.dashed else pen


@lru_cache(maxsize=1024)
def _outline(shape: Box | Line) -> str:
    """The shape's path in relative steps, so that it can start anywhere."""
    steps, at = [], [0.0, 0.0]
    for vertices, code in shape.path().iter_segments(simplify=False):
        if code == Path.CLOSEPOLY:
            steps.append("z")
            continue
        ends = [round(number, 1) for number in vertices.tolist()]
        steps.append(COMMANDS[code] + " ".join(f"{e - at[n % 2]:g}" for n, e in enumerate(ends)))
        at = ends[-2:]
    return "".join(steps)
