"""What every live panel shares: one lasting HTML widget, errors in view, a still fallback."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from ..dag.errors import LabError
from ..why.words import html
from .controls import Dropdown, make
from .markup import sheet


class Panel(widgets.VBox):  # type: ignore[misc]
    """Controls above a screen. A subclass says in `redraw` what the screen shows."""

    def __init__(self, *css_classes: str) -> None:
        super().__init__(_dom_classes=["trigger-lab", *css_classes])
        self.screen = make(widgets.HTML)
        self.error: Exception | None = None
        self._lock, self._busy = threading.RLock(), False

    def dropdown(
        self, text: str, options: Any, then: Callable[[Any], None] | None = None, **more: Any
    ) -> widgets.Dropdown:
        """A dropdown whose change calls `then`, or else redraws the panel."""
        made = make(Dropdown, description=text, options=options, **more)
        made.observe(then or self.refresh, "index")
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
        """Redraw, unless a change that is under way will."""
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
