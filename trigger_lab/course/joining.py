"""The panel with which a learner joins a class."""

import os
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from ..dag.errors import LabError
from ..panels import parts
from ..panels.model import Model, Page
from ..panels.panel import Panel
from . import sharing
from .following import follow
from .markup import field

SHARED = (
    "Whoever can read the class folder sees your name, your Airflow version, your answers and "
    "code, and when you used Hint or Solution. That includes your work from before you joined."
)
JOINED = Markup("You are in the class <code>{}</code> as <b>{}</b>. {}")
NOT_JOINED = Markup("<b>Are you in a class?</b> Nothing is shared until you join. {}")
TAKEN = Markup("{} If that is another person, add a letter to your name and press Join. {}")
LEFT_BEHIND = (
    "You have left the class, but your answers are still in {}. They could not be removed yet. "
    "Trigger Lab tries again while this page is open. You can also ask your instructor to "
    "delete that folder."
)


class Joining(Model):
    def __init__(self, folder: str, name: str) -> None:
        self.fields, self.trouble = {"folder": folder, "name": name}, Markup()

    def on_folder(self, text: str) -> None:
        self.fields["folder"], self.trouble = text, Markup()

    def on_name(self, text: str) -> None:
        self.fields["name"], self.trouble = text, Markup()

    def on_join(self, is_me: str = "") -> None:
        try:
            if not self.fields["folder"].strip():
                raise LabError("Type the class folder. Your instructor will tell you its path.")
            sharing.join(self.fields["folder"], self.fields["name"], bool(is_me))
            self.trouble = Markup()
        except sharing.NameTaken as error:
            rejoin = parts.button("That is me: join again", "join", "me")
            self.trouble = TAKEN.format(error, Markup(rejoin))
        except (LabError, OSError) as error:
            self.trouble = escape(error)

    def on_leave(self) -> None:
        self.trouble = escape(sharing.leave())

    def page(self) -> Page:
        warnings = (parts.warning(LEFT_BEHIND.format(each)) for each in sharing.left_behind())
        status = self.trouble + Markup("".join(warnings))
        if member := sharing.membership():
            own = Path(member.folder)
            leave = parts.button("Leave, and take my answers back", "leave")
            return Page(JOINED.format(own.parent, own.name, SHARED), below=leave, status=status)
        below = field("The class's folder", "folder", self.fields["folder"])
        below += field("Your name", "name", self.fields["name"])
        below += Markup(parts.button("Join", "join", look="primary"))
        return Page(NOT_JOINED.format(SHARED), below=below, status=status)


def _standing_in_class() -> object:
    sharing.keep_up()
    return sharing.membership(), sharing.left_behind()


def join_class(folder: str | Path = "", name: str = "") -> Panel[Any]:
    """A panel that says what a class would see of your work, and lets you join or leave it.

    On a hub, the folder and the name are filled in from TRIGGER_LAB_CLASS and JUPYTERHUB_USER.
    """
    folder = folder or os.environ.get("TRIGGER_LAB_CLASS", "")
    model = Joining(str(folder), name or os.environ.get("JUPYTERHUB_USER", ""))
    return follow(Panel(model), _standing_in_class)
