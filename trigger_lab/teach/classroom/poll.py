"""A prediction on the projector, as a poll. course/notices.py has its steps, and keeps them."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ...course import notices, progress, statements
from ...course.cases import TASK_STATES, states_for
from ...course.exercises import Predict
from ...course.following import follow
from ...course.lessons import find
from ...course.markup import NOTHING, counter, table, words
from ...course.notices import Step
from ...dag.errors import LabError
from ...panels import parts
from ...panels.model import Model, Page
from ...panels.panel import Panel
from ...panels.viewer import Viewer
from ...pictures.style import badge
from ...why.words import counted, listing
from .files import Room, look_at

# Every button keeps its place, so a second click never lands on the next step.
BUTTONS = [
    ("Open the vote", "open", {Step.READY, Step.ENDED}),
    ("Show the spread", "spread", {Step.VOTING}),
    ("Vote again", "open", {Step.SPREAD}),
    ("Play the run", "played", {Step.SPREAD, Step.ENDED}),
]
OFF = Markup("<button class='tl-button' data-act='off' aria-disabled='true'>{}</button>")
LARGE = Markup("<div class='tl-large'>{}</div>")
ROW = Markup("<div class='tl-row tl-steps-of-poll'>{} <span role='status'>{}</span></div>")
COUNTS = Markup("<div class='tl-whole' tabindex='0'>{}</div>")
SHARE = Markup("<span class='tl-share'>{} {}</span> ")
BAR = Markup("<meter aria-hidden='true' max='{total}' value='{count}'></meter> <b>{count}</b>")
ANSWER = Markup("<b>The answer:</b> {} {}")
MOST = 3  # states in one cell of the spread. More would not fit on a projector.
NEXT = {
    Step.READY: "Predict the state of {asked}.",
    Step.VOTING: "Vote {number} is open, on {asked}.",
    Step.SPREAD: "Vote {number} is closed. Discuss it in pairs.",
    Step.ENDED: "This poll has ended. To start a new one, open the vote.",
}


class Poll(Model):
    """With no `room`, the instructor types the counts, and the notebook's folder keeps them."""

    inner: Viewer

    def __init__(self, name: str, room: Room | None) -> None:
        exercise = find(name)
        if not isinstance(exercise, Predict):
            raise LabError(f"Only a prediction can be a poll, and {name} is not a prediction.")
        self.exercise, self.room = exercise, room
        self.folder = room.folders[0] if room else Path.cwd()
        self.airflow = exercise.airflow or progress.my_airflow()
        self.state, self.trouble = notices.Poll(), ""
        self._hide_the_run()

    def _hide_the_run(self) -> None:
        run = self.exercise.play(self.exercise.scenario(self.airflow))
        self.inner, self.answer = Viewer(run, views=["graph"], hidden=run.plan.tasks), ""

    def _move(self, move: str) -> bool:
        """Whether the class has it."""
        try:
            notices.move_poll(self.folder, self.exercise.name, move)
        except LabError as error:
            self.trouble = f"Nothing has changed. {error}"
        return not self.trouble

    def act(self, name: str, *values: str) -> None:
        self.trouble = ""
        super().act(name, *values)

    def on_open(self) -> None:
        self._move("open")

    def on_spread(self) -> None:
        self._move("spread")

    def on_played(self) -> None:
        if self.state.step in (Step.SPREAD, Step.ENDED) and self._move("end"):
            right, self.answer = self.exercise.solve(self.airflow)
            found = self.exercise.judge(right, self.airflow)
            assert found.run
            self.inner = Viewer(found.run, found.task_id, self.exercise.view)
            self.inner.on_play()

    def on_hands(self, text: str, label: str) -> None:
        now, count = notices.read(self.folder), int(text) if text.strip().isdecimal() else 0
        state = now.poll(self.exercise.name)
        if state.step is Step.VOTING:
            state = replace(state, hands=state.hands | {f"{state.rounds[-1]} {label}": count})
            notices.write(self.folder, now.with_poll(self.exercise.name, state))

    def votes(self, vote: str, name: str) -> Counter[str]:
        """For each state, how many gave it for this task or the run, in that round."""
        if not self.room:
            states = states_for(self.exercise.task_of(name))
            return Counter({s: self.state.hands.get(f"{vote} {name} {s}", 0) for s in states})
        last = {
            learner.name: str(entry.answer.get(name))
            for learner in self.room.learners
            for entry in learner.histories.get(self.exercise.name, [])
            if entry.poll and self.state.round_of(entry.poll) == vote
        }
        return Counter(last.values())

    def _spread(self, vote: str, name: str) -> Markup:
        votes = +self.votes(vote, name)
        top = {state: count for state, count in votes.most_common(MOST) if state in TASK_STATES}
        bars = {state: BAR.format(total=votes.total(), count=top[state]) for state in top}
        others = votes.total() - sum(top.values())
        return _by_state(bars) + (f"other: {others}" if others else "") or Markup("no votes")

    def _boxes(self, vote: str, name: str) -> Markup:
        votes = self.votes(vote, name)
        return _by_state({s: counter(f"{name} {s}", "hands", n) for s, n in votes.items()})

    def _counts(self) -> Markup:
        """A row for each thing that is asked about, and a column for each of the last two votes."""
        shown, cell = list(enumerate(self.state.rounds, 1))[-2:], self._spread
        if self.state.step is Step.VOTING:
            shown, cell = [] if self.room else shown[-1:], self._boxes
        if not shown or self.answer:
            return NOTHING
        rows = [
            [words(self.exercise.subject(name)), *(cell(vote, name) for _, vote in shown)]
            for name in self.exercise.ask
        ]
        return COUNTS.format(table(["State", *(f"Vote {n}" for n, _ in shown)], rows))

    def _news(self) -> Markup:
        state, ask = self.state, self.exercise.ask
        asked = listing([self.exercise.subject(name) for name in ask])
        text = NEXT[state.step].format(asked=asked, number=len(state.rounds))
        if state.step is Step.VOTING and self.room:
            voters = self.votes(state.rounds[-1], ask[0]).total()
            text += f" {voters} of {counted(len(self.room.learners), 'learner')} voted."
        return words(text)

    def _buttons(self) -> Markup:
        look = "" if self.state.step is Step.ENDED else "primary"
        return NOTHING.join(
            Markup(parts.button(text, act, look=look))
            if self.state.step in on
            else OFF.format(text)
            for text, act, on in BUTTONS
        )

    def _read(self) -> str:
        """If the folder is away, this says so, and what was read last stays on screen."""
        try:
            self.state = notices.read(self.folder).poll(self.exercise.name)
        except LabError as error:
            return f"{error} No vote is lost."
        if self.room and self.state.rounds:
            self.room.read()
        if self.answer and self.state.step is not Step.ENDED:
            self._hide_the_run()
        return ""

    def page(self) -> Page:
        away = self._read()
        page, warning = self.inner.page(), parts.warning(self.trouble or away)
        question = Markup(statements.statement(self.exercise, self.airflow))
        page = page._replace(above=LARGE.format(question), status=warning)
        bar = str(ROW.format(self._buttons(), "" if self.answer else self._news()))
        if self.answer:
            answer = ANSWER.format(words(self.answer), words(self.exercise.reason))
            return page._replace(bar=bar + page.bar, status=str(answer) + warning)
        return page._replace(bar=bar + str(self._counts()))


def _by_state(cells: dict[str, Markup]) -> Markup:
    return NOTHING.join(SHARE.format(Markup(badge(state)), cell) for state, cell in cells.items())


def poll(name: str, folder: str | Path | None = None) -> Panel[Any]:
    """Project a prediction as a poll. Learners who joined the class `folder` vote with Check.

    With no folder, you type in a show of hands.
    """
    model = Poll(name, None if folder is None else Room([folder]))
    return follow(Panel(model), lambda: look_at(model.room.folders if model.room else []))
