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
from ..why.settings import setting_in_words
from ..why.words import names
from .cases import DAG_RUN, Case, Settings, dags_in, state, subject
from .exercises import Answer, Exercise, Feedback, first_named

MOST_CASES = 3000
KINDS = {Branch: "a branch", ShortCircuit: "a short circuit", Sensor: "a sensor"}
UNREAD = (
    "Trigger Lab cannot tell from its code how `{task}` ends, so it assumed that `{task}` "
    "succeeds. If it always fails, make `raise` its last line."
)


class Goal(NamedTuple):
    """A goal's test, with the task and the run (from 0) to show when it is missed."""

    holds: Callable[[Run], bool]
    explain: str | None = None
    run: int | None = None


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
        known = self.known(lambda key, value: scenario is not None and has(scenario, key, value))
        # The comment comes first, so that the missed goal stands right above its evidence.
        return found._replace(text=" ".join([*(text for _, text in known[:1]), found.text]))

    def solve(self, airflow: str) -> tuple[Answer, str]:
        if isinstance(self.solution, str):
            return {"dag": self.solution}, self.cell(self.solution)
        start = self.scenario(airflow)
        return self.solution, "; ".join(
            setting_in_words(start, *s) for s in self.solution.items()
        ) + "."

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
                text = f"Here {subject(name)} is {state(run, name)}, not {wanted}."
                return Feedback(False, text, run, name)
        return None


@dataclass(kw_only=True)
class Fix(Change):
    """A repair. Each goal is words and a test, and must hold for every mix of `vary`."""

    KIND = "Repair"
    goals: Mapping[str, Callable[[Run], bool] | Goal]
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    at_most: int | None = None  # how many settings leave their first value at once

    def varied(self, airflow: str) -> Mapping[str, Sequence[Any]]:
        return self.vary

    def fault(self, scenario: Scenario) -> Feedback | None:
        for night in mixes(self.varied(scenario.airflow), self.at_most):
            run = self.play(scenario.changed(night))
            for words, test in self.goals.items():
                goal = test if isinstance(test, Goal) else Goal(test)
                if not holds(goal.holds, run):
                    return self._missed(
                        words, goal, circumstances(scenario, night, run, setting_in_words), run
                    )
        return None

    def _missed(self, words: str, goal: Goal, when: str, run: Run) -> Feedback:
        name = (
            goal.explain
            or first_named(words, [*run.plan.tasks, DAG_RUN])
            or self.explain
            or DAG_RUN
        )
        shown = run if goal.run is None else Run(run.trace, goal.run, run.time)
        see = subject(name)
        if len(run.plan.dates) > 1:
            see = f"{f'{see} in ' if name != DAG_RUN else ''}run {shown.index + 1}"
            see += f", dated {shown.dag_run.ds}" if shown.dag_run else ""
        text = f"This goal is missed{when}: “{words}”. See {see}."
        return Feedback(False, text, shown, name)

    def verify(self, airflow: str) -> None:
        if next(islice(mixes(self.varied(airflow), self.at_most), MOST_CASES, None), None):
            raise LabError(f"{self.name} has over {MOST_CASES:,} cases. Give it at_most=2.")
        super().verify(airflow)


@dataclass(kw_only=True)
class FixCode(Fix):
    """A repair of a DAG file. Besides `vary`, each of its tasks may succeed or fail."""

    dag: str
    solution: str

    def required(self) -> list[Task]:
        """The solution's tasks that every answer must have."""
        kept = dags_in(self.dag)[0].task_dict
        return [task for task in dags_in(self.solution)[0].tasks if task.task_id in kept]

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
        required, tasks = self.required(), scenario.dag.task_dict
        if missing := [task.task_id for task in required if task.task_id not in tasks]:
            raise LabError(f"The DAG must have {names(missing, 9)}. You may add other tasks.")
        if len(scenario.others) + 1 != len(wanted := dags_in(self.solution)):
            raise LabError(f"The cell must make just {names([dag.dag_id for dag in wanted])}.")
        for task in required:
            if type(task) in KINDS and not isinstance(tasks[task.task_id], type(task)):
                raise LabError(f"`{task.task_id}` must be {KINDS[type(task)]}.")
            if isinstance(tasks[task.task_id], Empty) and not isinstance(task, Empty):
                raise LabError(f"`{task.task_id}` has work to do, so it is no EmptyOperator.")
        check_callbacks(scenario.dag)
        if scenario.dag.upgrade_notes and scenario.airflow >= "3":
            raise LabError(scenario.dag.upgrade_notes[0])
        # Sleeping is no way to win a race: the exercise says how long its tasks take.
        timed = [t for t in required if not isinstance(t, Empty)]
        scenario = scenario.changed({f"{t.task_id}.duration": t.duration for t in timed})
        found = self._as_written(scenario, required) or super().fault(scenario)
        if found and found.right is False and (unread := self._unread(scenario)):
            return found._replace(text=f"{UNREAD.format(task=unread)} {found.text}")
        if found and (twice := [t.task_id for t in required if f"{t.task_id}__1" in tasks]):
            note = f"Each call of `{twice[0]}()` makes a new task: keep the first in a variable."
            return found._replace(text=f"{note} {found.text}")
        return found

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
        return None


def check_callbacks(dag: DAG) -> None:
    for owner, name in product([dag, *dag.tasks], HOOKS):
        given = getattr(owner, name, None)
        if any(isinstance(each, str) for each in (given if isinstance(given, list) else [given])):
            whose = f"`{owner.task_id}`" if isinstance(owner, Task) else "the DAG"
            raise LabError(f"Airflow cannot call the `{name}` of {whose}. Give it a function.")


@dataclass(kw_only=True)
class Write(FixCode):
    """A DAG file to write from requirements, which name each task that it must have."""

    KIND = "Write"

    def required(self) -> list[Task]:
        named = re.findall("`(.*?)`", " ".join([self.question, *self.goals]))
        return [task for task in dags_in(self.solution)[0].tasks if task.task_id in named]
