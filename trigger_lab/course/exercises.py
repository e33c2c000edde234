"""The exercises that ask a question about a run. The simulator judges every answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ..dag.errors import LabError, unknown
from ..dagfile.export import export
from ..engine.decide import decide
from ..engine.plan import Plan
from ..run import Run
from ..why.words import VERDICT, listing
from .cases import (
    DAG_RUN,
    OTHER_DAG,
    THE_DAG_RUN,
    Case,
    Settings,
    is_or_has,
    state,
    subject,
    task_of,
)

Answer = Mapping[str, Any]


class Feedback(NamedTuple):
    """What an exercise says to an answer."""

    right: bool | None  # None if nothing was judged
    text: str
    run: Run | None = None  # the evidence
    explain: str | None = None  # the name to explain in it
    goal: str = ""  # the words of the goal that was missed
    view: str | None = None  # the view that shows the evidence best

    @property
    def task_id(self) -> str | None:
        """The task to explain in the evidence, or None for the DAG run."""
        return task_of(self.explain, self.run.plan.dag) if self.run else None


@dataclass(kw_only=True)
class Exercise:
    """`mistakes` pairs a well-known wrong answer, or a part of one, with the belief behind it."""

    KIND: ClassVar[str]
    MISSES: ClassVar[int | None] = None  # after this many, the answer is shown
    name: str
    question: str
    misconception: str = ""
    hints: Sequence[str] = ()
    reason: str = ""
    mistakes: Sequence[tuple[Answer, str]] = ()
    airflow: str | None = None  # set only if the exercise is about that version

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        raise NotImplementedError

    def solve(self, airflow: str) -> tuple[Answer, str]:
        """A right answer, and the words for it."""
        raise NotImplementedError

    def verify(self, airflow: str) -> None:
        """Raise an error unless the starter fails and the solution passes."""
        if self.judge({}, airflow).right:
            raise LabError(f"{self.name} is solved before the learner does anything. Break it.")
        found = self.judge(self.solve(airflow)[0], airflow)
        if not found.right:
            raise LabError(f"The solution of {self.name} fails on Airflow {airflow}. {found.text}")

    def nudge(self, missed: str | None) -> str:
        """What to tell a learner who has missed this task (None: the run), and may try again."""
        return "Look at the evidence again."

    def kept(self, value: Any) -> Any:
        """A part of an answer as the progress file keeps it, whatever its label is."""
        if isinstance(value, list):
            return [self.kept(item) for item in value]
        return value if isinstance(value, str | int | float | None) else repr(value)

    def mistakes_in(self, has: Callable[[str, Any], bool]) -> list[tuple[Answer, str]]:
        """The known mistakes whose every part the answer has."""
        return [each for each in self.mistakes if all(has(*item) for item in each[0].items())]


def first_comment(mistakes: Sequence[tuple[Answer, str]]) -> str:
    return next((comment for _, comment in mistakes), "")


@dataclass(kw_only=True)
class Predict(Exercise, Case):
    """Commit to the states of `ask` (task ids, or "run"), then see the run."""

    KIND, MISSES = "Predict", 2
    ask: Sequence[str]
    timing_is_given: bool = False  # the question has the durations, so timing may decide a state
    told: Sequence[str] = ()  # the settings that the question states, so that nothing repeats them

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        """The text for a wrong answer never holds the right one."""
        if not all(answer.get(name) for name in self.ask):
            return Feedback(None, "Pick a state in every dropdown, then press Check.")
        run = self.play(self.scenario(airflow))
        missed = [name for name in self.ask if answer[name] != state(run, name)]
        if not missed:
            return Feedback(True, self.reason, run, self.explain or self.ask[0])
        text = " ".join(self._comment(answer, name) for name in missed)
        return Feedback(False, text, run, missed[0])

    def _comment(self, answer: Answer, missed: str) -> str:
        """A known mistake's comment goes with the first name in that mistake."""
        said = f"You said {answer[missed]} for {self.subject(missed)}."
        for mistake, comment in self.mistakes_in(lambda name, picked: answer[name] == picked):
            if next(iter(mistake)) == missed:
                return f"{said} {comment}"
        return said

    def nudge(self, missed: str | None) -> str:
        if missed is None:
            return "Work out how each task ends. Then ask which tasks decide the state of the run."
        return f"Look again at {subject(missed)}, and first work out any task upstream of it."

    def solve(self, airflow: str) -> tuple[Answer, str]:
        run = self.play(self.scenario(airflow))
        answer = {name: state(run, name) for name in self.ask}
        clauses = [f"{self.subject(name)} {is_or_has(answer[name])}" for name in answer]
        return answer, f"{listing(clauses, 9)}."

    def verify(self, airflow: str) -> None:
        if not self.ask:
            raise LabError(f"{self.name} asks nothing. Give ask=['a_task', 'run'].")
        run = self.play(self.scenario(airflow))
        self._verify_told(run)
        without_instance = [name for name in run.plan.tasks if not run.by_task.get(name)]
        known = [*run.states, *without_instance, *(OTHER_DAG + name for name in run.trace.world)]
        for name in self.ask:
            if self.task_of(name) is not None and name not in known:
                raise unknown("task instance", name, [DAG_RUN, THE_DAG_RUN, *known])
            self._verify_one_right_answer(run, name)

    def _verify_told(self, run: Run) -> None:
        arguments = {name for task in run.plan.tasks.values() for name in task.CHECKS}
        for key in set(self.told) - {"at", "run", *arguments, *run.trace.world}:
            run.plan.scenario.locate(key)

    def _verify_one_right_answer(self, run: Run, name: str) -> None:
        real, is_changed = self.dag, self.outcomes or self.settings
        if isinstance(real, Run) and not is_changed and state(real, name) != state(run, name):
            raise LabError(
                f"In the real run {name} is {state(real, name)}, but played to its end by the "
                f"rules alone it is {state(run, name)}. Ask about another task."
            )
        if name in run.timing and not self.timing_is_given:
            raise LabError(
                f"Timing decides the state of {name}, so {self.name} has no one right answer. "
                "Ask about another task, or say in the question how long the tasks take and "
                "pass timing_is_given=True."
            )


@dataclass(kw_only=True)
class TellApart(Exercise):
    """Find parents' states on which two rules differ. An answer is {"parents": [...]}."""

    KIND = "Tell apart"
    rules: tuple[str, str]
    start: Sequence[str] = ("success", "success")
    solution: Sequence[str]

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        parents = list(answer.get("parents", self.start))
        first, second = (decide(rule, parents, airflow).verdict for rule in self.rules)
        if first != second:
            return Feedback(True, self.reason)
        if parents == list(self.start):
            return Feedback(None, "Change the parents' states, then press Check.")
        mistakes = self.mistakes_in(lambda _, states: set(states) == set(parents))
        text = f"With these parents the task {VERDICT[first]} under both rules."
        return Feedback(False, f"{text} {first_comment(mistakes)}".strip())

    def solve(self, airflow: str) -> tuple[Answer, str]:
        return {"parents": self.solution}, f"For example, parents: {', '.join(self.solution)}."


class Suspect(NamedTuple):
    """A possible cause, the settings that would remove it, and what to say to who picks it."""

    text: str
    without: Settings
    comment: str


@dataclass(kw_only=True)
class Mystery(Exercise, Case):
    """Name the cause: the suspect whose removal leaves the run `cured`. `then` is the repair."""

    KIND, MISSES = "Mystery", 2
    suspects: Sequence[Suspect]
    cured: Callable[[Run], bool]
    then: Exercise | None = None

    def code(self, airflow: str) -> str:
        """The DAG file, without its tasks' code, which would give outcomes away."""
        if isinstance(self.dag, str):
            return self.dag
        text = export(Plan(self.scenario(airflow)), bodies=False)
        return text[text.index("with DAG(") :]

    def kept(self, value: Any) -> Any:
        """A suspect is known by the settings that remove it, since its words may be edited."""
        return next((repr(dict(s.without)) for s in self.suspects if s.text == value), value)

    def is_guilty(self, suspect: Suspect, airflow: str) -> bool:
        return self.cured(self.play(self.scenario(airflow).changed(suspect.without)))

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        suspect = next((s for s in self.suspects if s.text == answer.get("cause")), None)
        if suspect is None:
            return Feedback(None, "Pick a cause, then press Check.")
        if not self.is_guilty(suspect, airflow):
            return Feedback(False, f"Changing that would not help. {suspect.comment}")
        run = self.play(self.scenario(airflow))
        return Feedback(True, f"{suspect.comment} {self.reason}", run, self.explain)

    def solve(self, airflow: str) -> tuple[Answer, str]:
        cause = next(s.text for s in self.suspects if self.is_guilty(s, airflow))
        return {"cause": cause}, f"{cause}."

    def verify(self, airflow: str) -> None:
        if self.cured(self.play(self.scenario(airflow))):
            raise LabError(f"The run of {self.name} is cured before anything is changed.")
        guilty = [suspect.text for suspect in self.suspects if self.is_guilty(suspect, airflow)]
        if len(guilty) != 1:
            raise LabError(f"One suspect of {self.name} must cure the run, not these: {guilty}.")
        if self.then:
            self.then.verify(self.then.airflow or airflow)
