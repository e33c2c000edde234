"""The instructor's live view of a class."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from ...course import notices
from ...course.following import follow
from ...course.markup import NOTHING, table
from ...dag.errors import LabError
from ...panels import parts
from ...panels.model import Model, Page
from ...panels.panel import Panel
from ...why.words import counted, listing
from . import report
from .files import Learner, Room, look_at
from .results import Place, Result, results

TABS = {"exercises": "Exercises", "learners": "Learners"}
HEADLINE = Markup("<div class='tl-headline'><b>{}.</b> {}</div>")
LEFT_OUT = Markup("<b>Left out:</b> {}")
NOW = Markup("<b>{} (now)</b>")
NOTE = Markup("<p class='tl-note'>{}</p>")
IN_A_POLL = "Hidden until the poll ends"


class Board(Model):
    def __init__(self, room: Room, names: bool) -> None:
        self.room, self.names, self.tab = room, names, "exercises"
        self.folder, self.notices = room.folders[0], notices.Notices()

    def on_tab(self, tab: str) -> None:
        self.tab = tab

    def on_names(self) -> None:
        self.names = not self.names

    def on_hold(self) -> None:
        for folder in self.room.folders:
            notices.write(folder, replace(notices.read(folder), hold=not self.notices.hold))

    def on_close(self, name: str) -> None:
        notices.move_poll(self.folder, name, "end")

    @property
    def polled(self) -> list[str]:
        return [name for name, poll in self.notices.polls.items() if poll.is_open]

    def page(self) -> Page:
        try:
            self.notices, away = notices.read(self.folder), ""
            self.room.read()
        except LabError as error:
            away = parts.warning(f"{error} The board shows what it read last.")
        learners = report.named(self.room, self.names)
        places = report.places(learners)
        left_out = Markup("<br>").join(report.left_out(self.room, self.names))
        return Page(
            bar=headline(places) + Markup(parts.tabs("Table", "tab", TABS, self.tab)),
            main=self._table(learners, places) if learners else "Nobody has joined yet.",
            below=self._buttons(),
            status=away or (left_out and LEFT_OUT.format(left_out)),
        )

    def _table(self, learners: list[Learner], places: list[Place]) -> Markup:
        """What the class is doing now comes first, where it is in view."""
        if self.tab == "learners":
            return table(report.LEARNERS, map(report.learner_row, places))
        most_are_at = Counter(each.exercise for each in places if each.exercise).most_common(1)
        now = self.polled or [name for name, _ in most_are_at]
        rows = sorted(results(learners, self.folder), key=lambda row: row.exercise not in now)
        return table(report.EXERCISES[:-2], (self._row(row, row.exercise in now) for row in rows))

    def _row(self, row: Result, is_now: bool) -> list[str]:
        name, tried, first_try, solved, wrong, *advice = report.exercise_row(row)
        name = NOW.format(name) if is_now else name
        if row.exercise in self.polled:  # the board may be on the projector
            return [name, tried, "", "", IN_A_POLL]
        return [name, tried, first_try, solved, wrong + NOTHING.join(map(NOTE.format, advice))]

    def _buttons(self) -> str:
        buttons = parts.button("Hide names", "names", pressed=not self.names)
        buttons += parts.button("Hold Solution back", "hold", pressed=self.notices.hold)
        for name in self.polled:
            buttons += parts.button(escape(f"End the poll on {name}"), "close", name)
        return buttons


def headline(places: list[Place]) -> Markup:
    stuck = [f"{each.learner} at {each.exercise[:60]}" for each in places if each.stuck_minutes]
    news = f"Stuck: {listing(stuck, 4)}." if stuck else "Nobody is stuck."
    return HEADLINE.format(counted(len(places), "learner"), news)


def board(*folders: str | Path, names: bool = True) -> Panel[Any]:
    """The live results of a class, from every progress file in these folders.

    names: False opens it with the names hidden, for a projector.
    """
    model = Board(Room(folders), names)
    return follow(Panel(model), lambda: look_at(model.room.folders))
