"""A learner's work on one exercise, as a state machine. Each button is a method of `Attempt`.

An exercise is asked in rounds. Round 0 asks its own question. A later round asks a variant, or,
if there is none, the same question after a rest. The progress file gives the round's `Phase`:

    phase    event                                          next phase
    OPEN     Check, right                                   SOLVED
    OPEN     Check, wrong, with a try left; Hint            OPEN
    OPEN     Check, wrong, on the last try; Solution        SHOWN
    OPEN     a wrong vote, unless a right one follows it    SHOWN
    SHOWN    Check, right or wrong; Hint; Solution          SHOWN
    SHOWN    Try a fresh variant; Start again               OPEN, in the next round
    SOLVED   any                                            SOLVED

The instructor's notices give the `Mode`, which changes what the buttons do:

    mode     Check                                          Solution
    FREE     gives a verdict                                shows the answer
    HOLD     the same, but the last miss shows no answer    is refused
    POLL     is refused. voting.py shows a ballot instead   is refused
    UNSURE   is refused, since a poll may be open           is refused

`Screen` is what the last button has put on screen. Each button makes a new one, and it is not
stored. `progress.standing` sums all rounds up for the course map.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from math import ceil
from typing import Any

from ..why.words import counted
from . import progress, sharing
from .exercises import Answer, Exercise, Feedback, Mystery, Predict
from .notices import Poll
from .progress import SOLVED, Entry, Event
from .repairs import Change
from .variants import variant

REST = 12  # hours from seeing an answer until the very same question counts again
NO_VERDICT = Feedback(None, "")
NOT_COUNTED = "It does not count as solved: you saw the answer, or used up the tries."
STILL_RIGHT = "You have solved this one."
ANOTHER_ANSWER = "You solved this earlier, but with another answer than this one."


class Phase(Enum):
    OPEN = auto()  # a right answer would solve the exercise
    SHOWN = auto()  # the learner knows this round's answer, so it does not count
    SOLVED = auto()  # in this round or in an earlier one


class Mode(Enum):
    FREE = auto()
    HOLD = auto()  # Solution is held back, in all exercises
    POLL = auto()  # this exercise is an open poll
    UNSURE = auto()  # it could be one, and the class folder is away


REFUSED = {
    Mode.HOLD: "Your instructor is holding Solution back for now.",
    Mode.POLL: "Your class is voting on this question. Open it in its lesson to vote.",
    Mode.UNSURE: "The class folder cannot be reached, and your class may be voting on this "
    f"question. Try again in a moment. After {sharing.PATIENCE} minutes, this exercise works "
    "without the class.",
}


@dataclass(frozen=True)
class Screen:
    feedback: Feedback = NO_VERDICT
    solution: str = ""  # the words of the right answer, while they are shown
    shows_hints: bool = False
    asks_if_sure: bool = False  # before a Solution that would cost a rest
    is_recalled: bool = False  # a solved exercise has just been opened


class Attempt:
    """`asked` is the question of the present `round`. `drill` is its place in a drill, if any."""

    _judged: tuple[Answer, Feedback] | None

    def __init__(self, exercise: Exercise, drill: str = "") -> None:
        self.exercise, self.drill = exercise, drill
        self.airflow = exercise.airflow or progress.my_airflow()
        self.history: list[Entry] = []
        self._read_history()
        self.trouble = "" if self.is_solved else progress.damage()  # or why it was not saved
        self._variants: dict[int, Predict | None] = {}
        self.start_round(max((e.variant for e in self.history if not e.drill), default=0))

    # The buttons

    def check(self, answer: Answer) -> None:
        if (mode := self.mode) in (Mode.POLL, Mode.UNSURE):
            self.screen = Screen(Feedback(None, REFUSED[mode]))
            return
        self._read_history()  # another panel may ask the same exercise
        found = self.judge(answer)
        self.screen = Screen(found)
        if found.right is None:
            return
        given = self._as_entry(answer, found.right)
        if found.right:
            self._record_check(given)
        else:
            self._record_check(replace(given, told=found.text, goal=found.goal))
            self._after_a_miss(found)

    def vote(self, answer: Answer, poll_round: str) -> None:
        found = self.asked.judge(answer, self.airflow)
        self.screen = Screen(found if found.right is None else NO_VERDICT)
        if found.right is not None:
            self.record(Event.VOTE, replace(self._as_entry(answer, found.right), poll=poll_round))

    def reveal(self, answer: Answer) -> None:
        """A poll has ended, and this was the last vote."""
        found = self.asked.judge(answer, self.airflow)
        if found.right:
            self.check(answer)
        else:
            self._record_shown()
            self.screen = Screen(found, solution=self.asked.solve(self.airflow)[1])

    def hint(self) -> None:
        if self.hints_shown < len(self.asked.hints):
            self.hints_shown += 1
            self.record(Event.HINT)
        self.screen = Screen(shows_hints=True)

    def ask_if_sure(self, asks: bool) -> None:
        self.screen = replace(self.screen, asks_if_sure=asks)

    def show_solution(self) -> None:
        if (mode := self.mode) is not Mode.FREE:
            self.screen = Screen(Feedback(None, REFUSED[mode]))
            return
        answer, words = self.asked.solve(self.airflow)
        self._record_shown()
        if isinstance(self.asked, Change):  # its solution has no evidence to show
            found = Feedback(None, self.asked.reason)
        else:
            found = self.asked.judge(answer, self.airflow)._replace(right=None)
        self.screen = Screen(found, solution=words)

    def next_round(self) -> None:
        if self.has_next_round:
            self.start_round(self._next_round)

    def forget_verdict(self) -> None:
        """The answer has changed, and a verdict on another one would mislead."""
        self.screen = Screen(shows_hints=self.screen.shows_hints)

    def recall(self, answer: Answer) -> None:
        """On opening a solved exercise: say so only if what is on screen is still right."""
        found = self.judge(answer)
        self.screen = Screen(found if found.right else NO_VERDICT, is_recalled=True)

    # The steps of those buttons

    def judge(self, answer: Answer) -> Feedback:
        """The verdict on an answer. The last one is kept, since it may have taken many runs."""
        if self._judged is None or self._judged[0] != answer:
            self._judged = dict(answer), self.asked.judge(answer, self.airflow)
        return self._judged[1]

    def start_round(self, number: int) -> None:
        self.round, self.asked = number, self._variant(number) or self.exercise
        self.screen, self.hints_shown = Screen(), 0
        self._judged = None

    def _after_a_miss(self, found: Feedback) -> None:
        tries_left = self._tries_left()
        if tries_left is None:
            return
        if tries_left <= 0 and self.mode is Mode.FREE:
            self._record_shown()
            self.screen = Screen(found, solution=self.asked.solve(self.airflow)[1])
            return
        if tries_left <= 0 and self.phase is Phase.OPEN:
            self.record(Event.NO_TRIES)  # more guesses would find the answer that is held back
        text = f"{found.text} {self.asked.nudge(found.task_id)}"
        if tries_left == 1:
            text += " You have one more try."
        self.screen = Screen(Feedback(False, text))

    def _tries_left(self) -> int | None:
        """None if this kind of exercise has no limit."""
        if self.asked.MISSES is None:
            return None
        # A later round, like a drill's question, has one try: else it could be clicked through.
        tries = 1 if self.round or self.drill else self.asked.MISSES
        return tries - sum(not entry.right for entry in self._checks())

    def _variant(self, number: int) -> Predict | None:
        asked = self.exercise
        if number == 0 or not isinstance(asked, Predict):
            return None
        if number not in self._variants:
            self._variants[number] = variant(asked, asked.name, asked.ask, number, self.airflow)
        return self._variants[number]

    # The state

    @property
    def phase(self) -> Phase:
        if self.is_solved:
            return Phase.SOLVED
        return Phase.SHOWN if progress.is_over(self.history, self.round) else Phase.OPEN

    @property
    def mode(self) -> Mode:
        notices = sharing.my_notices()
        if notices.poll(self.exercise.name).is_open:
            return Mode.POLL
        if notices.is_stale and isinstance(self.exercise, Predict):
            return Mode.UNSURE
        return Mode.HOLD if notices.hold else Mode.FREE

    @property
    def poll(self) -> Poll:
        return sharing.my_notices().poll(self.exercise.name)

    @property
    def feedback(self) -> Feedback:
        return self.screen.feedback

    @property
    def is_solved(self) -> bool:
        return progress.standing(self.history) in SOLVED

    @property
    def needs_next_round(self) -> bool:
        return self.phase is Phase.SHOWN and not self.drill

    @property
    def _next_round(self) -> int:
        return 1 + max((entry.variant for entry in self.history), default=0)

    @property
    def has_variant(self) -> bool:
        return self._variant(self._next_round) is not None

    @property
    def hours_to_wait(self) -> int:
        """Until the same question may be asked again."""
        now = datetime.now(UTC)
        ages = [e.age(now) for e in self.history if e.event in progress.END_A_ROUND]
        return max(0, ceil(REST - min(ages, default=timedelta.max) / timedelta(hours=1)))

    @property
    def has_next_round(self) -> bool:
        return not self.hours_to_wait or self.has_variant

    @property
    def solution_costs(self) -> bool:
        """Whether Solution would keep the learner from solving the exercise today."""
        ends_the_round = self.phase is Phase.OPEN and self.mode is Mode.FREE
        return ends_the_round and not self.drill and not self.has_variant

    @property
    def follow_up(self) -> Exercise | None:
        """A mystery's repair, once its cause is known."""
        if isinstance(self.exercise, Mystery) and self.phase is not Phase.OPEN:
            return self.exercise.then
        return None

    def remark(self) -> str:
        """What the verdict on screen means for the course map."""
        if self.feedback.right and not self.is_solved:
            return f"{NOT_COUNTED} {self._how_to_solve()}".strip()
        if self.screen.is_recalled:
            return STILL_RIGHT if self.feedback.right else ANOTHER_ANSWER
        return self._how_to_solve()

    def _how_to_solve(self) -> str:
        if not self.needs_next_round:
            return ""
        if self.has_variant:
            return "To solve this exercise, try a fresh variant."
        if not self.hours_to_wait:
            return "To solve this exercise, press Start again."
        wait = counted(self.hours_to_wait, "hour")
        return f"To solve this exercise, come back in {wait} and press Start again."

    # The progress file

    def last_answer(self) -> Entry | None:
        """The last right answer of this round, or else the last one tried."""
        return max(reversed(self._checks()), key=lambda entry: entry.right, default=None)

    def saved_code(self, cell: str) -> str:
        """The last answer as a cell's text, if this `cell` is reset or has lost a right answer."""
        entry, asked = self.last_answer(), self.exercise
        if not entry or not isinstance(asked, Change) or entry.code.strip() in ("", cell.strip()):
            return ""
        is_reset = cell.strip() in ("", str(asked.dag).strip())
        return asked.cell(entry.code) if entry.right or is_reset else ""

    def record(self, event: Event, given: Entry | None = None) -> None:
        """Save the event, with the answer that was `given` if there is one, and tell the class."""
        line: dict[str, Any] = {"exercise": self.exercise.name, "event": event}
        line |= {"airflow": self.airflow, "variant": self.round, "drill": self.drill}
        if given:
            line |= {key: getattr(given, key) for key in ("answer", "code", "told", "goal", "poll")}
        line = {key: value for key, value in line.items() if value}
        if given:
            line["right"] = given.right
        self.trouble = progress.save(**line) or sharing.share()
        self._read_history()

    def _as_entry(self, answer: Answer, right: bool) -> Entry:
        picks = {key: self.asked.kept(answer[key]) for key in answer if key not in ("dag", "code")}
        code = answer.get("code") or ""
        return Entry(airflow=self.airflow, drill=self.drill, right=right, answer=picks, code=code)

    def _record_check(self, given: Entry) -> None:
        """The same answer twice is one try."""
        checks = self._checks()
        if not checks or not _is_same_answer(checks[-1], given):
            self.record(Event.CHECK, given)

    def _record_shown(self) -> None:
        if not any(e.variant == self.round and e.event == Event.SOLUTION for e in self.history):
            self.record(Event.SOLUTION)

    def _checks(self) -> list[Entry]:
        """The answers of this round."""
        return [e for e in self.history if e.variant == self.round and e.event == Event.CHECK]

    def _read_history(self) -> None:
        self.history = progress.histories().get(self.exercise.name, [])


def _is_same_answer(one: Entry, other: Entry) -> bool:
    parts = ("airflow", "drill", "right", "answer", "code")
    return all(getattr(one, part) == getattr(other, part) for part in parts)
