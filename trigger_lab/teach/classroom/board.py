"""The instructor's live view of a class."""

import time
from html import escape
from pathlib import Path
from typing import Any

from ...course import sharing
from ...course.following import follow
from ...course.markup import table
from ...panels import parts
from ...panels.model import Model, Page
from ...panels.panel import Panel
from ...why.words import counted
from . import report
from .files import Room
from .results import results

TABS = {"exercises": "Exercises", "learners": "Learners"}


class Board(Model):
    def __init__(self, room: Room, names: bool) -> None:
        self.room, self.names, self.tab = room, names, "exercises"

    def on_tab(self, tab: str) -> None:
        self.tab = tab

    def on_names(self) -> None:
        self.names = not self.names

    def on_hold(self) -> None:
        holds = not self.holds
        for folder in self.room.folders:
            sharing.announce(folder, hold=holds)

    def on_close(self) -> None:
        for folder in self.room.folders:
            sharing.announce(folder, poll="")

    @property
    def holds(self) -> bool:
        return bool(sharing.notices(self.room.folders[0]).get("hold"))

    def page(self) -> Page:
        self.room.read()
        learners = report.named(self.room, self.names)
        places = report.places(learners)
        polled = sharing.notices(self.room.folders[0]).get("poll")
        if self.tab == "learners":
            head, rows = report.LEARNERS, map(report.learner_row, places)
        else:
            # The board may be on the projector, where it would give an open poll away.
            others = (row for row in results(learners) if row.exercise != polled)
            head, rows = report.EXERCISES, map(report.exercise_row, others)
        shown = table(head, [[escape(cell) for cell in row] for row in rows])
        stuck = [f"{p.learner} at {p.exercise[:60]}" for p in places if p.stuck_minutes]
        bar = f"<div class='tl-headline'><b>{counted(len(learners), 'learner')}.</b> "
        bar += f"Stuck: {escape(', '.join(stuck))}.</div>" if stuck else "Nobody is stuck.</div>"
        below = parts.button("Hide names", "names", pressed=not self.names)
        below += parts.button("Hold Solution back", "hold", pressed=self.holds)
        if polled:
            below += parts.button(f"Close the poll on {escape(str(polled))}", "close")
        left_out = "<br>".join(map(escape, report.left_out(self.room, self.names)))
        return Page(
            bar=bar + parts.tabs("Table", "tab", TABS, self.tab),
            main=shown if learners else "Nobody has joined yet.",
            below=below,
            status=left_out and f"<b>Left out:</b> {left_out}",
        )


def board(*folders: str | Path, names: bool = True) -> Panel[Any]:
    """The live results of a class, from every progress file below these folders.

    names: False opens it with the names hidden, for a projector.
    """
    room = Room(folders)

    def look() -> object:
        """Who is stuck changes with the clock too."""
        return room.look(), sharing.notices(room.folders[0]), time.time() // 20

    return follow(Panel(Board(room, names)), look)
