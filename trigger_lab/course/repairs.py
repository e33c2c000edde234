"""The exercises in which the learner changes something. They are judged by what the DAG does."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

from ..dag.dag import DAG
from ..dag.errors import LabError
from ..dag.outcomes import to_script
from ..dag.states import FAILED
from ..dag.tasks import HOOKS, Branch, Empty, Sensor, ShortCircuit, Task
from ..engine.scenario import Scenario
from ..goals import circumstances, has, holds
from ..panels import choices
from ..possibilities import mixes, outcomes_of
from ..run import Run, play
from ..why.explanation import gaps, own_imports
from ..why.settings import setting_in_words, settings_in_words
from ..why.words import names
from .cases import Case, Settings, name_of_run, state, subject, task_of
from .exercises import Answer, Exercise, Feedback, first_comment

MOST_CASES = 3000
CALLED_TWICE = "Each call of `{task}()` makes a new task. Call it once, and use a variable."
SKIPS = to_script("skipped")
KINDS = {Branch: "a branch", ShortCircuit: "a short circuit", Sensor: "a sensor"}
UNREAD = (
    "Trigger Lab cannot tell from its code how `{task}` ends, so it assumed that `{task}` "
    "succeeds. If it always fails, make `raise` its last line."
)


class Goal(NamedTuple):
    """A goal's test, and the evidence to show when it is missed.

    explain, run, view: the task, the run (from 0, or -1) and the view to show.
    facts: a function of that run, whose sentences say what the test has found.
    """

    holds: Callable[[Run], bool]
    explain: str | None = None
    run: int | None = None
    view: str | None = None
    facts: Callable[[Run], str] | None = None


@dataclass(kw_only=True)
class Change(Exercise, Case):
    """An answer is the settings of the dropdowns, or else {"dag": ..., "code": its text}."""

    controls: choices.Controls = ()
    solution: Settings | str

    def fault(self, scenario: Scenario) -> Feedback | None:
        """What is still wrong, with the run that shows it."""
        raise NotImplementedError

    def answered(self, answer: Answer, airflow: str) -> Scenario:
        settings = {key: value for key, value in answer.items() if key not in ("dag", "code")}
        return self.scenario(airflow, answer.get("dag")).changed(settings)

    def is_untouched(self, answer: Answer, airflow: str) -> bool:
        start = self.scenario(airflow)
        return "dag" not in answer and all(has(start, *item) for item in answer.items())

    def judge(self, answer: Answer, airflow: str) -> Feedback:
        scenario = None
        try:
            scenario = self.answered(answer, airflow)
            found = self.fault(scenario)
            if found is None:
                return Feedback(True, " ".join([self.reason, *own_imports(scenario.dag)]))
        except LabError as error:
            found = Feedback(False, str(error))
        if self.is_untouched(answer, airflow):
            what = "Change a dropdown" if self.controls else "Edit the cell and run it again"
            return Feedback(None, f"{what}, then press Check.")
        if scenario is None:
            return found
        comment = first_comment(self.mistakes_in(lambda key, value: has(scenario, key, value)))
        # The comment comes first, so that the missed goal stands right above its evidence.
        return found._replace(text=f"{comment} {found.text}".strip())

    def solve(self, airflow: str) -> tuple[Answer, str]:
        if isinstance(self.solution, str):
            return {"dag": self.solution}, self.cell(self.solution)
        return self.solution, settings_in_words(self.scenario(airflow), self.solution) + "."

    def cell(self, code: str) -> str:
        """The whole cell that answers this exercise with that DAG file."""
        return f"%%dag --exercise {self.name}\n{code.strip()}"


@dataclass(kw_only=True)
class Reach(Change):
    """Set the dropdowns so that the run has the states of `goal`."""

    KIND = "Reach"
    goal: Mapping[str, str]

    def fault(self, scenario: Scenario) -> Feedback | None:
        run = self.play(scenario)
        for name, wanted in self.goal.items():
            if state(run, name) != wanted:
                what = subject(task_of(name, scenario.dag))
                text = f"Here {what} is {state(run, name)}, not {wanted}."
                return Feedback(False, text, run, name)
        return None


@dataclass(kw_only=True)
class Fix(Change):
    """A repair. Each goal is words and a test, and must hold for every mix of `vary`."""

    KIND = "Repair"
    goals: Mapping[str, Goal]
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    at_most: int | None = None  # how many settings leave their first value at once

    def varied(self, airflow: str) -> Mapping[str, Sequence[Any]]:
        return self.vary

    def fault(self, scenario: Scenario) -> Feedback | None:
        for mix in mixes(self.varied(scenario.airflow), self.at_most):
            run = self.play(scenario.changed(mix))
            for words, goal in self.goals.items():
                if not holds(goal.holds, run):
                    when = circumstances(scenario, mix, run, setting_in_words)
                    return self._missed(words, when, run)
        return None

    def _missed(self, words: str, when: str, run: Run) -> Feedback:
        goal = self.goals[words]
        its_tasks = (name for name in marked_names(words) if name in run.plan.tasks)
        name = goal.explain or next(its_tasks, self.explain) or name_of_run(run.plan.dag)
        shown = run if goal.run is None else Run(run.trace, run_index(run, goal.run), run.time)
        see = where_to_look(shown, task_of(name, run.plan.dag))
        facts = goal.facts(shown) if goal.facts else ""
        text = " ".join(filter(None, [f"This goal is missed{when}: “{words}”.", facts, see]))
        return Feedback(False, text, shown, name, words, goal.view or self.view)

    def verify(self, airflow: str) -> None:
        if next(islice(mixes(self.varied(airflow), self.at_most), MOST_CASES, None), None):
            raise LabError(f"{self.name} has over {MOST_CASES:,} cases. Give it at_most=2.")
        super().verify(airflow)


def marked_names(*texts: str) -> list[str]:
    """The names that an author has marked with backticks: the default of `explain` and `tasks`."""
    return [name for text in texts for name in re.findall("`(.*?)`", text)]


def run_index(run: Run, number: int) -> int:
    """Counted from the end, a run that is due counts even if Airflow has not created it."""
    return number if number >= 0 else max(len(run.plan.dates), len(run.trace.runs), 1) + number


def where_to_look(run: Run, task_id: str | None) -> str:
    """A sentence that points to the task or the DAG run, or says why that run is not on screen."""
    if max(len(run.plan.dates), len(run.trace.runs)) < 2:
        return f"See {subject(task_id)}."
    if not run.dag_run:
        return f"Run {run.index + 1}: {run.why().lines[0]}"
    which = f"run {run.index + 1}, dated {run.dag_run.ds}"
    return f"See `{task_id}` in {which}." if task_id else f"See {which}."


@dataclass(kw_only=True)
class FixCode(Fix):
    """A repair of a DAG file. Besides `vary`, each of its tasks may succeed or fail."""

    dag: str
    solution: str

    @property
    def starter_cell(self) -> str:
        return self.cell(self.dag)

    def required(self) -> list[Task]:
        """The solution's tasks that every answer must have."""
        kept = self.dags(self.dag)[0].task_dict
        return [task for task in self.dags(self.solution)[0].tasks if task.task_id in kept]

    def varied(self, airflow: str) -> Mapping[str, Sequence[Any]]:
        found = {}
        for task in self.required():
            outcomes, given = outcomes_of(task), self.outcomes.get(task.task_id, task.outcome)
            is_new = to_script(given) not in [*map(to_script, outcomes), task.outcome]
            if outcomes[1:]:
                found[task.task_id] = [*outcomes, given] if is_new else outcomes
        return found | dict(self.vary)

    def is_untouched(self, answer: Answer, airflow: str) -> bool:
        return not answer or answer.get("code", "").split() == self.dag.split()

    def fault(self, scenario: Scenario) -> Feedback | None:
        required = self.required()
        self._check_shape(scenario, required)
        check_callbacks(scenario.dag)
        for fault in scenario.dag.origin.faults:
            raise LabError(fault)
        if scenario.dag.upgrade_notes and scenario.airflow >= "3":
            raise LabError(scenario.dag.upgrade_notes[0])
        # Sleeping is no way to win a race: the exercise says how long its tasks take.
        timed = [task for task in required if not isinstance(task, Empty)]
        scenario = scenario.changed({f"{task.task_id}.duration": task.duration for task in timed})
        found = self._as_written(scenario, required) or super().fault(scenario)
        if found is None:
            return None
        note = self._likely_cause(scenario, required, found)
        return found._replace(text=f"{note} {found.text}") if note else found

    def _check_shape(self, scenario: Scenario, required: list[Task]) -> None:
        """Raise an error unless the answer has the DAGs and the tasks that the goals are about."""
        tasks, wanted = scenario.dag.task_dict, self.dags(self.solution)
        starter = self.dags(self.dag)[0].task_dict
        missing = [task.task_id for task in required if task.task_id not in tasks]
        if missing:
            raise LabError(f"The DAG must have {names(missing, 9)}. You may add other tasks.")
        if len(scenario.others) + 1 != len(wanted):
            raise LabError(
                f"The cell must make exactly these DAGs: {names([dag.dag_id for dag in wanted])}."
            )
        for task in required:
            check_kind(tasks[task.task_id], task)
            if task.task_id in starter:
                check_freedom(tasks[task.task_id], starter[task.task_id], task)

    def _likely_cause(self, scenario: Scenario, required: list[Task], found: Feedback) -> str:
        """A note on something in the learner's code that the evidence would not make plain."""
        unread = self._unread(scenario) if found.right is False else None
        if unread:
            return UNREAD.format(task=unread)
        for task in required:
            if f"{task.task_id}__1" in scenario.dag.task_dict:  # Airflow's id for a second call
                return CALLED_TWICE.format(task=task.task_id)
        return ""

    def _unread(self, scenario: Scenario) -> str | None:
        """A task whose code we could not read, and with whose failure every goal would be met."""
        varied = self.varied(scenario.airflow)
        for task in scenario.dag.tasks:
            is_unread = task.assumed and task.task_id not in varied
            if is_unread and not super().fault(scenario.changed({task.task_id: "failed"})):
                return task.task_id
        return None

    def _as_written(self, scenario: Scenario, required: list[Task]) -> Feedback | None:
        """The goals replace what the tasks' code does, so its own faults are looked for here."""
        ours = play(self.scenario(scenario.airflow, self.solution).as_written())
        run = play(scenario.as_written())
        if unsure := gaps(run.plan):
            return Feedback(None, f"This DAG cannot be judged. {unsure[0]}")
        for name in (task.task_id for task in required):
            if state(run, name) == FAILED != state(ours, name):
                return Feedback(False, f"As it is written, `{name}` fails.", run, name)
            if run.plan.scripts[name] == SKIPS != ours.plan.scripts[name]:
                return Feedback(False, f"As it is written, `{name}` skips itself.", run, name)
        return None


def check_kind(given: Task, wanted: Task) -> None:
    if type(wanted) in KINDS and not isinstance(given, type(wanted)):
        raise LabError(f"`{wanted.task_id}` must be {KINDS[type(wanted)]}.")
    if isinstance(given, Empty) and not isinstance(wanted, Empty):
        raise LabError(f"`{wanted.task_id}` has work to do, so it cannot be an EmptyOperator.")


def check_freedom(given: Task, started: Task, solved: Task) -> None:
    """The goals try each result of a task, so its code must still be able to give them."""
    name, choices = given.task_id, given.origin.choices
    needed = [pick for pick in started.origin.choices.known if pick in solved.origin.choices.known]
    for pick in needed if isinstance(given, Branch) and choices.are_all else ():
        if not any(set(pick) <= set(known) for known in choices.known):
            raise LabError(f"`{name}` can no longer pick {names(pick)}. Restore that choice.")
    is_open = started.assumed and solved.assumed
    if is_open and given.assumed is False and isinstance(given, ShortCircuit | Sensor):
        raise LabError(f"`{name}` no longer checks anything. Restore its code.")


def check_callbacks(dag: DAG) -> None:
    for owner, name in product([dag, *dag.tasks], HOOKS):
        given = getattr(owner, name, None)
        if any(isinstance(each, str) for each in (given if isinstance(given, list) else [given])):
            whose = f"`{owner.task_id}`" if isinstance(owner, Task) else "the DAG"
            raise LabError(f"Airflow cannot call the `{name}` of {whose}. Give it a function.")


@dataclass(kw_only=True)
class Write(FixCode):
    """A DAG file to write from requirements."""

    KIND = "Write"
    tasks: Sequence[str] | None = None  # those of the solution that an answer must have
    names: Sequence[str] = ()  # or else those of these that are tasks

    def required(self) -> list[Task]:
        solution = self.dags(self.solution)[0]
        if self.tasks is None:
            return [task for task in solution.tasks if task.task_id in self.names]
        return [solution.get_task(task_id) for task_id in self.tasks]
