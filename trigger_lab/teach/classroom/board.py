"""The instructor's live view of a class."""

import time
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from ...course import sharing
from ...course.following import follow
from ...course.markup import table
from ...panels import parts
from ...panels.model import Model, Page
from ...panels.panel import Panel
from ...why.words import counted
from . import report
from .files import Learner, Room
from .results import Place, results

TABS = {"exercises": "Exercises", "learners": "Learners"}
HEADLINE = Markup("<div class='tl-headline'><b>{}.</b> {}</div>")
LEFT_OUT = Markup("<b>Left out:</b> {}")


class Board(Model):
    def __init__(self, room: Room, names: bool) -> None:
        self.room, self.names, self.tab = room, names, "exercises"

    def on_tab(self, tab: str) -> None:
        self.tab = tab

    def on_names(self) -> None:
        self.names = not self.names

    def on_hold(self) -> None:
        holds = not self.notices.hold
        for folder in self.room.folders:
            sharing.announce(folder, hold=holds)

    def on_close(self) -> None:
        for folder in self.room.folders:
            sharing.announce(folder, poll="")

    @property
    def notices(self) -> sharing.Notices:
        return sharing.notices(self.room.folders[0])

    def page(self) -> Page:
        self.room.read()
        learners = report.named(self.room, self.names)
        places = report.places(learners)
        left_out = report.left_out(self.room, self.names)
        return Page(
            bar=headline(places) + Markup(parts.tabs("Table", "tab", TABS, self.tab)),
            main=self._table(learners, places) if learners else "Nobody has joined yet.",
            below=self._buttons(),
            status=LEFT_OUT.format(Markup("<br>").join(left_out)) if left_out else "",
        )

    def _table(self, learners: list[Learner], places: list[Place]) -> Markup:
        if self.tab == "learners":
            return table(report.LEARNERS, map(report.learner_row, places))
        # The board may be on the projector, where it would give an open poll away.
        polled = self.notices.poll
        others = [row for row in results(learners) if row.exercise != polled]
        return table(report.EXERCISES, map(report.exercise_row, others))

    def _buttons(self) -> str:
        notices = self.notices
        buttons = parts.button("Hide names", "names", pressed=not self.names)
        buttons += parts.button("Hold Solution back", "hold", pressed=notices.hold)
        if notices.poll:
            buttons += parts.button(escape(f"Close the poll on {notices.poll}"), "close")
        return buttons


def headline(places: list[Place]) -> Markup:
    stuck = [f"{each.learner} at {each.exercise[:60]}" for each in places if each.stuck_minutes]
    news = f"Stuck: {', '.join(stuck)}." if stuck else "Nobody is stuck."
    return HEADLINE.format(counted(len(places), "learner"), news)


def board(*folders: str | Path, names: bool = True) -> Panel[Any]:
    """The live results of a class, from every progress file below these folders.

    names: False opens it with the names hidden, for a projector.
    """
    room = Room(folders)

    def look() -> object:
        """Who is stuck changes with the clock too."""
        return room.look(), sharing.notices(room.folders[0]), time.time() // 20

    return follow(Panel(Board(room, names)), look)
