"""The pieces of HTML that only a live panel has. panel.css and panel.js give them life."""

from collections.abc import Container, Mapping
from html import escape

from ..dag.errors import LabError
from ..why import Explanation
from ..why.words import html


def button(
    text: str, act: str, value: object = None, look: str = "", pressed: bool | None = None
) -> str:
    """It calls the model's `on_ACT`. `text` is HTML, and `look` is "primary", "quiet" or none."""
    more = "" if value is None else f' data-value="{escape(str(value))}"'
    more += "" if pressed is None else f' aria-pressed="{str(pressed).lower()}"'
    return f'<button type="button" class="tl-button {look}" data-act="{act}"{more}>{text}</button>'


def cell_button(text: str, act: str, cell: str, look: str = "") -> str:
    """It puts the text `cell` into the panel's own cell, and calls `on_ACT("filled")`.

    A front end without the kit's extension cannot do that, and there it calls `on_ACT()`.
    """
    names = f'data-act="{act}" data-cell="{escape(cell)}"'
    return f'<button type="button" class="tl-button {look}" {names}>{text}</button>'


def tabs(label: str, act: str, names: Mapping[str, str], chosen: str) -> str:
    """Joined buttons, one for each value in `names`, of which one is down."""
    each = (button(text, act, name, "", name == chosen) for name, text in names.items())
    return f'<div class="tl-tabs" role="group" aria-label="{label}">{"".join(each)}</div>'


def menu(task: str, title: str, act: str, options: Mapping[str, str], chosen: str = "") -> str:
    """Choices that open at a task in the picture, for `Page.menu`. `options` is values to HTML.

    A choice calls `on_ACT(value)`. Escape, or leaving the menu, calls `on_dismiss()`.
    """
    items = "".join(
        f'<button type="button" role="menuitemradio" aria-checked="{str(value == chosen).lower()}" '
        f'tabindex="-1" data-act="{act}" data-value="{escape(value)}">{text}</button>'
        for value, text in options.items()
    )
    return (
        f'<div class="tl-menu" role="menu" data-at="{escape(task)}" aria-label="{escape(title)}">'
        f'<div aria-hidden="true">{escape(title)}</div>{items}</div>'
    )


def code(text: str, file_name: str = "") -> str:
    """A block of code with Copy, and with Save if it has a file name."""
    start = '<button type="button" class="tl-button"'
    tools = f'{start} data-copy data-done="Copied">Copy</button>'
    tools += f'{start} data-save="{escape(file_name)}">Save</button>' if file_name else ""
    return f'<div class="tl-code"><div>{tools}</div><pre tabindex="0">{escape(text)}</pre></div>'


def note(text: str) -> str:
    """Small print. `text` is plain, with names in backticks."""
    return f'<p class="tl-note">{html(text)}</p>'


def warning(text: str) -> str:
    """A line that stands out, if there is any text. It is plain, with names in backticks."""
    return f'<p class="tl-warning">⚠ {html(text)}</p>' if text else ""


def explanation(why: Explanation, tasks: Container[str]) -> str:
    """The answer and its steps. Each lights the first task that it names."""
    lines = []
    for line in why.lines:
        task = next((name for name in line.split("`")[1::2] if name in tasks), None)
        lights = f' tabindex="0" data-lights="{escape(task)}"' if task else ""
        lines.append(f"<li{lights}>{html(line)}</li>")
    notes = "".join(map(warning, why.notes))
    return f'<ol class="tl-steps">{"".join(lines)}</ol>{notes}'


def alert(error: Exception) -> str:
    text = error if isinstance(error, LabError) else f"Trigger Lab went wrong: {error!r}"
    return f'<div class="tl-alert" role="alert">⚠ {html(text)}</div>'
