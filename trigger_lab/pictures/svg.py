"""Put the pieces that the back end drew in their places. Nothing here says how a shape looks."""

from collections.abc import Iterable
from functools import lru_cache
from html import escape

from .backend import Piece, as_css, piece_of
from .marks import Font, Item, Part, Spot, Theme

PLAIN = Font()  # the root has this style, and each text says only how it differs


def root_style(live: bool) -> str:
    return ";".join([f"background:{as_css(Theme.PAPER, live)}", *piece_of(PLAIN, live).css])


def elements_of(parts: Iterable[Part], live: bool) -> list[str]:
    """One element with all outlines, then one for each part that has words."""
    by_style: dict[str, list[str]] = {}  # a browser's time grows with the number of elements
    texts = []
    for part in parts:
        outlines, text = _placed(part, live)
        for style, outline in outlines:
            by_style.setdefault(style, []).append(outline)
        if text:
            texts.append(text)
    paths = (f'<path d="{"".join(steps)}" style="{style}"/>' for style, steps in by_style.items())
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
def _placed(part: Part, live: bool) -> tuple[list[tuple[str, str]], str]:
    """A part's outlines, each with its style, and its words as one element."""
    outlines, words = [], []
    for item in part:
        if not isinstance(item.shape, Font):
            piece = piece_of(item.shape, live)
            outlines.append((_style(piece), f"M{item.x:g} {item.y:g}{piece.outline}"))
        elif item.text:
            words.append(item)
    return outlines, _text_element(words, live) if words else ""


def _text_element(words: list[Item], live: bool) -> str:
    first, *others = words
    outer = piece_of(first.shape, live)
    spans = ""
    for item in others:
        attributes = _attributes(item, piece_of(item.shape, live), outer)
        spans += f"<tspan {attributes}>{escape(item.text)}</tspan>"
    attributes = _attributes(first, outer, piece_of(PLAIN, live))
    return f"<text {attributes}>{escape(first.text)}{spans}</text>"


def _attributes(item: Item, piece: Piece, inherited: Piece) -> str:
    turn = f' transform="rotate({-piece.angle:g} {item.x:g} {item.y:g})"' if piece.angle else ""
    return f'x="{item.x:g}" y="{item.y:g}"{turn} style="{_style(piece, inherited.css)}"'


@lru_cache(maxsize=4096)
def _style(piece: Piece, inherited: tuple[str, ...] = ()) -> str:
    return ";".join(rule for rule in piece.css if rule not in inherited)
