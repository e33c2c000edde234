"""An exercise's question as HTML, for the panel and for paper alike."""

from collections.abc import Collection, Sequence
from math import inf
from typing import Any

from ..dag.tasks import Branch, Task
from ..engine.scenario import Key, Scenario, general
from ..panels import parts
from ..why.settings import settings_in_words
from ..why.words import clock, listing, names
from .exercises import Exercise, Mystery, Predict
from .markup import render
from .repairs import Fix, Reach

OUTCOMES = {"outcome", "may_skip"}  # these are told as what the code does
ON_THE_CARD = {"trigger_rule", "is_setup", "is_teardown", "pool"}
ON_THE_CARD |= {"depends_on_past", "wait_for_downstream"}
OF_AIRFLOW = ("runs", "parallelism", "today", "manual", "repairs")
CALENDAR = {"schedule", "start_date", "end_date", "catchup"}


def givens(case: Scenario, told: Collection[str] = ()) -> str:
    """What the picture does not show, and the question has not `told`."""
    text = _of_one(case, told)
    for other in case.of_others():
        if other.dag.dag_id not in told:
            tasks = names([*other.dag.task_dict], 9)
            text += f" The DAG `{other.dag.dag_id}` has {tasks}. {_of_one(other, (), False)}"
    return text


def _of_one(case: Scenario, told: Collection[str], is_main: bool = True) -> str:
    """What the code of one DAG's tasks does, and its settings.

    is_main: this DAG is the one that is drawn. What its cards show is left out, and the pools
        and Airflow's settings, which all the DAGs share, are told with it.
    """
    code = _clauses(case, [name for name in _notable_outcomes(case) if name not in told])
    notable = any(map(_notable_outcomes, [case, *case.of_others()]))
    keys = [key for key in _given_settings(case, is_main) if key not in told]
    settings = _clauses(case, [key for key in keys if case.locate(key).argument not in told])
    defaults = {name: value for name, value in _default_args(case).items() if name not in told}
    sentences = [
        code and f"If its code runs: {code}.",
        "All other code succeeds." if notable else "All code succeeds.",
        settings and f"Settings: {settings}.",
        f"`default_args={defaults}`." if defaults else "",
    ]
    return " ".join(filter(None, sentences))


def _clauses(case: Scenario, keys: Sequence[Key]) -> str:
    return settings_in_words(case, {key: case.get(key) for key in keys})


def _notable_outcomes(case: Scenario) -> list[str]:
    """The branches, and the tasks that do not simply succeed."""
    return [
        name
        for name, task in case.dag.task_dict.items()
        if case.script(name) != Task.outcome or isinstance(task, Branch)
    ]


def _default_args(case: Scenario) -> dict[str, Any]:
    return {name: value for name, value in case.dag.default_args.items() if name != "duration"}


def _given_settings(case: Scenario, is_main: bool) -> list[Key]:
    """Those of the DAG, then of its tasks, then of the Airflow that runs it."""
    has_calendar = case.today or case.dag.asset_condition
    keys: list[Key] = [general(n) for n in case.dag.given() if has_calendar or n not in CALENDAR]
    keys += _task_arguments(case, OUTCOMES | ON_THE_CARD if is_main else OUTCOMES)
    if is_main:  # the DAGs beside it share these
        keys += [f"pools.{pool}" for pool in case.pools]
        keys += [general(n) for n in OF_AIRFLOW if getattr(case, n) != getattr(Scenario, n)]
    return keys


def _task_arguments(case: Scenario, left_out: set[str]) -> list[str]:
    defaults = _default_args(case)
    return [
        f"{name}.{argument}"
        for name, task in case.dag.task_dict.items()
        for argument, value in task.given().items()
        if argument not in left_out and value != defaults.get(argument)
    ]


def moment(task: Predict, airflow: str) -> str:
    """Which run and which time a prediction is about, unless that is the end of the only run."""
    run = task.play(task.scenario(airflow))
    when = (
        f" Predict the states at {clock(run.time)}."
        if run.time < inf and "at" not in task.told
        else ""
    )
    if run.dag_run and len(run.trace.runs) > 1 and "run" not in task.told:
        when += f" The question is about run {run.index + 1}, dated {run.dag_run.ds}."
    return when


def statement(task: Exercise, airflow: str, is_judged: bool = False) -> str:
    """The question, with all that is needed to answer it and nothing that gives it away."""
    about = {"task": task, "airflow": airflow}
    if isinstance(task, Fix):
        return render("repair", **about, is_judged=is_judged)
    if isinstance(task, Predict):
        facts = givens(task.scenario(airflow), task.told)
        return render("prediction", **about, moment=moment(task, airflow)) + parts.note(facts)
    if isinstance(task, Reach):
        states = [f"{task.subject(name)} is {end}" for name, end in task.goal.items()]
        return render("reach", **about, goal=listing(states, 9))
    return render("mystery" if isinstance(task, Mystery) else "question", **about)
