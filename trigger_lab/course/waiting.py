"""What an exercise shows on opening, while the learner's code in its cell has not been run."""

from typing import Any

from ..panels import parts
from ..panels.model import Model, Page
from ..panels.panel import Panel
from .attempt import ANOTHER_ANSWER, STILL_RIGHT, Attempt
from .exercises import Exercise, Feedback
from .lessons import find
from .markup import render
from .sheets import RESTORE
from .statements import statement

RUN_IT = "Your code has not run yet. To continue, click its cell and press Shift+Enter."


class Waiting(Model):
    """All that it says comes from the progress file. `code` is only compared, as text."""

    def __init__(self, attempt: Attempt, code: str) -> None:
        self.attempt, self.code = attempt, code

    def on_restore(self, filled: str = "") -> None:
        if filled:
            self.code = self.attempt.saved_code(self.code).partition("\n")[2]

    def standing(self) -> Feedback:
        """Whether the code in the cell is known to be right, and what to say about it."""
        attempt, last = self.attempt, self.attempt.last_answer()
        is_checked = last is not None and last.code.strip() == self.code.strip()
        if attempt.is_solved and is_checked:
            return Feedback(True, STILL_RIGHT)
        if attempt.is_solved:
            return Feedback(None, ANOTHER_ANSWER)
        if attempt.needs_next_round:
            return Feedback(None, f"You have seen the solution. {attempt.remark()}")
        if last and is_checked:
            return Feedback(None, f"Not solved yet. Your last check said: {last.told}")
        return Feedback(None, "Not solved yet. You have not checked this code.")

    def page(self) -> Page:
        attempt, saved = self.attempt, self.attempt.saved_code(self.code)
        return Page(
            above=statement(attempt.asked, attempt.airflow),
            bar=parts.note(RUN_IT),
            below=parts.cell_button(RESTORE, "restore", saved) if saved else "",
            status=render("verdict", feedback=self.standing()) + parts.warning(attempt.trouble),
        )


def waiting(name: str, code: str) -> Panel[Any]:
    """The question of one of the course's exercises, and how far the learner is with it."""
    task = find(name)
    assert isinstance(task, Exercise)
    return Panel(Waiting(Attempt(task), code), "trigger-lab-exercise")
