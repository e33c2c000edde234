"""An exercise's question as HTML, for the panel and for paper alike."""

import re
from math import inf

from ..dag.tasks import Branch, Task
from ..engine.scenario import Key, Scenario, general
from ..why.settings import setting_in_words
from ..why.words import clock, html
from .cases import subject
from .exercises import Exercise, Mystery, Predict
from .repairs import Fix, Reach

UNSAID = {"trigger_rule", "is_setup", "is_teardown", "pool"}  # the card says these
UNSAID |= {"depends_on_past", "wait_for_downstream", "outcome", "may_skip"}
MOST_GOALS = 4  # more stand in two columns, and fold away for a counterexample
CALENDAR = {"schedule", "start_date", "end_date", "catchup"}


def givens(case: Scenario) -> str:
    """What the picture does not show, in plain text."""
    text = _of_one(case)
    for other in case.of_others():
        tasks = ", ".join(f"`{task.task_id}`" for task in other.dag.tasks)
        text += f" Beside it runs the DAG `{other.dag.dag_id}` ({tasks}). {_of_one(other, False)}"
    return text


def _of_one(case: Scenario, is_drawn: bool = True) -> str:
    tasks, unsaid = case.dag.task_dict, UNSAID if is_drawn else {"outcome", "may_skip"}
    keys = [n for n, t in tasks.items() if case.script(n) != Task.outcome or isinstance(t, Branch)]
    of_dag = [name for name in case.dag.given() if case.today or name not in CALENDAR]
    others: list[Key] = [*map(general, of_dag)]
    shared = {name: value for name, value in case.dag.default_args.items() if name != "duration"}
    own = [(n, a) for n, t in tasks.items() for a, v in t.given().items() if shared.get(a) != v]
    others += [f"{name}.{argument}" for name, argument in own if argument not in unsaid]
    if is_drawn:
        fields = ("runs", "parallelism", "today", "manual", "repairs")
        others += [f"pools.{pool}" for pool in case.pools]
        others += [general(f) for f in fields if getattr(case, f) != getattr(Scenario, f)]
    code = "; ".join(setting_in_words(case, key, case.get(key)) for key in keys)
    settings = "; ".join(setting_in_words(case, key, case.get(key)) for key in others)
    text = f"If its code runs: {code}. All other" if code else "All"
    text += " code succeeds." + (f" Settings: {settings}." if settings else "")
    return text + (f" `default_args={shared}`." if shared else "")


def moment(task: Predict, airflow: str) -> str:
    """Which run and which time a prediction is about, unless that is the end of the only run."""
    run = task.play(task.scenario(airflow))
    when = f" Predict the states at {clock(run.time)}." if run.time < inf else ""
    when = "" if re.search(r"\d (s|seconds) in\b", task.question) else when
    if run.dag_run and len(run.plan.dates) > 1:
        when += f" The question is about run {run.index + 1}, {run.dag_run.ds}."
    return when


def statement(task: Exercise, airflow: str, is_missed: bool = False) -> str:
    """The question, with all that is needed to answer it and nothing that gives it away."""
    page = f"<p><b>{task.KIND}</b> (Airflow {airflow}). {html(task.question)}"
    if isinstance(task, Fix):
        goals = "".join(f"<li>{html(goal)}</li>" for goal in task.goals)
        if len(task.goals) <= MOST_GOALS:
            return f"{page}</p><ul>{goals}</ul>"
        page += f"</p><ul class='tl-many'>{goals}</ul>"
        return f"<details><summary>The goals</summary>{page}</details>" if is_missed else page
    if isinstance(task, Predict):
        facts = html(givens(task.scenario(airflow)))
        return f"{page}{moment(task, airflow)}</p><p class='tl-note'>{facts}</p>"
    if isinstance(task, Reach):
        words = "; ".join(f"{subject(name)} {state}" for name, state in task.goal.items())
        return f"{page}</p><p><b>Goal:</b> {html(words)}.</p>"
    if isinstance(task, Mystery):
        page += " Read its Airflow code, too."
    return page + "</p>"
