"""The kinds of exercise. Each is data, and the simulator judges every answer."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import inf
from typing import Any, ClassVar, NamedTuple

from ..airflow_io.export import export
from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.outcomes import PerItem, to_script
from ..dag.states import FINAL, RUNNING
from ..engine.decide import decide
from ..engine.plan import Plan
from ..engine.scenario import Key, Kind, Scenario
from ..panels import choices
from ..run import Run, play
from ..why.words import VERDICT, listing, names

RUN = "run"  # stands for the DAG run where a task id is expected
Answer = Mapping[str, Any]


class Feedback(NamedTuple):
    """`right` is None while the exercise is untouched. `run` and `explain` are what to show."""

    right: bool | None
    text: str
    run: Run | None = None
    explain: str = RUN


def state(run: Run, name: str) -> str:
    return run.state if name == RUN else run.states.get(name, "no instance")


def subject(name: str) -> str:
    return "the DAG run" if name == RUN else f"`{name}`"


def waited(run: Run, task_id: str, *others: str) -> bool:
    """For a goal: the task started, if at all, only once these others had finished."""
    starts = [e.time for e in run.history(task_id) if e.state is RUNNING]
    return not starts or all(run.at(starts[0]).states[name] in FINAL for name in others)


@dataclass(kw_only=True)
class Exercise:
    """`mistakes` pairs a well-known wrong answer, or a part of one, with the belief behind it."""

    KIND: ClassVar[str]
    name: str
    question: str
    misconception: str
    hints: Sequence[str]
    reason: str
    mistakes: Sequence[tuple[Answer, str]] = ()
    airflow: str | None = None  # set only if the exercise is about that version

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        raise NotImplementedError

    def solve(self, airflow: str) -> tuple[Answer, str]:
        """A right answer, and the words for it."""
        raise NotImplementedError

    def mistake(self, has: Callable[[str, Any], bool]) -> tuple[Answer, str]:
        """The first known mistake whose every part the answer has, or an empty one."""
        known = (each for each in self.mistakes if all(has(*item) for item in each[0].items()))
        return next(known, ({}, ""))

    def wrong(self, has: Callable[[str, Any], bool], text: str, *show: Any) -> Feedback:
        return Feedback(False, f"{text} {self.mistake(has)[1]}".strip(), *show)


@dataclass(kw_only=True)
class OnDag(Exercise):
    """An exercise about one scenario, seen in run number `run` (from 0), `at` seconds in."""

    case: Scenario
    explain: str = RUN
    view: str = "graph"
    run: int = -1
    at: float = inf

    def scenario(self, answer: Answer, airflow: str) -> Scenario:
        """The case with the answer's settings, on the learner's own DAG if it has a "dag"."""
        start = replace(self.case, airflow=airflow, dag=answer.get("dag", self.case.dag))
        if missing := [name for name in self.case.dag.task_dict if name not in start.dag.task_dict]:
            raise LabError(f"The DAG must keep the task {names(missing)}. You may add others.")
        return start.changed({key: value for key, value in answer.items() if key != "dag"})

    def play(self, scenario: Scenario) -> Run:
        return Run(play(scenario).trace, self.run, self.at)


@dataclass(kw_only=True)
class Predict(OnDag):
    """Commit to the states of `ask` (task ids, or "run"), then see the run."""

    KIND = "Predict"
    ask: Sequence[str]

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        if not all(answer.get(name) for name in self.ask):
            return Feedback(None, "Pick a state in every dropdown, then press Check.")
        run = self.play(self.scenario({}, airflow))
        if not (missed := [name for name in self.ask if answer[name] != state(run, name)]):
            return Feedback(True, self.reason, run, self.ask[0])
        # The comment on a known mistake follows the very words that it is about.
        part, why = self.mistake(lambda name, picked: answer[name] == picked)
        said = listing([f"{answer[name]} for {subject(name)}" for name in part or missed])
        facts = listing([f"{subject(name)} is {state(run, name)}" for name in missed])
        return Feedback(False, f"In fact {facts}. You said {said}. {why}".strip(), run, missed[0])

    def solve(self, airflow: str) -> tuple[Answer, str]:
        run = self.play(self.scenario({}, airflow))
        answer = {name: state(run, name) for name in self.ask}
        return answer, "; ".join(f"{subject(n)}: {s}" for n, s in answer.items()) + "."


@dataclass(kw_only=True)
class WithControls(OnDag):
    """`solution` is the dropdowns' settings, or a function that builds the mended DAG."""

    controls: choices.Controls = ()
    solution: Answer | Callable[[], DAG]

    def fault(self, scenario: Scenario) -> tuple[str, Run, str] | None:
        """What is still wrong, the run that shows it, and the task to explain."""
        raise NotImplementedError

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        try:
            scenario = self.scenario(answer, airflow)
        except LabError as error:
            return Feedback(False, str(error))

        def has(key: str, value: Any) -> bool:
            is_outcome = key in scenario.dag.task_dict
            return bool(scenario.get(key) == (to_script(value) if is_outcome else value))

        try:
            fault = self.fault(scenario)
        except LabError as error:
            return self.wrong(has, str(error))
        if fault is None:
            return Feedback(True, self.reason)
        if _essence(scenario) == _essence(self.scenario({}, airflow)):
            what = "Change a dropdown" if self.controls else "Edit the cell and run it again"
            return Feedback(None, f"{what}, then press Check.")
        return self.wrong(has, *fault)

    def solve(self, airflow: str) -> tuple[Answer, str]:
        if callable(self.solution):
            body = inspect.getsource(self.solution).splitlines()[1:-1]  # less `def` and `return`
            return {"dag": self.solution()}, textwrap.dedent("\n".join(body))
        case = self.scenario({}, airflow)
        settings = "; ".join(in_words(case, *item) for item in self.solution.items())
        return self.solution, f"{settings}."


def _essence(scenario: Scenario) -> object:
    tasks = {name: (type(t), t.given()) for name, t in scenario.dag.task_dict.items()}
    scripts = {name: choices.in_words(scenario, name, scenario.script(name)) for name in tasks}
    world = replace(scenario, dag=None, outcomes=scripts)  # type: ignore[arg-type]
    return world, tasks, scenario.dag.given(), set(scenario.dag.graph.edges)


def in_words(scenario: Scenario, key: Key, value: Any) -> str:
    words, (kind, owner, argument) = choices.in_words(scenario, key, value), scenario.locate(key)
    if kind is Kind.OUTCOME:
        return f"`{owner}` {words}"
    has_verb = kind is Kind.POOL or argument in ("duration", "repairs")
    return f"{choices.label(scenario, key)}{'' if has_verb else ' is'} {words}"


@dataclass(kw_only=True)
class Reach(WithControls):
    """Set the dropdowns so that the run has the states of `goal`."""

    KIND = "Reach"
    goal: Mapping[str, str]

    def fault(self, scenario: Scenario) -> tuple[str, Run, str] | None:
        run = self.play(scenario)
        for name, wanted in self.goal.items():
            if state(run, name) != wanted:
                return f"Here {subject(name)} is {state(run, name)}, not {wanted}.", run, name
        return None


@dataclass(kw_only=True)
class Fix(WithControls):
    """A repair. Each goal is words and a test, and must hold for every mix of `vary`."""

    KIND = "Repair"
    goals: Mapping[str, Callable[[Run], bool]]
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def fault(self, scenario: Scenario) -> tuple[str, Run, str] | None:
        for values in product(*self.vary.values()):
            settings = dict(zip(self.vary, values, strict=True))
            run = self.play(scenario.changed(settings))
            for goal, holds in self.goals.items():
                if not holds(run):
                    idle = {n for n in run.plan.tasks if not any(r.ran(n) for r in run.runs)}
                    idle -= {n for n, value in settings.items() if isinstance(value, PerItem)}
                    told = [item for item in settings.items() if item[0] not in idle]
                    case = listing([in_words(scenario, *item) for item in told], 9)
                    when = f" when {case}" if case else ""
                    return f"This goal is missed{when}: “{goal}”.", run, self.explain
        return None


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
        text = f"With these parents the task {VERDICT[first]} under both rules."
        return self.wrong(lambda _, states: set(states) == set(parents), text)

    def solve(self, airflow: str) -> tuple[Answer, str]:
        return {"parents": self.solution}, f"For example, parents: {', '.join(self.solution)}."


class Suspect(NamedTuple):
    """A possible cause, the settings that would remove it, and what to say to who picks it."""

    text: str
    without: Answer
    comment: str


@dataclass(kw_only=True)
class Diagnose(OnDag):
    """Name the cause: the suspect whose removal leaves the run `cured`. `then` is the repair."""

    KIND = "Mystery"
    suspects: Sequence[Suspect]
    cured: Callable[[Run], bool]
    then: Fix

    def code(self, airflow: str) -> str:
        """The DAG file, without its tasks' code, which would give outcomes away."""
        text = export(Plan(self.scenario({}, airflow)), bodies=False)
        return text[text.index("with DAG(") :]

    def is_guilty(self, suspect: Suspect, airflow: str) -> bool:
        return self.cured(self.play(self.scenario(suspect.without, airflow)))

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        suspect = next((s for s in self.suspects if s.text == answer.get("cause")), None)
        if suspect is None:
            return Feedback(None, "Pick a cause, then press Check.")
        if not self.is_guilty(suspect, airflow):
            return Feedback(False, f"Changing that would not help. {suspect.comment}")
        run = self.play(self.scenario({}, airflow))
        return Feedback(True, f"{suspect.comment} {self.reason}", run, self.explain)

    def solve(self, airflow: str) -> tuple[Answer, str]:
        cause = next(s.text for s in self.suspects if self.is_guilty(s, airflow))
        return {"cause": cause}, f"{cause}."
