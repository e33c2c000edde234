"""What a panel is without its widgets: dropdowns as data, actions as methods, and a page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..pictures.shapes import Picture


class Page(NamedTuple):
    """What a panel shows, from top to bottom. All text is HTML.

    Only `main` and `why` shrink and scroll when the window is too low for the whole panel.
    """

    above: str = ""  # above the dropdowns, such as a question
    bar: str = ""  # a row above the picture
    main: Picture | str = ""
    why: str = ""  # beside a narrow picture, below a wide one
    below: str = ""  # a row of buttons
    status: str = ""  # screen readers announce it, and it is scrolled into view
    menu: str = ""  # from `parts.menu`
    focus: str = ""  # the task that the picture scrolls to
    lines: Sequence[int] = ()  # those to mark in the editor of the panel's `%%dag` cell
    why_height: float = 220  # the room that `why` wants, if it stands beside the picture
    error: Exception | None = None  # takes the place of `main` and `why`


class Choice(NamedTuple):
    """One dropdown: its values by their words, and the words that are picked."""

    label: str
    options: Mapping[str, Any]
    picked: str
    under: bool = False  # in the row below the picture
    marked: bool = False  # it stands out, since its task was clicked


def choice(label: str, options: Iterable[Any], value: Any, under: bool = False) -> Choice:
    """A dropdown that stands on `value`. The options are values, or a dict of words to values."""
    named = options if isinstance(options, Mapping) else {str(each): each for each in options}
    return Choice(label, named, next(w for w, each in named.items() if each == value), under)


class Model:
    """A subclass gives its `page` and `choices`, and has a method `on_NAME` for each action.

    A `parts.button("Check", "check")` calls `on_check()`, with the button's value if it has one.
    A click in the picture calls `on_task(name)`, `on_task(name, run)` or `on_group(id)`.
    What a model has no method or dropdown for goes to the model that it holds as `inner`.
    """

    inner: "Model | None" = None

    def page(self) -> Page:
        return self.inner.page() if self.inner else Page()

    def choices(self) -> dict[Any, Choice]:
        """The dropdowns, each under a key of the model's own."""
        return self.inner.choices() if self.inner else {}

    def choose(self, key: Any, value: Any) -> None:
        """That dropdown was moved to this value."""
        if self.inner:
            self.inner.choose(key, value)

    def act(self, name: str, *values: str) -> None:
        """A page can outlive its model's state by a moment, so an unknown action is dropped."""
        if action := getattr(self, f"on_{name}", None):
            action(*values)
        elif self.inner:
            self.inner.act(name, *values)
