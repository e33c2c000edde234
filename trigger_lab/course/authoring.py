"""One function for each kind of exercise. The course is written with these alone.

Each builds its exercise at once, and registers it under its name. It is verified when it is shown.
"""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ..dag.errors import LabError, unknown
from ..panels.choices import Controls
from ..panels.lab import as_list
from ..run import Run
from . import progress
from .cases import Dags, Settings
from .exercises import Exercise, Mystery, Predict, Suspect, TellApart
from .lessons import DEFINED, Experiment
from .panels import exercise
from .repairs import Fix, FixCode, Goal, Reach, Write, marked_names

Goals = Mapping[str, Callable[[Run], bool] | Goal]
EMPTY = 'from airflow.sdk import DAG, task\n\nwith DAG("{}"):\n    ...  # your tasks go here'


class Defined:
    """What these functions return. As the last line of a cell it is verified, then shown."""

    def __init__(self, kind: type[Any], name: str, **given: Any) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
            raise LabError(f"The name comes first, without spaces, such as 'team.join': {name!r}.")
        known = [each.name for each in fields(kind)]
        for argument in given.keys() - known:
            raise unknown("argument", argument, known)
        self.name = name
        self.made = DEFINED[name] = kind(name=name, **_tidied(given))

    def verify(self, airflow: str | None = None) -> None:
        """Raise an error unless the arguments fit, the starter fails and the solution passes."""
        from .checking import check  # a lesson of the course does not need pydantic

        check(self.made, self.made.airflow or airflow or progress.my_airflow())

    def panel(self) -> Any:
        """The live panel, as a widget. An exercise that fails on this version is set on another."""
        try:
            self.verify()
        except LabError:
            self.made.airflow = self.made.airflow or self._version_that_works()
            self.verify()
        return exercise(self.name)

    def _version_that_works(self) -> str | None:
        for airflow in progress.COURSE_VERSIONS:
            with suppress(LabError):
                self.verify(airflow)
                return airflow
        return None

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.panel())  # type: ignore[no-untyped-call]


def _tidied(given: dict[str, Any]) -> dict[str, Any]:
    """An author's arguments, in the one form that an exercise takes."""
    tidy = {key: value for key, value in given.items() if value is not None}
    if isinstance(tidy.get("dag"), Run):
        tidy.setdefault("airflow", tidy["dag"].plan.version.name)
    for key in ("dag", "solution"):
        if isinstance(tidy.get(key), str):
            tidy[key] = textwrap.dedent(tidy[key]).strip() + "\n"
    for key in tidy.keys() & {"ask", "hints", "tasks", "told"}:
        tidy[key] = as_list(tidy[key])
    return tidy


def _tests_in(goals: Goals) -> list[Any]:
    tests = goals.values() if isinstance(goals, Mapping) else [goals]
    return [test.holds if isinstance(test, Goal) else test for test in tests]


def _requirements(goals: Goals) -> dict[str, Goal]:
    if not all(map(callable, _tests_in(goals))):
        raise LabError("Give `goals` as {words: a function of the run that returns True or False}.")
    return {words: test if isinstance(test, Goal) else Goal(test) for words, test in goals.items()}


def predict(
    name: str,
    dag: Dags,
    outcomes: Settings | None = None,
    *,
    ask: Sequence[str],
    question: str = "How does this end?",
    **more: Any,
) -> Defined:
    """An exercise: say the states of `ask`, which holds task ids or "run".

    If a task is named "run", that name means the task, and "the DAG run" means the run.
    timing_is_given: True if the question says how long tasks take, so timing may decide a state.
    told: the settings that the question states, such as ["load", "load.retries"]. The others
        are listed under it.
    name: the key in the progress file, such as "team.join".
    dag: a DAG, the text of a DAG file, a list of DAGs that share a scheduler, or a `replay`.
    Every kind also takes hints, reason, misconception and mistakes; and one on a DAG takes the
    arguments of `simulate`, and settings, explain, view, run and at.
    """
    return Defined(Predict, name, dag=dag, outcomes=outcomes, ask=ask, question=question, **more)


def reach(
    name: str,
    dag: Dags,
    outcomes: Settings | None = None,
    *,
    question: str,
    controls: Controls,
    goal: Mapping[str, str],
    solution: Settings,
    **more: Any,
) -> Defined:
    """An exercise: set the `controls` so that the tasks, or the "run", have the `goal` states."""
    more |= {"question": question, "controls": controls, "goal": goal, "solution": solution}
    return Defined(Reach, name, dag=dag, outcomes=outcomes, **more)


def repair(
    name: str,
    dag: Dags,
    outcomes: Settings | None = None,
    *,
    question: str,
    goals: Goals,
    solution: Settings | str,
    **more: Any,
) -> Defined:
    """An exercise: change the DAG so that each goal, words and a test of a run, always holds.

    In code, `dag` and `solution` are the texts of DAG files. Otherwise give `controls`, and their
    right values as the `solution`.
    vary: for some settings, the values to try. In code, each other task succeeds and fails.
    at_most: how many of those leave their first value at once.
    """
    in_code = isinstance(solution, str)
    if not (isinstance(dag, str) if in_code else more.get("controls")):
        raise LabError("Give `dag` and `solution` as texts of DAG files, or else give `controls`.")
    more |= {"question": question, "goals": _requirements(goals), "solution": solution}
    return Defined(FixCode if in_code else Fix, name, dag=dag, outcomes=outcomes, **more)


def write(
    name: str, dag: str | None = None, *, question: str, goals: Goals, solution: str, **more: Any
) -> Defined:
    """An exercise: write a DAG file from requirements. It is judged as a repair in code is.

    dag: the text to start from, by default an empty DAG.
    tasks: the ids of the solution's tasks that an answer must have. By default, those that the
        question or a goal has in `backticks`.
    """
    more |= {"question": question, "goals": _requirements(goals), "solution": solution}
    more["names"] = marked_names(question, *goals)
    return Defined(Write, name, dag=dag or EMPTY.format(str(name).rpartition(".")[2]), **more)


def tell_apart(
    name: str, rules: tuple[str, str], *, question: str, solution: Sequence[str], **more: Any
) -> Defined:
    """An exercise: find parents' states on which two rules differ. `solution` is such a list."""
    return Defined(TellApart, name, rules=rules, question=question, solution=solution, **more)


def mystery(
    name: str,
    dag: Dags,
    outcomes: Settings | None = None,
    *,
    question: str,
    suspects: Sequence[tuple[str, Settings, str]],
    cured: Callable[[Run], bool],
    then: Defined | None = None,
    **more: Any,
) -> Defined:
    """An exercise: name the cause of a run, and `then` repair it.

    suspects: for each, its words, the settings that would remove it, and a comment. The cause is
        the one without which the run is `cured`.
    """
    if any(len(each) != len(Suspect._fields) for each in suspects):
        raise LabError("Give each suspect as (its words, the settings that remove it, a comment).")
    if then and not (isinstance(then, Defined) and isinstance(then.made, Exercise)):
        raise LabError("`then` must be an exercise, such as then=repair(...).")
    more |= {"question": question, "cured": cured, "then": then and then.made}
    more["suspects"] = [Suspect(*each) for each in suspects]
    return Defined(Mystery, name, dag=dag, outcomes=outcomes, **more)


def experiment(name: str, dag: Dags, outcomes: Settings | None = None, **more: Any) -> Defined:
    """A lab that `%%dag --lab NAME` opens on the cell's own DAG. It takes what `lab` takes."""
    return Defined(Experiment, name, dag=dag, outcomes=outcomes, **more)
