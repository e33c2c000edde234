"""A prediction in a class: while its poll is open, a ballot takes its place. See notices.py."""

from ..panels import parts
from ..panels.model import Model, Page
from . import progress, sharing
from .attempt import Attempt
from .exercises import Predict
from .notices import Step
from .progress import Entry, Event, Standing
from .sheets import PredictSheet

OPEN = "<b>Vote {} is open.</b> Pick your answer, then press Check to send it as your vote."
VOTED = "<b>Your vote is in.</b> To change it, pick another answer and press Check."
CHANGED = "<b>This answer is not sent yet.</b> Press Check to replace your vote with it."
KEPT = "<b>Your vote is saved.</b> It will be sent when the class folder can be reached."
CLOSED = "<b>The vote is closed for now.</b> You will see the answer when the poll ends."


class Ballot(PredictSheet):
    """The exercise's own question with no verdict, whatever the learner did with it before."""

    def __init__(self, exercise: Predict) -> None:
        self.attempt = Attempt(exercise)
        self.attempt.start_round(0)
        self.airflow = self.attempt.airflow
        self.start(exercise)
        for vote in self._votes(self.attempt.poll.rounds)[-1:]:
            self.restore(vote)

    def _votes(self, rounds: tuple[str, ...]) -> list[Entry]:
        history = progress.histories().get(self.exercise.name, [])
        return [entry for entry in history if entry.event == Event.VOTE and entry.poll in rounds]

    def act(self, name: str, *values: str) -> None:
        """The exercise's other buttons can stay on screen for a moment after the poll opens."""
        if name not in ("hint", "solution", "ask_for_solution", "variant"):
            super().act(name, *values)

    def on_check(self) -> None:
        poll = self.attempt.poll
        if poll.step is Step.VOTING:
            self.attempt.vote(self.answer(), poll.rounds[-1])

    def buttons(self) -> str:
        return parts.button("Check", "check", look="primary")

    def status(self) -> str:
        poll, attempt = self.attempt.poll, self.attempt
        votes = self._votes(poll.rounds[-1:])
        if poll.step is not Step.VOTING:
            return CLOSED
        if attempt.feedback.text:
            return parts.warning(attempt.feedback.text)
        if not votes:
            return OPEN.format(len(poll.rounds))
        if votes[-1].answer != self.answer():
            return CHANGED
        return KEPT if sharing.share() else VOTED


class Polled(Model):
    """Holds the exercise or its ballot, as the notices say."""

    inner: PredictSheet

    def __init__(self, sheet: PredictSheet, exercise: Predict) -> None:
        self.inner, self.exercise = sheet, exercise
        self._follow_the_poll()

    def _follow_the_poll(self) -> None:
        self.notices, before = sharing.my_notices(), self.inner
        poll = self.notices.poll(self.exercise.name)
        if poll.is_open and not isinstance(before, Ballot):
            self.inner = Ballot(self.exercise)
            is_blank = not any(self.inner.picks.values())
            if is_blank and _standing(before) is Standing.NEW:  # such picks give nothing away
                for key, state in before.picks.items():
                    self.inner.enter(key, state)
        elif not poll.is_open and isinstance(before, Ballot):
            self.inner = PredictSheet(Attempt(self.exercise))
        if poll.step is Step.ENDED:
            self._judge_the_last_vote()

    def _judge_the_last_vote(self) -> None:
        sheet, attempt = self.inner, self.inner.attempt
        is_due = _standing(sheet) is Standing.TRIED and attempt.round == 0
        if is_due and attempt.history[-1].event == Event.VOTE:
            sheet.restore(attempt.history[-1])
            attempt.reveal(sheet.answer())
            sheet.show(attempt.feedback)

    def act(self, name: str, *values: str) -> None:
        self._follow_the_poll()
        super().act(name, *values)

    def page(self) -> Page:
        self._follow_the_poll()
        return super().page()


def _standing(sheet: PredictSheet) -> Standing:
    return progress.standing(sheet.attempt.history)
