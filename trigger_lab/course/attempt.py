"""A learner's work on one exercise: what Check, Hint and Solution do, and what counts."""

from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any

from ..why.words import counted
from . import progress, sharing
from .exercises import Answer, Exercise, Feedback, Mystery, Predict
from .progress import SOLVED, Entry, Standing
from .repairs import Change
from .variants import variant

REST = 12  # hours from seeing an answer until the very same question counts again


class Attempt:
    """`asked` is the question of round `number`, and `feedback` the verdict on screen.

    Round 0 asks the exercise. Once its answer was shown, a later round can still solve it: with a
    variant at once, or else with the same question after a rest.
    """

    def __init__(self, exercise: Exercise, drill: str = "") -> None:
        self.exercise, self.drill = exercise, drill
        self.airflow = exercise.airflow or progress.my_airflow()
        self._read_history()
        self.trouble = "" if self.is_solved else progress.damage()  # or why it was not saved
        self._variants: dict[int, Predict | None] = {}
        self._ask(max((entry.variant for entry in self.history if not entry.drill), default=0))

    def _ask(self, number: int) -> None:
        self.asked, self.number = self._variant(number) or self.exercise, number
        self.feedback, self.solution, self.hints_shown = Feedback(None, ""), "", 0
        self.is_recalled = False

    def _variant(self, number: int) -> Predict | None:
        task = self.exercise
        if not number or not isinstance(task, Predict):
            return None
        if number not in self._variants:
            self._variants[number] = variant(task, task.name, task.ask, number, self.airflow)
        return self._variants[number]

    @property
    def standing(self) -> Standing:
        return progress.standing(self.history)

    @property
    def is_solved(self) -> bool:
        return self.standing in SOLVED

    @property
    def entries(self) -> list[Entry]:
        """What has happened to the question on screen."""
        return [entry for entry in self.history if entry.variant == self.number]

    @property
    def was_shown(self) -> bool:
        return progress.was_shown(self.history, self.number)

    @property
    def is_spoilt(self) -> bool:
        """Whether only a new round can solve the exercise."""
        return self.was_shown and self.standing is Standing.SEEN and not self.drill

    @property
    def next_number(self) -> int:
        return 1 + max((entry.variant for entry in self.history), default=0)

    @property
    def has_variant(self) -> bool:
        return self._variant(self.next_number) is not None

    @property
    def hours_to_wait(self) -> int:
        """Until the same question may be asked again."""
        now = datetime.now(UTC)
        ages = [entry.age(now) for entry in self.history if entry.event in ("solution", "vote")]
        return max(0, ceil(REST - min(ages, default=timedelta.max) / timedelta(hours=1)))

    @property
    def has_next_round(self) -> bool:
        return not self.hours_to_wait or self.has_variant

    @property
    def solution_costs(self) -> bool:
        """Whether Solution would keep the learner from solving the exercise today."""
        is_free = self.is_solved or self.was_shown or self.drill or self.is_held
        return not (is_free or self.has_variant)

    @property
    def is_held(self) -> bool:
        notices = sharing.notices()
        return bool(notices.get("hold") or notices.get("poll") == self.exercise.name)

    @property
    def follow_up(self) -> Exercise | None:
        """A mystery's repair, once its cause is known."""
        is_known = self.is_solved or self.was_shown
        return self.exercise.then if isinstance(self.exercise, Mystery) and is_known else None

    def last_answer(self) -> Entry | None:
        """The last right answer, or else the last one tried."""
        checks = [entry for entry in self.entries if entry.event == "check"]
        return max(reversed(checks), key=lambda entry: entry.right, default=None)

    def saved_code(self, cell: str) -> str:
        """The last answer as a cell's text, if this `cell` is reset or has lost a right answer."""
        entry, task = self.last_answer(), self.exercise
        if not entry or not isinstance(task, Change) or entry.code.strip() == cell.strip():
            return ""
        is_reset = cell.strip() in ("", str(task.dag).strip())
        return task.cell(entry.code) if entry.code and (entry.right or is_reset) else ""

    def recall(self, answer: Answer) -> None:
        """On opening a solved exercise: say so only if what is on screen is still right."""
        found = self.asked.judge(answer, self.airflow)
        self.feedback, self.is_recalled = found if found.right else Feedback(None, ""), True

    def remark(self) -> str:
        """What the verdict on screen means for the course map."""
        if self.feedback.right and not self.is_solved:
            why = "It does not count as solved: you saw the answer, or used up the tries."
            return f"{why} {self._way_back()}" if self.is_spoilt else why
        if self.is_spoilt:
            return self._way_back()
        if not self.is_recalled:
            return ""
        if self.feedback.right:
            return "You have solved this one."
        return "You solved this earlier, but with another answer than this one."

    def _way_back(self) -> str:
        if self.has_variant:
            return "To solve this exercise, try a fresh variant."
        if not self.hours_to_wait:
            return "To solve this exercise, press Start again."
        wait = counted(self.hours_to_wait, "hour")
        return f"To solve this exercise, come back in {wait} and press Start again."

    def check(self, answer: Answer) -> None:
        self._read_history()  # another panel may ask the same exercise
        found, notices = self.asked.judge(answer, self.airflow), sharing.notices()
        self.feedback, self.solution, self.is_recalled = found, "", False
        if found.right is None:
            return
        kept: dict[str, Any] = {"right": found.right, "code": answer.get("code")}
        kept["answer"] = {k: self.asked.kept(answer[k]) for k in answer if k not in ("dag", "code")}
        if notices.get("poll") == self.exercise.name and not self.number:
            self._vote(kept, str(notices.get("round") or ""))
            return
        if not self._repeats(kept):
            self.record("check", **kept, told="" if found.right else found.text)
        if found.right or not self.asked.MISSES:
            return
        misses = sum(entry.event == "check" and not entry.right for entry in self.entries)
        # A later round, like a drill's question, has one try: else it could be clicked through.
        allowed = 1 if self.number or self.drill else self.asked.MISSES
        if misses >= allowed and not notices.get("hold"):
            self._show()
            return
        if misses >= allowed and not self.was_shown:
            self.record("solution")  # it is held back, but more guesses would find it
        left = " You have one more try." if misses == allowed - 1 else ""
        self.feedback = Feedback(False, f"{found.text} {self.asked.nudge(found.explain)}{left}")

    def _repeats(self, kept: dict[str, Any]) -> bool:
        """The same answer twice is one try."""
        checks = [entry for entry in self.entries if entry.event == "check"]
        if not checks or (checks[-1].airflow, checks[-1].drill) != (self.airflow, self.drill):
            return False
        last = {"right": checks[-1].right, "answer": checks[-1].answer}
        return kept == last | {"code": checks[-1].code or None}

    def _vote(self, kept: dict[str, Any], poll: str) -> None:
        if poll:
            self.record("vote", **kept, poll=poll)
        text = "Your vote is in. You can change it." if poll else "The vote is closed for now."
        again = "Press Check again in a second vote, and once the room has seen the run."
        self.feedback = Feedback(None, f"{text} {again}")

    def hint(self) -> None:
        if self.hints_shown < len(self.asked.hints):
            self.hints_shown += 1
            self.record("hint")

    def reveal(self) -> None:
        """Solution. From now on, only a later round can solve the exercise."""
        self.is_recalled = False
        if self.is_held:
            self.feedback = Feedback(None, "Your instructor is holding Solution back for now.")
        elif isinstance(self.asked, Change):  # its solution has no evidence to show
            self._show()
            self.feedback = Feedback(None, self.asked.reason)
        else:
            self.feedback = self.asked.judge(self._show(), self.airflow)._replace(right=None)

    def next_round(self) -> None:
        if self.has_next_round:
            self._ask(self.next_number)

    def forget_verdict(self) -> None:
        """The answer has changed, and a verdict on another one would mislead."""
        self.feedback, self.solution, self.is_recalled = Feedback(None, ""), "", False

    def _show(self) -> Answer:
        answer, self.solution = self.asked.solve(self.airflow)
        if not self.was_shown:
            self.record("solution")
        return answer

    def record(self, event: str, **more: Any) -> None:
        more |= {"exercise": self.exercise.name, "event": event, "airflow": self.airflow}
        more |= {"variant": self.number, "drill": self.drill}
        filled = {key: value for key, value in more.items() if value or key == "right"}
        self.trouble = progress.save(**filled) or sharing.share()
        self._read_history()

    def _read_history(self) -> None:
        self.history = progress.histories().get(self.exercise.name, [])
