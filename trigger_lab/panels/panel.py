"""The widgets over a model: its dropdowns, and one widget that shows its page."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import ipywidgets as widgets
from anywidget import AnyWidget
from traitlets import Dict, Unicode

from ..pictures.shapes import Picture
from .model import Choice, Model, Page
from .parts import alert, render
from .stage import Stage

M = TypeVar("M", bound=Model)
UNSET = object()  # a Dropdown takes the value None to mean that nothing is picked


class Screen(AnyWidget):
    """Shows its panel's page, and sends back the name and the values of each action.

    The page is no trait of this widget. An anywidget that takes over two seconds to load, as in a
    busy browser, drops all later messages, and its picture would go stale.
    """

    _esm = Path(__file__).with_name("panel.js").read_text("utf-8")
    _css = Path(__file__).with_name("panel.css").read_text("utf-8")
    panel_id = Unicode().tag(sync=True)


class Panel(widgets.VBox, Generic[M]):  # type: ignore[misc]
    """A live panel for any `Model`. `page` is what it shows, and `dropdowns` has them by key."""

    rendered = Dict().tag(sync=True)

    def __init__(self, model: M, *css_classes: str) -> None:
        self.model, self.page, self.stage = model, model.page(), Stage()
        self._lock, self._busy = threading.RLock(), False
        self._bound: dict[widgets.Dropdown, tuple[Any, Choice]] = {}
        # The look is in panel.css, so one blank layout and style serve this panel's widgets.
        self._layout, self._style = widgets.Layout(), widgets.Dropdown.style.klass()
        self._made: list[list[widgets.Dropdown]] = [[], []]  # for each row, to use again
        super().__init__(rendered=self.stage.render(self.page))
        self.above = widgets.HTML(self.page.above, layout=self._layout)
        self.screen = Screen(panel_id=self.model_id, layout=self._layout)
        self.screen.on_msg(lambda _screen, action, _buffers: self.act(*action))
        with self._quiet():
            self.rows = [widgets.HBox(row, layout=self._layout) for row in self._dropdown_rows()]
        with self.hold_sync():
            self.children = [self.above, self.rows[0], self.screen, self.rows[1]]
            for name in ("trigger-lab", *css_classes):
                self.add_class(name)

    @property
    def error(self) -> Exception | None:
        """What the panel shows in place of its picture."""
        return self.page.error

    @property
    def dropdowns(self) -> dict[Any, widgets.Dropdown]:
        """The dropdowns on screen, by their keys in the model's `choices`."""
        return {self._bound[each][0]: each for row in self.rows for each in row.children}

    def act(self, name: str, *values: str) -> None:
        """Do what a click on that action's button does."""
        with self.changing():
            self.model.act(name, *values)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Change the model in any way, then redraw once."""
        with self._quiet():
            try:
                yield
                self._show(self.model.page())  # the picture goes out first
                for row, children in zip(self.rows, self._dropdown_rows(), strict=True):
                    row.children = children
            except Exception as error:
                # JupyterLab would hide it in its log, and leave an old picture by new dropdowns.
                self._show(self.page._replace(error=error, bar="", status="", menu=""))

    def _show(self, page: Page) -> None:
        self.rendered = self.stage.render(page)
        self.page, self.above.value = page, page.above

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """One change at a time, in which a dropdown that moves is no choice of the learner's."""
        with self._lock:
            before, self._busy = self._busy, True
            try:
                yield
            finally:
                self._busy = before

    def _dropdown_rows(self) -> list[list[widgets.Dropdown]]:
        """The model's choices as dropdowns. Those that exist are used again, for any choice."""
        rows: list[list[widgets.Dropdown]] = [[], []]
        for key, choice in self.model.choices().items():
            row, made = rows[choice.under], self._made[choice.under]
            if len(row) == len(made):
                made.append(self._new_dropdown(key, choice))
            dropdown = made[len(row)]
            self._bind(dropdown, key, choice)
            row.append(dropdown)
        return rows

    def _new_dropdown(self, key: Any, choice: Choice) -> widgets.Dropdown:
        dropdown = widgets.Dropdown(
            description=choice.label,
            options=_options(choice),
            label=choice.picked,
            layout=self._layout,
            style=self._style,
        )
        dropdown.observe(self._chosen, "index")
        self._bound[dropdown] = key, choice._replace(marked=False)
        return dropdown

    def _bind(self, dropdown: widgets.Dropdown, key: Any, choice: Choice) -> None:
        _, before = self._bound[dropdown]
        self._bound[dropdown] = key, choice
        if choice == before and dropdown.label == choice.picked:
            return
        with dropdown.hold_sync():
            if list(choice.options.items()) != list(before.options.items()):
                dropdown.options = _options(choice)
            dropdown.index = list(choice.options).index(choice.picked)
            dropdown.description = choice.label
            if choice.marked:
                dropdown.add_class("tl-marked")
            else:
                dropdown.remove_class("tl-marked")

    def _chosen(self, change: Any) -> None:
        with self._lock:
            if not self._busy and change.new is not None:
                key, choice = self._bound[change.owner]
                with self.changing():
                    self.model.choose(key, list(choice.options.values())[change.new])

    def fallback(self) -> str:
        """What a notebook shows in place of the panel when it has no kernel."""
        page = self.page
        main = page.main.img() if isinstance(page.main, Picture) else page.main
        shown = alert(page.error) if page.error else main + page.why
        return render("without_kernel", above=page.above, shown=shown)

    def close(self) -> None:
        """Close the panel with all its widgets, which ipywidgets would keep alive."""
        if self.comm:
            inside = [*self._bound, *self.children, self.above.style, self._style, self._layout]
            for widget in (*inside, self.layout):
                widget.close()
        super().close()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = super()._repr_mimebundle_(**kwargs)
        still = {"text/html": self.fallback(), "text/plain": "Run this cell to see the live panel."}
        return bundle | still


def _options(choice: Choice) -> list[tuple[str, Any]]:
    return [(words, UNSET if value is None else value) for words, value in choice.options.items()]
