"""What every live panel shares: one lasting HTML widget, errors in view, a still fallback."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


def row(children: Sequence[widgets.Widget]) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


def button(text: str, **more: Any) -> widgets.Button:
    return widgets.Button(description=text, layout={"width": "auto"}, **more)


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

    def dropdown(self, text: str, options: Any, live: bool = True, **more: Any) -> widgets.Dropdown:
        made = widgets.Dropdown(
            description=text, options=options, layout=self._layout, style=self._style, **more
        )
        if live:
            made.observe(self.refresh, "index")
        return made

    def redraw(self) -> None:
        raise NotImplementedError

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Move any number of controls, then redraw once from where they all stand."""
        with self._lock:
            outermost, self._busy = not self._busy, True
            try:
                yield
                if outermost:
                    self.error = None
                    self.redraw()
            except Exception as error:  # JupyterLab would hide it in its log console
                self.fail(error)
            finally:
                self._busy = not outermost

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
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = super()._repr_mimebundle_(**kwargs)
        still = self.screen.value if self.error else self.fallback()
        return bundle | {"text/html": still, "text/plain": "Run this cell to see the live panel."}
