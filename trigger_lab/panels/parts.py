"""The pieces of HTML that only a live panel has. panel.css and panel.js give them life."""

from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..dag.errors import LabError
from ..why import Explanation
from ..why.words import html


def templates_beside(module_file: str) -> Callable[..., str]:
    """A function that renders a macro of the templates.html in that module's folder."""
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.filters["names"] = lambda text: Markup(html(text))
    source = Path(module_file).with_name("templates.html").read_text("utf-8")
    # White space between tags would keep a row from being `:empty` in panel.css.
    macros = environment.from_string("".join(map(str.strip, source.splitlines()))).module

    def render(macro: str, /, **values: object) -> str:
        # A plain string, since Markup would escape the HTML that is joined to it.
        return str(getattr(macros, macro)(**values))

    return render


render = templates_beside(__file__)

# Most pieces of a page are the same from one redraw to the next. This needs hashable values.
render_once = lru_cache(maxsize=256, typed=True)(render)


def button(
    text: str, act: str, value: object = None, look: str = "", pressed: bool | None = None
) -> str:
    """It calls the model's `on_ACT`. `text` is HTML, and `look` is "primary", "quiet" or none."""
    value = None if value is None else str(value)
    return render_once("button", text=text, act=act, value=value, look=look, pressed=pressed)


def cell_button(text: str, act: str, cell: str, look: str = "") -> str:
    """It puts the text `cell` into the panel's own cell, and calls `on_ACT("filled")`.

    A front end without the kit's extension cannot do that, and there it calls `on_ACT()`.
    """
    return render("cell_button", text=text, act=act, cell=cell, look=look)


def tabs(label: str, act: str, names: Mapping[str, str], chosen: str) -> str:
    """Joined buttons, one for each value in `names`, of which one is down."""
    return render_once("tabs", label=label, act=act, names=tuple(names.items()), chosen=chosen)


def menu(task: str, title: str, act: str, options: Mapping[str, str], chosen: str = "") -> str:
    """Choices that open at a task in the picture, for `Page.menu`. `options` is values to HTML.

    A choice calls `on_ACT(value)`. Escape, or leaving the menu, calls `on_dismiss()`.
    """
    return render("menu", task=task, title=title, act=act, options=options, chosen=chosen)


def code(text: str, file_name: str = "") -> str:
    """A block of code with Copy, and with Save if it has a file name."""
    return render("code", text=text, file_name=file_name)


def note(text: str) -> str:
    """Small print. `text` is plain, with names in backticks."""
    return render_once("note", text=text)


def warning(text: str) -> str:
    """A line that stands out, if there is any text. It is plain, with names in backticks."""
    return render("warning", text=text) if text else ""


def explanation(why: Explanation, tasks: Container[str]) -> str:
    """The answer and its steps. Each lights the first task that it names."""
    steps = []
    for line in why.lines:
        names = line.split("`")[1::2]
        steps.append((line, next((name for name in names if name in tasks), None)))
    return render("explanation", steps=steps, notes=why.notes)


def alert(error: Exception) -> str:
    text = error if isinstance(error, LabError) else f"Trigger Lab went wrong: {error!r}"
    # An error in a user's file quotes the line at fault, with an indent.
    lines = [(line.strip(), line.startswith("    ")) for line in str(text).split("\n")]
    return render("alert", lines=lines)
