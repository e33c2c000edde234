"""A prediction, projected as a poll: a vote, the spread, a second vote, and then the run.

    READY ──▶ VOTING ──▶ SPREAD ──▶ PLAYED
                 ▲──────────┘ once, when pairs have talked

From the first vote until the run is played, the learners' exercise is in `attempt.Mode.POLL`.
"""

import secrets
from collections import Counter
from enum import Enum, auto
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ...course import progress, sharing, statements
from ...course.cases import RUN_STATES, TASK_STATES, states_for
from ...course.exercises import Predict
from ...course.following import follow
from ...course.lessons import find
from ...course.markup import NOTHING, counter, table, words
from ...dag.errors import LabError
from ...dag.states import FINAL, RUNNING
from ...panels import parts
from ...panels.model import Choice, Model, Page
from ...panels.panel import Panel
from ...panels.viewer import Viewer
from ...pictures.style import badge
from ...why.words import counted, listing
from .files import Room

Votes = Counter[tuple[str, str]]  # by what is asked about, and the state
LARGE = Markup("<div class='tl-large'>{}</div>")
PROMPT = Markup("<span class='tl-large'>Say the state of {}.</span>")
COUNTS = Markup("<div class='tl-large tl-whole'>{}</div>")
TURNOUT = Markup("<b>{} of {} voted.</b> Vote with Check in this exercise.")
BAR = Markup("<meter aria-hidden='true' max='{total}' value='{count}'></meter> {count}")
ANSWER = Markup("<b>The answer:</b> {} {}")


class Step(Enum):
    READY = auto()
    VOTING = auto()  # the spread is hidden
    SPREAD = auto()  # the vote is closed, and its counts are shown
    PLAYED = auto()


class Poll(Model):
    """`rounds` has the id of each vote so far. With no `room`, `hands` holds the counts."""

    inner: Viewer

    def __init__(self, exercise: Predict, room: Room | None) -> None:
        self.exercise, self.room = exercise, room
        self.airflow = exercise.airflow or progress.my_airflow()
        self.rounds, self.hands = list[str](), dict[str, Votes]()
        self.step = Step.READY
        self.right, self.answer_words = exercise.solve(self.airflow)
        run = exercise.play(exercise.scenario(self.airflow))
        self.inner = Viewer(run, views=["graph"], hidden=run.plan.tasks)

    def _announce(self, **notices: str) -> None:
        if self.room:
            sharing.announce(self.room.folders[0], **notices)

    def on_open(self) -> None:
        vote = secrets.token_hex(4)
        self._announce(poll=self.exercise.name, round=vote)
        self.rounds.append(vote)
        self.step, self.hands[vote] = Step.VOTING, Counter()

    def on_spread(self) -> None:
        self._announce(round="")  # Check stays shut while pairs talk
        self.step = Step.SPREAD

    def on_played(self) -> None:
        self._announce(poll="", round="")
        found = self.exercise.judge(self.right, self.airflow)
        assert found.run
        self.step, self.inner = Step.PLAYED, Viewer(found.run, found.task_id, self.exercise.view)
        self.inner.on_play()

    def on_hands(self, text: str, label: str) -> None:
        boxes = {f"{name} {s}": (name, s) for name in self.exercise.ask for s in TASK_STATES}
        self.hands[self.rounds[-1]][boxes[label]] = int(text) if text.strip().isdecimal() else 0

    def votes(self, of_round: str) -> Votes:
        """Each learner's last vote counts."""
        if not self.room:
            return self.hands[of_round]
        own = ([e for e in each.entries if e.poll == of_round] for each in self.room.learners)
        answers = [entries[-1].answer for entries in own if entries]
        return Counter((n, str(answer.get(n))) for answer in answers for n in self.exercise.ask)

    def options(self, name: str) -> list[str]:
        """The states to ask the room about. If one that is not final is right, all are."""
        task_id = self.exercise.task_of(name)
        usual = [state for state in TASK_STATES if state in FINAL] if task_id else RUN_STATES
        is_plain = all(state in (*FINAL, RUNNING) for state in self.right.values())
        return usual if is_plain and self.right[name] in usual else states_for(task_id)

    def _columns(self) -> list[str]:
        """The states that the room is asked about, and any other that got a vote."""
        offered = {state for name in self.exercise.ask for state in self.options(name)}
        voted = {state for each in self.rounds for _, state in +self.votes(each)}
        return [state for state in TASK_STATES if state in offered | voted]

    def _table(self) -> Markup:
        """A row for each vote and each thing that is asked about, and a column for each state."""
        states, shown, cell = self._columns(), list(enumerate(self.rounds, 1)), bar
        if self.step is Step.VOTING:
            shown, cell = shown[-1:], hands
        rows = []
        for name in self.exercise.ask:
            possible = states_for(self.exercise.task_of(name))
            for number, vote in shown:
                votes = self.votes(vote)
                cells = [cell(votes, name, state) if state in possible else "" for state in states]
                rows.append([f"Vote {number}", words(self.exercise.subject(name)), *cells])
        return table(["Vote", "On", *(Markup(badge(state)) for state in states)], rows)

    def _counts(self) -> Markup:
        if self.step is Step.READY:
            return NOTHING
        if self.step is Step.VOTING and self.room:
            voters = turnout(self.votes(self.rounds[-1]), self.exercise.ask[0])
            return TURNOUT.format(voters, counted(len(self.room.learners), "learner"))
        return self._table()

    def choices(self) -> dict[Any, Choice]:
        return self.inner.choices()

    def page(self) -> Page:
        if self.room:
            self.room.read()
        page = self.inner.page()
        above = LARGE.format(Markup(statements.statement(self.exercise, self.airflow)))
        if self.step is Step.PLAYED:
            status = ANSWER.format(words(self.answer_words), words(self.exercise.reason))
            return page._replace(above=above, status=status)
        asked = listing([self.exercise.subject(name) for name in self.exercise.ask])
        below = COUNTS.format(self._counts()) + Markup(self._buttons())
        return page._replace(above=above, bar=PROMPT.format(words(asked)), below=below)

    def _buttons(self) -> str:
        if self.step is Step.READY:
            return parts.button("Open the vote", "open", look="primary")
        if self.step is Step.VOTING:
            return parts.button("Show the spread", "spread", look="primary")
        if len(self.rounds) > 1:
            return parts.button("Play the run", "played", look="primary")
        again = parts.button("Pairs have talked: vote again", "open", look="primary")
        return again + parts.button("Play the run", "played")


def turnout(votes: Votes, name: str) -> int:
    return sum(count for (about, _), count in votes.items() if about == name)


def hands(votes: Votes, name: str, state: str) -> Markup:
    return counter(f"{name} {state}", "hands", votes[name, state])


def bar(votes: Votes, name: str, state: str) -> Markup:
    return BAR.format(total=turnout(votes, name) or 1, count=votes[name, state])


def poll(name: str, folder: str | Path | None = None) -> Panel[Any]:
    """Project a prediction as a poll. Learners who joined the class's `folder` vote with Check.

    With no folder, you type in a show of hands.
    """
    exercise = find(name)
    if not isinstance(exercise, Predict):
        raise LabError(f"Only a prediction can be a poll, and {name} is none.")
    room = None if folder is None else Room([folder])
    panel = Panel(Poll(exercise, room), "trigger-lab-exercise")
    return follow(panel, room.look) if room else panel
