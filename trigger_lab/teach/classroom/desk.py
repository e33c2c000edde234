"""Panels for an instructor's page. The class folder is typed once, and they all use it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from ...course.following import follow
from ...course.markup import field
from ...course.progress import my_airflow
from ...course.sharing import as_folder
from ...dag.errors import LabError
from ...files import write_whole
from ...panels import parts
from ...panels.model import Model, Page
from ...panels.panel import Panel
from .board import Board
from .files import Room, look_at
from .poll import Poll

CHOICE = Path(".trigger-lab-class")  # in the notebook's folder
NO_CLASS = "No class folder is set. The polls count a show of hands, and there is no board."
IN_USE = Markup("The class folder is <code>{}</code>. Learners type its path and press Join.")
MISSING = Markup("There is no folder {}. Check the path, or press this button: {}")


def my_class() -> str:
    """The folder that was picked here, or else the hub's."""
    with suppress(FileNotFoundError):
        return CHOICE.read_text("utf-8-sig").strip()
    return os.environ.get("TRIGGER_LAB_CLASS", "")


class PickClass(Model):
    def __init__(self) -> None:
        self.typed, self.trouble = my_class(), Markup()

    def on_folder(self, text: str) -> None:
        self.typed, self.trouble = text, Markup()

    def on_use(self, makes_it: str = "") -> None:
        folder, self.trouble = as_folder(self.typed) if self.typed.strip() else None, Markup()
        try:
            if folder and makes_it:
                folder.mkdir(parents=True, exist_ok=True)
            if folder and not folder.is_dir():
                make = parts.button("Make this folder", "use", "make")
                self.trouble = MISSING.format(folder, Markup(make))
            else:
                write_whole(CHOICE, str(folder or "").encode())
        except (LabError, OSError) as error:
            self.trouble = escape(error)

    def page(self) -> Page:
        below = field("The class's folder", "folder", self.typed)
        below += Markup(parts.button("Use this folder", "use", look="primary"))
        above = IN_USE.format(my_class()) if my_class() else NO_CLASS
        return Page(above, below=below, status=self.trouble)


class OfMyClass(Model):
    """Holds a poll or a board, which it makes again when another folder or version is picked."""

    made_for: object = None

    def __init__(self, make: Callable[[Room | None], Poll | Board | None]) -> None:
        self.make = make

    def page(self) -> Page:
        folder = my_class()
        if (wanted := (folder, my_airflow())) != self.made_for:
            self.inner = self.made_for = None
            if folder and not os.path.isdir(folder):
                return Page(status=parts.warning(f"The class folder {folder} cannot be reached."))
            self.inner, self.made_for = self.make(Room([folder]) if folder else None), wanted
        return self.inner.page() if self.inner else Page(bar=parts.note(NO_CLASS))


def _look() -> object:
    """One look at the folder serves all the panels of a page."""
    folder = my_class()
    return folder, my_airflow(), look_at([Path(folder)] if folder else [])


def pick_class() -> Panel[Any]:
    """A field for the folder that `class_poll` and `class_board` use. It is remembered."""
    return Panel(PickClass())


def class_poll(name: str) -> Panel[Any]:
    """`poll`, for the folder of `pick_class`."""
    model = OfMyClass(lambda room: Poll(name, room))
    return follow(Panel(model), _look)


def class_board() -> Panel[Any]:
    """`board`, for the folder of `pick_class`. It opens with the names hidden."""
    model = OfMyClass(lambda room: Board(room, names=False) if room else None)
    return follow(Panel(model), _look)
