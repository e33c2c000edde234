"""HTML for the course and for teaching. Only `Markup` is taken as HTML, and all else is text."""

from collections.abc import Iterable

from markupsafe import Markup

from ..panels.parts import templates_beside
from ..why.words import html

render = templates_beside(__file__)

NOTHING = Markup()
TABLE = Markup('<table class="tl-table"><thead>{}</thead><tbody>{}</tbody></table>')


def words(text: object) -> Markup:
    """Plain text, with its names in backticks set as code."""
    return Markup(html(text))


def table(head: Iterable[object], rows: Iterable[Iterable[object]]) -> Markup:
    body = NOTHING.join(_row(Markup("<td>{}</td>"), row) for row in rows)
    return TABLE.format(_row(Markup("<th>{}</th>"), head), body)


def _row(cell: Markup, values: Iterable[object]) -> Markup:
    return Markup("<tr>{}</tr>").format(NOTHING.join(map(cell.format, values)))


def field(label: str, act: str, text: str) -> Markup:
    """A line to type in. Each key calls the model's `on_ACT(text)`."""
    return Markup(
        '<label class="tl-field">{label} '
        '<input type="text" data-act="{act}" value="{text}"></label>'
    ).format(label=label, act=act, text=text)


def counter(label: str, act: str, count: int) -> Markup:
    """A small box for a number. Each key calls `on_ACT(text, label)`."""
    return Markup(
        '<input class="tl-count" type="number" min="0" aria-label="{label}" data-act="{act}" '
        'data-value="{label}" value="{count}">'
    ).format(label=label, act=act, count=count or "")
