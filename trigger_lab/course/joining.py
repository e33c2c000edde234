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
from .markup import field

JOINED = Markup("You are in the class <code>{}</code> as <b>{}</b>. Its folder gets {}.")
NOT_JOINED = Markup(
    "<b>In a class?</b> Until you join, nothing leaves this folder. Then whoever can read the "
    "class's folder sees {}."
)


class Joining(Model):
    def __init__(self, folder: str, name: str) -> None:
        self.fields, self.trouble = {"folder": folder, "name": name}, ""

    def on_folder(self, text: str) -> None:
        self.fields["folder"] = text

    def on_name(self, text: str) -> None:
        self.fields["name"] = text

    def on_join(self) -> None:
        try:
            if not self.fields["folder"].strip():
                raise LabError("Type the class's folder, which your instructor will tell you.")
            sharing.join(**self.fields)
            self.trouble = ""
        except (LabError, OSError) as error:
            self.trouble = str(error)

    def on_leave(self) -> None:
        sharing.leave()

    def page(self) -> Page:
        if member := sharing.membership():
            own = Path(member.folder)
            above = JOINED.format(own.parent, own.name, sharing.SHARED)
            return Page(above, below=parts.button("Leave, and take my answers back", "leave"))
        below = field("The class's folder", "folder", self.fields["folder"])
        below += field("Your name", "name", self.fields["name"])
        below += Markup(parts.button("Join", "join", look="primary"))
        return Page(NOT_JOINED.format(sharing.SHARED), below=below, status=escape(self.trouble))


def join_class(folder: str | Path = "", name: str = "") -> Panel[Any]:
    """A panel that says what a class would see of your work, and lets you join or leave it.

    On a hub, the folder and the name are filled in from TRIGGER_LAB_CLASS and JUPYTERHUB_USER.
    """
    folder = folder or os.environ.get("TRIGGER_LAB_CLASS", "")
    return Panel(Joining(str(folder), name or os.environ.get("JUPYTERHUB_USER", "")))
