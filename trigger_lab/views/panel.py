"""What every live panel shares: one lasting HTML widget, errors in view, a still fallback."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import ipywidgets as widgets

from ..engine.errors import LabError
from ..words import html
from .shapes import INK, PAPER, Picture

HEIGHT, SMALLEST = 330, 0.55


def sheet(content: str) -> str:
    """Text and pictures bring their own background, so they read the same in any theme."""
    return (
        f"<div class='tex2jax_ignore mathjax_ignore' style='background:{PAPER};color:{INK};"
        "padding:6px 10px;border:1px solid #c9cfd9;border-radius:6px;font-size:14px;"
        f"line-height:1.5;overflow-wrap:anywhere;contain:inline-size'>{content}</div>"
    )


def framed(picture: Picture, height: float = HEIGHT) -> str:
    """Shrink a picture to the panel while it stays readable; past that, let it scroll."""
    width = picture.width * max(SMALLEST, min(1.1, height / picture.height))
    style = f"display:block;width:100%;max-width:{width:.0f}px;"
    style += f"min-width:{picture.width * SMALLEST:.0f}px"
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


def row(children: Sequence[widgets.Widget]) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


def button(text: str, action: Callable[[], object]) -> widgets.Button:
    made = widgets.Button(description=text, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def close_all(items: Sequence[widgets.Widget]) -> None:
    """Close widgets with their parts, which ipywidgets would keep alive."""
    for item in items:
        close_all(getattr(item, "children", ()))
        for part in (item.layout, getattr(item, "style", item), item):
            part.close()


class Panel(widgets.VBox):  # type: ignore[misc]
    """Controls above a screen. A subclass says in `redraw` what the screen shows."""

    def __init__(self) -> None:
        super().__init__()
        self.add_class("trigger-lab")
        self.screen = widgets.HTML(layout={"margin": "2px"})
        self.error: Exception | None = None
        self._lock, self._busy = threading.RLock(), False
        # One of each for all dropdowns: every widget costs messages.
        self._layout = widgets.Layout(width="auto", max_width="100%", margin="2px 14px 2px 2px")
        self._gone = widgets.Layout(display="none")
        self._style = widgets.widget_description.DescriptionStyle(description_width="initial")

    def dropdown(
        self, text: str, options: Any, then: Callable[[Any], None] | None = None, **more: Any
    ) -> widgets.Dropdown:
        """A dropdown whose change calls `then`, or else redraws the panel."""
        made = widgets.Dropdown(
            description=text, options=options, layout=self._layout, style=self._style, **more
        )
        made.observe(then or self.refresh, "index")
        return made

    def show(self, dropdown: widgets.Dropdown, visible: bool) -> None:
        dropdown.layout = self._layout if visible else self._gone

    def redraw(self) -> None:
        raise NotImplementedError

    @contextmanager
    def quietly(self) -> Iterator[bool]:
        """Move controls without a redraw for each. Gives whether this is the outermost block."""
        with self._lock:
            outermost, self._busy = not self._busy, True
            try:
                yield outermost
            finally:
                self._busy = not outermost

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Move any number of controls, then redraw once from where they all stand."""
        with self.quietly() as outermost:
            try:
                yield
                if outermost:
                    self.error = None
                    self.redraw()
            except Exception as error:  # JupyterLab would hide it in its log console
                self.fail(error)

    def refresh(self, _change: object = None) -> None:
        with self.changing():
            pass

    def fail(self, error: Exception) -> None:
        """Take the picture down: an old one beside new dropdowns would teach a wrong state."""
        self.error = error
        text = error if isinstance(error, LabError) else f"Trigger Lab went wrong: {error!r}"
        self.screen.value = sheet(f"<div role='alert' style='padding:24px 0'>⚠ {html(text)}</div>")

    def fallback(self) -> str:
        """What a notebook shows in place of the panel when it has no kernel."""
        return str(self.screen.value)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = super()._repr_mimebundle_(**kwargs)
        still = self.screen.value if self.error else self.fallback()
        return bundle | {"text/html": still, "text/plain": "Run this cell to see the live panel."}
