"""A prediction, projected as a poll: a vote, the spread, a second vote, and then the run."""

import secrets
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from ...course import progress, sharing, statements
from ...course.cases import DAG_RUN, subject
from ...course.exercises import Predict
from ...course.following import follow
from ...course.lessons import find
from ...course.markup import counter, table
from ...course.sheets import explained, states_for
from ...dag.errors import LabError
from ...dag.states import FINAL, RUNNING
from ...panels import parts
from ...panels.model import Choice, Model, Page
from ...panels.panel import Panel
from ...panels.viewer import Viewer
from ...pictures.style import badge
from ...why.words import counted, html, listing
from .files import Room

Votes = Counter[tuple[str, str]]  # by what is asked about, and the state


class Poll(Model):
    """`rounds` has the id of each vote so far. With no `room`, `hands` holds the counts."""

    inner: Viewer

    def __init__(self, task: Predict, room: Room | None) -> None:
        self.task, self.room, self.airflow = task, room, task.airflow or progress.my_airflow()
        self.rounds, self.hands = list[str](), dict[str, Votes]()
        self.step = "ready"  # then "voting" and "spread", once or twice, and "played"
        self.right, self.answer_words = task.solve(self.airflow)
        run = task.play(task.scenario(self.airflow))
        self.inner = Viewer(run, views=["graph"], hidden=run.plan.tasks)

    def _announce(self, **notices: str) -> None:
        if self.room:
            sharing.announce(self.room.folders[0], **notices)

    def on_open(self) -> None:
        self._announce(poll=self.task.name, round=(new := secrets.token_hex(4)))
        self.rounds.append(new)
        self.step, self.hands[new] = "voting", Counter()

    def on_spread(self) -> None:
        self._announce(round="")  # Check stays shut while pairs talk
        self.step = "spread"

    def on_played(self) -> None:
        self._announce(poll="", round="")
        found = self.task.judge(self.right, self.airflow)
        assert found.run
        self.step, self.inner = "played", Viewer(found.run, explained(found), self.task.view)
        self.inner.on_play()

    def on_hands(self, text: str, place: str) -> None:
        name, _, state = place.partition(" ")
        count = int(text) if text.strip().isdecimal() else 0
        self.hands[self.rounds[-1]][name, state] = count

    def votes(self, of_round: str) -> Votes:
        """Each learner's last vote counts."""
        if not self.room:
            return self.hands[of_round]
        own = ([e for e in each.entries if e.poll == of_round] for each in self.room.learners)
        answers = [entries[-1].answer for entries in own if entries]
        return Counter((n, str(answer.get(n))) for answer in answers for n in self.task.ask)

    def options(self, name: str) -> list[str]:
        """The states to ask the room about. If one that is not final is right, all are."""
        usual = [s for s in states_for(name) if s in FINAL or (name == DAG_RUN and s == RUNNING)]
        is_plain = all(state in (*FINAL, RUNNING) for state in self.right.values())
        return usual if is_plain and self.right[name] in usual else states_for(name)

    def _table(self) -> str:
        """A row for each thing that is asked about, and a column for each state."""
        ask, votes = self.task.ask, [self.votes(each) for each in self.rounds]
        offered = {state for name in ask for state in self.options(name)}
        offered |= {state for each in votes for _, state in +each}
        states = [state for state in states_for("a task") if state in offered]
        rows = []
        for name, (number, each) in product(ask, enumerate(votes, 1)):
            is_open = self.step == "voting" and number == len(votes)
            cell = hands if is_open else bar
            if is_open or self.step == "spread":
                cells = [cell(each, name, s) if s in states_for(name) else "" for s in states]
                rows.append([f"Vote {number}", html(subject(name)), *cells])
        return table(["Vote", "On", *map(badge, states)], rows)

    def choices(self) -> dict[Any, Choice]:
        return self.inner.choices()

    def page(self) -> Page:
        if self.room:
            self.room.read()
        page = self.inner.page()
        above = f"<div class='tl-large'>{statements.statement(self.task, self.airflow)}</div>"
        if self.step == "played":
            status = f"<b>The answer:</b> {html(self.answer_words)} {html(self.task.reason)}"
            return page._replace(above=above, status=status)
        counts = ""
        if self.step == "voting" and self.room:
            first, learners = self.task.ask[0], counted(len(self.room.learners), "learner")
            count = sum(n for (name, _), n in self.votes(self.rounds[-1]).items() if name == first)
            counts = f"<b>{count} of {learners} voted.</b> Vote with Check in this exercise."
        elif self.step != "ready":
            counts = self._table()
        asked = listing([subject(name) for name in self.task.ask])
        return page._replace(
            above=above,
            bar=f"<span class='tl-large'>Say the state of {html(asked)}.</span>",
            below=f"<div class='tl-large tl-whole'>{counts}</div>{self._buttons()}",
        )

    def _buttons(self) -> str:
        if self.step == "ready":
            return parts.button("Open the vote", "open", look="primary")
        if self.step == "voting":
            return parts.button("Show the spread", "spread", look="primary")
        if len(self.rounds) > 1:
            return parts.button("Play the run", "played", look="primary")
        again = parts.button("Pairs have talked: vote again", "open", look="primary")
        return again + parts.button("Play the run", "played")


def hands(votes: Votes, name: str, state: str) -> str:
    return counter(f"{name} {state}", "hands", votes[name, state])


def bar(votes: Votes, name: str, state: str) -> str:
    total = sum(count for (of, _), count in votes.items() if of == name)
    count = votes[name, state]
    return f"<meter aria-hidden='true' max='{total or 1}' value='{count}'></meter> {count}"


def poll(name: str, folder: str | Path | None = None) -> Panel[Any]:
    """Project a prediction as a poll. Learners who joined the class's `folder` vote with Check.

    With no folder, you type in a show of hands.
    """
    if not isinstance(task := find(name), Predict):
        raise LabError(f"Only a prediction can be a poll, and {name} is none.")
    room = None if folder is None else Room([folder])
    panel = Panel(Poll(task, room), "trigger-lab-exercise")
    return follow(panel, room.look) if room else panel
