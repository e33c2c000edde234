"""The pieces of HTML that panels and pages are made of."""

from collections.abc import Iterable
from html import escape

from ..pictures.shapes import INK, PAPER, Picture

HEIGHT = 330
SHORTEST, NARROWEST = 0.7, 0.55  # how far a picture shrinks to fit a height, or the panel's width


def sheet(content: str) -> str:
    """Text and pictures bring their own background, so they read the same in any theme."""
    return (
        f"<div class='tex2jax_ignore mathjax_ignore' style='background:{PAPER};color:{INK};"
        "padding:6px 10px;border:1px solid #c9cfd9;border-radius:6px;font-size:14px;"
        f"line-height:1.5;overflow-wrap:anywhere;contain:inline-size'>{content}</div>"
    )


def framed(picture: Picture, height: float = HEIGHT) -> str:
    """Shrink a picture to the panel while it stays readable; past that, let it scroll."""
    width = picture.width * max(SHORTEST, min(1.1, height / picture.height))
    style = f"display:block;width:100%;max-width:{width:.0f}px;"
    style += f"min-width:{picture.width * NARROWEST:.0f}px"
    frame = "overflow:auto;contain:content;max-height:560px"
    return f"<div tabindex='0' style='{frame}'>{picture.svg(style)}</div>"


def code_block(code: str) -> str:
    style = "margin:0;line-height:1.35;overflow:auto;color:inherit;background:none;user-select:text"
    return f"<pre tabindex='0' style='{style}'>{escape(code)}</pre>"


def table(rows: Iterable[Iterable[str]], size: float = 14) -> str:
    cell = "<td style='text-align:left;padding:2px 6px;border-top:1px solid #c9cfd9'>{}</td>"
    style = f"style='background:{PAPER};color:{INK}'"
    body = "".join(f"<tr {style}>{''.join(map(cell.format, cells))}</tr>" for cells in rows)
    look = f"border-collapse:collapse;font-size:{size}px;line-height:1.5;table-layout:auto"
    return f"<table style='{look}'>{body}</table>"
