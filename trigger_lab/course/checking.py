"""Checks all that an author gives, so that a fault shows in their cell and not to a learner."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from pydantic import NonNegativeFloat, StrictInt, TypeAdapter, ValidationError

from ..dag.errors import LabError, unknown
from ..engine.scenario import Scenario
from ..goals import has
from ..panels import choices
from ..panels.explorer import PARENT_STATES
from ..panels.lab import as_list
from ..panels.viewer import VIEWS
from .cases import DAG_RUN, THE_DAG_RUN, Case, states_for
from .exercises import Exercise, Mystery, Predict, TellApart
from .lessons import Experiment
from .progress import COURSE_VERSIONS
from .repairs import Change, Fix

SHAPES: dict[str, tuple[Any, str]] = {
    "question": (str, "a text"),
    "reason": (str, "a text"),
    "misconception": (str, "a text"),
    "hints": (list[str], "a list of texts"),
    "ask": (list[str], "a list of task ids"),
    "told": (list[str], "a list of settings"),
    "mistakes": (list[tuple[dict[str, Any], str]], 'a list such as [({"load": "failed"}, "Why")]'),
    "rules": (tuple[str, str], "a pair of trigger rules"),
    "goal": (dict[str, str], 'a dict such as {"load": "skipped"}'),
    "vary": (dict[str, list[Any]], 'a dict such as {"load": ["success", "failed"]}'),
    "suspects": (list[tuple[str, dict[str, Any], str]], "a list of (words, settings, comment)"),
    "cured": (Callable, "a function of the run"),
    "run": (StrictInt, "the number of a run, from 0"),
    "at": (NonNegativeFloat, "a number of seconds"),
}


def check(made: Exercise | Experiment, airflow: str) -> None:
    """Raise an error unless learners on this version can open it, and solve it."""
    for argument, (shape, words) in SHAPES.items():
        try:
            if hasattr(made, argument):
                TypeAdapter(shape).validate_python(getattr(made, argument))
        except ValidationError:
            raise LabError(f"In {made.name}, `{argument}` must be {words}.") from None
    if isinstance(made, Case) and made.dag_id:
        _one_of("DAG in `dag_id`", made.dag_id, [dag.dag_id for dag in made.dags(made.dag)])
    if isinstance(made, Exercise):
        made.verify(airflow)
        _check_mistakes(made, airflow)
    if isinstance(made, Case):
        _check_what_is_shown(made, _scenarios(made, airflow))
    if isinstance(made, Change | Experiment) and made.controls:
        _check_controls(made, made.scenario(airflow))
    if isinstance(made, Mystery) and made.then:
        check(made.then, made.then.airflow or airflow)


def _scenarios(made: Case, airflow: str) -> list[Scenario]:
    """The start, and the solution if that can have other tasks."""
    solved = [made.answered(made.solve(airflow)[0], airflow)] if isinstance(made, Change) else []
    return [made.scenario(airflow), *solved]


def _one_of(what: str, value: Any, known: Collection[str]) -> None:
    if value not in list(known):
        raise unknown(what, value, known)


def _check_what_is_shown(made: Case, scenarios: Sequence[Scenario]) -> None:
    tasks = [DAG_RUN, THE_DAG_RUN, *(name for each in scenarios for name in each.dag.task_dict)]
    if isinstance(made, Predict):
        tasks += made.ask
    count = max(len(made.play(each).plan.dates) for each in scenarios) or 1
    goals = made.goals.values() if isinstance(made, Fix) else ()
    for each in (made, *goals):
        _one_of("task in `explain`", str(each.explain or DAG_RUN).partition("[")[0], tasks)
        _one_of("view", each.view or "graph", VIEWS)
        if each.run is not None and each.run not in range(-count, count):
            raise LabError(f"There is no run {each.run!r}. The runs are 0 to {count - 1}.")
    if isinstance(made, Experiment) and not isinstance(made.hide, bool):
        for name in as_list(made.hide):
            _one_of("task in `hide`", name, tasks)


def _check_controls(made: Change | Experiment, start: Scenario) -> None:
    given: Any = made.controls
    given = given if isinstance(given, Mapping) else dict.fromkeys(as_list(given))
    offers = {key: choices.options(start, key, given[key])[0].values() for key in given}
    if isinstance(made, Change) and isinstance(made.solution, Mapping):
        solved = start.changed(made.solution)
        for key, value in made.solution.items():
            if not any(has(solved, key, each) for each in offers.get(key, [start.get(key)])):
                raise LabError(
                    f"The solution of {made.name} sets {key} to {value!r}, but no dropdown offers "
                    f"that. Add it: controls={{{key!r}: [...]}}."
                )


def _check_mistakes(made: Exercise, airflow: str) -> None:
    for mistake, _ in made.mistakes:
        if not mistake:
            raise LabError(f"A mistake of {made.name} is empty. Give a part of a wrong answer.")
        if isinstance(made, Predict):
            _check_wrong_states(made, mistake)
        elif isinstance(made, TellApart):
            for key, states in mistake.items():
                _one_of("key in `mistakes`", key, ["parents"])
                for state in as_list(states):
                    _one_of("state in `mistakes`", state, [*PARENT_STATES.values()])
        elif isinstance(made, Change):
            start, solved = _scenarios(made, airflow)
            for key, value in mistake.items():
                (start if start.has(key) else solved).changed({key: value})


def _check_wrong_states(made: Predict, mistake: Mapping[str, Any]) -> None:
    for name, state in mistake.items():
        if name not in made.ask:
            raise LabError(
                f"`mistakes` names {name!r}, but {made.name} does not ask about it. "
                f"Add it to `ask`, or use one of {list(made.ask)}."
            )
        _one_of("state in `mistakes`", state, states_for(made.task_of(name)))
    versions = [made.airflow] if made.airflow else COURSE_VERSIONS
    if all(mistake.items() <= made.solve(each)[0].items() for each in versions):
        raise LabError(f"`mistakes` has {dict(mistake)}, which is right. Give a wrong answer.")
